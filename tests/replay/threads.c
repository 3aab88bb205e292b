/* Processes and threads, and the stretches in which they run, wait and fault. */
#include "tests/replay/scene.h"

#include "events/base/each.h"
#include "events/sample/wait_sample.h"

#include <linux/perf_event.h>

enum { FIRST_PID = 100, CYCLES_A_NS = 3, LOOK_AFTER_NS = 1000000 };

static Actor *current;

Actor *actor_of(const Line *line)
{
    if (!current)
        line_fail(line, "a 'process' must come first");
    return current;
}

Record *actor_emit(const Actor *actor, RecordKind kind)
{
    Record record = {.time = actor->now,
                     .kind = kind,
                     .pid = actor->pid,
                     .tid = actor->tid,
                     .cpu = actor->cpu,
                     .thread = (int)actor->thread};
    GArray *records = g_array_append_val(scene.batch.records, record);
    return AT(Record, records, records->len - 1);
}

Record *actor_sample(const Actor *actor, int role, const Site *site)
{
    Record *record = actor_emit(actor, RECORD_SAMPLE);
    record->sample.stream = role;
    record->sample.in_kernel = site->in_kernel;
    record->detail = g_memdup2(&(SampleDetail){.raw = (const uint8_t *)site}, sizeof(SampleDetail));
    return record;
}

/* What the poller would see of the thread now. It has room for a byte of stack. */
static WaitSample *look_at(const Actor *actor)
{
    WaitSample *seen = g_malloc0(sizeof *seen + 1);
    seen->time = actor->now;
    seen->runnable = actor->on_cpu;
    seen->has_runqueue = actor->on_cpu;
    seen->runqueue_ns = actor->runqueue_ns;
    seen->running_ns = actor->running_ns;
    return actor_emit(actor, RECORD_WAIT_SAMPLE)->detail = seen;
}

static void switch_in(Actor *actor)
{
    if (actor->on_cpu)
        return;
    actor_emit(actor, RECORD_SWITCH_IN);
    actor->on_cpu = true;
    if (actor->blocked)
        look_at(actor);
    actor->blocked = false;
}

static void switch_out(Actor *actor, bool preempted)
{
    switch_in(actor);
    actor_emit(actor, RECORD_SWITCH_OUT)->preempted = preempted;
    *(preempted ? &actor->preemptions : &actor->blocks) += 1;
    actor->on_cpu = false;
    actor->blocked = !preempted;
}

/* The thread that `parent=` names, or else the latest thread. */
static const Actor *parent_of(Line *line)
{
    int64_t tid = line_number(line, "parent", 0);
    FOR_EACH_PTR (Actor, actor, scene.actors)
        if (actor->tid == tid)
            return actor;
    if (tid)
        line_fail(line, "the parent must come first");
    return current;
}

static void describe_process(Line *line, const Actor *parent)
{
    ProcessInfo process = {.thread = current->thread,
                           .pid = current->pid,
                           .ppid = parent ? parent->pid : 0,
                           .parent_thread = parent ? (int)parent->thread : -1,
                           .peak_seen_ns = G_MAXINT64};
    line_fill(line, TABLE_PROCESSES, &process);
    g_array_append_val(scene.recording->processes, process);
}

static void start_thread(Line *line, bool is_process)
{
    const Actor *parent = is_process ? parent_of(line) : actor_of(line);
    Recording *recording = scene.recording;
    const char *name = line_word(line, "a name");
    Actor actor = {.thread = recording->threads->len, .outlives = line_flag(line, "outlives")};
    actor.tid = (int)line_number(line, is_process ? "pid" : "tid", FIRST_PID + actor.thread);
    actor.pid = is_process ? actor.tid : parent->pid;
    actor.cpu = (int)line_number(line, "cpu", actor.thread % recording->machine->online->len);
    actor.now = line_number(line, "at", 0);
    g_ptr_array_add(scene.actors, current = scene_keep(&actor, sizeof actor));
    Thread thread = {.pid = actor.pid, .tid = actor.tid, .start_ns = actor.now};
    thread.creator = !parent ? 0 : is_process ? parent->tid : parent->pid;
    if ((thread.cgroup = scene.cgroup))
        thread.program = is_process ? (int)line_number(line, "program", actor.pid)
                                    : AT(Thread, recording->threads, parent->thread)->program;
    g_strlcpy(thread.name, name, sizeof thread.name);
    g_array_append_val(recording->threads, thread);
    if (is_process)
        describe_process(line, parent);
    if (!recording->command)
        recording->command = g_strdupv((char *[]){(char *)name, NULL});

    if (recording->target_kind != TARGET_COMMAND && actor.now == 0) {
        if (is_process)
            g_array_append_val((GArray *)scene.options.pids, actor.pid);
        current->on_cpu = true;
        look_at(current);
    } else if (parent) {
        Record *fork = actor_emit(current, RECORD_FORK);
        fork->parent.pid = parent->pid;
        fork->parent.tid = thread.creator;
    } else {
        actor_emit(current, RECORD_EXEC);
        current->on_cpu = true;
    }
}

