#include "tools/digest/waits.h"

#include "events/base/each.h"
#include "events/base/names.h"
#include "events/base/pairkey.h"
#include "events/base/rows.h"
#include "events/model/runtimes.h"
#include "events/sample/wait_sample.h"

#include <inttypes.h>
#include <string.h>

enum { NEAR_FRAMES = 6 };

struct Waits {
    Profile *profile;
    RecordSource *source;
    Stacks *stacks;
    GHashTable *resources;     /* "kind address name" -> index + 1 */
    GHashTable *waits;         /* resource and stack -> index + 1 */
    GHashTable *told_by_stack; /* thread and stack pointer -> the wait that was seen there */
    GArray *unused_resources, *unused_waits; /* rows */
};

unsigned waits_resource(Waits *waits, Resource resource)
{
    static const char *const names[RESOURCE_KIND_COUNT] = {
        [RESOURCE_UNKNOWN] = "[unknown]",   [RESOURCE_MANAGEMENT] = "file management",
        [RESOURCE_FAULT] = "page faults",   [RESOURCE_POLL] = "several descriptors",
        [RESOURCE_JOIN] = "another thread", [RESOURCE_CHILD] = "a child process",
        [RESOURCE_FILE] = "files",          [RESOURCE_OTHER] = "the kernel"};
    resource.name = resource.name ?: names[resource.kind] ?: resource_kind_names[resource.kind];
    g_autofree char *key =
        g_strdup_printf("%d %" PRIx64 " %s", resource.kind, resource.address, resource.name);
    GArray *rows = waits->profile->resources;
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(waits->resources, key));
    if (!index) {
        index = rows_add(rows, waits->unused_resources, &resource) + 1;
        g_hash_table_insert(waits->resources, g_steal_pointer(&key), GUINT_TO_POINTER(index));
    }
    Resource *row = AT(Resource, rows, index - 1);
    row->size = MAX(row->size, resource.size);
    if (resource.mode && row->mode && !strstr(row->mode, resource.mode)) {
        g_autofree char *modes = g_strconcat(row->mode, " ", resource.mode, NULL);
        row->mode = g_intern_string(modes);
    }
    return index - 1;
}

static unsigned intern_wait(Waits *waits, Wait wait)
{
    /* One stack makes one kind of call, unless it is incomplete. */
    gpointer key =
        pair_key(wait.resource ^ (wait.call ? g_str_hash(wait.call) << 16 : 0), wait.stack);
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(waits->waits, key));
    if (!index || AT(Wait, waits->profile->waits, index - 1)->resource != wait.resource) {
        index = rows_add(waits->profile->waits, waits->unused_waits, &wait) + 1;
        g_hash_table_insert(waits->waits, key, GUINT_TO_POINTER(index));
    }
    return index - 1;
}

Waits *waits_new(Profile *profile, RecordSource *source, Stacks *stacks)
{
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){profile,
                     source,
                     stacks,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     pair_table_new(NULL),
                     pair_table_new(NULL),
                     ARRAY_OF(unsigned),
                     ARRAY_OF(unsigned)};
    intern_wait(waits,
                (Wait){.resource = waits_resource(waits, (Resource){.kind = RESOURCE_UNKNOWN})});
    intern_wait(waits,
                (Wait){.resource = waits_resource(waits, (Resource){.kind = RESOURCE_FAULT})});
    return waits;
}

void waits_free(Waits *waits)
{
    g_hash_table_unref(waits->resources);
    g_hash_table_unref(waits->waits);
    g_hash_table_unref(waits->told_by_stack);
    g_array_unref(waits->unused_resources);
    g_array_unref(waits->unused_waits);
    g_free(waits);
}

void waits_forget(Waits *waits, const bool *used_waits, const bool *used_resources)
{
    rows_forget(waits->waits, 1, used_waits, waits->unused_waits);
    rows_forget(waits->resources, 1, used_resources, waits->unused_resources);
    g_hash_table_remove_all(waits->told_by_stack);
}

static const char *function_at(const Profile *profile, unsigned stack)
{
    const Location *location =
        AT(Location, profile->locations, AT(Stack, profile->stacks, stack)->location);
    return AT(Function, profile->functions, location->function)->name;
}

static bool is_near(const Profile *profile, unsigned stack, const char *function)
{
    for (int depth = 0; stack && depth < 2 * NEAR_FRAMES; depth++) {
        if (strstr(function_at(profile, stack), function))
            return true;
        stack = AT(Stack, profile->stacks, stack)->caller;
    }
    return false;
}

