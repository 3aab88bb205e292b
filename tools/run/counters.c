/* Collects the perf counters: in total, by CPU and by thread. */
#include "tools/run/session.h"

#include "events/count/bank.h"
#include "events/model/each.h"

#include <unistd.h>

enum { FOLLOW_NS = 10000000 };

/* A thread's own counters, beside the inherited ones that give the total. */
typedef struct {
    int pid, tid;
    Bank *bank;
    bool late;
} Follower;

typedef struct {
    Session *session;
    BankOptions thread_options;
    Bank *bank;
    /*
     * An inherited counter tells a thread's share only when the thread exits. That will do for a
     * command that runs to its end; otherwise each thread gets counters of its own.
     */
    Exits *exits;
    GArray *followers;
    GArray *thread_readings;
} Counters;

static bool by_thread(const Session *session)
{
    return session->recording->levels & TASK_LEVELS && session->recording->plan->counters->len;
}

static bool wants_tracer(const Session *session, G_GNUC_UNUSED TracerOptions *options)
{
    const Plan *plan = session->recording->plan;
    return by_thread(session) &&
           (plan_has_kind(plan, EVENT_SOFTWARE) || plan_has_kind(plan, EVENT_CORE));
}

static bool is_hybrid(const Plan *plan)
{
    FOR_EACH (Counter, counter, plan->counters)
        if (counter->event.kind != EVENT_UNCORE && counter->event.cpus)
            return true;
    return false;
}

static void close_counters(void *state)
{
    Counters *counters = state;
    bank_close(counters->bank);
    exits_free(counters->exits);
    FOR_EACH (Follower, follower, counters->followers)
        bank_close(follower->bank);
    g_array_unref(counters->followers);
    g_array_unref(counters->thread_readings);
    g_free(counters);
}

static void *open_counters(Session *session, GError **error)
{
    const Plan *plan = session->recording->plan;
    const RunOptions *run = session->options;
    Counters *counters = g_new0(Counters, 1);
    counters->session = session;
    counters->followers = ARRAY_OF(Follower);
    counters->thread_readings = ARRAY_OF(Reading);
    bool threads = wants_tracer(session, NULL);
    bool at_exit = threads && run->target->kind == TARGET_COMMAND && !run->interval_ns &&
                   !session->sampling.sampler;
    counters->thread_options = (BankOptions){.pass = session->pass};

    BankOptions options = session->sampling;
    options.pass = session->pass;
    options.per_cpu |= session->recording->levels & CPU_LEVELS || is_hybrid(plan) || at_exit;
    options.with_uncore = true;
    options.exits = counters->exits = at_exit ? exits_new() : NULL;
    counters->bank = bank_open(plan, session->attachment, &options, error);
    if (counters->bank && at_exit)
        exits_connect(counters->exits, error);
    if (threads)
        session_tick_every(session, FOLLOW_NS);
    return counters;
}

static bool follow(Counters *counters, int pid, int tid, bool late, GError **error)
{
    Session *session = counters->session;
    bool on_exec = !late && session->attachment->on_exec;
    g_autoptr(Attachment) thread = attachment_for_thread(tid, on_exec);
    Follower follower = {
        pid, tid, bank_open(session->recording->plan, thread, &counters->thread_options, error),
        late};
    if (!follower.bank)
        return false;
    bank_enable(follower.bank);
    g_array_append_val(counters->followers, follower);
    return true;
}

static bool follows_threads(const Counters *counters)
{
    return wants_tracer(counters->session, NULL) && !counters->exits;
}

static bool start_counters(void *state, GError **error)
{
    Counters *counters = state;
    bank_enable(counters->bank);
    FOR_EACH (Thread, thread, counters->session->recording->threads)
        if (follows_threads(counters) && thread->run == counters->session->now.run &&
            !follow(counters, thread->pid, thread->tid, false, error))
            return false;
    return true;
}

static void see_record(void *state, Record *record)
{
    Counters *counters = state;
    g_autoptr(GError) error = NULL;
    if (record->kind == RECORD_FORK && follows_threads(counters) &&
        !follow(counters, record->pid, record->tid, true, &error))
        recording_warn(counters->session->recording, "%s", error->message);
}

