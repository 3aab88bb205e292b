#include "tools/run/session.h"

#include "events/base/each.h"
#include "events/count/source/counting.h"
#include "events/kernel/family.h"
#include "events/kernel/life.h"
#include "events/kernel/perf.h"
#include "events/kernel/task.h"
#include "tools/run/input.h"
#include "tools/run/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { MAX_COLLECTORS = 16, ATTACH_TRIES = 5 };
static const uint64_t NEVER = G_MAXUINT64, GRACE_NS = 2000000000, DRAIN_NS = 50000000;

typedef struct {
    Session session;
    void *states[MAX_COLLECTORS];
    const Signals *signals;
    CountRun count;
    Counting *counting; /* or NULL */
    char **command;     /* a copy, which a count source may change */
    GArray *awaited;    /* the pids that -p named, of those that run */
    GArray *waits;      /* struct pollfd: signals, the tracer, then each of those */
    int relayed;        /* the last signal that was passed to the command, or 0 */
    bool done;
} Runner;

#define EACH_COLLECTOR(runner, step, ...)                                          \
    for (unsigned i = 0; (runner)->session.options->collectors[i]; i++)            \
        if ((runner)->states[i] && (runner)->session.options->collectors[i]->step) \
    (runner)->session.options->collectors[i]->step(__VA_ARGS__)

void session_tick_every(Session *session, uint64_t period_ns)
{
    session->tick_ns = session->tick_ns ? MIN(session->tick_ns, period_ns) : period_ns;
}

void session_wake_by(Session *session, uint64_t time)
{
    if (time && (!session->wake_at || time < session->wake_at))
        session->wake_at = time;
}

uint64_t session_time(const Session *session, uint64_t time)
{
    return time > session->start_ns ? time - session->start_ns : 0;
}

static void keep_warning(void *recording, const char *text)
{
    recording_warn(recording, "%s", text);
}

static CountRun count_run_of(Runner *runner)
{
    Session *session = &runner->session;
    Recording *recording = session->recording;
    return (CountRun){.plan = recording->plan,
                      .pass = session->pass,
                      .target = session->options->target,
                      .machine = recording->machine,
                      .levels = recording->levels,
                      .has_intervals = session->options->interval_ns > 0,
                      .simulation = session->options->simulation,
                      .readings = recording->readings,
                      .on_warning = keep_warning,
                      .client = recording,
                      .threads = recording->threads,
                      .thread_index = session->threads,
                      .arguments = &runner->command,
                      .environment = &session->child_options.environment};
}

/* Tells counting what the session has learnt since the last call. */
static void update_count_run(Runner *runner)
{
    const Session *session = &runner->session;
    CountRun *count = &runner->count;
    count->attachment = session->attachment;
    count->sampling = session->sampling;
    count->traced = session->tracer != NULL;
    count->now = session->now;
    count->overflowed = session->overflowed;
    count->looks_denied = session->looks_denied;
    if (session->child)
        count->command = child_state(session->child);
}

static void close_collectors(Runner *runner)
{
    EACH_COLLECTOR(runner, close, g_steal_pointer(&runner->states[i]));
    g_clear_pointer(&runner->counting, counting_close);
    g_clear_pointer(&runner->session.tracer, tracer_close);
    g_clear_pointer(&runner->session.attachment, attachment_free);
}

static bool open_collectors(Runner *runner, GError **error)
{
    Session *session = &runner->session;
    const Collector *const *collectors = session->options->collectors;
    session->attachment =
        attachment_new(session->options->target, session->recording->machine->online);
    TracerOptions tracing = {.ring_bytes = 64 << 10};
    bool traced = collectors[0] && counting_wants(&runner->count, &tracing);
    for (unsigned i = 0; collectors[i]; i++)
        traced |= collectors[i]->wants && collectors[i]->wants(session, &tracing);
    if (traced && !(session->tracer = tracer_open(session->attachment, &tracing, error)))
        return false;
    if (traced)
        session_tick_every(session, DRAIN_NS);
    for (unsigned i = 0; collectors[i] && !*error; i++)
        runner->states[i] = collectors[i]->open(session, error);
    update_count_run(runner);
    /* After the collectors, one of which may have the counters take samples. */
    if (collectors[0] && !*error)
        runner->counting = counting_open(&runner->count, error);
    return !*error;
}

static bool threads_appeared(const Session *session)
{
    family_find(session->options->target);
    g_autoptr(Attachment) present = attachment_new(session->options->target, NULL);
    return !attachment_has_all(session->attachment, present);
}

