/* From a recording's counts, real or simulated, to the Work of its run, regions and functions. */
#pragma once

#include "events/model/work.h"
#include "tools/report/report.h"

/* What to count for that, as -e takes it. NULL-terminated; a PMU counts only the first few. */
extern const char *const work_events[];
enum { WORK_EVENTS_OF_PMU = 12 };

/* Whether the plan has the least of those that a roofline needs. */
bool work_is_counted(const Plan *plan);
/* Appends the run's Work, and then the rest. A real profile's functions need the report's view. */
void work_gather(Report *report, GArray *work);
/* For a simulated run that gave none. */
Work work_unavailable(const Reason *reason);

/* NULL if there is none. */
const Work *work_of_region(const GArray *work, const char *path);
const Work *work_of_function(const GArray *work, const Profile *profile, unsigned function);
/*
 * Libraries choose among variants of a routine by the CPU, and the simulator is another CPU. This
 * is the only one that the real run lacks, and whose name differs from this one's in its last word.
 */
const Work *work_of_variant(const GArray *work, const Profile *profile, unsigned function);
