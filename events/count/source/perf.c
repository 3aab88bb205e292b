/* The source of perf counters: in total, by CPU and by thread. */
#include "events/count/source/source.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/count/account/reference.h"
#include "events/count/evlist.h"
#include "events/kernel/task.h"

#include <unistd.h>

enum { FOLLOW_NS = 10000000 };

/* A thread's own counters, beside the inherited ones that give the total. */
typedef struct {
    int pid, tid;
    Evlist *evlist;
    bool late;          /* attached after it began, and not yet read */
    uint64_t missed_ns; /* its CPU time by then */
} Follower;

typedef struct {
    CountRun *run;
    EvlistOptions thread_options;
    Evlist *evlist;
    /*
     * An inherited counter tells a thread's share only when the thread exits. That will do for the
     * totals of a command; for intervals and for -p, each thread gets counters of its own.
     */
    Exits *exits;
    GArray *exit_readings;
    GArray *followers;
    int anchor_fd;
    GHashTable *mixed; /* the tids of threads that ran exec, and of their main threads */
} Counters;

static bool by_thread(const CountRun *run)
{
    return run->levels & TASK_LEVELS && run->plan->counters->len;
}

static bool counts_threads(const CountRun *run)
{
    const Plan *plan = run->plan;
    return by_thread(run) &&
           (plan_has_kind(plan, EVENT_SOFTWARE) || plan_has_kind(plan, EVENT_CORE));
}

static bool wants_tracer(const CountRun *run, TracerOptions *options)
{
    if (!counts_threads(run))
        return false;
    /* Room for the threads that come and go while an interval is being written. */
    options->ring_bytes = MAX(options->ring_bytes, 256 << 10);
    return true;
}

static void close_counters(void *state)
{
    Counters *counters = state;
    evlist_close(counters->evlist);
    exits_free(counters->exits);
    reference_close(counters->anchor_fd);
    g_hash_table_unref(counters->mixed);
    FOR_EACH (Follower, follower, counters->followers)
        evlist_close(follower->evlist);
    g_array_unref(counters->followers);
    g_array_unref(counters->exit_readings);
    g_free(counters);
}

static void *open_counters(CountRun *run, GError **error)
{
    const Plan *plan = run->plan;
    Counters *counters = g_new0(Counters, 1);
    counters->run = run;
    counters->anchor_fd = -1;
    counters->mixed = g_hash_table_new(NULL, NULL);
    counters->followers = ARRAY_OF(Follower);
    counters->exit_readings = ARRAY_OF(Reading);
    bool threads = counts_threads(run);
    bool at_exit = threads && (run->target->kind == TARGET_COMMAND || run->reads_exits) &&
                   !run->sampling.sampler;
    counters->thread_options = (EvlistOptions){.pass = run->pass};

    EvlistOptions options = run->sampling;
    options.pass = run->pass;
    options.per_cpu |= run->levels & CPU_LEVELS || evlist_is_hybrid(plan) || at_exit;
    options.with_uncore = true;
    options.exits = counters->exits = at_exit ? exits_new() : NULL;
    counters->evlist = evlist_open(plan, run->attachment, &options, error);
    if (counters->evlist && at_exit)
        exits_connect(counters->exits, error);
    if (threads)
        count_tick_every(run, FOLLOW_NS);
    return counters;
}

static bool follow(Counters *counters, int pid, int tid, bool late, GError **error)
{
    CountRun *run = counters->run;
    bool on_exec = !late && run->attachment->on_exec;
    g_autoptr(Attachment) thread = attachment_for_thread(tid, on_exec);
    Follower follower = {pid, tid, evlist_open(run->plan, thread, &counters->thread_options, error),
                         late, 0};
    if (!follower.evlist)
        return false;
    evlist_enable(follower.evlist);
    Schedstat times;
    if (late)
        follower.missed_ns = task_schedstat(pid, tid, &times) ? times.running_ns : G_MAXUINT64;
    g_array_append_val(counters->followers, follower);
    return true;
}

