#include "events/symbol/runtime/kallsyms.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/kernel/headstart.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    if (type != 't' && type != 'T' && type != 'w' && type != 'W')
        return false;
    /* BPF programs lie apart from each other, so the next one does not mark the end. */
    if (*owner && strcmp(owner, "[bpf]") == 0)
        return false;
    return name[0] != '_' || name[1] != 'e' ||
           (strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0);
}

/* strtoull would be a third of parsing a line. */
static char *read_address(char *text, uint64_t *address)
{
    uint64_t value = 0;
    for (; g_ascii_isxdigit(*text); text++)
        value = value << 4 | ((*text & 15) + 9 * (*text >> 6));
    *address = value;
    return text;
}

static void read_entries(Kallsyms *kallsyms, FILE *file)
{
    g_autofree char *line = NULL;
    size_t capacity = 0, zeros = 0;
    bool is_sorted = true;
    uint64_t previous = 0;
    for (ssize_t length;
         zeros < ZEROS_THAT_MEAN_HIDDEN && (length = getline(&line, &capacity, file)) > 0;) {
        Entry entry = {0};
        while (length && g_ascii_isspace(line[length - 1]))
            line[--length] = '\0';
        char *rest = read_address(line, &entry.extent.start);
        if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
            continue;
        char *name = rest + 3, *end = strchrnul(name, '\t'), *owner = end;
        if (*owner) {
            *owner++ = '\0';
            entry.owner = g_quark_from_string(owner);
        }
        bool is_function = names_function(rest[1], name, owner);
        if (!entry.extent.start) {
            zeros += is_function;
            continue;
        }
        if (is_function)
            entry.name = g_string_chunk_insert_len(kallsyms->names, name, end - name);
        is_sorted &= entry.extent.start >= previous;
        previous = entry.extent.start;
        g_array_append_val(kallsyms->entries, entry);
    }
    if (!is_sorted)
        extents_sort(kallsyms->entries);
}

/* Each function has such a symbol for the bytes before it. */
static bool is_padding(const char *name)
{
    return name[0] == '_' && (strncmp(name, "__pfx_", 6) == 0 || strncmp(name, "__cfi_", 6) == 0);
}

/* A GHashTable cannot be given its size, and growing one would cost more than parsing the file. */
static void count_namesakes(Kallsyms *kallsyms)
{
    GArray *entries = kallsyms->entries;
    size_t mask = ((size_t)1 << g_bit_storage(entries->len + entries->len / 8)) - 1;
    g_autofree unsigned *latest = g_new0(unsigned, mask + 1); /* 1 + an entry's index */
    for (unsigned i = 0; i < entries->len; i++) {
        Entry *entry = AT(Entry, entries, i);
        if (!entry->name || is_padding(entry->name))
            continue;
        size_t slot = pair_hash(GUINT_TO_POINTER(g_str_hash(entry->name))) & mask;
        while (latest[slot] && strcmp(AT(Entry, entries, latest[slot] - 1)->name, entry->name) != 0)
            slot = (slot + 1) & mask;
        if (latest[slot])
            entry->namesakes_before = AT(Entry, entries, latest[slot] - 1)->namesakes_before + 1;
        latest[slot] = i + 1;
    }
}

/* Closes the file, which may be NULL. */
static Kallsyms *load(FILE *file)
{
    Kallsyms *kallsyms = g_new0(Kallsyms, 1);
    kallsyms->entries = ARRAY_OF(Entry);
    kallsyms->names = g_string_chunk_new(65536);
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

Kallsyms *kallsyms_load(const char *path)
{
    return load(fopen(path, "re"));
}

static HeadStart *head_start;
static Kallsyms *read_ahead;

Kallsyms *kallsyms_load_running(void)
{
    return g_steal_pointer(&read_ahead) ?: kallsyms_load("/proc/kallsyms");
}

void kallsyms_begin_reading(void)
{
    /* Others seldom see the addresses, and then only a few lines are read. */
    head_start = geteuid() == 0 ? head_start_new("/proc/kallsyms") : NULL;
}

void kallsyms_read_ahead(void)
{
    read_ahead = head_start ? load(head_start_finish(g_steal_pointer(&head_start)))
                            : kallsyms_load_running();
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
