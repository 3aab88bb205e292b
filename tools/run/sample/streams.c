#include "tools/run/sample/streams.h"

#include "events/base/each.h"
#include "events/insn/insn.h"
#include "events/kernel/clock.h"
#include "events/kernel/perf.h"
#include "events/kernel/pmu.h"
#include "events/kernel/slice.h"
#include "events/kernel/sysfile.h"
#include "events/kernel/task.h"
#include "events/symbol/elf/registers.h"
#include "tools/run/sample/faultpace.h"
#include "tools/run/sample/memorysource.h"
#include "tools/run/sample/pace.h"
#include "tools/run/sample/scripts.h"
#include "tools/run/sample/storm.h"
#include "tools/run/sample/throttle.h"

#include <sys/resource.h>
#include <unistd.h>

/* A record holds at most 64 KiB. The kernel reserves all of this for each sample, but copies only
 * what the thread has. */
enum { DEEP_STACK_BYTES = 62 << 10, ROOMY_RING_BYTES = 4 << 20 };
/* Any shorter, the timer skips periods. A ring must outlast a wait for a CPU. */
enum { SHORTEST_PERIOD_NS = 35000, RING_LASTS_NS = 17000000, FAST_SAMPLES_IN_RING = 340 };

/* A counter whose events are all in one of the streams that time faults. */
typedef struct {
    int stream;
    unsigned counter;
} FaultCounter;

struct Streams {
    Session *session;
    Profiling *profiling;
    GArray *roles;           /* by the tracer's stream */
    GArray *counter_streams; /* by counter */
    GArray *fault_counters;
    GArray *throttled; /* the counters that were, in this interval */
    Pace *pace;
    int steady, fast; /* the streams of CPU samples, or -1 */
    bool is_fast, may_storm, is_paused;
    uint64_t confirm_at; /* when to start or stop the fast one once more; or 0 */
    StormWatch *storm;
    FaultPace faults;
    int fault_count; /* the stream that stands in while faults are not timed, or -1 */
    GRand *chance;
};

static size_t ring_bytes(const Session *session)
{
    unsigned cpus = session->attachment->cpus->len;
    return cpus <= 2 ? 2 * ROOMY_RING_BYTES : cpus <= 8 ? ROOMY_RING_BYTES : 1 << 20;
}

/* In a small ring, deep copies would cost samples. */
static unsigned stack_bytes(const Session *session)
{
    struct rlimit lockable = {0};
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    bool granted =
        geteuid() == 0 || lockable.rlim_cur / session->attachment->cpus->len >= ROOMY_RING_BYTES;
    return granted && ring_bytes(session) >= ROOMY_RING_BYTES ? DEEP_STACK_BYTES : STACK_BYTES;
}

/* Not if something needs each switch or sample, or if the kernel's totals cannot stand in for them:
 * they are of all CPUs. */
static bool may_storm(const Session *session)
{
    const Profiling *profiling = session->options->profiling;
    const Target *target = session->options->target;
    Schedstat own;
    /* Those of the default set can be had from the looks. */
    if (profiling->attribute_counters && plan_has_kind(session->recording->plan, EVENT_SWITCH))
        return false;
    return !profiling->every_switch && !profiling->sharing && !study_of(session->options) &&
           (target_is_tasks(target) ||
            target->cpus->len == session->recording->machine->online->len) &&
           task_schedstat(getpid(), getpid(), &own);
}

bool streams_want(const Session *session, TracerOptions *options)
{
    options->switches = options->maps = true;
    options->switches_apart = may_storm(session);
    options->data_maps = session->options->profiling->sharing;
    options->ring_bytes = ring_bytes(session) * (session->options->profiling->trace_io ? 4 : 1);
    options->least_ring_bytes = 4 * STACK_BYTES;
    return true;
}

static void set_role(Streams *streams, int stream, int role)
{
    while ((int)streams->roles->len <= stream)
        g_array_append_val(streams->roles, (int){ROLE_NONE});
    *AT(int, streams->roles, stream) = role;
}

static int open_stream(Streams *streams, struct perf_event_attr attr, int role, bool paused)
{
    attr.exclude_kernel = attr.exclude_hv = !streams->profiling->sampling.sees_kernel;
    attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE; /* arm64's PMU refuses it */
    attr.sample_type |= PERF_SAMPLE_IP;
    int stream =
        tracer_sample_where(streams->session->tracer, attr, (SampleWhere){.paused = paused});
    if (stream >= 0)
        set_role(streams, stream, role);
    return stream;
}