static void tick_counters(void *state, G_GNUC_UNUSED uint64_t now)
{
    Counters *counters = state;
    if (counters->exits)
        exits_read(counters->exits, counters->session->now, counters->thread_readings);
}

static void read_followers(Counters *counters)
{
    for (unsigned i = counters->followers->len; i-- > 0;) {
        Follower *follower = AT(Follower, counters->followers, i);
        Reading like = counters->session->now;
        like.pid = follower->pid;
        like.tid = follower->tid;
        if (follower->late) {
            like.quality = QUALITY_ESTIMATED;
            like.reason =
                reason_new(NULL, "a new thread's own counters start up to 10 ms after it");
        }
        follower->late = false;
        bank_read(follower->bank, like, counters->thread_readings);
        if (session_thread(counters->session, follower->tid)->ended) {
            bank_close(follower->bank);
            g_array_remove_index_fast(counters->followers, i);
        }
    }
}

/*
 * A thread's counter stays enabled while the thread is on CPUs that the counter is not for. The
 * total knows better whether, and how much, it was multiplexed.
 */
static void correct_enabled(const Counters *counters, unsigned first_total)
{
    const Recording *recording = counters->session->recording;
    g_autofree Reading *totals = g_new0(Reading, recording->plan->counters->len);
    for (unsigned i = first_total; i < recording->readings->len; i++) {
        const Reading *reading = AT(Reading, recording->readings, i);
        totals[reading->counter].enabled_ns += reading->enabled_ns;
        totals[reading->counter].running_ns += reading->running_ns;
    }
    FOR_EACH (Reading, reading, counters->thread_readings) {
        const Event *event = &AT(Counter, recording->plan->counters, reading->counter)->event;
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

static gpointer reading_key(int tid, unsigned counter)
{
    return GSIZE_TO_POINTER((gsize)counter << 32 | (guint32)tid);
}

/* Every thread of this interval gets a reading of every counter, if only to say why it has none. */
static void add_missing(Counters *counters)
{
    const Session *session = counters->session;
    const Recording *recording = session->recording;
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    FOR_EACH (Reading, reading, counters->thread_readings)
        g_hash_table_add(present, reading_key(reading->tid, reading->counter));

    unsigned interval = session->now.interval;
    uint64_t since = interval ? AT(Interval, recording->intervals, interval - 1)->end_ns : 0;
    FOR_EACH (Thread, thread, recording->threads) {
        if (thread->run != session->now.run || (thread->ended && thread->end_ns < since))
            continue;
        Reading missing = session->now;
        missing.pid = thread->pid;
        missing.tid = thread->tid;
        missing.quality = QUALITY_UNAVAILABLE;
        missing.reason = reason_new(
            NULL, thread->ended
                      ? "a thread ended before its counts were taken; they are in the total"
                      : "a thread outlived the command; its counts are in the total");
        for (; missing.counter < recording->plan->counters->len; missing.counter++)
            if (bank_takes(AT(Counter, recording->plan->counters, missing.counter),
                           &counters->thread_options) &&
                !g_hash_table_contains(present, reading_key(thread->tid, missing.counter)))
                g_array_append_val(counters->thread_readings, missing);
    }
}

static void read_counters(void *state, G_GNUC_UNUSED bool last)
{
    Counters *counters = state;
    GArray *readings = counters->session->recording->readings;
    unsigned first_total = readings->len;
    bank_read(counters->bank, counters->session->now, readings);
    if (!wants_tracer(counters->session, NULL))
        return;
    read_followers(counters);
    correct_enabled(counters, first_total);
    add_missing(counters);
    FOR_EACH (Reading, reading, counters->thread_readings)
        if (reading->pid != getpid())
            g_array_append_val(readings, *reading);
    g_array_set_size(counters->thread_readings, 0);
}

const Collector counter_collector = {wants_tracer,  open_counters, start_counters, see_record,
                                     tick_counters, read_counters, close_counters};
