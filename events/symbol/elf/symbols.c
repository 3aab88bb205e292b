#include "events/symbol/elf/symbols.h"

#include "events/base/each.h"
#include "events/symbol/elf/plt.h"
#include "events/symbol/elf/sections.h"

#include <string.h>

struct Symbols {
    GArray *functions;
    GArray *stubs;
    GArray *variables;
    GStringChunk *names;
};

/* Lower for the name that a programmer would have written. */
static uint32_t rank_alias(const char *name, size_t length, const GElf_Sym *symbol)
{
    bool is_internal = g_str_has_prefix(name, "__GI_");
    bool is_old_version = name[length] == '@' && name[length + 1] != '@';
    bool is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    uint32_t underscores = g_str_has_prefix(name, "_Z") ? 0 : MIN(strspn(name, "_"), 3);
    return (uint32_t)(symbol->st_size == 0) << 24 | is_internal << 23 | is_local << 22 |
           underscores << 20 | is_old_version << 19 | MIN(length, 0xffff);
}

static bool is_in_code(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) &&
           (header.sh_flags & SHF_EXECINSTR) && symbol->st_value - header.sh_addr < header.sh_size;
}

static GArray *table_for(Symbols *symbols, Elf *elf, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return NULL;
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return symbols->functions;
    case STT_NOTYPE:
        return is_in_code(elf, symbol) ? symbols->functions : NULL;
    case STT_OBJECT:
        return symbol->st_size ? symbols->variables : NULL;
    default:
        return NULL;
    }
}

/* Local symbols follow one that names their file, without its folder. */
static const char *name_unit(Symbols *symbols, GHashTable *seen, const char *file)
{
    if (!file || !*file)
        return NULL;
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(seen, file)) + 1;
    g_hash_table_insert(seen, (gpointer)file, GUINT_TO_POINTER(count));
    g_autofree char *name = count > 1 ? g_strdup_printf("%s#%u", file, count) : g_strdup(file);
    return g_string_chunk_insert(symbols->names, name);
}

/* `strip -g` removes the files, so functions of one name are numbered. A clone follows its
 * original. */
static const char *number_function(Symbols *symbols, GHashTable *seen, const char *name)
{
    size_t length = strcspn(name, ".");
    char *stem = g_strndup(name, length);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(seen, stem)) + !name[length];
    g_hash_table_replace(seen, stem, GUINT_TO_POINTER(count));
    char number[16];
    g_snprintf(number, sizeof number, "#%u", MAX(count, 1));
    return g_string_chunk_insert_const(symbols->names, number);
}