static bool follows_threads(const Counters *counters)
{
    return counts_threads(counters->run) && (!counters->exits || counters->run->has_intervals);
}

static bool start_counters(void *state, GError **error)
{
    Counters *counters = state;
    /* An event that is not inherited keeps the kernel from swapping counters between threads. */
    if (counters->exits)
        counters->anchor_fd = reference_open(counters->run->command.pid, false);
    evlist_enable(counters->evlist);
    FOR_EACH (Thread, thread, counters->run->threads)
        if (follows_threads(counters) && thread->run == counters->run->now.run &&
            !follow(counters, thread->pid, thread->tid, false, error))
            return false;
    return true;
}

static void see_record(void *state, const Record *record)
{
    Counters *counters = state;
    g_autoptr(GError) error = NULL;
    if (record->takes_main_id) {
        g_hash_table_add(counters->mixed, GINT_TO_POINTER(record->pid));
        g_hash_table_add(counters->mixed, GINT_TO_POINTER(record->tid));
    }
    if (record->kind == RECORD_FORK && follows_threads(counters) &&
        !follow(counters, record->pid, record->tid, true, &error))
        count_warn(counters->run, "%s", error->message);
}

static void tick_counters(void *state, G_GNUC_UNUSED uint64_t now)
{
    Counters *counters = state;
    if (counters->exits)
        exits_read(counters->exits, counters->run->now, counters->exit_readings);
}

static void stop_counters(void *state)
{
    Counters *counters = state;
    evlist_disable(counters->evlist);
    FOR_EACH (Follower, follower, counters->followers)
        evlist_disable(follower->evlist);
}

static void mark_late_start(Reading *reading, uint64_t missed_ns)
{
    if (reading->quality == QUALITY_UNAVAILABLE)
        return;
    bool mostly_seen = reading->count && reading->enabled_ns >= missed_ns;
    reading->quality = mostly_seen ? QUALITY_ESTIMATED : QUALITY_UNAVAILABLE;
    reading->reason = reason_new(NULL, "up to 10 ms at the start of a new thread are counted only "
                                       "in the total");
}

static void read_follower(const Counters *counters, Follower *follower, GArray *readings)
{
    Reading like = counters->run->now;
    like.pid = follower->pid;
    like.tid = follower->tid;
    unsigned first = readings->len;
    evlist_read(follower->evlist, like, readings);
    for (unsigned i = first; follower->late && i < readings->len; i++)
        mark_late_start(AT(Reading, readings, i), follower->missed_ns);
    follower->late = false;
}

/* The exit records of a thread that began and ended in this interval say all there is to say. */
static void read_followers(Counters *counters, GArray *readings)
{
    const CountRun *run = counters->run;
    g_autoptr(GHashTable) brief = g_hash_table_new(NULL, NULL);
    for (unsigned i = counters->exit_readings->len; i-- > 0;) {
        const Reading *reading = AT(Reading, counters->exit_readings, i);
        if (reading->interval != run->now.interval)
            break;
        const Thread *thread = count_thread(run, reading->tid);
        if (thread && thread->start_ns >= run->interval_start_ns) {
            g_array_append_val(readings, *reading);
            g_hash_table_add(brief, GINT_TO_POINTER(reading->tid));
        }
    }
    for (unsigned i = counters->followers->len; i-- > 0;) {
        Follower *follower = AT(Follower, counters->followers, i);
        bool reported = g_hash_table_contains(brief, GINT_TO_POINTER(follower->tid));
        if (!reported)
            read_follower(counters, follower, readings);
        if (count_thread(run, follower->tid)->ended) {
            evlist_close(follower->evlist);
            g_array_remove_index_fast(counters->followers, i);
        }
    }
}

/*
 * A thread's counter stays enabled while the thread is on CPUs that the counter is not for. The
 * total knows better whether, and how much, it was multiplexed.
 */
