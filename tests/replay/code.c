/* Modules, functions and stacks: the script's stand-in for binaries. */
#include "tests/replay/scene.h"

#include "events/base/each.h"
#include "events/kernel/fingerprint.h"
#include "events/sample/wait_sample.h"
#include "events/symbol/space/contents.h"
#include "events/symbol/space/notes.h"

#include <string.h>

enum { FUNCTION_BYTES = 0x1000, INSTRUCTION_BYTES = 4 };

/* What a Module of this source points to. */
typedef struct {
    CodeModule row;
    bool has_lines;
    Module *real;          /* of a binary on disk, which then names its own addresses */
    GHashTable *functions; /* id -> Procedure */
    GHashTable *addresses; /* the words of a frame -> address */
    GHashTable *symbols;   /* address -> Symbol */
} Binary;

typedef struct {
    const char *name, *file, *parameters;
    unsigned line;
    uint64_t start, used;
} Procedure;

static GHashTable *binaries; /* by id */

static Binary *binary_named(const char *id)
{
    binaries = binaries ?: g_hash_table_new(NULL, NULL);
    Binary *binary = g_hash_table_lookup(binaries, id = g_intern_string(id));
    if (binary)
        return binary;
    g_autofree char *path = g_strconcat("/replay/", id, NULL);
    CodeModule row = {.name = g_str_equal(id, "libc") ? "libc.so.6" : id,
                      .path = g_intern_string(path),
                      .kind = CODE_FILE};
    if (g_str_equal(id, "kernel"))
        row = (CodeModule){.name = "[kernel]", .path = "[kernel]", .kind = CODE_KERNEL};
    binary = scene_keep(&(Binary){row, true, NULL, g_hash_table_new(NULL, NULL),
                                  g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)},
                        sizeof *binary);
    g_hash_table_insert(binaries, (gpointer)id, binary);
    return binary;
}

static void open_binary(const Line *line, Binary *binary, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    Spaces *spaces = spaces_new();
    g_ptr_array_add(scene.kept, spaces);
    Module *real = binary->real = spaces_open_file(spaces, whole);
    if (!real)
        line_fail(line, "%s is no binary for this machine", path);
    binary->row = (CodeModule){.name = g_intern_string(module_name(real)),
                               .path = g_intern_string(whole),
                               .build_id = g_intern_string(module_build_id(real))};
}

STATEMENT(module)
{
    Binary *binary = binary_named(line_word(line, "a name"));
    binary->has_lines = !line_flag(line, "no-lines");
    const char *path = line_text(line, "binary", NULL);
    if (path)
        open_binary(line, binary, path);
    line_fill(line, TABLE_MODULES, &binary->row);
}

/* Cuts `text` at its last @. */
static Binary *binary_in(char *text)
{
    char *at = strrchr(text, '@');
    if (!at || g_str_equal(at, "@plt"))
        return binary_named("app");
    *at = '\0';
    return binary_named(at + 1);
}

static Procedure *procedure_named(Binary *binary, const char *id)
{
    Procedure *procedure = g_hash_table_lookup(binary->functions, id = g_intern_string(id));
    if (procedure)
        return procedure;
    unsigned ordinal = g_hash_table_size(binary->functions) + 1;
    g_autofree char *file = g_strconcat(binary->row.name, ".c", NULL);
    procedure = scene_keep(
        &(Procedure){id, g_intern_string(file), NULL, 1, (uint64_t)ordinal * FUNCTION_BYTES, 0},
        sizeof *procedure);
    g_hash_table_insert(binary->functions, (gpointer)id, procedure);
    return procedure;
}

STATEMENT(function)
{
    g_autofree char *id = g_strdup(line_word(line, "a name"));
    Procedure *procedure = procedure_named(binary_in(id), id);
    procedure->name = line_flag(line, "nameless") ? NULL : line_text(line, "name", procedure->name);
    procedure->file = line_text(line, "file", procedure->file);
    procedure->parameters = line_text(line, "parameters", procedure->parameters);
    procedure->line = line_number(line, "line", procedure->line);
    procedure->start = line_number(line, "start", (int64_t)procedure->start);
}

/* Cuts :LINE and ~INSTRUCTION off `text`. Returns the line, or 0. */
static unsigned line_in(char *text)
{
    unsigned line = 0;
    for (const char *mark = "~:"; *mark; mark++) {
        char *at = strrchr(text, *mark);
        guint64 number;
        if (at && g_ascii_string_to_unsigned(at + 1, 10, 0, G_MAXINT, &number, NULL)) {
            *at = '\0';
            line = *mark == ':' ? number : 0;
        }
    }
    return line;
}

