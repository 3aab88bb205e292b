#include "tools/run/service/forget.h"

#include "events/base/each.h"
#include "events/base/names.h"
#include "events/count/tally.h"

/* Intervals are added up once there are that many. */
enum { MOST_INTERVALS = 64 };
/* A thread's row outlasts the window by that much, as other threads' waits may name it. */
enum { THREAD_GRACE_S = 2 };

typedef struct {
    Session *session;
    unsigned intervals; /* how many there were at the last tick */
} Forgetter;

static void *open_forgetter(Session *session, G_GNUC_UNUSED GError **error)
{
    if (!session->options->keep_ns && !session->options->sums_intervals)
        return NULL;
    session->unused_threads = ARRAY_OF(unsigned);
    return g_memdup2(&(Forgetter){session, 0}, sizeof(Forgetter));
}

static void drop_intervals(Session *session, unsigned count)
{
    GArray *readings = session->recording->readings;
    unsigned old = 0;
    while (old < readings->len && AT(Reading, readings, old)->interval < count)
        old++;
    g_array_remove_range(readings, 0, old);
    FOR_EACH (Reading, reading, readings)
        reading->interval -= count;
    g_array_remove_range(session->recording->intervals, 0, count);
    session->now.interval -= count;
}

static void add_reading(Reading *sum, const Reading *reading, const Plan *plan)
{
    const Event *event = &AT(Counter, plan->counters, reading->counter)->event;
    sum->count =
        tally_takes_peak(event) ? MAX(sum->count, reading->count) : sum->count + reading->count;
    sum->enabled_ns += reading->enabled_ns;
    sum->running_ns += reading->running_ns;
}

/* All become one, which gives the same totals. */
static void sum_intervals(Session *session)
{
    Recording *recording = session->recording;
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned count = 0;
    FOR_EACH (Reading, reading, recording->readings) {
        char *key = g_strdup_printf("%u %d %d %d %d", reading->counter, reading->cpu, reading->pid,
                                    reading->tid, reading->quality);
        Reading *sum = g_hash_table_lookup(sums, key);
        if (sum) {
            add_reading(sum, reading, recording->plan);
        } else {
            sum = AT(Reading, recording->readings, count++);
            *sum = *reading;
            sum->interval = 0;
        }
        g_hash_table_insert(sums, key, sum);
    }
    g_array_set_size(recording->readings, count);
    AT(Interval, recording->intervals, recording->intervals->len - 1)->start_ns = 0;
    g_array_remove_range(recording->intervals, 0, recording->intervals->len - 1);
    session->now.interval = 1;
}

static bool is_past(const Thread *thread, uint64_t before_ns)
{
    return thread->ended && thread->end_ns + THREAD_GRACE_S * (uint64_t)1000000000 < before_ns;
}

/* A process is known by its first thread, so that stays for as long as the process does. */
static void drop_threads(Session *session, uint64_t before_ns)
{
    GArray *threads = session->recording->threads;
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autofree bool *is_needed = g_new0(bool, threads->len + 1);
    FOR_EACH (Thread, thread, threads)
        if (!is_past(thread, before_ns))
            g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
    FOR_EACH (ProcessInfo, process, session->recording->processes)
        is_needed[process->thread] = g_hash_table_contains(pids, GINT_TO_POINTER(process->pid));
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = AT(Thread, threads, i);
        if (!thread->tid || is_needed[i] || !is_past(thread, before_ns))
            continue;
        if (session_thread(session, thread->tid) == thread)
            g_hash_table_remove(session->threads, GINT_TO_POINTER(thread->tid));
        *thread = (Thread){.ended = true};
        g_array_append_val(session->unused_threads, i);
        session->forgotten_threads++;
    }
}

static void forget(void *state, G_GNUC_UNUSED uint64_t now)
{
    Forgetter *forgetter = state;
    Session *session = forgetter->session;
    const GArray *intervals = session->recording->intervals;
    uint64_t keep_ns = session->options->keep_ns;
    if (intervals->len == forgetter->intervals)
        return;
    uint64_t end_ns = AT(Interval, intervals, intervals->len - 1)->end_ns;
    if (keep_ns) {
        unsigned old = 0;
        while (AT(Interval, intervals, old)->end_ns + keep_ns <= end_ns)
            old++;
        drop_intervals(session, old);
        drop_threads(session, AT(Interval, intervals, 0)->start_ns);
    } else {
        if (intervals->len >= MOST_INTERVALS)
            sum_intervals(session);
        if (!study_of(session->options)) /* which knows them by their rows */
            drop_threads(session, end_ns);
        /* Without a profile, only the looks at waits have names. */
        names_forget(names_next_age());
    }
    forgetter->intervals = intervals->len;
}

static void close_forgetter(void *state)
{
    Forgetter *forgetter = state;
    g_clear_pointer(&forgetter->session->unused_threads, g_array_unref);
    g_free(forgetter);
}

const Collector forget_collector = {
    .open = open_forgetter, .tick = forget, .close = close_forgetter};
