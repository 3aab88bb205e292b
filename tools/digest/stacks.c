#include "tools/digest/stacks.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/base/rows.h"
#include "events/model/naming.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    unsigned index;
    Detail detail;
    GHashTable *addresses; /* -> its first location and how many, outermost first */
    GHashTable *functions; /* interned name -> the indices of those that have it */
    GArray *nameless;      /* of generated code: the locations that have no name yet; else NULL */
} Known;

/* A frame that was lately put on a stack. Samples repeat, and this spares them three look-ups. */
typedef struct {
    Frame frame;
    unsigned caller, stack; /* the stack is 0 while this is unused */
} Shortcut;

enum { SHORTCUTS = 4096 };

struct Stacks {
    Profile *profile;
    RecordSource *source;
    GHashTable *modules; /* Module, or NULL -> Known */
    GHashTable *files;   /* the interned paths that have been fingerprinted */
    GHashTable *calls;   /* caller and location -> stack */
    GArray *unused;      /* rows of stacks */
    CallChain chain;
    Shortcut shortcuts[SHORTCUTS];
};

static void free_known(gpointer data)
{
    Known *known = data;
    g_hash_table_unref(known->addresses);
    g_hash_table_unref(known->functions);
    g_clear_pointer(&known->nameless, g_array_unref);
    g_free(known);
}

static void fingerprint(Stacks *stacks, const char *path, Module *module)
{
    g_autofree char *checksum = path && g_hash_table_add(stacks->files, (gpointer)path)
                                    ? stacks->source->fingerprint(stacks->source, path, module)
                                    : NULL;
    Fingerprint row = {path, g_intern_string(checksum)};
    if (checksum)
        g_array_append_val(stacks->profile->fingerprints, row);
}

static Known *know(Stacks *stacks, Module *module)
{
    Known *known = g_hash_table_lookup(stacks->modules, module);
    if (known)
        return known;
    CodeModule row = module ? stacks->source->describe(stacks->source, module)
                            : (CodeModule){.name = "[unknown]", .kind = CODE_UNKNOWN};
    /* Time in the system is charged to its callers, so its large debug files stay closed. */
    known = g_new(Known, 1);
    *known = (Known){stacks->profile->modules->len,
                     module_is_system(&row) ? DETAIL_FUNCTION : DETAIL_LINES, pair_table_new(NULL),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                     row.kind == CODE_JIT ? ARRAY_OF(unsigned) : NULL};
    g_array_append_val(stacks->profile->modules, row);
    if (row.kind == CODE_FILE && !row.build_id)
        fingerprint(stacks, row.path, module);
    g_hash_table_insert(stacks->modules, module, known);
    return known;
}

static unsigned function_named(Stacks *stacks, Known *known, const char *name,
                               DefinitionSite definition)
{
    Function row = {.module = known->index,
                    .name = g_intern_string(name),
                    .symbol = g_intern_string(name),
                    .file = g_intern_string(definition.file),
                    .parameters = g_intern_string(definition.parameters),
                    .line = definition.line};
    GArray *rows = stacks->profile->functions;
    GArray *namesakes = g_hash_table_lookup(known->functions, row.name);
    if (!namesakes)
        g_hash_table_insert(known->functions, (gpointer)row.name, namesakes = ARRAY_OF(unsigned));
    FOR_EACH (unsigned, index, namesakes)
        if (functions_are_one(AT(Function, rows, *index), &row))
            return *index;
    g_array_append_val(namesakes, rows->len);
    return g_array_append_val(rows, row)->len - 1;
}

Stacks *stacks_new(Profile *profile, RecordSource *source)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->profile = profile;
    stacks->source = source;
    stacks->modules = g_hash_table_new_full(NULL, NULL, NULL, free_known);
    stacks->files = g_hash_table_new(NULL, NULL);
    stacks->calls = pair_table_new(NULL);
    stacks->unused = ARRAY_OF(unsigned);
    Location incomplete = {.function = function_named(stacks, know(stacks, NULL),
                                                      "[incomplete stack]", (DefinitionSite){0})};
    g_array_append_val(profile->locations, incomplete);
    g_array_set_size(profile->stacks, 1);
    return stacks;
}

void stacks_free(Stacks *stacks)
{
    g_hash_table_unref(stacks->modules);
    g_hash_table_unref(stacks->files);
    g_hash_table_unref(stacks->calls);
    g_array_unref(stacks->unused);
    g_free(stacks);
}

static void explain(Stacks *stacks, Module *module, const Known *known)
{
    if (module && stacks->source->explain)
        stacks->source->explain(stacks->source, module,
                                AT(CodeModule, stacks->profile->modules, known->index));
}

