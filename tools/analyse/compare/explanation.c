/* Each verdict in a sentence, with what moved along with it. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>

enum { MOST_CLAUSES = 3, LEAST_PART_PCT = 20 };

static const FindingRule worse = {.kind = "worse",
                                  .when =
                                      "A candidate was shown to be slower than its baseline. "
                                      "The finding names the metrics that moved with the time, "
                                      "but no count that merely kept its rate. With `--simulate`, "
                                      "this kind and the next three go by instructions.",
                                  .advice = "",
                                  .table = &comparison_table};

static const FindingRule better = {.kind = "better",
                                   .when = "Likewise, faster.",
                                   .advice = "",
                                   .table = &comparison_table,
                                   .is_note = true};

static const FindingRule same = {.kind = "same",
                                 .when = "Their times were shown to lie within the threshold.",
                                 .advice = "",
                                 .table = &comparison_table,
                                 .is_note = true};

static const FindingRule inconclusive = {.kind = "inconclusive",
                                         .when = "The runs show none of these.",
                                         .advice = "",
                                         .table = &comparison_table,
                                         .is_note = true};

static const FindingRule function_changed = {
    .kind = "function-changed",
    .when = "Of the functions and waits whose time moved as the elapsed time did, a function moved "
            "most, and by {}% of that change. It is a note if the time fell, or if chance is not "
            "ruled out.",
    .thresholds = {LEAST_PART_PCT},
    .advice = "",
    .table = &differences_table};

static const FindingRule wait_changed = {.kind = "wait-changed",
                                         .when = "Likewise, a wait moved most.",
                                         .advice = "",
                                         .table = &differences_table};

static const FindingRule region_changed = {.kind = "region-changed",
                                           .when = "Likewise, of the regions.",
                                           .advice = "",
                                           .table = &differences_table};

const Analysis verdict_analysis = {.rules =
                                       RULES(&worse, &better, &same, &inconclusive,
                                             &function_changed, &wait_changed, &region_changed)};

/* Never rounds a fall up to 100%. */
static const char *size_text(Report *report, double change_pct)
{
    double size = fabs(change_pct);
    if (change_pct < -99.5 && change_pct > -100)
        return report_printf(report, "%.1f%%", floor(size * 10) / 10);
    return report_printf(report, "%.*f%%", size < 9.95, size);
}

static const char *clause_for(Report *report, const Gauge *gauge, const Judgement *judged)
{
    g_autofree char *title = g_strdup(gauge->title);
    if (*title && g_ascii_islower(title[1]))
        *title = g_ascii_tolower(*title);
    const char *verb = judged->move == MOVE_UP ? "rose" : "fell";
    const char *doubt = judged->quality == QUALITY_ESTIMATED ? " (estimated)" : "";
    double change = judged->percent.change;
    if (change < 100 && !g_str_equal(gauge->unit, "%"))
        return report_printf(report, "%s %s %s%s", title, verb, size_text(report, change), doubt);
    g_autofree char *from = quantity_with_unit(judged->baseline.number, gauge->unit);
    g_autofree char *to = quantity_with_unit(judged->value.number, gauge->unit);
    return report_printf(report, "%s %s from %s to %s%s", title, verb, from, to, doubt);
}

static double log_size(double change_pct)
{
    return fabs(log1p(MAX(change_pct, -100) / 100));
}

/* Most counts grow when a program runs longer, at whatever rate they had. One that does no more
 * than that is no cause, unless it is the work itself, or faults so dense that they are. */
static bool only_keeps_step(const Gauge *gauge, const Judgement *judged, const Judgement *elapsed)
{
    static const double FASTER = 1.5, DENSE_FAULTS_PER_S = 1e5, DENSE_MAJOR_FAULTS_PER_S = 1e3;
    double per_s = (judged->value.number - judged->baseline.number) /
                   (elapsed->value.number - elapsed->baseline.number);
    if (g_str_equal(gauge->name, "cycles"))
        return true;
    if (!is_count(gauge, judged) || per_s < 0 || strstr(gauge->name, "instructions") ||
        (g_str_equal(gauge->name, "page_faults") && per_s >= DENSE_FAULTS_PER_S) ||
        (g_str_equal(gauge->name, "major_faults") && per_s >= DENSE_MAJOR_FAULTS_PER_S))
        return false;
    return log_size(judged->percent.change) < FASTER * log_size(elapsed->percent.change);
}

