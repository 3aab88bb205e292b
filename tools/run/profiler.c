/* Opens the sampling events, and hands all records to the digest. */
#include "tools/run/profiler.h"

#include "events/kernel/perf.h"
#include "events/kernel/pmu.h"
#include "events/kernel/storage.h"
#include "events/model/each.h"
#include "events/sample/sighting.h"
#include "events/symbol/registers.h"
#include "tools/run/memorysource.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    BATCH_NS = 25000000,
    PROGRESS_NS = 250000000,
    CHECKPOINT_NS = 500000000,
    LIMITED_CHECKPOINT_NS = 100000000
};
enum { BATCH_BYTES = 2 << 20, MAX_QUEUED_BYTES = 32 << 20, FLOOD_HZ = 16000 };
/* A record holds at most 64 KiB. The kernel reserves all of this for each sample, but copies only
 * what the thread has. */
enum { DEEP_STACK_BYTES = 62 << 10, ROOMY_RING_BYTES = 4 << 20 };

/* A counter whose events are all in one of the streams that time faults. */
typedef struct {
    int stream;
    unsigned counter;
} FaultCounter;

typedef struct {
    Session *session;
    Profiling *profiling;
    GArray *roles;           /* by the tracer's stream */
    GArray *counter_streams; /* by counter */
    GArray *fault_counters;
    GArray *disks_before;
    uint64_t throttled_before;
    uint64_t next_batch, next_checkpoint, next_progress;
    bool behind;
    uint64_t window_start, window_switches;
    bool faults_paused;
} Profiler;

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

static bool wants_rings(const Session *session, TracerOptions *options)
{
    options->switches = options->maps = true;
    options->ring_bytes = ring_bytes(session) * (session->options->profiling->trace_io ? 4 : 1);
    options->least_ring_bytes = 4 * STACK_BYTES;
    return true;
}

static void set_role(Profiler *profiler, int stream, int role)
{
    while ((int)profiler->roles->len <= stream)
        g_array_append_val(profiler->roles, (int){ROLE_NONE});
    *AT(int, profiler->roles, stream) = role;
}

static bool add_stream(Profiler *profiler, struct perf_event_attr attr, int role)
{
    attr.exclude_kernel = attr.exclude_hv = !profiler->profiling->batch.sampling.sees_kernel;
    attr.sample_type |= PERF_SAMPLE_IP;
    int stream = tracer_sample(profiler->session->tracer, attr);
    if (stream >= 0)
        set_role(profiler, stream, role);
    return stream >= 0;
}

static struct perf_event_attr clock_attr(unsigned frequency)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = 1000000000 / frequency};
}

static bool sample_stacks(Profiler *profiler, struct perf_event_attr attr)
{
    Sampling *sampling = &profiler->profiling->batch.sampling;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user =
        g_strcmp0(sampling->sharing, "clock") == 0 ? registers_full_mask() : registers_perf_mask();
    attr.sample_stack_user = stack_bytes(profiler->session);
    struct perf_event_attr with_kernel = attr;
    with_kernel.sample_type |= PERF_SAMPLE_CALLCHAIN;
    with_kernel.exclude_callchain_user = 1;
    sampling->sees_kernel = true;
    if (add_stream(profiler, with_kernel, STREAM_CPU))
        return true;
    sampling->sees_kernel = false;
    return add_stream(profiler, attr, STREAM_CPU);
}

static bool sample_cpu(Profiler *profiler, GError **error)
{
    Profiling *profiling = profiler->profiling;
    Sampling *sampling = &profiling->batch.sampling;
    struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                     .config = PERF_COUNT_HW_CPU_CYCLES,
                                     .freq = 1,
                                     .sample_freq = profiling->frequency,
                                     .sample_type = PERF_SAMPLE_PERIOD};
    /* Pinned, or it would take turns with the counters, and miss its share of the samples. */
    cycles.pinned = 1;
    /* On a hybrid a cycle stands for more time on one kind of core than on the other. */
    sampling->event = "cycles";
    if (profiling->cycles_count && pmu_cores()->len == 1 && sample_stacks(profiler, cycles))
        return sampling->sees_kernel ||
               add_stream(profiler, clock_attr(profiling->frequency), STREAM_USER_CLOCK) ||
               perf_fail_open(error);
    sampling->event = "task-clock";
    return sample_stacks(profiler, clock_attr(profiling->frequency)) || perf_fail_open(error);
}

