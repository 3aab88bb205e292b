#include "tools/analyse/compare/verdict.h"

#include "events/base/each.h"

#include <math.h>
#include <string.h>

/*
 * The chance that any interval of an experiment misses is to be at most 5%. The rest of that is a
 * reserve: for counts with few values, a trimmed mean's interval misses up to twice as often.
 */
static const double ELAPSED_ALPHA = 0.01, OTHERS_ALPHA = 0.02;
/* A ranking has its own, shared by all pairs. */
static const double RANKING_ALPHA = 0.03;

static unsigned slot_of(const Evidence *evidence, unsigned candidate, unsigned gauge)
{
    return candidate * evidence->experiment->gauges->len + gauge;
}

/* `gaps` gets, for each slot, why a run had no number. */
static void take_outcome(Evidence *evidence, const Outcome *outcome, const Reason **gaps)
{
    const Trial *trial = AT(Trial, evidence->experiment->trials, outcome->trial);
    unsigned slot = slot_of(evidence, trial->candidate, outcome->gauge);
    Value *trust = &evidence->trust[slot];
    if (value_available(outcome->value))
        evidence->series[slot].values[trial->round] = outcome->value.number;
    else
        gaps[slot] = outcome->value.reason;
    if (value_available(outcome->value) && outcome->divisor > 0)
        evidence->divisors[slot].values[trial->round] = outcome->divisor;
    if (!value_available(*trust))
        *trust = outcome->value;
    else if (value_available(outcome->value))
        *trust = value_depend(*trust, outcome->value);
}

/* The runs that have a number are no fair sample of all: they may be just the longest ones. */
static Value allow_for_gaps(Value trust, Series series, const Reason *gap)
{
    unsigned missing = 0;
    for (unsigned i = 0; i < series.count; i++)
        missing += isnan(series.values[i]) != 0;
    if (2 * missing > series.count)
        return value_unavailable(gap);
    trust.quality = MAX(trust.quality, QUALITY_ESTIMATED);
    trust.reason = reason_new(gap->remedy, "some runs are left out: %s", gap->cause);
    return trust;
}

static const Reason *not_measured(const Gauge *gauge)
{
    static const char *const remedies[] = {
        "Measure both sides with the same sets.", "Measure both sides with the same --figure.",
        "Mark the region on both sides, and store the baseline anew if it is an old one.",
        "Mark the region on both sides, and measure them with the same -s and -e."};
    return reason_new(remedies[gauge->kind], "one side did not measure it");
}

/* A run that never entered a region has no outcome for it. */
static const Reason *skipped_region(const Evidence *evidence, unsigned slot)
{
    const GArray *gauges = evidence->experiment->gauges;
    Series series = evidence->series[slot];
    if (AT(Gauge, gauges, slot % gauges->len)->kind < GAUGE_REGION ||
        !value_available(evidence->trust[slot]))
        return NULL;
    for (unsigned i = 0; i < series.count; i++)
        if (isnan(series.values[i]))
            return reason_new(NULL, "the region has no finished call in some runs");
    return NULL;
}

const char *evidence_variation(const Evidence *evidence, unsigned candidate)
{
    static const char MARK[] = ", as the command ";
    FOR_EACH (Outcome, outcome, evidence->experiment->outcomes) {
        const Reason *reason = outcome->value.reason;
        if (AT(Trial, evidence->experiment->trials, outcome->trial)->candidate == candidate &&
            outcome->value.quality == QUALITY_SIMULATED && reason &&
            reason != value_simulated(0).reason)
            return strstr(reason->cause, MARK) ? strstr(reason->cause, MARK) + strlen(", as ")
                                               : reason->cause;
    }
    return NULL;
}

/* One run shows it, unless the program does what can make its counts vary. */
static bool find_repeats(const Evidence *evidence, unsigned candidate)
{
    for (unsigned gauge = GAUGE_INSTRUCTIONS; gauge < evidence->experiment->gauges->len; gauge++) {
        Description runs = series_describe(evidence_series(evidence, candidate, gauge));
        if (runs.least < runs.most)
            return false;
    }
    return evidence_series(evidence, candidate, GAUGE_INSTRUCTIONS).count >=
           (evidence_variation(evidence, candidate) ? LEAST_RUNS : 1);
}

static bool is_asked_for(const Experiment *experiment, unsigned gauge)
{
    return experiment_has_gate(experiment, gauge) ||
           AT(Gauge, experiment->gauges, gauge)->kind == GAUGE_FIGURE;
}

