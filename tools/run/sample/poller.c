/* Looks at the threads that have blocked, and adds what it sees to the records. */
#include "tools/run/session.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"
#include "tools/run/sample/goroutines.h"
#include "tools/run/sample/profiling.h"
#include "tools/run/sample/scripts.h"

enum { BUSY_PERIOD_NS = 2000000, QUIET_PERIOD_NS = 10000000, QUIET_AFTER_NS = 100000000 };

typedef struct {
    Peek peek;
    Schedstat base;
    bool queued, blocked, has_blocked;
} Watched;

typedef struct {
    Session *session;
    GHashTable *threads;
    GQueue due; /* tids of those that switched since the last look: an idle thread costs nothing */
    Goroutines *goroutines; /* or NULL */
    uint64_t next_look, last_block;
    unsigned kept_open, most_kept_open;
} Poller;

static bool is_needed(const Session *session)
{
    FOR_EACH (Counter, counter, session->recording->plan->counters)
        if (event_needs_looks(&counter->event))
            return target_is_tasks(session->options->target);
    return session->options->profiling;
}

static void free_watched(gpointer watched)
{
    peek_close(&((Watched *)watched)->peek);
    g_free(watched);
}

static void *open_poller(Session *session, G_GNUC_UNUSED GError **error)
{
    if (!is_needed(session))
        return NULL;
    session_tick_every(session, QUIET_PERIOD_NS);
    Poller poller = {.session = session,
                     .threads = g_hash_table_new_full(NULL, NULL, NULL, free_watched)};
    if (session->options->profiling && !session->options->profiling->no_runtimes)
        poller.goroutines = goroutines_new();
    return g_memdup2(&poller, sizeof poller);
}

static Watched *watch(Poller *poller, int pid, int tid)
{
    Watched *watched = g_memdup2(&(Watched){.peek = {.pid = pid, .tid = tid}}, sizeof *watched);
    g_hash_table_insert(poller->threads, GINT_TO_POINTER(tid), watched);
    return watched;
}

/* The kernel's totals hold what it did before it was followed. */
static Watched *watch_from_now(Poller *poller, int pid, int tid)
{
    Watched *watched = watch(poller, pid, tid);
    Schedstat times;
    if (task_schedstat(pid, tid, &times))
        watched->base = times;
    return watched;
}

static Watched *make_due(Poller *poller, Watched *watched)
{
    if (!watched->queued)
        g_queue_push_tail(&poller->due, GINT_TO_POINTER(watched->peek.tid));
    watched->queued = true;
    return watched;
}

static bool start_poller(void *state, G_GNUC_UNUSED GError **error)
{
    Poller *poller = state;
    Session *session = poller->session;
    FOR_EACH (Thread, thread, session->recording->threads) {
        if (thread->run != session->now.run || thread->ended)
            continue;
        Watched *watched = make_due(poller, watch_from_now(poller, thread->pid, thread->tid));
        watched->has_blocked = session->options->target->kind != TARGET_COMMAND;
    }
    poller->most_kept_open = peek_threads_kept_open();
    session->wake_at = now_ns() + BUSY_PERIOD_NS / 2;
    return true;
}

static void see_record(void *state, Record *record)
{
    Poller *poller = state;
    Watched *watched = g_hash_table_lookup(poller->threads, GINT_TO_POINTER(record->tid));
    Schedstat times;
    if (record->takes_main_id && task_schedstat(record->pid, record->pid, &times))
        watch(poller, record->pid, record->pid)->base = times;
    if (poller->goroutines && (record->kind == RECORD_EXIT || record->kind == RECORD_EXEC))
        goroutines_forget(poller->goroutines, record->tid);
    bool on_cpus = !target_is_tasks(poller->session->options->target);
    if (record->kind == RECORD_EXIT || record->leaves) {
        poller->kept_open -= watched && watched->peek.schedstat_fd > 0;
        g_hash_table_remove(poller->threads, GINT_TO_POINTER(record->tid));
    } else if (record->kind == RECORD_FORK && on_cpus && !watched) {
        (record->joins ? watch_from_now : watch)(poller, record->pid, record->tid);
    } else if (record->kind == RECORD_SWITCH_OUT && !record->preempted) {
        watched = watched ?: (on_cpus ? watch_from_now : watch)(poller, record->pid, record->tid);
        make_due(poller, watched);
        watched->blocked = watched->has_blocked = true;
        poller->last_block = record->time;
    } else if (record->kind == RECORD_SWITCH_IN && watched &&
               (watched->blocked || watched->has_blocked)) {
        /* Now schedstat has its wait for the CPU. */
        make_due(poller, watched)->blocked = false;
    }
}

