#include "tools/source/script_looks.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

enum { PATIENCE_US = 50000, SWEEP_NS = 500000000, MAX_WAITING_FRAMES = 1 << 20 };

typedef struct {
    int tid;
    uint64_t time;
    ScriptStack *stack;
} Look;

struct ScriptLooks {
    GMutex lock;
    GCond passing;
    bool is_awaited;
    GHashTable *followed; /* pids */
    GHashTable *looks;    /* key_of() -> Look */
    size_t frames;
    GArray *passed; /* a time, by CPU number */
    uint64_t expected_after, swept_at;
};

static void free_look(gpointer look)
{
    g_free(((Look *)look)->stack);
    g_free(look);
}

ScriptLooks *script_looks_new(void)
{
    ScriptLooks *looks = g_atomic_rc_box_new0(ScriptLooks);
    g_mutex_init(&looks->lock);
    g_cond_init(&looks->passing);
    looks->followed = g_hash_table_new(NULL, NULL);
    looks->looks = pair_table_new(free_look);
    looks->passed = ARRAY_OF(uint64_t);
    looks->expected_after = UINT64_MAX;
    return looks;
}

ScriptLooks *script_looks_ref(ScriptLooks *looks)
{
    return g_atomic_rc_box_acquire(looks);
}

static void clear_looks(gpointer data)
{
    ScriptLooks *looks = data;
    g_hash_table_unref(looks->followed);
    g_hash_table_unref(looks->looks);
    g_array_unref(looks->passed);
    g_cond_clear(&looks->passing);
    g_mutex_clear(&looks->lock);
}

void script_looks_unref(ScriptLooks *looks)
{
    g_atomic_rc_box_release_full(looks, clear_looks);
}

void script_looks_follow(ScriptLooks *looks, int pid, bool followed)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    if (followed)
        g_hash_table_add(looks->followed, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(looks->followed, GINT_TO_POINTER(pid));
}

bool script_looks_follows(ScriptLooks *looks, int pid)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    return g_hash_table_contains(looks->followed, GINT_TO_POINTER(pid));
}

static gpointer key_of(int tid, uint64_t time)
{
    return GSIZE_TO_POINTER(time ^ (uint64_t)tid << 40);
}

void script_looks_put(ScriptLooks *looks, int tid, uint64_t time, ScriptStack *stack)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    if (!stack || looks->frames > MAX_WAITING_FRAMES ||
        g_hash_table_contains(looks->looks, key_of(tid, time))) {
        g_free(stack);
        return;
    }
    looks->frames += stack->count + 1;
    g_hash_table_insert(looks->looks, key_of(tid, time),
                        g_memdup2(&(Look){tid, time, stack}, sizeof(Look)));
}

static uint64_t *passed_on(ScriptLooks *looks, int cpu)
{
    g_array_set_size(looks->passed, MAX((int)looks->passed->len, cpu + 1));
    return AT(uint64_t, looks->passed, cpu);
}

void script_looks_expect(ScriptLooks *looks, uint64_t time)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    looks->expected_after = time;
    g_cond_broadcast(&looks->passing);
}

void script_looks_pass(ScriptLooks *looks, int cpu, uint64_t time)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    uint64_t *passed = passed_on(looks, cpu);
    *passed = MAX(*passed, time);
    if (looks->is_awaited)
        g_cond_broadcast(&looks->passing);
}

static void await(ScriptLooks *looks, const Record *sample)
{
    int64_t deadline = (int64_t)(sample->time / 1000) + PATIENCE_US;
    looks->is_awaited = true;
    while (sample->time > looks->expected_after && *passed_on(looks, sample->cpu) < sample->time &&
           g_cond_wait_until(&looks->passing, &looks->lock, deadline))
        continue;
    looks->is_awaited = false;
}

/* Not every sample is kept. */
static gboolean is_unclaimed(G_GNUC_UNUSED gpointer key, gpointer value, gpointer data)
{
    const Look *look = value;
    ScriptLooks *looks = data;
    bool is_past = look->time < looks->swept_at;
    looks->frames -= is_past ? look->stack->count + 1 : 0;
    return is_past;
}

ScriptStack *script_looks_take(ScriptLooks *looks, const Record *sample)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&looks->lock);
    gpointer key = key_of(sample->tid, sample->time);
    if (sample->time > looks->swept_at + SWEEP_NS) {
        g_hash_table_foreach_remove(looks->looks, is_unclaimed, looks);
        looks->swept_at = sample->time;
    }
    if (sample->kind == RECORD_SAMPLE && sample->cpu >= 0 &&
        !g_hash_table_contains(looks->looks, key))
        await(looks, sample);
    Look *look = g_hash_table_lookup(looks->looks, key);
    if (!look || look->tid != sample->tid)
        return NULL;
    ScriptStack *stack = g_steal_pointer(&look->stack);
    looks->frames -= stack->count + 1;
    g_hash_table_remove(looks->looks, key);
    return stack;
}