static const Event *event_of(const Profiler *profiler, unsigned counter)
{
    return &AT(Counter, profiler->session->recording->plan->counters, counter)->event;
}

static bool is_kernels_own(const Event *event)
{
    return event->kind == EVENT_SOFTWARE && event->type == PERF_TYPE_SOFTWARE;
}

static bool add_fault_stream(Profiler *profiler, struct perf_event_attr attr, int role)
{
    if (!add_stream(profiler, attr, role))
        return false;
    for (unsigned i = 0; i < profiler->counter_streams->len; i++) {
        const Event *event = event_of(profiler, i);
        FaultCounter served = {(int)profiler->roles->len - 1, i};
        if (profiler->profiling->attribute_counters && is_kernels_own(event) &&
            event->config == attr.config)
            g_array_append_val(profiler->fault_counters, served);
    }
    return true;
}

/* The first event fires as a fault begins, and one of the others as it ends. */
static bool time_faults(Profiler *profiler)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS_MIN, .sample_period = 1};
    bool ok = add_fault_stream(profiler, attr, ROLE_FAULT_ENDS);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
    ok = ok && add_fault_stream(profiler, attr, ROLE_FAULT_ENDS);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_type = PERF_SAMPLE_ADDR;
    return ok && add_fault_stream(profiler, attr, ROLE_FAULT_BEGINS);
}

static bool prepare_counter(void *state, unsigned counter, struct perf_event_attr *attr)
{
    Profiler *profiler = state;
    const Event *event = event_of(profiler, counter);
    FOR_EACH (FaultCounter, served, profiler->fault_counters)
        if (served->counter == counter)
            return false;
    if (event->kind == EVENT_UNCORE || event->constraint.follower || event_is_clock(event))
        return false;
    /* These come in bursts, which a period that adapts to the past would miss. */
    attr->freq = !is_kernels_own(event);
    attr->sample_period = attr->freq ? profiler->profiling->frequency : 1;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
    int stream = tracer_new_stream(profiler->session->tracer, attr);
    set_role(profiler, stream, STREAM_COUNTERS + (int)counter);
    *AT(int, profiler->counter_streams, counter) = stream;
    return true;
}

static void counter_opened(void *state, unsigned counter, int fd, int cpu)
{
    Profiler *profiler = state;
    tracer_join(profiler->session->tracer, *AT(int, profiler->counter_streams, counter), fd, cpu);
}

static const char *sample_memory(Profiler *profiler)
{
    g_autoptr(GArray) streams = ARRAY_OF(int);
    const char *source =
        memory_source_open(profiler->session->tracer, profiler->profiling->frequency, streams);
    FOR_EACH (int, stream, streams)
        set_role(profiler, *stream, ROLE_MEMORY);
    return source ?: "clock";
}

static void *open_profiler(Session *session, GError **error)
{
    Profiling *profiling = session->options->profiling;
    Profiler *profiler = g_new0(Profiler, 1);
    profiler->session = session;
    profiler->profiling = profiling;
    profiler->roles = ARRAY_OF(int);
    profiler->fault_counters = ARRAY_OF(FaultCounter);
    profiler->counter_streams =
        g_array_set_size(ARRAY_OF(int), session->recording->plan->counters->len);
    Sampling *sampling = &profiling->batch.sampling;
    sampling->frequency = profiling->frequency;
    sampling->attributes_counters = profiling->attribute_counters;
    sampling->sharing = profiling->sharing ? sample_memory(profiler) : NULL;
    profiling->batch.cache_line = machine_line_bytes(session->recording->machine);
    if (sample_cpu(profiler, error))
        sampling->sees_faults = time_faults(profiler);
    if (profiling->attribute_counters)
        session->sampling = (BankOptions){.per_cpu = true,
                                          .prepare_sampling = prepare_counter,
                                          .sampling_opened = counter_opened,
                                          .sampler = profiler};
    return profiler;
}

static int first_pid(const Session *session)
{
    const Target *target = session->options->target;
    return target->kind == TARGET_PIDS ? *AT(int, target->pids, 0) : session->child->pid;
}

