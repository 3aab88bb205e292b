/* The tables of an experiment. */
#pragma once

#include "tools/report/analysis.h"

#define ComparisonRow_COLUMNS(X)                                                                   \
    X(candidate, TEXT, COLUMN_NAME, "The command or recording that is judged.")                    \
    X(metric, TEXT, 0, "The metric.")                                                              \
    X(kind, TEXT, COLUMN_DETAIL,                                                                   \
      "What it is of: `command`, `figure`, `region` or `region_metric`.")                          \
    X(unit, TEXT, 0, "Its unit.")                                                                  \
    X(baseline, NUMBER, 0, "The median of the baseline's runs.")                                   \
    X(value, NUMBER, 0, "The median of the candidate's runs.")                                     \
    X(change_pct, PERCENT, 0,                                                                      \
      "The change from the one to the other. Null where it is infinite, as from a baseline of 0, " \
      "or where both values are only upper bounds.")                                               \
    X(ci_low_pct, PERCENT, 0, "The low end of its 95% interval.")                                  \
    X(ci_high_pct, PERCENT, 0, "The high end.")                                                    \
    X(verdict, TEXT, 0, "The [verdict](compare.md) on it.")                                        \
    X(against, TEXT, COLUMN_NAME, "The baseline.")                                                 \
    X(title, TEXT, 0, "The metric's label.")                                                       \
    X(runs, COUNT, 0, "The runs that the interval rests on.")                                      \
    X(paired, TRUTH, 0,                                                                            \
      "Whether the two ran interleaved, so that their runs are compared in pairs.")                \
    X(quality, TEXT, 0,                                                                            \
      "The values' [quality](stat.md#qualities). A metric that some runs lack is `estimated` "     \
      "from the rest, and `unavailable` if most lack it.")                                         \
    X(reason, TEXT, COLUMN_PROSE, "Why they are not exact, or else why there is no interval.")     \
    X(remedy, TEXT, COLUMN_PROSE, "What would help.")                                              \
    X(note, TEXT, COLUMN_PROSE, "Says if kernel mode was left out for lack of permission.")        \
    X(gated, TRUTH, COLUMN_DETAIL, "Whether a rule of `--fail-if` names the metric.")
DECLARE_ROW(ComparisonRow);

#define CandidateRow_COLUMNS(X)                                                                \
    X(candidate, TEXT, COLUMN_NAME, "Its name.")                                               \
    X(command, TEXT, COLUMN_NAME, "Its command.")                                              \
    X(source, TEXT, COLUMN_NAME, "The recording that its runs are from, if they were stored.") \
    X(runs, COUNT, 0, "How many runs it has.")                                                 \
    X(median_s, SECONDS, 0, "Their median elapsed time.")                                      \
    X(mean_s, SECONDS, 0, "The mean.")                                                         \
    X(stddev_s, SECONDS, 0, "The standard deviation.")                                         \
    X(min_s, SECONDS, 0, "The least.")                                                         \
    X(max_s, SECONDS, 0, "The most.")                                                          \
    X(outliers, COUNT, 0, "How many runs lie far from the others.")                            \
    X(placement, TEXT, COLUMN_PROSE,                                                           \
      "The CPUs and memory policy with which it ran, if it was placed.")
DECLARE_ROW(CandidateRow);

#define MedianRow_COLUMNS(X)                                                    \
    X(candidate, TEXT, COLUMN_NAME, "The command or recording.")                \
    X(metric, TEXT, COLUMN_NAME, "The metric.")                                 \
    X(kind, TEXT, COLUMN_DETAIL, "What it is of, as in `comparison`.")          \
    X(title, TEXT, COLUMN_DETAIL, "The metric's label.")                        \
    X(median, NUMBER, COLUMN_IN_UNIT, "The median of the runs.")                \
    X(least, NUMBER, COLUMN_IN_UNIT, "The least.")                              \
    X(most, NUMBER, COLUMN_IN_UNIT, "The most.")                                \
    X(unit, TEXT, COLUMN_DETAIL, "The unit of those three.")                    \
    X(better, TEXT, COLUMN_DETAIL, "`lower` or `higher`, if either is better.") \
    X(runs, COUNT, 0, "How many runs have a value.")                            \
    X(quality, TEXT, 0, "The values' [quality](stat.md#qualities).")            \
    X(reason, TEXT, COLUMN_PROSE, "Why they are not exact.")                    \
    X(exported, TRUTH, COLUMN_DETAIL,                                           \
      "Whether it goes into a [history](compare.md#keeping-a-history).")
DECLARE_ROW(MedianRow);

#define StandingRow_COLUMNS(X)                                                                    \
    X(rank, COUNT, 0, "Its place, by its median; 1 is the best.")                                 \
    X(candidate, TEXT, COLUMN_NAME, "The command or recording.")                                  \
    X(metric, TEXT, COLUMN_DETAIL, "The metric that they are ranked by.")                         \
    X(value, NUMBER, COLUMN_IN_UNIT, "Its median.")                                               \
    X(unit, TEXT, COLUMN_DETAIL, "The unit of that.")                                             \
    X(change_pct, PERCENT, 0, "The change from the best.")                                        \
    X(ci_low_pct, PERCENT, 0, "The low end of its 95% interval.")                                 \
    X(ci_high_pct, PERCENT, 0, "The high end.")                                                   \
    X(verdict, TEXT, COLUMN_DETAIL, "The [verdict](compare.md) against the best.")                \
    X(standing, TEXT, 0,                                                                          \
      "`best`; `behind` if it was shown to be worse; `tied` if it was not; or `unknown` without " \
      "an interval.")
