/* Readings added up by counter and place, so that memory does not grow with reads or stretches. */
#pragma once

#include "events/model/plan.h"
#include "events/model/reading.h"

/* Its values are Readings. */
GHashTable *sums_new(void);
void sums_add(GHashTable *sums, const Plan *plan, Reading reading);
/* In place of what was added for that counter and place. */
void sums_replace(GHashTable *sums, const Plan *plan, Reading reading);
void sums_add_all(GHashTable *sums, const Plan *plan, GHashTable *others);
/* Replaces the contents of the array. */
void sums_list(GHashTable *sums, GArray *readings);
