/* What is particular to a comparison of simulated counts. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/analyse/compare/namesakes.h"
#include "tools/report/grouping.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>

#define CountChangeRow_COLUMNS(X)                                                            \
    X(candidate, TEXT, COLUMN_NAME, "The command or recording that is judged.")              \
    X(kind, TEXT, 0, "`function` or `region`.")                                              \
    X(name, TEXT, COLUMN_NAME, "Its name.")                                                  \
    X(module, TEXT, COLUMN_NAME | COLUMN_DETAIL, "The program or library that has it.")      \
    X(count, TEXT, COLUMN_NAME, "`instructions`, or one of the sets' counts of misses.")     \
    X(baseline, COUNT, 0, "In the baseline: without callees, but with inner regions.")       \
    X(value, COUNT, 0, "The same in the candidate.")                                         \
    X(change, COUNT, 0, "Their difference.")                                                 \
    X(change_pct, PERCENT, COLUMN_DETAIL, "That, as a share of the baseline's whole count.") \
    X(size, COUNT, COLUMN_DETAIL, "The magnitude of the change.")
DECLARE_ROW(CountChangeRow);
DEFINE_TABLE(count_differences, CountChangeRow, BASIS_RUNS, ON_LOSS_UNAFFECTED,
             .title = "Where the counts changed",
             .row = "simulated count, and function or region in which it changed",
             .order = {COLUMN(CountChangeRow, size)}, .top = 10);

enum { MOST_CLAUSES = 3, LEAST_PART_PCT = 20 };

static const FindingRule count_changed = {
    .kind = "count-changed",
    .when = "In a simulated comparison, the function or region whose instructions moved most has "
            "{}% of their change. It is a note if they fell.",
    .thresholds = {LEAST_PART_PCT},
    .advice = "",
    .table = &count_differences_table};

const Analysis simulated_comparison_analysis = {.tables = TABLES(&count_differences_table),
                                                .rules = RULES(&count_changed)};

char *fine_change_text(double change_pct)
{
    if (!(fabs(change_pct) < 9.9995))
        return change_text(change_pct);
    return change_pct == 0 ? g_strdup("0%") : g_strdup_printf("%+.3f%%", change_pct);
}

char *fine_interval_text(double low_pct, double high_pct)
{
    if (!isfinite(low_pct) || !isfinite(high_pct))
        return interval_text(low_pct, high_pct);
    g_autofree char *low = fine_change_text(low_pct), *high = fine_change_text(high_pct);
    return low_pct == high_pct ? g_steal_pointer(&low) : g_strdup_printf("%s to %s", low, high);
}

/* The baseline's comes first. */
typedef struct {
    const Portion *portion;
    const char *name;
    double amounts[2];
} Place;

static void add_changes(Table *table, const Experiment *experiment, const char **names,
                        unsigned candidate)
{
    unsigned against = AT(Candidate, experiment->candidates, candidate)->against;
    g_auto(Grouping) places = grouping_new(sizeof(Place));
    g_auto(Grouping) totals = grouping_new(sizeof(Place));
    for (unsigned i = 0; i < experiment->portions->len; i++) {
        const Portion *portion = AT(Portion, experiment->portions, i);
        const Trial *trial = AT(Trial, experiment->trials, portion->trial);
        int side = trial->candidate == candidate;
        if (!portion->count || (!side && trial->candidate != against))
            continue;
        Place *place =
            GROUPING_ROW(Place, &places, "%d %s %s", portion->kind, portion->count, names[i]);
        place->portion = side || !place->portion ? portion : place->portion;
        place->name = names[i];
        place->amounts[side] += portion->amount;
        GROUPING_ROW(Place, &totals, "%d %s", portion->kind, portion->count)->amounts[side] +=
            portion->amount;
    }
    /* Ten such changes would make one that is not 'same'. */
    double notable = experiment_terms(experiment)->threshold_pct / 1000;
    FOR_EACH (Place, place, places.rows) {
        const Portion *portion = place->portion;
        Place kind = *GROUPING_ROW(Place, &totals, "%d %s", portion->kind, portion->count);
        Place code = *GROUPING_ROW(Place, &totals, "%d %s", PORTION_FUNCTION, portion->count);
        double whole = code.amounts[0] ?: kind.amounts[0],
               change = place->amounts[1] - place->amounts[0];
        if (kind.amounts[0] && kind.amounts[1] && change && fabs(change) >= notable * whole)
            ADD_ROW(CountChangeRow, table, .candidate = candidate_name(experiment, candidate),
                    .kind = portion->kind == PORTION_REGION ? "region" : "function",
                    .name = place->name, .module = portion->module, .count = portion->count,
                    .baseline = place->amounts[0], .value = place->amounts[1], .change = change,
                    .change_pct = 100 * change / whole, .size = fabs(change));
    }
}

