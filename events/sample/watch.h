/* A short burst of watchpoints: do two threads really use a cache line at the same time? */
#pragma once

#include "events/model/profile.h"

typedef struct {
    int tid;
    uint64_t address;
} Watched;

/*
 * Fills in all but the line. Takes 4 ms, during which each thread is slowed by a few hundred traps.
 * False if there are no watchpoints, or the threads were not both on a CPU for most of that time.
 */
bool watch_burst(const Watched pair[2], Burst *burst);