STATEMENT(process)
{
    start_thread(line, true);
}

STATEMENT(thread)
{
    start_thread(line, false);
}

STATEMENT(attach)
{
    scene.recording->target_kind = TARGET_PIDS;
    scene.recording->exit_status = -1;
    g_free(scene.recording->target);
    scene.recording->target = g_strdup("running processes");
    scene.options.pids = ARRAY_OF(int);
}

static void take_sample(const Actor *actor, const Site *site, uint64_t period_ns)
{
    const Sampling *sampling = &scene.batch.sampling;
    bool on_cycles = g_str_equal(sampling->event, "cycles");
    if (site->in_kernel && !sampling->sees_kernel)
        return;
    actor_sample(actor, STREAM_CPU, site)->sample.period =
        period_ns * (on_cycles ? CYCLES_A_NS : 1);
    if (on_cycles && !sampling->sees_kernel)
        actor_sample(actor, STREAM_USER_CLOCK, site);
    if (!site->operand.address || g_str_equal(sampling->sharing ?: "clock", "clock"))
        return;
    Record *record = actor_sample(actor, ROLE_MEMORY, site);
    record->sample.address = site->operand.address;
    ((SampleDetail *)record->detail)->data_source =
        (site->operand.writes ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
        (site->hit_modified ? PERF_MEM_S(SNOOP, HITM) : 0);
}

/* Like the kernel's clock, this takes a sample at the end of each whole period on a CPU. With a
 * period of 0 the clock stands still. */
static void spend(Actor *actor, uint64_t length, const Site *site, uint64_t period_ns)
{
    switch_in(actor);
    uint64_t end = actor->now + length;
    actor->running_ns += length;
    actor->kernel_ns += site->in_kernel ? length : 0;
    while (period_ns && actor->unsampled_ns + (end - actor->now) >= period_ns) {
        actor->now += MAX(period_ns - MIN(actor->unsampled_ns, period_ns), 1) - 1;
        take_sample(actor, site, period_ns);
        actor->now++;
        actor->unsampled_ns = 0;
    }
    actor->unsampled_ns += period_ns ? end - MIN(actor->now, end) : 0;
    actor->now = end;
}

static uint64_t usual_period_ns(void)
{
    return 1000000000 / scene.batch.sampling.frequency;
}

static uint64_t length_of(Line *line)
{
    return number_in(line, line_word(line, "a length of time"));
}

STATEMENT(run)
{
    Actor *actor = actor_of(line);
    uint64_t length = length_of(line);
    int cpu = (int)line_number(line, "cpu", actor->cpu);
    if (cpu != actor->cpu && actor->on_cpu)
        switch_out(actor, true);
    actor->migrations += cpu != actor->cpu;
    actor->cpu = cpu;
    uint64_t period_ns =
        line_flag(line, "unsampled") ? 0 : line_number(line, "period", (int64_t)usual_period_ns());
    Site access = access_of(line), *site = site_of(line);
    if (!site->frames->len)
        line_fail(line, "a stack is missing");
    site->operand = access.operand;
    site->hit_modified = access.hit_modified;
    spend(actor, length, site, period_ns);
}

STATEMENT(ready)
{
    Actor *actor = actor_of(line);
    uint64_t length = length_of(line);
    if (actor->on_cpu)
        switch_out(actor, true);
    actor->now += length;
    actor->runqueue_ns += length;
}

/* CPU time to the kernel, before the record that says that the thread runs. */
STATEMENT(switching)
{
    Actor *actor = actor_of(line);
    uint64_t length = length_of(line);
    if (actor->on_cpu)
        line_fail(line, "'switching' must follow a wait");
    actor->now += length;
    actor->running_ns += length;
    actor->kernel_ns += length;
}

STATEMENT(look)
{
    Actor *actor = actor_of(line);
    switch_in(actor);
    WaitSample *seen = look_at(actor);
    seen->running_ns = line_number(line, "running_ns", (int64_t)seen->running_ns);
    seen->runqueue_ns = line_number(line, "runqueue_ns", (int64_t)seen->runqueue_ns);
}

/* With a NULL resource, nobody looks. */
static void block(Actor *actor, uint64_t length, const Resource *resource, const char *call,
                  const Site *site, const Clues *clues)
{
    switch_out(actor, false);
    uint64_t end = actor->now + length;
    if (resource) {
        actor->now += MIN(length / 2, LOOK_AFTER_NS);
        WaitSample *seen = look_at(actor);
        seen->blocked = true;
        seen->resource = *resource;
        seen->blockage =
            (Blockage){.number = resource->kind == RESOURCE_FAULT ? -1 : 0, .pc = (uintptr_t)site};
        seen->call = call ? scene_keep(&(Syscall){.name = call}, sizeof(Syscall)) : NULL;
        seen->stack_size = site->frames->len > 0;
        seen->awaited = clues->awaited;
        seen->peers = clues->peers;
        seen->knows_peers = clues->peers.count || clues->peers.has_outsider;
    }
    actor->now = end;
    if (clues->woken_by >= 0)
        actor_emit(actor, RECORD_WAKING)->waker.thread = clues->woken_by;
}

static void wait_for(Line *line, uint64_t length, ResourceKind kind)
{
    static const char *const calls[RESOURCE_KIND_COUNT] = {
        [RESOURCE_FILE] = "read",       [RESOURCE_MANAGEMENT] = "openat",
        [RESOURCE_PIPE] = "read",       [RESOURCE_SOCKET] = "recvfrom",
        [RESOURCE_DEVICE] = "read",     [RESOURCE_POLL] = "ppoll",
        [RESOURCE_LOCK] = "futex",      [RESOURCE_TIMER] = "clock_nanosleep",
        [RESOURCE_CONDITION] = "futex", [RESOURCE_JOIN] = "futex",
        [RESOURCE_CHILD] = "wait4",     [RESOURCE_SIGNAL] = "rt_sigsuspend"};
    Resource resource = {.kind = kind};
    line_fill(line, TABLE_RESOURCES, &resource);
    if ((kind == RESOURCE_LOCK || kind == RESOURCE_CONDITION) && resource.name)
        resource.address = address_of(line, g_steal_pointer(&resource.name));
    const char *call = line_text(line, "call", calls[kind]);
    Clues clues = clues_of(line);
    bool is_read_late = line_flag(line, "read-late");
    block(actor_of(line), length, kind == RESOURCE_UNKNOWN ? NULL : &resource, call, site_of(line),
          &clues);
    actor_of(line)->blocked = !is_read_late;
}

STATEMENT(wait)
{
    uint64_t length = length_of(line);
    const char *kind = line_word(line, "a kind of resource");
    wait_for(line, length, choice_in(line, kind, resource_kind_names, RESOURCE_KIND_COUNT));
}

STATEMENT(sleep)
{
    wait_for(line, length_of(line), RESOURCE_TIMER);
}

STATEMENT(fault)
{
    enum { SOME_CODE = 0x400000, SOME_DATA = 0x800000 };
    Actor *actor = actor_of(line);
    uint64_t length = length_of(line), page = line_number(line, "page", 4096);
    int64_t count = line_number(line, "count", 1);
    bool major = line_flag(line, "major"), text = line_flag(line, "text");
    const char *touched = line_text(line, "touch", NULL);
    uint64_t address = touched ? address_of(line, touched) : SOME_DATA;
    scene.options.finds_touches |= touched != NULL;
    const Site *site = site_of(line);
    const Sampling *sampling = &scene.batch.sampling;
    bool seen = sampling->sees_faults && (sampling->sees_kernel || !site->in_kernel);
    actor->faults += count;
    actor->major_faults += major ? count : 0;
    for (; count > 0; count--, address += page) {
        switch_in(actor);
        Record *begins = actor_sample(actor, seen ? ROLE_FAULT_BEGINS : ROLE_NONE, site);
        begins->sample.ip = SOME_CODE;
        begins->sample.address = text ? SOME_CODE : address;
        if (major)
            block(actor, length, &(Resource){.kind = RESOURCE_FAULT}, NULL, site,
                  &(Clues){.woken_by = -1});
        spend(actor, major ? 0 : length, site_in_fault(line, site), usual_period_ns());
        Record *ends = actor_sample(actor, seen ? ROLE_FAULT_ENDS : ROLE_NONE, site);
        ends->sample.ip = SOME_CODE;
        ends->sample.page_bytes = touched ? page : 0;
    }
}

ENDING(10, end_threads)
{
    Run *run = AT(Run, scene.recording->runs, 0);
    run->cpu_ns = value_exact(0);
    FOR_EACH_PTR (Actor, actor, scene.actors) {
        run->elapsed_ns = MAX(run->elapsed_ns, actor->now);
        run->cpu_ns.number += (double)actor->running_ns;
    }
    FOR_EACH_PTR (Actor, actor, scene.actors) {
        Thread *thread = AT(Thread, scene.recording->threads, actor->thread);
        thread->ended = !actor->outlives;
        thread->end_ns = thread->ended ? actor->now : run->elapsed_ns;
        if (thread->ended) {
            switch_in(actor);
            actor_emit(actor, RECORD_EXIT);
        }
    }
}