Evidence *evidence_new(const Experiment *experiment, StopCause stop)
{
    unsigned candidates = experiment->candidates->len, gauges = experiment->gauges->len;
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){.experiment = experiment,
                           .stop = stop,
                           .series = g_new(Series, (gsize)candidates * gauges),
                           .divisors = g_new(Series, (gsize)candidates * gauges),
                           .trust = g_new(Value, (gsize)candidates * gauges),
                           .repeats = g_new0(bool, candidates)};
    for (unsigned candidate = 0; candidate < candidates; candidate++) {
        unsigned rounds = experiment_rounds(experiment, candidate, false);
        for (unsigned gauge = 0; gauge < gauges; gauge++) {
            evidence->series[slot_of(evidence, candidate, gauge)] = series_new(rounds, NAN);
            evidence->divisors[slot_of(evidence, candidate, gauge)] = series_new(rounds, NAN);
            evidence->trust[slot_of(evidence, candidate, gauge)] =
                value_unavailable(not_measured(AT(Gauge, experiment->gauges, gauge)));
        }
    }
    g_autofree const Reason **gaps = g_new0(const Reason *, (gsize)candidates *gauges);
    FOR_EACH (Outcome, outcome, experiment->outcomes)
        take_outcome(evidence, outcome, gaps);
    for (unsigned i = 0; i < candidates * gauges; i++)
        if ((gaps[i] = gaps[i] ?: skipped_region(evidence, i)))
            evidence->trust[i] = allow_for_gaps(evidence->trust[i], evidence->series[i], gaps[i]);
    for (unsigned i = 0; experiment_is_simulated(experiment) && i < candidates; i++)
        evidence->repeats[i] = find_repeats(evidence, i);
    FOR_EACH_COMPARED (candidate, experiment) {
        evidence->comparisons++;
        for (unsigned gauge = experiment_headline(experiment) + 1; gauge < gauges; gauge++)
            *(is_asked_for(experiment, gauge) ? &evidence->asked_for : &evidence->others) +=
                value_available(evidence_trust(evidence, candidate, gauge));
    }
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    if (!evidence)
        return;
    for (unsigned i = 0; i < slot_of(evidence, evidence->experiment->candidates->len, 0); i++) {
        series_clear(&evidence->series[i]);
        series_clear(&evidence->divisors[i]);
    }
    g_free(evidence->divisors);
    g_free(evidence->series);
    g_free(evidence->trust);
    g_free(evidence->repeats);
    g_free(evidence);
}

Series evidence_series(const Evidence *evidence, unsigned candidate, unsigned gauge)
{
    return evidence->series[slot_of(evidence, candidate, gauge)];
}

Value evidence_trust(const Evidence *evidence, unsigned candidate, unsigned gauge)
{
    return evidence->trust[slot_of(evidence, candidate, gauge)];
}

Value evidence_median(const Evidence *evidence, unsigned candidate, unsigned gauge)
{
    Value value = evidence_trust(evidence, candidate, gauge);
    value.number = value_available(value)
                       ? series_describe(evidence_series(evidence, candidate, gauge)).median
                       : NAN;
    return value;
}

/* Gates and figures share half of it, so that many regions do not slow their verdicts. */
static double alpha_for(const Evidence *evidence, unsigned gauge)
{
    if (gauge == experiment_headline(evidence->experiment))
        return ELAPSED_ALPHA / MAX(evidence->comparisons, 1);
    unsigned tests =
        is_asked_for(evidence->experiment, gauge) ? evidence->asked_for : evidence->others;
    return OTHERS_ALPHA / (evidence->asked_for ? 2 : 1) / MAX(tests, 1);
}

static double alpha_at_stop(const Evidence *evidence, double alpha)
{
    if (evidence->stop == STOP_COUNT)
        return alpha;
    return evidence->stop == STOP_DECIDED ? alpha_of_look(alpha) : alpha_of_end(alpha);
}

Move move_of(Estimate estimate, double threshold)
{
    if (estimate.low >= -threshold && estimate.high <= threshold)
        return MOVE_NONE;
    return estimate.low > 0 ? MOVE_UP : estimate.high < 0 ? MOVE_DOWN : MOVE_UNKNOWN;
}