static bool start_profiler(void *state, G_GNUC_UNUSED GError **error)
{
    Profiler *profiler = state;
    Profiling *profiling = profiler->profiling;
    const Target *target = profiler->session->options->target;
    /* A command has not started yet, so it can wait. */
    bool flood_ahead =
        target->kind == TARGET_COMMAND && profiling->frequency * target->cpus->len > FLOOD_HZ;
    profiling->digest = digest_start(profiling->slot, target->pids,
                                     flood_ahead && profiling->batch.sampling.sees_kernel);
    profiling->batch.records = ARRAY_OF(Record);
    profiler->disks_before = storage_use();
    profiler->throttled_before = quota_throttled_ns(first_pid(profiler->session));
    return true;
}

static size_t detail_bytes(const Record *record)
{
    if (!record->detail)
        return 0;
    if (record->kind == RECORD_SAMPLE)
        return ((const SampleDetail *)record->detail)->stack_size;
    return record->kind == RECORD_SIGHTING ? ((const Sighting *)record->detail)->stack_size : 0;
}

static void attribute_fault(Profiler *profiler, const Record *record)
{
    Batch *batch = &profiler->profiling->batch;
    FOR_EACH (FaultCounter, served, profiler->fault_counters) {
        const Event *event = event_of(profiler, served->counter);
        if (served->stream != record->sample.stream ||
            (record->sample.in_kernel ? event->exclude_kernel : event->exclude_user))
            continue;
        Record copy = *record;
        copy.sample.stream = STREAM_COUNTERS + (int)served->counter;
        copy.sample.period = 1;
        copy.detail = NULL;
        batch->bytes += sizeof copy;
        g_array_append_val(batch->records, copy);
    }
}

static void take_record(void *state, Record *record)
{
    Profiler *profiler = state;
    Batch *batch = &profiler->profiling->batch;
    profiler->window_switches += record->kind == RECORD_SWITCH_OUT;
    batch->sampling.throttles += record->kind == RECORD_THROTTLE;
    if (record->thread < 0 || record->kind == RECORD_LOST)
        return;
    Record copy = *record;
    if (record->kind == RECORD_SAMPLE) {
        unsigned stream = record->sample.stream;
        copy.sample.stream =
            stream < profiler->roles->len ? *AT(int, profiler->roles, stream) : ROLE_NONE;
        if (copy.sample.stream == ROLE_NONE)
            return;
        attribute_fault(profiler, record);
    }
    /* Memory is bounded by giving up callers, not samples. */
    if (profiler->behind && record->kind == RECORD_SAMPLE && record->detail) {
        copy.detail = NULL;
        recording_warn(profiler->session->recording,
                       "unwinding fell behind, so some samples have no callers; lower -F");
    } else {
        record->detail = NULL;
    }
    batch->bytes += sizeof copy + detail_bytes(&copy);
    g_array_append_val(batch->records, copy);
    /* A binary must be opened while it is still the one that was mapped. */
    if (record->kind == RECORD_MAP || batch->bytes > BATCH_BYTES)
        profiler->next_batch = 0;
}

static void submit(Profiling *profiling)
{
    digest_submit(profiling->digest, profiling->batch);
    profiling->batch.records = ARRAY_OF(Record);
    profiling->batch.bytes = 0;
    profiling->batch.snapshot = NULL;
}

static void update_batch(Profiler *profiler, uint64_t now)
{
    const Session *session = profiler->session;
    Batch *batch = &profiler->profiling->batch;
    batch->start_ns = session->start_ns;
    batch->now_ns = session_time(session, now);
    batch->sampling.lost = session->lost;
    batch->sampling.overflowed = session->overflowed;
}

/* The kernel loads each event at each switch, so those that time faults rest during a storm of
 * switches. */
static void weigh_fault_timing(Profiler *profiler, uint64_t now)
{
    enum { WINDOW_NS = 50000000, STORM_HZ = 30000 };
    if (now - profiler->window_start < WINDOW_NS)
        return;
    double rate = (double)profiler->window_switches * 1e9 / (double)(now - profiler->window_start);
    bool storm = rate > (profiler->faults_paused ? STORM_HZ / 2.0 : STORM_HZ) &&
                 profiler->fault_counters->len == 0;
    profiler->window_start = now;
    profiler->window_switches = 0;
    if (storm == profiler->faults_paused)
        return;
    profiler->faults_paused = storm;
    for (unsigned stream = 0; stream < profiler->roles->len; stream++) {
        int role = *AT(int, profiler->roles, stream);
        if (role == ROLE_FAULT_BEGINS || role == ROLE_FAULT_ENDS)
            tracer_pause(profiler->session->tracer, (int)stream, storm);
    }
    recording_warn(profiler->session->recording,
                   "page faults were not timed while threads switched over 30,000 times a second; "
                   "their time then is in SYS and SLP");
}

