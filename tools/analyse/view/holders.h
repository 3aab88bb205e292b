/* What the threads that others waited for were doing meanwhile. */
#pragma once

#include "tools/analyse/view/graph.h"

typedef struct {
    unsigned wait, waiter;             /* the waiter is the first of them */
    int holder;                        /* a thread, or -1 if it is not known */
    State state;                       /* the holder's; STATE_COUNT if that is not known */
    unsigned stack;                    /* the holder's, or 0 */
    unsigned holder_wait;              /* if the state is a wait */
    double seconds;                    /* summed over the waiters */
    double basis_s[WAKER_BASIS_COUNT]; /* the same, by how the holder is known */
    double exact_s;                    /* of that, neither guessed nor taken from a sum of waits */
} Holding;

/* Of the view's waits, but for those that no recorded thread ended. */
GArray *view_holdings(const View *view);
