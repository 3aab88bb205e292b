/* CPython builds its locks, conditions, joins and queues alike on semaphores. */
#include "events/symbol/python/reader-private.h"

#include "events/model/scripts.h"

enum { MAX_SEARCHED_WORDS = 256, MAX_FUTEXES = 4096 };

static bool is_in(const ScriptStack *stack, unsigned depth, const char *file, const char *function)
{
    if (depth >= stack->count)
        return false;
    const ScriptFrame *frame = &stack->frames[depth];
    /* From 3.11 on, a method's name has its class's before it. */
    const char *dot = strrchr(frame->function, '.');
    return g_str_equal(dot ? dot + 1 : frame->function, function) &&
           g_str_has_suffix(frame->file, file) && script_is_standard(frame->file);
}

static bool is_lock(const PythonLayout *layout, Glimpse *glimpse, uint64_t object)
{
    enum { SEMLOCK_MAXIMUM = 20 };
    return python_type_is(glimpse, layout, object, "_thread.lock") ||
           python_type_is(glimpse, layout, object, "_thread.RLock") ||
           (python_type_is(glimpse, layout, object, "_multiprocessing.SemLock") &&
            glimpse_try(glimpse, object + layout->object_size + SEMLOCK_MAXIMUM, sizeof(int)) == 1);
}

/* The lock object that a futex belongs to, or 0. */
static uint64_t find_lock(const PythonLayout *layout, Glimpse *glimpse, uint64_t futex, uint64_t sp,
                          Bytes native)
{
    uint64_t copied = bytes_left(&native);
    /* A thread that is parked on a PyMutex has the semaphore on its stack, after the address. */
    if (layout->minor >= 13 && futex - sp < copied) {
        uint64_t object = glimpse_try(glimpse, futex - sizeof object, sizeof object);
        object -= layout->object_size;
        return is_lock(layout, glimpse, object) ? object : 0;
    }
    /* Any other lock starts with a pointer to its semaphore, and its method has it saved. */
    for (int i = 0; i < MAX_SEARCHED_WORDS && bytes_left(&native) >= sizeof futex; i++) {
        uint64_t object = bytes_u64(&native);
        if (object % sizeof object == 0 && object - sp >= copied &&
            glimpse_try(glimpse, object + layout->object_size, sizeof object) == futex &&
            is_lock(layout, glimpse, object))
            return object;
    }
    return 0;
}

/* An interpreter other than the main one may have a lock of its own. */
static bool is_in_interpreter(PythonReader *reader, Glimpse *glimpse, uint64_t futex)
{
    const PythonLayout *layout = reader->layout;
    uint64_t state = layout->interpreter_size ? python_thread_state(reader, glimpse, 0) : 0;
    return state && futex - glimpse_try(glimpse, state + layout->thread_interpreter, sizeof state) <
                        layout->interpreter_size;
}

void python_name_futex(PythonReader *reader, int tid, const ScriptStack *stack, uint64_t sp,
                       Bytes native, Resource *resource)
{
    uint64_t futex = resource->address;
    Glimpse glimpse;
    glimpse_start(&glimpse, tid, reader->process->read, NULL);
    if (is_in_interpreter(reader, &glimpse, futex)) {
        *resource = interpreter_lock();
        return;
    }
    /* A condition waits on a lock of its own, and idle workers queue for their queue's. */
    if (resource->kind != RESOURCE_CONDITION || !stack->count ||
        is_in(stack, 0, "/threading.py", "wait") ||
        is_in(stack, 0, "/multiprocessing/queues.py", "get") ||
        is_in(stack, 1, "/multiprocessing/queues.py", "get"))
        return;
    if (is_in(stack, 0, "/threading.py", "join") || is_in(stack, 0, "/threading.py", "_shutdown") ||
        is_in(stack, 0, "/threading.py", "_wait_for_tstate_lock")) {
        *resource = (Resource){.kind = RESOURCE_CONDITION,
                               .name = g_intern_static_string("the end of another thread")};
        return;
    }
    /* Only a vain search is remembered: it is the one that takes long. */
    gpointer key = GSIZE_TO_POINTER(futex ^ (uint64_t)stack->frames->line << 44 ^
                                    GPOINTER_TO_SIZE(stack->frames->function) << 16);
    if (g_hash_table_contains(reader->futexes, key))
        return;
    uint64_t lock = find_lock(reader->layout, &glimpse, futex, sp, native);
    if (lock) {
        *resource = (Resource){.kind = RESOURCE_LOCK, .address = lock};
        return;
    }
    if (g_hash_table_size(reader->futexes) == MAX_FUTEXES)
        g_hash_table_remove_all(reader->futexes);
    g_hash_table_add(reader->futexes, key);
}