/* How well a gauge accounts for the change of time; 0 for not at all. */
static double relevance(const Gauge *gauge, const Judgement *judged, const Judgement *elapsed)
{
    enum { LARGEST = 100 };
    /* Rarer events, such as preemptions, come of a longer run and do not cause it. */
    static const double DEAREST_EVENT_S = 1e-3, FEWEST_EVENTS = 10;
    /* The runs that have a number, as those long enough for a kernel share, are no fair sample. */
    if (gauge->kind != GAUGE_COMMAND || judged->move < MOVE_DOWN ||
        judged->better != gauge->better || judged->percent.count < elapsed->percent.count)
        return 0;
    bool more_is_faster = g_strcmp0(gauge->better, "higher") == 0;
    if (gauge->better && (judged->move == elapsed->move) == more_is_faster)
        return 0;
    double before = judged->baseline.number, after = judged->value.number;
    bool counts = is_count(gauge, judged);
    double certain = MIN(log_size(judged->percent.low), log_size(judged->percent.high));
    certain = MIN(certain, LARGEST);
    double needed = fabs(elapsed->value.number - elapsed->baseline.number) / DEAREST_EVENT_S;
    if ((counts && fabs(after - before) < MAX(needed, FEWEST_EVENTS)) ||
        log_size(judged->percent.change) < log_size(elapsed->percent.change) / 4 ||
        only_keeps_step(gauge, judged, elapsed))
        return 0;
    /* A count of events is a cause; a level or a share is more often its trace. */
    return counts && gauge->better ? LARGEST + certain : certain;
}

/* Whether CPU time was shown to account for less than half of the change. */
static bool is_about_waiting(const Judgement *time, const Judgement *cpu)
{
    double gained = time->value.number - time->baseline.number;
    double cpu_pct = gained > 0 ? cpu->percent.high : cpu->percent.low;
    double most_share = cpu->baseline.number * cpu_pct / 100 / gained;
    /*
     * On a busy machine, the wait for a CPU grows in step with the work. A CPU time too small to
     * matter is also too rough for its bound to show that it did not.
     */
    double work_pct = most_share < 0.1 ? cpu->percent.change : cpu_pct;
    bool lags = gained > 0 ? work_pct < time->percent.low : work_pct > time->percent.high;
    /* With several busy threads, the same work may just be spread differently. */
    double busiest =
        MAX(cpu->baseline.number / time->baseline.number, cpu->value.number / time->value.number);
    return lags && busiest < 1.1 && most_share < 0.5;
}

const char *explain_move(Report *report, const Evidence *evidence, unsigned candidate)
{
    const GArray *gauges = evidence->experiment->gauges;
    g_autofree Judgement *judged = g_new(Judgement, gauges->len);
    g_auto(Series) ranks = series_new(gauges->len, 0);
    for (unsigned i = 0; i < gauges->len; i++) {
        judged[i] = evidence_judge(evidence, candidate, i);
        ranks.values[i] = relevance(AT(Gauge, gauges, i), &judged[i], &judged[GAUGE_ELAPSED]);
    }
    ranks.values[GAUGE_ELAPSED] = 0;
    /* CPU time mostly restates elapsed time, so it comes last. */
    ranks.values[GAUGE_CPU_TIME] = MIN(ranks.values[GAUGE_CPU_TIME], G_MINDOUBLE);
    bool waits = is_about_waiting(&judged[GAUGE_ELAPSED], &judged[GAUGE_CPU_TIME]);
    int cpus_used = experiment_find_gauge(evidence->experiment, "cpus_used");
    if (waits && cpus_used >= 0) /* which would say the same, less plainly */
        ranks.values[cpus_used] = 0;
    g_autoptr(GString) text = g_string_new("");
    for (int clause = 0; clause < MOST_CLAUSES; clause++) {
        unsigned best = 0;
        for (unsigned i = 1; i < gauges->len; i++)
            best = ranks.values[i] > ranks.values[best] ? i : best;
        if (!best)
            break;
        g_string_append_printf(text, "%s%s", clause ? ", " : "; ",
                               clause_for(report, AT(Gauge, gauges, best), &judged[best]));
        ranks.values[best] = 0;
    }
    if (waits)
        g_string_append_printf(text, "; it spends %s time waiting",
                               judged[GAUGE_ELAPSED].move == MOVE_UP ? "more" : "less");
    return report_printf(report, "%s", text->str);
}

static const char *advice_when_unsure(const Evidence *evidence, unsigned candidate,
                                      Estimate percent)
{
    if (!experiment_is_paired(evidence->experiment,
                              AT(Candidate, evidence->experiment->candidates, candidate)->against,
                              candidate))
        return "Give both as commands, so that they run interleaved.";
    if (isnan(percent.low))
        return evidence->stop == STOP_TIME ? "Allow more --max-time." : "Allow more runs.";
    return evidence->stop == STOP_TIME ? "Allow more --max-time, or a wider --threshold."
                                       : "Allow more runs, or a wider --threshold.";
}

