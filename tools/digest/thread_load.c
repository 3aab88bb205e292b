#include "tools/digest/thread_load.h"

#include "events/base/each.h"

#include <math.h>
#include <string.h>

static const uint64_t LEAST_PERIOD_NS = 450000000;

struct LoadMeter {
    GMutex lock;
    Load load;
    uint64_t fed_ns, period_start_ns;
    GHashTable *threads; /* ThreadLoad by thread, in nanoseconds until the period ends */
    double wait_ns, unexplained_ns;
};

LoadMeter *load_meter_new(void)
{
    LoadMeter *meter = g_new0(LoadMeter, 1);
    g_mutex_init(&meter->lock);
    meter->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return meter;
}

void load_meter_free(LoadMeter *meter)
{
    g_hash_table_unref(meter->threads);
    g_mutex_clear(&meter->lock);
    g_free(meter);
}

static LoadState summed_as(State state)
{
    if (state_is_running(state))
        return LOAD_RUNNING;
    return state == STATE_LAT ? LOAD_WAITING : state <= STATE_LCK ? LOAD_BLOCKED : LOAD_SLEEPING;
}

static uint64_t oldest_slice(uint64_t now_ns)
{
    uint64_t slices = now_ns / LOAD_SLICE_NS + 1;
    return slices - MIN(slices, LOAD_SLICES);
}

/* The part of a span before the last feeding was counted then, while it was still open. */
static void add_span(LoadMeter *meter, const Profile *profile, const Span *span, uint64_t now_ns)
{
    uint64_t from = MAX(span->start_ns, meter->fed_ns);
    uint64_t to = MIN(span->start_ns + span->length_ns, now_ns);
    if (from >= to)
        return;
    LoadState state = summed_as(span->state);
    ThreadLoad *thread = g_hash_table_lookup(meter->threads, GUINT_TO_POINTER(span->thread));
    if (!thread) {
        thread = g_memdup2(&(ThreadLoad){.thread = span->thread}, sizeof *thread);
        g_hash_table_insert(meter->threads, GUINT_TO_POINTER(span->thread), thread);
    }
    thread->share[state] += (double)(to - from);
    if (state >= LOAD_BLOCKED) {
        meter->wait_ns += (double)(to - from);
        if (!AT(Wait, profile->waits, span->wait)->resource)
            meter->unexplained_ns += (double)(to - from);
    }
    for (uint64_t slice = MAX(from / LOAD_SLICE_NS, oldest_slice(now_ns));
         slice * LOAD_SLICE_NS < to; slice++) {
        uint64_t part = MIN(to, (slice + 1) * LOAD_SLICE_NS) - MAX(from, slice * LOAD_SLICE_NS);
        meter->load.slices[slice % LOAD_SLICES][state] += (float)part / LOAD_SLICE_NS;
    }
}

/* By whole percentages, as they are shown, so that idle threads keep their places. */
static int busier_first(gconstpointer left, gconstpointer right)
{
    const ThreadLoad *a = left, *b = right;
    for (LoadState state = 0; state < LOAD_SLEEPING; state++) {
        long difference = lround(100 * b->share[state]) - lround(100 * a->share[state]);
        if (difference)
            return (int)difference;
    }
    return a->thread < b->thread ? -1 : 1;
}

static void end_period(LoadMeter *meter, uint64_t now_ns)
{
    Load *load = &meter->load;
    double period_ns = (double)(now_ns - meter->period_start_ns);
    g_autoptr(GList) threads = g_hash_table_get_values(meter->threads);
    memset(load->mean, 0, sizeof load->mean);
    for (GList *link = threads; link; link = link->next) {
        ThreadLoad *thread = link->data;
        for (LoadState state = 0; state < LOAD_STATES; state++)
            load->mean[state] += thread->share[state] /= period_ns;
    }
    threads = g_list_sort(threads, busier_first);
    load->thread_count = 0;
    for (GList *link = threads; link; link = link->next, load->thread_count++)
        if (load->thread_count < LOAD_THREADS)
            load->busiest[load->thread_count] = *(ThreadLoad *)link->data;
    load->period_s = period_ns / 1e9;
    load->waits_unexplained =
        meter->unexplained_ns > 0.9 * meter->wait_ns && meter->unexplained_ns > period_ns / 10;

    g_hash_table_remove_all(meter->threads);
    meter->wait_ns = meter->unexplained_ns = 0;
    meter->period_start_ns = now_ns;
}

void load_meter_feed(LoadMeter *meter, const Profile *profile, const GArray *open, uint64_t now_ns)
{
    g_mutex_lock(&meter->lock);
    Load *load = &meter->load;
    for (uint64_t slice = MAX(load->slice_count + 1, oldest_slice(now_ns));
         slice <= now_ns / LOAD_SLICE_NS; slice++)
        memset(load->slices[slice % LOAD_SLICES], 0, sizeof *load->slices);
    FOR_EACH (Span, span, profile->spans)
        add_span(meter, profile, span, now_ns);
    FOR_EACH (Span, span, open)
        add_span(meter, profile, span, now_ns);
    meter->fed_ns = now_ns;
    load->slice_count = now_ns / LOAD_SLICE_NS;
    load->records_lost = profile->sampling.overflowed;
    if (now_ns - meter->period_start_ns >= LEAST_PERIOD_NS)
        end_period(meter, now_ns);
    g_mutex_unlock(&meter->lock);
}

void load_meter_read(LoadMeter *meter, Load *load)
{
    g_mutex_lock(&meter->lock);
    *load = meter->load;
    g_mutex_unlock(&meter->lock);
}