static gpointer add_locations(Stacks *stacks, Known *known, Frame frame)
{
    Symbol symbol;
    stacks->source->symbolize(stacks->source, frame, known->detail, &symbol);
    g_autofree char *nameless =
        symbol.size ? g_strdup_printf("%s+0x%" PRIx64,
                                      AT(CodeModule, stacks->profile->modules, known->index)->name,
                                      symbol.start)
                    : g_strdup("[unknown]");
    unsigned first = stacks->profile->locations->len;
    for (size_t i = symbol.frame_count; i-- > 0;) {
        const SourceFrame *source = &symbol.frames[i];
        Location row = {function_named(stacks, known, source->function ?: nameless,
                                       source->function ? source->definition : (DefinitionSite){0}),
                        frame.address, source->line ? g_intern_string(source->file) : NULL,
                        source->file ? source->line : 0, i + 1 < symbol.frame_count};
        g_array_append_val(stacks->profile->locations, row);
        fingerprint(stacks, row.file, NULL);
    }
    if (known->nameless && !symbol.function)
        g_array_append_val(known->nameless, first);
    /* By the next review, its files may have been closed. */
    if (!symbol.frames[0].line && !AT(CodeModule, stacks->profile->modules, known->index)->lack)
        explain(stacks, frame.module, known);
    return pair_key(first, symbol.frame_count);
}

static void name_late(Stacks *stacks, Module *module, Known *known)
{
    for (unsigned i = known->nameless->len; i-- > 0;) {
        Location *row = AT(Location, stacks->profile->locations, *AT(unsigned, known->nameless, i));
        Symbol symbol;
        stacks->source->symbolize(stacks->source, (Frame){module, row->address}, known->detail,
                                  &symbol);
        const SourceFrame *source = &symbol.frames[symbol.frame_count - 1];
        if (!source->function)
            continue;
        row->function = function_named(stacks, known, source->function, source->definition);
        row->file = source->line ? g_intern_string(source->file) : NULL;
        row->line = source->file ? source->line : 0;
        fingerprint(stacks, row->file, NULL);
        g_array_remove_index_fast(known->nameless, i);
    }
}

void stacks_review(Stacks *stacks)
{
    RecordSource *source = stacks->source;
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, stacks->modules);
    for (gpointer module, data; g_hash_table_iter_next(&modules, &module, &data);) {
        Known *known = data;
        if (known->nameless && known->nameless->len && source->has_new_names &&
            source->has_new_names(source, module))
            name_late(stacks, module, known);
        if (known->nameless || !AT(CodeModule, stacks->profile->modules, known->index)->lack)
            explain(stacks, module, known);
    }
}

static unsigned call(Stacks *stacks, unsigned caller, unsigned location)
{
    unsigned stack =
        GPOINTER_TO_UINT(g_hash_table_lookup(stacks->calls, pair_key(caller, location)));
    if (!stack) {
        Stack row = {caller, location};
        stack = rows_add(stacks->profile->stacks, stacks->unused, &row);
        g_hash_table_insert(stacks->calls, pair_key(caller, location), GUINT_TO_POINTER(stack));
    }
    return stack;
}

static unsigned push_locations(Stacks *stacks, unsigned stack, Frame frame)
{
    Known *known = know(stacks, frame.module);
    gpointer range = g_hash_table_lookup(known->addresses, GSIZE_TO_POINTER(frame.address));
    if (!range)
        g_hash_table_insert(known->addresses, GSIZE_TO_POINTER(frame.address),
                            range = add_locations(stacks, known, frame));
    for (unsigned i = 0; i < (guint32)GPOINTER_TO_SIZE(range); i++)
        stack = call(stacks, stack, (GPOINTER_TO_SIZE(range) >> 32) + i);
    return stack;
}

unsigned stacks_push(Stacks *stacks, unsigned caller, Frame frame)
{
    Shortcut *last = &stacks->shortcuts[pair_hash(pair_key(caller, frame.address)) % SHORTCUTS];
    if (!last->stack || last->caller != caller || last->frame.address != frame.address ||
        last->frame.module != frame.module)
        *last = (Shortcut){frame, caller, push_locations(stacks, caller, frame)};
    return last->stack;
}

unsigned stacks_incomplete(Stacks *stacks)
{
    return call(stacks, 0, LOCATION_INCOMPLETE);
}

static bool ends_in_script(const Profile *profile, unsigned stack)
{
    const Location *leaf =
        AT(Location, profile->locations, AT(Stack, profile->stacks, stack)->location);
    unsigned module = AT(Function, profile->functions, leaf->function)->module;
    return AT(CodeModule, profile->modules, module)->kind == CODE_SCRIPT;
}

unsigned stacks_with_leaf(Stacks *stacks, unsigned stack, Frame leaf)
{
    for (bool inlined = !ends_in_script(stacks->profile, stack); stack && inlined;) {
        const Stack *frame = AT(Stack, stacks->profile->stacks, stack);
        inlined = AT(Location, stacks->profile->locations, frame->location)->inlined;
        stack = frame->caller;
    }
    return stacks_push(stacks, stack, leaf);
}

unsigned stacks_of_sample(Stacks *stacks, const Record *sample, bool wants_callers)
{
    stacks->source->unwind(stacks->source, sample, &stacks->chain);
    bool complete = stacks->chain.complete || !wants_callers;
    unsigned stack = complete ? 0 : stacks_incomplete(stacks);
    for (size_t i = stacks->chain.count; i-- > 0;)
        stack = stacks_push(stacks, stack, stacks->chain.frames[i]);
    return stack;
}

void stacks_forget(Stacks *stacks, const bool *is_used)
{
    memset(stacks->shortcuts, 0, sizeof stacks->shortcuts);
    rows_forget(stacks->calls, 0, is_used, stacks->unused);
}
