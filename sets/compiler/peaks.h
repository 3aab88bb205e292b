/* The names in a set's formulas that stand for the ceilings which `perfset probe` has kept. */
#pragma once

#include "sets/compiler/expander.h"

#define PEAK_NAMES(X)                                                \
    X("peak_single_flops", CEILING_FLOPS, TIER_NONE, "single")       \
    X("peak_double_flops", CEILING_FLOPS, TIER_NONE, "double")       \
    X("peak_l1_bandwidth", CEILING_BANDWIDTH, TIER_L1, NULL)         \
    X("peak_l2_bandwidth", CEILING_BANDWIDTH, TIER_L2, NULL)         \
    X("peak_l3_bandwidth", CEILING_BANDWIDTH, TIER_L3, NULL)         \
    X("peak_memory_bandwidth", CEILING_BANDWIDTH, TIER_MEMORY, NULL) \
    X("peak_read_bandwidth", CEILING_BANDWIDTH, TIER_MEMORY, "load") \
    X("l1_latency", CEILING_LATENCY, TIER_L1, NULL)                  \
    X("l2_latency", CEILING_LATENCY, TIER_L2, NULL)                  \
    X("l3_latency", CEILING_LATENCY, TIER_L3, NULL)                  \
    X("memory_latency", CEILING_LATENCY, TIER_MEMORY, NULL)

/* NULL unless `name` is one of them; or of those with "thread_" before "peak_". */
const Node *expand_peak(Expander *expander, const char *name);
