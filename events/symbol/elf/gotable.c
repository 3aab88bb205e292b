#include "events/symbol/elf/gotable.h"

#include "events/base/bytes.h"
#include "events/symbol/elf/code.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

/* Words of the runtime's `moduledata`. */
enum {
    MODULE_HEADER,
    MODULE_NAMES,
    MODULE_FUNCTIONS = 13,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_WORDS
};
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, VALUES_INLINED = 2, DATA_INLINED = 3 };

struct GoTable {
    const Image *image;
    uint8_t *memory;
    Bytes names, units, files, values, functions;
    uint64_t count, text, function_data;
    unsigned quantum;
    bool has_start_lines;
};

/* The runtime's `_func`. */
typedef struct {
    Extent extent;
    const char *name;
    uint32_t sp, file, line, inlined; /* where their values are; 0: none */
    uint32_t unit, start_line, inlined_calls;
    uint8_t flags;
} Entry;

bool image_is_go(const Image *image)
{
    return image_section(image, ".go.buildinfo") || image_section(image, ".gopclntab");
}

/* Some linkers leave the pointers of a position-independent program to the relocations alone. */
static void relocate(const Image *image, Extent extent, uint64_t *words)
{
    Elf_Scn *section = image_section(image, ".rela.dyn") ?: image_section(image, ".rela");
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
        if (GELF_R_TYPE(entry.r_info) == RELOCATION_RELATIVE &&
            extent_holds(&extent, entry.r_offset))
            words[(entry.r_offset - extent.start) / sizeof *words] = entry.r_addend;
}

static bool read_table(GoTable *table, const uint64_t *module)
{
    uint64_t start = module[MODULE_HEADER],
             size = module[MODULE_FUNCTIONS] + module[MODULE_FUNCTIONS + 1] - start;
    uint32_t magic;
    if (size > image_file_size(table->image) ||
        !image_read(table->image, start, &magic, sizeof magic) ||
        (magic != MAGIC_1_18 && magic != MAGIC_1_20))
        return false;
    g_autofree uint8_t *memory = g_malloc(size + 1);
    if (!image_read(table->image, start, memory, size))
        return false;
    Bytes all = bytes_over(memory, size), header = bytes_from(all, 6);
    table->quantum = bytes_u8(&header);
    if (bytes_u8(&header) != sizeof(uint64_t))
        return false;
    table->count = bytes_u64(&header);
    bytes_take(&header, 2, sizeof(uint64_t));
    Bytes *parts[] = {&table->names, &table->units, &table->files, &table->values,
                      &table->functions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        *parts[i] = bytes_from(all, bytes_u64(&header));
    table->has_start_lines = magic == MAGIC_1_20;
    table->text = module[MODULE_TEXT];
    table->function_data =
        module[magic == MAGIC_1_20 ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18];
    if (table->count >= bytes_left(&table->functions) / 8)
        return false;
    table->memory = g_steal_pointer(&memory);
    return true;
}

/* The module's description has no symbol in a stripped file, and the table not always a section. */
static bool search_section(GoTable *table, const char *name)
{
    enum { LONGEST_HEADER = 256, MAX_TRIES = 16 };
    Extent extent = image_section_extent(table->image, name);
    uint64_t size = extent.end - extent.start;
    if (size > image_file_size(table->image))
        return false;
    g_autofree uint64_t *words = g_new0(uint64_t, size / sizeof *words + 1);
    if (!image_read(table->image, extent.start, words, size))
        return false;
    relocate(table->image, extent, words);
    for (size_t i = 0, tries = 0; i + MODULE_WORDS <= size / sizeof *words && tries < MAX_TRIES;
         i++) {
        const uint64_t *module = words + i, *names = module + MODULE_NAMES;
        if (names[0] - module[MODULE_HEADER] - 1 >= LONGEST_HEADER || !names[1] ||
            names[1] != names[2] || module[MODULE_FUNCTIONS] < names[0] + names[1] ||
            !image_holds(table->image, module[MODULE_HEADER]))
            continue;
        if (read_table(table, module))
            return true;
        tries++;
    }
    return false;
}

GoTable *go_table_open(const Image *image)
{
    GoTable table = {.image = image};
    if (!image_is_go(image) ||
        !(search_section(&table, ".go.module") || search_section(&table, ".noptrdata")))
        return NULL;
    return g_memdup2(&table, sizeof table);
}

void go_table_free(GoTable *table)
{
    g_free(table->memory);
    g_free(table);
}

static uint32_t word_at(Bytes bytes, uint64_t index)
{
    bytes_take(&bytes, index, sizeof(uint32_t));
    return bytes_u32(&bytes);
}

static bool read_entry(const GoTable *table, uint64_t index, Entry *entry)
{
    entry->extent = (Extent){table->text + word_at(table->functions, 2 * index),
                             table->text + word_at(table->functions, 2 * index + 2)};
    Bytes fields = bytes_from(table->functions, word_at(table->functions, 2 * index + 1));
    bytes_u32(&fields);
    entry->name = bytes_string_at(table->names, bytes_u32(&fields));
    bytes_u64(&fields);
    entry->sp = bytes_u32(&fields);
    entry->file = bytes_u32(&fields);
    entry->line = bytes_u32(&fields);
    uint32_t value_count = bytes_u32(&fields);
    entry->unit = bytes_u32(&fields);
    entry->start_line = table->has_start_lines ? bytes_u32(&fields) : 0;
    uint32_t last = bytes_u32(&fields), data_count = last >> 24;
    entry->flags = last >> 8;
    entry->inlined = word_at(bytes_part(&fields, value_count, sizeof(uint32_t)), VALUES_INLINED);
    entry->inlined_calls = data_count > DATA_INLINED ? word_at(fields, DATA_INLINED) : UINT32_MAX;
    return !fields.overrun && entry->name && *entry->name;
}

static bool find_entry(const GoTable *table, uint64_t address, Entry *entry)
{
    uint64_t low = 0, high = table ? table->count : 0;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(table->text + word_at(table->functions, 2 * middle) <= address ? &low : &high) = middle;
    }
    return high && read_entry(table, low, entry) && extent_holds(&entry->extent, address);
}