static void tick_profiler(void *state, uint64_t now)
{
    Profiler *profiler = state;
    Profiling *profiling = profiler->profiling;
    Session *session = profiler->session;
    update_batch(profiler, now);
    weigh_fault_timing(profiler, now);
    if (now < profiler->next_batch)
        return;
    profiler->next_batch = now + BATCH_NS;
    if (now >= profiler->next_checkpoint) {
        profiler->next_checkpoint =
            now + (profiling->max_bytes ? LIMITED_CHECKPOINT_NS : CHECKPOINT_NS);
        profiling->batch.snapshot = snapshot_new(session->recording, &profiling->cursor);
        snapshot_cut_short(profiling->batch.snapshot, profiling->batch.now_ns);
    }
    submit(profiling);

    DigestStatus status = digest_status(profiling->digest);
    profiler->behind = status.queued_bytes > MAX_QUEUED_BYTES;
    if (status.failed || (profiling->max_bytes && status.file_bytes >= profiling->max_bytes)) {
        session->stop_collecting = true;
        session->recording->end_cause = status.failed ? END_CUT_SHORT : END_SIZE_LIMIT;
    }
    if (profiling->on_progress && now >= profiler->next_progress) {
        profiler->next_progress = now + PROGRESS_NS;
        profiling->on_progress((double)profiling->batch.now_ns / 1e9, status);
    }
}

static GArray *disk_use_since(const GArray *before)
{
    g_autoptr(GArray) after = storage_use();
    GArray *used = ARRAY_OF(DeviceUse);
    FOR_EACH (DeviceUse, end, after) {
        FOR_EACH (DeviceUse, start, before) {
            DeviceUse use = {end->name,
                             end->reads - start->reads,
                             end->writes - start->writes,
                             end->read_bytes - start->read_bytes,
                             end->write_bytes - start->write_bytes,
                             end->busy_ns - start->busy_ns};
            if (start->name == end->name && (use.reads || use.writes))
                g_array_append_val(used, use);
        }
    }
    return used;
}

static void read_profiler(void *state, bool last)
{
    Profiler *profiler = state;
    const Session *session = profiler->session;
    Batch *batch = &profiler->profiling->batch;
    if (!last)
        return;
    batch->last = true;
    batch->devices = disk_use_since(profiler->disks_before);
    uint64_t throttled = quota_throttled_ns(first_pid(session));
    batch->sampling.quota_throttled_ns = throttled - MIN(throttled, profiler->throttled_before);
    if (session->attachment->on_exec && !*AT(Thread, session->recording->threads, 0)->name)
        recording_warn(session->recording, "%s, so nothing was sampled", set_uid_reason()->cause);
    if (batch->sampling.throttles)
        recording_warn(session->recording, "the kernel throttled sampling; lower -F");
}

static void close_profiler(void *state)
{
    Profiler *profiler = state;
    g_array_unref(profiler->roles);
    g_array_unref(profiler->fault_counters);
    g_array_unref(profiler->counter_streams);
    g_clear_pointer(&profiler->disks_before, g_array_unref);
    g_free(profiler);
}

const Collector profile_collector = {wants_rings,   open_profiler, start_profiler, take_record,
                                     tick_profiler, read_profiler, close_profiler};

void profiling_add_transfer(Session *session, int pid, int tid, const TransferDetail *detail)
{
    Record record = {.time = session->start_ns + session->options->profiling->batch.now_ns,
                     .kind = RECORD_TRANSFER,
                     .pid = pid,
                     .tid = tid,
                     .detail = g_memdup2(detail, sizeof *detail)};
    threads_follow(session, &record);
    if (record.thread >= 0)
        g_array_append_val(session->options->profiling->batch.records, record);
    else
        g_free(record.detail);
}

bool profiling_finish(Profiling *profiling, const Recording *recording, GError **error)
{
    if (!profiling->digest)
        return true;
    if (profiling->batch.last)
        profiling->batch.snapshot = snapshot_new(recording, &profiling->cursor);
    digest_submit(profiling->digest, profiling->batch);
    return digest_finish(g_steal_pointer(&profiling->digest), error);
}