/* An inexact peak is only an upper bound, so it says nothing of how far below it the truth is. */
static void open_bounds(Judgement *judgement)
{
    bool base_open = judgement->baseline.quality != QUALITY_EXACT;
    bool value_open = judgement->value.quality != QUALITY_EXACT;
    if (base_open && value_open)
        judgement->percent.change = NAN;
    if (base_open && !isnan(judgement->percent.high))
        judgement->percent.high = INFINITY;
    if (value_open && !isnan(judgement->percent.low))
        judgement->percent.low = -100;
}

/* Why some run of either side is not whole, or NULL. Nothing else makes elapsed time inexact. */
static const Reason *why_unfinished(const Evidence *evidence, unsigned candidate, unsigned against)
{
    Value elapsed = value_depend(evidence_trust(evidence, candidate, GAUGE_ELAPSED),
                                 evidence_trust(evidence, against, GAUGE_ELAPSED));
    return elapsed.quality == QUALITY_ESTIMATED ? elapsed.reason : NULL;
}

/* In steps of that size; for 0, as it is. */
static Series in_steps(Series series, double step)
{
    Series parts = series_new(series.count, NAN);
    for (unsigned i = 0; i < series.count; i++)
        parts.values[i] = step ? round(series.values[i] / step) : series.values[i];
    return parts;
}

/* Bytes often come in pages or sectors, and a printed figure has only so many decimals. Either is
 * then as rough as a count of such steps. */
static double step_of(const Gauge *gauge, Series base, Series other)
{
    if (gauge->kind == GAUGE_FIGURE)
        return common_decimal(base, other);
    return g_str_equal(gauge->unit, "B") ? common_block(base, other) : 0;
}

static Estimate estimate_change(const Evidence *evidence, unsigned against, unsigned candidate,
                                unsigned gauge, double alpha)
{
    const Experiment *experiment = evidence->experiment;
    Series base = evidence_series(evidence, against, gauge);
    Series other = evidence_series(evidence, candidate, gauge);
    const Gauge *measured = AT(Gauge, experiment->gauges, gauge);
    double step = step_of(measured, base, other);
    g_auto(Series) first = in_steps(base, step), second = in_steps(other, step);
    Estimate percent = estimate_percent(
        first, second,
        experiment_is_paired(experiment, against, candidate) ? DESIGN_PAIRED : DESIGN_APART, alpha);
    /* Rounding alone can set the last digit apart in every run. A plain whole number is a count. */
    bool is_rounded = measured->kind == GAUGE_FIGURE && step && (step < 1 || *measured->unit);
    bool may_be_equal =
        is_rounded && fabs(series_describe(first).median - series_describe(second).median) <= 1;
    return may_be_equal ? estimate_around(percent, 0) : percent;
}

/* In percent; infinite from a baseline of 0. */
static double change_between(double baseline, double value)
{
    return value == baseline ? 0 : 100 * ((value - baseline) / fabs(baseline));
}

/* A side whose counts repeat stands for as many runs as the other has. */
static Estimate estimate_simulated(const Evidence *evidence, unsigned against, unsigned candidate,
                                   unsigned gauge, double alpha)
{
    Series base = evidence_series(evidence, against, gauge);
    Series other = evidence_series(evidence, candidate, gauge);
    double before = series_describe(base).median, after = series_describe(other).median;
    double change = change_between(before, after);
    if (evidence->repeats[against] && evidence->repeats[candidate])
        return (Estimate){change, change, change, MIN(base.count, other.count)};
    g_auto(Series) repeated = evidence->repeats[against] ? series_new(other.count, before)
                                                         : series_new(base.count, after);
    return estimate_percent(evidence->repeats[against] ? repeated : base,
                            evidence->repeats[candidate] ? repeated : other, DESIGN_INDEPENDENT,
                            alpha);
}

static const Reason *why_no_interval(const Evidence *evidence, unsigned against, unsigned candidate)
{
    const unsigned sides[] = {against, candidate};
    for (size_t i = 0; experiment_is_simulated(evidence->experiment) && i < G_N_ELEMENTS(sides);
         i++) {
        const char *cause = evidence_variation(evidence, sides[i]);
        if (cause && evidence_series(evidence, sides[i], GAUGE_INSTRUCTIONS).count < LEAST_RUNS)
            return reason_new("Measure it with -r 3 or more, or let 'perfset compare' choose.",
                              "the counts of %s can vary, as %s, so a verdict takes %d runs of it",
                              AT(Candidate, evidence->experiment->candidates, sides[i])->name,
                              cause, LEAST_RUNS);
    }
    return reason_new(NULL, "a verdict takes %d runs a side", LEAST_RUNS);
}