static void add_differences(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &count_differences_table);
    g_autofree const char **names = portion_names(experiment);
    FOR_EACH_COMPARED (candidate, experiment)
        add_changes(table, experiment, names, candidate);
    table_finish(table);
    for (unsigned i = 0; i < experiment->candidates->len; i++)
        if (!experiment_rounds(experiment, i, true))
            table_note(table, "%s has no profile; measure it with --profile, or perfset record.",
                       candidate_name(experiment, i));
        else if (!evidence->repeats[i])
            table_note(table,
                       "This is one run of %s, whose counts vary, so small changes may be chance.",
                       candidate_name(experiment, i));
    if (!table_rows(table) && !table->notes->len)
        table_note(table, "No function or region changed by a tenth of the threshold.");
}

/* The events that a rate of misses gained or lost, for each 1,000 instructions; or 0. */
static double weight_of(const Gauge *gauge, const Judgement *judged)
{
    static const double LEAST_RATE = 0.5, LEAST_PCT = 20;
    double change = fabs(judged->value.number - judged->baseline.number);
    return gauge->kind == GAUGE_COMMAND && g_str_equal(gauge->unit, "/1k instr") &&
                   judged->better && judged->move >= MOVE_DOWN && change >= LEAST_RATE &&
                   fabs(judged->percent.change) >= LEAST_PCT
               ? change
               : 0;
}

static const char *moved_rates(Report *report, const Evidence *evidence, unsigned candidate)
{
    const GArray *gauges = evidence->experiment->gauges;
    g_auto(Series) weights = series_new(gauges->len, 0);
    for (unsigned i = GAUGE_INSTRUCTIONS + 1; i < gauges->len; i++) {
        Judgement judged = evidence_judge(evidence, candidate, i);
        weights.values[i] = weight_of(AT(Gauge, gauges, i), &judged);
    }
    g_autoptr(GString) text = g_string_new("");
    for (int clause = 0; clause < MOST_CLAUSES; clause++) {
        unsigned best = 0;
        for (unsigned i = 1; i < gauges->len; i++)
            best = weights.values[i] > weights.values[best] ? i : best;
        if (!best)
            break;
        Judgement judged = evidence_judge(evidence, candidate, best);
        g_string_append_printf(
            text, "%s%s %s from %s to %s", clause ? ", " : " For each 1,000 instructions, ",
            AT(Gauge, gauges, best)->title, judged.move == MOVE_UP ? "rose" : "fell",
            report_quantity(report, judged.baseline.number, ""),
            report_quantity(report, judged.value.number, ""));
        weights.values[best] = 0;
    }
    return report_printf(report, "%s%s", text->str, text->len ? "." : "");
}

static const FindingRule *verdict_rule(Move move)
{
    const FindingRule *const *rule = verdict_analysis.rules;
    while (!g_str_equal((*rule)->kind, verdict_name(move, "lower")))
        rule++;
    return *rule;
}

