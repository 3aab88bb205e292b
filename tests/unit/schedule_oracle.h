/* Judges schedules by exhaustive search. Shares no code with the scheduler. */
#pragma once

#include "sets/compiler/schedule.h"

/* The arguments of schedule_new(). */
typedef struct {
    const ScheduleEvent *events;
    unsigned event_count;
    const ScheduleDemand *demands;
    unsigned demand_count;
    Capacity capacity;
} ScheduleProblem;

/* The first group with all the demand's events, or -1. */
int oracle_home(const Schedule *schedule, const ScheduleDemand *demand);

/* The first rule that the schedule breaks, as static text, or NULL. `homes` has for each demand the
 * group in which it is counted, or -1. */
const char *oracle_find_fault(const ScheduleProblem *problem, const Schedule *schedule,
                              const int *homes);

/* Exponential: for up to about ten demands, and as many events. */
unsigned oracle_fewest_groups(const ScheduleProblem *problem);
