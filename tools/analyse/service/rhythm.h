/*
 * A thread that serves comes back to its wait for work again and again. A turn is the time between
 * two such rests, and a stall is a turn far longer than the thread's others.
 */
#pragma once

#include "tools/analyse/service/servers.h"

enum {
    STALL_MS = 50,
    OWN_STALL_MS = 25, /* of that, other than in waits for a CPU */
    STALL_TIMES_USUAL = 10,
    /* Any machine keeps a thread from its CPU now and then. */
    QUEUED_STALL_MS = 500,
};

typedef struct {
    unsigned thread;
    uint64_t start_ns, end_ns;
    bool goes_on;                     /* at the end of the view */
    bool is_rough;                    /* an end of it is known only from samples or looks */
    double cpu_s, wait_s, runqueue_s; /* its parts */
    double usual_s;                   /* that 19 in 20 of the thread's turns stay below */
    unsigned wait;                    /* the longest in it, if `wait_s` is not 0 */
    unsigned stack,
        cause; /* its main stack, and the part that ends in the first call that is unusual */
} Stall;

/* Whether it would be none but for its waits for a CPU. */
bool stall_is_queueing(const Stall *stall);
/* In order of thread and time. */
GArray *stalls_find(const View *view);
