#pragma once

#include "events/model/value.h"

#include <stdint.h>

/*
 * What one counter added during one interval, in one place. A reading whose interval is one past
 * the last stands for the whole run, and there replaces those of the intervals.
 */
typedef struct {
    unsigned run, interval, counter;
    int cpu;      /* -1: on any */
    int pid, tid; /* tid 0: all tasks. A thread's readings repeat part of those. */
    uint64_t count;
    uint64_t enabled_ns, running_ns; /* for how long it should have counted, and did */
    Quality quality;                 /* before scaling */
    const Reason *reason;
} Reading;
