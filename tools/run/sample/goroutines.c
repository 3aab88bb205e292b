#include "tools/run/sample/goroutines.h"

#include "events/base/each.h"
#include "events/kernel/maps.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sockets.h"
#include "events/kernel/sysfile.h"
#include "events/model/runtimes.h"
#include "events/symbol/elf/gotable.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_STACK_BYTES = 32 << 10, SCHEDULER_BYTES = 4096, MAX_FRAME_WORDS = 32 };

/* The start of the runtime's `g`, which has been the same in all releases. */
typedef struct {
    uint64_t stack_start, stack_end, others[5];
    uint64_t sp, pc, self; /* as it was when it left its thread; sp is 0 while it runs */
} Goroutine;

/* All is 0 unless it is a Go program. */
typedef struct {
    Extent mcall, gopark, lock, sleep;
    uint64_t all; /* where the slice of all goroutines is; the main one comes first */
} Program;

typedef struct {
    int pid, tid;
    uint64_t running_ns; /* the thread's, which tells that it has not woken since */
    uint64_t address, sp, pc;
    bool has_resumed, is_told;
} Parked;

struct Goroutines {
    GHashTable *programs; /* by pid */
    GHashTable *parked;   /* by tid */
};

Goroutines *goroutines_new(void)
{
    Goroutines goroutines = {g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&goroutines, sizeof goroutines);
}

void goroutines_free(Goroutines *goroutines)
{
    g_hash_table_unref(goroutines->programs);
    g_hash_table_unref(goroutines->parked);
    g_free(goroutines);
}

void goroutines_forget(Goroutines *goroutines, int tid)
{
    g_hash_table_remove(goroutines->programs, GINT_TO_POINTER(tid));
    g_hash_table_remove(goroutines->parked, GINT_TO_POINTER(tid));
}

static Extent place_of(const GoTable *table, const char *name, uint64_t bias)
{
    Extent extent = go_function_named(table, name);
    return (Extent){extent.start + bias, extent.end + bias};
}

/* The list of all goroutines has no symbol in a stripped program. It is the one slice among the
 * zeroed variables whose first element is a goroutine. */
static uint64_t find_all_goroutines(int pid, uint64_t zeroed)
{
    enum { MAX_ZEROED_BYTES = 1 << 20, MAX_GOROUTINES = 1 << 24 };
    g_autofree uint64_t *words = g_malloc(MAX_ZEROED_BYTES);
    zeroed &= -sizeof *words;
    size_t count = peek_memory(pid, zeroed, words, MAX_ZEROED_BYTES) / sizeof *words;
    for (const uint64_t *slice = words; slice + 3 <= words + count; slice++) {
        uint64_t first;
        Goroutine goroutine;
        if (slice[0] > MAX_GOROUTINES && slice[1] && slice[1] <= slice[2] &&
            slice[2] <= MAX_GOROUTINES &&
            peek_memory(pid, slice[0], &first, sizeof first) == sizeof first &&
            peek_memory(pid, first, &goroutine, sizeof goroutine) == sizeof goroutine &&
            goroutine.self == first)
            return zeroed + (slice - words) * sizeof *words;
    }
    return 0;
}

static Program read_program(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", proc_id(pid));
    g_autoptr(Image) image = image_open(path);
    GoTable *table = image && image_is_native(image) ? go_table_open(image) : NULL;
    Program program = {0};
    if (!table)
        return program;
    g_autofree char *file = g_file_read_link(path, NULL);
    g_autoptr(GArray) areas = maps_read(pid);
    uint64_t shift;
    FOR_EACH (MemoryArea, area, areas)
        if (area->executable && g_strcmp0(area->name, file) == 0 &&
            image_code_shift(image, area->offset, area->end - area->start, &shift)) {
            uint64_t bias = area->start - area->offset - shift;
            Extent lock = place_of(table, "sync.(*Mutex).lockSlow", bias);
            program = (Program){
                place_of(table, "runtime.mcall", bias), place_of(table, "runtime.gopark", bias),
                lock.start == lock.end ? place_of(table, "internal/sync.(*Mutex).lockSlow", bias)
                                       : lock,
                place_of(table, "time.Sleep", bias),
                find_all_goroutines(pid, image_section_extent(image, ".data").end + bias)};
        }
    go_table_free(table);
    return program;
}

