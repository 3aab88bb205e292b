#include "tools/analyse/profile/summary.h"

#include "events/base/each.h"
#include "tools/analyse/profile/overhead.h"
#include "tools/analyse/view/scripts.h"
#include "tools/analyse/view/storms.h"

#include <math.h>

DEFINE_TABLE(summary, SummaryRow, BASIS_SWITCHES, ON_LOSS_QUALIFIED, .title = "Summary",
             .row = "profile", .help = "It says whether there is enough to go on.",
             .merge = MERGE_TOTALS, .shape = SHAPE_RECORD,
             /* Everywhere else, a wait is one thread's. */
             .heading = {COLUMN(SummaryRow, wait_s), "nothing ran"});

static const double RUN_MARGIN_PCT = 2, NOTABLE_DROPPED_PCT = 1;

static const char *advice_for(Report *report, double run_margin)
{
    /* Reading a script's frames any more often would distort its run. */
    enum { FASTEST_HZ = 20000, FASTEST_SCRIPT_HZ = 1000, HARDLY_PCT = 2 };
    const View *view = report->view;
    if (view_is_blind(view))
        return "Threads end before they can be sampled. Raise -F, or reuse them, as a pool does, "
               "or give each "
               "more work; or time the code with regions.";
    if (view_dropped_pct(view) > BLIND_PCT)
        return "Python's frames are missing from many samples. Record a longer run, at a normal "
               "priority, and leave perfset the use of the same CPUs.";
    /* More samples do nothing for the rest of the margin. */
    double cpu_margin = margin_pct((double)view->samples - view->wasted_samples);
    double allowed = VALID_CPU_MARGIN_PCT - MIN(view_cpu_margin_pct(view) - cpu_margin, BLIND_PCT);
    double factor = MAX(pow(run_margin / RUN_MARGIN_PCT, 2), pow(cpu_margin / allowed, 2));
    if (factor <= 1)
        return NULL;
    /* An idle program would need minutes for shares of CPU time that nobody asks for. */
    if (view->cpu_s < view->run_s * HARDLY_PCT / 100) {
        if (run_margin <= RUN_MARGIN_PCT)
            return "The program hardly ran, so only the shares of run time mean much.";
        factor = pow(run_margin / RUN_MARGIN_PCT, 2);
    }
    double frequency = ceil(view->profile->sampling.frequency * factor * 1.05 / 100) * 100;
    return report_printf(report, "Record for at least %.1f s%s.",
                         ceil(view->run_s * factor * 10.5) / 10,
                         view_storms(view).storm_s > view->run_s / 10 ? ", or with --every-switch"
                         : frequency <= (view_has_scripts(view) ? FASTEST_SCRIPT_HZ : FASTEST_HZ)
                             ? report_printf(report, ", or with -F %.0f", frequency)
                             : "");
}

/* Of one of the times. A count of lost records that is not known is not 0 either. */
static Value trust_in(SummaryTotals totals, Value without_loss)
{
    if (isnan(totals.cpu_s))
        return value_unavailable(totals.lost != 0 ? loss_reason(LOSS_GRAVE)
                                                  : reason_new(NULL, "no thread was seen"));
    return totals.lost != 0
               ? value_degrade(value_exact(0), QUALITY_ESTIMATED, loss_reason(LOSS_SLIGHT))
               : without_loss;
}

static void note_trust(Table *table, Value cpu, Value wait)
{
    if (cpu.reason && (cpu.reason == wait.reason || !wait.reason))
        table_note(table, "These times are %s: %s.", quality_name(cpu.quality), cpu.reason->cause);
    else if (cpu.reason)
        table_note(table, "CPU time is %s: %s.", quality_name(cpu.quality), cpu.reason->cause);
    if (wait.reason && wait.reason != cpu.reason)
        table_note(table, "The time in which nothing ran is %s: %s.", quality_name(wait.quality),
                   wait.reason->cause);
}

