#include "tools/run/sample/interpreters.h"

#include "events/base/each.h"
#include "events/kernel/life.h"
#include "events/kernel/maps.h"
#include "events/kernel/peek.h"
#include "events/symbol/python/build.h"
#include "events/symbol/space/origin.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

/* Every interpreter has more code than this, and most libraries less; they need not be opened. */
enum { LEAST_CODE_BYTES = 1 << 20 };

typedef struct {
    Image *image; /* closed */
    PythonBuild build;
} Binary;

struct Interpreters {
    Session *session;
    ScriptLooks *looks;
    GHashTable *binaries;  /* device, inode and path -> Binary, or NULL for other files */
    GHashTable *processes; /* pid -> Interpreter, or NULL for other processes */
    GRWLock lock;          /* of `processes`, which only the main thread changes */
};

static void free_binary(gpointer binary)
{
    if (binary)
        image_free(((Binary *)binary)->image);
    g_free(binary);
}

static void clear_interpreter(gpointer interpreter)
{
    g_ptr_array_unref(((Interpreter *)interpreter)->readers);
}

void interpreter_release(Interpreter *interpreter)
{
    if (interpreter)
        g_atomic_rc_box_release_full(interpreter, clear_interpreter);
}

Interpreters *interpreters_new(Session *session, ScriptLooks *looks)
{
    Interpreters *interpreters = g_new0(Interpreters, 1);
    interpreters->session = session;
    interpreters->looks = looks;
    interpreters->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_binary);
    interpreters->processes = g_hash_table_new(NULL, NULL);
    g_rw_lock_init(&interpreters->lock);
    return interpreters;
}

void interpreters_free(Interpreters *interpreters)
{
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, interpreters->processes);
    for (gpointer interpreter; g_hash_table_iter_next(&processes, NULL, &interpreter);)
        interpreter_release(interpreter);
    g_hash_table_unref(interpreters->processes);
    g_hash_table_unref(interpreters->binaries);
    g_rw_lock_clear(&interpreters->lock);
    g_free(interpreters);
}

static Interpreter *known(const Interpreters *interpreters, int pid)
{
    return g_hash_table_lookup(interpreters->processes, GINT_TO_POINTER(pid));
}

static void set(Interpreters *interpreters, int pid, Interpreter *interpreter, bool is_known)
{
    Interpreter *before = known(interpreters, pid);
    g_rw_lock_writer_lock(&interpreters->lock);
    if (is_known)
        g_hash_table_insert(interpreters->processes, GINT_TO_POINTER(pid), interpreter);
    else
        g_hash_table_remove(interpreters->processes, GINT_TO_POINTER(pid));
    g_rw_lock_writer_unlock(&interpreters->lock);
    interpreter_release(before);
}

static bool is_denied(int pid, uint64_t address)
{
    uint8_t byte;
    errno = 0;
    return !peek_memory(pid, address, &byte, sizeof byte) && errno == EPERM;
}

static void add(Interpreters *interpreters, int pid, PythonProcess process)
{
    Session *session = interpreters->session;
    const GArray *cpus = session->attachment->cpus;
    Interpreter *interpreter = g_atomic_rc_box_new0(Interpreter);
    process.read = peek_pieces;
    process.inner_id = task_inner_pid(pid) != pid ? task_inner_pid : NULL;
    interpreter->process = process;
    interpreter->readers = g_ptr_array_new_with_free_func((GDestroyNotify)python_reader_free);
    g_ptr_array_set_size(interpreter->readers, *AT(int, cpus, cpus->len - 1) + 2);
    interpreter->is_readable = process.layout.minor && !is_denied(pid, process.runtime.start);
    if (process.layout.minor && !interpreter->is_readable)
        recording_warn(session->recording,
                       "this user may not read Python's memory, so its stacks show only the "
                       "interpreter; run as root%s",
                       session->options->target->kind == TARGET_COMMAND
                           ? ""
                           : ", or have perfset start the program");
    script_looks_follow(interpreters->looks, pid, interpreter->is_readable);
    set(interpreters, pid, interpreter, true);
}

static void warn_of_version(Recording *recording, const char *path, uint32_t version)
{
    enum { FINAL = 0xf };
    g_autofree char *release =
        version ? g_strdup_printf("%sPython %u.%u.%u",
                                  (version >> 4 & 0xf) == FINAL ? "" : "a preview of ",
                                  version >> 24, version >> 16 & 0xff, version >> 8 & 0xff)
                : g_strdup("a Python from before 3.10, or one that hides its version");
    recording_warn(recording,
                   "%s is %s, so its stacks show only the interpreter; for Python's own functions, "
                   "use a 64-bit CPython from 3.10 to 3.14",
                   path, release);
}

