/* How much was seen, and whether that is enough to trust the shares. */
#include "tools/analyse/analyses.h"

#include "events/model/each.h"
#include "tools/analyse/metrics.h"

#include <math.h>

static const double RUN_MARGIN_PCT = 2, CPU_MARGIN_PCT = 10;

/* At 95% confidence, for a share near one half, where it is widest. */
static double margin_pct(double samples)
{
    return samples >= 1 ? MIN(98 / sqrt(samples), 100) : 100;
}

static const char *advice_for(Report *report, double run_margin, double cpu_margin)
{
    enum { FASTEST_HZ = 20000 };
    const View *view = report->view;
    double factor = MAX(pow(run_margin / RUN_MARGIN_PCT, 2), pow(cpu_margin / CPU_MARGIN_PCT, 2));
    if (factor <= 1)
        return NULL;
    if (run_margin <= RUN_MARGIN_PCT && view->cpu_s < view->run_s / 100)
        return "The program hardly ran, so only the shares of run time mean much.";
    double frequency = ceil(view->profile->sampling.frequency * factor * 1.05 / 100) * 100;
    return report_printf(
        report, "Record for at least %.1f s%s.", ceil(view->run_s * factor * 10.5) / 10,
        frequency <= FASTEST_HZ ? report_printf(report, ", or with -F %.0f", frequency) : "");
}

static int key_if_running(G_GNUC_UNUSED const View *view, const Span *span,
                          G_GNUC_UNUSED const void *data)
{
    return span->state <= STATE_TRP ? 0 : -1;
}

/* Of the CPU and wait time. A count of lost records that is not known is not 0 either. */
static Value trust_in(SummaryTotals totals)
{
    static const char REMEDY[] = "Raise 'ulimit -l' if it is low, or leave perfset a CPU.";
    if (isnan(totals.cpu_s))
        return value_unavailable(totals.lost != 0 ? reason_new(REMEDY, "too many records were lost")
                                                  : reason_new(NULL, "no thread was seen"));
    return totals.lost != 0 ? value_degrade(value_exact(0), QUALITY_ESTIMATED,
                                            reason_new(REMEDY, "records were lost"))
                            : value_exact(0);
}

Table *add_summary(Report *report, SummaryTotals totals)
{
    static const Column columns[] = {{"run_s", 0},
                                     {"cpu_s", 0},
                                     {"wait_s", 0},
                                     {"samples", 0},
                                     {"lost", 0},
                                     {"run_margin_pct", 0},
                                     {"cpu_margin_pct", 0},
                                     {"valid", 0},
                                     {"run_valid", COLUMN_DETAIL},
                                     {"cpu_valid", COLUMN_DETAIL},
                                     {"complete_stacks_pct", 0},
                                     {"event", COLUMN_DETAIL},
                                     {"frequency", COLUMN_DETAIL},
                                     {"kernel_sampled", COLUMN_DETAIL},
                                     {"advice", COLUMN_DETAIL},
                                     {"quality", COLUMN_DETAIL},
                                     {"reason", COLUMN_DETAIL},
                                     {"remedy", COLUMN_DETAIL},
                                     {NULL, 0}};
    const View *view = report->view;
    const Sampling *sampling = &view->profile->sampling;
    Table *table = report_add_table(report, "summary", "Summary", columns);
    table->shape = SHAPE_RECORD;

    double run_margin = margin_pct(totals.periods), cpu_margin = margin_pct((double)view->samples);
    Value trust = trust_in(totals);
    const Reason *reason = trust.reason ?: &(Reason){0};
    bool run_valid = run_margin <= RUN_MARGIN_PCT && value_available(trust);
    bool cpu_valid = cpu_margin <= CPU_MARGIN_PCT && value_available(trust);
    Cell lost = isnan(totals.lost) ? CELL_NONE : cell_integer((int64_t)MIN(totals.lost, 0x1p62));
    const char *advice = !value_available(trust) && reason->remedy
                             ? reason->remedy
                             : advice_for(report, run_margin, cpu_margin);
    TABLE_APPEND(table, cell_number(view->run_s), cell_number(totals.cpu_s),
                 cell_number(totals.wait_s), cell_integer((int64_t)view->samples), lost,
                 cell_number(run_margin), cell_number(cpu_margin),
                 cell_bool(run_valid && cpu_valid), cell_bool(run_valid), cell_bool(cpu_valid),
                 cell_number(percent((double)view->complete_samples, (double)view->samples)),
                 cell_text(sampling->event), cell_integer(sampling->frequency),
                 cell_bool(sampling->sees_kernel), cell_text(advice),
                 cell_text(quality_name(trust.quality)), cell_text(reason->cause),
                 cell_text(reason->remedy));
    table_note(table, "Sampled on %s at %u Hz%s. Wait is run time with no thread on a CPU.",
               sampling->event, sampling->frequency,
               sampling->sees_kernel ? "" : ", in user mode only");
    if (trust.reason)
        table_note(table, "CPU and wait time are %s: %s.", quality_name(trust.quality),
                   reason->cause);
    if ((sampling->overflowed || sampling->throttles) && !sampling->sees_kernel)
        table_note(table, "Time whose samples were lost is counted as the kernel's.");
    if (view->brief_s > view->cpu_s / 20)
        table_note(table, "%.0f%% of CPU time is in threads too brief to be sampled; raise -F.",
                   percent(view->brief_s, view->cpu_s));
    if (advice)
        table_note(table, "Shares of %s time are too rough to be valid. %s",
                   run_valid   ? "CPU"
                   : cpu_valid ? "run"
                               : "run and CPU",
                   advice);
    return table;
}

static bool is_far_off(double seconds, double counted_s)
{
    return fabs(seconds - counted_s) > 0.2 * counted_s;
}

/* While records are lost, a thread has no samples and stays in its last state. Counters go on. */
static bool contradicts_counters(const Recording *recording)
{
    const Sampling *sampling = &recording->profile->sampling;
    g_autoptr(Report) counts = report_new(recording);
    analyse_metrics(counts);
    double running_s = 0, sampled_s = 0, cpu_s = counted_cpu_s(counts);
    FOR_EACH (Span, span, recording->profile->spans)
        running_s += span->state <= STATE_TRP ? (double)span->length_ns / 1e9 : 0;
    FOR_EACH (Sample, sample, recording->profile->samples)
        sampled_s += sample->stream == STREAM_CPU ? 1.0 / sampling->frequency : 0;
    return is_far_off(running_s, cpu_s) ||
           is_far_off(sampled_s, sampling->sees_kernel ? cpu_s : counted_user_s(counts));
}

void analyse_summary(Report *report)
{
    const View *view = report->view;
    const Sampling *sampling = &view->profile->sampling;
    g_autofree double *active_s = view_coverage(view, 1, key_if_running, NULL);
    bool seen = view->spans->len > 0 && !sampling->escaped &&
                !(sampling->overflowed && contradicts_counters(view->recording));
    /* The kernel tells how many records it dropped only with the next one. */
    bool told = sampling->lost || !sampling->overflowed;
    add_summary(report, (SummaryTotals){.cpu_s = seen ? view->cpu_s : NAN,
                                        .wait_s = seen ? MAX(view->run_s - *active_s, 0) : NAN,
                                        .lost = told ? (double)sampling->lost : NAN,
                                        .periods = view->run_s * sampling->frequency});
}
