/* Fewer samples, and fewer transfers. */
#include "events/model/fold.h"

#include "events/base/each.h"

#include <string.h>

enum { LEVELS = 24 };

static void drop_rows(GArray *rows, const bool *dropped)
{
    size_t size = g_array_get_element_size(rows);
    unsigned kept = 0;
    for (unsigned i = 0; i < rows->len; i++)
        if (!dropped[i])
            memmove(rows->data + kept++ * size, rows->data + i * size, size);
    g_array_set_size(rows, kept);
}

typedef struct {
    Sample *kept;
    uint64_t weight;
} Draw;

static uint64_t weight_of(const Sample *sample, const Sampling *sampling)
{
    bool is_cycles = sample->stream == STREAM_CPU && g_str_equal(sampling->event, "cycles");
    return sample->period ?: is_cycles ? 1 : MAX(1000000000 / sampling->frequency, 1);
}

static bool can_thin(const Sample *sample, FoldLimits limits)
{
    return sample->stream < STREAM_COUNTERS && !fold_spares(limits, sample->time_ns, 0);
}

/* Each is as likely to be the one kept as it is heavy, so no share is biased, in any stretch of
 * time; and each thread's total stays as it is. */
bool samples_thin(GArray *samples, const Sampling *sampling, FoldLimits limits)
{
    double total[STREAM_COUNTERS] = {0}, count[STREAM_COUNTERS] = {0};
    unsigned threads = 0, before = samples->len;
    FOR_EACH (Sample, sample, samples) {
        if (!can_thin(sample, limits))
            continue;
        total[sample->stream] += (double)weight_of(sample, sampling);
        count[sample->stream]++;
        threads = MAX(threads, sample->thread + 1);
    }
    double all = count[STREAM_CPU] + count[STREAM_USER_CLOCK];
    if (all <= limits.rows)
        return false;
    g_autofree Draw *draws = g_new0(Draw, (gsize)threads * STREAM_COUNTERS);
    g_autofree bool *dropped = g_new0(bool, samples->len);
    g_autoptr(GRand) chance = g_rand_new_with_seed(samples->len);
    Sample *first = AT(Sample, samples, 0);
    FOR_EACH (Sample, sample, samples) {
        if (!can_thin(sample, limits))
            continue;
        Draw *draw = &draws[(gsize)sample->thread * STREAM_COUNTERS + sample->stream];
        uint64_t weight = weight_of(sample, sampling);
        double mean = total[sample->stream] / count[sample->stream];
        /* A little less, or periods that differ slightly would take one sample more. */
        if ((double)draw->weight >= mean * (all / MAX(limits.rows, 1) - 0.1))
            *draw = (Draw){0};
        draw->weight += weight;
        bool wins = !draw->kept || g_rand_double(chance) * (double)draw->weight < (double)weight;
        if (draw->kept)
            dropped[(wins ? draw->kept : sample) - first] = true;
        draw->kept = wins ? sample : draw->kept;
        draw->kept->period = draw->weight;
    }
    drop_rows(samples, dropped);
    return samples->len < before;
}

static guint hash_sample(gconstpointer row)
{
    const Sample *sample = row;
    return (sample->stack * 31 + sample->thread) * 2654435761U + sample->stream;
}

static gboolean samples_match(gconstpointer left, gconstpointer right)
{
    const Sample *a = left, *b = right;
    return a->stack == b->stack && a->thread == b->thread && a->stream == b->stream;
}

/* Returns how many are left. */
static unsigned sum_counters_once(GArray *samples, FoldLimits limits, uint64_t window_ns)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(hash_sample, samples_match);
    g_autofree bool *dropped = g_new0(bool, samples->len);
    unsigned left = 0;
    FOR_EACH (Sample, sample, samples) {
        if (sample->stream < STREAM_COUNTERS || fold_spares(limits, sample->time_ns, 0))
            continue;
        Sample *sum = g_hash_table_lookup(sums, sample);
        if (sum && sample->time_ns - sum->time_ns < window_ns) {
            sum->period += sample->period;
            dropped[sample - AT(Sample, samples, 0)] = true;
        } else {
            g_hash_table_add(sums, sample);
            left++;
        }
    }
    drop_rows(samples, dropped);
    return left;
}

