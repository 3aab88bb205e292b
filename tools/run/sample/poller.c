/* Looks at the threads that have blocked, and adds what it sees to the records. */
#include "tools/run/session.h"

#include "events/base/each.h"
#include "events/kernel/clock.h"
#include "events/kernel/perf.h"
#include "tools/run/sample/goroutines.h"
#include "tools/run/sample/profiling.h"
#include "tools/run/sample/scripts.h"

enum { BUSY_PERIOD_NS = 2000000, QUIET_PERIOD_NS = 10000000, QUIET_AFTER_NS = 100000000 };
/* In a storm of switches, the looks alone tell what threads do. Those that move are looked at in
 * rounds, and the others in turn, a few in each. */
enum { EARLY_LOOK_NS = 2500000, STORM_ROUND_NS = 300000, DOZE_AFTER_NS = 20000000 };
enum { DOZERS_ROUND_NS = 40000, DOZER_PERIOD_NS = 50000000, FIRST_ROUND_NS = 10000000 };

typedef struct {
    Peek peek;
    Schedstat base;
    bool queued, blocked, has_blocked;
    bool dozes;  /* it is among the dozers */
    bool rested; /* the last look found it blocked, with these totals */
    Turns totals;
    bool was_in_storm; /* at that look */
    uint64_t moved_at, looked_at;
} Watched;

typedef struct {
    Session *session;
    GHashTable *threads;
    GQueue due; /* tids of those that switched since the last look: an idle thread costs nothing */
    Goroutines *goroutines; /* or NULL */
    GQueue dozers;          /* tids of those that may have switched unseen, but seldom do */
    bool in_storm;
    uint64_t rounds; /* in storms */
    double round_ns; /* the CPU time of a round in a storm */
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
    session_wake_by(session, now_ns() + BUSY_PERIOD_NS / 2);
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
    } else if (record->kind == RECORD_FORK && !watched) {
        watched = (record->joins ? watch_from_now : watch)(poller, record->pid, record->tid);
        if (poller->in_storm)
            make_due(poller, watched);
    } else if (record->kind == RECORD_SWITCH_OUT && !record->preempted) {
        watched = watched ?: (on_cpus ? watch_from_now : watch)(poller, record->pid, record->tid);
        make_due(poller, watched);
        watched->blocked = watched->has_blocked = true;
        poller->last_block = record->time;
    } else if (record->kind == RECORD_SWITCH_IN && watched &&
               (watched->blocked || watched->has_blocked)) {
        /* Now schedstat has its wait for the CPU. */
        make_due(poller, watched)->blocked = false;
    } else if (poller->in_storm && watched && record->kind == RECORD_SAMPLE) {
        make_due(poller, watched);
    }
    if (watched && record->kind == RECORD_SWITCH_OUT && !record->leaves)
        watched->moved_at = record->time;
}

static void let_doze(Poller *poller, Watched *watched)
{
    if (!watched->dozes)
        g_queue_push_tail(&poller->dozers, GINT_TO_POINTER(watched->peek.tid));
    watched->dozes = true;
}

static void watch_on(Poller *poller, Watched *watched, uint64_t now)
{
    if (watched->rested && now > watched->moved_at + DOZE_AFTER_NS)
        let_doze(poller, watched);
    else
        make_due(poller, watched);
}

static WaitSample *take_look(Poller *poller, Watched *watched)
{
    Session *session = poller->session;
    WaitSample *seen = watched->rested && session->options->profiling
                           ? wait_sample_if_still(&watched->peek, watched->totals)
                           : NULL;
    seen = seen
               ?: wait_sample_take(&watched->peek, session->options->profiling ? STACK_BYTES : 0,
                                   &session->looks_denied);
    if (watched->was_in_storm && seen->turns > watched->totals.count)
        session->storm_turns += seen->turns - watched->totals.count;
    watched->was_in_storm = poller->in_storm;
    watched->totals = (Turns){seen->turns, seen->running_ns, seen->runqueue_ns};
    watched->rested = seen->has_runqueue && !seen->runnable;
    watched->looked_at = seen->time;
    if (poller->in_storm) {
        watched->blocked = !seen->runnable;
        watched->moved_at = seen->is_still || !seen->has_runqueue ? watched->moved_at : seen->time;
        watch_on(poller, watched, seen->time);
    }
    return seen;
}

static void look_at(Poller *poller, Watched *watched)
{
    Session *session = poller->session;
    bool was_open = watched->peek.schedstat_fd > 0;
    Record record = {
        .kind = RECORD_WAIT_SAMPLE, .pid = watched->peek.pid, .tid = watched->peek.tid, .cpu = -1};
    WaitSample *wait_sample = record.detail = take_look(poller, watched);
    if (session->options->profiling && session->options->profiling->scripts)
        scripts_look_at_wait(session->options->profiling->scripts, &watched->peek, wait_sample);
    if (poller->goroutines && !wait_sample->is_still)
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
        if (watched) /* its wait is another, though it has not run */
            make_due(poller, watched)->rested = false;
    }
}

