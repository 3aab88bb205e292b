/* Adds readings up, and scales for the time that a counter was not running. */
#pragma once

#include "events/model/event.h"
#include "events/model/reading.h"

typedef struct {
    unsigned readings, failed;
    double sum, peak;    /* of scaled counts */
    uint64_t covered_ns; /* the enabled time of the readings that ran at all */
    uint64_t enabled_ns, running_ns;
    Value trust; /* the worst quality among them, with its reason */
} Tally;

void tally_add(Tally *tally, const Reading *reading);
/* The count in the event's unit. An empty tally is an exact 0. */
Value tally_value(const Tally *tally, const Event *event);
/* Whether it is a size, whose readings do not add up. */
bool tally_takes_peak(const Event *event);