DECLARE_ROW(StandingRow);

#define ParameterRow_COLUMNS(X)                                                    \
    X(candidate, TEXT, COLUMN_NAME, "The command.")                                \
    X(argument, ID, 0, "The command line that it was made from, counting from 1.") \
    X(parameter, TEXT, COLUMN_NAME, "The parameter's name.")                       \
    X(value, TEXT, COLUMN_NAME, "Its value.")
DECLARE_ROW(ParameterRow);

#define TrialRow_COLUMNS(X)                                           \
    X(candidate, TEXT, COLUMN_NAME, "Whose run it is.")               \
    X(round, ID, 0, "Its round.")                                     \
    X(start_s, SECONDS, 0, "When it started; null for a stored run.") \
    X(exit_status, ID, 0, "The command's exit status.")               \
    X(elapsed, NUMBER, 0, "Its elapsed time, in seconds.")
DECLARE_ROW(TrialRow);

#define DifferenceRow_COLUMNS(X)                                                                   \
    X(candidate, TEXT, COLUMN_NAME, "The command or recording that is judged.")                    \
    X(kind, TEXT, 0, "`function`, `wait` or `region`.")                                            \
    X(name, TEXT, COLUMN_NAME, "Its name.")                                                        \
    X(module, TEXT, COLUMN_NAME, "The program or library that has it.")                            \
    X(baseline_s, SECONDS, 0,                                                                      \
      "Its time in a run of the baseline, summed over threads, without callees or inner regions.") \
    X(value_s, SECONDS, 0, "The same for the candidate.")                                          \
    X(change_s, SECONDS, 0, "The change.")                                                         \
    X(ci_low_s, SECONDS, 0, "The low end of its 95% interval.")                                    \
    X(ci_high_s, SECONDS, 0, "The high end.")                                                      \
    X(verdict, TEXT, 0, "The [verdict](compare.md) on it.")                                        \
    X(size_s, SECONDS, COLUMN_DETAIL, "The magnitude of the change.")
DECLARE_ROW(DifferenceRow);

#define GateRow_COLUMNS(X)                                           \
    X(rule, TEXT, COLUMN_NAME, "The rule of `--fail-if`.")           \
    X(candidate, TEXT, COLUMN_NAME, "The candidate that it judged.") \
    X(outcome, TEXT, 0, "`passed`, `tripped`, `undecided` or `unavailable`.")
DECLARE_ROW(GateRow);

#define PlacementRow_COLUMNS(X)                                          \
    X(candidate, TEXT, COLUMN_DETAIL, "The placement's name.")           \
    X(cpus, TEXT, 0, "`numa:N` or `all`.")                               \
    X(memory, TEXT, 0, "`numa:N`, `interleaved` or `default`.")          \
    X(elapsed, NUMBER, 0, "The median elapsed time, in seconds.")        \
    X(change_pct, PERCENT, 0, "Its change against the default.")         \
    X(ci_low_pct, PERCENT, 0, "The low end of its 95% interval.")        \
    X(ci_high_pct, PERCENT, 0, "The high end.")                          \
    X(verdict, TEXT, 0, "The [verdict](compare.md) on it.")              \
    X(verified, TRUTH, 0, "Whether the placement applied as asked.")     \
    X(applied, TEXT, COLUMN_PROSE, "The placement that was seen.")       \
    X(numactl, TEXT, COLUMN_DETAIL, "The `numactl` line that gives it.") \
    X(emulated, TRUTH, COLUMN_DETAIL, "Whether the nodes are emulated.")
DECLARE_ROW(PlacementRow);

#define ScalingRow_COLUMNS(X)                                                                 \
    X(candidate, TEXT, COLUMN_DETAIL, "The row's name.")                                      \
    X(threads, COUNT, 0, "The number of threads.")                                            \
    X(spread, TEXT, 0, "How they were spread.")                                               \
    X(cpus, TEXT, COLUMN_NAME, "The CPUs that they got.")                                     \
    X(elapsed, NUMBER, 0, "The median elapsed time, in seconds.")                             \
    X(speedup, NUMBER, 0, "The speed-up over the first row.")                                 \
    X(efficiency_pct, PERCENT, 0, "That speed-up, as a share of the growth in threads.")      \
    X(against, TEXT, COLUMN_DETAIL, "For `scatter`, the `compact` row with as many threads.") \
    X(change_pct, PERCENT, 0, "The change in elapsed time against that row.")                 \
    X(ci_low_pct, PERCENT, 0, "The low end of its 95% interval.")                             \
    X(ci_high_pct, PERCENT, 0, "The high end.")                                               \
    X(verdict, TEXT, 0, "The [verdict](compare.md) on it.")                                   \
    X(verified, TRUTH, 0, "Whether the placement applied as asked.")
DECLARE_ROW(ScalingRow);

extern const TableType comparison_table, candidates_table, runs_table, differences_table,
    gates_table, medians_table, ranking_table, parameters_table, placements_table, scaling_table;
