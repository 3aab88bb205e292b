#include "tools/source/perfdata/import.h"

#include "events/base/each.h"
#include "events/model/imported.h"
#include "events/model/naming.h"
#include "events/model/openmp.h"
#include "events/perfdata/order.h"
#include "events/perfdata/records.h"
#include "tools/digest/digest.h"
#include "tools/source/perfdata/provenance.h"
#include "tools/source/perfdata/source.h"
#include "tools/source/perfdata/task.h"

#include <inttypes.h>

typedef struct {
    PerfFile *file;
    Recording *recording;
    PerfDecoder decoder;
    RecordOrder order;
    Tasks tasks;
    Digest *digest; /* from the first round on, by when a pipe has told its events */
    Sampling sampling;
    GArray *memory_samples;
    uint64_t start, latest; /* on the records' clock */
    unsigned samples;
    bool has_switches, has_unplaced_accesses;
} Import;

bool perfdata_is_at(const char *path)
{
    return perf_file_is_at(path);
}

static const char *source_of_accesses(const PerfHeader *header)
{
    const uint64_t needed = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    FOR_EACH_PTR (PerfEvent, event, header->events)
        if ((event->attr.sample_type & needed) == needed && event->attr.type != PERF_TYPE_SOFTWARE)
            return strstr(perf_event_name(event), "ibs")     ? "ibs"
                   : g_strcmp0(header->arch, "aarch64") == 0 ? "spe"
                                                             : "pebs";
    return NULL;
}

static void start_digest(Import *import)
{
    const PerfHeader *header = &import->file->header;
    import->sampling =
        (Sampling){.event = "", .frequency = NOMINAL_HZ, .sharing = source_of_accesses(header)};
    DigestOptions options = {.cache_line =
                                 machine_line_bytes(&(Machine){.cache_line = header->cache_line}),
                             .is_import = true};
    import->digest = digest_new(perfdata_source_new(header, import->recording), &import->sampling,
                                &options, NULL);
}

static void take_sample(Import *import, Record *sample, Record **out)
{
    const SampleDetail *detail = sample->detail;
    PerfEvent *event = import->file->header.events->pdata[sample->sample.stream];
    event->has_stacks |= detail && detail->data[SAMPLE_WANTS_STACK];
    sample->sample.stream += STREAM_COUNTERS;
    union perf_mem_data_src origin = {.val = detail ? detail->data_source : 0};
    if (detail && origin.mem_op & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)) {
        MemorySample row = {import->samples, origin.val, detail->data[SAMPLE_LATENCY]};
        g_array_append_val(import->memory_samples, row);
        import->has_unplaced_accesses |= sample->cpu < 0;
        if (import->sampling.sharing) {
            Record access = *sample;
            access.sample.stream = ROLE_MEMORY;
            access.detail =
                g_memdup2(&(SampleDetail){.data_source = origin.val}, sizeof(SampleDetail));
            *(*out)++ = access;
        }
    }
    import->samples++;
}

/* Whether the digest has a use for it. It may put one more at `out`, for a sample's access. */
static bool take_record(Import *import, Record *record, Record **out)
{
    bool is_switch = record->kind == RECORD_SWITCH_IN || record->kind == RECORD_SWITCH_OUT;
    import->start = import->start ?: record->time;
    /* perf makes up the records of what was there before it, without a time. */
    if (record->kind == RECORD_MAP)
        return true;
    if (is_switch && record->tid <= 0)
        return false;
    record->time = import->latest = MAX(import->latest, MAX(record->time, import->start));
    tasks_follow(&import->tasks, record, record->time - import->start);
    if (record->kind == RECORD_SAMPLE)
        take_sample(import, record, out);
    import->has_switches |= is_switch;
    /* A thread's last switch comes after its exit. */
    return !is_switch || !AT(Thread, import->recording->threads, record->thread)->ended;
}

static void end_round(Import *import, bool is_last)
{
    enum { BATCH_RECORDS = 400 };
    g_autoptr(GArray) ready = record_order_end_round(&import->order, is_last);
    if (!import->digest && ready->len)
        start_digest(import);
    for (unsigned next = 0; next < ready->len;) {
        Batch batch = {.records = g_array_new(FALSE, FALSE, sizeof(Record))};
        g_array_set_size(batch.records, BATCH_RECORDS + 1);
        Record *first = AT(Record, batch.records, 0), *out = first;
        while (next < ready->len && out - first < BATCH_RECORDS) {
            Record *record = AT(Record, ready, next++);
            if (take_record(import, record, &out))
                *out++ = *record;
        }
        g_array_set_size(batch.records, out - first);
        batch.start_ns = import->start;
        digest_take(import->digest, &batch);
    }
}