static bool add_section(Symbols *symbols, const Image *image, const char *section_name)
{
    Elf_Scn *section = image ? image_section(image, section_name) : NULL;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    /* A handle of its own, so that the raw tables are freed at the end. */
    Elf *scratch = image_fd(image) >= 0 ? elf_begin(image_fd(image), ELF_C_READ, NULL) : NULL;
    Elf *elf = scratch ? scratch : image_elf(image);
    Elf_Data *data = elf_getdata(elf_getscn(elf, elf_ndxscn(section)), NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *unit = NULL;
    GElf_Sym raw;
    for (int i = 1; data && gelf_getsym(data, i, &raw); i++) {
        if (GELF_ST_TYPE(raw.st_info) == STT_FILE)
            unit = name_unit(symbols, files, elf_strptr(elf, header.sh_link, raw.st_name));
        GArray *table = table_for(symbols, elf, &raw);
        const char *name = table ? elf_strptr(elf, header.sh_link, raw.st_name) : NULL;
        /* arm64 marks the starts of code and data with "$x" and "$d". */
        if (!name || !*name || *name == '$' || raw.st_value + raw.st_size < raw.st_value)
            continue;
        size_t length = strcspn(name, "@");
        ElfSymbol symbol = {
            .extent = {raw.st_value, raw.st_value + raw.st_size},
            .name = g_string_chunk_insert_len(symbols->names, name, length),
            .rank = rank_alias(name, length, &raw),
            .is_resolver = GELF_ST_TYPE(raw.st_info) == STT_GNU_IFUNC,
            .is_local = GELF_ST_BIND(raw.st_info) == STB_LOCAL,
        };
        if (symbol.is_local && table == symbols->functions)
            symbol.unit = unit ?: number_function(symbols, functions, symbol.name);
        g_array_append_val(table, symbol);
    }
    elf_end(scratch);
    return data != NULL;
}

/* The clones of a global function are local symbols, but no more private than it is. */
static void share_clones(GArray *functions)
{
    g_autoptr(GHashTable) clones =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (ElfSymbol, symbol, functions) {
        if (!symbol->unit || !strchr(symbol->name, '.'))
            continue;
        g_autofree char *stem = g_strndup(symbol->name, strcspn(symbol->name, "."));
        GPtrArray *group = g_hash_table_lookup(clones, stem);
        if (!group)
            g_hash_table_insert(clones, g_steal_pointer(&stem), group = g_ptr_array_new());
        g_ptr_array_add(group, symbol);
    }
    /* Local symbols come first, so each static function has taken its own by then. */
    FOR_EACH (ElfSymbol, symbol, functions) {
        GPtrArray *group = g_hash_table_lookup(clones, symbol->name);
        for (unsigned i = group ? group->len : 0; i-- > 0;) {
            ElfSymbol *clone = group->pdata[i];
            /* A hidden function has been made local, and has only a number. */
            if (symbol->unit && symbol->unit != clone->unit &&
                (*symbol->unit != '#' || *clone->unit == '#'))
                continue;
            clone->unit = symbol->unit;
            g_ptr_array_remove_index_fast(group, i);
        }
    }
}

/* The best alias comes last, where a search from above meets it first. */
static int compare_symbols(const void *left, const void *right)
{
    const ElfSymbol *a = left, *b = right;
    if (a->extent.start != b->extent.start)
        return a->extent.start < b->extent.start ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return strcmp(b->name, a->name);
}

static void index_table(GArray *table)
{
    g_array_sort(table, compare_symbols);
    for (size_t i = 0, first_open = 0; i < table->len; i++) {
        ElfSymbol *symbol = AT(ElfSymbol, table, i);
        while (first_open < i &&
               AT(ElfSymbol, table, first_open)->extent.end <= symbol->extent.start)
            first_open++;
        symbol->reach = i - first_open;
    }
}

static const ElfSymbol *find(GArray *table, uint64_t address)
{
    size_t count = extents_up_to(table, address);
    if (!count)
        return NULL;
    const ElfSymbol *last = AT(ElfSymbol, table, count - 1);
    for (size_t back = 0; back <= last->reach; back++)
        if (extent_holds(&(last - back)->extent, address))
            return last - back;
    return last->extent.start == address ? last : NULL;
}

static void add_stubs(Symbols *symbols, const Image *image)
{
    g_autoptr(GArray) stubs = plt_stubs(image);
    g_autoptr(GArray) named = ARRAY_OF(ElfSymbol);
    FOR_EACH (PltStub, stub, stubs) {
        const ElfSymbol *resolver = stub->name ? NULL : find(symbols->functions, stub->resolver);
        const char *target = resolver && resolver->is_resolver ? resolver->name : stub->name;
        if (!target || !*target)
            continue;
        g_autofree char *name = g_strconcat(target, "@plt", NULL);
        ElfSymbol symbol = {.extent = stub->extent,
                            .name = g_string_chunk_insert(symbols->names, name),
                            .is_stub = true,
                            .is_local = true};
        g_array_append_val(named, symbol);
    }
    symbols->stubs = g_steal_pointer(&named);
    index_table(symbols->stubs);
}

Symbols *symbols_load(const Image *image, const Image *debug)
{
    Symbols *symbols = g_new0(Symbols, 1);
    symbols->functions = ARRAY_OF(ElfSymbol);
    symbols->variables = ARRAY_OF(ElfSymbol);
    symbols->names = g_string_chunk_new(4096);
    if (!add_section(symbols, image, ".symtab")) {
        if (!debug || !image_is_intact(debug) || !add_section(symbols, debug, ".symtab")) {
            g_autoptr(Image) packed = sections_unpack_symbols(image);
            add_section(symbols, packed, ".symtab");
        }
        add_section(symbols, image, ".dynsym");
    }
    share_clones(symbols->functions);
    index_table(symbols->functions);
    index_table(symbols->variables);
    add_stubs(symbols, image);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    g_array_unref(symbols->functions);
    g_array_unref(symbols->stubs);
    g_array_unref(symbols->variables);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

const ElfSymbol *symbols_function_at(const Symbols *symbols, uint64_t address)
{
    if (!symbols)
        return NULL;
    const ElfSymbol *stub = find(symbols->stubs, address);
    return stub ? stub : find(symbols->functions, address);
}

const ElfSymbol *symbols_variable_at(const Symbols *symbols, uint64_t address)
{
    return symbols ? find(symbols->variables, address) : NULL;
}

const ElfSymbol *symbols_next_export(const Symbols *symbols, const char *name,
                                     const ElfSymbol *previous)
{
    if (!symbols)
        return NULL;
    size_t first = previous ? previous - AT(ElfSymbol, symbols->functions, 0) + 1 : 0;
    for (size_t i = first; i < symbols->functions->len; i++) {
        const ElfSymbol *symbol = AT(ElfSymbol, symbols->functions, i);
        if (!symbol->is_local && strcmp(symbol->name, name) == 0)
            return symbol;
    }
    return NULL;
}

/* Steps to the next exported variable, and gives its name. Start with an index of 0. */
static const char *next_exported_data(const Image *image, Elf_Scn *section, int *index,
                                      GElf_Sym *raw)
{
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    while (data && gelf_getsym(data, ++*index, raw))
        if (GELF_ST_TYPE(raw->st_info) == STT_OBJECT && raw->st_shndx != SHN_UNDEF)
            return elf_strptr(image_elf(image), header.sh_link, raw->st_name) ?: "";
    return NULL;
}

GHashTable *symbols_exported_data(const Image *image, const char *prefix)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Elf_Scn *section = image_section(image, ".dynsym");
    GElf_Sym raw;
    int index = 0;
    for (const char *name; (name = next_exported_data(image, section, &index, &raw));)
        if (g_str_has_prefix(name, prefix))
            g_hash_table_insert(found, g_strdup(name + strlen(prefix)),
                                GSIZE_TO_POINTER(raw.st_value));
    return found;
}

Extent symbols_exported_variable(const Image *image, const char *name)
{
    Elf_Scn *section = image_section(image, ".dynsym");
    GElf_Sym raw;
    int index = 0;
    for (const char *other; (other = next_exported_data(image, section, &index, &raw));)
        if (g_str_equal(other, name))
            return (Extent){raw.st_value, raw.st_value + raw.st_size};
    return (Extent){0, 0};
}
