/* Tallies the switch/ events from context-switch records, which any user may have. */
#include "events/count/source/source.h"

#include "events/base/each.h"
#include "events/kernel/life.h"
#include "events/kernel/perf.h"
#include "events/kernel/switchcost.h"
#include "events/kernel/sysfile.h"
#include "events/kernel/task.h"
#include "events/sample/wait_sample.h"

#include <string.h>

enum { POLL_NS = 20000000 };

/* A reading of a thread's schedstat. */
typedef struct {
    uint64_t time, runqueue_ns;
    bool has_siblings, has_living_sibling; /* of a main thread; the first as the records have it */
} Poll;

typedef struct {
    int pid, tid;
    int cpu;            /* where it last ran, or -1 */
    uint64_t left_at;   /* 0 while it runs */
    bool runnable;      /* since left_at */
    bool unborn;        /* forked, and not yet run */
    bool exited, stale; /* stale: it has run since schedstat was read */
    bool is_past;       /* it had exited by the last reading */
    /* Records show the waits after a preemption; only schedstat has those after a wake-up. */
    uint64_t schedstat_base, polled_at, queued_ns, credited_ns;
    Poll poll; /* all 0 between polls */
    /* Why it blocks: SWITCH_ALL while that is unknown. */
    SwitchTally cause, like[WAIT_CLASSES];
    uint64_t seen_at;
    unsigned unexplained[WAIT_CLASSES];
    /* In a storm, its looks tell of the switches that were not recorded. */
    uint64_t turns; /* the kernel's count, as far as it has been tallied */
    bool knows_turns;
    unsigned storms;             /* that had ended by its last look */
    uint64_t followed, migrated; /* arrivals for which its CPU before was known, and the moves */
    double owed_migrations;
    uint64_t counts[];
} Task;

typedef struct {
    CountRun *run;
    GArray *counters; /* the indices of the plan's switch events */
    GHashTable *tasks;
    uint64_t *by_cpu; /* [cpu][counter] */
    double cost_ns;
    uint64_t next_poll;
    bool polls, queue_incomplete, saw_cause;
    unsigned storms_begun, storms_ended;
    uint64_t traced_from; /* without a break */
} Switches;

static const Event *event_at(const Switches *switches, unsigned index)
{
    unsigned counter = *AT(unsigned, switches->counters, index);
    return &AT(Counter, switches->run->plan->counters, counter)->event;
}

static bool wants_switches(const CountRun *run, TracerOptions *options)
{
    options->switches = true;
    /* Counting by thread needs locked memory too. */
    size_t bytes = run->levels & TASK_LEVELS ? 256 << 10 : 1 << 20;
    options->ring_bytes = MAX(options->ring_bytes, bytes);
    return true;
}

static void *open_switches(CountRun *run, G_GNUC_UNUSED GError **error)
{
    const Plan *plan = run->plan;
    Switches *switches = g_new0(Switches, 1);
    switches->run = run;
    switches->counters = ARRAY_OF(unsigned);
    switches->tasks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < plan->counters->len; i++) {
        const Event *event = &AT(Counter, plan->counters, i)->event;
        if (event->kind != EVENT_SWITCH)
            continue;
        g_array_append_val(switches->counters, i);
        if (event->config == SWITCH_COST_NS)
            switches->cost_ns = switch_cost_ns();
        switches->polls |= event->config == SWITCH_RUNQUEUE_NS && target_is_tasks(run->target);
    }
    const GArray *cpus = run->attachment->cpus;
    switches->by_cpu =
        g_new0(uint64_t, (*AT(int, cpus, cpus->len - 1) + 1) * switches->counters->len);
    if (switches->polls)
        count_tick_every(run, POLL_NS);
    return switches;
}