Table *add_summary(Report *report, SummaryTotals totals)
{
    const View *view = report->view;
    const Sampling *sampling = &view->profile->sampling;
    Table *table = report_add(report, &summary_table);

    double run_margin = margin_pct(totals.periods), cpu_margin = view_cpu_margin_pct(view);
    Value cpu_trust = trust_in(totals, view->cpu_trust),
          wait_trust = trust_in(totals, view->wait_trust);
    Value trust = value_depend(wait_trust, cpu_trust);
    const Reason *reason = trust.reason ?: &(Reason){0};
    bool run_valid = run_margin <= RUN_MARGIN_PCT && value_available(trust);
    bool cpu_valid = cpu_margin <= VALID_CPU_MARGIN_PCT && value_available(trust);
    const char *advice =
        !value_available(trust) && reason->remedy ? reason->remedy : advice_for(report, run_margin);
    ADD_ROW(SummaryRow, table, .run_s = view->run_s, .cpu_s = totals.cpu_s, .wait_s = totals.wait_s,
            .samples = view->samples, .lost = totals.lost, .run_margin_pct = run_margin,
            .cpu_margin_pct = cpu_margin, .valid = run_valid && cpu_valid, .run_valid = run_valid,
            .cpu_valid = cpu_valid,
            .complete_stacks_pct = percent((double)view->complete_samples, (double)view->samples),
            .event = sampling->event, .frequency = sampling->frequency,
            .kernel_sampled = sampling->sees_kernel, .advice = advice,
            .quality = quality_name(trust.quality), .reason = reason->cause,
            .remedy = reason->remedy, .cpu_quality = quality_name(cpu_trust.quality));
    note_trust(table, cpu_trust, wait_trust);
    if ((sampling->overflowed || sampling->throttles) && !sampling->sees_kernel &&
        value_available(trust))
        table_note(table, "Time whose samples were lost is counted as the kernel's.");
    if (view->brief_s > view->cpu_s / 20 && view->brief_s * sampling->frequency > 2)
        table_note(table,
                   "%.0f%% of CPU time is in threads too brief to be sampled; raise -F. The margin "
                   "includes it.",
                   percent(view->brief_s, view->cpu_s));
    double dropped_pct = view_dropped_pct(view);
    if (dropped_pct >= NOTABLE_DROPPED_PCT)
        table_note(table,
                   "For %.1f%% of CPU time, Python's frames could not be read at once, and were "
                   "dropped. The margin includes it.",
                   dropped_pct);
    if (advice)
        table_note(table, "Shares of %s time are too rough to be valid. %s",
                   run_valid   ? "CPU"
                   : cpu_valid ? "run"
                               : "run and CPU",
                   advice);
    return table;
}

const SummaryRow *summary_of(const Report *report)
{
    return ROW(SummaryRow, report_find(report, &summary_table), 0);
}

static void fill(Report *report)
{
    const View *view = report->view;
    const Sampling *sampling = &view->profile->sampling;
    bool seen = view->spans->len > 0 && !sampling->escaped;
    double periods =
        MIN(view->run_s * sampling->frequency, pow(98 / view_storm_margin_pct(view), 2));
    /* The kernel tells how many records it dropped only with the next one. */
    bool told = sampling->lost || !sampling->overflowed;
    Table *table = add_summary(report, (SummaryTotals){.cpu_s = seen ? view->cpu_s : NAN,
                                                       .wait_s = seen ? view->wait_s : NAN,
                                                       .lost = told ? (double)sampling->lost : NAN,
                                                       .periods = periods});
    note_overhead(report, table);
    g_autoptr(GPtrArray) unmatched = view_unmatched(view);
    FOR_EACH_PTR (char, item, unmatched)
        table_note(table, "The recording has no thread or process '%s'.", item);
    if (seen && view->after_s >= MAX(view->run_s / 50, 0.005))
        table_note(table,
                   "The last %s came after the command's exit, as the kernel cleared up; they do "
                   "not count as time in which nothing ran.",
                   report_quantity(report, view->after_s, "s"));
}

const Analysis summary_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&summary_table)};
