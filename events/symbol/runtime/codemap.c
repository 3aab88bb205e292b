#include "events/symbol/runtime/codemap.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 12, LARGE_BYTES = 1 << 18 };

struct CodeMap {
    GPtrArray *all, *large;
    GHashTable *buckets; /* address >> BUCKET_BITS -> the other Codes that reach into it */
    GStringChunk *strings;
};

static void free_code(gpointer code)
{
    g_clear_pointer(&((Code *)code)->lines, g_array_unref);
    g_free(code);
}

CodeMap *code_map_new(void)
{
    CodeMap map = {g_ptr_array_new_with_free_func(free_code), g_ptr_array_new(),
                   pair_table_new((GDestroyNotify)g_ptr_array_unref), g_string_chunk_new(4096)};
    return g_memdup2(&map, sizeof map);
}

void code_map_free(CodeMap *map)
{
    g_hash_table_unref(map->buckets);
    g_ptr_array_unref(map->large);
    g_ptr_array_unref(map->all);
    g_string_chunk_free(map->strings);
    g_free(map);
}

unsigned code_map_size(const CodeMap *map)
{
    return map->all->len;
}

const char *code_map_keep(CodeMap *map, const char *text)
{
    return g_string_chunk_insert_const(map->strings, text);
}

/* "JS:*name file:line:column". The mark is the tier, and all tiers are one function. */
static bool name_as_v8(CodeMap *map, char *label, Code *code)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(label, kinds[i]))
            name = label + strlen(kinds[i]);
    if (!name)
        return false;
    name += strspn(name, "*~^+'");
    char *place = strstr(name, " /") ?: strstr(name, " file://") ?: strrchr(name, ' ');
    if (place) {
        *place++ = '\0';
        for (char *colon; (colon = strrchr(place, ':')) && g_ascii_isdigit(colon[1]); *colon = '\0')
            code->definition.line = strtoul(colon + 1, NULL, 10) & INT32_MAX;
        code->definition.file = code_map_keep(
            map, place + (g_str_has_prefix(place, "file://") ? strlen("file://") : 0));
    }
    code->name = code_map_keep(map, *name ? name : "(anonymous)");
    return true;
}

/* "int shop.Till.queue(int)" */
static bool name_as_jvm(CodeMap *map, char *label, Code *code)
{
    char *name = strchr(label, ' '), *parameters = strchr(label, '(');
    if (!name || !parameters || name + 1 + strcspn(name + 1, " (:") != parameters ||
        !memchr(name, '.', parameters - name) || !g_str_has_suffix(parameters, ")"))
        return false;
    code->definition.parameters = code_map_keep(map, parameters);
    *parameters = '\0';
    code->name = code_map_keep(map, name + 1);
    return true;
}

bool code_map_name(CodeMap *map, const char *label, Code *code)
{
    g_autofree char *copy = g_utf8_make_valid(label, -1);
    if (name_as_v8(map, copy, code))
        return true;
    if (!name_as_jvm(map, copy, code))
        code->name = code_map_keep(map, copy);
    return false;
}

const Code *code_map_add(CodeMap *map, Code code)
{
    if (code.extent.end <= code.extent.start)
        return NULL;
    code.serial = map->all->len;
    if (code.lines)
        g_array_ref(code.lines);
    Code *kept = g_memdup2(&code, sizeof code);
    g_ptr_array_add(map->all, kept);
    if (code.extent.end - code.extent.start > LARGE_BYTES) {
        g_ptr_array_add(map->large, kept);
        return kept;
    }
    for (uint64_t key = code.extent.start >> BUCKET_BITS;
         key <= (code.extent.end - 1) >> BUCKET_BITS; key++) {
        GPtrArray *bucket = g_hash_table_lookup(map->buckets, GSIZE_TO_POINTER(key));
        if (!bucket)
            g_hash_table_insert(map->buckets, GSIZE_TO_POINTER(key), bucket = g_ptr_array_new());
        g_ptr_array_add(bucket, kept);
    }
    return kept;
}

static bool are_alike(const Code *a, const Code *b)
{
    return a->name == b->name && a->definition.file == b->definition.file &&
           a->definition.line == b->definition.line;
}

CodeFind code_map_find(const CodeMap *map, uint64_t address, uint64_t time_ns)
{
    const GPtrArray *bucket =
        g_hash_table_lookup(map->buckets, GSIZE_TO_POINTER(address >> BUCKET_BITS));
    const Code *possible = NULL, *first = NULL;
    bool first_is_doubtful = false;
    /* Newest first, through both lists. */
    for (unsigned near = bucket ? bucket->len : 0, large = map->large->len; near || large;) {
        const Code *a = bucket && near ? bucket->pdata[near - 1] : NULL,
                   *b = large ? map->large->pdata[large - 1] : NULL;
        const Code *code = !b || (a && a->serial > b->serial) ? a : b;
        *(code == a ? &near : &large) -= 1;
        if (!code || !extent_holds(&code->extent, address))
            continue;
        if (code->arrival.earliest > time_ns) {
            /* Of several that were told at once, later on, any may have been there. */
            first_is_doubtful = first && code->arrival.latest > first->arrival.earliest &&
                                (first_is_doubtful || !are_alike(first, code));
            first = code;
            continue;
        }
        if (possible && !are_alike(possible, code))
            return (CodeFind){.is_doubtful = true};
        possible = code;
        if (code->arrival.latest <= time_ns)
            return (CodeFind){.code = code};
    }
    if (!possible && first_is_doubtful)
        return (CodeFind){.is_doubtful = true};
    return (CodeFind){.code = possible ?: first, .is_early = true};
}

SourceFrame code_frame_at(const Code *code, uint64_t address)
{
    SourceFrame frame = {.function = code->name, .definition = code->definition};
    if (code->lines && code->lines->len) {
        size_t count = extents_up_to(code->lines, address - code->extent.start);
        const CodeLine *row = AT(CodeLine, code->lines, MAX(count, 1) - 1);
        frame.file = row->file;
        frame.line = row->line;
    }
    return frame;
}
