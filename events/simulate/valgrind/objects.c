#include "events/simulate/valgrind/objects.h"

#include "events/simulate/valgrind/blocks.h"
#include "events/simulate/valgrind/paths.h"
#include "events/simulate/valgrind/symbols.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_oset.h>

typedef struct {
    Addr start, end;
    uint32_t object;
} Range;

typedef struct Entry {
    struct Entry *next;
    UWord key;
    uint32_t value;
} Entry;

/* A call of an allocator that has not returned yet. */
typedef struct {
    uint64_t awaited_stack;
    Allocator allocator;
    UWord first, bytes;
    uint32_t context;
} Request;

Objects objects;
uint64_t awaited_stack = ~0UL;

/* Heap blocks and variables lie within a .bss or a mapping, and a .bss may lie within the latter.
 */
static OSet *variables, *bsses, *regions;
static VgHashTable *allocators, *sites;
static Request *requests;
static ThreadId running;
static uint32_t stack_object, loading_path;
static Range main_stack;
static Range *recent[16]; /* of `variables`, by page */

/* Ranges that overlap compare as equal. */
static Word compare(const void *key, const void *element)
{
    const Range *wanted = key, *range = element;
    return wanted->end <= range->start ? -1 : wanted->start >= range->end;
}

static void insert(OSet *set, Range range)
{
    Range *node = VG_(OSetGen_AllocNode)(set, sizeof *node);
    *node = range;
    VG_(OSetGen_Insert)(set, node);
    SimObject *object = &objects.at[range.object];
    object->live_bytes += range.end - range.start;
    object->bytes = VG_MAX(object->bytes, object->live_bytes);
}

/* With `keeps_rest`, only the part from `start` to `end` of each range goes. */
static void clear(OSet *set, Addr start, Addr end, bool keeps_rest)
{
    for (Range *node; (node = VG_(OSetGen_Remove)(set, &(Range){start, end, 0}));) {
        Range old = *node;
        for (unsigned i = 0; i < 16; i++)
            recent[i] = recent[i] == node ? NULL : recent[i];
        VG_(OSetGen_FreeNode)(set, node);
        objects.at[old.object].live_bytes -= old.end - old.start;
        if (keeps_rest && old.start < start)
            insert(set, (Range){old.start, start, old.object});
        if (keeps_rest && old.end > end)
            insert(set, (Range){end, old.end, old.object});
    }
}

static Entry *entry_for(VgHashTable *table, UWord key)
{
    Entry *entry = VG_(HT_lookup)(table, key);
    if (!entry) {
        entry = VG_(calloc)("perfset", 1, sizeof *entry);
        entry->key = key;
        VG_(HT_add_node)(table, entry);
    }
    return entry;
}

/* One object stands for all that a call path asks for, or for all mappings of a file. */
static void add(OSet *set, Addr start, SizeT bytes, UWord site, SimObject first, const HChar *name)
{
    Entry *entry = entry_for(sites, site << 3 | first.kind);
    if (!entry->value) {
        first.name = name ? strings_add(name) : 0;
        entry->value = APPEND(objects, first);
    }
    clear(set, start, start + bytes, set == regions);
    insert(set, (Range){start, start + bytes, entry->value});
}

static void add_global(OSet *set, const HChar *name, Addr address, SizeT bytes)
{
    Range range = {address, address + bytes, 0};
    if (range.end <= range.start || VG_(OSetGen_Contains)(set, &range))
        return;
    uint32_t text = strings_add(name);
    range.object =
        APPEND(objects, (SimObject){.kind = OBJECT_GLOBAL, .name = text, .path = loading_path});
    insert(set, range);
}

static void take_symbol(const HChar *name, Addr address, SizeT bytes, bool is_function)
{
    static const struct {
        const HChar *name;
        Allocator allocator;
    } known[] = {{"malloc", ALLOCATOR_MALLOC},
                 {"valloc", ALLOCATOR_MALLOC},
                 {"_Znwm", ALLOCATOR_MALLOC},
                 {"_Znam", ALLOCATOR_MALLOC},
                 {"calloc", ALLOCATOR_CALLOC},
                 {"realloc", ALLOCATOR_REALLOC},
                 {"memalign", ALLOCATOR_MEMALIGN},
                 {"aligned_alloc", ALLOCATOR_MEMALIGN},
                 {"posix_memalign", ALLOCATOR_POSIX_MEMALIGN},
                 {"free", ALLOCATOR_FREE},
                 {"_ZdlPv", ALLOCATOR_FREE},
                 {"_ZdlPvm", ALLOCATOR_FREE},
                 {"_ZdaPv", ALLOCATOR_FREE},
                 {"_ZdaPvm", ALLOCATOR_FREE}};
    for (unsigned i = 0; is_function && i < sizeof known / sizeof *known; i++)
        if (VG_STREQ(name, known[i].name))
            entry_for(allocators, address)->value = known[i].allocator;
    if (!is_function)
        add_global(variables, name, address, bytes);
}

/* For what no symbol names, as in a stripped file. */
static void take_bss(const HChar *path, Addr address, SizeT bytes)
{
    HChar name[300];
    VG_(snprintf)(name, sizeof name, "[.bss of %s]", VG_(basename)(path));
    add_global(bsses, name, address, bytes);
}