static const Binary *binary_of(Interpreters *interpreters, int pid, const Mapping *mapping)
{
    g_autofree char *key =
        g_strdup_printf("%x:%x:%" PRIx64 ":%" PRIx64 "%s", mapping->major, mapping->minor,
                        mapping->inode, mapping->length, mapping->path);
    gpointer found;
    if (g_hash_table_lookup_extended(interpreters->binaries, key, NULL, &found))
        return found;
    g_autoptr(Image) image = origin_open(pid, mapping, mapping->path);
    if (!image)
        return NULL;
    Binary binary = {0};
    if (python_build_of(image, &binary.build)) {
        image_close(binary.image = g_steal_pointer(&image));
        if (!binary.build.has_layout)
            warn_of_version(interpreters->session->recording, mapping->path, binary.build.version);
    }
    found = binary.image ? g_memdup2(&binary, sizeof binary) : NULL;
    g_hash_table_insert(interpreters->binaries, g_steal_pointer(&key), found);
    return found;
}

static void consider(Interpreters *interpreters, int pid, const Mapping *mapping)
{
    uint64_t shift;
    if (!(mapping->prot & PROT_EXEC) || mapping->length < LEAST_CODE_BYTES || !mapping->inode ||
        !mapping->path || known(interpreters, pid))
        return;
    const Binary *binary = binary_of(interpreters, pid, mapping);
    if (!binary || !image_code_shift(binary->image, mapping->offset, mapping->length, &shift))
        return;
    const PythonBuild *build = &binary->build;
    uint64_t bias = mapping->start - mapping->offset - shift;
    add(interpreters, pid,
        (PythonProcess){.layout = build->has_layout ? build->layout : (PythonLayout){0},
                        .runtime = {build->runtime.start + bias, build->runtime.end + bias}});
}

Interpreter *interpreters_find(Interpreters *interpreters, int pid)
{
    gpointer found;
    if (g_hash_table_lookup_extended(interpreters->processes, GINT_TO_POINTER(pid), NULL, &found))
        return found;
    set(interpreters, pid, NULL, true);
    g_autoptr(GArray) areas = maps_read(process_living_thread(pid));
    FOR_EACH (MemoryArea, area, areas)
        consider(interpreters, pid,
                 &(Mapping){.start = area->start,
                            .length = area->end - area->start,
                            .offset = area->offset,
                            .major = area->major,
                            .minor = area->minor,
                            .inode = area->inode,
                            .prot = area->executable ? PROT_EXEC : 0,
                            .path = area->name});
    return known(interpreters, pid);
}

static void see_fork(Interpreters *interpreters, const Record *fork)
{
    if (fork->joins) {
        if (!known(interpreters, fork->pid))
            set(interpreters, fork->pid, NULL, false);
        return;
    }
    if (fork->pid == fork->parent.pid)
        return;
    const Interpreter *parent = known(interpreters, fork->parent.pid);
    if (parent)
        add(interpreters, fork->pid, parent->process);
    else
        set(interpreters, fork->pid, NULL,
            g_hash_table_contains(interpreters->processes, GINT_TO_POINTER(fork->parent.pid)));
}

void interpreters_see(Interpreters *interpreters, const Record *record)
{
    const MapDetail *map = record->detail;
    if (record->kind == RECORD_FORK)
        see_fork(interpreters, record);
    else if (record->kind == RECORD_EXEC)
        set(interpreters, record->pid, NULL, true);
    else if (record->kind == RECORD_EXIT && record->tid == record->pid)
        set(interpreters, record->pid, NULL, false);
    else if (record->kind == RECORD_MAP)
        consider(interpreters, record->pid,
                 &(Mapping){map->start, map->length, map->offset, map->major, map->minor,
                            map->inode, map->prot, map->path, record->time});
}

Interpreter *interpreters_hold(Interpreters *interpreters, int pid)
{
    g_rw_lock_reader_lock(&interpreters->lock);
    Interpreter *interpreter = known(interpreters, pid);
    interpreter =
        interpreter && interpreter->is_readable ? g_atomic_rc_box_acquire(interpreter) : NULL;
    g_rw_lock_reader_unlock(&interpreters->lock);
    return interpreter;
}

PythonReader *interpreter_reader(Interpreter *interpreter, int cpu)
{
    gpointer *reader = &interpreter->readers->pdata[cpu + 1];
    return *reader = *reader ?: python_reader_new(&interpreter->process);
}
