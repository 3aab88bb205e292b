/* Who waited for whom, in the whole run, whatever the view leaves out. */
#pragma once

#include "tools/analyse/view/view.h"

/* A span in its thread's list. */
typedef struct {
    const Span *span;
    const Span *last; /* a long wait is stored in pieces, of which this one has the waker */
} Node;

typedef struct WaitGraph {
    const View *view;
    GPtrArray *nodes;   /* by thread: its Nodes, in order of time */
    GPtrArray *samples; /* as from samples_by_thread */
    int *creators;      /* by thread, or -1 */
    GArray *ends;       /* pointers to the Threads that ended, in that order */
    GArray *releases;
    GPtrArray *amended; /* copies of spans, with wakers that they lacked */
} WaitGraph;

WaitGraph *graph_new(const View *view);
void graph_free(WaitGraph *graph);

static inline uint64_t span_end(const Span *span)
{
    return span->start_ns + span->length_ns;
}

/* The thread's last node that starts before that time, or NULL. */
const Node *graph_node_before(const WaitGraph *graph, unsigned thread, uint64_t time_ns);
/* Of the threads that the waiter started and that ended in that time, the last; or -1. */
int graph_last_offspring(const WaitGraph *graph, unsigned waiter, Interval within);
/* Its neighbours in its thread, or NULL. */
const Node *graph_previous(const WaitGraph *graph, const Node *node);
const Node *graph_next(const WaitGraph *graph, const Node *node);

/* The waker's last moment on a CPU before the waiter was back on one; 0 if it had none. */
uint64_t graph_last_ran(const WaitGraph *graph, unsigned waker, const Node *wait);

/* Of a wait for a CPU: where the thread was put off it, or else where it had been waiting. */
unsigned graph_queued_stack(const WaitGraph *graph, const Node *queued);

/* A mutex, a lock on a file, or the like. */
bool wait_is_for_lock(const View *view, unsigned wait);
/* Storage, timers and stops last as long as they do, whoever ends them. */
bool wait_can_have_blocker(const View *view, unsigned wait);

typedef struct {
    WakerBasis basis;
    unsigned thread;   /* if the basis says that there is one */
    uint64_t since_ns; /* the answer is the same from then on */
} Blocker;

/* Whom a wait was waiting for just before that time. A lock may change hands during one wait. */
Blocker graph_blocker(const WaitGraph *graph, const Node *wait, uint64_t time_ns);

static inline bool blocker_is_thread(Blocker blocker)
{
    return blocker.basis >= WAKER_GUESSED;
}
