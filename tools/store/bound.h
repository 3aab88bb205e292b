/* Keeps the rows that are read of a recording within a limit, however long its run was. */
#pragma once

#include "tools/store/schema.h"

typedef struct {
    Sampling *sampling;
    Interval focus;             /* empty: there is none */
    unsigned most[TABLE_COUNT]; /* rows; 0: no limit */
} Bound;

/* Sets `sampling->thinned`, if it comes to that. Returns `bound`. */
Bound *bound_init(Bound *bound, Sampling *sampling, Interval focus);
/* Before each row is added. */
void bound_make_room(Bound *bound, TableId table, GArray *rows);
