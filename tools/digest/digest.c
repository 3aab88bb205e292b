#include "tools/digest/digest.h"

#include "events/base/each.h"
#include "events/base/names.h"
#include "events/sample/wait_sample.h"
#include "tools/digest/accesses.h"
#include "tools/digest/compactor.h"
#include "tools/digest/kept.h"
#include "tools/digest/storms.h"
#include "tools/digest/timeline.h"
#include "tools/digest/touches.h"
#include "tools/digest/waits.h"
#include "tools/digest/wakers.h"

enum { TALLY_SLOTS = 251, TALLY_NS = 10000000 };

struct Digest {
    RecordSource *source;
    LoadMeter *meter;
    StoreSlot *slot;
    Store *store;
    GError *error;
    Profile *profile;
    Stacks *stacks;
    Waits *waits;
    Timeline *timeline;
    Kept *kept;
    Window *window; /* in place of the store, with --keep */
    Wakers *wakers;
    Storms *storms;
    Compactor *compactor; /* or NULL */
    Accesses *accesses;   /* only with --sharing, or for NUMA */
    Touches *touches;     /* only for NUMA */
    bool decodes_accesses;
    uint64_t sharing_samples;
    GHashTable *live_threads; /* pid -> how many */
    bool attached, is_import;
    uint64_t samples, file_bytes;
    uint64_t least_cycles;         /* that a sample stands for; 0 on the clock */
    GArray *carried_cycles;        /* by thread */
    unsigned tallies[TALLY_SLOTS]; /* where in the profile's samples an equal one may be */
};

