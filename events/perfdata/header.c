#include "events/perfdata/header.h"

#include "events/base/idlist.h"
#include "events/base/pairkey.h"

#include <inttypes.h>

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME,
    FEATURE_RELEASE,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT,
    FEATURE_CPU_NAME,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENTS,
    FEATURE_CACHES = 20,
    FEATURE_SAMPLE_TIMES,
    FEATURE_CLOCK = 29,
};
enum { MAX_EVENTS = 8192, BUILD_ID_BYTES = 20, MISC_BUILD_ID_SIZE = 1 << 15 };

void perf_header_init(PerfHeader *header)
{
    *header =
        (PerfHeader){.events = g_ptr_array_new_with_free_func(g_free),
                     .ids = pair_table_new(NULL),
                     .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .command_line = g_ptr_array_new_with_free_func(g_free)};
}

void perf_header_clear(PerfHeader *header)
{
    g_ptr_array_unref(header->events);
    g_hash_table_unref(header->ids);
    g_hash_table_unref(header->build_ids);
    g_ptr_array_unref(header->command_line);
}

/* A big-endian compiler fills bit fields from the top of the word. */
static uint64_t reverse_bits(uint64_t word)
{
    uint64_t reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (word >> bit & 1) << (63 - bit);
    return reversed;
}

/* An older one is shorter, and the rest is then 0. */
static struct perf_event_attr read_attr(Bytes bytes)
{
    struct perf_event_attr attr = {0};
    attr.type = bytes_u32(&bytes);
    attr.size = bytes_u32(&bytes);
    attr.config = bytes_u64(&bytes);
    attr.sample_period = bytes_u64(&bytes);
    attr.sample_type = bytes_u64(&bytes);
    attr.read_format = bytes_u64(&bytes);
    uint64_t flags = bytes.swapped ? reverse_bits(bytes_u64(&bytes)) : bytes_u64(&bytes);
    memcpy((char *)&attr + offsetof(struct perf_event_attr, read_format) + sizeof flags, &flags,
           sizeof flags);
    bytes_take(&bytes, 3, sizeof(uint64_t));
    attr.branch_sample_type = bytes_u64(&bytes);
    attr.sample_regs_user = bytes_u64(&bytes);
    attr.sample_stack_user = bytes_u32(&bytes);
    attr.clockid = (int32_t)bytes_u32(&bytes);
    return attr;
}

bool perf_header_add_event(PerfHeader *header, Bytes attr, Bytes ids)
{
    if (bytes_left(&attr) < PERF_ATTR_SIZE_VER0 || header->events->len == MAX_EVENTS)
        return false;
    PerfEvent *event = g_new(PerfEvent, 1);
    *event = (PerfEvent){.attr = read_attr(attr), .index = header->events->len};
    g_ptr_array_add(header->events, event);
    while (bytes_left(&ids) >= sizeof(uint64_t))
        g_hash_table_insert(header->ids, GSIZE_TO_POINTER(bytes_u64(&ids)), event);
    return true;
}

static char *take_string(Bytes *bytes)
{
    return bytes_text(bytes_part(bytes, bytes_u32(bytes), 1));
}

static const char *take_interned(Bytes *bytes)
{
    g_autofree char *text = take_string(bytes);
    return *text ? g_intern_string(text) : NULL;
}

const char *perf_build_id_text(const uint8_t *bytes, size_t size)
{
    char text[2 * BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < MIN(size, BUILD_ID_BYTES); i++)
        g_snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return g_intern_string(text);
}

