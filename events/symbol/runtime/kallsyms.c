#include "events/symbol/runtime/kallsyms.h"

#include "events/base/each.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A few symbols are truly at 0, but none of them is code. */
enum { ZEROS_THAT_MEAN_HIDDEN = 8 };

typedef struct {
    Extent extent;
    const char *name; /* NULL where no function starts */
    GQuark owner;     /* the loadable module; 0 for the kernel itself */
    unsigned namesakes_before;
} Entry;

struct Kallsyms {
    GArray *entries;
    GStringChunk *names;
};

static bool names_function(char type, const char *name, const char *owner)
{
    /* BPF programs lie apart from each other, so the next one does not mark the end. */
    return strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0 &&
           strcmp(owner, "[bpf]") != 0;
}

static void read_entries(Kallsyms *kallsyms, FILE *file)
{
    g_autofree char *line = NULL;
    size_t capacity = 0, zeros = 0;
    bool is_sorted = true;
    uint64_t previous = 0;
    while (zeros < ZEROS_THAT_MEAN_HIDDEN && getline(&line, &capacity, file) > 0) {
        char *rest;
        Entry entry = {.extent.start = strtoull(line, &rest, 16)};
        if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
            continue;
        char *name = g_strchomp(rest + 3), *owner = name + strcspn(name, "\t");
        if (*owner) {
            *owner++ = '\0';
            entry.owner = g_quark_from_string(owner);
        }
        bool is_function = names_function(rest[1], name, owner);
        if (!entry.extent.start) {
            zeros += is_function;
            continue;
        }
        entry.name = is_function ? g_string_chunk_insert(kallsyms->names, name) : NULL;
        is_sorted &= entry.extent.start >= previous;
        previous = entry.extent.start;
        g_array_append_val(kallsyms->entries, entry);
    }
    if (!is_sorted)
        extents_sort(kallsyms->entries);
}

static void count_namesakes(Kallsyms *kallsyms)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (Entry, entry, kallsyms->entries) {
        /* Each function has such a symbol for the padding before it. */
        if (!entry->name || g_str_has_prefix(entry->name, "__pfx_"))
            continue;
        const Entry *before = g_hash_table_lookup(latest, entry->name);
        entry->namesakes_before = before ? before->namesakes_before + 1 : 0;
        g_hash_table_insert(latest, (gpointer)entry->name, entry);
    }
}

Kallsyms *kallsyms_load(const char *path)
{
    Kallsyms *kallsyms = g_new0(Kallsyms, 1);
    kallsyms->entries = ARRAY_OF(Entry);
    kallsyms->names = g_string_chunk_new(65536);
    FILE *file = fopen(path, "re");
    if (file) {
        /* /proc suggests 1 KiB, and the kernel has to find its place again for each read. */
        char buffer[4096];
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
        read_entries(kallsyms, file);
        fclose(file);
        count_namesakes(kallsyms);
    }
    return kallsyms;
}

static Kallsyms *read_ahead;

Kallsyms *kallsyms_load_running(void)
{
    return g_steal_pointer(&read_ahead) ?: kallsyms_load("/proc/kallsyms");
}

void kallsyms_read_ahead(void)
{
    read_ahead = kallsyms_load_running();
}

void kallsyms_free(Kallsyms *kallsyms)
{
    g_array_unref(kallsyms->entries);
    g_string_chunk_free(kallsyms->names);
    g_free(kallsyms);
}

const char *kallsyms_find(const Kallsyms *kallsyms, uint64_t address, Extent *extent)
{
    /* No sizes are given: a function ends at the next symbol, if that has the same owner. */
    size_t count = extents_up_to(kallsyms->entries, address);
    if (!count || count == kallsyms->entries->len)
        return NULL;
    const Entry *next = AT(Entry, kallsyms->entries, count), *entry = next - 1;
    if (!entry->name || entry->owner != next->owner)
        return NULL;
    *extent = (Extent){entry->extent.start, next->extent.start};
    return entry->name;
}

unsigned kallsyms_namesakes_before(const Kallsyms *kallsyms, uint64_t address)
{
    size_t count = extents_up_to(kallsyms->entries, address);
    return count ? AT(Entry, kallsyms->entries, count - 1)->namesakes_before : 0;
}