static bool add_stream(Streams *streams, struct perf_event_attr attr, int role)
{
    return open_stream(streams, attr, role, false) >= 0;
}

static struct perf_event_attr clock_attr(uint64_t period_ns)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .sample_type = PERF_SAMPLE_PERIOD};
}

static struct perf_event_attr with_stacks(const Streams *streams, struct perf_event_attr attr,
                                          unsigned bytes)
{
    const Sampling *sampling = &streams->profiling->sampling;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN;
    attr.exclude_callchain_kernel = !sampling->sees_kernel;
    attr.sample_regs_user =
        g_strcmp0(sampling->sharing, "clock") == 0 || streams->profiling->digest.finds_users
            ? registers_full_mask()
            : registers_perf_mask();
    attr.sample_stack_user = bytes;
    return attr;
}

static bool open_steady(Streams *streams, struct perf_event_attr attr)
{
    for (int sees_kernel = 1; sees_kernel >= 0 && streams->steady < 0; sees_kernel--) {
        streams->profiling->sampling.sees_kernel = sees_kernel;
        streams->steady = open_stream(
            streams, with_stacks(streams, attr, stack_bytes(streams->session)), STREAM_CPU, false);
    }
    return streams->steady >= 0;
}

static unsigned fast_stack_bytes(const Streams *streams)
{
    size_t bytes = tracer_ring_bytes(streams->session->tracer) / FAST_SAMPLES_IN_RING;
    return CLAMP(bytes, STACK_BYTES / 4, STACK_BYTES / 2) & -1024;
}

static PaceOrder start_pace(Streams *streams, bool on_cycles)
{
    const Session *session = streams->session;
    long most_hz = sysfile_number(0, "/proc/sys/kernel/perf_event_max_sample_rate");
    uint64_t in_ring = MAX(tracer_ring_bytes(session->tracer) / fast_stack_bytes(streams), 1);
    bool on_cpus = !target_is_tasks(session->options->target);
    PaceOptions options = {.period_ns = 1000000000 / streams->profiling->frequency,
                           /* A fifth more, since the kernel counts the samples in each tick. */
                           .shortest_ns =
                               MAX(most_hz > 0 ? 1200000000 / most_hz : 0, SHORTEST_PERIOD_NS),
                           .fastest_ns = on_cpus ? 0 : RING_LASTS_NS / in_ring,
                           .on_cpus = on_cpus,
                           .cpus = session->attachment->cpus->len,
                           /* With -p, it would restart the timers of the threads that run. */
                           .retunes = session->options->target->kind == TARGET_COMMAND,
                           .on_cycles = on_cycles};
    g_clear_pointer(&streams->pace, pace_free);
    streams->pace =
        pace_new(&options, session->recording->threads, g_rand_new_with_seed(g_random_int()));
    return pace_first_order(streams->pace);
}

static bool sample_cycles(Streams *streams, uint64_t period_ns)
{
    struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                     .config = PERF_COUNT_HW_CPU_CYCLES,
                                     .freq = 1,
                                     .sample_freq = MAX(1000000000 / period_ns, 1),
                                     .sample_type = PERF_SAMPLE_PERIOD};
    /* Pinned, or it would take turns with the counters, and miss its share of the samples. */
    cycles.pinned = 1;
    return open_steady(streams, cycles);
}

static bool sample_cpu(Streams *streams, GError **error)
{
    Sampling *sampling = &streams->profiling->sampling;
    PaceOrder order = start_pace(streams, true);
    /* On a hybrid a cycle stands for more time on one kind of core than on the other. */
    bool on_cycles = streams->profiling->cycles_count && pmu_core_count() == 1 &&
                     sample_cycles(streams, order.steady_ns);
    sampling->event = on_cycles ? "cycles" : "task-clock";
    if (!on_cycles)
        order = start_pace(streams, false);
    struct perf_event_attr clock = clock_attr(order.steady_ns);
    if (on_cycles ? !sampling->sees_kernel && !add_stream(streams, clock, STREAM_USER_CLOCK)
                  : !open_steady(streams, clock))
        return perf_fail_open(error);
    if (order.fast_ns)
        streams->fast = open_stream(
            streams, with_stacks(streams, clock_attr(order.fast_ns), fast_stack_bytes(streams)),
            STREAM_CPU, true);
    return true;
}

