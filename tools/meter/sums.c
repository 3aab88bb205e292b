#include "tools/meter/sums.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

GHashTable *sums_new(void)
{
    return pair_table_new(g_free);
}

/* What failed is kept apart from what was counted, since a tally judges the two together. */
static gpointer key_of(const Reading *reading, bool failed)
{
    enum { FIRST_CPU = 1 << 30 }; /* above every thread's id */
    return pair_key(2 * reading->counter + failed, reading->tid ?: FIRST_CPU + reading->cpu);
}

void sums_add(GHashTable *sums, const Plan *plan, Reading reading)
{
    const Event *event = &AT(Counter, plan->counters, reading.counter)->event;
    bool is_peak = event->kind == EVENT_PAGES || event_is_proc(event, PROC_PEAK_RSS);
    gpointer key = key_of(&reading, !is_peak && reading.quality == QUALITY_UNAVAILABLE);
    Reading *sum = g_hash_table_lookup(sums, key);
    reading.interval = 0;
    if (!sum || (is_peak && (reading.count > sum->count || sum->quality == QUALITY_UNAVAILABLE))) {
        g_hash_table_insert(sums, key, g_memdup2(&reading, sizeof reading));
    } else if (!is_peak) {
        sum->count += reading.count;
        sum->enabled_ns += reading.enabled_ns;
        sum->running_ns += reading.running_ns;
        sum->reason = reading.quality > sum->quality ? reading.reason : sum->reason;
        sum->quality = MAX(sum->quality, reading.quality);
    }
}

void sums_replace(GHashTable *sums, const Plan *plan, Reading reading)
{
    g_hash_table_remove(sums, key_of(&reading, false));
    g_hash_table_remove(sums, key_of(&reading, true));
    sums_add(sums, plan, reading);
}

void sums_add_all(GHashTable *sums, const Plan *plan, GHashTable *others)
{
    g_autoptr(GArray) readings = ARRAY_OF(Reading);
    sums_list(others, readings);
    FOR_EACH (Reading, reading, readings)
        sums_add(sums, plan, *reading);
}

void sums_list(GHashTable *sums, GArray *readings)
{
    GHashTableIter all;
    g_array_set_size(readings, 0);
    g_hash_table_iter_init(&all, sums);
    for (gpointer reading; g_hash_table_iter_next(&all, NULL, &reading);)
        g_array_append_vals(readings, reading, 1);
}
