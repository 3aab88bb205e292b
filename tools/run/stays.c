#include "tools/run/stays.h"

#include "events/model/each.h"
#include "events/model/pairkey.h"

typedef enum { THREAD_UNSEEN, THREAD_RUNS, THREAD_QUEUES, THREAD_RESTS } Activity;

typedef struct {
    Activity activity;
    unsigned stay; /* its latest, as an index + 1; 0 before the first */
    uint64_t since;
} Whereabouts;

struct Stays {
    Session *session;
    GArray *rows;       /* the recording's */
    GArray *threads;    /* Whereabouts, by the thread's index */
    GHashTable *seen;   /* thread and node -> index + 1 in the rows */
    unsigned first_row; /* of this run */
};

Stays *stays_new(Session *session)
{
    Stays stays = {session, session->recording->locality.stays, ARRAY_OF(Whereabouts),
                   pair_table_new(NULL), session->recording->locality.stays->len};
    return g_memdup2(&stays, sizeof stays);
}

void stays_free(Stays *stays)
{
    g_array_unref(stays->threads);
    g_hash_table_unref(stays->seen);
    g_free(stays);
}

static void account(Stays *stays, Whereabouts *thread, uint64_t now)
{
    uint64_t length = now - MIN(now, thread->since);
    if (thread->activity == THREAD_RUNS)
        AT(Stay, stays->rows, thread->stay - 1)->running_ns += length;
    if (thread->activity == THREAD_QUEUES)
        AT(Stay, stays->rows, thread->stay - 1)->queued_ns += length;
    thread->since += length;
}

static void arrive(Stays *stays, Whereabouts *thread, const Record *record)
{
    int node = machine_id_at(stays->session->recording->machine, LEVEL_NUMA, record->cpu);
    gpointer key = pair_key(record->thread, node);
    unsigned stay = GPOINTER_TO_UINT(g_hash_table_lookup(stays->seen, key));
    if (!stay) {
        Stay row = {.thread = record->thread, .node = node};
        stay = g_array_append_val(stays->rows, row)->len;
        g_hash_table_insert(stays->seen, key, GUINT_TO_POINTER(stay));
    }
    AT(Stay, stays->rows, stay - 1)->arrivals += thread->stay && thread->stay != stay;
    thread->stay = stay;
}

void stays_see(Stays *stays, const Record *record)
{
    /* What a thread did next may be among the lost records. */
    if (record->kind == RECORD_LOST) {
        FOR_EACH (Whereabouts, thread, stays->threads) {
            account(stays, thread, record->time);
            thread->activity = THREAD_RESTS;
        }
    }
    if (record->thread < 0 || record->kind > RECORD_SAMPLE || record->kind == RECORD_FORK)
        return;
    if ((unsigned)record->thread >= stays->threads->len)
        g_array_set_size(stays->threads, record->thread + 1);
    Whereabouts *thread = AT(Whereabouts, stays->threads, record->thread);
    bool leaves = record->kind == RECORD_SWITCH_OUT || record->kind == RECORD_EXIT;
    bool enters = record->kind == RECORD_SWITCH_IN || record->kind == RECORD_EXEC;
    /* A thread that was running when perfset attached has no record of its start. */
    bool was_running = thread->activity == THREAD_UNSEEN && !enters && record->kind != RECORD_NAME;
    if (was_running) {
        uint64_t born_ns = AT(Thread, stays->session->recording->threads, record->thread)->start_ns;
        arrive(stays, thread, record);
        *thread = (Whereabouts){THREAD_RUNS, thread->stay, stays->session->start_ns + born_ns};
    }
    if (!leaves && !enters)
        return;
    account(stays, thread, record->time);
    thread->since = record->time;
    if (enters)
        arrive(stays, thread, record);
    bool preempted = record->kind == RECORD_SWITCH_OUT && record->preempted && thread->stay;
    thread->activity = enters ? THREAD_RUNS : preempted ? THREAD_QUEUES : THREAD_RESTS;
}

void stays_flush(Stays *stays, uint64_t now)
{
    FOR_EACH (Whereabouts, thread, stays->threads)
        account(stays, thread, now);
    for (unsigned i = stays->first_row; i < stays->rows->len; i++)
        AT(Stay, stays->rows, i)->has_gaps = stays->session->overflowed;
}