static const Event *event_of(const Streams *streams, unsigned counter)
{
    return &AT(Counter, streams->session->recording->plan->counters, counter)->event;
}

static bool add_fault_stream(Streams *streams, struct perf_event_attr attr, int role)
{
    if (!add_stream(streams, attr, role))
        return false;
    for (unsigned i = 0; i < streams->counter_streams->len; i++) {
        const Event *event = event_of(streams, i);
        FaultCounter served = {(int)streams->roles->len - 1, i};
        if (streams->profiling->attribute_counters && event_is_software(event) &&
            event->config == attr.config)
            g_array_append_val(streams->fault_counters, served);
    }
    return true;
}

/* Enough of the stack to get from memset to its caller; in a full study, from malloc to its. */
static bool add_touch_stream(Streams *streams, struct perf_event_attr attr)
{
    NumaStudy study = study_of(streams->session->options);
    attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = registers_perf_mask();
    attr.sample_stack_user = study == STUDY_FULL ? 320 : 32;
    bool added = study && add_fault_stream(streams, attr, ROLE_FAULT_ENDS);
    if (study && !added)
        recording_warn(streams->session->recording,
                       "who first touched each page is unknown; that needs Linux 5.11");
    return added;
}

/* The first event fires as a fault begins, and one of the others as it ends. */
static bool time_faults(Streams *streams)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS_MIN, .sample_period = 1};
    bool touches = streams->profiling->digest.finds_touches = add_touch_stream(streams, attr);
    bool ok = touches || add_fault_stream(streams, attr, ROLE_FAULT_ENDS);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
    ok = ok && add_fault_stream(streams, attr, ROLE_FAULT_ENDS);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_type = PERF_SAMPLE_ADDR | (touches ? PERF_SAMPLE_DATA_PAGE_SIZE : 0);
    return ok && add_fault_stream(streams, attr, ROLE_FAULT_BEGINS);
}

static void count_faults(Streams *streams)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .sample_period = FAULTS_A_COUNT};
    if (!streams->profiling->every_switch && !streams->fault_counters->len &&
        !streams->profiling->digest.finds_touches)
        streams->fault_count = open_stream(streams, attr, ROLE_FAULT_COUNT, true);
}

static bool prepare_counter(void *state, unsigned counter, struct perf_event_attr *attr)
{
    Streams *streams = state;
    const Event *event = event_of(streams, counter);
    FOR_EACH (FaultCounter, served, streams->fault_counters)
        if (served->counter == counter)
            return false;
    if (event_traits(event)->of_packages || event_is_clock(event))
        return false;
    /* These come in bursts, which a period that adapts to the past would miss. */
    attr->freq = !event_is_software(event);
    attr->sample_period = attr->freq ? streams->profiling->frequency : 1;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
    int stream = tracer_new_stream(streams->session->tracer, attr);
    set_role(streams, stream, STREAM_COUNTERS + (int)counter);
    *AT(int, streams->counter_streams, counter) = stream;
    return true;
}

static void counter_opened(void *state, unsigned counter, int fd, int cpu)
{
    Streams *streams = state;
    tracer_join(streams->session->tracer, *AT(int, streams->counter_streams, counter), fd, cpu);
}

static const char *sample_memory(Streams *streams)
{
    g_autoptr(GArray) opened = ARRAY_OF(int);
    const char *source =
        memory_source_open(streams->session->tracer, streams->profiling->frequency, opened);
    FOR_EACH (int, stream, opened)
        set_role(streams, *stream, ROLE_MEMORY);
    return source ?: "clock";
}

Streams *streams_open(Session *session, GError **error)
{
    Profiling *profiling = session->options->profiling;
    Streams *streams = g_new0(Streams, 1);
    streams->session = session;
    streams->profiling = profiling;
    streams->steady = streams->fast = streams->fault_count = -1;
    streams->chance = g_rand_new_with_seed(g_random_int());
    streams->storm = storm_watch_new(1000000000 / profiling->frequency, streams->chance);
    streams->may_storm = may_storm(session);
    streams->throttled = ARRAY_OF(unsigned);
    streams->roles = ARRAY_OF(int);
    streams->fault_counters = ARRAY_OF(FaultCounter);
    streams->counter_streams =
        g_array_set_size(ARRAY_OF(int), session->recording->plan->counters->len);
    Sampling *sampling = &profiling->sampling;
    sampling->frequency = profiling->frequency;
    sampling->attributes_counters = profiling->attribute_counters;
    sampling->sharing = profiling->sharing ? sample_memory(streams) : NULL;
    profiling->digest.finds_users = study_of(session->options) &&
                                    session->recording->locality.nodes->len > 1 &&
                                    insn_load(NATIVE_ISA, false, NULL);
    if (sample_cpu(streams, error))
        sampling->sees_faults = time_faults(streams);
    if (sampling->sees_faults)
        count_faults(streams);
    if (profiling->attribute_counters)
        session->sampling = (EvlistOptions){.per_cpu = true,
                                            .prepare_sampling = prepare_counter,
                                            .sampling_opened = counter_opened,
                                            .sampler = streams};
    return streams;
}