static const ComparisonRow *row_of_time(const Report *report, const char *candidate)
{
    FOR_EACH_ROW (ComparisonRow, row, report_find(report, &comparison_table))
        if (g_str_equal(row->candidate, candidate))
            return row;
    return NULL;
}

static void explain_time(Report *report, const Evidence *evidence, unsigned candidate)
{
    const Experiment *experiment = evidence->experiment;
    const char *name = candidate_name(experiment, candidate),
               *base = baseline_name(experiment, candidate);
    Judgement judged = evidence_judge(evidence, candidate, GAUGE_ELAPSED);
    Estimate percent = judged.percent;
    g_autofree char *interval = interval_text(percent.low, percent.high);
    const char *text, *advice = "";
    if (isnan(percent.change)) {
        text = report_printf(report, "%s and %s have no runs to compare.", name, base);
    } else if (isnan(percent.low)) {
        text = report_printf(
            report, "%s took %s %s than %s, but %s.", name, size_text(report, percent.change),
            percent.change > 0 ? "longer" : "less time", base, judged.reason->cause);
        advice = judged.reason->remedy ?: advice_when_unsure(evidence, candidate, percent);
    } else if (judged.move == MOVE_UNKNOWN) {
        text = report_printf(report, "No difference in time was shown between %s and %s (%s).",
                             name, base, interval);
        advice = advice_when_unsure(evidence, candidate, percent);
    } else if (judged.move == MOVE_NONE) {
        text = report_printf(report, "%s takes the same time as %s, within %g%% (%s).", name, base,
                             experiment_terms(experiment)->threshold_pct, interval);
    } else {
        text = report_printf(report, "%s is %s %s than %s (elapsed time %s)%s.", name,
                             size_text(report, percent.change),
                             judged.move == MOVE_UP ? "slower" : "faster", base, interval,
                             explain_move(report, evidence, candidate));
    }
    const FindingRule *rule = judged.move == MOVE_UP     ? &worse
                              : judged.move == MOVE_DOWN ? &better
                              : judged.move == MOVE_NONE ? &same
                                                         : &inconclusive;
    ADD_FINDING(
        report, rule, .evidence = {row_of_time(report, name)}, .text = text, .advice = advice,
        .at_stake_s =
            judged.move >= MOVE_DOWN ? fabs(judged.value.number - judged.baseline.number) : NAN);
}

/* The table's first row of this kind that changed the way the time did, or NULL. */
static const DifferenceRow *find_difference(const Report *report, const char *candidate,
                                            bool of_region, double direction)
{
    FOR_EACH_ROW (DifferenceRow, row, report_find(report, &differences_table))
        if (g_str_equal(row->candidate, candidate) &&
            g_str_equal(row->kind, "region") == of_region && row->change_s * direction > 0)
            return row;
    return NULL;
}

static void explain_place(Report *report, const Evidence *evidence, unsigned candidate,
                          bool of_region)
{
    const char *name = candidate_name(evidence->experiment, candidate);
    Judgement time = evidence_judge(evidence, candidate, GAUGE_ELAPSED);
    const DifferenceRow *row = find_difference(report, name, of_region, time.percent.change);
    /* Where there were runs enough to find no change, there is nothing to explain. */
    if (!row || (time.move < MOVE_DOWN && !isnan(time.percent.low)) ||
        fabs(row->change_s) < fabs(time.value.number - time.baseline.number) * LEAST_PART_PCT / 100)
        return;
    bool shown = !g_str_equal(row->verdict, "inconclusive");
    bool is_function = g_str_equal(row->kind, "function");
    g_autofree char *from = quantity_with_unit(row->baseline_s, "s");
    g_autofree char *to = quantity_with_unit(row->value_s, "s");
    ADD_FINDING(report,
                of_region     ? &region_changed
                : is_function ? &function_changed
                              : &wait_changed,
                .evidence = {row},
                .text =
                    report_printf(report, "The largest %s is in the %s %s: %s in %s, %s in %s%s.",
                                  row->change_s > 0 ? "rise" : "fall", row->kind, row->name, from,
                                  baseline_name(evidence->experiment, candidate), to, name,
                                  shown ? "" : " (too few profiles to rule out chance)"),
                .function = is_function ? row->name : NULL, .at_stake_s = fabs(row->change_s),
                .is_note = !shown || row->change_s < 0);
}

void explain_comparison(Report *report, const Evidence *evidence)
{
    FOR_EACH_COMPARED (candidate, evidence->experiment) {
        explain_time(report, evidence, candidate);
        explain_place(report, evidence, candidate, false);
        if (!explain_parts(report, evidence, candidate))
            explain_place(report, evidence, candidate, true);
    }
}
