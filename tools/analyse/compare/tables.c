#include "tools/analyse/compare/tables.h"

#define CAVEATS                                                                            \
    " Then `inexact_metrics` names those that were scaled or estimated in any run of the " \
    "command, and `user_mode_metrics` those that left out kernel mode. Spaces separate the names."

DEFINE_TABLE(comparison, ComparisonRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Comparison",
             .row = "candidate and metric", .shape = SHAPE_EXPERIMENT);
DEFINE_TABLE(candidates, CandidateRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Candidates",
             .row = "command or recording", .shape = SHAPE_EXPERIMENT);
DEFINE_TABLE(runs, TrialRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Runs, in the order taken",
             .row = "run, in the order taken", .more = "A column for each metric." CAVEATS,
             .on_request = true);
DEFINE_TABLE(differences, DifferenceRow, BASIS_RUNS, ON_LOSS_QUALIFIED,
             .title = "Where the time changed",
             .row = "function, wait site or region whose time changed",
             .order = {COLUMN(DifferenceRow, size_s)}, .shape = SHAPE_EXPERIMENT, .top = 10);
DEFINE_TABLE(gates, GateRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Gates",
             .row = "rule and candidate", .on_request = true);
DEFINE_TABLE(medians, MedianRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Medians",
             .row = "candidate and metric", .on_request = true);
DEFINE_TABLE(ranking, StandingRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Ranking",
             .row = "candidate of a sweep, or of three or more, the best first",
             .shape = SHAPE_EXPERIMENT);
DEFINE_TABLE(parameters, ParameterRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Parameters",
             .row = "candidate and parameter of `-L` or `-P`", .on_request = true);
DEFINE_TABLE(placements, PlacementRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Placements",
             .row = "placement of CPUs and memory", .more = "Each metric's median." CAVEATS,
             .shape = SHAPE_EXPERIMENT);
DEFINE_TABLE(scaling, ScalingRow, BASIS_RUNS, ON_LOSS_UNAFFECTED, .title = "Scaling",
             .row = "number of threads, and way to spread them",
             .more = "Each metric's median." CAVEATS, .shape = SHAPE_EXPERIMENT);