bool perf_header_add_build_id(PerfHeader *header, unsigned misc, Bytes body)
{
    bytes_u32(&body);
    const uint8_t *id = bytes_take(&body, 1, BUILD_ID_BYTES + 4);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!id || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return id != NULL;
    size_t size = misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_BYTES] : BUILD_ID_BYTES;
    /* An older perf pads a short one with zeros. */
    while (!(misc & MISC_BUILD_ID_SIZE) && size && memcmp(id + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    const char *text = perf_build_id_text(id, size);
    char *path = bytes_text(body);
    const char *earlier = g_hash_table_lookup(header->build_ids, path);
    g_hash_table_insert(header->build_ids, path,
                        (gpointer)(earlier && earlier != text ? "" : text));
    return true;
}

static void read_build_ids(PerfHeader *header, Bytes *section)
{
    while (bytes_left(section)) {
        bytes_u32(section);
        unsigned misc = bytes_u16(section);
        uint64_t size = bytes_u16(section) - sizeof(struct perf_event_header);
        if (!perf_header_add_build_id(header, misc, bytes_part(section, size, 1)))
            section->overrun = true;
    }
}

static void read_event_names(PerfHeader *header, Bytes *section)
{
    uint32_t count = bytes_u32(section), attr_size = bytes_u32(section);
    for (uint32_t i = 0; i < count && !section->overrun; i++) {
        bytes_take(section, attr_size, 1);
        uint32_t id_count = bytes_u32(section);
        const char *name = take_interned(section);
        Bytes ids = bytes_part(section, id_count, sizeof(uint64_t));
        PerfEvent *event = id_count
                               ? g_hash_table_lookup(header->ids, GSIZE_TO_POINTER(bytes_u64(&ids)))
                           : i < header->events->len ? header->events->pdata[i]
                                                     : NULL;
        if (event && name)
            event->name = name;
    }
}

bool perf_header_update_event(PerfHeader *header, Bytes body)
{
    enum { UPDATE_NAME = 2 };
    uint64_t kind = bytes_u64(&body);
    PerfEvent *event = g_hash_table_lookup(header->ids, GSIZE_TO_POINTER(bytes_u64(&body)));
    g_autofree char *name = bytes_text(body);
    if (event && kind == UPDATE_NAME && *name)
        event->name = g_intern_string(name);
    return !body.overrun;
}

static void read_clock(PerfHeader *header, Bytes *section)
{
    bytes_take(section, 2, sizeof(uint32_t));
    uint64_t wall_ns = bytes_u64(section);
    header->wall_offset_ns = (int64_t)(wall_ns - bytes_u64(section));
}

bool perf_feature_is_wanted(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENTS) ||
           feature == FEATURE_CACHES || feature == FEATURE_SAMPLE_TIMES || feature == FEATURE_CLOCK;
}

bool perf_header_add_feature(PerfHeader *header, uint64_t feature, Bytes section)
{
    const char **texts[] = {[FEATURE_HOSTNAME] = &header->host,
                            [FEATURE_RELEASE] = &header->release,
                            [FEATURE_ARCH] = &header->arch,
                            [FEATURE_CPU_NAME] = &header->cpu_name};
    if (bytes_left(&section) == 0)
        return true;
    if (feature < G_N_ELEMENTS(texts) && texts[feature]) {
        *texts[feature] = take_interned(&section);
    } else if (feature == FEATURE_BUILD_ID) {
        read_build_ids(header, &section);
    } else if (feature == FEATURE_CPU_COUNT) {
        bytes_u32(&section);
        header->cpus = bytes_u32(&section);
        section.overrun |= header->cpus > IDLIST_MAX_ID;
    } else if (feature == FEATURE_COMMAND_LINE) {
        for (uint32_t count = bytes_u32(&section); count && !section.overrun; count--)
            g_ptr_array_add(header->command_line, take_string(&section));
    } else if (feature == FEATURE_EVENTS) {
        read_event_names(header, &section);
    } else if (feature == FEATURE_CACHES && bytes_left(&section) >= 4 * sizeof(uint32_t)) {
        bytes_take(&section, 3, sizeof(uint32_t));
        header->cache_line = bytes_u32(&section);
    } else if (feature == FEATURE_SAMPLE_TIMES) {
        bytes_u64(&section);
        header->last_sample = bytes_u64(&section);
    } else if (feature == FEATURE_CLOCK) {
        read_clock(header, &section);
    }
    return !section.overrun;
}

const char *perf_event_name(const PerfEvent *event)
{
    static const char *const names[][10] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy"}};
    const struct perf_event_attr *attr = &event->attr;
    if (event->name)
        return event->name;
    const char *mode = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
    g_autofree char *name = attr->type < G_N_ELEMENTS(names) && attr->config < G_N_ELEMENTS(*names)
                                ? g_strconcat(names[attr->type][attr->config], mode, NULL)
                                : g_strdup_printf("type-%u/config=0x%" PRIx64 "/%s", attr->type,
                                                  (uint64_t)attr->config, mode + (*mode != '\0'));
    return g_intern_string(name);
}