/* A thread born while we attach may or may not have inherited the events, so start over. */
static bool attach(Runner *runner, GError **error)
{
    const Target *target = runner->session.options->target;
    if (target->kind == TARGET_PIDS)
        runner->count.denied_pid = family_find(target);
    for (int tries = 1; open_collectors(runner, error); tries++) {
        if (target->kind != TARGET_PIDS || !threads_appeared(&runner->session))
            return true;
        if (tries == ATTACH_TRIES) {
            recording_warn(runner->session.recording,
                           "threads kept starting while perfset attached; some may be missing");
            return true;
        }
        close_collectors(runner);
    }
    return false;
}

static void wait_for(Runner *runner, int fd)
{
    struct pollfd wait = {.fd = fd, .events = POLLIN};
    g_array_append_val(runner->waits, wait);
}

static bool wait_for_processes(Runner *runner, GError **error)
{
    const GArray *named = runner->session.options->target->named;
    FOR_EACH (int, pid, named) {
        if (process_has_ended(*pid)) {
            recording_warn(runner->session.recording, "there is no process %d, or it has exited",
                           *pid);
            continue;
        }
        int fd = process_watch_open(*pid);
        if (fd < 0)
            return fail_errno(error, "cannot watch process %d", *pid);
        wait_for(runner, fd);
        g_array_append_val(runner->awaited, *pid);
    }
    return runner->awaited->len ||
           fail(error, ERROR_INPUT, "process %d exited before it could be measured",
                *AT(int, named, 0));
}

static bool start(Runner *runner, GError **error)
{
    Session *session = &runner->session;
    const RunOptions *options = session->options;
    wait_for(runner, runner->signals->fd);
    wait_for(runner, session->tracer ? tracer_fd(session->tracer) : -1);
    if (options->target->kind == TARGET_PIDS && !wait_for_processes(runner, error))
        return false;

    if (options->command &&
        !(session->child = child_fork(runner->command, &session->child_options, options->placement,
                                      &runner->signals->before, error)))
        return false;
    if (session->tracer) {
        threads_add_present(session);
        tracer_enable(session->tracer);
    }
    session->start_ns = now_ns();
    for (unsigned i = 0; options->collectors[i]; i++)
        if (runner->states[i] && options->collectors[i]->start &&
            !options->collectors[i]->start(runner->states[i], error))
            return false;
    update_count_run(runner);
    if (runner->counting && !counting_start(runner->counting, error))
        return false;
    if (runner->count.tick_ns)
        session_tick_every(session, runner->count.tick_ns);
    if (options->command && !child_release(session->child, options->command[0], error)) {
        session->recording->exit_status = session->child->exit_status;
        return false;
    }
    if (options->target->kind == TARGET_COMMAND)
        session->start_ns = child_exec_time(session->child);
    return true;
}

static void deliver(Runner *runner, Record *record)
{
    threads_follow(&runner->session, record);
    /* First, as a collector may take the record's detail. */
    if (runner->counting)
        counting_record(runner->counting, record);
    EACH_COLLECTOR(runner, record, runner->states[i], record);
}

void session_tell(Session *session, Record *record)
{
    Runner *runner = (Runner *)session;
    threads_follow(session, record);
    EACH_COLLECTOR(runner, record, runner->states[i], record);
}

static void collect(Runner *runner, uint64_t now)
{
    Session *session = &runner->session;
    if (session->tracer) {
        g_autoptr(GArray) records = tracer_drain(session->tracer, now);
        session->lost = tracer_lost(session->tracer);
        session->overflowed |= session->lost > 0;
        FOR_EACH (Record, record, records) {
            session->overflowed |= record->kind == RECORD_LOST;
            if (session->members && !members_admit(session->members, record)) {
                record->thread = -1;
                counting_record(runner->counting, record);
                continue;
            }
            Record end;
            if (threads_untold_exit(session, record, &end))
                deliver(runner, &end);
            deliver(runner, record);
        }
    }
    session->wake_at = 0;
    EACH_COLLECTOR(runner, tick, runner->states[i], now);
    update_count_run(runner);
    if (runner->counting)
        counting_tick(runner->counting, now);
}

static void read_counts(Runner *runner, bool last)
{
    Session *session = &runner->session;
    update_count_run(runner);
    if (last)
        counting_stop(runner->counting, AT(Run, session->recording->runs, session->now.run));
    else
        counting_read(runner->counting);
    session->unseen = counting_saw_nothing(runner->counting);
}