static Task *task_of(Switches *switches, int pid, int tid)
{
    Task *task = g_hash_table_lookup(switches->tasks, GINT_TO_POINTER(tid));
    if (!task) {
        task = g_malloc0(sizeof *task + switches->counters->len * sizeof *task->counts);
        task->tid = tid;
        task->cpu = -1;
        g_hash_table_insert(switches->tasks, GINT_TO_POINTER(tid), task);
    }
    task->pid = pid;
    return task;
}

static bool start_switches(void *state, G_GNUC_UNUSED GError **error)
{
    Switches *switches = state;
    FOR_EACH (Thread, thread, switches->run->threads) {
        Schedstat times;
        if (switches->polls && thread->run == switches->run->now.run &&
            task_schedstat(thread->pid, thread->tid, &times))
            task_of(switches, thread->pid, thread->tid)->schedstat_base = times.runqueue_ns;
    }
    return true;
}

static void add(Switches *switches, Task *task, int cpu, SwitchTally tally, uint64_t amount)
{
    for (unsigned i = 0; i < switches->counters->len; i++) {
        const Event *event = event_at(switches, i);
        bool bucket = tally == SWITCH_OFF_BUCKET;
        if (event->config != tally ||
            (bucket && (amount < event->config1 || amount >= event->config2)))
            continue;
        switches->by_cpu[cpu * switches->counters->len + i] += bucket ? 1 : amount;
        task->counts[i] += bucket ? 1 : amount;
    }
}

static void credit_queue(Switches *switches, Task *task)
{
    if (task->queued_ns <= task->credited_ns || task->cpu < 0)
        return;
    add(switches, task, task->cpu, SWITCH_RUNQUEUE_NS, task->queued_ns - task->credited_ns);
    task->credited_ns = task->queued_ns;
}

static SwitchTally cause_of(const WaitSample *wait_sample)
{
    if (wait_sample->resource.kind == RESOURCE_LOCK)
        return SWITCH_BLOCKED_LOCK;
    return resource_is_io(wait_sample->resource.kind) ? SWITCH_BLOCKED_IO : SWITCH_BLOCKED_SLEEP;
}

static void explain_block(Switches *switches, Task *task, uint64_t time)
{
    unsigned class = wait_class(time - task->left_at);
    if (task->cause && task->seen_at + WAIT_SAMPLE_SLACK_NS > task->left_at)
        task->like[class] = task->cause;
    task->cause = SWITCH_ALL;
    task->unexplained[class]++;
    if (task->like[class]) {
        add(switches, task, task->cpu, task->like[class], task->unexplained[class]);
        task->unexplained[class] = 0;
    }
}

static void count_switch(Switches *switches, Task *task, int cpu, SwitchTally why)
{
    add(switches, task, cpu, SWITCH_ALL, 1);
    add(switches, task, cpu, SWITCH_COST_NS, (uint64_t)switches->cost_ns);
    add(switches, task, cpu, why, 1);
}

static void switch_out(Switches *switches, Task *task, const Record *record)
{
    /* 0 is the idle task, and -1 a thread that has given up its id. */
    bool other = record->tid <= 0 || task->exited;
    count_switch(switches, task, record->cpu,
                 other               ? SWITCH_OTHER
                 : record->preempted ? SWITCH_PREEMPTED
                                     : SWITCH_BLOCKED);
    task->left_at = other ? 0 : record->time;
    task->runnable = record->preempted;
    task->cpu = other ? -1 : record->cpu;
}

static void switch_in(Switches *switches, Task *task, const Record *record)
{
    bool moves = task->cpu >= 0 && task->cpu != record->cpu && task->left_at;
    if (moves)
        add(switches, task, record->cpu, SWITCH_MIGRATIONS, 1);
    task->turns++;
    if (task->left_at >= switches->traced_from) {
        task->followed++;
        task->migrated += moves;
    } else {
        task->owed_migrations -= moves;
    }
    if (task->left_at && !task->unborn)
        add(switches, task, task->cpu, SWITCH_OFF_BUCKET, record->time - task->left_at);
    if (task->left_at && !task->runnable)
        explain_block(switches, task, record->time);
    if (task->left_at && task->runnable && record->time > task->polled_at)
        task->queued_ns += record->time - task->left_at;
    task->cpu = record->cpu;
    task->left_at = 0;
    task->unborn = false;
    task->stale = true;
    credit_queue(switches, task);
}