/* Each at most once, and soon back to the rings, however many are due. */
static void look_at_due(Poller *poller, uint64_t until)
{
    for (unsigned left = poller->due.length; left && now_ns() < until; left--) {
        Watched *watched = g_hash_table_lookup(poller->threads, g_queue_pop_head(&poller->due));
        if (watched && watched->queued) {
            watched->queued = false;
            look_at(poller, watched);
        }
    }
}

static void look_at_dozers(Poller *poller)
{
    uint64_t start = now_ns();
    for (unsigned left = poller->dozers.length; left && now_ns() < start + DOZERS_ROUND_NS;
         left--) {
        Watched *watched = g_hash_table_lookup(poller->threads, g_queue_peek_head(&poller->dozers));
        if (watched && poller->in_storm && !watched->queued &&
            start < watched->looked_at + DOZER_PERIOD_NS)
            return;
        g_queue_pop_head(&poller->dozers);
        if (!watched || !watched->dozes)
            continue;
        watched->dozes = false;
        if (!watched->queued)
            look_at(poller, watched);
    }
}

/* A thread passes from the records to the looks, or back, at its next look. */
static void see_storm_turn(Poller *poller, uint64_t now)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, poller->threads);
    for (Watched *watched;
         poller->in_storm && g_hash_table_iter_next(&all, NULL, (gpointer *)&watched);)
        watch_on(poller, watched, now);
    look_at_due(poller, now_ns() + FIRST_ROUND_NS);
}

/* The faster threads switch, the more a storm saves, and the more looks it can pay for. And the
 * longer it lasts, the fewer its margins need. */
static uint64_t storm_period_ns(const Poller *poller, uint64_t spent_ns)
{
    enum { FIRST_PERIOD_NS = 5000000, PERIOD_STEP_NS = 10000, LAST_PERIOD_NS = 20000000 };
    static const double LEAST_SHARE = 0.02, MOST_SHARE = 0.05, SHARE_A_SWITCH = 0.4e-6;
    double share = CLAMP(poller->session->storm_hz * SHARE_A_SWITCH, LEAST_SHARE, MOST_SHARE);
    return MAX(MIN(FIRST_PERIOD_NS + poller->rounds * PERIOD_STEP_NS, LAST_PERIOD_NS),
               (uint64_t)((double)spent_ns / share));
}

/* In a storm, no look falls in a window, and one that is due about then comes as it opens. */
static uint64_t own_wake_up(const Poller *poller)
{
    return !poller->in_storm || poller->next_look + EARLY_LOOK_NS < poller->session->window_due
               ? poller->next_look
               : 0;
}

static bool is_time_to_look(const Poller *poller, uint64_t now)
{
    uint64_t window_due = poller->session->window_due;
    if (own_wake_up(poller) || !poller->in_storm)
        return now >= poller->next_look;
    return window_due && now >= window_due && now + EARLY_LOOK_NS >= poller->next_look;
}

static void look(void *state, uint64_t now)
{
    Poller *poller = state;
    bool turns = poller->in_storm != (poller->session->storm_hz > 0);
    poller->in_storm ^= turns;
    if (turns)
        see_storm_turn(poller, now);
    if (turns || !is_time_to_look(poller, now)) {
        session_wake_by(poller->session, own_wake_up(poller));
        return;
    }
    uint64_t start = now_ns(), cpu_ns = poller->in_storm ? own_cpu_ns() : 0;
    if (poller->goroutines)
        make_resumed_due(poller);
    look_at_due(poller, start + (poller->in_storm ? STORM_ROUND_NS : BUSY_PERIOD_NS));
    look_at_dozers(poller);
    /* At random, so as not to fall into step with the program; and for a tenth of the time at most,
     * except to catch up with a crowd. */
    uint64_t spent = now_ns() - start;
    uint64_t period = now - poller->last_block < QUIET_AFTER_NS || poller->due.length
                          ? BUSY_PERIOD_NS
                          : QUIET_PERIOD_NS;
    period = MAX(period, MIN(10 * spent, QUIET_PERIOD_NS));
    if (poller->in_storm) {
        /* By the mean: a pause that followed from what this round found would bias the next. */
        poller->round_ns += ((double)(own_cpu_ns() - cpu_ns) - poller->round_ns) / 32;
        period = storm_period_ns(poller, (uint64_t)poller->round_ns);
        poller->rounds++;
    }
    poller->next_look =
        start + spent + (uint64_t)(g_random_double_range(0.5, 1.5) * (double)period);
    session_wake_by(poller->session, own_wake_up(poller));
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
    g_queue_clear(&poller->dozers);
    g_free(poller);
}

const Collector poll_collector = {NULL, open_poller, start_poller, see_record,
                                  look, read_poller, close_poller};