int streams_steady(const Streams *streams)
{
    return streams->steady;
}

void streams_free(Streams *streams)
{
    pace_free(streams->pace);
    if (storm_rages(streams->storm))
        slice_be_prompt(false);
    storm_watch_free(streams->storm);
    g_rand_free(streams->chance);
    g_array_unref(streams->throttled);
    g_array_unref(streams->roles);
    g_array_unref(streams->fault_counters);
    g_array_unref(streams->counter_streams);
    g_free(streams);
}

static void add_copy(Streams *streams, const Record *record, int role, uint64_t period)
{
    Batch *batch = &streams->profiling->batch;
    Record copy = *record;
    copy.sample.stream = role;
    copy.sample.period = period;
    copy.detail = NULL;
    batch->bytes += sizeof copy;
    g_array_append_val(batch->records, copy);
}

static void attribute_fault(Streams *streams, const Record *record)
{
    FOR_EACH (FaultCounter, served, streams->fault_counters) {
        const Event *event = event_of(streams, served->counter);
        if (served->stream == record->sample.stream &&
            !(record->sample.in_kernel ? event->exclude_kernel : event->exclude_user))
            add_copy(streams, record, STREAM_COUNTERS + (int)served->counter, 1);
    }
}

static int role_of(const Streams *streams, unsigned stream)
{
    return stream < streams->roles->len ? *AT(int, streams->roles, stream) : ROLE_NONE;
}

int streams_take_sample(Streams *streams, Record *record)
{
    Sampling *sampling = &streams->profiling->sampling;
    int role = role_of(streams, record->sample.stream);
    double weight = storm_see(streams->storm, record, role == STREAM_CPU);
    attribute_fault(streams, record);
    sampling->overhead.samples += role == STREAM_CPU;
    sampling->overhead.faults += role == ROLE_FAULT_BEGINS;
    streams->faults.timed += role == ROLE_FAULT_BEGINS;
    if (role == ROLE_FAULT_COUNT) {
        streams->faults.counted++;
        record->sample.period = (uint64_t)(weight * FAULTS_A_COUNT);
        return streams->faults.rests ? role : ROLE_NONE;
    }
    if (role != STREAM_CPU && role != STREAM_USER_CLOCK)
        return role;
    if (weight == 0)
        return ROLE_NONE;
    bool fast = record->sample.stream == streams->fast;
    if (!pace_keeps(streams->pace, record,
                    fast                 ? PACE_FAST
                    : role == STREAM_CPU ? PACE_STEADY
                                         : PACE_STEADY_CLOCK))
        return ROLE_NONE;
    if (fast && !sampling->sees_kernel && g_str_equal(sampling->event, "cycles"))
        add_copy(streams, record, STREAM_USER_CLOCK, 0);
    record->sample.period = (uint64_t)(weight * (double)record->sample.period);
    return role;
}

static void note_throttle(Streams *streams, int role)
{
    GArray *throttled = streams->throttled;
    unsigned counter = role - STREAM_COUNTERS;
    FOR_EACH (unsigned, known, throttled)
        if (*known == counter)
            return;
    if (role >= STREAM_COUNTERS)
        g_array_append_val(throttled, counter);
}

bool streams_see(Streams *streams, const Record *record)
{
    double weight = storm_see(streams->storm, record, false);
    if (record->kind == RECORD_THROTTLE)
        note_throttle(streams, role_of(streams, record->sample.stream));
    pace_see(streams->pace, record);
    return weight > 0 || record->kind > RECORD_SWITCH_OUT;
}

