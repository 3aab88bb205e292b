#include "events/symbol/v8/functions.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/symbol/runtime/vm.h"

enum { MAX_SOURCE_UNITS = 32 << 20, MAX_KEPT = 1 << 16 };
/* A SourcePosition has a flag, then the offset in the script and the inlining, each plus 1. */
enum { OFFSET_BITS = 30, INLINING_BITS = 16 };

typedef struct {
    uint64_t source, name; /* to tell it from a later script at its address */
    const char *file;
    unsigned first_line;
    GArray *line_starts; /* Extent, or NULL */
} Script;

struct V8Functions {
    const V8Heap *heap;
    GHashTable *functions, *scripts; /* by their addresses */
};

static void clear_function(gpointer function)
{
    g_clear_pointer(&((V8Function *)function)->line_starts, g_array_unref);
}

void v8_function_release(V8Function *function)
{
    if (function)
        g_rc_box_release_full(function, clear_function);
}

static void free_script(gpointer script)
{
    g_clear_pointer(&((Script *)script)->line_starts, g_array_unref);
    g_free(script);
}

V8Functions *v8_functions_new(const V8Heap *heap)
{
    V8Functions functions = {heap, pair_table_new((GDestroyNotify)v8_function_release),
                             pair_table_new(free_script)};
    return g_memdup2(&functions, sizeof functions);
}

void v8_functions_free(V8Functions *functions)
{
    g_hash_table_unref(functions->functions);
    g_hash_table_unref(functions->scripts);
    g_free(functions);
}

static GArray *find_line_starts(const V8Heap *heap, uint64_t source)
{
    g_autoptr(GArray) units = v8_units(heap, source, MAX_SOURCE_UNITS);
    GArray *starts = units ? ARRAY_OF(Extent) : NULL;
    for (unsigned i = 0; units && i < units->len; i++)
        if (i == 0 || *AT(uint16_t, units, i - 1) == '\n')
            g_array_append_val(starts, ((Extent){i, i}));
    return starts;
}

/* A module's name is its URL. */
static const char *file_named(const char *name)
{
    return name && g_str_has_prefix(name, "file:///")
               ? vm_intern(g_uri_unescape_string(name + strlen("file://"), NULL)) ?: name
               : name;
}

static const Script *script_at(V8Functions *functions, uint64_t address)
{
    const V8Heap *heap = functions->heap;
    Script script = {.source = v8_field(heap, address, heap->script_source),
                     .name = v8_field(heap, address, heap->script_name)};
    Script *known = g_hash_table_lookup(functions->scripts, GSIZE_TO_POINTER(address));
    if (known && known->source == script.source && known->name == script.name)
        return known;
    script.file = file_named(v8_text(heap, script.name));
    script.first_line = v8_field(heap, address, heap->script_name + V8_WORD) >> 32;
    script.line_starts = script.file ? find_line_starts(heap, script.source) : NULL;
    known = g_memdup2(&script, sizeof script);
    g_hash_table_insert(functions->scripts, GSIZE_TO_POINTER(address), known);
    return known;
}

static unsigned line_at(const V8Function *function, int64_t offset)
{
    size_t count =
        function->line_starts && offset >= 0 ? extents_up_to(function->line_starts, offset) : 0;
    int32_t line = (int32_t)(function->first_line + count);
    return count && line > 0 ? line : 0;
}

static uint64_t scope_slot(const V8Heap *heap, uint64_t scope, int64_t index)
{
    return v8_field(heap, scope, V8_WORD + index * V8_WORD);
}

/*
 * After its variables, a function's scope has its name, a number, and the name that V8 inferred for
 * it. Its start in the script follows those, or since Node 23 comes before the variables.
 */
