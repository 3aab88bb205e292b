/* What the probe is asked to measure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STAGE_LATENCY, /* with the caches' sizes and the clock */
    STAGE_TLB,
    STAGE_BANDWIDTH,
    STAGE_FLOPS,
    STAGE_NODES,
    STAGE_CORES,
    STAGE_COUNT
} ProbeStage;

/* NULL-terminated. */
extern const char *const probe_stage_names[];

typedef struct {
    unsigned stages;                                     /* a bit for each */
    uint64_t most_bytes;                                 /* of memory; 0: half of what is free */
    bool real_nodes;                                     /* even if they look emulated */
    void (*on_progress)(const char *stage, double done); /* `done` is of all stages; or NULL */
} ProbeOptions;
