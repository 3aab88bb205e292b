/* Collects the proc/ events: what rusage and /proc know without perf events. */
#include "tools/run/session.h"

#include "events/kernel/host.h"
#include "events/kernel/task.h"
#include "events/model/each.h"

#include <unistd.h>

enum { POLL_NS = 50000000, LEAST_TO_SPLIT_NS = 10000000 };

/* A process, or a CPU. */
typedef struct {
    int pid, cpu, io_fd;
    bool had_children;
    Value now[PROC_FIELD_COUNT];
    double before[PROC_FIELD_COUNT];
} Source;

typedef struct {
    Session *session;
    GArray *sources;
} Proc;

static void set_fields(Source *source, ProcField first, const uint64_t *numbers, unsigned count,
                       const Reason *caveat)
{
    for (unsigned i = 0; i < count; i++)
        source->now[first + i] = value_degrade(value_exact((double)numbers[i]),
                                               caveat ? QUALITY_ESTIMATED : QUALITY_EXACT, caveat);
}

static void set_times(Source *source, uint64_t user_ns, uint64_t system_ns, const Reason *caveat)
{
    set_fields(source, PROC_CPU_NS, (uint64_t[]){user_ns + system_ns}, 1, caveat);
    set_fields(
        source, PROC_USER_NS, (uint64_t[]){user_ns, system_ns}, 2,
        caveat ?: reason_new(NULL, "the kernel splits CPU time into user and system by sampling"));
}

static const Reason *in_ticks(void)
{
    return reason_new(NULL, "/proc gives CPU time in steps of 10 ms");
}

static const Reason *children_caveat(const Proc *proc, const Source *source)
{
    const Child *child = proc->session->child;
    if (proc->session->options->target->kind == TARGET_COMMAND && child->exited)
        return child->orphans ? reason_new(NULL, "children that no parent waited for are left out")
                              : NULL;
    if (!source->had_children)
        return NULL;
    return proc->session->options->target->kind == TARGET_COMMAND
               ? reason_new(NULL, "a child that exits just then may land in the next interval")
               : reason_new(NULL, "a child's share is added only when its parent waits for it");
}

static void add_descendant(int pid, TaskIo *io, TaskUsage *usage)
{
    TaskIo own_io;
    int fd = task_io_open(pid);
    if (fd >= 0 && task_io_read(fd, &own_io))
        task_io_add(io, &own_io, &(TaskIo){0});
    if (fd >= 0)
        close(fd);
    TaskUsage own;
    if (!task_usage(pid, &own))
        return;
    usage->user_ns += own.user_ns;
    usage->system_ns += own.system_ns;
    usage->minor_faults += own.minor_faults;
    usage->major_faults += own.major_faults;
    usage->peak_rss = MAX(usage->peak_rss, own.peak_rss);
}

/* A parent takes over the figures of a child that it reaps: parents first, so none counts twice. */
static void add_descendants(const Proc *proc, Source *source, TaskIo *io, TaskUsage *usage)
{
    g_autoptr(GArray) pids = ARRAY_OF(int);
    if (!source->had_children || proc->session->options->target->kind == TARGET_COMMAND)
        task_add_children(source->pid, pids);
    source->had_children |= pids->len > 0;
    for (unsigned i = 0; proc->session->options->target->kind == TARGET_COMMAND && i < pids->len;
         i++) {
        int pid = *AT(int, pids, i);
        add_descendant(pid, io, usage);
        task_add_children(pid, pids);
    }
}

