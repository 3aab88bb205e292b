/* One thread's arrays, and sweeps over them as steps of a drill. */
#pragma once

#include "tools/microbench/vectors.h"
#include "tools/probe/crew.h"

typedef struct {
    char *a, *b, *c; /* c follows b at once, so the two are also one array */
    size_t at;       /* where the next step starts, in arrays that take several */
    char apart[96];  /* from the next thread's */
} Sweeper;

/* Over 3 * `bytes` of memory, a multiple of SWEEP_GRAIN each. Touches all of it. */
Sweeper sweeper_new(char *area, size_t bytes);

typedef struct {
    Sweeper *sweepers; /* by member */
    const VectorUnit *unit;
    SweepKind kind;
    bool other_form;
    size_t bytes; /* of each array */
} SweepPlan;

/* Its work is the bytes that the code names, so without write-allocate traffic. */
Drill sweep_drill(SweepPlan *plan, uint64_t warm_bytes, uint64_t window_ns);

/* The widest that work here, up to two, since narrower ones can be faster. Returns how many. */
unsigned widest_units(const VectorUnit *units[2]);