/*
 * A ratio has a cost and an amount of work: misses and loads, or cycles and instructions. More work
 * at the same cost is no gain, so it is better or worse only if its cost made half of its move. The
 * cost of a share that should be high is the rest of the whole.
 */
static const char *better_of(const Gauge *gauge, const Judgement *judged, Series base, Series other)
{
    double before = judged->baseline.number, after = judged->value.number;
    double base_divisor = series_describe(base).median, divisor = series_describe(other).median;
    if (!gauge->better || (isnan(base_divisor) && isnan(divisor)))
        return gauge->better;
    double growth = log(divisor / base_divisor), cost_part;
    if (g_str_equal(gauge->better, "lower"))
        cost_part = 1 + growth / log(after / before);
    else if (g_str_equal(gauge->unit, "%") && fmax(before, after) <= 100)
        cost_part = 1 + growth / log((100 - after) / (100 - before));
    else
        cost_part = growth / log(before / after);
    return cost_part >= 0.5 ? gauge->better : NULL;
}

static Judgement judge(const Evidence *evidence, unsigned candidate, unsigned against,
                       unsigned gauge, double alpha)
{
    const Experiment *experiment = evidence->experiment;
    const Reason *absent = not_measured(AT(Gauge, experiment->gauges, gauge));
    Judgement judgement = {.baseline = evidence_median(evidence, against, gauge),
                           .value = evidence_median(evidence, candidate, gauge),
                           .percent = {NAN, NAN, NAN, 0}};
    Value both = value_depend(judgement.value, judgement.baseline);
    judgement.quality = both.quality;
    judgement.reason = both.reason;
    if (judgement.baseline.reason == absent && judgement.value.reason == absent)
        judgement.reason = reason_new(AT(Gauge, experiment->gauges, gauge)->kind == GAUGE_COMMAND
                                          ? "Measure both sides with -s overview."
                                          : absent->remedy,
                                      "neither side measured it");
    if (!value_available(both))
        return judgement;
    if (judgement.baseline.user_only != judgement.value.user_only) {
        judgement.quality = QUALITY_UNAVAILABLE;
        judgement.reason = reason_new("Measure both sides as the same user.",
                                      "only one side was counted in kernel mode too");
        return judgement;
    }
    /* No verdict stands that the two medians beside it would refute. */
    judgement.percent = estimate_around(
        (experiment_is_simulated(experiment) ? estimate_simulated : estimate_change)(
            evidence, against, candidate, gauge, alpha_at_stop(evidence, alpha)),
        change_between(judgement.baseline.number, judgement.value.number));
    if (isnan(judgement.percent.low))
        judgement.reason = why_no_interval(evidence, against, candidate);
    const Reason *unfinished = why_unfinished(evidence, candidate, against);
    if (unfinished) {
        judgement.percent.low = judgement.percent.high = NAN;
        judgement.reason = unfinished;
    }
    if (gauge == GAUGE_PEAK_MEMORY)
        open_bounds(&judgement);
    judgement.move = move_of(judgement.percent, experiment_terms(experiment)->threshold_pct);
    judgement.better = better_of(AT(Gauge, experiment->gauges, gauge), &judgement,
                                 evidence->divisors[slot_of(evidence, against, gauge)],
                                 evidence->divisors[slot_of(evidence, candidate, gauge)]);
    return judgement;
}

Judgement evidence_judge(const Evidence *evidence, unsigned candidate, unsigned gauge)
{
    return judge(evidence, candidate,
                 AT(Candidate, evidence->experiment->candidates, candidate)->against, gauge,
                 alpha_for(evidence, gauge));
}

Judgement evidence_judge_rival(const Evidence *evidence, unsigned candidate, unsigned leader)
{
    double count = evidence->experiment->candidates->len;
    return judge(evidence, candidate, leader, experiment_ranked_gauge(evidence->experiment),
                 RANKING_ALPHA / MAX(count * (count - 1) / 2, 1));
}

static int compare_costs(gconstpointer left, gconstpointer right, gpointer costs)
{
    double a = ((double *)costs)[*(const unsigned *)left],
           b = ((double *)costs)[*(const unsigned *)right];
    return (a > b) - (a < b);
}