static void look_at_process(const Proc *proc, Source *source)
{
    TaskIo io = {0};
    TaskUsage usage = {0};
    bool has_io = task_io_read(source->io_fd, &io);
    bool present = task_usage(source->pid, &usage);
    add_descendants(proc, source, &io, &usage);
    const Reason *caveat = children_caveat(proc, source);
    if (has_io)
        set_fields(source, PROC_READ_CHARS,
                   (uint64_t[]){io.read_chars, io.write_chars, io.read_calls, io.write_calls,
                                io.read_bytes, io.write_bytes},
                   6, caveat);
    const Reason *gone = reason_new(NULL, "the process went out of sight, so its end is missing");
    for (ProcField field = present ? PROC_READ_CHARS : 0;
         (!present || !has_io) && field < PROC_FIELD_COUNT; field++)
        source->now[field] = value_degrade(source->now[field], QUALITY_ESTIMATED, gone);
    if (!present)
        return;
    set_times(source, usage.user_ns, usage.system_ns, in_ticks());
    set_fields(source, PROC_FAULTS,
               (uint64_t[]){usage.minor_faults + usage.major_faults, usage.minor_faults,
                            usage.major_faults},
               3, caveat);
    if (usage.peak_rss)
        set_fields(source, PROC_PEAK_RSS, &usage.peak_rss, 1,
                   reason_new(NULL, "the peak since the process began"));
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

static void look_at_usage(const Proc *proc, Source *source)
{
    const struct rusage *end = &proc->session->child->usage;
    const struct rusage *start = child_usage_before_exec(proc->session->child);
    uint64_t minor = end->ru_minflt - start->ru_minflt, major = end->ru_majflt - start->ru_majflt;
    uint64_t blocked = end->ru_nvcsw - start->ru_nvcsw,
             preempted = end->ru_nivcsw - start->ru_nivcsw;
    set_times(source, nanoseconds(end->ru_utime) - nanoseconds(start->ru_utime),
              nanoseconds(end->ru_stime) - nanoseconds(start->ru_stime), NULL);
    /* With a tick or two to go by, the kernel gives all the time to one side. */
    if (source->now[PROC_CPU_NS].number < LEAST_TO_SPLIT_NS)
        source->now[PROC_USER_NS] = source->now[PROC_SYSTEM_NS] = value_unavailable(reason_new(
            NULL, "under 10 ms of CPU time is too little to split into user and system"));
    set_fields(source, PROC_FAULTS,
               (uint64_t[]){minor + major, minor, major, blocked + preempted, blocked, preempted},
               6, NULL);
    source->now[PROC_PEAK_RSS] = child_peak_memory(proc->session->child);
}

static void look(const Proc *proc)
{
    const Session *session = proc->session;
    g_autoptr(GArray) times =
        target_is_tasks(session->options->target) ? ARRAY_OF(CpuTime) : host_cpu_times();
    FOR_EACH (Source, source, proc->sources) {
        FOR_EACH (CpuTime, time, times)
            if (time->cpu == source->cpu)
                set_times(source, time->user_ns, time->system_ns, in_ticks());
        if (source->pid)
            look_at_process(proc, source);
        if (session->options->target->kind == TARGET_COMMAND && session->child->exited)
            look_at_usage(proc, source);
    }
}

static void *open_proc(Session *session, G_GNUC_UNUSED GError **error)
{
    if (!plan_has_kind(session->recording->plan, EVENT_PROC))
        return NULL;
    if (session->options->target->kind == TARGET_PIDS)
        session_tick_every(session, POLL_NS);
    return g_memdup2(&(Proc){session, ARRAY_OF(Source)}, sizeof(Proc));
}

static void add_source(Proc *proc, int pid, int cpu)
{
    Source source = {.pid = pid, .cpu = cpu, .io_fd = pid ? task_io_open(pid) : -1};
    for (ProcField field = 0; field < PROC_FIELD_COUNT; field++)
        source.now[field] = value_unavailable(reason_new("Run as root, or as the process's owner.",
                                                         "/proc does not show this figure"));
    g_array_append_val(proc->sources, source);
}

static bool start_proc(void *state, G_GNUC_UNUSED GError **error)
{
    Proc *proc = state;
    const Target *target = proc->session->options->target;
    if (target->kind == TARGET_COMMAND)
        add_source(proc, proc->session->child->pid, -1);
    const GArray *ids = target->kind == TARGET_PIDS ? target->pids : target->cpus;
    FOR_EACH (int, id, ids)
        if (target->kind != TARGET_COMMAND)
            add_source(proc, target->kind == TARGET_PIDS ? *id : 0,
                       target->kind == TARGET_PIDS ? -1 : *id);
    if (target->kind == TARGET_COMMAND)
        return true; /* a forked child starts from 0 */
    look(proc);
    FOR_EACH (Source, source, proc->sources)
        for (ProcField field = 0; field < PROC_FIELD_COUNT; field++)
            source->before[field] =
                value_available(source->now[field]) ? source->now[field].number : 0;
    return true;
}

static void tick_proc(void *state, G_GNUC_UNUSED uint64_t now)
{
    const Proc *proc = state;
    if (proc->session->options->target->kind == TARGET_PIDS)
        look(proc);
}

static Reading take_reading(const Proc *proc, const Source *source, ProcField field, bool whole_run)
{
    Reading reading = proc->session->now;
    Value value = source->now[field];
    double before = whole_run || field == PROC_PEAK_RSS ? 0 : source->before[field];
    if (!whole_run && proc->session->options->interval_ns && field >= PROC_SWITCHES &&
        field <= PROC_INVOLUNTARY_SWITCHES)
        value = value_unavailable(reason_new(NULL, "the kernel gives it only for the whole run"));
    /* Readings of the interval after the last stand for the whole run. */
    reading.interval += whole_run;
    reading.cpu = source->cpu;
    reading.quality = value.quality;
    reading.reason = value.reason;
    reading.count = value.number > before ? (uint64_t)(value.number - before) : 0;
    return reading;
}

static void add_readings(const Proc *proc, const Source *source, bool whole_run)
{
    const Recording *recording = proc->session->recording;
    for (unsigned i = 0; i < recording->plan->counters->len; i++) {
        const Event *event = &AT(Counter, recording->plan->counters, i)->event;
        if (event->kind != EVENT_PROC)
            continue;
        Reading reading = take_reading(proc, source, event->config, whole_run);
        reading.counter = i;
        g_array_append_val(recording->readings, reading);
    }
}

static void read_proc(void *state, bool last)
{
    const Proc *proc = state;
    const RunOptions *options = proc->session->options;
    look(proc);
    FOR_EACH (Source, source, proc->sources) {
        add_readings(proc, source, false);
        if (last && options->interval_ns && options->target->kind == TARGET_COMMAND)
            add_readings(proc, source, true);
        for (ProcField field = 0; field < PROC_FIELD_COUNT; field++)
            if (source->now[field].number > source->before[field])
                source->before[field] = source->now[field].number;
    }
}

static void close_proc(void *state)
{
    Proc *proc = state;
    FOR_EACH (Source, source, proc->sources)
        if (source->io_fd >= 0)
            close(source->io_fd);
    g_array_unref(proc->sources);
    g_free(proc);
}

const Collector proc_collector = {.open = open_proc,
                                  .start = start_proc,
                                  .tick = tick_proc,
                                  .read = read_proc,
                                  .close = close_proc};
