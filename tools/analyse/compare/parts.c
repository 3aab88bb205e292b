/* What the verdict on the whole command leaves out: its regions, and the figures that it prints. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>

enum { MOST_REGIONS = 3, INNER_PART_PCT = 70 };

static const FindingRule region_moved = {
    .kind = "region-changed",
    .when = "A region's time was shown to change by more than the threshold, and no region inside "
            "it has {}% of "
            "that change. At most {} are named for each candidate. It is a note if the time fell.",
    .thresholds = {INNER_PART_PCT, MOST_REGIONS},
    .advice = "",
    .table = &comparison_table};

static const FindingRule figure_moved = {
    .kind = "figure-changed",
    .when = "A figure of `--figure` was shown to change. It is a note unless the figure got worse.",
    .advice = "",
    .table = &comparison_table};

const Analysis parts_analysis = {.rules = RULES(&region_moved, &figure_moved)};

static double change_of(const ComparisonRow *row)
{
    return row->value - row->baseline;
}

static bool has_moved(const ComparisonRow *row, double threshold_pct)
{
    return row->ci_low_pct > threshold_pct || row->ci_high_pct < -threshold_pct;
}

static void say(Report *report, const FindingRule *rule, const ComparisonRow *row,
                const char *subject)
{
    g_autofree char *interval = interval_text(row->ci_low_pct, row->ci_high_pct);
    bool is_time = rule == &region_moved && *row->unit;
    ADD_FINDING(report, rule, .evidence = {row},
                .text = report_printf(report, "%s %s from %s in %s to %s in %s (%s).", subject,
                                      change_of(row) > 0 ? "rose" : "fell",
                                      report_quantity(report, row->baseline, row->unit),
                                      row->against, report_quantity(report, row->value, row->unit),
                                      row->candidate, interval),
                .at_stake_s = is_time ? fabs(change_of(row)) : NAN,
                .is_note = !g_str_equal(row->verdict, "worse"));
}

static bool is_explained_within(const ComparisonRow *outer, const GPtrArray *moved)
{
    FOR_EACH_PTR (ComparisonRow, row, moved)
        if (g_str_has_prefix(row->metric, outer->metric) &&
            row->metric[strlen(outer->metric)] == '/' &&
            100 * change_of(row) / change_of(outer) >= INNER_PART_PCT)
            return true;
    return false;
}

static int compare_sizes(gconstpointer left, gconstpointer right)
{
    double a = fabs(change_of(*(ComparisonRow *const *)left)),
           b = fabs(change_of(*(ComparisonRow *const *)right));
    return (a < b) - (a > b);
}

bool explain_parts(Report *report, const Evidence *evidence, unsigned candidate)
{
    const Experiment *experiment = evidence->experiment;
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    FOR_EACH_ROW (ComparisonRow, row, report_find(report, &comparison_table)) {
        if (!g_str_equal(row->candidate, candidate_name(experiment, candidate)))
            continue;
        if (g_str_equal(row->kind, gauge_kind_names[GAUGE_FIGURE]) &&
            !g_str_equal(row->verdict, "same") && !g_str_equal(row->verdict, "inconclusive"))
            say(report, &figure_moved, row, report_printf(report, "The figure %s", row->metric));
        if (g_str_equal(row->kind, gauge_kind_names[GAUGE_REGION]) &&
            has_moved(row, experiment_terms(experiment)->threshold_pct))
            g_ptr_array_add(moved, row);
    }
    g_ptr_array_sort(moved, compare_sizes);
    unsigned said = 0;
    FOR_EACH_PTR (ComparisonRow, row, moved)
        if (!is_explained_within(row, moved) && said++ < MOST_REGIONS)
            say(report, &region_moved, row,
                report_printf(report, "The %s in the region %s",
                              *row->unit ? "time" : "instructions",
                              row->metric + strlen(REGION_GAUGE_PREFIX)));
    return said > 0;
}