GArray *evidence_order(const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    unsigned gauge = experiment_ranked_gauge(experiment);
    double sign = g_strcmp0(AT(Gauge, experiment->gauges, gauge)->better, "higher") == 0 ? -1 : 1;
    g_auto(Series) costs = series_new(experiment->candidates->len, INFINITY);
    GArray *order = ARRAY_OF(unsigned);
    for (unsigned i = 0; i < costs.count; i++) {
        Value median = evidence_median(evidence, i, gauge);
        costs.values[i] = value_available(median) ? sign * median.number : INFINITY;
        g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, compare_costs, costs.values);
    return order;
}

const char *verdict_name(Move move, const char *better)
{
    if (move == MOVE_UNKNOWN || move == MOVE_NONE)
        return move == MOVE_NONE ? "same" : "inconclusive";
    const char *direction = move == MOVE_UP ? "higher" : "lower";
    return !better ? direction : g_str_equal(better, direction) ? "better" : "worse";
}

GateOutcome gate_outcome(const Gate *gate, const Judgement *judgement)
{
    Estimate percent = judgement->percent;
    /* Without an interval a rule could never trip, which must not pass for a mere doubt. */
    if (isnan(percent.low))
        return GATE_UNAVAILABLE;
    if (gate->above ? percent.low > gate->limit_pct : percent.high < gate->limit_pct)
        return GATE_TRIPPED;
    return (gate->above ? percent.high <= gate->limit_pct : percent.low >= gate->limit_pct)
               ? GATE_PASSED
               : GATE_UNDECIDED;
}

/* A change that has only just cleared the threshold is still too rough to be worth stopping for. */
static bool is_settled(Estimate percent, double threshold)
{
    double near = MIN(fabs(percent.low), fabs(percent.high));
    Move move = move_of(percent, threshold);
    return move == MOVE_NONE ||
           (move != MOVE_UNKNOWN && near > threshold && near >= fabs(percent.change) / 2);
}

/* With nothing to compare, the runs are done when later ones could be shown to be the same. */
static bool is_precise(const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    for (unsigned candidate = 0; candidate < experiment->candidates->len; candidate++) {
        Series elapsed = evidence_series(evidence, candidate, experiment_headline(experiment));
        Estimate percent =
            estimate_percent(elapsed, elapsed, DESIGN_APART, alpha_of_end(ELAPSED_ALPHA));
        if (move_of(percent, experiment_terms(experiment)->threshold_pct) != MOVE_NONE)
            return false;
    }
    return true;
}

/* No number of runs turns an upper bound into a value. */
static bool is_hopeless(const Gate *gate, const Judgement *judgement)
{
    return gate->gauge == GAUGE_PEAK_MEMORY && judgement->reason;
}

static bool is_best_known(const Evidence *evidence)
{
    g_autoptr(GArray) order = evidence_order(evidence);
    for (unsigned i = 1; i < order->len; i++) {
        Judgement judged =
            evidence_judge_rival(evidence, *AT(unsigned, order, i), *AT(unsigned, order, 0));
        if (judged.move == MOVE_UNKNOWN && isfinite(judged.percent.high))
            return false;
    }
    return true;
}

static bool are_verdicts_settled(const Evidence *evidence, unsigned candidate)
{
    const Experiment *experiment = evidence->experiment;
    for (unsigned i = 0; i < experiment->gauges->len; i++) {
        if (i != experiment_headline(experiment) &&
            AT(Gauge, experiment->gauges, i)->kind != GAUGE_FIGURE)
            continue;
        Estimate percent = evidence_judge(evidence, candidate, i).percent;
        /* With no interval by now, a stored side has too few whole runs, and will get no more. */
        if (!isnan(percent.low) &&
            !is_settled(percent, experiment_terms(experiment)->threshold_pct))
            return false;
    }
    return true;
}

bool evidence_suffices(const Evidence *evidence)
{
    const Experiment *experiment = evidence->experiment;
    if (experiment_seeks_best(experiment) && !is_best_known(evidence))
        return false;
    FOR_EACH_COMPARED (candidate, experiment) {
        if (!are_verdicts_settled(evidence, candidate))
            return false;
        FOR_EACH (Gate, gate, experiment->gates) {
            Judgement judgement = evidence_judge(evidence, candidate, gate->gauge);
            if (gate_outcome(gate, &judgement) == GATE_UNDECIDED && !is_hopeless(gate, &judgement))
                return false;
        }
    }
    return evidence->comparisons || is_precise(evidence);
}
