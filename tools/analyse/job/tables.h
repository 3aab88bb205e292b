/* The tables that only a job has. */
#pragma once

#include "tools/report/analysis.h"

#define RankRow_COLUMNS(X)                                                        \
    X(rank, ID, 0, "The rank; null for a recording that has none.")               \
    X(host, TEXT, COLUMN_NAME, "Its host.")                                       \
    X(file, TEXT, COLUMN_DETAIL, "The file that it was merged from.")             \
    X(run_s, SECONDS, 0, "Its run time.")                                         \
    X(cpu_s, SECONDS, 0, "Its CPU time.")                                         \
    X(mpi_s, SECONDS, 0, "Its run time inside MPI; null without MPI.")            \
    X(work_s, SECONDS, 0, "Its run time [outside MPI](clusters.md#findings).")    \
    X(work_pct, PERCENT, COLUMN_BAR, "That work, as a share of the longest run.") \
    X(exit_status, ID, 0, "Its command's exit status.")                           \
    X(slow, TRUTH, COLUMN_DETAIL, "Whether `slow-rank` names it.")                \
    X(end_cause, TEXT, COLUMN_DETAIL, "Why its collection ended.")                \
    X(samples, COUNT, COLUMN_DETAIL, "Its samples.")                              \
    X(lost, COUNT, COLUMN_DETAIL, "The records that it lost.")
DECLARE_ROW(RankRow);

#define LeftOutRow_COLUMNS(X)                                      \
    X(ranks, TEXT, COLUMN_NAME, "The rank or the range, as text.") \
    X(cause, TEXT, 0, "`missing`, `damaged` or `duplicate`.")      \
    X(file, TEXT, COLUMN_NAME, "The file, if there is one.")       \
    X(detail, TEXT, COLUMN_PROSE, "What is wrong.")
DECLARE_ROW(LeftOutRow);

#define MetricBalanceRow_COLUMNS(X)                                                               \
    X(path, TEXT, COLUMN_NAME, "The region.")                                                     \
    X(set, TEXT, 0, "The metric's set.")                                                          \
    X(metric, TEXT, COLUMN_NAME, "Its name.")                                                     \
    X(unit, TEXT, COLUMN_DETAIL, "Its unit.")                                                     \
    X(ranks, COUNT, 0, "How many ranks have a value. The figures are over those.")                \
    X(quality, TEXT, 0,                                                                           \
      "The worst among them. It is `unavailable` if the metric covers kernel mode on some ranks " \
      "and only user mode on others.")                                                            \
    X(reason, TEXT, COLUMN_DETAIL, "Why a rank's value is not exact, or is missing.")             \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")                                            \
    X(note, TEXT, COLUMN_DETAIL, "Says if kernel mode was left out.")                             \
    X(min, NUMBER, COLUMN_IN_UNIT, "The least value.")                                            \
    X(mean, NUMBER, COLUMN_IN_UNIT, "The mean.")                                                  \
    X(max, NUMBER, COLUMN_IN_UNIT, "The largest value.")                                          \
    X(imbalance_pct, PERCENT, 0,                                                                  \
      "(max - mean) / max: the share of the largest value that an even spread would save.")       \
    X(min_rank, ID, COLUMN_DETAIL, "The rank that has the least.")                                \
    X(max_rank, ID, 0, "The rank that has the most.")                                             \
    X(max_file, TEXT, COLUMN_DETAIL, "The recording of that rank.")
DECLARE_ROW(MetricBalanceRow);

#define TimeBalanceRow_COLUMNS(X)                                                            \
    X(path, TEXT, COLUMN_NAME, "The region.")                                                \
    X(ranks, COUNT, 0, "How many ranks entered it. The figures are over those.")             \
    X(calls, COUNT, 0, "Its calls, in all.")                                                 \
    X(function, TEXT, COLUMN_NAME, "The MPI call, or else the innermost function of yours.") \
    X(kind, TEXT, 0, "`cpu`, `wait`, or `mpi` for an MPI call.")                             \
    X(min_s, SECONDS, COLUMN_FINE, "The least time that a rank spent in it.")                \
    X(mean_s, SECONDS, COLUMN_FINE, "The mean.")                                             \
    X(max_s, SECONDS, COLUMN_FINE, "The most.")                                              \
    X(imbalance_pct, PERCENT, 0,                                                             \
      "(max - mean) / max: the share of the largest value that an even spread would save.")  \
    X(min_rank, ID, COLUMN_DETAIL, "The rank that has the least.")                           \
    X(max_rank, ID, 0, "The rank that has the most.")                                        \
    X(max_file, TEXT, COLUMN_DETAIL, "The recording of that rank.")
DECLARE_ROW(TimeBalanceRow);

#define RankMetricRow_COLUMNS(X)                                                       \
    X(rank, ID, 0, "The rank.")                                                        \
    X(host, TEXT, COLUMN_NAME, "Its host.")                                            \
    X(set, TEXT, 0, "The metric's set.")                                               \
    X(metric, TEXT, 0, "Its name.")                                                    \
    X(value, NUMBER, 0, "The rank's own value, also where `metric_balance` has none.") \
    X(unit, TEXT, 0, "Its unit.")                                                      \
    X(quality, TEXT, 0, "Its [quality](stat.md#qualities).")                           \
    X(reason, TEXT, COLUMN_PROSE, "Why it is not exact.")                              \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")                                 \
    X(file, TEXT, COLUMN_DETAIL, "The file that the rank was merged from.")            \
    X(note, TEXT, COLUMN_PROSE, "Marks a value of user mode only.")
DECLARE_ROW(RankMetricRow);

extern const TableType nodes_table, left_out_table, metric_balance_table, region_balance_table,
    region_metric_balance_table, function_balance_table, node_metrics_table;
