/* The candidates in order, and which of them may be the best. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

#include <math.h>

enum { LEAST_RANKED = 3, MOST_NAMED = 5 };

static const FindingRule best = {
    .kind = "best",
    .when = "A sweep, or a comparison of {} or more, has a candidate with the best median. "
            "The finding names those that were not shown to be worse.",
    .thresholds = {LEAST_RANKED},
    .advice = "",
    .table = &ranking_table,
    .is_note = true};

const Analysis ranking_analysis = {.tables = TABLES(&ranking_table, &parameters_table),
                                   .rules = RULES(&best)};

static const char *standing_of(const Judgement *judged, const Gauge *gauge)
{
    if (isnan(judged->percent.low))
        return "unknown";
    return g_str_equal(verdict_name(judged->move, gauge->better), "worse") ? "behind" : "tied";
}

static void add_ranks(Table *table, const Evidence *evidence, const GArray *order)
{
    const Experiment *experiment = evidence->experiment;
    unsigned index = experiment_ranked_gauge(experiment), leader = *AT(unsigned, order, 0);
    const Gauge *gauge = AT(Gauge, experiment->gauges, index);
    FOR_EACH (unsigned, candidate, order) {
        Judgement judged = evidence_judge_rival(evidence, *candidate, leader);
        StandingRow *row =
            ADD_ROW(StandingRow, table, .candidate = candidate_name(experiment, *candidate),
                    .metric = gauge->name, .unit = gauge->unit, .value = judged.value.number,
                    .standing = "unknown");
        if (!value_available(judged.value))
            continue;
        row->rank = table_rows(table);
        row->standing = *candidate == leader ? "best" : standing_of(&judged, gauge);
        if (*candidate == leader)
            continue;
        row->change_pct = judged.percent.change;
        row->ci_low_pct = judged.percent.low;
        row->ci_high_pct = judged.percent.high;
        row->verdict = verdict_name(judged.move, gauge->better);
    }
}

/* "B, C and 4 more"; NULL for none. */
static const char *list_of(Report *report, const Table *table, const char *standing,
                           unsigned *count)
{
    g_autoptr(GString) names = g_string_new("");
    *count = 0;
    FOR_EACH_ROW (StandingRow, row, table)
        if (g_str_equal(row->standing, standing) && ++*count <= MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", row->candidate);
    if (*count > MOST_NAMED)
        g_string_append_printf(names, " and %u more", *count - MOST_NAMED);
    return *count ? report_printf(report, "%s", names->str) : NULL;
}

void explain_ranking(Report *report)
{
    const Table *table = report_find(report, &ranking_table);
    const StandingRow *first = ROW(StandingRow, table, 0);
    if (!first || !g_str_equal(first->standing, "best"))
        return;
    unsigned ties, unknowns;
    const char *tied = list_of(report, table, "tied", &ties);
    const char *unknown = list_of(report, table, "unknown", &unknowns);
    bool undecided = false;
    FOR_EACH_ROW (StandingRow, row, table)
        undecided |= g_strcmp0(row->verdict, "inconclusive") == 0;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%s has the best %s, %s", first->candidate,
                    g_str_equal(first->metric, "elapsed") ? "time" : first->metric,
                    report_quantity(report, first->value, first->unit));
    if (tied)
        g_string_append_printf(text, "; %s %s tied with it%s", tied, ties > 1 ? "are" : "is",
                               undecided ? ", as far as these runs show" : "");
    if (unknown)
        g_string_append_printf(text, "; %s cannot be judged", unknown);
    if (!tied && !unknown)
        g_string_append(text, "; no other is tied with it");
    ADD_FINDING(report, &best, .evidence = {first}, .text = report_printf(report, "%s.", text->str),
                .advice =
                    undecided ? "More runs, or a longer --max-time, may tell them apart." : "");
}

void analyse_ranking(Report *report, const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    if (!evidence->comparisons ||
        (!experiment_seeks_best(experiment) && experiment->candidates->len < LEAST_RANKED))
        return;
    g_autoptr(GArray) order = evidence_order(evidence);
    Table *table = report_add(report, &ranking_table);
    add_ranks(table, evidence, order);
    table_note(table, "Changes are against the best. Tied means not shown to be worse than it.");
}

void analyse_parameters(Report *report)
{
    const Experiment *experiment = &report->recording->experiment;
    Table *table = experiment->settings->len ? report_add(report, &parameters_table) : NULL;
    FOR_EACH (ParameterValue, setting, experiment->settings)
        ADD_ROW(ParameterRow, table, .candidate = candidate_name(experiment, setting->candidate),
                .argument = setting->argument + 1, .parameter = setting->parameter,
                .value = setting->value);
}
