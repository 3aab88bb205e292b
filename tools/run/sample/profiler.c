/* Hands all records to the digest, in batches. */
#include "tools/run/sample/profiler.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/names.h"
#include "events/kernel/clock.h"
#include "events/kernel/storage.h"
#include "events/kernel/sysfile.h"
#include "events/sample/wait_sample.h"
#include "tools/run/sample/price.h"
#include "tools/run/sample/scripts.h"
#include "tools/run/sample/streams.h"
#include "tools/source/binaries.h"
#include "tools/source/live.h"

#include <sys/mman.h>

enum {
    BATCH_NS = 25000000,
    PROGRESS_NS = 250000000,
    CHECKPOINT_NS = 500000000,
    LIMITED_CHECKPOINT_NS = 100000000
};
enum { BATCH_BYTES = 2 << 20, MAX_QUEUED_BYTES = 32 << 20, FLOOD_HZ = 16000 };
typedef struct {
    Session *session;
    Profiling *profiling;
    Streams *streams;
    GArray *disks_before;
    GArray *pids;  /* that ran at the start; NULL for a command */
    int quota_pid; /* whose cgroup's quota is watched; 0: none */
    uint64_t throttled_before, own_before_ns;
    uint64_t next_batch, next_progress;
    bool behind;

} Profiler;

static void *open_profiler(Session *session, GError **error)
{
    Profiling *profiling = session->options->profiling;
    Profiler *profiler = g_new0(Profiler, 1);
    profiler->session = session;
    profiler->profiling = profiling;
    profiler->streams = streams_open(session, error);
    profiling->digest.cache_line = machine_line_bytes(session->recording->machine);
    return profiler;
}

static GArray *running_pids(const Session *session)
{
    const Target *target = session->options->target;
    if (target_is_tasks(target))
        return target->pids ? g_array_ref(target->pids) : NULL;
    GArray *pids = idlist_new();
    FOR_EACH (Thread, thread, session->recording->threads)
        idlist_add(pids, thread->pid);
    return pids;
}

static void watch_quota(Profiler *profiler, int pid)
{
    if (profiler->quota_pid || profiler->session->options->target->kind == TARGET_CPUS)
        return;
    profiler->quota_pid = pid;
    profiler->throttled_before = quota_throttled_ns(pid);
}

static bool start_profiler(void *state, G_GNUC_UNUSED GError **error)
{
    Profiler *profiler = state;
    Profiling *profiling = profiler->profiling;
    const Target *target = profiler->session->options->target;
    /* A command has not started yet, so it can wait. */
    bool flood_ahead =
        target->kind == TARGET_COMMAND && profiling->frequency * target->cpus->len > FLOOD_HZ;
    const Sampling *sampling = &profiling->sampling;
    profiler->pids = running_pids(profiler->session);
    RecordSource *source =
        live_source_new(profiler->pids, flood_ahead && sampling->sees_kernel, profiling->stash);
    if (!profiling->no_runtimes) {
        profiling->scripts = scripts_new(profiler->session, streams_steady(profiler->streams),
                                         profiling->kept_stream);
        binaries_weave(source, scripts_looks(profiling->scripts));
    }
    profiling->digest.pids = profiler->pids;
    profiling->digester =
        digester_start(digest_new(source, sampling, &profiling->digest, profiling->slot));
    profiling->batch.records = ARRAY_OF(Record);
    profiler->disks_before = storage_use();
    profiler->own_before_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (!profiler->pids || profiler->pids->len)
        watch_quota(profiler,
                    profiler->pids ? *AT(int, profiler->pids, 0) : profiler->session->child->pid);
    return true;
}

static size_t detail_bytes(const Record *record)
{
    if (!record->detail)
        return 0;
    if (record->kind == RECORD_SAMPLE)
        return ((const SampleDetail *)record->detail)->stack_size;
    return record->kind == RECORD_WAIT_SAMPLE ? ((const WaitSample *)record->detail)->stack_size
                                              : 0;
}

static void take_record(void *state, Record *record)
{
    Profiler *profiler = state;
    Batch *batch = &profiler->profiling->batch;
    if (record->kind != RECORD_SAMPLE && !streams_see(profiler->streams, record))
        return;
    profiler->profiling->sampling.throttles += record->kind == RECORD_THROTTLE;
    if ((record->thread < 0 && record->kind != RECORD_STORM) || record->kind == RECORD_LOST)
        return;
    if (record->joins)
        watch_quota(profiler, record->pid);
    Record copy = *record;
    if (record->kind == RECORD_SAMPLE) {
        copy.sample.stream = streams_take_sample(profiler->streams, &copy);
        if (copy.sample.stream == ROLE_NONE)
            return;
    }
    if (profiler->profiling->scripts)
        scripts_see(profiler->profiling->scripts, &copy);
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
    if ((record->kind == RECORD_MAP && ((const MapDetail *)copy.detail)->prot & PROT_EXEC) ||
        batch->bytes > BATCH_BYTES)
        profiler->next_batch = 0;
}

