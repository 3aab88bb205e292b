#include "tools/analyse/regions/walls.h"

#include "events/base/each.h"

static Value between(uint64_t least_ns, uint64_t most_ns, const Reason *reason)
{
    double least = (double)least_ns, most = (double)MAX(most_ns, least_ns);
    Value value = value_exact((least + most) / 2);
    return most <= 1.001 * least
               ? value
               : value_degrade(value, most <= 1.2 * least ? QUALITY_ESTIMATED : QUALITY_UNAVAILABLE,
                               reason);
}

typedef struct {
    uint64_t real_ns, wall_ns, until_ns;
} Cover;

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const RegionSpan *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* By region, of the single calls that were stored. */
static Cover *covers_new(const Recording *recording)
{
    Cover *covers = g_new0(Cover, recording->regions->len);
    if (!recording->profile || recording->runs->len > 1)
        return covers;
    g_autoptr(GArray) spans = g_array_copy(recording->profile->region_spans);
    g_array_sort(spans, compare_starts);
    FOR_EACH (RegionSpan, span, spans) {
        if (span->unfinished)
            continue;
        Cover *cover = &covers[span->region];
        uint64_t end_ns = MAX(span->start_ns + span->length_ns, cover->until_ns);
        cover->real_ns += span->length_ns;
        cover->wall_ns += end_ns - MAX(span->start_ns, cover->until_ns);
        cover->until_ns = end_ns;
    }
    return covers;
}

/* Format version 2 has only the sum over the threads. */
static Value from_sums(const Recording *recording, const RegionTotal *total)
{
    Value real = value_exact((double)total->real_ns);
    if (total->calls <= 1 || total->level == LEVEL_THREAD ||
        (total->level == LEVEL_PROCESS && !total->among_threads))
        return real;
    uint64_t run_ns = AT(Run, recording->runs, total->run)->elapsed_ns;
    const Reason *reason =
        reason_new("Measure it again.", "this older recording does not say for how long several "
                                        "threads or processes were in the region at once");
    if (!total->among_threads && total->real_ns <= run_ns)
        return value_degrade(real, QUALITY_ESTIMATED, reason);
    return between(total->max_ns, MIN(total->real_ns, run_ns), reason);
}

static Value from_bounds(const Recording *recording, const RegionTotal *total)
{
    return between(
        total->wall_least_ns, total->wall_most_ns,
        recording->region_readings->len || total->unfinished
            ? reason_new(NULL,
                         "some calls were reset, never ended, or outlasted the region around them, "
                         "so the time in which any thread was inside is in doubt")
            : reason_new("For fast calls, name a set or an event, so that each is followed.",
                         "its threads' calls came too fast, or some were reset or outlasted the "
                         "region around them, so the "
                         "time in which any was inside is in doubt"));
}

Value *region_walls_new(const Recording *recording)
{
    const GArray *totals = recording->region_totals;
    Value *walls = g_new(Value, totals->len);
    g_autofree Cover *covers = NULL;
    for (unsigned i = 0; i < totals->len; i++) {
        const RegionTotal *total = AT(RegionTotal, totals, i);
        walls[i] = total->has_walls ? from_bounds(recording, total) : from_sums(recording, total);
        if (walls[i].quality == QUALITY_EXACT || total->level != LEVEL_TOTAL)
            continue;
        covers = covers ?: covers_new(recording);
        if (covers[total->region].real_ns == total->real_ns)
            walls[i] = value_exact((double)covers[total->region].wall_ns);
    }
    return walls;
}