static void look_at(Poller *poller, Watched *watched)
{
    Session *session = poller->session;
    bool was_open = watched->peek.schedstat_fd > 0;
    Record record = {
        .kind = RECORD_WAIT_SAMPLE, .pid = watched->peek.pid, .tid = watched->peek.tid, .cpu = -1};
    WaitSample *wait_sample = record.detail = wait_sample_take(
        &watched->peek, session->options->profiling ? STACK_BYTES : 0, &session->looks_denied);
    if (session->options->profiling && session->options->profiling->scripts)
        scripts_look_at_wait(session->options->profiling->scripts, &watched->peek, wait_sample);
    if (poller->goroutines)
        wait_sample = record.detail =
            goroutines_refine(poller->goroutines, record.pid, record.tid, wait_sample);
    record.time = wait_sample->time;
    wait_sample->runqueue_ns -= MIN(wait_sample->runqueue_ns, watched->base.runqueue_ns);
    wait_sample->running_ns -= MIN(wait_sample->running_ns, watched->base.running_ns);
    watched->has_blocked = watched->blocked;
    tracer_inject(session->tracer, &record);

    if (!was_open && poller->kept_open < poller->most_kept_open && watched->peek.schedstat_fd > 0)
        poller->kept_open++;
    else if (!was_open)
        peek_close(&watched->peek);
}

static void make_resumed_due(Poller *poller)
{
    g_autoptr(GArray) tids = ARRAY_OF(int);
    goroutines_find_resumed(poller->goroutines, tids);
    FOR_EACH (int, tid, tids) {
        Watched *watched = g_hash_table_lookup(poller->threads, GINT_TO_POINTER(*tid));
        if (watched)
            make_due(poller, watched);
    }
}

static void look(void *state, uint64_t now)
{
    Poller *poller = state;
    if (now < poller->next_look)
        return;
    /* Soon back to the rings, however many threads are due. */
    uint64_t start = now_ns();
    if (poller->goroutines)
        make_resumed_due(poller);
    while (poller->due.length && now_ns() - start < BUSY_PERIOD_NS) {
        Watched *watched = g_hash_table_lookup(poller->threads, g_queue_pop_head(&poller->due));
        if (watched && watched->queued) {
            watched->queued = false;
            look_at(poller, watched);
        }
    }
    /* At random, so as not to fall into step with the program; and for a tenth of the time at most,
     * except to catch up with a crowd. */
    uint64_t spent = now_ns() - start;
    uint64_t period = now - poller->last_block < QUIET_AFTER_NS || poller->due.length
                          ? BUSY_PERIOD_NS
                          : QUIET_PERIOD_NS;
    period = MAX(period, MIN(10 * spent, QUIET_PERIOD_NS));
    poller->next_look =
        start + spent + (uint64_t)(g_random_double_range(0.5, 1.5) * (double)period);
    poller->session->wake_at = poller->next_look;
}

static void read_poller(void *state, G_GNUC_UNUSED bool last)
{
    const Poller *poller = state;
    bool started = poller->session->options->target->kind == TARGET_COMMAND;
    if (poller->session->looks_denied)
        recording_warn(poller->session->recording,
                       "this user may not look into the program's threads, so the causes of waits "
                       "and the use of files are unknown; run as root%s",
                       started ? "" : ", or have perfset start the program");
}

static void close_poller(void *state)
{
    Poller *poller = state;
    g_hash_table_unref(poller->threads);
    g_clear_pointer(&poller->goroutines, goroutines_free);
    g_queue_clear(&poller->due);
    g_free(poller);
}

const Collector poll_collector = {NULL, open_poller, start_poller, see_record,
                                  look, read_poller, close_poller};
