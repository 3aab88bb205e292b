/* Timing a page fault takes two records, which can cost as much as the fault. So while faults come
 * fast, they are only counted, and timed now and then to learn how long one takes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One in so many faults has a record while they are counted. */
enum { FAULTS_A_COUNT = 61 };

/* All 0 to begin with. */
typedef struct {
    bool rests;
    uint64_t due; /* when to ask again; 0: at no particular time */
    uint64_t asked_at;
    double spent;
    unsigned timed, counted; /* records since the last change; the caller adds to them */
} FaultPace;

/* After each drain of the rings. Returns whether `rests` has changed. In a storm of switches, the
 * events that time faults are a burden even without any fault. */
bool fault_pace_changes(FaultPace *pace, uint64_t now, bool in_storm, GRand *chance);
