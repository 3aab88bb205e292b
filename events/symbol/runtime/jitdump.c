#include "events/symbol/runtime/jitdump.h"

#include "events/base/bytes.h"
#include "events/base/each.h"
#include "events/base/pairkey.h"

enum { MAGIC = 0x4a695444, HEADER_BYTES = 40, PREFIX_BYTES = 16, FLAG_OWN_CLOCK = 1 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };
enum { MAX_LOAD_BYTES = 8192, MAX_LINES_BYTES = 16 << 20 };

struct JitDump {
    CodeMap *map;
    bool shares_clock;
    GHashTable *loaded; /* the runtime's number for it -> Code */
    GBytes *lines;      /* the body of the record for the load that comes next, or NULL */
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

JitDump *jitdump_new(CodeMap *map, bool shares_clock)
{
    JitDump dump = {.map = map, .shares_clock = shares_clock, .loaded = pair_table_new(NULL)};
    return g_memdup2(&dump, sizeof dump);
}

void jitdump_free(JitDump *dump)
{
    g_hash_table_unref(dump->loaded);
    g_bytes_unref(dump->lines);
    g_free(dump);
}

/* Node 20 writes a file's name from freed memory, so its first bytes are anything, even NULs. */
static bool take_damaged_name(Bytes *row, const char *file)
{
    enum { DAMAGED_BYTES = 16 };
    const size_t length = strlen(file), schemes[] = {0, strlen("file://")};
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        Bytes rest = *row;
        const uint8_t *name = bytes_take(&rest, schemes[i] + length + 1, 1);
        size_t skipped = MIN(DAMAGED_BYTES - schemes[i], length);
        if (!rest.overrun &&
            memcmp(name + schemes[i] + skipped, file + skipped, length + 1 - skipped) == 0) {
            *row = rest;
            return true;
        }
    }
    return false;
}

static const char *take_name(JitDump *dump, Bytes *row, const char *before)
{
    const char *name = bytes_string_at(*row, 0);
    bytes_take(row, strlen(name ?: "") + 1, 1);
    /* That byte stands for the file of the row before. */
    if (g_strcmp0(name, "\xff") == 0)
        return before;
    return name && g_utf8_validate(name, -1, NULL) ? code_map_keep(dump->map, name) : NULL;
}

/* NULL unless every row makes sense. */
static GArray *read_lines(JitDump *dump, Bytes body, const Code *code, bool is_v8)
{
    enum { ELF_HEADER_BYTES = 64 };
    if (bytes_u64(&body) != code->extent.start)
        return NULL;
    g_autoptr(GArray) lines = ARRAY_OF(CodeLine);
    const char *file = NULL, *own = is_v8 ? code->definition.file : NULL;
    uint64_t shift = 0;
    for (uint64_t count = bytes_u64(&body); count > 0; count--) {
        uint64_t offset = bytes_u64(&body) - code->extent.start;
        uint32_t line = bytes_u32(&body);
        bytes_u32(&body);
        /* V8 and LLVM allow for the header that `perf inject` puts before the code. */
        if (!lines->len && (is_v8 || offset == ELF_HEADER_BYTES))
            shift = ELF_HEADER_BYTES;
        offset -= MIN(offset, shift);
        file = own && take_damaged_name(&body, own) ? own : take_name(dump, &body, file);
        if (!file || body.overrun || offset > code->extent.end - code->extent.start)
            return NULL;
        bool has_line = *file && line <= INT32_MAX;
        CodeLine row = {{offset, 0}, has_line ? file : NULL, has_line ? line : 0};
        g_array_append_val(lines, row);
    }
    extents_sort(lines);
    return g_steal_pointer(&lines);
}

static void take_load(JitDump *dump, Bytes body, Moment arrival)
{
    g_autoptr(GBytes) table = g_steal_pointer(&dump->lines);
    bytes_take(&body, 2, sizeof(uint64_t));
    Code code = {.extent.start = bytes_u64(&body), .arrival = arrival};
    code.extent.end = code.extent.start + bytes_u64(&body);
    uint64_t number = bytes_u64(&body);
    g_autofree char *label = bytes_text(body);
    if (!*label)
        return;
    bool is_v8 = code_map_name(dump->map, label, &code);
    g_autoptr(GArray) lines =
        table ? read_lines(dump, bytes_over(g_bytes_get_data(table, NULL), g_bytes_get_size(table)),
                           &code, is_v8)
              : NULL;
    code.lines = lines;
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
    dump->shares_clock &= !(bytes_u64(&flags) & FLAG_OWN_CLOCK);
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
    bool is_timed = dump->shares_clock && time && time - MIN(time, SLACK_NS) <= written.latest;
    Moment arrival = is_timed ? (Moment){time, time} : written;
    if (kind == RECORD_LINES) {
        g_bytes_unref(dump->lines);
        dump->lines = g_bytes_new_take(g_steal_pointer(&contents), bytes_left(&body));
    } else {
        (kind == RECORD_LOAD ? take_load : take_move)(dump, body, arrival);
    }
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