/* A task's events end before its last switch, which the kernel's accounting has for a process. */
static void count_exit(Switches *switches, Task *task, const Record *record)
{
    const CountRun *run = switches->run;
    bool ends_run = record->pid == run->command.pid;
    if (!target_is_tasks(run->target) || record->pid != record->tid || ends_run)
        return;
    count_switch(switches, task, record->cpu, SWITCH_OTHER);
}

static void see_turns(Switches *switches, Task *task, uint64_t turns)
{
    if (task->knows_turns && task->storms < switches->storms_begun && turns > task->turns) {
        uint64_t unseen = turns - task->turns;
        int cpu = task->cpu >= 0 ? task->cpu : *AT(int, switches->run->attachment->cpus, 0);
        task->owed_migrations +=
            (double)unseen * (double)task->migrated / (double)MAX(task->followed, 1);
        uint64_t moves = (uint64_t)MAX(task->owed_migrations, 0);
        task->owed_migrations -= (double)moves;
        add(switches, task, cpu, SWITCH_ALL, unseen);
        add(switches, task, cpu, SWITCH_MIGRATIONS, moves);
    }
    /* A look's totals may be a moment newer or older than its place among the records. */
    task->turns = task->storms < switches->storms_begun ? MAX(turns, task->turns) : turns;
    task->knows_turns = true;
    task->storms = switches->storms_ended;
}

static void see_record(void *state, const Record *record)
{
    Switches *switches = state;
    if (record->kind == RECORD_LOST) {
        /* A switch-in may now pair with a switch-out that is not its own. */
        GHashTableIter tasks;
        g_hash_table_iter_init(&tasks, switches->tasks);
        for (gpointer task; g_hash_table_iter_next(&tasks, NULL, &task);)
            ((Task *)task)->left_at = 0;
    }
    if (record->kind == RECORD_WAIT_SAMPLE && ((const WaitSample *)record->detail)->blocked) {
        Task *seen = task_of(switches, record->pid, record->tid);
        seen->cause = cause_of(record->detail);
        seen->seen_at = record->time;
        switches->saw_cause = true;
    }
    const WaitSample *look = record->kind == RECORD_WAIT_SAMPLE ? record->detail : NULL;
    if (look && look->has_runqueue)
        see_turns(switches, task_of(switches, record->pid, record->tid), look->turns);
    if (record->kind == RECORD_STORM) {
        switches->storms_begun += record->storm.turn == STORM_BEGINS;
        switches->storms_ended += record->storm.turn == STORM_ENDS;
        switches->traced_from = record->time;
    }
    if (record->kind > RECORD_EXEC)
        return;
    Task *task = task_of(switches, record->pid, record->tid);
    if (record->kind == RECORD_SWITCH_OUT) {
        switch_out(switches, task, record);
    } else if (record->kind == RECORD_SWITCH_IN) {
        switch_in(switches, task, record);
    } else if (record->kind == RECORD_FORK) {
        switches->queue_incomplete |= task->stale; /* the id is used again */
        *task = (Task){record->pid,
                       record->tid,
                       -1,
                       record->time,
                       .runnable = true,
                       .unborn = true,
                       .knows_turns = !record->joins,
                       .storms = switches->storms_ended};
    } else if (record->kind == RECORD_EXEC) {
        task->cpu = record->cpu;
        task->stale = true;
    } else if (record->takes_main_id) {
        Task *main = task_of(switches, record->pid, record->pid);
        main->schedstat_base = task->schedstat_base + task->credited_ns;
        main->queued_ns = main->credited_ns = 0;
    }
    if (record->kind == RECORD_EXIT)
        count_exit(switches, task, record);
    task->exited = record->kind == RECORD_EXIT || (task->exited && record->kind != RECORD_EXEC);
}