static void read_scope(const V8Heap *heap, V8Function *function)
{
    enum { MAX_LISTED_NAMES = 75, FIXED_SLOTS = 3 };
    uint64_t scope = function->scope;
    int64_t count = v8_integer(scope_slot(heap, scope, heap->scope_variable_count)),
            at = heap->scope_variables + count + (count < MAX_LISTED_NAMES ? count : 1);
    uint64_t name = scope_slot(heap, scope, at), inferred = scope_slot(heap, scope, at + 2);
    if ((name && !v8_is_string(heap, name)) || v8_is_object(scope_slot(heap, scope, at + 1)) ||
        (!v8_is_string(heap, inferred) && v8_type(heap, inferred) != heap->type_oddball)) {
        function->name = "(top level)";
        return;
    }
    int64_t start = v8_integer(
        scope_slot(heap, scope, heap->scope_variables > FIXED_SLOTS ? FIXED_SLOTS : at + 3));
    /* Node makes a function of each CommonJS file. */
    function->name =
        v8_text(heap, name) ?: v8_text(heap, inferred) ?: start ? "(anonymous)" : "(top level)";
    function->definition.line = line_at(function, start);
}

V8Function *v8_function_of(V8Functions *functions, uint64_t shared)
{
    enum { SCRIPT_OF_DEBUG_INFO = 24 };
    const V8Heap *heap = functions->heap;
    uint64_t scope = v8_field(heap, shared, heap->shared_name);
    V8Function *function = g_hash_table_lookup(functions->functions, GSIZE_TO_POINTER(shared));
    if (function && function->scope == scope)
        return function;
    if (v8_type(heap, shared) != heap->type_shared || v8_type(heap, scope) != heap->type_scope)
        return NULL;
    uint64_t address = v8_field(heap, shared, heap->shared_script);
    if (v8_type(heap, address) != heap->type_script)
        address = v8_field(heap, address, SCRIPT_OF_DEBUG_INFO);
    if (v8_type(heap, address) != heap->type_script)
        return NULL;
    if (g_hash_table_size(functions->functions) == MAX_KEPT) {
        g_hash_table_remove_all(functions->functions);
        g_hash_table_remove_all(functions->scripts);
    }
    const Script *script = script_at(functions, address);
    function = g_rc_box_new(V8Function);
    *function =
        (V8Function){.definition.file = script->file,
                     .scope = scope,
                     .line_starts = script->line_starts ? g_array_ref(script->line_starts) : NULL,
                     .first_line = script->first_line};
    read_scope(heap, function);
    g_hash_table_insert(functions->functions, GSIZE_TO_POINTER(shared), function);
    return function;
}

SourceFrame v8_function_frame(const V8Function *function, uint64_t position)
{
    bool is_external = position & 1;
    int64_t offset = (int64_t)(position >> 1 & ((1U << OFFSET_BITS) - 1)) - 1;
    return (SourceFrame){function->name, function->definition.file,
                         is_external ? 0 : line_at(function, offset), function->definition};
}

int v8_position_inlining(uint64_t position)
{
    return (int)(position >> (1 + OFFSET_BITS) & ((1U << INLINING_BITS) - 1)) - 1;
}

/* Each row is two differences. The sign of the first tells a statement from an expression. */
GArray *v8_positions_read(const V8Heap *heap, uint64_t table)
{
    g_autoptr(GBytes) packed = v8_bytes(heap, table);
    Bytes rest = bytes_over(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    GArray *rows = ARRAY_OF(V8Position);
    /* The first row may be for the function's entry, at -1. */
    for (uint64_t offset = UINT64_MAX, position = 0; bytes_left(&rest);) {
        offset += bytes_varint(&rest) >> 1;
        position += zigzag(bytes_varint(&rest));
        V8Position row = {{offset == UINT64_MAX ? 0 : offset, 0}, position};
        g_array_append_val(rows, row);
    }
    return rows;
}

uint64_t v8_position_at(GArray *positions, uint64_t offset)
{
    size_t count = extents_up_to(positions, offset);
    return count ? AT(V8Position, positions, count - 1)->position : 0;
}
