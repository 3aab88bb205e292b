/* One function's source, assembly and basic blocks, with the samples or sharing records on each. */
#pragma once

#include "tools/analyse/analyses.h"

/* Adds `source`, `assembly` and `blocks`. With `sharing`, the counts are accesses to contended
 * lines. */
bool analyse_function(Report *report, const char *function, bool sharing, GError **error);

/* For annotate.c. A hit is the innermost frame of a stack, with a count. */
typedef struct {
    unsigned stack;
    double count;
} Hit;

void annotate_source(Report *report, unsigned function, const GArray *hits, double total);
void annotate_code(Report *report, unsigned function, const GArray *hits, double total);
/* NULL if the file is as it was when recorded; else what became of it. */
const char *file_fault(const View *view, const char *path);
