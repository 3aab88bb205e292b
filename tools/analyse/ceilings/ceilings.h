/* The tables of a machine's ceilings. */
#pragma once

#include "events/model/ceiling.h"
#include "tools/report/analysis.h"

#define CeilingRow_COLUMNS(X)                                                                      \
    X(kind, TEXT, 0,                                                                               \
      "`latency`, `size` (of a cache, as found in the curve), `bandwidth`, `flops`, `tlb` (its "   \
      "reach) or `core-to-core` (one way).")                                                       \
    X(level, TEXT, COLUMN_NAME, "`L1`, `L2`, `L3` or `memory`; of a TLB, `L1` or `L2`.")           \
    X(kernel, TEXT, COLUMN_NAME,                                                                   \
      "`load`, `store`, `copy` or `triad`; the precision, `single` or `double`; or the pages, "    \
      "`small` or `huge`.")                                                                        \
    X(threads, COUNT, 0, "How many ran together. The value is that of all of them.")               \
    X(cpu_node, ID, 0, "In the matrix of nodes, where the threads ran.")                           \
    X(memory_node, ID, 0, "Likewise, where the memory was.")                                       \
    X(cpu, ID, 0, "One of the two CPUs that passed a cache line to and fro.")                      \
    X(other_cpu, ID, 0, "The other.")                                                              \
    X(value, NUMBER, COLUMN_IN_UNIT,                                                               \
      "The best of its timings, once the best eighth is left out. A bandwidth counts the bytes "   \
      "that the code names, and no write-allocate traffic.")                                       \
    X(unit, TEXT, COLUMN_DETAIL, "`s`, `B/s`, `flop/s` or `B`.")                                   \
    X(spread_pct, PERCENT, 0,                                                                      \
      "The range of the middle half of its timings, as a share of their median. Null for what is " \
      "read off a curve.")                                                                         \
    X(traffic, NUMBER, COLUMN_IN_UNIT,                                                             \
      "The bandwidth of the same kernel with ordinary stores, counting write-allocate traffic: "   \
      "each line is read before it is written. Programs are held against this. In memory it is "   \
      "the median of the timings.")                                                                \
    X(cycles, NUMBER, COLUMN_DETAIL, "A latency in cycles of the clock that the probe measured.")  \
    X(bytes, BYTES, COLUMN_DETAIL,                                                                 \
      "The working set; for a size, what the system states; for a TLB, the size of a page.")       \
    X(code, TEXT, COLUMN_DETAIL, "The fastest of the kernel's variants.")                          \
    X(verified, ANY, COLUMN_DETAIL,                                                                \
      "In the matrix of nodes, whether the threads and the pages were seen where they belong.")    \
    X(emulated, TRUTH, COLUMN_DETAIL, "Whether those nodes are emulated.")                         \
    X(cpus, TEXT, COLUMN_DETAIL, "The CPUs that the probe could use.")                             \
    X(date, TEXT, COLUMN_DETAIL, "The day on which it was measured, in UTC.")                      \
    X(quality, TEXT, 0, "Only an `exact` value is held against a program.")                        \
    X(reason, TEXT, COLUMN_DETAIL, "Why it is not exact.")                                         \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")
DECLARE_ROW(CeilingRow);

extern const TableType ceilings_table, latency_curve_table;

/* Adds both, for those who ask. Returns the first. */
Table *add_ceilings(Report *report, const GArray *ceilings);
/* The ticks of a core in a second, or NaN. */
double ceilings_clock_hz(const GArray *ceilings);

/* For people: a small table for each kind of ceiling. */
void add_ceiling_grids(Report *report, const GArray *ceilings);
/* Of those, only the matrices of nodes; and only if there are several, which are not emulated. */
void add_distance_grids(Report *report, const GArray *ceilings);