static void poll_task(G_GNUC_UNUSED gpointer tid, gpointer value, gpointer state)
{
    Switches *switches = state;
    Task *task = value;
    Schedstat times;
    if (!task->stale)
        return;
    if (task_schedstat(task->pid, task->tid, &times)) {
        task->poll = (Poll){now_ns(), .runqueue_ns = times.runqueue_ns};
    } else {
        switches->queue_incomplete = true;
        task->stale = false;
    }
}

/* A thread that runs exec takes the main thread's id, and brings its own totals, before any record
 * says so. By then all of the other ids are gone, so one that lives vouches for the reading. */
static void vouch_for_main(G_GNUC_UNUSED gpointer tid, gpointer value, gpointer state)
{
    const Switches *switches = state;
    const Task *task = value;
    Task *main = g_hash_table_lookup(switches->tasks, GINT_TO_POINTER(task->pid));
    if (!main || main == task || task->exited || task->tid <= 0 || !main->poll.time)
        return;
    main->poll.has_siblings = true;
    main->poll.has_living_sibling =
        main->poll.has_living_sibling || !thread_has_ended(task->pid, task->tid);
}

/* A reading that is in doubt is taken again when the records have caught up. */
static void credit_poll(G_GNUC_UNUSED gpointer tid, gpointer value, gpointer state)
{
    Task *task = value;
    Poll poll = task->poll;
    task->poll = (Poll){0};
    if (!poll.time || poll.has_siblings != poll.has_living_sibling)
        return;
    task->polled_at = poll.time;
    task->queued_ns = poll.runqueue_ns - MIN(task->schedstat_base, poll.runqueue_ns);
    task->stale = false;
    credit_queue(state, task);
}

static void poll_tasks(Switches *switches)
{
    g_hash_table_foreach(switches->tasks, poll_task, switches);
    g_hash_table_foreach(switches->tasks, vouch_for_main, switches);
    g_hash_table_foreach(switches->tasks, credit_poll, switches);
}

static void tick_switches(void *state, uint64_t now)
{
    Switches *switches = state;
    if (!switches->polls || now < switches->next_poll)
        return;
    poll_tasks(switches);
    /* At most a twentieth of a CPU, however many threads there are. */
    switches->next_poll = now + MAX(POLL_NS * 3 / 4, 20 * (now_ns() - now));
}

static const Reason *caveat(const Switches *switches, const Event *event)
{
    const CountRun *run = switches->run;
    const Target *target = run->target;
    bool some_cpus = !target_is_tasks(target) && target->cpus->len < run->machine->online->len;
    if (run->overflowed)
        return reason_new("Raise 'ulimit -l' if it is low.",
                          "switch records were lost, so this is too low");
    if (switches->storms_begun)
        return reason_new(
            "Use --every-switch.",
            event->config == SWITCH_ALL
                ? "most switches were not recorded, but counted at each thread's looks"
                : "most switches were not recorded, and are taken to be like the rest");
    if (event->config == SWITCH_COST_NS)
        return reason_new(NULL,
                          "each switch is taken to cost %.0f ns, as measured here, without "
                          "the cache misses that follow it",
                          switches->cost_ns);
    if (event_needs_looks(event))
        return reason_new(NULL, "the causes of waits are sampled");
    if (some_cpus && event->config >= SWITCH_MIGRATIONS)
        return reason_new("Use -a.", "what threads did on the other CPUs was not seen");
    if (event->config == SWITCH_RUNQUEUE_NS && !switches->polls)
        return reason_new("Measure a command, or use -p.",
                          "waits that follow a wake-up are left out");
    if (event->config == SWITCH_RUNQUEUE_NS && switches->queue_incomplete)
        return reason_new(NULL,
                          "a thread that exits takes its last 20 ms of wake-up waits with it");
    if (event->config == SWITCH_RUNQUEUE_NS && run->levels & CPU_LEVELS)
        return reason_new(NULL,
                          "waits that follow a wake-up go to the CPU that the thread last ran on");
    return NULL;
}

