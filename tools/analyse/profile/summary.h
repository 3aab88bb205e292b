/* How much was seen, and whether that is enough to trust the shares. */
#pragma once

#include "tools/report/analysis.h"

#define SummaryRow_COLUMNS(X)                                                                     \
    X(run_s, SECONDS, 0, "The length of the run, or of the part that the report is narrowed to.") \
    X(cpu_s, SECONDS, 0, "The CPU time of all threads; for a whole run, the kernel's own total.") \
    X(wait_s, SECONDS, 0, "The run time with no thread on a CPU.")                                \
    X(samples, COUNT, 0, "The samples of CPU time.")                                              \
    X(lost, COUNT, 0,                                                                             \
      "The records that were lost; null if some were, but the kernel did not say how many.")      \
    X(run_margin_pct, PERCENT, 0,                                                                 \
      "The [margin](record.md#margins) of a share of run time, in points.")                       \
    X(cpu_margin_pct, PERCENT, 0, "The same for a share of CPU time.")                            \
    X(valid, TRUTH, 0, "Whether both kinds of share are valid.")                                  \
    X(run_valid, TRUTH, COLUMN_DETAIL, "Whether shares of run time are.")                         \
    X(cpu_valid, TRUTH, COLUMN_DETAIL, "Whether shares of CPU time are.")                         \
    X(complete_stacks_pct, PERCENT, 0, "The samples whose stack reaches the thread's entry.")     \
    X(event, TEXT, 0, "The event that was sampled.")                                              \
    X(frequency, COUNT, 0, "The samples in a second of CPU time.")                                \
    X(kernel_sampled, TRUTH, 0, "Whether kernel mode was sampled too.")                           \
    X(advice, TEXT, COLUMN_DETAIL, "What would make the shares valid.")                           \
    X(quality, TEXT, COLUMN_DETAIL, "The [quality](stat.md#qualities) of the CPU and wait time.") \
    X(reason, TEXT, COLUMN_DETAIL, "Why they are not exact.")                                     \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")                                            \
    X(cpu_quality, TEXT, COLUMN_DETAIL, "The quality of the CPU time alone.")
DECLARE_ROW(SummaryRow);

extern const TableType summary_table;

/* What `summary` says beyond a view's own sums. Those of several ranks add up. */
typedef struct {
    double cpu_s, wait_s, lost; /* NaN where not known */
    double periods;             /* of sampling, in the run time */
} SummaryTotals;

Table *add_summary(Report *report, SummaryTotals totals);
/* NULL for a report without samples. */
const SummaryRow *summary_of(const Report *report);