static void submit(Profiling *profiling)
{
    profiling->batch.sampling = profiling->sampling;
    digester_submit(profiling->digester, profiling->batch);
    profiling->batch.records = ARRAY_OF(Record);
    profiling->batch.bytes = 0;
    profiling->batch.snapshot = NULL;
    profiling->batch.region_spans = profiling->batch.devices = NULL;
    profiling->batch.copies = false;
}

static void update_batch(Profiler *profiler, uint64_t now)
{
    const Session *session = profiler->session;
    Batch *batch = &profiler->profiling->batch;
    batch->start_ns = session->start_ns;
    batch->now_ns = session_time(session, now);
    profiler->profiling->sampling.lost = session->lost;
    profiler->profiling->sampling.overflowed = session->overflowed;
}

/* A window is written whole each time. */
static Snapshot *take_snapshot(Profiling *profiling, const Recording *recording)
{
    return snapshot_new(recording, profiling->digest.window.keep_ns ? &(SnapshotCursor){0}
                                                                    : &profiling->cursor);
}

static void update_overhead(Profiler *profiler)
{
    Overhead *overhead = &profiler->profiling->sampling.overhead;
    overhead->elapsed_ns = profiler->profiling->batch.now_ns;
    overhead->own_ns = clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) - profiler->own_before_ns;
}

static void tick_profiler(void *state, uint64_t now)
{
    Profiler *profiler = state;
    Profiling *profiling = profiler->profiling;
    Session *session = profiler->session;
    update_batch(profiler, now);
    if (profiling->scripts)
        scripts_tick(profiling->scripts);
    /* The digest would take a CPU from the program just while it is being sampled. */
    if (streams_tick(profiler->streams, now))
        return;
    if (now < profiler->next_batch && now < profiling->next_checkpoint)
        return;
    profiler->next_batch = now + BATCH_NS;
    if (now >= profiling->next_checkpoint) {
        profiling->next_checkpoint =
            session->options->keep_ns
                ? G_MAXUINT64
                : now + (profiling->max_bytes ? LIMITED_CHECKPOINT_NS : CHECKPOINT_NS);
        update_overhead(profiler);
        profiling->batch.snapshot = take_snapshot(profiling, session->recording);
        snapshot_cut_short(profiling->batch.snapshot, profiling->batch.now_ns);
    }
    submit(profiling);

    DigestStatus status = digester_status(profiling->digester);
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
            DeviceUse use = device_use_since(end, start);
            if (start->name == end->name && (use.reads || use.writes))
                g_array_append_val(used, use);
        }
    }
    return used;
}

/* The burst with which sampling on cycles begins in each thread can be throttled at any -F. */
static bool is_too_fast(const Sampling *sampling)
{
    return sampling->throttles &&
           (!g_str_equal(sampling->event, "cycles") ||
            2 * (long)sampling->frequency >=
                sysfile_number(0, "/proc/sys/kernel/perf_event_max_sample_rate"));
}

static void read_profiler(void *state, bool last)
{
    Profiler *profiler = state;
    Session *session = profiler->session;
    Batch *batch = &profiler->profiling->batch;
    streams_read(profiler->streams);
    profiler->profiling->sampling.escaped |= session->unseen;
    if (session->unseen)
        recording_warn(session->recording, "%s, so nothing was sampled", set_uid_reason()->cause);
    if (!last && !session->options->keep_ns)
        return;
    /* A window begins and ends with an interval, so it needs the totals at each. */
    profiler->profiling->next_checkpoint = 0;
    batch->last = last;
    batch->age = names_next_age(); /* the other collectors have just renewed theirs */
    update_overhead(profiler);
    batch->copies |= session->wants_copy;
    session->wants_copy = false;
    g_clear_pointer(&batch->devices, g_array_unref);
    batch->devices = disk_use_since(profiler->disks_before);
    uint64_t throttled = profiler->quota_pid ? quota_throttled_ns(profiler->quota_pid) : 0;
    profiler->profiling->sampling.quota_throttled_ns =
        throttled - MIN(throttled, profiler->throttled_before);
    if (is_too_fast(&profiler->profiling->sampling))
        recording_warn(session->recording, "the kernel throttled sampling; lower -F");
}

static void close_profiler(void *state)
{
    Profiler *profiler = state;
    g_clear_pointer(&profiler->profiling->scripts, scripts_free);
    streams_free(profiler->streams);
    g_clear_pointer(&profiler->disks_before, g_array_unref);
    g_clear_pointer(&profiler->pids, g_array_unref);
    g_free(profiler);
}

const Collector profile_collector = {streams_want,  open_profiler, start_profiler, take_record,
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

bool profiling_has_all(const Session *session)
{
    const RunOptions *options = session->options;
    return !options->keep_ns || options->profiling->batch.now_ns < options->keep_ns;
}

bool profiling_finish(Profiling *profiling, const Recording *recording, GError **error)
{
    if (!profiling->digester)
        return true;
    if (profiling->batch.last)
        profiling->batch.snapshot = take_snapshot(profiling, recording);
    if (profiling->batch.last && profiling->prices)
        price_overhead(&profiling->sampling.overhead, &profiling->sampling);
    profiling->batch.sampling = profiling->sampling;
    digester_submit(profiling->digester, profiling->batch);
    return digester_finish(g_steal_pointer(&profiling->digester), error);
}