static int add_live_threads(Digest *digest, int pid, int change)
{
    int count =
        GPOINTER_TO_INT(g_hash_table_lookup(digest->live_threads, GINT_TO_POINTER(pid))) + change;
    if (count > 0)
        g_hash_table_insert(digest->live_threads, GINT_TO_POINTER(pid), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(digest->live_threads, GINT_TO_POINTER(pid));
    return count;
}

/* An event that is sampled each time would otherwise take a row each time. */
static bool add_to_recent(Digest *digest, const Sample *sample)
{
    GArray *samples = digest->profile->samples;
    unsigned *slot =
        &digest->tallies[(sample->stack * 31 + sample->thread * 7 + sample->stream) % TALLY_SLOTS];
    Sample *recent = *slot < samples->len ? AT(Sample, samples, *slot) : NULL;
    if (recent && recent->stack == sample->stack && recent->thread == sample->thread &&
        recent->stream == sample->stream && sample->time_ns - recent->time_ns < TALLY_NS) {
        recent->period++;
        return true;
    }
    *slot = samples->len;
    return false;
}

/*
 * The kernel finds the period for a frequency by trial, starting from one cycle, in each thread and
 * on each CPU. Those samples come microseconds apart, so their cycles go to the thread's next one.
 */
static bool carry_over(Digest *digest, unsigned thread, uint64_t *cycles)
{
    if (thread >= digest->carried_cycles->len)
        g_array_set_size(digest->carried_cycles, thread + 1);
    uint64_t *carried = AT(uint64_t, digest->carried_cycles, thread);
    *cycles += *carried;
    bool too_few = *cycles < digest->least_cycles;
    *carried = too_few ? *cycles : 0;
    return too_few;
}

static void take_sample(Digest *digest, const Record *record, uint64_t time)
{
    int role = record->sample.stream;
    if (role == ROLE_FAULT_BEGINS) {
        /* A fault on the instruction's own address is for its text. */
        State fault = record->sample.in_kernel                      ? STATE_KFL
                      : record->sample.address == record->sample.ip ? STATE_TFL
                                                                    : STATE_DFL;
        timeline_fault_begins(digest->timeline, record->thread, time, fault);
        if (digest->touches)
            touches_fault_begins(digest->touches, record);
        return;
    }
    if (role == ROLE_FAULT_ENDS) {
        timeline_fault_ends(digest->timeline, record->thread, time);
        if (digest->touches)
            touches_fault_ends(digest->touches, record, time);
        return;
    }
    if (role == ROLE_FAULT_COUNT) {
        timeline_faults_counted(digest->timeline, record->thread, record->sample.period);
        return;
    }
    if (role == ROLE_KEPT_PAGE) {
        kept_add(digest->kept, record, time, stacks_of_sample(digest->stacks, record, true));
        return;
    }
    if (role == ROLE_MEMORY) {
        digest->sharing_samples += !record->sample.in_kernel;
        accesses_add_precise(digest->accesses, record, time);
        return;
    }
    if (role == STREAM_CPU && !record->sample.in_kernel)
        timeline_not_faulting(digest->timeline, record->thread);
    uint64_t period = record->sample.period;
    if (role == STREAM_CPU && carry_over(digest, record->thread, &period))
        return;
    unsigned stack = role == STREAM_USER_CLOCK
                         ? 0
                         : stacks_of_sample(digest->stacks, record, role == STREAM_CPU);
    Sample sample = {time, record->thread, stack, role, record->sample.in_kernel, period};
    if (role >= STREAM_COUNTERS && sample.period == 1 && add_to_recent(digest, &sample))
        return;
    g_array_append_val(digest->profile->samples, sample);
    digest->samples += role == STREAM_CPU;
    if (role == STREAM_CPU)
        wakers_see_sample(digest->wakers, record->thread, time, stack);
    if (role == STREAM_CPU && digest->decodes_accesses && !record->sample.in_kernel) {
        digest->sharing_samples++;
        accesses_add_decoded(digest->accesses, record, time, stack);
    }
}

static void take_imported_sample(Digest *digest, const Record *record, uint64_t time)
{
    /* The idle task has one id on all CPUs. */
    if (record->tid > 0)
        timeline_assume(digest->timeline, record->thread, PHASE_RUNNING);
    Sample sample = {time,
                     record->thread,
                     stacks_of_sample(digest->stacks, record, true),
                     record->sample.stream,
                     record->sample.in_kernel,
                     record->sample.period};
    g_array_append_val(digest->profile->samples, sample);
}

static void take_wait_sample(Digest *digest, const Record *record, uint64_t time)
{
    const WaitSample *wait_sample = record->detail;
    if (digest->attached)
        timeline_assume(digest->timeline, record->thread,
                        wait_sample->runnable ? PHASE_RUNNING : PHASE_BLOCKED);
    if (wait_sample->blocked && wait_sample->blockage.number >= 0)
        timeline_not_faulting(digest->timeline, record->thread);
    if (wait_sample->splits_wait)
        timeline_split_wait(digest->timeline, record->thread, time);
    unsigned wait = wait_sample->blocked ? waits_of_wait_sample(digest->waits, record) : 0;
    if (wait_sample->blocked) {
        timeline_seen_waiting(digest->timeline, record->thread, time, wait);
        wakers_see_wait(digest->wakers, record, time, wait);
    }
    if (!storms_take_look(digest->storms, record, time, wait) && wait_sample->has_runqueue)
        timeline_kernel_totals(digest->timeline, record->thread, time, wait_sample->running_ns,
                               wait_sample->runqueue_ns);
}

static void take_transfer(Digest *digest, const Record *record, uint64_t time)
{
    const TransferDetail *detail = record->detail;
    Transfer transfer = detail->transfer;
    transfer.time_ns = time;
    transfer.thread = record->thread;
    transfer.resource = waits_resource(digest->waits, detail->resource);
    g_array_append_val(digest->profile->transfers, transfer);
}

static void take_record(Digest *digest, const Record *record, uint64_t time)
{
    Timeline *timeline = digest->timeline;
    RecordSource *source = digest->source;
    storms_see(digest->storms, record, time);
    wakers_see(digest->wakers, record, time);
    switch (record->kind) {
    case RECORD_SWITCH_IN:
        storms_see_waker(digest->storms, record->thread, time);
        timeline_enter(timeline, record->thread, time, PHASE_RUNNING, PHASE_BLOCKED);
        break;
    case RECORD_SWITCH_OUT:
        timeline_enter(timeline, record->thread, time,
                       record->preempted ? PHASE_RUNNABLE : PHASE_BLOCKED, PHASE_RUNNING);
        break;
    case RECORD_FORK:
        if (add_live_threads(digest, record->pid, 1) == 1 || !record->joins)
            source->follow(source, record);
        timeline_birth(timeline, record->thread, time);
        break;
    case RECORD_EXIT:
        timeline_enter(timeline, record->thread, time, PHASE_GONE, PHASE_RUNNING);
        if (add_live_threads(digest, record->pid, -1) > 0)
            break;
        source->follow(source, record);
        kept_end(digest->kept, record->pid);
        break;
    case RECORD_EXEC:
        kept_end(digest->kept, record->pid);
        source->follow(source, record);
        g_hash_table_insert(digest->live_threads, GINT_TO_POINTER(record->pid), GINT_TO_POINTER(1));
        timeline_enter(timeline, record->thread, time, PHASE_RUNNING, PHASE_RUNNING);
        break;
    case RECORD_MAP:
        source->follow(source, record);
        break;
    case RECORD_SAMPLE:
        if (digest->is_import && record->sample.stream >= STREAM_COUNTERS)
            take_imported_sample(digest, record, time);
        else
            take_sample(digest, record, time);
        break;
    case RECORD_WAIT_SAMPLE:
        take_wait_sample(digest, record, time);
        break;
    case RECORD_TRANSFER:
        take_transfer(digest, record, time);
        break;
    case RECORD_MEMORY_LOOK:
        kept_check(digest->kept, time);
        g_array_append_val(digest->profile->memory_looks,
                           ((MemoryLook){time, record->thread, record->memory.anonymous,
                                         record->memory.shared, record->memory.reserved}));
        break;
    default:
        break;
    }
    if (record->leaves)
        timeline_enter(timeline, record->thread, time, PHASE_GONE, PHASE_RUNNING);
}

/* The rows of stacks and waits that nothing refers to any more are used again. */
static void forget_unused(Digest *digest, RowMarks *marks, unsigned age)
{
    timeline_mark_waits(digest->timeline, marks->rows[TABLE_WAITS]);
    storms_mark_waits(digest->storms, marks->rows[TABLE_WAITS]);
    kept_mark(digest->kept, window_start(digest->window), marks->rows[TABLE_STACKS]);
    window_mark(digest->window, digest->profile, marks);
    waits_forget(digest->waits, marks->rows[TABLE_WAITS], marks->rows[TABLE_RESOURCES]);
    stacks_forget(digest->stacks, marks->rows[TABLE_STACKS]);
    FOR_EACH (Resource, resource, digest->profile->resources)
        name_renew(resource->name);
    names_forget(age);
}

/* Of what has no spans in the profile yet. */
static GArray *open_spans(const Digest *digest, uint64_t time)
{
    GArray *spans = timeline_open_waits(digest->timeline, time);
    storms_open_spans(digest->storms, time, spans);
    return spans;
}

static void write_window(Digest *digest, const Batch *batch)
{
    window_take(digest->window, digest->profile, batch->now_ns);
    if (!batch->last && !batch->copies && !window_is_due(digest->window, batch->now_ns))
        return;
    g_auto(RowMarks) marks = marks_new(batch->snapshot, digest->profile);
    g_autoptr(GArray) open_waits = open_spans(digest, batch->now_ns);
    if (window_write(digest->window, batch->snapshot, digest->profile, open_waits, batch->copies,
                     &digest->error))
        forget_unused(digest, &marks, batch->age);
    digest->file_bytes = slot_bytes(digest->slot);
}

static void write_checkpoint(Digest *digest, const Batch *batch)
{
    Profile *profile = digest->profile;
    stacks_review(digest->stacks);
    storms_flush(digest->storms, batch->now_ns, batch->last);
    timeline_flush(digest->timeline, batch->now_ns, batch->last);
    kept_check(digest->kept, batch->now_ns);
    if (batch->last)
        kept_end(digest->kept, 0);
    profile->sampling = batch->sampling;
    profile->sampling.sharing_samples = digest->sharing_samples;
    if (digest->meter) {
        g_autoptr(GArray) open = open_spans(digest, batch->now_ns);
        load_meter_feed(digest->meter, profile, open, batch->now_ns);
    }
    if (digest->compactor)
        compactor_prepare(digest->compactor, profile, digest->store, batch->now_ns, batch->last);
    if (batch->devices)
        g_array_append_vals(profile->devices, batch->devices->data, batch->devices->len);
    if (digest->window)
        write_window(digest, batch);
    else if (!digest->store)
        digest->store = slot_fill(digest->slot, batch->snapshot, profile, &digest->error);
    else if (!store_write(digest->store, batch->snapshot, profile, &digest->error))
        store_note_failure(digest->store, digest->error->message);
}

void digest_take(Digest *digest, Batch *batch)
{
    digest->profile->sampling.counts_faults = batch->sampling.counts_faults;
    FOR_EACH (Record, record, batch->records) {
        if (!digest->error)
            take_record(digest, record, record->time - MIN(record->time, batch->start_ns));
        g_free(record->detail);
    }
    if (batch->region_spans && !digest->error)
        g_array_append_vals(digest->profile->region_spans, batch->region_spans->data,
                            batch->region_spans->len);
    if (batch->snapshot && !digest->error)
        write_checkpoint(digest, batch);
    if (batch->snapshot && digest->store)
        digest->file_bytes = store_bytes(digest->store);

    g_array_unref(batch->records);
    g_clear_pointer(&batch->devices, g_array_unref);
    g_clear_pointer(&batch->region_spans, g_array_unref);
    snapshot_free(batch->snapshot);
}

Digest *digest_new(RecordSource *source, const Sampling *sampling, const DigestOptions *options,
                   StoreSlot *slot)
{
    enum { SLOWEST_CORE_HZ = 500000000 };
    Digest *digest = g_new0(Digest, 1);
    digest->source = source;
    digest->meter = options->meter;
    digest->slot = slot;
    digest->profile = profile_new();
    digest->stacks = stacks_new(digest->profile, source);
    digest->waits = waits_new(digest->profile, source, digest->stacks);
    digest->timeline = timeline_new(digest->profile);
    digest->wakers = wakers_new(digest->profile, digest->timeline, sampling->frequency);
    digest->kept = kept_new(digest->profile, source);
    digest->window = options->window.keep_ns ? window_new(&options->window, slot) : NULL;
    digest->storms = storms_new(digest->profile, digest->timeline, digest->wakers);
    digest->compactor =
        slot && !options->keeps_all && !options->window.keep_ns ? compactor_new() : NULL;
    digest->live_threads = g_hash_table_new(NULL, NULL);
    digest->carried_cycles = ARRAY_OF(uint64_t);
    digest->is_import = options->is_import;
    digest->attached = options->pids != NULL;
    /* Their threads were not counted. */
    for (unsigned i = 0; options->pids && i < options->pids->len; i++)
        add_live_threads(digest, *AT(int, options->pids, i), G_MAXINT / 2);
    if (g_strcmp0(sampling->event, "cycles") == 0)
        digest->least_cycles = SLOWEST_CORE_HZ / sampling->frequency;
    if (sampling->sharing || options->finds_users) {
        digest->accesses =
            accesses_new(digest->profile, source, digest->stacks, sampling->frequency,
                         options->cache_line, sampling->sharing);
        digest->decodes_accesses = g_str_equal(sampling->sharing ?: "clock", "clock");
    }
    if (options->finds_touches)
        digest->touches = touches_new(digest->profile, digest->stacks);
    return digest;
}

DigestStatus digest_status(const Digest *digest)
{
    return (DigestStatus){
        .file_bytes = digest->file_bytes, .samples = digest->samples, .failed = digest->error};
}

bool digest_finish(Digest *digest, GError **error)
{
    bool ok = !digest->error;
    if (!ok)
        g_propagate_error(error, digest->error);
    store_close(digest->store);
    g_clear_pointer(&digest->accesses, accesses_free);
    g_clear_pointer(&digest->touches, touches_free);
    g_clear_pointer(&digest->compactor, compactor_free);
    storms_free(digest->storms);
    wakers_free(digest->wakers);
    g_clear_pointer(&digest->window, window_free);
    kept_free(digest->kept);
    timeline_free(digest->timeline);
    waits_free(digest->waits);
    stacks_free(digest->stacks);
    digest->source->free(digest->source);
    profile_free(digest->profile);
    g_hash_table_unref(digest->live_threads);
    g_array_unref(digest->carried_cycles);
    g_free(digest);
    return ok;
}

Profile *digest_into_profile(Digest *digest, uint64_t end_ns)
{
    stacks_review(digest->stacks);
    timeline_flush(digest->timeline, end_ns, true);
    Profile *profile = g_steal_pointer(&digest->profile);
    profile->sampling.sharing_samples = digest->sharing_samples;
    digest_finish(digest, NULL);
    return profile;
}
