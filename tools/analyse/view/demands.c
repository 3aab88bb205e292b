/* Which threads the run had to wait for. A flag in memory leaves no record, so this goes by how and
 * when each thread ended. */
#include "tools/analyse/view/path.h"

#include "events/base/each.h"

enum { LONGEST_STOP_NS = 20000000, EXIT_NS = 1000000 };
/* Of a thread's life: a join below the first is brief; waits for others above the second mean that
 * it works on what they give it. */
static const double BRIEF_PCT = 2, FED_PCT = 5;

typedef struct {
    bool is_waited_for, is_briefly_joined;
    uint64_t fed_ns;
} Ties;

static uint64_t life_ns(const View *view, unsigned index)
{
    const Thread *thread = AT(Thread, view->recording->threads, index);
    uint64_t end = thread->ended ? thread->end_ns : AT(Run, view->recording->runs, 0)->elapsed_ns;
    return end - MIN(thread->start_ns, end);
}

bool join_is_brief(const View *view, const Node *wait, unsigned joined)
{
    const GArray *threads = view->recording->threads;
    const Thread *thread = AT(Thread, threads, joined);
    ResourceKind kind = view_resource_of(view, wait->span->wait)->kind;
    const Node *before = graph_previous(view->graph, wait);
    uint64_t length = span_end(wait->last) - wait->span->start_ns;
    bool is_later_piece = before && before->last == wait->last;
    /* A join that nobody saw is known by its thread's end. */
    bool is_join = kind == RESOURCE_JOIN ||
                   (thread->ended && thread->end_ns < span_end(wait->last) + EXIT_NS &&
                    thread->pid == AT(Thread, threads, wait->span->thread)->pid);
    return is_join && !is_later_piece && length < LONGEST_STOP_NS &&
           (double)length < (double)life_ns(view, joined) * BRIEF_PCT / 100;
}

static void add_ties(const View *view, unsigned thread, bool matters, Ties *ties)
{
    const GArray *nodes = view->graph->nodes->pdata[thread];
    FOR_EACH (Node, node, nodes) {
        if (!span_is_wait(node->span) || wait_is_for_lock(view, node->span->wait))
            continue;
        Blocker blocker = graph_blocker(view->graph, node, span_end(node->span));
        if (!blocker_is_thread(blocker))
            continue;
        ties[thread].fed_ns += node->span->length_ns;
        if (join_is_brief(view, node, blocker.thread))
            ties[blocker.thread].is_briefly_joined |= matters;
        else if (!node->span->merged || blocker.basis > WAKER_GUESSED)
            ties[blocker.thread].is_waited_for |= matters;
    }
}

/* By the end of each thread beside that of its process's main thread. */
static Demand *judge_ends(const GArray *threads, unsigned last_thread)
{
    enum { LONGEST_KILL_NS = 50000000 };
    Demand *demands = g_new0(Demand, threads->len);
    g_autoptr(GHashTable) mains = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        if (thread->tid == thread->pid)
            g_hash_table_insert(mains, GINT_TO_POINTER(thread->pid), (gpointer)thread);
        const Thread *main = g_hash_table_lookup(mains, GINT_TO_POINTER(thread->pid));
        if (!thread->ended)
            demands[i] = DEMAND_ABANDONED;
        else if (main && main != thread && main->ended && i != last_thread &&
                 thread->end_ns + EXIT_NS > main->end_ns &&
                 thread->end_ns <= main->end_ns + LONGEST_KILL_NS)
            demands[i] = thread->end_ns > main->end_ns ? DEMAND_ABANDONED : DEMAND_STOPPED;
    }
    return demands;
}

Demand *path_demands(const View *view, unsigned last_thread)
{
    unsigned count = view->recording->threads->len;
    Demand *demands = judge_ends(view->recording->threads, last_thread);
    g_autofree Ties *ties = g_new0(Ties, count);
    for (unsigned i = 0; i < count; i++)
        add_ties(view, i, demands[i] != DEMAND_ABANDONED, ties);
    for (unsigned i = 0; i < count; i++) {
        bool is_fed = (double)ties[i].fed_ns > (double)life_ns(view, i) * FED_PCT / 100;
        if (ties[i].is_briefly_joined && i != last_thread)
            demands[i] = DEMAND_STOPPED;
        if (ties[i].is_waited_for || (is_fed && demands[i] == DEMAND_STOPPED))
            demands[i] = DEMAND_AWAITED;
    }
    return demands;
}
