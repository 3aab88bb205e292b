/* Which ceiling binds some work that took some time. */
#pragma once

#include "events/model/ceiling.h"
#include "events/model/work.h"

/* A roof binds from the first share of it on. Beyond the second, the counts must be wrong. */
enum { BINDING_PCT = 60, IMPOSSIBLE_PCT = 150 };
/* Latency binds if misses, taken one at a time, explain this much, at under one instruction a
 * cycle. */
enum { WAITING_PCT = 40 };

typedef enum {
    BOUND_UNKNOWN,
    BOUND_COMPUTE,
    BOUND_MEMORY,
    BOUND_CACHE,
    BOUND_LATENCY,
    BOUND_NONE
} Bound;

/* NULL for the first. */
extern const char *const bound_names[];

/* Arrays are by Tier, in which TIER_NONE stands for arithmetic. What is not known is NaN. */
typedef struct {
    Value trust; /* unavailable if the bound is unknown */
    Bound bound;
    double amounts[TIER_COUNT]; /* flops, or bytes */
    double rates[TIER_COUNT], roofs[TIER_COUNT];
    Tier nearest;
    double nearest_pct;
    double waiting_pct; /* its misses' latencies, as a share of its CPU time */
    Tier awaited;       /* the level that has most of that */
    double idle_gain;   /* of its nearest roof, from all the CPUs that it may use */
} Standing;

/* Of a simulated run that may have done less than the real one. */
const Reason *work_hurried_reason(void);
/* `cpu_s` is summed over the threads, of which so many worked at a time. */
Standing standing_of(const Work *work, Value cpu_s, double threads, Roofs roofs);