/* Takes a function's word, and those of the functions that are inlined there. */
static Frame frame_of(Line *line)
{
    g_autoptr(GString) key = g_string_new(NULL);
    Symbol symbol = {.size = FUNCTION_BYTES};
    Binary *binary = NULL;
    Procedure *outer = NULL;
    do {
        const char *word = line_word(line, "a frame");
        g_string_append_printf(key, "%s\n", word);
        if (strchr(word, '=') && !strstr(word, "operator"))
            line_fail(line, "'%s' means nothing here", word);
        if (symbol.frame_count == MAX_SOURCE_FRAMES)
            line_fail(line, "too many functions are inlined");
        g_autofree char *id = g_strdup(word + (outer != NULL));
        unsigned number = line_in(id);
        binary = binary ?: binary_in(id);
        if (binary->real)
            return (Frame){(Module *)binary, number_in(line, id)};
        Procedure *procedure = procedure_named(binary, id);
        outer = outer ?: procedure;
        memmove(symbol.frames + 1, symbol.frames, symbol.frame_count++ * sizeof *symbol.frames);
        symbol.frames[0] =
            (SourceFrame){.function = procedure->name,
                          .file = procedure->file,
                          .line = number ?: procedure->line,
                          .definition = {procedure->file, procedure->line, procedure->parameters}};
    } while (line->words->len && *(const char *)line->words->pdata[0] == '+');
    symbol.function = outer->name;
    symbol.start = outer->start;

    gpointer words = (gpointer)g_intern_string(key->str);
    gpointer address = g_hash_table_lookup(binary->addresses, words);
    if (!address) {
        address = GSIZE_TO_POINTER(outer->start + INSTRUCTION_BYTES * outer->used++);
        g_hash_table_insert(binary->addresses, words, address);
        g_hash_table_insert(binary->symbols, address, scene_keep(&symbol, sizeof symbol));
    }
    return (Frame){(Module *)binary, GPOINTER_TO_SIZE(address)};
}

static Site *extend(Line *line, Site site)
{
    while (line->words->len) {
        Frame frame = frame_of(line);
        g_array_prepend_val(site.frames, frame);
        site.in_kernel = ((Binary *)frame.module)->row.kind == CODE_KERNEL;
    }
    return scene_keep(&site, sizeof site);
}

Site *site_of(Line *line)
{
    return extend(line, (Site){.frames = ARRAY_OF(Frame), .complete = !line_flag(line, "...")});
}

const Site *site_in_fault(const Line *line, const Site *site)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, (gpointer) "handle_mm_fault@kernel");
    return extend(&(Line){line->number, words},
                  (Site){.frames = g_array_copy(site->frames), .complete = site->complete});
}

static void unwind(G_GNUC_UNUSED RecordSource *source, const Record *record, CallChain *chain)
{
    const Site *site = record->kind == RECORD_SAMPLE
                           ? (const void *)((const SampleDetail *)record->detail)->raw
                           : GSIZE_TO_POINTER(((const WaitSample *)record->detail)->blockage.pc);
    bool leaf_only = record->kind == RECORD_SAMPLE && record->sample.stream >= STREAM_COUNTERS;
    chain->count = MIN(site->frames->len, leaf_only ? 1 : MAX_FRAMES);
    chain->complete = site->complete;
    for (size_t i = 0; i < chain->count; i++)
        chain->frames[i] = *AT(Frame, site->frames, i);
}

static CodeModule describe(G_GNUC_UNUSED RecordSource *source, Module *module)
{
    return ((Binary *)module)->row;
}

static void explain(G_GNUC_UNUSED RecordSource *source, Module *module, CodeModule *row)
{
    Module *real = ((Binary *)module)->real;
    if (!real)
        return;
    NamingNotes notes = module_notes(real);
    row->lack = g_intern_string(notes.lack);
    row->remedy = g_intern_string(notes.remedy);
}

static void name_frame(G_GNUC_UNUSED RecordSource *source, Frame frame, Detail detail,
                       Symbol *symbol)
{
    const Binary *binary = (Binary *)frame.module;
    if (binary->real) {
        symbolize(binary->real, frame.address, detail, symbol);
        return;
    }
    *symbol = *(Symbol *)g_hash_table_lookup(binary->symbols, GSIZE_TO_POINTER(frame.address));
    if (detail == DETAIL_LINES && binary->has_lines)
        return;
    DefinitionSite definition = symbol->frames[symbol->frame_count - 1].definition;
    definition.line = 0;
    symbol->frames[0] = (SourceFrame){.function = symbol->function, .definition = definition};
    symbol->frame_count = 1;
}

static char *fingerprint(G_GNUC_UNUSED RecordSource *source, const char *path,
                         G_GNUC_UNUSED Module *module)
{
    return file_fingerprint(path);
}

void code_serve(RecordSource *source)
{
    source->unwind = unwind;
    source->describe = describe;
    source->explain = explain;
    source->symbolize = name_frame;
    source->fingerprint = fingerprint;
}