static void read_counter(Switches *switches, unsigned index)
{
    const CountRun *run = switches->run;
    GArray *readings = run->readings;
    Reading reading = run->now;
    reading.counter = *AT(unsigned, switches->counters, index);
    reading.reason = caveat(switches, event_at(switches, index));
    reading.quality = reading.reason ? QUALITY_ESTIMATED : QUALITY_EXACT;
    if (event_at(switches, index)->config == SWITCH_COST_NS && switches->cost_ns <= 0) {
        reading.quality = QUALITY_UNAVAILABLE;
        reading.reason = reason_new(NULL, "the cost of a switch could not be measured");
    }

    if (event_needs_looks(event_at(switches, index)) && run->looks_denied && !switches->saw_cause) {
        reading.quality = QUALITY_UNAVAILABLE;
        reading.reason =
            reason_new("Run as root.", "this user may not look into the program's threads");
    }
    if (event_needs_looks(event_at(switches, index)) && !target_is_tasks(run->target)) {
        reading.quality = QUALITY_UNAVAILABLE;
        reading.reason = reason_new("Measure a command, or use -p.",
                                    "only the target's own threads are looked into");
    }

    FOR_EACH (int, cpu, run->attachment->cpus) {
        uint64_t *count = &switches->by_cpu[*cpu * switches->counters->len + index];
        reading.cpu = *cpu;
        reading.count = *count;
        *count = 0;
        g_array_append_val(readings, reading);
    }
    reading.cpu = -1;
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, switches->tasks);
    for (gpointer value; g_hash_table_iter_next(&tasks, NULL, &value);) {
        Task *task = value;
        reading.pid = task->pid;
        reading.tid = task->tid;
        reading.count = task->counts[index];
        task->counts[index] = 0;
        if (run->levels & TASK_LEVELS && !(task->is_past && task->exited))
            g_array_append_val(readings, reading);
    }
}

/* Not at once, or a record from its last moments would bring it back for good. */
static gboolean is_gone(G_GNUC_UNUSED gpointer tid, gpointer value, G_GNUC_UNUSED gpointer data)
{
    Task *task = value;
    bool was_past = task->is_past;
    task->is_past = task->exited;
    return was_past && task->exited;
}

static void read_switches(void *state, G_GNUC_UNUSED bool last)
{
    Switches *switches = state;
    if (switches->polls)
        poll_tasks(switches);
    for (unsigned i = 0; i < switches->counters->len; i++)
        read_counter(switches, i);
    g_hash_table_foreach_remove(switches->tasks, is_gone, NULL);
}

static void close_switches(void *state)
{
    Switches *switches = state;
    g_array_unref(switches->counters);
    g_hash_table_unref(switches->tasks);
    g_free(switches->by_cpu);
    g_free(switches);
}

/* Older kernels either have no such records, or call every switch a block. */
static const Reason *refuses(G_GNUC_UNUSED const Event *event, G_GNUC_UNUSED const Target *target)
{
    g_autofree char *release = sysfile_read("/proc/sys/kernel/osrelease");
    if (!release || strverscmp(release, "4.17") >= 0)
        return NULL;
    return reason_new("Use Linux 4.17 or later.",
                      "Linux %s does not report why a thread leaves its CPU", release);
}

const CountSource switch_source = {.refuses = refuses,
                                   .wants = wants_switches,
                                   .open = open_switches,
                                   .start = start_switches,
                                   .record = see_record,
                                   .tick = tick_switches,
                                   .read = read_switches,
                                   .close = close_switches};
