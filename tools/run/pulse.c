#include "tools/run/pulse.h"

#include "events/model/each.h"

#include <math.h>
#include <string.h>

static const uint64_t LEAST_PERIOD_NS = 450000000;

struct PulseMeter {
    GMutex lock;
    Pulse pulse;
    uint64_t fed_ns, period_start_ns;
    GHashTable *threads; /* ThreadPulse by thread, in nanoseconds until the period ends */
    double wait_ns, unexplained_ns;
};

PulseMeter *pulse_meter_new(void)
{
    PulseMeter *meter = g_new0(PulseMeter, 1);
    g_mutex_init(&meter->lock);
    meter->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return meter;
}

void pulse_meter_free(PulseMeter *meter)
{
    g_hash_table_unref(meter->threads);
    g_mutex_clear(&meter->lock);
    g_free(meter);
}

static PulseState summed_as(State state)
{
    if (state_is_running(state))
        return PULSE_RUNNING;
    return state == STATE_LAT ? PULSE_WAITING : state <= STATE_LCK ? PULSE_BLOCKED : PULSE_SLEEPING;
}

static uint64_t oldest_slice(uint64_t now_ns)
{
    uint64_t slices = now_ns / PULSE_SLICE_NS + 1;
    return slices - MIN(slices, PULSE_SLICES);
}

/* The part of a span before the last feeding was counted then, while it was still open. */
static void add_span(PulseMeter *meter, const Profile *profile, const Span *span, uint64_t now_ns)
{
    uint64_t from = MAX(span->start_ns, meter->fed_ns);
    uint64_t to = MIN(span->start_ns + span->length_ns, now_ns);
    if (from >= to)
        return;
    PulseState state = summed_as(span->state);
    ThreadPulse *thread = g_hash_table_lookup(meter->threads, GUINT_TO_POINTER(span->thread));
    if (!thread) {
        thread = g_memdup2(&(ThreadPulse){.thread = span->thread}, sizeof *thread);
        g_hash_table_insert(meter->threads, GUINT_TO_POINTER(span->thread), thread);
    }
    thread->share[state] += (double)(to - from);
    if (state >= PULSE_BLOCKED) {
        meter->wait_ns += (double)(to - from);
        if (!AT(Wait, profile->waits, span->wait)->resource)
            meter->unexplained_ns += (double)(to - from);
    }
    for (uint64_t slice = MAX(from / PULSE_SLICE_NS, oldest_slice(now_ns));
         slice * PULSE_SLICE_NS < to; slice++) {
        uint64_t part = MIN(to, (slice + 1) * PULSE_SLICE_NS) - MAX(from, slice * PULSE_SLICE_NS);
        meter->pulse.slices[slice % PULSE_SLICES][state] += (float)part / PULSE_SLICE_NS;
    }
}

/* By whole percentages, as they are shown, so that idle threads keep their places. */
static int busier_first(gconstpointer left, gconstpointer right)
{
    const ThreadPulse *a = left, *b = right;
    for (PulseState state = 0; state < PULSE_SLEEPING; state++) {
        long difference = lround(100 * b->share[state]) - lround(100 * a->share[state]);
        if (difference)
            return (int)difference;
    }
    return a->thread < b->thread ? -1 : 1;
}

static void end_period(PulseMeter *meter, uint64_t now_ns)
{
    Pulse *pulse = &meter->pulse;
    double period_ns = (double)(now_ns - meter->period_start_ns);
    g_autoptr(GList) threads = g_hash_table_get_values(meter->threads);
    memset(pulse->mean, 0, sizeof pulse->mean);
    for (GList *link = threads; link; link = link->next) {
        ThreadPulse *thread = link->data;
        for (PulseState state = 0; state < PULSE_STATES; state++)
            pulse->mean[state] += thread->share[state] /= period_ns;
    }
    threads = g_list_sort(threads, busier_first);
    pulse->thread_count = 0;
    for (GList *link = threads; link; link = link->next, pulse->thread_count++)
        if (pulse->thread_count < PULSE_THREADS)
            pulse->busiest[pulse->thread_count] = *(ThreadPulse *)link->data;
    pulse->period_s = period_ns / 1e9;
    pulse->waits_unexplained =
        meter->unexplained_ns > 0.9 * meter->wait_ns && meter->unexplained_ns > period_ns / 10;

    g_hash_table_remove_all(meter->threads);
    meter->wait_ns = meter->unexplained_ns = 0;
    meter->period_start_ns = now_ns;
}

void pulse_meter_feed(PulseMeter *meter, const Profile *profile, Timeline *timeline,
                      uint64_t now_ns)
{
    g_autoptr(GArray) open = timeline_open_waits(timeline, now_ns);
    g_mutex_lock(&meter->lock);
    Pulse *pulse = &meter->pulse;
    for (uint64_t slice = MAX(pulse->slice_count + 1, oldest_slice(now_ns));
         slice <= now_ns / PULSE_SLICE_NS; slice++)
        memset(pulse->slices[slice % PULSE_SLICES], 0, sizeof *pulse->slices);
    FOR_EACH (Span, span, profile->spans)
        add_span(meter, profile, span, now_ns);
    FOR_EACH (Span, span, open)
        add_span(meter, profile, span, now_ns);
    meter->fed_ns = now_ns;
    pulse->slice_count = now_ns / PULSE_SLICE_NS;
    pulse->records_lost = profile->sampling.overflowed;
    if (now_ns - meter->period_start_ns >= LEAST_PERIOD_NS)
        end_period(meter, now_ns);
    g_mutex_unlock(&meter->lock);
}

void pulse_meter_read(PulseMeter *meter, Pulse *pulse)
{
    g_mutex_lock(&meter->lock);
    *pulse = meter->pulse;
    g_mutex_unlock(&meter->lock);
}
