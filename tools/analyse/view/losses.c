#include "tools/analyse/view/losses.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/view/balance.h"

#include <math.h>

static const double TOLERANCE = 0.2;
/* The kernel works on after a thread's last record; counters see that. */
static const double LONGEST_EXIT_S = 1e-3;

/* False where nothing was counted. `unseen_s` may be missing without any loss. */
static bool is_far_off(double seconds, double unseen_s, double counted_s)
{
    return seconds > (1 + TOLERANCE) * counted_s ||
           seconds + unseen_s < (1 - TOLERANCE) * counted_s;
}

/* NaN on cycles, where no sample has a time. */
static double weighed_s(const Profile *profile)
{
    double seconds = g_str_equal(profile->sampling.event, "cycles") ? NAN : 0;
    FOR_EACH (Sample, sample, profile->samples)
        if (sample->stream == STREAM_CPU)
            seconds +=
                sample->period ? (double)sample->period / 1e9 : 1.0 / profile->sampling.frequency;
    return seconds;
}

/* While records are lost, a thread has no samples and stays in its last state. Counters go on. */
Loss loss_of(const Recording *recording)
{
    const Profile *profile = recording->profile;
    if (!profile->sampling.overflowed)
        return LOSS_NONE;
    g_autoptr(Report) counts = report_new(recording);
    analyse_metrics(counts);
    uint64_t period_ns = 1000000000 / profile->sampling.frequency;
    double cpu_s = recording->target_kind == TARGET_CPUS ? counted_cpu_s(counts)
                                                         : kernel_cpu_s(recording).number;
    double sampled_s = 0, running_s = 0, exits_s = 0, unsampled_s = 0;
    g_autofree double *thread_s = g_new0(double, recording->threads->len);
    FOR_EACH (Span, span, profile->spans) {
        thread_s[span->thread] += state_is_running(span->state) ? (double)span->length_ns / 1e9 : 0;
        unsampled_s += (double)span->switch_ns / 1e9;
    }
    for (unsigned i = 0; i < recording->threads->len; i++) {
        uint64_t blind_ns = AT(Thread, recording->threads, i)->blind_ns ?: period_ns;
        running_s += thread_s[i];
        exits_s += MIN(thread_s[i], LONGEST_EXIT_S);
        unsampled_s += MIN(thread_s[i], (double)blind_ns / 1e9);
    }
    FOR_EACH (Sample, sample, profile->samples)
        sampled_s += sample->stream == STREAM_CPU ? (double)period_ns / 1e9 : 0;
    /* Where samples stand for several, their number tells nothing. */
    bool is_sparse = profile->storms->len || profile->sampling.thinned;
    return is_far_off(running_s, exits_s, cpu_s) ||
                   is_far_off(is_sparse ? weighed_s(profile) : sampled_s, exits_s + unsampled_s,
                              profile->sampling.sees_kernel ? cpu_s : counted_user_s(counts))
               ? LOSS_GRAVE
               : LOSS_SLIGHT;
}

const Reason *loss_reason(Loss loss)
{
    return reason_new("Raise 'ulimit -l' if it is low, or leave perfset a CPU.",
                      "%srecords were lost", loss == LOSS_GRAVE ? "too many " : "");
}

static void void_times(Table *table)
{
    for (unsigned column = 0; column < table->infos->len; column++)
        if (AT(ColumnInfo, table->infos, column)->flags & COLUMN_TIMED)
            for (unsigned row = 0; row < table_rows(table); row++)
                table_set_cell(table, row, column, CELL_NONE);
}

void mark_losses(Report *report, Loss loss)
{
    FOR_EACH_PTR (Table, table, report->tables) {
        if (table->type->on_loss != ON_LOSS_MARKED)
            continue;
        if (loss == LOSS_SLIGHT && table_rows(table))
            table_note(table, "These are estimates: records were lost.");
        if (loss != LOSS_GRAVE)
            continue;
        void_times(table);
        table_note(table, table->type->basis == BASIS_SAMPLES
                              ? "Too many records were lost: shares are of the samples that were "
                                "kept, not of all CPU time."
                              : "Too many records were lost to tell when threads ran or waited.");
    }
}