static const Program *program_of(Goroutines *goroutines, int pid)
{
    Program *program = g_hash_table_lookup(goroutines->programs, GINT_TO_POINTER(pid));
    if (!program) {
        program = g_new(Program, 1);
        *program = read_program(pid);
        g_hash_table_insert(goroutines->programs, GINT_TO_POINTER(pid), program);
    }
    return program;
}

static bool read_goroutine(int tid, uint64_t address, Goroutine *goroutine)
{
    return peek_memory(tid, address, goroutine, sizeof *goroutine) == sizeof *goroutine &&
           goroutine->self == address && goroutine->sp > goroutine->stack_start &&
           goroutine->sp < goroutine->stack_end;
}

/* The scheduler is entered through mcall(), which passes it the goroutine on the stack. */
static bool find_parked(const Program *program, int tid, const WaitSample *look, Goroutine *found)
{
    uint64_t words[SCHEDULER_BYTES / sizeof(uint64_t)];
    size_t count = MIN(look->stack_size, sizeof words) / sizeof *words, entry = 0;
    memcpy(words, look->stack, count * sizeof *words);
    while (entry < count && !extent_holds(&program->mcall, words[entry] - 1))
        entry++;
    for (size_t i = entry + 1; i < MIN(count, entry + MAX_FRAME_WORDS); i++)
        if (read_goroutine(tid, words[i], found) && extent_holds(&program->gopark, found->pc))
            return true;
    return false;
}

static bool has_thread(Goroutines *goroutines, int pid, uint64_t address)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, goroutines->parked);
    for (gpointer data; g_hash_table_iter_next(&all, NULL, &data);) {
        const Parked *parked = data;
        if (parked->pid == pid && parked->address == address && !parked->has_resumed)
            return true;
    }
    return false;
}

/* An old return address may lie about, which only has another waiting goroutine chosen. */
static bool waits_in(const Extent *function, int tid, const Goroutine *goroutine)
{
    uint64_t words[MAX_FRAME_WORDS];
    size_t count = peek_memory(tid, goroutine->sp, words, sizeof words) / sizeof *words;
    while (count && !extent_holds(function, words[count - 1]))
        count--;
    return count > 0;
}

/*
 * The thread that a goroutine left may have run another since. So a thread that has none to stand
 * for takes one that waits for a lock, or else the main one. The thread that keeps the timers takes
 * one that sleeps, since that is what it will wake for.
 */
static bool find_goroutine(Goroutines *goroutines, const Program *program, const Parked *thread,
                           const WaitSample *look, Goroutine *found)
{
    enum { MAX_SEARCHED = 32 };
    int tid = thread->tid;
    bool keeps_timers = g_strcmp0(look->resource.name, GO_IDLE_NAME) == 0;
    uint64_t slice[2] = {0}, all[MAX_SEARCHED] = {0};
    peek_memory(tid, program->all, slice, sizeof slice);
    size_t count =
        peek_memory(tid, slice[0], all, MIN(slice[1], MAX_SEARCHED) * sizeof *all) / sizeof *all;
    bool has_own = find_parked(program, tid, look, found);
    if (has_own && (keeps_timers ? waits_in(&program->sleep, tid, found) : found->self != all[0]))
        return true;
    for (size_t i = count; i-- > 0;) {
        Goroutine other;
        if (!read_goroutine(tid, all[i], &other) || !extent_holds(&program->gopark, other.pc))
            continue;
        if (keeps_timers ? waits_in(&program->sleep, tid, &other)
                         : !has_thread(goroutines, thread->pid, all[i]) &&
                               (i == 0 || waits_in(&program->lock, tid, &other))) {
            *found = other;
            return true;
        }
    }
    return has_own;
}

