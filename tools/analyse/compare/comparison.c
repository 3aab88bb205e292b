/* The tables that every experiment has: comparison, candidates, runs and gates. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/analyse/compare/event_differences.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/report/quantity_text.h"

#include <math.h>

static const FindingRule gate_passed = {.kind = "gate-passed",
                                        .when = "A rule of `--fail-if` was shown not to hold.",
                                        .advice = "",
                                        .table = &gates_table,
                                        .is_note = true};

static const FindingRule gate_tripped = {
    .kind = "gate-tripped", .when = "It was shown to hold.", .advice = "", .table = &gates_table};

static const FindingRule gate_undecided = {
    .kind = "gate-undecided",
    .when = "The runs show neither.",
    .advice = "Allow more runs or time, or fail on it with --fail-undecided.",
    .table = &gates_table};

static const FindingRule gate_unavailable = {.kind = "gate-unavailable",
                                             .when = "Its metric has no value.",
                                             .advice = "",
                                             .table = &gates_table};

/* The rules are in the order of GateOutcome. */
const Analysis experiment_analysis = {
    .tables = TABLES(&comparison_table, &candidates_table, &runs_table, &differences_table,
                     &gates_table, &medians_table),
    .rules = RULES(&gate_passed, &gate_tripped, &gate_undecided, &gate_unavailable)};

const Analysis *const experiment_analyses[] = {&verdict_analysis,
                                               &experiment_analysis,
                                               &placements_analysis,
                                               &simulated_comparison_analysis,
                                               &parts_analysis,
                                               &ranking_analysis,
                                               NULL};

const char *candidate_name(const Experiment *experiment, unsigned candidate)
{
    return AT(Candidate, experiment->candidates, candidate)->name;
}

const char *baseline_name(const Experiment *experiment, unsigned candidate)
{
    return candidate_name(experiment, AT(Candidate, experiment->candidates, candidate)->against);
}

void add_gauge_columns(const Report *report, Table *table)
{
    const GArray *gauges = report->recording->experiment.gauges;
    for (unsigned i = GAUGE_ELAPSED + 1; i < gauges->len; i++)
        table_add_metric_column(table, "metric", AT(Gauge, gauges, i)->name, COLUMN_DETAIL);
    table_add_column(table, "inexact_metrics", COLUMN_DETAIL | COLUMN_PROSE);
    table_add_column(table, "user_mode_metrics", COLUMN_DETAIL | COLUMN_PROSE);
}

static void add_name(GString *names, const char *name)
{
    g_string_append_printf(names, "%s%s", names->len ? " " : "", name);
}

void put_gauge_caveats(Report *report, Cell *more, const Evidence *evidence, unsigned candidate)
{
    const GArray *gauges = evidence->experiment->gauges;
    g_autoptr(GString) inexact = g_string_new(""), user_only = g_string_new("");
    for (unsigned i = 0; i < gauges->len; i++) {
        Value trust = evidence_trust(evidence, candidate, i);
        if (value_available(trust) && trust.quality != QUALITY_EXACT)
            add_name(inexact, AT(Gauge, gauges, i)->name);
        if (trust.user_only)
            add_name(user_only, AT(Gauge, gauges, i)->name);
    }
    more += gauges->len - (GAUGE_ELAPSED + 1);
    more[0] = cell_text(inexact->len ? report_printf(report, "%s", inexact->str) : NULL);
    more[1] = cell_text(user_only->len ? report_printf(report, "%s", user_only->str) : NULL);
}

bool is_count(const Gauge *gauge, const Judgement *judged)
{
    return !*gauge->unit && fmod(judged->baseline.number, 0.5) == 0 &&
           fmod(judged->value.number, 0.5) == 0;
}

static void append_judgement(Table *table, const Evidence *evidence, unsigned candidate,
                             unsigned index)
{
    const Experiment *experiment = evidence->experiment;
    const Gauge *gauge = AT(Gauge, experiment->gauges, index);
    Judgement judged = evidence_judge(evidence, candidate, index);
    /* Why the values are inexact comes before why there is no interval. */
    const Reason *inexact = judged.quality >= QUALITY_SIMULATED
                                ? NULL
                                : value_depend(judged.value, judged.baseline).reason;
    const Reason *reason = inexact ?: judged.reason ?: &(Reason){0};
    unsigned against = AT(Candidate, experiment->candidates, candidate)->against;
    ADD_ROW(ComparisonRow, table, .candidate = candidate_name(experiment, candidate),
            .metric = gauge->name, .kind = gauge_kind_names[gauge->kind],
            .gated = experiment_has_gate(experiment, index), .unit = gauge->unit,
            .baseline = judged.baseline.number, .value = judged.value.number,
            .change_pct = judged.percent.change, .ci_low_pct = judged.percent.low,
            .ci_high_pct = judged.percent.high, .verdict = verdict_name(judged.move, judged.better),
            .against = candidate_name(experiment, against), .title = gauge->title,
            .runs = judged.percent.count,
            .paired = experiment_is_paired(experiment, against, candidate),
            .quality = quality_name(judged.quality), .reason = reason->cause,
            .remedy = reason->remedy,
            .note = value_note(judged.value) ?: value_note(judged.baseline));
    if (judged.move >= MOVE_DOWN && judged.better != gauge->better)
        table_note(table, "A ratio is only lower or higher if the amount of work moved it more "
                          "than the cost did.");
}

