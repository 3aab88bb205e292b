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

/* A wait for work, or an instant at which the thread was sampled in a call that fetches work or
 * answers it. Brief waits are stored as sums with the turns between them, and make one rest. */
typedef struct {
    uint64_t start_ns, end_ns;
    double turns, turn_s; /* within it: how many, and how long each took */
    bool is_sampled;
} Rest;

/* Where a thread's work comes from. */
typedef enum {
    SOURCE_NONE,
    SOURCE_TIMER,
    SOURCE_THREADS,
    SOURCE_DESCRIPTORS,
    SOURCE_CLIENTS
} WorkSource;

typedef struct {
    WorkSource source;
    GArray *rests; /* in order of their start; none without a source */
    double turns;
    unsigned path;       /* to where it rests most */
    const char *runtime; /* of that place, or NULL */
    bool meets_clients;  /* if only once */
} Routine;

Routine routine_of(Habits *habits, const Life *life);
/* Whether any thread has rested below that frame, which is then a part of its main loop. */
bool rests_lie_under(const Habits *habits, unsigned stack);