/* Each pair of numbers changes the value, and says for how many instructions it then holds. */
static int32_t value_at(const GoTable *table, const Entry *entry, uint32_t offset, uint64_t address)
{
    Bytes pairs = bytes_from(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = entry->extent.start; offset && !pairs.overrun;) {
        uint64_t change = bytes_varint(&pairs);
        if (!change && end != entry->extent.start)
            break;
        value += (uint32_t)zigzag(change);
        end += bytes_varint(&pairs) * table->quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_function_at(const GoTable *table, uint64_t address, GoFunction *function)
{
    /* After mcall(), the thread does the scheduler's work, and no longer a goroutine's. */
    static const char *const roots[] = {"runtime.mcall", "runtime.clone", NULL};
    static const char *const switches[] = {
        "runtime.systemstack", "runtime.asmcgocall", "runtime.nanotime1",
        "runtime.walltime",    "time.now",           NULL};
    Entry entry;
    if (!find_entry(table, address, &entry))
        return false;
    *function = (GoFunction){
        entry.extent, entry.name,
        entry.flags & FLAG_TOP_FRAME || g_strv_contains(roots, entry.name),
        entry.flags & FLAG_WRITES_SP && g_strv_contains(switches, entry.name),
        entry.flags & FLAG_WRITES_SP ? -1 : value_at(table, &entry, entry.sp, address)};
    return true;
}

Extent go_function_named(const GoTable *table, const char *name)
{
    Entry entry;
    for (uint64_t i = 0; i < table->count; i++)
        if (read_entry(table, i, &entry) && g_str_equal(entry.name, name))
            return entry.extent;
    return (Extent){0, 0};
}

static SourceFrame frame_at(const GoTable *table, const Entry *entry, uint64_t address,
                            const char *name, uint32_t start_line)
{
    int32_t file = value_at(table, entry, entry->file, address),
            line = value_at(table, entry, entry->line, address);
    const char *path =
        file < 0
            ? NULL
            : bytes_string_at(table->files, word_at(table->units, (uint64_t)entry->unit + file));
    if (!path || line <= 0)
        return (SourceFrame){.function = name};
    return (SourceFrame){name, path, line, {path, MIN(start_line, INT32_MAX), NULL}};
}

/* The runtime's `inlinedCall`. Moves the address to one that stands for the call. */
static bool leave_inlined(const GoTable *table, const Entry *entry, int32_t index,
                          uint64_t *address, SourceFrame *frame)
{
    uint32_t call[5] = {0};
    size_t size = table->has_start_lines ? 16 : 20;
    const uint32_t *fields = call + (table->has_start_lines ? 1 : 3);
    if (entry->inlined_calls == UINT32_MAX ||
        !image_read(table->image, table->function_data + entry->inlined_calls + index * size, call,
                    size))
        return false;
    const char *name = bytes_string_at(table->names, fields[0]);
    uint64_t caller = entry->extent.start + fields[1];
    if (!name || !*name || !fields[0] || name[-1] || !extent_holds(&entry->extent, caller) ||
        value_at(table, entry, entry->inlined, caller) >= index)
        return false;
    *frame = frame_at(table, entry, *address, name, table->has_start_lines ? fields[2] : 0);
    *address = caller;
    return true;
}

size_t go_frames_at(const GoTable *table, uint64_t address, SourceFrame *frames)
{
    Entry entry;
    if (!find_entry(table, address, &entry))
        return 0;
    size_t count = 0;
    for (int32_t index; (index = value_at(table, &entry, entry.inlined, address)) >= 0; count++) {
        /* The line would be another function's. */
        if (count == MAX_SOURCE_FRAMES - 1 ||
            !leave_inlined(table, &entry, index, &address, &frames[count])) {
            frames[0] = frame_at(table, &entry, entry.extent.start, entry.name, entry.start_line);
            frames[0].line = 0;
            return 1;
        }
    }
    frames[count] = frame_at(table, &entry, address, entry.name, entry.start_line);
    return count + 1;
}
