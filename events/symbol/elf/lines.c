#include "events/symbol/elf/lines.h"

#include "events/base/each.h"
#include "events/symbol/elf/debugfile.h"
#include "events/symbol/elf/split.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

enum { MAX_NESTING = 128 };

typedef struct {
    Extent extent;
    Dwarf_Die die;
} Scope;

struct Lines {
    const Image *image;
    Dwarf *dwarf;
    const char *root;
    char *path;
    LinesLack *lack;
    Sections *sections, *shared_sections;
    SplitUnits *split_units;
    Image *shared_image;
    Dwarf *shared_dwarf;
    GArray *units;         /* Scope; our own index, since clang writes no .debug_aranges */
    GHashTable *functions; /* Dwarf_CU -> array of Scope */
    GHashTable *calls;     /* a function's or inlined call's entry -> array of Scope */
};

static Dwarf *open_dwarf(const Image *image, Sections **sections)
{
    *sections = sections_open(image);
    return *sections ? dwarf_begin_elf(sections_elf(*sections), DWARF_C_READ, NULL) : NULL;
}

/* Left alone, libdw would take any file of the right name. */
static bool attach_shared_file(Lines *lines)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &name, &id);
    if (size <= 0)
        return size == 0;
    g_autofree char *build_id = build_id_text(id, size);
    lines->shared_image = debug_file_find_shared(lines->image, lines->root, name, build_id);
    lines->shared_dwarf = open_dwarf(lines->shared_image, &lines->shared_sections);
    if (lines->shared_dwarf)
        dwarf_setalt(lines->dwarf, lines->shared_dwarf);
    return lines->shared_dwarf != NULL;
}

Lines *lines_open(const Image *image, const char *root, const char *path, LinesLack *lack)
{
    if (!image_is_intact(image))
        return NULL;
    Lines *lines = g_new0(Lines, 1);
    lines->image = image;
    lines->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    lines->calls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    lines->root = root;
    lines->path = g_strdup(path);
    lines->lack = lack;
    lines->dwarf = open_dwarf(image, &lines->sections);
    *lack = !lines->dwarf || !image_is_intact(image) ? LINES_UNREADABLE
            : attach_shared_file(lines)              ? LINES_WHOLE
                                                     : LINES_LACK_SHARED;
    if (*lack != LINES_WHOLE)
        g_clear_pointer(&lines, lines_free);
    return lines;
}

Dwarf *lines_dwarf(Lines *lines)
{
    return lines->dwarf;
}

void lines_free(Lines *lines)
{
    g_hash_table_unref(lines->functions);
    g_hash_table_unref(lines->calls);
    g_clear_pointer(&lines->units, g_array_unref);
    g_clear_pointer(&lines->split_units, split_units_free);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared_dwarf);
    g_clear_pointer(&lines->sections, sections_free);
    g_clear_pointer(&lines->shared_sections, sections_free);
    g_free(lines->path);
    g_clear_pointer(&lines->shared_image, image_free);
    g_free(lines);
}

static bool is_safe_to_read(const Lines *lines)
{
    return sections_are_safe(lines->sections) &&
           (!lines->shared_sections || sections_are_safe(lines->shared_sections));
}

Dwarf_CFI *lines_cfi(Lines *lines)
{
    return is_safe_to_read(lines) ? dwarf_getcfi(lines->dwarf) : NULL;
}

static void add_ranges(GArray *scopes, Dwarf_Die *die)
{
    Scope scope = {.die = *die};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(die, at, &base, &scope.extent.start, &scope.extent.end)) > 0;)
        /* Code that the linker discarded is left at address 0 or 1. */
        if (scope.extent.start > 1 && scope.extent.end > scope.extent.start)
            g_array_append_val(scopes, scope);
}