static void end_interval(Runner *runner, uint64_t now, bool last)
{
    Session *session = &runner->session;
    Recording *recording = session->recording;
    if (runner->counting)
        read_counts(runner, last);
    EACH_COLLECTOR(runner, read, runner->states[i], last);
    if (!session->options->interval_ns)
        return;
    GArray *intervals = recording->intervals;
    Interval interval = {intervals->len ? AT(Interval, intervals, intervals->len - 1)->end_ns : 0,
                         session_time(session, now)};
    g_array_append_val(intervals, interval);
    session->now.interval++;
    runner->count.interval_start_ns = interval.end_ns;
    if (session->options->on_interval)
        session->options->on_interval(recording, session->options->data);
}

static void take_signals(Runner *runner)
{
    Session *session = &runner->session;
    struct signalfd_siginfo signal;
    while (read(runner->signals->fd, &signal, sizeof signal) == sizeof signal) {
        session->wants_copy |= signal.ssi_signo == SIGUSR2;
        if (signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGUSR2)
            continue;
        if (session->recording->end_cause == END_EXITED)
            session->recording->end_cause = END_SIGNAL;
        runner->done |= !session->child;
        /* The terminal has already signalled the whole foreground group. */
        if (session->child && signal.ssi_code != SI_KERNEL) {
            runner->relayed = (int)signal.ssi_signo;
            kill(session->child->pid, runner->relayed);
        }
    }
    if (session->child) {
        child_poll(session->child);
        runner->done |= session->child->exited;
    }
}

static void sleep_until(Runner *runner, uint64_t deadline)
{
    uint64_t now = now_ns(), left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {(time_t)(left / 1000000000), (long)(left % 1000000000)};
    struct pollfd *waits = AT(struct pollfd, runner->waits, 0);
    if (ppoll(waits, runner->waits->len, deadline == NEVER ? NULL : &timeout, NULL) <= 0)
        return;
    if (waits[0].revents)
        take_signals(runner);
}

static bool processes_ended(Runner *runner)
{
    bool all = runner->waits->len > 2;
    for (unsigned i = 2; i < runner->waits->len; i++) {
        struct pollfd *wait = AT(struct pollfd, runner->waits, i);
        int pid = *AT(int, runner->awaited, i - 2);
        if (wait->revents && process_watch_ended(wait->fd, pid)) {
            close(wait->fd);
            *wait = (struct pollfd){.fd = -1};
        }
        all &= wait->fd < 0;
    }
    return all;
}

/* Returns when to be firmer. The command's end is still measured, so its counts are whole. */
static uint64_t time_up(Runner *runner, uint64_t now)
{
    Session *session = &runner->session;
    bool again = session->recording->end_cause == END_TIME_UP;
    session->recording->end_cause = END_TIME_UP;
    runner->done |= !session->child;
    if (session->child) {
        kill(session->child->pid, again ? SIGKILL : SIGTERM);
        kill(session->child->pid, SIGCONT);
    }
    return now + GRACE_NS;
}

/* Returns the time at which collection ended. */
static uint64_t watch(Runner *runner)
{
    Session *session = &runner->session;
    const RunOptions *options = session->options;
    uint64_t now = now_ns();
    uint64_t deadline = options->duration_ns ? session->start_ns + options->duration_ns : NEVER;
    uint64_t boundary = options->interval_ns ? session->start_ns + options->interval_ns : NEVER;
    while (!runner->done && !session->stop_collecting) {
        uint64_t tick = session->tick_ns ? now + session->tick_ns : NEVER;
        if (session->wake_at)
            tick = MIN(tick, session->wake_at);
        sleep_until(runner, MIN(MIN(deadline, boundary), tick));
        now = now_ns();
        runner->done |= processes_ended(runner) && !session->child;
        if (now >= deadline && !runner->done)
            deadline = time_up(runner, now);
        collect(runner, now);
        if (options->interval_ns && (now >= boundary || session->wants_copy) && !runner->done)
            end_interval(runner, now, false);
        if (options->interval_ns && now >= boundary)
            boundary += ((now - boundary) / options->interval_ns + 1) * options->interval_ns;
    }
    return now;
}