/* CPython's interpreter lock is made of a condition variable. */
static bool is_taking_gil(const Profile *profile, unsigned stack)
{
    return is_near(profile, stack, "take_gil");
}

/* Read-write locks, timed locks and other runtimes' mutexes use a futex as a condition does. */
static bool is_taking_lock(const Profile *profile, unsigned stack)
{
    static const char *const conditions[] = {"cond", "sem_", "barrier", "park", "join", NULL};
    static const char *const locks[] = {"mutex", "rwlock", "lock_contended", "lock_slow", NULL};
    for (int depth = 0; stack && depth < NEAR_FRAMES; depth++) {
        g_autofree char *name = g_ascii_strdown(function_at(profile, stack), -1);
        for (const char *const *word = conditions; *word; word++)
            if (strstr(name, *word))
                return false;
        for (const char *const *word = locks; *word; word++)
            if (strstr(name, *word))
                return true;
        stack = AT(Stack, profile->stacks, stack)->caller;
    }
    return false;
}

/* PostgreSQL waits for its locks in the same event loop as for anything else. NULL for those. */
static const char *database_lock_in(const Profile *profile, unsigned stack)
{
    const char *name = NULL;
    for (int depth = 0; stack && depth < 3 * NEAR_FRAMES; depth++) {
        const char *function = function_at(profile, stack);
        if (g_str_equal(function, "ProcSleep"))
            name = "a database lock";
        if (name &&
            (strstr(function, "XactLockTableWait") || g_str_has_prefix(function, "LockTuple")))
            return "a row lock";
        stack = AT(Stack, profile->stacks, stack)->caller;
    }
    return name;
}

static const char *name_futex(const Waits *waits, int pid, const Resource *resource)
{
    Variable variable;
    g_autofree char *name = NULL;
    if (!waits->source->variable_at(waits->source, pid, resource->address, &variable))
        name = g_strdup_printf("%s 0x%" PRIx64, resource_kind_names[resource->kind],
                               resource->address);
    else if (variable.offset && resource->kind == RESOURCE_LOCK)
        name = g_strdup_printf("%s+%" PRIu64, variable.name, variable.offset);
    else
        name = g_strdup(variable.name);
    return name_intern(name);
}

unsigned waits_of_wait_sample(Waits *waits, const Record *record)
{
    const WaitSample *wait_sample = record->detail;
    Resource resource = wait_sample->resource;
    /* Outside a system call, the address alone is in the program's code. */
    bool has_place = wait_sample->stack_size || wait_sample->blockage.number < 0;
    unsigned stack = has_place ? stacks_of_sample(waits->stacks, record, true) : 0;
    bool is_runtimes = runtime_refine_wait(waits->profile, stack, &resource);
    if (!is_runtimes && resource.kind == RESOURCE_CONDITION &&
        (is_taking_lock(waits->profile, stack) || is_taking_gil(waits->profile, stack)))
        resource.kind = RESOURCE_LOCK;
    const char *lock =
        resource.kind == RESOURCE_POLL ? database_lock_in(waits->profile, stack) : NULL;
    if (lock)
        resource = (Resource){.kind = RESOURCE_LOCK, .name = g_intern_static_string(lock)};
    /* A brief wait is over before its stack is copied. */
    gpointer place = pair_key(record->thread, wait_sample->blockage.sp);
    if ((resource.kind == RESOURCE_POLL || resource.kind == RESOURCE_CONDITION) && !stack &&
        g_hash_table_contains(waits->told_by_stack, place))
        return GPOINTER_TO_UINT(g_hash_table_lookup(waits->told_by_stack, place));
    if (resource.kind == RESOURCE_JOIN)
        resource.address = 0;
    /* glibc's condition variable waits on two adjacent words by turns. */
    if (resource.kind == RESOURCE_CONDITION && is_near(waits->profile, stack, "pthread_cond_"))
        resource.address &= ~(uint64_t)7;
    if (resource.address)
        resource.name = name_futex(waits, record->pid, &resource);
    const char *call = wait_sample->call ? wait_sample->call->name : NULL;
    unsigned wait = intern_wait(waits, (Wait){waits_resource(waits, resource), stack, call});
    if (lock || is_runtimes)
        g_hash_table_insert(waits->told_by_stack, place, GUINT_TO_POINTER(wait));
    return wait;
}
