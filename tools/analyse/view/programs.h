/* The programs that a recording of CPUs or of a cgroup holds: see events/model/program.h. */
#pragma once

#include "tools/analyse/view/view.h"

/* A program is judged if it ran, or was held up, for that much of the run. */
enum { BUSY_PROGRAM_PCT = 2, MOST_JUDGED_PROGRAMS = 12 };

typedef struct {
    int id; /* as a Thread's `program`; 0 for the brief runs of one name, taken together */
    const char *name; /* the kernel's for it */
    const char *cgroup;
    unsigned processes, threads;
    double cpu_s, runqueue_s;
    double held_s; /* by locks and storage */
    bool *only;    /* by thread; this and the next are NULL unless it is judged by itself */
    View *view;
} Program;

typedef struct Programs {
    GPtrArray *list;     /* the busiest first */
    Program **of_thread; /* NULL for a thread that the view lacks */
} Programs;

/* Whether findings about time must be those of each program's own view. */
static inline bool view_has_several_programs(const View *view)
{
    return view->programs && view->programs->list->len > 1;
}
