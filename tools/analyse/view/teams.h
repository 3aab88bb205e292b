/* How each thread of an OpenMP team spent the time of each parallel loop. */
#pragma once

#include "events/model/openmp.h"
#include "tools/analyse/view/view.h"

typedef struct {
    unsigned thread;
    double seconds[OMP_ACTIVITY_COUNT]; /* waiting for a CPU counts only where it waits anyway */
    double queued_s;                    /* all its wait for a CPU */
    double delayed_s;                   /* the part of that with work to do */
} Member;

/* The threads that one thread runs one loop with. */
typedef struct {
    unsigned loop;   /* its index */
    unsigned leader; /* the thread that starts it; a worker if that was never seen */
    double wall_s;
    GArray *members; /* the leader is the first */
    /* The barrier inside the region at which most was waited, or NULL, and that time. */
    const Location *inner_barrier;
    double inner_barrier_s;
    bool waits_long; /* mostly for longer than samples are apart */
} Team;

/* Empty without OpenMP. */
GArray *view_teams(const View *view);
/* All its time in the loop. */
double member_seconds(const Member *member);