void samples_sum_counters(GArray *samples, FoldLimits limits)
{
    unsigned left = 0;
    FOR_EACH (Sample, sample, samples)
        left += sample->stream >= STREAM_COUNTERS;
    for (unsigned level = 1; level < LEVELS && left > limits.rows; level += 2)
        left = sum_counters_once(samples, limits, (uint64_t)FOLD_WINDOW_NS << level);
}

/* The transfers from one look at a process follow each other, with one time and thread. */
typedef struct {
    Transfer *rows;
    unsigned count;
    uint64_t since_ns; /* the time of the first batch that it has taken in */
} Batch;

static guint hash_batch(gconstpointer key)
{
    const Batch *batch = key;
    guint hash = batch->rows->thread;
    for (unsigned i = 0; i < batch->count; i++)
        hash = hash * 2654435761U + batch->rows[i].resource;
    return hash;
}

/* Which file had a batch's calls is in doubt only among those that moved bytes that way. */
static gboolean batches_match(gconstpointer left, gconstpointer right)
{
    const Batch *a = left, *b = right;
    bool match = a->count == b->count && a->rows->thread == b->rows->thread;
    for (unsigned i = 0; match && i < a->count; i++)
        match = a->rows[i].resource == b->rows[i].resource &&
                (a->count == 1 || (!a->rows[i].read_bytes == !b->rows[i].read_bytes &&
                                   !a->rows[i].write_bytes == !b->rows[i].write_bytes));
    return match;
}

static void add_transfer(Transfer *sum, const Transfer *part)
{
    sum->reads += part->reads;
    sum->writes += part->writes;
    sum->read_bytes += part->read_bytes;
    sum->write_bytes += part->write_bytes;
    sum->device_read_bytes += part->device_read_bytes;
    sum->device_write_bytes += part->device_write_bytes;
    sum->sequential += part->sequential;
    sum->random += part->random;
    sum->read_doubt += part->read_doubt;
    sum->write_doubt += part->write_doubt;
}

static void fold_transfers_once(GArray *transfers, FoldLimits limits, uint64_t window_ns)
{
    g_autoptr(GHashTable) latest = g_hash_table_new_full(hash_batch, batches_match, g_free, NULL);
    g_autofree bool *dropped = g_new0(bool, transfers->len);
    Transfer *first = AT(Transfer, transfers, 0), *end = first + transfers->len;
    for (Batch batch = {.rows = first}; batch.rows < end; batch.rows += batch.count) {
        uint64_t time_ns = batch.since_ns = batch.rows->time_ns;
        for (batch.count = 1; batch.rows + batch.count < end &&
                              batch.rows[batch.count].time_ns == time_ns &&
                              batch.rows[batch.count].thread == batch.rows->thread;)
            batch.count++;
        if (fold_spares(limits, time_ns, 0))
            continue;
        Batch *earlier = g_hash_table_lookup(latest, &batch);
        if (earlier && time_ns - earlier->since_ns < window_ns) {
            for (unsigned i = 0; i < batch.count; i++) {
                add_transfer(&batch.rows[i], &earlier->rows[i]);
                dropped[earlier->rows + i - first] = true;
            }
            batch.since_ns = earlier->since_ns;
        }
        if (earlier)
            *earlier = batch;
        else
            g_hash_table_add(latest, g_memdup2(&batch, sizeof batch));
    }
    drop_rows(transfers, dropped);
}

void transfers_fold(GArray *transfers, FoldLimits limits)
{
    for (unsigned level = 1; level < LEVELS && transfers->len > limits.rows; level++) {
        uint64_t window_ns = (uint64_t)FOLD_WINDOW_NS << level;
        if (limits.longest_ns && window_ns > limits.longest_ns)
            break;
        fold_transfers_once(transfers, limits, window_ns);
    }
}