static void finish_command(Runner *runner)
{
    Session *session = &runner->session;
    Recording *recording = session->recording;
    /* When only collection has stopped, the command runs on undisturbed. */
    g_array_set_size(runner->waits, 1);
    while (!session->child->exited)
        sleep_until(runner, NEVER);

    recording->exit_status = session->child->exit_status;
    if (session->child->signalled && recording->end_cause == END_EXITED)
        recording->end_cause = END_SIGNAL;
    if (!child_reap(session->child))
        return;
    if (recording->end_cause == END_TIME_UP)
        child_end_orphans();
    else if (runner->relayed && session->child->signalled)
        child_signal_orphans(runner->relayed); /* a shell dies without passing it on */
    else if (session->options->target->kind == TARGET_COMMAND)
        recording_warn(recording,
                       "a background process outlives the command; its counts stop here");
}

static void finish(Runner *runner, uint64_t now)
{
    Session *session = &runner->session;
    Recording *recording = session->recording;
    AT(Run, recording->runs, session->now.run)->elapsed_ns = session_time(session, now);
    FOR_EACH (Thread, thread, recording->threads)
        if (thread->run == session->now.run && !thread->ended)
            thread->end_ns = session_time(session, now);
    if (session->overflowed)
        recording_warn(recording, "a ring buffer overflowed, and records were lost; raise "
                                  "'ulimit -l' if it is low, or leave perfset a CPU");
    end_interval(runner, now, true);
    for (unsigned i = 2; i < runner->waits->len; i++)
        if (AT(struct pollfd, runner->waits, i)->fd >= 0)
            close(AT(struct pollfd, runner->waits, i)->fd);
    close_collectors(runner);
    if (session->child)
        finish_command(runner);
}

static bool run_once(const RunOptions *options, Recording *recording, const Signals *signals,
                     Run run, GError **error)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) awaited = ARRAY_OF(int);
    g_autoptr(GArray) waits = ARRAY_OF(struct pollfd);
    Runner runner = {.session = {.options = options,
                                 .recording = recording,
                                 .now = {.run = recording->runs->len, .cpu = -1},
                                 .pass = (int)run.pass,
                                 .threads = threads},
                     .signals = signals,
                     .awaited = awaited,
                     .waits = waits};
    runner.session.child_options = options->child;
    runner.session.child_options.environment = g_strdupv(options->child.environment);
    runner.command = g_strdupv(options->command);
    runner.count = count_run_of(&runner);
    g_array_append_val(recording->runs, run);
    g_autoptr(GError) failure = NULL;
    if (attach(&runner, &failure) && start(&runner, &failure))
        finish(&runner, watch(&runner));
    close_collectors(&runner);
    g_strfreev(runner.command);
    child_free(runner.session.child);
    g_strfreev(runner.session.child_options.environment);
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* `input` is NULL where the command runs only once. */
static bool run_on_input(const RunOptions *options, Recording *recording, const Signals *signals,
                         Run run, Input *input, GError **error)
{
    RunOptions own = *options;
    if (input || !options->is_only_session)
        input_rewind_inherited();
    if (input && (own.child.streams[0] = input_open_run(input, error)) < 0)
        return false;
    bool ran = run_once(&own, recording, signals, run, error);
    return (!input || input_close_run(input, ran ? error : NULL)) && ran;
}

bool session_run_all(const RunOptions *options, Recording *recording, GError **error)
{
    unsigned passes = recording->plan->passes, runs = options->repeats * passes;
    if (runs > 1 && !input_check_command(options->command, "pipe it into perfset", error))
        return false;
    Signals signals = signals_catch(true);
    if (signals.fd < 0)
        return perf_fail_open(error);
    if (options->keep_ns)
        signals_catch_too(&signals, SIGUSR2);
    recording->started_at = g_get_real_time() / G_USEC_PER_SEC;
    g_autoptr(Input) input = runs > 1 ? input_new(options->child.streams[0]) : NULL;
    bool ok = true, timed_out = false;
    for (unsigned i = 0; ok && i < runs; i++) {
        recording->end_cause = END_EXITED;
        ok = run_on_input(options, recording, &signals, run_new(i / passes, i % passes), input,
                          error);
        timed_out |= recording->end_cause == END_TIME_UP;
        bool failed = recording->exit_status > 0 && recording->end_cause != END_TIME_UP;
        if (ok && i + 1 < runs && (failed || recording->end_cause == END_SIGNAL)) {
            recording_warn(
                recording,
                "stopped after %u of %u runs, as the command %s; the figures include that run",
                i + 1, runs, recording->end_cause == END_SIGNAL ? "was interrupted" : "failed");
            break;
        }
    }
    if (timed_out && recording->end_cause == END_EXITED)
        recording->end_cause = END_TIME_UP;
    close(signals.fd);
    return ok;
}