/* A thread that is forked just then can miss the change, so it is made twice. */
static void keep_pace(Streams *streams, uint64_t now)
{
    enum { CONFIRM_NS = 5000000 };
    Tracer *tracer = streams->session->tracer;
    PaceOrder order = pace_next_order(streams->pace);
    if (order.steady_ns)
        tracer_set_period(tracer, streams->steady, order.steady_ns);
    if (order.fast_ns)
        tracer_set_period(tracer, streams->fast, order.fast_ns);
    /* Scripts' frames cannot be read at the fast one's rate. */
    order.fast &= !streams->profiling->scripts || !scripts_prevail(streams->profiling->scripts);
    order.fast &= !storm_rages(streams->storm);
    bool ready = tracer_expect_flood(tracer, order.fast);
    order.fast &= ready || streams->is_fast;
    bool changes = order.fast != streams->is_fast;
    if (streams->fast < 0 || !(changes || (streams->confirm_at && now >= streams->confirm_at)))
        return;
    if (changes && !order.fast)
        pace_mark_fast(streams->pace, false, now_ns());
    tracer_pause(tracer, streams->fast, !order.fast);
    if (changes && order.fast)
        pace_mark_fast(streams->pace, true, now_ns());
    streams->is_fast = order.fast;
    streams->confirm_at = changes ? now + CONFIRM_NS : 0;
}

static void pause_role(Streams *streams, int role, bool paused)
{
    for (unsigned stream = 0; stream < streams->roles->len; stream++)
        if (*AT(int, streams->roles, stream) == role && (int)stream != streams->fast)
            tracer_pause(streams->session->tracer, (int)stream, paused);
}

/* Returns whether it has opened a window. */
static bool weather_storm(Streams *streams, uint64_t now)
{
    Session *session = streams->session;
    StormOrder order =
        storm_next_order(streams->storm, now, streams->may_storm && !streams->is_fast);
    if (order != STORM_WAIT) {
        bool pauses = streams->is_paused = order == STORM_PAUSE;
        uint64_t began = now_ns(), cpu_ns = own_cpu_ns();
        if (streams->faults.rests)
            pause_role(streams, ROLE_FAULT_COUNT, pauses);
        tracer_pause(session->tracer, TRACER_SWITCHES, pauses);
        pause_role(streams, STREAM_USER_CLOCK, pauses);
        pause_role(streams, STREAM_CPU, pauses);
        Record turn;
        if (storm_order_done(streams->storm, began, now_ns(), own_cpu_ns() - cpu_ns, &turn))
            tracer_inject(session->tracer, &turn);
    }
    bool rages = storm_rages(streams->storm);
    /* The poller must learn of a change at once. */
    session_wake_by(session, rages != (session->storm_hz > 0) ? now : storm_due(streams->storm));
    /* A look that had to wait for a CPU would find the threads blocked too often. */
    if (rages != (session->storm_hz > 0))
        slice_be_prompt(rages);
    session->window_due = streams->is_paused ? storm_due(streams->storm) : 0;
    session->storm_hz = rages ? MAX(storm_rate(streams->storm), 1) : 0;
    return rages && order == STORM_RESUME;
}

/* In such an order that each fault that is seen to begin is seen to end. */
static void pace_faults(Streams *streams, uint64_t now)
{
    FaultPace *pace = &streams->faults;
    if (streams->fault_count < 0)
        return;
    if (fault_pace_changes(pace, now, storm_rages(streams->storm), streams->chance)) {
        pause_role(streams, pace->rests ? ROLE_FAULT_BEGINS : ROLE_FAULT_ENDS, pace->rests);
        pause_role(streams, pace->rests ? ROLE_FAULT_ENDS : ROLE_FAULT_BEGINS, pace->rests);
        pause_role(streams, ROLE_FAULT_COUNT, !pace->rests || streams->is_paused);
        streams->profiling->sampling.counts_faults = true;
    }
    session_wake_by(streams->session, pace->rests ? 0 : pace->due);
}

bool streams_tick(Streams *streams, uint64_t now)
{
    Overhead *overhead = &streams->profiling->sampling.overhead;
    uint64_t in_storms, turns = streams->session->storm_turns;
    storm_totals(streams->storm, &overhead->switches, &in_storms);
    overhead->untraced_switches = turns - MIN(in_storms, turns);
    keep_pace(streams, now);
    pace_faults(streams, now);
    return weather_storm(streams, now);
}

void streams_read(Streams *streams)
{
    if (streams->profiling->attribute_counters)
        mark_throttled(streams->session, streams->throttled);
    g_array_set_size(streams->throttled, 0);
}
