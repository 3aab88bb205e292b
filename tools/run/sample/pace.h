/*
 * How fast CPU time is sampled. A thread's first sample on each CPU comes a whole period after it
 * first runs there, so brief threads need a short period. While there are many, a second, fast
 * stream takes over, and its samples are thinned out to the rate that was asked for.
 */
#pragma once

#include "events/model/record.h"
#include "events/model/recording.h"

typedef struct {
    uint64_t period_ns;   /* that was asked for */
    uint64_t shortest_ns; /* that the kernel keeps up */
    uint64_t fastest_ns;  /* that the rings keep up with; 0: there is no fast stream */
    unsigned cpus;
    bool retunes;   /* threads can be given other periods as they start */
    bool on_cpus;   /* each CPU has one timer for all threads, so none begins with a blind time */
    bool on_cycles; /* the steady stream's samples weigh cycles */
} PaceOptions;

typedef struct Pace Pace;

/* Sets the blind_ns of `threads`, to which records refer. Takes `chance`. */
Pace *pace_new(const PaceOptions *options, GArray *threads, GRand *chance);
void pace_free(Pace *pace);

typedef struct {
    uint64_t steady_ns, fast_ns; /* periods; 0: as before, or none */
    bool fast;                   /* whether that stream is to run */
} PaceOrder;

/* What to open the streams with. */
PaceOrder pace_first_order(Pace *pace);
/* After each drain of the rings. */
PaceOrder pace_next_order(Pace *pace);
/* The fast stream has started, or is about to stop. */
void pace_mark_fast(Pace *pace, bool fast, uint64_t time);

/* Every record but a sample, in order of time. */
void pace_see(Pace *pace, const Record *record);
typedef enum { PACE_STEADY, PACE_STEADY_CLOCK, PACE_FAST } PaceStream;
/* Whether the sample is kept. If so, its period is what it stands for, in the steady stream's unit.
 * PACE_STEADY_CLOCK is the clock that runs beside cycles. */
bool pace_keeps(Pace *pace, Record *sample, PaceStream stream);
