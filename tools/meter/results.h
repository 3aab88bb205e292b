/* From a meter's readings to its values. */
#pragma once

#include "tools/meter/metering.h"

struct perfset_results {
    GArray *metrics; /* perfset_metric, whose strings are interned */
    unsigned per_scope;
    char **warnings;
    double elapsed_s;
    char *text;
};

/* The totals of `count` of the metering's formulas. Either array may be NULL. */
void metering_totals(const Metering *metering, unsigned first, unsigned count, double *values,
                     perfset_quality *qualities);
/* With the process's lock. It leaves `text` NULL. */
perfset_results *results_new(const Metering *metering);
void results_free(perfset_results *results);
