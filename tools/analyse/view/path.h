/* The critical path: the work and the waits that set the run's length. */
#pragma once

#include "tools/analyse/view/graph.h"

/* A stretch of the run, and the thread that all else was waiting for then. */
typedef struct {
    uint64_t start_ns, end_ns;
    unsigned thread, wait;
    State state;
    bool merged;    /* its time is right, but its place only roughly */
    bool is_waking; /* from a waker's last moment to the wait's end */
    bool is_loose;  /* a wait that may, for all that is known, be for other threads' progress */
} Step;

typedef enum {
    DEMAND_AWAITED,   /* the run could not have ended before its work was done */
    DEMAND_STOPPED,   /* it ended as soon as the others did, as if it was told to */
    DEMAND_ABANDONED, /* the program ended without it */
} Demand;

/* CPU time on the path. Stack 0 has what no sample stands for. */
typedef struct {
    unsigned thread, stack;
    double seconds;
} PathWork;

typedef struct CriticalPath {
    GArray *steps;   /* cut to the view's range, in order of time; they do not overlap */
    Demand *demands; /* by thread */
    unsigned handovers, guessed_handovers;
    bool ranks_stakes; /* false if the view leaves threads out */

    /* From path_weigh. */
    GArray *work;
    double *running_s;     /* by thread: on the path and on a CPU */
    double *stack_stake_s; /* as View.stack_s, but of run time */
    double busy_s;         /* the run time that all CPU time accounts for */
    double unsampled_rate; /* run time for each second of CPU time without samples */
} CriticalPath;

/* NULL unless the run ended with its program. */
CriticalPath *path_find(const View *view);
void path_free(CriticalPath *path);

/* For path.c. */
Demand *path_demands(const View *view, unsigned last_thread);
/* Whether the joined thread ended so soon that it may just have been told to. */
bool join_is_brief(const View *view, const Node *wait, unsigned joined);

/* For view.c, once the samples have their shares: fills in the rest, and the threads' critical_s.
 */
void path_weigh(View *view);

typedef bool StackFilter(const View *view, unsigned stack, const void *data);
/* The run time for each second of CPU time in the stacks that pass, or else in no sample. */
double view_stake_rate(const View *view, StackFilter *passes, const void *data);
/* The run time that sparing `cpu_s` of their CPU time could save, before others set the pace. */
double view_cpu_stake(const View *view, StackFilter *passes, const void *data, double cpu_s);
/* The most that can be saved if each thread is spared that much CPU time. */
double path_most_saved(const View *view, const double *spared_s);
