/* The chosen sets' metrics within each region. */
#pragma once

#include "tools/analyse/regions/tree.h"

typedef struct {
    Value value;
    double of_process; /* where it is not known which threads belong to the region; else NaN */
    double divisor;    /* of a ratio, in the first repeat; else 0 */
} RegionValue;

/* A RegionValue for each node and metric; NULL without counters. */
GArray *region_values_new(const Recording *recording, const GPtrArray *nodes);