/* One thread waits for timers and the network together. Its first descriptor only wakes it up. */
static bool polls_only_timers(int tid, const WaitSample *look)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fdinfo/%d", proc_id(tid), (int)look->blockage.args[0]);
    char text[1024];
    const char *first = read_start(AT_FDCWD, path, text, sizeof text) ? strstr(text, "tfd:") : NULL;
    return first && !strstr(first + 1, "tfd:");
}

static bool still_waits(const Parked *parked)
{
    Goroutine now;
    return read_goroutine(parked->tid, parked->address, &now) && now.sp == parked->sp &&
           now.pc == parked->pc;
}

/* One thread at a time stands for a goroutine. */
static void adopt(Goroutines *goroutines, const Parked *parked)
{
    GHashTableIter others;
    g_hash_table_iter_init(&others, goroutines->parked);
    for (gpointer data; g_hash_table_iter_next(&others, NULL, &data);) {
        Parked *other = data;
        other->has_resumed |= other->pid == parked->pid && other->address == parked->address;
    }
    g_hash_table_insert(goroutines->parked, GINT_TO_POINTER(parked->tid),
                        g_memdup2(parked, sizeof *parked));
}

static bool may_be_idle(const WaitSample *look)
{
    return look->blocked && look->stack_size && g_strcmp0(look->resource.name, CLIENTS_NAME) != 0 &&
           (look->resource.kind == RESOURCE_CONDITION || look->resource.kind == RESOURCE_POLL);
}

WaitSample *goroutines_refine(Goroutines *goroutines, int pid, int tid, WaitSample *look)
{
    Parked *before = g_hash_table_lookup(goroutines->parked, GINT_TO_POINTER(tid));
    look->splits_wait = before && look->blocked && before->running_ns == look->running_ns &&
                        (before->has_resumed || !still_waits(before));
    if (look->splits_wait)
        before->has_resumed = before->is_told = true;
    else
        g_hash_table_remove(goroutines->parked, GINT_TO_POINTER(tid));
    const Program *program = may_be_idle(look) ? program_of(goroutines, pid) : NULL;
    Goroutine goroutine;
    if (!program || !program->mcall.end)
        return look;
    if (look->resource.kind == RESOURCE_POLL && polls_only_timers(tid, look))
        look->resource =
            (Resource){.kind = RESOURCE_CONDITION, .name = g_intern_static_string(GO_IDLE_NAME)};
    Parked parked = {.pid = pid, .tid = tid, .running_ns = look->running_ns};
    if (look->splits_wait || !find_goroutine(goroutines, program, &parked, look, &goroutine))
        return look;

    size_t size = MIN(goroutine.stack_end - goroutine.sp, MAX_STACK_BYTES);
    g_autofree WaitSample *own = g_malloc(sizeof *look + size);
    *own = *look;
    own->blockage.sp = goroutine.sp;
    own->blockage.pc = goroutine.pc;
    own->stack_size = peek_memory(tid, goroutine.sp, own->stack, size);
    parked.address = goroutine.self;
    parked.sp = goroutine.sp;
    parked.pc = goroutine.pc;
    if (!still_waits(&parked))
        return look;
    adopt(goroutines, &parked);
    g_free(look);
    return g_steal_pointer(&own);
}

void goroutines_find_resumed(Goroutines *goroutines, GArray *tids)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, goroutines->parked);
    for (gpointer data; g_hash_table_iter_next(&all, NULL, &data);) {
        Parked *parked = data;
        if (!parked->is_told && (parked->has_resumed || !still_waits(parked))) {
            parked->has_resumed = parked->is_told = true;
            g_array_append_val(tids, parked->tid);
        }
    }
}