static void correct_enabled(const CountRun *run, unsigned first_total, GArray *of_threads)
{
    g_autofree Reading *totals = g_new0(Reading, run->plan->counters->len);
    for (unsigned i = first_total; i < run->readings->len; i++) {
        const Reading *reading = AT(Reading, run->readings, i);
        if (reading->tid)
            continue;
        totals[reading->counter].enabled_ns += reading->enabled_ns;
        totals[reading->counter].running_ns += reading->running_ns;
    }
    FOR_EACH (Reading, reading, of_threads) {
        const Event *event = &AT(Counter, run->plan->counters, reading->counter)->event;
        const Reading *total = &totals[reading->counter];

        if (total->running_ns == total->enabled_ns)
            reading->enabled_ns = reading->running_ns;
        else if (event->cpus && total->running_ns)
            reading->enabled_ns =
                (double)reading->running_ns * total->enabled_ns / total->running_ns;
        /* The clock of one kind of core, opened on any CPU, also runs on the other kind. */
        if (event->kind == EVENT_SOFTWARE && event->cpus && total->enabled_ns == 0)
            reading->count = 0;
    }
}

/* Each thread that lived after `since` gets every counter, if only to say why it has no count. */
static void add_missing(const Counters *counters, uint64_t since, GArray *of_threads)
{
    const CountRun *run = counters->run;
    g_autoptr(GHashTable) present = pair_table_new(NULL);
    FOR_EACH (Reading, reading, of_threads)
        g_hash_table_add(present, pair_key(reading->tid, reading->counter));

    FOR_EACH (Thread, thread, run->threads) {
        if (thread->run != run->now.run || (thread->ended && thread->end_ns < since))
            continue;
        Reading missing = run->now;
        missing.pid = thread->pid;
        missing.tid = thread->tid;
        missing.quality = QUALITY_UNAVAILABLE;
        missing.reason = reason_new(
            NULL, thread->ended
                      ? "a thread ended before its counts were taken; they are in the total"
                      : "a thread outlived the command; its counts are in the total");
        for (; missing.counter < run->plan->counters->len; missing.counter++)
            if (evlist_takes(AT(Counter, run->plan->counters, missing.counter),
                             &counters->thread_options) &&
                !g_hash_table_contains(present, pair_key(thread->tid, missing.counter)))
                g_array_append_val(of_threads, missing);
    }
}

static void mark_mixed(Reading *reading)
{
    reading->quality = reading->count ? QUALITY_ESTIMATED : QUALITY_UNAVAILABLE;
    reading->reason = reason_new(NULL, "a thread ran exec and took the main thread's id, so the "
                                       "counts of the two cannot be told apart");
}

static void keep(const Counters *counters, GArray *of_threads, unsigned first_total, uint64_t since,
                 unsigned interval)
{
    CountRun *run = counters->run;
    correct_enabled(run, first_total, of_threads);
    add_missing(counters, since, of_threads);
    FOR_EACH (Reading, reading, of_threads) {
        reading->interval = interval;
        if (g_hash_table_contains(counters->mixed, GINT_TO_POINTER(reading->tid)))
            mark_mixed(reading);
        if (run->own || reading->pid != getpid())
            g_array_append_val(run->readings, *reading);
    }
}

static void read_counters(void *state, bool last)
{
    Counters *counters = state;
    const CountRun *run = counters->run;
    unsigned first_total = run->readings->len, interval = run->now.interval;
    evlist_read(counters->evlist, run->now, run->readings);
    if (follows_threads(counters)) {
        g_autoptr(GArray) of_threads = ARRAY_OF(Reading);
        read_followers(counters, of_threads);
        keep(counters, of_threads, first_total, run->interval_start_ns, interval);
    }
    /* Readings of the interval after the last stand for the whole run. */
    if (last && counters->exits && run->has_intervals)
        keep(counters, counters->exit_readings, 0, 0, interval + 1);
    else if (last && counters->exits)
        keep(counters, counters->exit_readings, first_total, 0, interval);
}

const CountSource perf_source = {.wants = wants_tracer,
                                 .open = open_counters,
                                 .start = start_counters,
                                 .record = see_record,
                                 .tick = tick_counters,
                                 .stop = stop_counters,
                                 .read = read_counters,
                                 .close = close_counters};
