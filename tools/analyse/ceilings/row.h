/* A row of the roofline. */
#pragma once

#include "tools/report/declare.h"

#define RooflineRow_COLUMNS(X)                                                                     \
    X(scope, TEXT, 0, "`run`, `region` or `function`.")                                            \
    X(name, TEXT, COLUMN_NAME, "The region's path, or the function's name.")                       \
    X(region, TEXT, COLUMN_DETAIL, "The same, in a region's row.")                                 \
    X(function, TEXT, COLUMN_DETAIL,                                                               \
      "Likewise. A function has what was inlined into it, but not what it calls.")                 \
    X(module, TEXT, COLUMN_DETAIL, "The program or library that has the function.")                \
    X(cpu_s, SECONDS, COLUMN_DETAIL, "Its CPU time in the real run.")                              \
    X(cpu_pct, PERCENT, 0, "That, as a share of the run's.")                                       \
    X(threads, NUMBER, COLUMN_DETAIL,                                                              \
      "How many threads were in it at a time. Rates and roofs are those of so many.")              \
    X(flops, NUMBER, COLUMN_DETAIL, "Its floating-point operations.")                              \
    X(bytes, BYTES, COLUMN_DETAIL, "Its traffic to and from memory, with write-allocate traffic.") \
    X(intensity, NUMBER, 0, "Flops for each of those bytes; null without any traffic.")            \
    X(gflops, NUMBER, 0, "Billions of flops a second.")                                            \
    X(flops_per_s, NUMBER, COLUMN_DETAIL, "Flops a second.")                                       \
    X(bytes_per_s, NUMBER, COLUMN_DETAIL, "Bytes of that traffic a second.")                       \
    X(ceiling, TEXT, 0, "The roof that it comes nearest to: `flops`, `memory`, `L3` or `L2`.")     \
    X(ceiling_pct, PERCENT, 0, "The share of that roof that it reaches.")                          \
    X(bound, TEXT, 0, "`compute`, `memory`, `cache`, `latency` or `none`.")                        \
    X(most_speedup, NUMBER, COLUMN_DETAIL,                                                         \
      "How many times as fast it would be at that roof, with the same flops, bytes and threads.")  \
    X(waiting_pct, PERCENT, COLUMN_DETAIL,                                                         \
      "The latencies of its cache misses, as a share of its CPU time. Above 100, they overlap.")   \
    X(flops_roof, NUMBER, COLUMN_DETAIL, "The peak in flop/s, for its mix of precisions.")         \
    X(memory_roof, NUMBER, COLUMN_DETAIL,                                                          \
      "That of memory in B/s, for its mix of reads and writes.")                                   \
    X(l3_roof, NUMBER, COLUMN_DETAIL, "Likewise, of the L3 cache.")                                \
    X(l2_roof, NUMBER, COLUMN_DETAIL, "Likewise, of the L2 cache.")                                \
    X(l3_bytes, BYTES, COLUMN_DETAIL, "Its traffic between the L2 cache and what lies beyond.")    \
    X(l2_bytes, BYTES, COLUMN_DETAIL, "Its traffic between the L1 and L2 caches.")                 \
    X(quality, TEXT, COLUMN_DETAIL, "Of the verdict.")                                             \
    X(reason, TEXT, COLUMN_DETAIL, "Why that is not exact.")                                       \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")
DECLARE_ROW(RooflineRow);

extern const TableType roofline_table;
