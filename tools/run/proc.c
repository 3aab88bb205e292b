/* Collects the proc/ events: what rusage and /proc know without perf events. */
#include "tools/run/session.h"

#include "events/kernel/host.h"
#include "events/kernel/task.h"
#include "events/model/each.h"

#include <unistd.h>

enum { POLL_NS = 50000000 };

/* A process, or a CPU. */
typedef struct {
    int pid, cpu, io_fd;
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

static const Reason *children_caveat(const Proc *proc)
{
    const Child *child = proc->session->child;
    bool whole =
        proc->session->options->target->kind == TARGET_COMMAND && child->exited && !child->orphans;
    bool childless =
        proc->session->options->target->kind == TARGET_PIDS && !proc->session->options->interval_ns;
    return whole || childless
               ? NULL
               : reason_new(NULL, "a child's share is added only when its parent waits for it");
}

static void look_at_process(const Proc *proc, Source *source)
{
    const Reason *caveat = children_caveat(proc);
    TaskIo io;
    if (task_io_read(source->io_fd, &io))
        set_fields(source, PROC_READ_CHARS,
                   (uint64_t[]){io.read_chars, io.write_chars, io.read_calls, io.write_calls,
                                io.read_bytes, io.write_bytes},
                   6, caveat);
    TaskUsage usage;
    if (!task_usage(source->pid, &usage)) {
        const Reason *gone = reason_new(NULL, "the process exited, so its last 50 ms are missing");
        for (ProcField field = 0; field < PROC_FIELD_COUNT; field++)
            source->now[field] = value_degrade(source->now[field], QUALITY_ESTIMATED, gone);
        return;
    }
    set_times(source, usage.user_ns, usage.system_ns, in_ticks());
    set_fields(source, PROC_FAULTS,
               (uint64_t[]){usage.minor_faults + usage.major_faults, usage.minor_faults,
                            usage.major_faults},
               3, caveat);
    if (usage.peak_rss)
        set_fields(source, PROC_PEAK_RSS, &usage.peak_rss, 1,
                   reason_new(NULL, "the peak of the process's whole life, without its children"));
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
    set_fields(source, PROC_FAULTS,
               (uint64_t[]){minor + major, minor, major, blocked + preempted, blocked, preempted},
               6, NULL);
    /* The kernel carries the peak over the exec; the forked child may grow a little after noting
     * it. */
    enum { SLACK_KB = 128 };
    set_fields(
        source, PROC_PEAK_RSS, (uint64_t[]){(uint64_t)end->ru_maxrss << 10}, 1,
        end->ru_maxrss > start->ru_maxrss + SLACK_KB
            ? NULL
            : reason_new(NULL, "an upper bound: the command was no larger than its launcher"));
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

static Reading take_reading(const Proc *proc, Source *source, ProcField field)
{
    Reading reading = proc->session->now;
    Value value = source->now[field];
    double before = field == PROC_PEAK_RSS ? 0 : source->before[field];
    reading.cpu = source->cpu;
    reading.quality = value.quality;
    reading.reason = value.reason;
    reading.count = value.number > before ? (uint64_t)(value.number - before) : 0;
    return reading;
}

static void read_proc(void *state, G_GNUC_UNUSED bool last)
{
    const Proc *proc = state;
    const Recording *recording = proc->session->recording;
    look(proc);
    FOR_EACH (Source, source, proc->sources) {
        for (unsigned i = 0; i < recording->plan->counters->len; i++) {
            const Event *event = &AT(Counter, recording->plan->counters, i)->event;
            if (event->kind != EVENT_PROC)
                continue;
            Reading reading = take_reading(proc, source, event->config);
            reading.counter = i;
            g_array_append_val(recording->readings, reading);
        }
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
