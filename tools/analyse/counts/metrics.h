/* The tables that come from counters. */
#pragma once

#include "tools/report/report.h"

/* clang-format off */
#define MetricRow_COLUMNS(X) \
    X(time_s, SECONDS, 0, "The interval's end.") \
    X(interval_s, SECONDS, 0, "Its length.") \
    X(set, TEXT, 0, "The set's name. Events of `-e` are metrics of the set `events`.") \
    X(metric, TEXT, 0, "The metric's name.") \
    X(event, TEXT, 0, "The event, as it was spelled.") \
    X(scope, TEXT, 0, "`total`, or a level of `--by`.") \
    X(id, ID, 0, "The number of the CPU, thread or other part.") \
    X(value, NUMBER, 0, "Null if it is unavailable. With `-r`, the mean.") \
    X(unit, TEXT, 0, "The value's unit; empty for a plain count or ratio.") \
    X(quality, TEXT, 0, "See [qualities](stat.md#qualities).") \
    X(reason, TEXT, 0, "Why the value is not exact; null only if it is.") \
    X(remedy, TEXT, 0, "What would give a better value, if anything would.") \
    X(note, TEXT, 0, "Says if kernel mode was left out for lack of permission.") \
    X(name, TEXT, 0, "The name of a thread or process.") \
    X(running_pct, PERCENT, 0, "The share of the time for which its least-run counter ran.") \
    X(runs, COUNT, 0, "The runs in which it had a value.") \
    X(min, NUMBER, 0, "The least value of those runs.") \
    X(max, NUMBER, 0, "The greatest.") \
    X(stddev_pct, PERCENT, 0, "The standard deviation of single runs, relative to the mean.") \
    X(title, TEXT, 0, "A label for people.") \
    X(set_title, TEXT, 0, "Likewise, of the set.") \
    X(warn_reason, TEXT, 0, "Says if a total has a value but its `warn` rule could not be judged, and why.") \
    X(as_counted, NUMBER, COLUMN_DETAIL, "What the counters alone gave, as perf would show it, where [the kernel's accounting](events.md#totals-and-the-kernels-accounting) changed the value.") \
    X(parent, TEXT, 0, "The metric above it in its set's [tree](sets.md#trees), if there is one.") \
    X(closed, TRUTH, COLUMN_DETAIL, "Whether a metric above it is, in total, under its threshold.")
/* clang-format on */
DECLARE_ROW(MetricRow);

extern const TableType metrics_table, counts_table, intervals_table, plan_table;

/* Adds `metrics`, `counts`, `plan`, and a finding for each `warn` rule that holds. */
void analyse_metrics(Report *report);
/* The CPU time in those tables, and its part in user mode; NaN if it was not counted. */
double counted_cpu_s(const Report *report);
double counted_user_s(const Report *report);
/* Adds `intervals`: the rows of `metrics` for the intervals from `first` on. */
void analyse_intervals(Report *report, unsigned first);
/* Adds `counts`, for one interval. */
Table *analyse_interval_counts(Report *report, unsigned interval);
/* For a column "note": what the value lacks for want of permission, or NULL. */
const char *value_note(Value value);
/* Adds `plan`. */
Table *analyse_plan(Report *report, const Plan *plan);
