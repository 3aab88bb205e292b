#include "events/symbol/runtime/jitdump.h"

#include "events/base/bytes.h"
#include "events/base/each.h"
#include "events/base/pairkey.h"

enum { MAGIC = 0x4a695444, HEADER_BYTES = 40, PREFIX_BYTES = 16, FLAG_OWN_CLOCK = 1 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };
enum { MAX_LOAD_BYTES = 8192, MAX_LINES_BYTES = 16 << 20 };

struct JitDump {
    CodeMap *map;
    bool has_own_clock;
    GHashTable *loaded; /* the runtime's number for it -> Code */
    uint64_t lines_address;
    GArray *lines; /* for the load that comes next, or NULL */
};

bool jitdump_is_named(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || !g_str_has_prefix(name, "/jit-"))
        return false;
    const char *rest = name + strlen("/jit-");
    rest += strspn(rest, "0123456789");
    return g_str_equal(rest, ".dump") || g_str_equal(rest, ".dump (deleted)");
}

JitDump *jitdump_new(CodeMap *map)
{
    return g_memdup2(&(JitDump){.map = map, .loaded = pair_table_new(NULL)}, sizeof(JitDump));
}

void jitdump_free(JitDump *dump)
{
    g_hash_table_unref(dump->loaded);
    g_clear_pointer(&dump->lines, g_array_unref);
    g_free(dump);
}

static void take_lines(JitDump *dump, Bytes body)
{
    g_clear_pointer(&dump->lines, g_array_unref);
    dump->lines = ARRAY_OF(CodeLine);
    dump->lines_address = bytes_u64(&body);
    const char *file = NULL;
    for (uint64_t count = bytes_u64(&body); count > 0; count--) {
        CodeLine row = {.offset.start = bytes_u64(&body) - dump->lines_address};
        row.line = bytes_u32(&body);
        bytes_u32(&body);
        const char *name = bytes_string_at(body, 0);
        if (!name)
            break;
        bytes_take(&body, strlen(name) + 1, 1);
        /* That byte stands for the file of the row before. */
        row.file = file = g_str_equal(name, "\xff") ? file : code_map_keep(dump->map, name);
        if (!file || !*file || row.line > INT32_MAX)
            row = (CodeLine){.offset = row.offset};
        g_array_append_val(dump->lines, row);
    }
    extents_sort(dump->lines);
}

static void take_load(JitDump *dump, Bytes body, Moment arrival)
{
    enum { V8_LINE_SHIFT = 64 };
    g_autoptr(GArray) lines = g_steal_pointer(&dump->lines);
    bytes_take(&body, 2, sizeof(uint64_t));
    Code code = {.extent.start = bytes_u64(&body), .arrival = arrival};
    code.extent.end = code.extent.start + bytes_u64(&body);
    uint64_t number = bytes_u64(&body);
    g_autofree char *label = bytes_text(body);
    if (!*label)
        return;
    bool is_v8 = code_map_name(dump->map, label, &code);
    if (lines && dump->lines_address == code.extent.start) {
        code.lines = lines;
        /* V8 allows for the ELF header that `perf inject` puts before the code. */
        FOR_EACH (CodeLine, row, lines)
            row->offset.start -= is_v8 ? MIN(row->offset.start, V8_LINE_SHIFT) : 0;
    }
    g_hash_table_insert(dump->loaded, GSIZE_TO_POINTER(number),
                        (gpointer)code_map_add(dump->map, code));
}

static void take_move(JitDump *dump, Bytes body, Moment arrival)
{
    bytes_take(&body, 2, sizeof(uint64_t));
    uint64_t from = bytes_u64(&body), to = bytes_u64(&body), size = bytes_u64(&body);
    gpointer number = GSIZE_TO_POINTER(bytes_u64(&body));
    const Code *old = g_hash_table_lookup(dump->loaded, number);
    if (body.overrun || !old || old->extent.start != from)
        return;
    code_map_add(dump->map, (Code){.extent = old->extent, .arrival = arrival});
    Code moved = *old;
    moved.extent = (Extent){to, to + size};
    moved.arrival = arrival;
    g_hash_table_insert(dump->loaded, number, (gpointer)code_map_add(dump->map, moved));
}

static uint64_t read_header(JitDump *dump, FILE *file, uint64_t size)
{
    uint8_t raw[HEADER_BYTES];
    if (size < sizeof raw || fread(raw, sizeof raw, 1, file) != 1)
        return 0;
    Bytes header = bytes_over(raw, sizeof raw), flags = bytes_from(header, sizeof raw - 8);
    uint32_t magic = bytes_u32(&header);
    bytes_u32(&header);
    uint32_t length = bytes_u32(&header);
    dump->has_own_clock = bytes_u64(&flags) & FLAG_OWN_CLOCK;
    return magic != MAGIC || length < sizeof raw || length > size ? 0 : length;
}

/* Returns its length, or 0 if it is not all there. */
static uint64_t read_record(JitDump *dump, FILE *file, uint64_t size, Moment written)
{
    /* File times lag the clock by up to a tick. */
    enum { SLACK_NS = 20000000 };
    uint8_t raw[PREFIX_BYTES];
    if (size < sizeof raw || fread(raw, sizeof raw, 1, file) != 1)
        return 0;
    Bytes prefix = bytes_over(raw, sizeof raw);
    uint32_t kind = bytes_u32(&prefix), length = bytes_u32(&prefix);
    uint64_t time = bytes_u64(&prefix);
    if (length < sizeof raw || length > size)
        return 0;
    if (kind > RECORD_LINES)
        return length;
    size_t wanted =
        MIN(length - sizeof raw, kind == RECORD_LINES ? MAX_LINES_BYTES : MAX_LOAD_BYTES);
    g_autofree uint8_t *contents = g_malloc(wanted + 1);
    Bytes body = bytes_over(contents, fread(contents, 1, wanted, file));
    bool is_timed = !dump->has_own_clock && time && time - MIN(time, SLACK_NS) <= written.latest;
    Moment arrival = is_timed ? (Moment){time, time} : written;
    if (kind == RECORD_LINES)
        take_lines(dump, body);
    else if (kind == RECORD_LOAD)
        take_load(dump, body, arrival);
    else
        take_move(dump, body, arrival);
    return length;
}

uint64_t jitdump_read(JitDump *dump, FILE *file, uint64_t offset, uint64_t size, Moment written)
{
    uint64_t used = 0, length = 1;
    while (length && used < size && fseeko(file, (off_t)(offset + used), SEEK_SET) == 0) {
        length = offset + used == 0 ? read_header(dump, file, size)
                                    : read_record(dump, file, size - used, written);
        used += length;
    }
    return used;
}