static void note_user_mode(Table *table)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_ROW (ComparisonRow, row, table)
        if (row->note && !g_ptr_array_find(names, row->metric, NULL))
            g_ptr_array_add(names, (gpointer)row->metric);
    if (names->len == 0)
        return;
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    table_note(table, "User mode only: %s. Kernel mode needs root or perf_event_paranoid 1.", list);
}

static Table *add_comparison(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &comparison_table);
    FOR_EACH_COMPARED (candidate, experiment)
        for (unsigned gauge = experiment_headline(experiment); gauge < experiment->gauges->len;
             gauge++)
            append_judgement(table, evidence, candidate, gauge);
    bool stored = false;
    FOR_EACH (Candidate, candidate, experiment->candidates)
        stored |= candidate->source != NULL;
    if (table_rows(table) && experiment_is_simulated(experiment))
        table_note(table,
                   "Values are simulated. Where they vary, they are medians with 95%% intervals. "
                   "Same means within %g%%.",
                   experiment_terms(experiment)->threshold_pct);
    else if (table_rows(table))
        table_note(table,
                   "Values are medians. With 95%% confidence, every interval holds at "
                   "once%s. Same means within %g%%.",
                   stored ? ", if the machine was as fast for each side" : "",
                   experiment_terms(experiment)->threshold_pct);
    note_user_mode(table);
    return table;
}

static Table *add_candidates(Report *report, const Evidence *evidence)
{
    const GArray *candidates = evidence->experiment->candidates;
    Table *table = report_add(report, &candidates_table);
    for (unsigned i = 0; i < candidates->len; i++) {
        const Candidate *candidate = AT(Candidate, candidates, i);
        Description times = series_describe(evidence_series(evidence, i, GAUGE_ELAPSED));
        ADD_ROW(CandidateRow, table, .candidate = candidate->name, .command = candidate->command,
                .source = candidate->source,
                .runs = experiment_rounds(evidence->experiment, i, false), .median_s = times.median,
                .mean_s = times.mean, .stddev_s = times.stddev, .min_s = times.least,
                .max_s = times.most,
                .outliers = experiment_is_simulated(evidence->experiment) ? NAN : times.outliers,
                .placement = candidate->placement);
    }
    return table;
}

/* Not the default set's other metrics, whose noise would raise false alarms. */
static bool is_worth_a_history(const Recording *recording, unsigned index)
{
    const Gauge *gauge = AT(Gauge, recording->experiment.gauges, index);
    bool has_default_set = recording->sets->len == 1 &&
                           g_str_equal(AT(SetSource, recording->sets, 0)->name, "overview");
    return index <= MAX(GAUGE_PEAK_MEMORY, experiment_headline(&recording->experiment)) ||
           experiment_has_gate(&recording->experiment, index) || gauge->kind == GAUGE_FIGURE ||
           gauge->kind == GAUGE_REGION ||
           (gauge->kind == GAUGE_COMMAND && recording->sets->len && !has_default_set);
}

static Table *add_medians(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &medians_table);
    for (unsigned candidate = 0; candidate < experiment->candidates->len; candidate++) {
        for (unsigned i = experiment_headline(experiment); i < experiment->gauges->len; i++) {
            const Gauge *gauge = AT(Gauge, experiment->gauges, i);
            Value median = evidence_median(evidence, candidate, i);
            Description runs = series_describe(evidence_series(evidence, candidate, i));
            bool has_value = value_available(median);
            bool is_bound = i == GAUGE_PEAK_MEMORY && median.quality != QUALITY_EXACT;
            ADD_ROW(MedianRow, table, .candidate = candidate_name(experiment, candidate),
                    .metric = gauge->name, .kind = gauge_kind_names[gauge->kind],
                    .title = gauge->title, .median = median.number,
                    .least = has_value ? runs.least : NAN, .most = has_value ? runs.most : NAN,
                    .unit = gauge->unit, .better = gauge->better, .runs = runs.count,
                    .quality = quality_name(median.quality),
                    .reason = median.reason ? median.reason->cause : NULL,
                    .exported = has_value && !is_bound && is_worth_a_history(report->recording, i));
        }
    }
    return table;
}

static bool has_figures(const Experiment *experiment)
{
    FOR_EACH (Gauge, gauge, experiment->gauges)
        if (gauge->kind == GAUGE_FIGURE)
            return true;
    return false;
}