static void explain_instructions(Report *report, const Evidence *evidence, unsigned candidate)
{
    const Experiment *experiment = evidence->experiment;
    const char *name = candidate_name(experiment, candidate),
               *base = baseline_name(experiment, candidate);
    Judgement judged = evidence_judge(evidence, candidate, GAUGE_INSTRUCTIONS);
    g_autofree char *interval = fine_interval_text(judged.percent.low, judged.percent.high);
    const char *text, *advice = "";
    if (isnan(judged.percent.low)) {
        text = report_printf(report, "The instructions of %s and %s get no verdict: %s.", name,
                             base, judged.reason->cause);
        advice = judged.reason->remedy ?: "";
    } else if (judged.move == MOVE_UNKNOWN) {
        text =
            report_printf(report, "No difference in instructions was shown between %s and %s (%s).",
                          name, base, interval);
        advice = "Allow more runs or --max-time, or a wider --threshold.";
    } else if (judged.move == MOVE_NONE) {
        text = report_printf(report, "%s runs as many instructions as %s, within %g%% (%s).", name,
                             base, experiment_terms(experiment)->threshold_pct, interval);
    } else {
        text = report_printf(report, "%s runs %s instructions than %s (%s).", name,
                             judged.move == MOVE_UP ? "more" : "fewer", base, interval);
    }
    const ComparisonRow *first = NULL;
    FOR_EACH_ROW (ComparisonRow, row, report_find(report, &comparison_table))
        first = first ?: g_str_equal(row->candidate, name) ? row : NULL;
    ADD_FINDING(report, verdict_rule(judged.move), .evidence = {first},
                .text =
                    report_printf(report, "%s%s", text, moved_rates(report, evidence, candidate)),
                .advice = advice);
}

static void explain_place(Report *report, const Evidence *evidence, unsigned candidate,
                          const char *kind)
{
    const char *name = candidate_name(evidence->experiment, candidate);
    Judgement judged = evidence_judge(evidence, candidate, GAUGE_INSTRUCTIONS);
    double change = judged.value.number - judged.baseline.number;
    FOR_EACH_ROW (CountChangeRow, row, report_find(report, &count_differences_table)) {
        if (judged.move < MOVE_DOWN || !g_str_equal(row->candidate, name) ||
            !g_str_equal(row->kind, kind) || !g_str_equal(row->count, "instructions") ||
            row->change / change < LEAST_PART_PCT / 100.0)
            continue;
        ADD_FINDING(report, &count_changed, .evidence = {row},
                    .text = report_printf(
                        report, "The largest %s is in the %s %s: %s instructions in %s, %s in %s.",
                        change > 0 ? "rise" : "fall", kind, row->name,
                        report_quantity(report, row->baseline, ""),
                        baseline_name(evidence->experiment, candidate),
                        report_quantity(report, row->value, ""), name),
                    .function = *kind == 'f' ? row->name : NULL, .is_note = change < 0);
        return;
    }
}

/* For any that took more than one run to judge. */
static void note_variation(Table *table, const Evidence *evidence, unsigned candidate)
{
    const char *name = candidate_name(evidence->experiment, candidate);
    const char *cause = evidence_variation(evidence, candidate);
    Description runs = series_describe(evidence_series(evidence, candidate, GAUGE_INSTRUCTIONS));
    if (evidence->repeats[candidate] && cause)
        table_note(table, "%s could vary, as %s, but its %u runs had the same counts.", name, cause,
                   runs.count);
    else if (!evidence->repeats[candidate] && runs.count > 1)
        table_note(table, "%s varies%s%s: its instructions span %.3g%% over %u runs.", name,
                   cause ? ", as " : "", cause ?: "", 100 * (runs.most - runs.least) / runs.median,
                   runs.count);
}

void explain_simulation(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    for (unsigned i = 0; i < experiment->candidates->len; i++)
        note_variation(report_find(report, &candidates_table), evidence, i);
    if (experiment->portions->len && evidence->comparisons)
        add_differences(report, evidence);
    FOR_EACH_COMPARED (candidate, experiment) {
        explain_instructions(report, evidence, candidate);
        explain_place(report, evidence, candidate, "function");
        if (!explain_parts(report, evidence, candidate))
            explain_place(report, evidence, candidate, "region");
    }
}
