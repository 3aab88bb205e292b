/* The functions that took enough time for a place in the roofline. */
#pragma once

#include "tools/analyse/view/view.h"

enum { HOT_LEAST_PCT = 2, HOT_LEAST_SAMPLES = 25 };

typedef struct {
    unsigned function;
    double cpu_s;
    double threads; /* that were in it at a time */
} HotFunction;

/* An inlined call's instructions are mingled with its caller's, so their times cannot be told
 * apart. This gives the function that was really called. */
unsigned called_function(const View *view, unsigned stack);
/* The CPU time in user mode, by called function. */
double *called_seconds(const View *view);
/* Hottest first. */
GArray *hot_functions(const View *view, const double *seconds);
