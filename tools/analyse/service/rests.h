/* When a thread was between two pieces of work. */
#pragma once

#include "tools/analyse/service/paths.h"
#include "tools/report/grouping.h"

/* One thread's part of a view, in order of time. The samples may lie outside the view. */
typedef struct {
    unsigned thread;
    const GPtrArray *spans, *samples;
} Life;

/* The places from which the system is called; they are looked up once for all threads. */
typedef struct {
    const Paths *paths;
    Grouping places;
    unsigned *of_stack;  /* a place + 1, once that is known */
    bool *leads_to_rest; /* by path */
} Habits;

Habits habits_new(const Paths *paths);
void habits_clear(Habits *habits);

/* Intervals, in order of their start: the thread's waits for work, and the instants at which it was
 * sampled in the calls that fetch work or answer it. None if it does not serve. */
GArray *rests_of(Habits *habits, const Life *life);
/* Whether any thread so far has rested below that frame, which is then a part of its main loop. */
bool rests_lie_under(const Habits *habits, unsigned stack);