static void add_runs(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &runs_table);
    add_gauge_columns(report, table);
    FOR_EACH (Trial, trial, experiment->trials) {
        if (trial->profiled)
            continue;
        bool untimed = AT(Candidate, experiment->candidates, trial->candidate)->source ||
                       experiment_is_simulated(experiment);
        TrialRow *row = ADD_ROW(
            TrialRow, table, .candidate = candidate_name(experiment, trial->candidate),
            .round = trial->round, .start_s = untimed ? NAN : (double)trial->start_ns / 1e9,
            .exit_status = trial->exit_status,
            .elapsed =
                evidence_series(evidence, trial->candidate, GAUGE_ELAPSED).values[trial->round]);
        for (unsigned gauge = GAUGE_ELAPSED + 1; gauge < experiment->gauges->len; gauge++)
            row->more[gauge - (GAUGE_ELAPSED + 1)] = cell_number(
                evidence_series(evidence, trial->candidate, gauge).values[trial->round]);
        put_gauge_caveats(report, row->more, evidence, trial->candidate);
    }
}

static const char *gate_evidence(Report *report, const Judgement *judged)
{
    if (isnan(judged->percent.low) || (judged->reason && isnan(judged->percent.change)))
        return judged->reason->cause;
    if (judged->percent.low == INFINITY)
        return "it rose from a baseline of 0";
    if (judged->percent.low <= -100 && isinf(judged->percent.high))
        return "the baseline is 0, or near it";
    g_autofree char *interval = (judged->quality == QUALITY_SIMULATED
                                     ? fine_interval_text
                                     : interval_text)(judged->percent.low, judged->percent.high);
    return report_printf(report, "the change is %s", interval);
}

static void conclude_gate(Report *report, const GateRow *row, const Gate *gate,
                          const Judgement *judged)
{
    static const char *const verbs[] = {"passed", "tripped", "is undecided", "cannot be judged"};
    GateOutcome outcome = gate_outcome(gate, judged);
    ADD_FINDING(report, experiment_analysis.rules[outcome], .evidence = {row},
                .text =
                    report_printf(report, "The gate '%s' %s for %s: %s.", gate->rule,
                                  verbs[outcome], row->candidate, gate_evidence(report, judged)));
}

static void add_gates(Report *report, const Evidence *evidence)
{
    static const char *const names[] = {"passed", "tripped", "undecided", "unavailable"};
    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &gates_table);
    g_autoptr(GArray) judgements = ARRAY_OF(Judgement);
    FOR_EACH (Gate, gate, experiment->gates) {
        FOR_EACH_COMPARED (candidate, experiment) {
            Judgement judged = evidence_judge(evidence, candidate, gate->gauge);
            g_array_append_val(judgements, judged);
            ADD_ROW(GateRow, table, .rule = gate->rule,
                    .candidate = candidate_name(experiment, candidate),
                    .outcome = names[gate_outcome(gate, &judged)]);
        }
    }
    for (unsigned i = 0; i < judgements->len; i++)
        conclude_gate(report, ROW(GateRow, table, i),
                      AT(Gate, experiment->gates, i / (judgements->len / experiment->gates->len)),
                      AT(Judgement, judgements, i));
}

static bool is_long_sweep(const Experiment *experiment)
{
    enum { MOST_IN_FULL = 3 };
    return experiment->settings->len && experiment->candidates->len > MOST_IN_FULL &&
           !experiment->gates->len;
}

Report *analyse_experiment(const Recording *recording)
{
    const Experiment *experiment = &recording->experiment;
    Report *report = report_new(recording);
    g_autoptr(Evidence) evidence = evidence_new(experiment, experiment_terms(experiment)->stop);
    bool of_placements = experiment_terms(experiment)->kind == EXPERIMENT_PLACEMENTS;
    if (of_placements)
        analyse_placements(report, evidence);
    add_candidates(report, evidence)->in_summary = !of_placements;
    if (!of_placements)
        analyse_ranking(report, evidence);
    /* In a long sweep, a table for each candidate would bury the ranking. */
    add_comparison(report, evidence)->in_summary = !of_placements && !is_long_sweep(experiment);
    if (experiment->portions->len && !experiment_is_simulated(experiment))
        analyse_differences(report);
    event_differences_analysis.fill(report);
    add_runs(report, evidence);
    add_medians(report, evidence)->in_summary = !evidence->comparisons && has_figures(experiment);
    analyse_parameters(report);
    if (experiment_seeks_best(experiment))
        explain_ranking(report);
    if (experiment_is_simulated(experiment))
        explain_simulation(report, evidence);
    else if (!of_placements)
        explain_comparison(report, evidence);
    if (!experiment_seeks_best(experiment))
        explain_ranking(report);
    if (experiment->gates->len)
        add_gates(report, evidence);
    report->main_table = of_placements           ? "placements"
                         : evidence->comparisons ? "comparison"
                                                 : "runs";
    return report;
}
