/* From a thread's id to the interpreter's state of it. */
#include "events/symbol/python/reader-private.h"

enum { MAX_STATES = 16384, REST_NS_PER_STATE = 50000 };

/* Where glibc and musl keep a thread's id, from its pthread_t. */
#if defined(__x86_64__)
static const unsigned pthread_tid_offsets[] = {720, 48};
#else
static const unsigned pthread_tid_offsets[] = {208, 32};
#endif

static int claimed_id(const PythonLayout *layout, Glimpse *glimpse, uint64_t state, size_t way)
{
    if (layout->thread_tid)
        return (int)glimpse_try(glimpse, state + layout->thread_tid, sizeof(int));
    uint64_t pthread = glimpse_try(glimpse, state + layout->thread_pthread, sizeof pthread);
    return (int)glimpse_try(glimpse, pthread + pthread_tid_offsets[way], sizeof(int));
}

/* A thread may have other states, in other interpreters or for a thread that it is starting. */
static bool has_frames(const PythonLayout *layout, Glimpse *glimpse, uint64_t state)
{
    bool has = glimpse_word(glimpse, python_top_slot(layout, glimpse, state));
    glimpse->failed = false;
    return has;
}

static uint64_t known_state(const PythonReader *reader, Glimpse *glimpse, int id)
{
    uint64_t state = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->states, GINT_TO_POINTER(id)));
    for (size_t way = 0; state && way < G_N_ELEMENTS(pthread_tid_offsets); way++)
        if (claimed_id(reader->layout, glimpse, state, way) == id)
            return has_frames(reader->layout, glimpse, state) ? state : 0;
    return 0;
}

/* Other threads change the lists meanwhile. Returns how many states it has visited. */
static unsigned search(PythonReader *reader, Glimpse *glimpse)
{
    const PythonLayout *layout = reader->layout;
    unsigned steps = 0;
    g_hash_table_remove_all(reader->states);
    uint64_t head = reader->process->runtime.start + layout->runtime_interpreters;
    for (uint64_t interpreter = glimpse_try(glimpse, head, sizeof head);
         interpreter && ++steps < MAX_STATES;
         interpreter = glimpse_try(glimpse, interpreter + layout->interpreter_next, sizeof head)) {
        for (uint64_t state =
                 glimpse_try(glimpse, interpreter + layout->interpreter_threads, sizeof state);
             state && ++steps < MAX_STATES;
             state = glimpse_try(glimpse, state + layout->thread_next, sizeof state)) {
            if (!has_frames(layout, glimpse, state))
                continue;
            for (size_t way = 0; way < G_N_ELEMENTS(pthread_tid_offsets); way++) {
                gpointer id = GINT_TO_POINTER(claimed_id(layout, glimpse, state, way));
                /* The newest interpreter comes first, and is the innermost. */
                if (id && !g_hash_table_contains(reader->states, id))
                    g_hash_table_insert(reader->states, id, GSIZE_TO_POINTER(state));
            }
        }
    }
    return steps;
}

static int inner_id_of(PythonReader *reader, int tid)
{
    if (!reader->process->inner_id)
        return tid;
    gpointer id = g_hash_table_lookup(reader->inner_ids, GINT_TO_POINTER(tid));
    if (!id)
        g_hash_table_insert(reader->inner_ids, GINT_TO_POINTER(tid),
                            id = GINT_TO_POINTER(reader->process->inner_id(tid)));
    return GPOINTER_TO_INT(id);
}

uint64_t python_thread_state(PythonReader *reader, Glimpse *glimpse, uint64_t now_ns)
{
    int id = inner_id_of(reader, glimpse->tid);
    uint64_t state = known_state(reader, glimpse, id);
    if (state || now_ns < reader->next_search_ns)
        return state;
    /* The threads of a library, which have no state, must not cause a search at each sample. */
    unsigned steps = search(reader, glimpse);
    /* The other threads' states are not to be forecast. */
    glimpse_start(glimpse, glimpse->tid, glimpse->read, NULL);
    state = known_state(reader, glimpse, id);
    if (!state)
        reader->next_search_ns = now_ns + (uint64_t)steps * REST_NS_PER_STATE;
    if (g_hash_table_size(reader->inner_ids) > MAX_STATES)
        g_hash_table_remove_all(reader->inner_ids);
    return state;
}
