/* Is there enough to judge by? */
#include "tools/analyse/findings/diagnosis.h"
#include "tools/analyse/profile/summary.h"

#include "events/base/each.h"

static const double WIDEST_MARGIN_PCT = 5, WIDEST_IN_STORMS_PCT = 10;

static void check_loss(Report *report);
static void check_blindness(Report *report);
static void check_margin(Report *report);

static const FindingRule records_lost = {.kind = "records-lost",
                                         .when =
                                             "So many records were lost that `summary` has no CPU "
                                             "time. It stands in for all findings about time.",
                                         .advice = "Give the ring more memory, or perfset a CPU.",
                                         .table = &summary_table,
                                         .place = PLACE_VALIDITY,
                                         .check = check_loss};

static const FindingRule too_few_samples = {
    .kind = "too-few-samples",
    .when = "Shares of run time may be off by over {} points. Another finding is then only a note, "
            "unless it has {}% of the run at stake beyond that margin.",
    .thresholds = {WIDEST_MARGIN_PCT, LEAST_STAKE_PCT},
    .advice = "Record for longer, or with a higher -F.",
    .table = &summary_table,
    .place = PLACE_VALIDITY};

static const FindingRule partly_traced = {
    .kind = "partly-traced",
    .when = "In the place of `too-few-samples`, if the run was long enough but [traced in "
            "windows](overhead.md#storms-of-switches). The margin must be at most {} points, or "
            "leave {}% of the run at stake in some finding.",
    .thresholds = {WIDEST_IN_STORMS_PCT, LEAST_STAKE_PCT},
    .advice = "For closer figures, record for longer, or with --every-switch.",
    .table = &summary_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_margin};

static const FindingRule too_brief = {
    .kind = "too-brief-to-sample",
    .when = "Threads end so soon that samples miss over {}% of CPU time, and its shares are not "
            "valid. No finding then names a place for its CPU time.",
    .thresholds = {BLIND_PCT},
    .advice = "Raise -F, or reuse threads.",
    .table = &summary_table,
    .place = PLACE_VALIDITY,
    .check = check_blindness};

static void check_loss(Report *report)
{
    const SummaryRow *summary = summary_of(report);
    if (!diagnosis_begin(report, &(Diagnosis){0}))
        ADD_FINDING(report, &records_lost, .evidence = {summary},
                    .text =
                        "Too many records were lost to judge: threads and waits have no times, and "
                        "functions only their share of the samples that were kept.",
                    .advice = summary->remedy);
}

static bool is_beyond_margin(const SummaryRow *summary, const Finding *finding)
{
    return percent(finding->at_stake_s, summary->run_s) - summary->run_margin_pct >=
           LEAST_STAKE_PCT;
}

static void make_doubtful_notes(Report *report)
{
    g_autoptr(GArray) findings = report->findings;
    report->findings = ARRAY_OF(Finding);
    FOR_EACH (Finding, finding, findings) {
        finding->is_note |= finding->rule->place == PLACE_BY_STAKE && finding->at_stake_s > 0 &&
                            !is_beyond_margin(summary_of(report), finding);
        report_conclude(report, *finding);
    }
}

/* Only the other findings tell whether the margin undermines them. */
static void check_margin(Report *report)
{
    const SummaryRow *summary = summary_of(report);
    double margin = summary->run_margin_pct;
    if (!(margin > WIDEST_MARGIN_PCT) || report_has_finding(report, &records_lost))
        return;
    bool is_short = margin_pct(summary->run_s * summary->frequency) > WIDEST_MARGIN_PCT;
    bool any_stands = false;
    FOR_EACH (Finding, finding, report->findings)
        any_stands |= is_beyond_margin(summary, finding);
    if (!is_short && (any_stands || margin <= WIDEST_IN_STORMS_PCT)) {
        ADD_FINDING(report, &partly_traced, .evidence = {summary},
                    .text = report_printf(report,
                                          "Threads switched so fast that only a part of the run "
                                          "was traced: shares may be off by %.0f points.",
                                          margin));
        return;
    }
    make_doubtful_notes(report);
    ADD_FINDING(report, &too_few_samples, .evidence = {summary}, .advice = summary->advice,
                .text = report_printf(report, "The run is %s: shares may be off by %.0f points.",
                                      any_stands ? "so short that only large effects can be judged"
                                                 : "too short to judge",
                                      margin));
}

static void check_blindness(Report *report)
{
    const View *view = report->view;
    const SummaryRow *summary = summary_of(report);
    if (view_is_blind(view))
        ADD_FINDING(report, &too_brief, .evidence = {summary},
                    .text = report_printf(report,
                                          "%.0f%% of CPU time is in threads too brief to be "
                                          "sampled, so no place can be called hot.",
                                          percent(view->brief_s, view->cpu_s)),
                    .advice = summary->advice);
}

const Analysis validity_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                    .rules = RULES(&records_lost, &too_brief, &too_few_samples)};

const Analysis storm_validity_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                          .rules = RULES(&partly_traced)};