static GArray *units_of(Lines *lines)
{
    if (!lines->units) {
        lines->units = ARRAY_OF(Scope);
        Dwarf_Die die;
        uint8_t type;
        for (Dwarf_CU *unit = NULL;
             dwarf_get_units(lines->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
            if (type == DW_UT_compile || type == DW_UT_skeleton)
                add_ranges(lines->units, &die);
        extents_sort(lines->units);
    }
    return lines->units;
}

static bool can_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void add_functions(GArray *functions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &die);
        if (can_hold_functions(tag))
            add_functions(functions, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* The unit itself, unless it is the skeleton of one that can be found. */
static Dwarf_Die whole_unit(Lines *lines, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die whole;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &whole, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return *unit;
    if (!whole.addr && !lines->split_units)
        lines->split_units = split_units_new(lines->sections, lines->root, lines->path);
    if (whole.addr || split_units_find(lines->split_units, unit, &whole))
        return whole;
    *lines->lack = LINES_LACK_SPLIT;
    return *unit;
}

static GArray *functions_of(Lines *lines, Dwarf_Die *unit)
{
    GArray *functions = g_hash_table_lookup(lines->functions, unit->cu);
    if (!functions) {
        functions = ARRAY_OF(Scope);
        Dwarf_Die whole = whole_unit(lines, unit);
        add_functions(functions, &whole, 0);
        extents_sort(functions);
        g_hash_table_insert(lines->functions, unit->cu, functions);
    }
    return functions;
}

static void add_inlined_calls(GArray *calls, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine)
            add_ranges(calls, &die);
        /* A block's ranges do not always cover the calls inside it. */
        if (tag == DW_TAG_lexical_block)
            add_inlined_calls(calls, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Indexed, since an interpreter's loop can hold thousands of calls. */
static GArray *inlined_calls_of(Lines *lines, Dwarf_Die *function)
{
    GArray *calls = g_hash_table_lookup(lines->calls, function->addr);
    if (!calls) {
        calls = ARRAY_OF(Scope);
        add_inlined_calls(calls, function, 0);
        extents_sort(calls);
        g_hash_table_insert(lines->calls, function->addr, calls);
    }
    return calls;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static const char *function_name(Dwarf_Die *die, GStringChunk *strings)
{
    const char *name = text_attribute(die, DW_AT_linkage_name);
    if (!name)
        name = text_attribute(die, DW_AT_MIPS_linkage_name);
    /* In C a linkage name is an internal alias, such as __GI___libc_free. */
    if (!name || !(g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")))
        name = text_attribute(die, DW_AT_name);
    return name ? g_string_chunk_insert_const(strings, name) : NULL;
}

static void set_position(SourceFrame *frame, Dwarf_Die *unit, const char *file, unsigned line,
                         GStringChunk *strings)
{
    if (!file || !line)
        return;
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    g_autofree char *whole =
        folder && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder) : NULL;
    frame->file = g_string_chunk_insert_const(strings, whole ? whole : file);
    frame->line = line;
}

/* The unit whose table has the files that an entry of `holder` names. */
static bool home_of(Dwarf_Die *unit, Dwarf_CU *holder, Dwarf_Die *home)
{
    uint8_t type;
    if (dwarf_cu_info(holder, NULL, &type, home, NULL, NULL, NULL, NULL) != 0)
        return false;
    if (type == DW_UT_split_compile)
        *home = *unit;
    return true;
}

static void set_call_position(SourceFrame *frame, Dwarf_Die *unit, Dwarf_Die *call,
                              GStringChunk *strings)
{
    Dwarf_Die own_unit;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (number_attribute(call, DW_AT_call_file, &file) &&
        number_attribute(call, DW_AT_call_line, &line) && home_of(unit, call->cu, &own_unit) &&
        dwarf_getsrcfiles(&own_unit, &files, NULL) == 0)
        set_position(frame, unit, dwarf_filesrc(files, file, NULL, NULL), line, strings);
}

/* One spelling for a header that units in several folders include. The build's folder is relative
 * in reproducible builds, and libdw has then put it before some paths only. */
static const char *defining_file(Dwarf_Die *unit, const char *file, GStringChunk *strings)
{
    const char *folder = text_attribute(unit, DW_AT_comp_dir) ?: "";
    if (!file)
        return NULL;
    bool relative = !g_path_is_absolute(folder) && !g_path_is_absolute(file);
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_autofree char *base = g_strconcat("/", g_str_has_prefix(file, prefix) ? "" : folder, NULL);
    g_autofree char *whole = g_canonicalize_filename(file, base + (base[1] == '/'));
    return g_string_chunk_insert_const(strings, whole + relative);
}

/* Line tables alone do not say where a function is defined; `code` is then an address in it. */
static DefinitionSite definition_of(Dwarf_Die *unit, Dwarf_Die *function, uint64_t code,
                                    GStringChunk *strings)
{
    Dwarf_Attribute attribute;
    Dwarf_Die own_unit;
    Dwarf_Files *files;
    Dwarf_Word file;
    int line = 0;
    if (function &&
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file) == 0 &&
        home_of(unit, attribute.cu, &own_unit) && dwarf_getsrcfiles(&own_unit, &files, NULL) == 0) {
        dwarf_decl_line(function, &line);
        Dwarf_Die *home = text_attribute(&own_unit, DW_AT_comp_dir) ? &own_unit : unit;
        return (DefinitionSite){
            defining_file(home, dwarf_filesrc(files, file, NULL, NULL), strings), line, NULL};
    }
    Dwarf_Line *row = code ? dwarf_getsrc_die(unit, code) : NULL;
    return (DefinitionSite){
        .file = row ? defining_file(unit, dwarf_linesrc(row, NULL, NULL), strings) : NULL};
}

size_t lines_find(Lines *lines, uint64_t address, GStringChunk *strings, SourceFrame *frames)
{
    Scope *unit = is_safe_to_read(lines) ? extents_find(units_of(lines), address) : NULL;
    if (!unit)
        return 0;
    const Scope *scope = extents_find(functions_of(lines, &unit->die), address);
    Dwarf_Die chain[MAX_NESTING];
    size_t depth = 0;
    while (scope && depth < MAX_NESTING) {
        chain[depth] = scope->die;
        scope = extents_find(inlined_calls_of(lines, &chain[depth++]), address);
    }

    /* Too long a chain loses its inner end; each frame that remains is still right. */
    size_t count = CLAMP(depth, 1, MAX_SOURCE_FRAMES);
    for (size_t i = 0; i < count; i++) {
        SourceFrame *frame = &frames[count - 1 - i];
        *frame = (SourceFrame){.function = depth ? function_name(&chain[i], strings) : NULL};
        frame->definition = definition_of(&unit->die, depth ? &chain[i] : NULL,
                                          i + 1 < depth ? 0 : address, strings);
        if (i + 1 < depth)
            set_call_position(frame, &unit->die, &chain[i + 1], strings);
        if (!frame->definition.file)
            frame->definition.file = defining_file(&unit->die, frame->file, strings);
    }
    Dwarf_Line *row = depth <= count ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int line;
    if (row && dwarf_lineno(row, &line) == 0)
        set_position(&frames[0], &unit->die, dwarf_linesrc(row, NULL, NULL), line, strings);
    return count;
}