static bool read_records(Import *import, GError **error)
{
    g_autoptr(GError) failure = NULL;
    RawRecord raw;
    while (perf_file_next(import->file, &raw, &failure)) {
        if (raw.type == PERF_ROUND_ENDS)
            end_round(import, false);
        else if (!perf_decode(&import->decoder, &raw, import->order.waiting, &failure))
            break;
    }
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    end_round(import, true);
    const PerfFile *file = import->file;
    return import->samples ||
           fail(error, ERROR_INPUT, "%s has no samples%s", file->name,
                file->cut_short ? ": it is cut short"
                : file->has_trace
                    ? ", but a hardware trace, which 'perf inject --itrace' turns into some"
                    : "");
}

static void describe_events(const Import *import, Profile *profile)
{
    const GPtrArray *events = import->file->header.events;
    uint64_t in_rings = 0;
    FOR_EACH_PTR (PerfEvent, event, events) {
        const struct perf_event_attr *attr = &event->attr;
        SampledEvent row = {.name = perf_event_name(event),
                            .frequency = attr->freq ? MIN(attr->sample_freq, G_MAXINT) : 0,
                            .period = attr->freq ? 0 : attr->sample_period,
                            .is_clock = perf_event_is_clock(event),
                            .sees_user = !attr->exclude_user,
                            .sees_kernel = !attr->exclude_kernel,
                            .has_stacks = event->has_stacks,
                            .lost = event->lost + event->lost_in_ring,
                            .throttles = event->throttles};
        g_array_append_val(profile->events, row);
        profile->sampling.lost += event->lost;
        profile->sampling.throttles += event->throttles;
        in_rings += event->lost_in_ring;
    }
    profile->sampling.lost += MAX(in_rings, import->decoder.lost);
    /* A thread's state rests on each of its switches. */
    if (!import->has_switches || in_rings || import->decoder.lost ||
        import->latest == import->start || perf_saw_only_part(&import->file->header))
        g_array_set_size(profile->spans, 0);
}

static void warn_of_file(const Import *import)
{
    const PerfFile *file = import->file;
    Recording *recording = import->recording;
    if (file->cut_short)
        recording_warn(recording,
                       "%s is cut short, or perf did not finish it; its %u whole samples are used",
                       file->name, import->samples);
    if (import->decoder.strays)
        recording_warn(recording,
                       "%" PRIu64 " samples are of no event that %s describes, and are left out",
                       import->decoder.strays, file->name);
    if (file->has_trace)
        recording_warn(
            recording,
            "the hardware trace in %s is left out; 'perf inject --itrace' turns it into samples",
            file->name);
    if (import->has_unplaced_accesses && import->sampling.sharing)
        recording_warn(
            recording,
            "memory samples without their CPU cannot show sharing; record with --sample-cpu");
}

static void conclude(Import *import, Profile *profile)
{
    Recording *recording = import->recording;
    recording->profile = profile;
    recording->started_at = wall_time_of(&import->file->header, import->start) / 1000000000;
    g_array_append_vals(profile->memory_samples, import->memory_samples->data,
                        import->memory_samples->len);
    profile->sampling.sharing = import->memory_samples->len ? import->sampling.sharing : NULL;
    describe_events(import, profile);
    tasks_describe(&import->tasks, import->file, import->latest - import->start);
    warn_of_file(import);
    recording_mask_secrets(recording);
    profile_join_openmp(recording);
    profile_name_apart(profile);
    profile_choose_event(profile, NULL, NULL);
}

Recording *perfdata_import(const char *path, GError **error)
{
    g_autoptr(PerfFile) file = perf_file_open(path, error);
    if (!file)
        return NULL;
    g_autoptr(Recording) recording = recording_new(machine_new(), plan_new());
    g_autoptr(GArray) memory_samples = ARRAY_OF(MemorySample);
    Import import = {.file = file,
                     .recording = recording,
                     .order = record_order_new(),
                     .tasks = tasks_new(recording),
                     .memory_samples = memory_samples};
    perf_decoder_init(&import.decoder, file);
    bool ok = read_records(&import, error);
    Profile *profile =
        import.digest ? digest_into_profile(import.digest, import.latest - import.start) : NULL;
    if (ok && profile)
        conclude(&import, profile);
    else
        profile_free(profile);
    perf_decoder_clear(&import.decoder);
    record_order_clear(&import.order);
    tasks_clear(&import.tasks);
    return ok ? g_steal_pointer(&recording) : NULL;
}
