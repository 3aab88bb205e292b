/* The regions of one run, as values to compare. */
#pragma once

#include "events/model/recording.h"

/* Of the regions of a run, this many are compared, and also those that an option names. */
enum { MOST_COMPARED_REGIONS = 50 };

/* Adds a Measure for each region's time and metrics in one repeat of the recording. `named` has the
 * gauges that options ask for. */
void measure_regions(const Recording *recording, unsigned repeat, const GPtrArray *named,
                     GArray *measures);
/* What measuring its regions added to a run, in seconds. */
double regions_overhead_s(const Recording *recording);
/* Whether a gauge's name may be that of a metric which needs the counters read in each region. */
bool may_need_region_counts(const char *name);
