/* The latency of a load against the working set, and the caches that show in it. */
#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "tools/microbench/loops.h"
#include "tools/probe/chain.h"
#include "tools/probe/curve.h"

#include <math.h>

enum { LEAST_BYTES = 4 << 10, MOST_POINTS = 128, PASSES = 5, MOST_WARM_LOADS = 1 << 20 };
/* Caches that are not stated, such as one beside the memory, must not hold the largest set. */
enum { LEAST_MEMORY_BYTES = 256 << 20, TIMES_THE_CACHES = 4 };
static const double LEAST_STEP = 1.8;

typedef struct {
    Probe *probe;
    Crew *crew;
    Arena arena;
    Chain chain;
    unsigned count, point;
    CurvePoint points[MOST_POINTS];
    Rates rates[MOST_POINTS], clock;
} Ladder;

static uint64_t add_up(G_GNUC_UNUSED void *data, G_GNUC_UNUSED unsigned member)
{
    Bench bench = {.rounds = 2000};
    loop_adds(&bench);
    return bench.rounds * CHAIN_ADDS;
}

/* On the crew's own CPU, so that the pages are on its node. */
static void grow(void *data, G_GNUC_UNUSED unsigned member)
{
    enum { MOST_CHECKED_LINES = 1 << 12 };
    Ladder *ladder = data;
    size_t line = machine_line_bytes(ladder->probe->machine);
    if (ladder->point == 0)
        ladder->chain = chain_new(ladder->arena.start, line);
    chain_grow(&ladder->chain, (uint64_t)ladder->points[ladder->point].bytes / line);
    ladder->probe->log.miscounted |=
        ladder->chain.lines <= MOST_CHECKED_LINES && !chain_is_whole(&ladder->chain);
}

/* The small sets are cheap to visit again, later, when a neighbour may have gone quiet. */
static void take_pass(Ladder *ladder, unsigned pass)
{
    const Probe *probe = ladder->probe;
    uint64_t cached = probe_cached_bytes(probe, 1);
    double most = pass == PASSES / 2 ? INFINITY : 8.0 * (double)probe_room(probe, TIER_L2, 1).total;
    crew_time(ladder->crew, &(Drill){add_up, NULL, pass ? 0 : 100000000, MS}, &ladder->clock);
    for (unsigned i = 0; i < ladder->count && ladder->points[i].bytes <= most; i++) {
        ladder->point = i;
        crew_do(ladder->crew, grow, ladder);
        Chain *chain = &ladder->chain;
        uint64_t warm = MIN(MIN(2 * chain->lines, cached / chain->line_bytes), MOST_WARM_LOADS);
        bool is_last = i + 1 == ladder->count;
        for (unsigned again = 0; again < (is_last && pass == PASSES / 2 ? PASSES : 1); again++) {
            Drill drill =
                chain_drill(chain, again ? 0 : warm, chain->lines < 1 << 15 ? MS / 3 : MS);
            crew_time(ladder->crew, &drill, &ladder->rates[i]);
        }
        probe_progress(probe, (pass + (double)i / ladder->count) / PASSES);
    }
}

static Ceiling ceiling_at(const Ladder *ladder, CeilingKind kind, Tier tier, unsigned point)
{
    Ceiling ceiling = ceiling_new(kind, tier, NULL);
    ceiling.bytes = (uint64_t)ladder->points[point].bytes;
    ceiling_take(&ceiling, &ladder->rates[point]);
    return ceiling;
}

/* The stated sizes only name the plateaus, and each gets the first cache that could hold it. */
static void name_plateaus(const Ladder *ladder, const GArray *plateaus, bool reached_memory,
                          const Plateau *named[TIER_COUNT])
{
    const CurvePoint *points = ladder->points;
    Tier tier = TIER_NONE;
    FOR_EACH (Plateau, plateau, plateaus) {
        if (tier && reached_memory &&
            points[plateau->typical].seconds * LEAST_STEP > points[ladder->count - 1].seconds)
            break;
        do
            tier++;
        while (tier < TIER_MEMORY &&
               (double)probe_room(ladder->probe, tier, 1).total < points[plateau->first].bytes);
        if (tier >= TIER_MEMORY)
            break;
        named[tier] = plateau;
    }
}

static void add_levels(const Ladder *ladder, uint64_t memory_bytes)
{
    Probe *probe = ladder->probe;
    double largest = ladder->count ? ladder->points[ladder->count - 1].bytes : 0;
    bool reached_memory = largest >= (double)memory_bytes;
    g_autoptr(GArray) plateaus = curve_plateaus(ladder->points, ladder->count, LEAST_STEP);
    const Plateau *named[TIER_COUNT] = {0};
    name_plateaus(ladder, plateaus, reached_memory, named);
    for (Tier tier = TIER_L1; tier <= TIER_L3; tier++) {
        uint64_t stated = probe_room(probe, tier, 1).total;
        Ceiling latency = ceiling_new(CEILING_LATENCY, tier, NULL);
        Ceiling size = ceiling_new(CEILING_SIZE, tier, NULL);
        size.bytes = probe->assumed[tier] ? 0 : stated;
        latency.value = size.value =
            largest < 2.0 * (double)stated
                ? probe_short_of_memory(2 * stated)
                : value_unavailable(reason_new(
                      probe_remedy(), "the curve of latencies has no step for this cache"));
        if (named[tier])
            latency = ceiling_at(ladder, CEILING_LATENCY, tier, named[tier]->typical);
        if (named[tier] && !isnan(named[tier]->holds_bytes))
            size.value = value_exact(1024 * round(named[tier]->holds_bytes / 1024));
        if (stated)
            g_array_append_vals(probe->ceilings, (Ceiling[]){latency, size}, 2);
    }
    Ceiling memory = ceiling_new(CEILING_LATENCY, TIER_MEMORY, NULL);
    memory.value = probe_short_of_memory(memory_bytes);
    if (reached_memory)
        memory = ceiling_at(ladder, CEILING_LATENCY, TIER_MEMORY, ladder->count - 1);
    g_array_append_val(probe->ceilings, memory);
}

bool probe_latency(Probe *probe, GError **error)
{
    g_autoptr(Crew) crew = probe_crew(probe, 1, error);
    if (!crew)
        return false;
    g_autofree Ladder *ladder = g_new0(Ladder, 1);
    ladder->probe = probe;
    ladder->crew = crew;
    uint64_t least = TIMES_THE_CACHES * probe_cached_bytes(probe, 1), size = 0;
    for (uint64_t next = LEAST_BYTES; size < MAX(least, LEAST_MEMORY_BYTES) &&
                                      next <= probe->most_bytes && ladder->count < MOST_POINTS;
         next = curve_next_size(size, size < 8 << 20 ? 4 : 2))
        ladder->points[ladder->count++].bytes = (double)(size = next);
    if (!arena_map(&ladder->arena, size, true, true))
        return fail_errno(error, "cannot get memory for the probe; try a lower --max-memory");
    for (unsigned pass = 0; pass < PASSES; pass++)
        take_pass(ladder, pass);
    arena_unmap(&ladder->arena);

    for (unsigned i = 0; i < ladder->count; i++) {
        Ceiling point = ceiling_at(ladder, CEILING_CURVE, TIER_NONE, i);
        ladder->points[i].seconds = point.value.number;
        g_array_append_val(probe->ceilings, point);
    }
    add_levels(ladder, least);
    Ceiling clock = ceiling_new(CEILING_CLOCK, TIER_NONE, NULL);
    ceiling_take(&clock, &ladder->clock);
    g_array_append_val(probe->ceilings, clock);
    return true;
}
