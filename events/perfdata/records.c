#include "events/perfdata/records.h"

#include "events/base/pairkey.h"

#include <sys/mman.h>

/* Newer than some of the headers that this is built with. */
enum { FORMAT_LOST = 1 << 4, BRANCH_COUNTERS = 1 << 19, MISC_LOST_BY_FILTER = 1 << 15 };
enum { WORD = sizeof(uint64_t), BRANCH_WORDS = 3, BUILD_ID_ROOM = 20 };

#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define PARTS_FIELDS \
    (~(uint64_t)(TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD))

/* The parts of a sample whose size varies. */
typedef struct {
    Bytes counts, chain, branches, registers, stack;
    uint64_t register_abi, register_mask, latency, data_source;
    bool wants_stack;
} Parts;

void perf_decoder_init(PerfDecoder *decoder, PerfFile *file)
{
    *decoder = (PerfDecoder){.file = file, .counts = pair_table_new(NULL)};
}

void perf_decoder_clear(PerfDecoder *decoder)
{
    g_hash_table_unref(decoder->counts);
}

bool perf_event_is_clock(const PerfEvent *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

static PerfEvent *event_by_id(const PerfDecoder *decoder, uint64_t id)
{
    return g_hash_table_lookup(decoder->file->header.ids, GSIZE_TO_POINTER(id));
}

static size_t words_of(uint64_t fields)
{
    return __builtin_popcountll(fields);
}

/* All events of a file have their id in the same place. What perf made up itself has the id 0. */
static PerfEvent *event_of(const PerfDecoder *decoder, const RawRecord *raw)
{
    const GPtrArray *events = decoder->file->header.events;
    PerfEvent *first = events->pdata[0];
    uint64_t fields = first->attr.sample_type;
    bool is_sample = raw->type == PERF_RECORD_SAMPLE, is_first = fields & PERF_SAMPLE_IDENTIFIER;
    if (events->len == 1 || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        !(is_sample || first->attr.sample_id_all))
        return first;
    Bytes body = raw->body;
    size_t before =
        words_of(fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    size_t after = words_of(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    if (is_sample)
        bytes_take(&body, is_first ? 0 : before, WORD);
    else
        bytes_take(&body, bytes_left(&body) - WORD * (1 + (is_first ? 0 : after)), 1);
    uint64_t id = bytes_u64(&body);
    return id ? event_by_id(decoder, id) ?: is_sample ? NULL : first : first;
}

static uint64_t word_if(Bytes *body, uint64_t present)
{
    return present ? bytes_u64(body) : 0;
}

/* From the task to the CPU, a sample and the trailer of another record differ only in the address.
 */
static void take_identity(Bytes *body, uint64_t fields, Record *record)
{
    if (fields & PERF_SAMPLE_TID) {
        record->pid = (int)bytes_u32(body);
        record->tid = (int)bytes_u32(body);
    }
    if (fields & PERF_SAMPLE_TIME)
        record->time = bytes_u64(body);
    if (fields & PERF_SAMPLE_ADDR)
        record->sample.address = bytes_u64(body);
    word_if(body, fields & PERF_SAMPLE_ID);
    word_if(body, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU) {
        record->cpu = (int)bytes_u32(body);
        bytes_u32(body);
    }
    /* perf leaves -1 where it does not know. */
    record->time = record->time > G_MAXINT64 / 2 ? 0 : record->time;
}

static size_t words_of_times(uint64_t format)
{
    return words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static Bytes take_counts(Bytes *body, uint64_t format)
{
    size_t each = 1 + words_of(format & (PERF_FORMAT_ID | FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return bytes_part(body, each + words_of_times(format), WORD);
    uint64_t count = bytes_u64(body);
    bytes_take(body, words_of_times(format), WORD);
    return bytes_part(body, count, each * WORD);
}

static Bytes take_branches(Bytes *body, uint64_t kinds)
{
    uint64_t count = bytes_u64(body);
    word_if(body, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);
    Bytes branches = bytes_part(body, count, (size_t)BRANCH_WORDS * WORD);
    bytes_take(body, kinds & BRANCH_COUNTERS ? count : 0, WORD);
    return kinds & PERF_SAMPLE_BRANCH_CALL_STACK ? branches : (Bytes){0};
}

static void take_parts(Bytes *body, const struct perf_event_attr *attr, Parts *parts)
{
    uint64_t fields = attr->sample_type;
    parts->wants_stack = fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    parts->register_mask = attr->sample_regs_user;
    if (fields & PERF_SAMPLE_READ)
        parts->counts = take_counts(body, attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        parts->chain = bytes_part(body, bytes_u64(body), WORD);
    if (fields & PERF_SAMPLE_RAW)
        bytes_take(body, bytes_u32(body), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        parts->branches = take_branches(body, attr->branch_sample_type);
    if ((parts->register_abi = word_if(body, fields & PERF_SAMPLE_REGS_USER)))
        parts->registers = bytes_part(body, words_of(attr->sample_regs_user), WORD);
    uint64_t room = word_if(body, fields & PERF_SAMPLE_STACK_USER);
    if (room) {
        Bytes stack = bytes_part(body, room, 1);
        uint64_t filled = bytes_u64(body);
        parts->stack = bytes_part(&stack, MIN(filled, room), 1);
    }
    uint64_t weight = word_if(body, fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    parts->latency = fields & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)weight : weight;
    parts->data_source = word_if(body, fields & PERF_SAMPLE_DATA_SRC);
}

/* The branch records of `--call-graph lbr` are the open calls, and replace the chain's own. */
static uint64_t *copy_chain(uint64_t *end, Parts parts)
{
    bool in_user = false, has_leaf = false;
    while (bytes_left(&parts.chain) && !(has_leaf && bytes_left(&parts.branches))) {
        has_leaf = in_user;
        *end = bytes_u64(&parts.chain);
        in_user |= *end++ == (uint64_t)PERF_CONTEXT_USER;
    }
    while (has_leaf && bytes_left(&parts.branches)) {
        /* As if it were a return address, which is just after its call. */
        *end++ = bytes_u64(&parts.branches) + 1;
        bytes_take(&parts.branches, BRANCH_WORDS - 1, WORD);
    }
    return end;
}

static SampleDetail *copy_detail(Parts parts)
{
    size_t stack = bytes_left(&parts.stack), words = bytes_left(&parts.chain) +
                                                     bytes_left(&parts.branches) +
                                                     bytes_left(&parts.registers);
    SampleDetail *detail = g_malloc(sizeof *detail + (size_t)SAMPLE_EXTRAS * WORD + words + stack);
    *detail = (SampleDetail){.data_source = parts.data_source,
                             .register_abi = parts.register_abi,
                             .register_count = bytes_left(&parts.registers) / WORD,
                             .stack_size = stack,
                             .chain = detail->data + SAMPLE_EXTRAS};
    detail->data[SAMPLE_LATENCY] = parts.latency;
    detail->data[SAMPLE_REGISTER_MASK] = parts.register_mask;
    detail->data[SAMPLE_WANTS_STACK] = parts.wants_stack;
    uint64_t *end = copy_chain(detail->data + SAMPLE_EXTRAS, parts);
    detail->chain_length = end - detail->chain;
    detail->registers = end;
    while (bytes_left(&parts.registers))
        *end++ = bytes_u64(&parts.registers);
    detail->stack = stack ? memcpy(end, parts.stack.at, stack) : (void *)end;
    return detail;
}

static void add_sample(GArray *records, Record *record, const Parts *parts)
{
    bool has_detail = parts->wants_stack || parts->data_source || parts->latency;
    record->detail = has_detail ? copy_detail(*parts) : NULL;
    g_array_append_vals(records, record, 1);
}

/* Each event that a sample has read gets what it counted since its last one. */
static void add_counts(PerfDecoder *decoder, const PerfEvent *leader, Record record, Parts *parts,
                       GArray *records)
{
    uint64_t format = leader->attr.read_format;
    while (bytes_left(&parts->counts)) {
        uint64_t count = bytes_u64(&parts->counts);
        bytes_take(&parts->counts, format & PERF_FORMAT_GROUP ? 0 : words_of_times(format), WORD);
        uint64_t id = bytes_u64(&parts->counts);
        word_if(&parts->counts, format & FORMAT_LOST);
        const PerfEvent *event = event_by_id(decoder, id);
        decoder->strays += !event;
        gpointer key = pair_key(leader->attr.inherit ? record.tid : 0, id);
        uint64_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(decoder->counts, key));
        if (!event || count == before)
            continue;
        g_hash_table_insert(decoder->counts, key, GSIZE_TO_POINTER(count));
        record.sample.stream = (int)event->index;
        /* It begins anew in a thread that has an earlier one's id. */
        record.sample.period = count > before ? count - before : count;
        add_sample(records, &record, parts);
    }
}

static uint64_t fixed_period(const PerfEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    return !attr->freq                  ? attr->sample_period
           : perf_event_is_clock(event) ? 1000000000 / MAX(attr->sample_freq, 1)
                                        : 1;
}

static bool decode_sample(PerfDecoder *decoder, const PerfEvent *event, const RawRecord *raw,
                          Record *record, GArray *records)
{
    const struct perf_event_attr *attr = &event->attr;
    unsigned mode = raw->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    Bytes body = raw->body;
    record->kind = RECORD_SAMPLE;
    record->sample.stream = (int)event->index;
    record->sample.in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    word_if(&body, attr->sample_type & PERF_SAMPLE_IDENTIFIER);
    record->sample.ip = word_if(&body, attr->sample_type & PERF_SAMPLE_IP);
    take_identity(&body, attr->sample_type, record);
    record->sample.period =
        attr->sample_type & PERF_SAMPLE_PERIOD ? bytes_u64(&body) : fixed_period(event);
    bool is_ours = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER;
    record->sample.ip = is_ours ? record->sample.ip : 0;
    decoder->time = record->time;
    if (!(attr->sample_type & PARTS_FIELDS) && !body.overrun) {
        g_array_append_vals(records, record, 1);
        return true;
    }
    Parts parts = {0};
    take_parts(&body, attr, &parts);
    if (body.overrun)
        return false;
    if (!is_ours)
        parts = (Parts){.counts = parts.counts};
    if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
        add_counts(decoder, event, *record, &parts, records);
    else
        add_sample(records, record, &parts);
    return true;
}

MapExtra perf_map_extra(const MapDetail *map)
{
    MapExtra extra;
    memcpy(&extra, map->path + strlen(map->path) + 1, sizeof extra);
    return extra;
}

static void set_map(Record *record, const MapDetail *map, Bytes name, MapExtra extra)
{
    g_autofree char *path = bytes_text(name);
    size_t size = strlen(path) + 1;
    MapDetail *detail = g_malloc(sizeof *detail + size + sizeof extra);
    memcpy(detail, map, offsetof(MapDetail, path));
    memcpy(mempcpy(detail->path, path, size), &extra, sizeof extra);
    record->kind = RECORD_MAP;
    record->detail = detail;
}

static void take_file_identity(Bytes *body, unsigned misc, MapDetail *map, MapExtra *extra)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *id = bytes_take(body, 1, 4 + BUILD_ID_ROOM);
        extra->build_id = id && *id ? perf_build_id_text(id + 4, *id) : NULL;
        map->inode = GPOINTER_TO_SIZE(extra->build_id); /* tells its builds apart */
        return;
    }
    map->major = bytes_u32(body);
    map->minor = bytes_u32(body);
    map->inode = bytes_u64(body);
    extra->generation = bytes_u64(body);
    extra->has_inode = true;
}

static bool decode_map(const RawRecord *raw, Bytes *body, Record *record)
{
    unsigned mode = raw->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    MapDetail map = {.prot = raw->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_EXEC};
    MapExtra extra = {0};
    record->pid = (int)bytes_u32(body);
    record->tid = (int)bytes_u32(body);
    map.start = bytes_u64(body);
    map.length = bytes_u64(body);
    map.offset = bytes_u64(body);
    if (raw->type == PERF_RECORD_MMAP2) {
        take_file_identity(body, raw->misc, &map, &extra);
        /* Some versions of perf leave it 0 in the records that they make up. */
        map.prot = bytes_u32(body) ?: map.prot;
        map.flags = bytes_u32(body);
    }
    if (body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return false;
    record->pid = mode == PERF_RECORD_MISC_KERNEL ? PERF_KERNEL_PID : record->pid;
    set_map(record, &map, *body, extra);
    return true;
}

static bool decode_kernel_symbol(Bytes *body, Record *record)
{
    MapDetail map = {0};
    map.start = bytes_u64(body);
    map.length = bytes_u32(body);
    bytes_u16(body);
    if (bytes_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER || body->overrun)
        return false;
    record->pid = PERF_KERNEL_PID;
    set_map(record, &map, *body, (MapExtra){.is_symbol = true});
    return true;
}

static bool decode_task(const RawRecord *raw, Bytes *body, Record *record)
{
    record->pid = (int)bytes_u32(body);
    if (raw->type == PERF_RECORD_COMM) {
        record->kind = raw->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_NAME;
        record->tid = (int)bytes_u32(body);
        if (body->at)
            memcpy(record->name, body->at, MIN(bytes_left(body), sizeof record->name - 1));
        return true;
    }
    record->kind = raw->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
    record->parent.pid = (int)bytes_u32(body);
    record->tid = (int)bytes_u32(body);
    record->parent.tid = (int)bytes_u32(body);
    /* perf made it up for a task that was running already, and lists its mappings anyway. */
    return !(raw->type == PERF_RECORD_FORK && raw->misc & PERF_RECORD_MISC_FORK_EXEC);
}

static void count_trouble(PerfDecoder *decoder, PerfEvent *event, const RawRecord *raw, Bytes *body,
                          bool is_made_up)
{
    uint64_t first = bytes_u64(body);
    if (raw->type == PERF_RECORD_LOST)
        decoder->lost += bytes_u64(body);
    else if (raw->type == PERF_RECORD_THROTTLE)
        (event_by_id(decoder, bytes_u64(body)) ?: event)->throttles++;
    else if (!(raw->misc & MISC_LOST_BY_FILTER))
        *(is_made_up && event->attr.read_format & FORMAT_LOST ? &event->lost_in_ring
                                                              : &event->lost) += first;
}

/* Whether it gave a Record. */
static bool decode_other(PerfDecoder *decoder, PerfEvent *event, const RawRecord *raw, Bytes *body,
                         Record *record)
{
    switch (raw->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_map(raw, body, record);
    case PERF_RECORD_KSYMBOL:
        return decode_kernel_symbol(body, record);
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return decode_task(raw, body, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->kind =
            raw->misc & PERF_RECORD_MISC_SWITCH_OUT ? RECORD_SWITCH_OUT : RECORD_SWITCH_IN;
        record->preempted = raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        return true;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
        count_trouble(decoder, event, raw, body, record->time == 0);
        return false;
    default:
        return false;
    }
}

bool perf_decode(PerfDecoder *decoder, const RawRecord *raw, GArray *records, GError **error)
{
    if (decoder->file->header.events->len == 0)
        return perf_file_refuse(decoder->file, "comes before any event is described", error);
    PerfEvent *event = event_of(decoder, raw);
    /* One without a time of its own stays in its place in the file. */
    Record record = {
        .time = decoder->time, .pid = PERF_KERNEL_PID, .tid = PERF_KERNEL_PID, .cpu = -1};
    decoder->strays += !event;
    if (raw->type == PERF_RECORD_SAMPLE)
        return !event || decode_sample(decoder, event, raw, &record, records) ||
               perf_file_refuse(decoder->file, "is too short for a sample of its event", error);

    uint64_t fields = event->attr.sample_id_all ? event->attr.sample_type & TRAILER_FIELDS : 0;
    Bytes trailer = raw->body;
    Bytes body = bytes_part(&trailer, bytes_left(&trailer) - WORD * words_of(fields), 1);
    take_identity(&trailer, fields, &record);
    if (decode_other(decoder, event, raw, &body, &record) && !body.overrun)
        g_array_append_val(records, record);
    return !body.overrun || perf_file_refuse(decoder->file, "is too short for its type", error);
}