void objects_unmap(Addr start, SizeT bytes)
{
    clear(variables, start, start + bytes, false);
    clear(bsses, start, start + bytes, true);
    clear(regions, start, start + bytes, true);
    VG_(HT_ResetIter)(allocators);
    for (Entry *entry; (entry = VG_(HT_Next)(allocators));)
        if (entry->key - start < bytes)
            entry->value = ALLOCATOR_NONE;
}

static void mapped(Addr start, SizeT bytes, Bool reads, Bool writes, Bool executes, ULong unused)
{
    (void)reads, (void)writes, (void)unused;
    const NSegment *found = VG_(am_find_nsegment)(start);
    if (!found || !bytes)
        return;
    /* Allocating memory may move the core's segments. */
    const NSegment segment = *found;
    const HChar *path = VG_(am_get_filename)(found);
    if (path)
        add(regions, start, bytes, branch_hash(segment.ino ^ segment.dev << 40) | 1UL << 60,
            (SimObject){.kind = OBJECT_MAPPING}, path);
    else if (awaited_stack == ~0UL && paths_context(VG_(get_running_tid)()))
        add(regions, start, bytes, paths_context(VG_(get_running_tid)()),
            (SimObject){.kind = OBJECT_MAPPING, .context = paths_context(VG_(get_running_tid)())},
            NULL);
    if (path && executes) {
        blocks_note_mapping(&segment, path);
        loading_path = strings_add(path);
        symbols_visit(&segment, path, take_symbol, take_bss);
    }
}

static void remapped(Addr from, Addr to, SizeT bytes)
{
    const Range *range = VG_(OSetGen_Lookup)(regions, &(Range){from, from + 1, 0});
    if (!range)
        return;
    uint32_t object = range->object;
    clear(regions, from, from + bytes, true);
    clear(regions, to, to + bytes, true);
    insert(regions, (Range){to, to + bytes, object});
}

static bool is_on_stack(ThreadId tid, Addr address)
{
    return VG_(thread_get_stack_max)(tid) - address < VG_(thread_get_stack_size)(tid);
}

static uint32_t object_at(Addr address)
{
    Range **known = &recent[address >> 12 & 15], wanted = {address, address + 1, 0};
    if (*known && compare(&wanted, *known) == 0)
        return (*known)->object;
    if (is_on_stack(running, address))
        return stack_object;
    Range *range = *known = VG_(OSetGen_Lookup)(variables, &wanted);
    range = range ?: VG_(OSetGen_Lookup)(bsses, &wanted) ?: VG_(OSetGen_Lookup)(regions, &wanted);
    return range                                                            ? range->object
           : address - main_stack.start < main_stack.end - main_stack.start ? stack_object
                                                                            : 0;
}

Allocator allocator_at(Addr address)
{
    const Entry *entry = VG_(HT_lookup)(allocators, address);
    return entry ? entry->value : ALLOCATOR_NONE;
}

void objects_enter(UWord allocator, UWord stack_pointer, UWord first, UWord second, UWord third)
{
    if (awaited_stack != ~0UL)
        return; /* one allocator uses another */
    if (allocator == ALLOCATOR_FREE) {
        clear(variables, first, first + 1, false);
        return;
    }
#ifdef VGA_amd64
    stack_pointer += sizeof(Addr); /* the return address */
#endif
    UWord bytes = allocator == ALLOCATOR_MALLOC           ? first
                  : allocator == ALLOCATOR_CALLOC         ? first * second
                  : allocator == ALLOCATOR_POSIX_MEMALIGN ? third
                                                          : second;
    awaited_stack = stack_pointer;
    requests[running] = (Request){stack_pointer, allocator, first, bytes, paths_context(running)};
}

void objects_leave(UWord stack_pointer, UWord result)
{
    Request request = requests[running];
    requests[running].awaited_stack = 0;
    awaited_stack = ~0UL;
    if (stack_pointer != request.awaited_stack)
        return; /* it threw an exception */
    if (request.allocator == ALLOCATOR_POSIX_MEMALIGN) {
        bool gave = !(UInt)result &&
                    VG_(am_is_valid_for_client)(request.first, sizeof(Addr), VKI_PROT_READ);
        result = gave ? *(const Addr *)request.first : 0;
    }
    if (request.allocator == ALLOCATOR_REALLOC && (result || !request.bytes))
        clear(variables, request.first, request.first + 1, false);
    if (result && result + request.bytes > result)
        add(variables, result, request.bytes, request.context,
            (SimObject){.kind = OBJECT_HEAP, .context = request.context}, NULL);
}

void objects_resume(ThreadId tid)
{
    running = tid;
    if (!main_stack.end) {
        main_stack.end = VG_(thread_get_stack_max)(tid);
        main_stack.start = main_stack.end - VG_(thread_get_stack_size)(tid);
    }
    awaited_stack = requests[tid].awaited_stack ?: ~0UL;
}

static OSet *new_ranges(void)
{
    return VG_(OSetGen_Create_With_Pool)(0, compare, VG_(malloc), "perfset", VG_(free), 1024,
                                         sizeof(Range));
}

void objects_init(void)
{
    variables = new_ranges();
    bsses = new_ranges();
    regions = new_ranges();
    allocators = VG_(HT_construct)("perfset");
    sites = VG_(HT_construct)("perfset");
    requests = VG_(calloc)("perfset", VG_N_THREADS, sizeof *requests);
    stack_object = APPEND(objects, (SimObject){.kind = OBJECT_STACK});
    paths_object_at = object_at;
    VG_(track_new_mem_startup)(mapped);
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_copy_mem_remap)(remapped);
}
