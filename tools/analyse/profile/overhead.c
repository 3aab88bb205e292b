#include "tools/analyse/profile/overhead.h"

#include "tools/analyse/view/scripts.h"
#include "tools/analyse/view/storms.h"

#include <math.h>

#define OverheadRow_COLUMNS(X)                                                                   \
    X(part, TEXT, COLUMN_NAME,                                                                   \
      "`samples`, `switches`, `untraced switches` or `page faults`, for which the kernel works " \
      "on the program's own threads; or `perfset`, which runs beside them.")                     \
    X(count, COUNT, 0, "How many there were.")                                                   \
    X(each_us, NUMBER, 0,                                                                        \
      "The microseconds of CPU time that one added, as measured on this machine.")               \
    X(cpu_s, SECONDS, 0, "The CPU time of all.")                                                 \
    X(cpu_pct, PERCENT, 0, "That, in percent of the program's CPU time; it can be over 100.")    \
    X(quality, TEXT, 0, "The [quality](stat.md#qualities) of the time.")                         \
    X(reason, TEXT, COLUMN_DETAIL, "Why it is not exact.")
DECLARE_ROW(OverheadRow);
DEFINE_TABLE(overhead, OverheadRow, BASIS_SWITCHES, ON_LOSS_QUALIFIED,
             .title = "What recording cost", .row = "kind of cost, for the whole recording",
             .on_request = true);

typedef struct {
    const char *name;
    uint64_t count, each_ns;
} Part;

enum { PARTS = 4 };

static Part part_of(const Overhead *overhead, unsigned index)
{
    const Part parts[PARTS] = {
        {"samples", overhead->samples, overhead->sample_ns},
        {"switches", overhead->switches, overhead->switch_ns},
        {"untraced switches", overhead->untraced_switches, overhead->untraced_switch_ns},
        {"page faults", overhead->faults, overhead->fault_ns}};
    return parts[index];
}

static double seconds_of(Part part)
{
    return part.each_ns || !part.count ? (double)part.count * (double)part.each_ns / 1e9 : NAN;
}

/* By rates, as a recording may hold only the end of the time that the costs are of. */
static double share_pct(const View *view, double seconds)
{
    double elapsed_s = (double)view->profile->sampling.overhead.elapsed_ns / 1e9;
    bool is_whole = !view->options.thread && !view_chooses_processes(view) &&
                    !view->options.region && view->loss != LOSS_GRAVE;
    return is_whole && view->cpu_s > 0 && !view_cuts_time(view)
               ? 100 * (seconds / elapsed_s) / (view->cpu_s / view->run_s)
               : NAN;
}

static void note_cost(Report *report, Table *summary)
{
    const View *view = report->view;
    const Overhead *overhead = &view->profile->sampling.overhead;
    double added_s = 0;
    for (unsigned i = 0; i < PARTS; i++)
        added_s += seconds_of(part_of(overhead, i));
    double added_pct = share_pct(view, added_s);
    double own_pct = 100 * (double)overhead->own_ns / (double)overhead->elapsed_ns;
    if (isnan(added_pct))
        table_note(summary, "While it recorded, perfset used %.1f%% of a CPU.", own_pct);
    else
        table_note(summary,
                   "Recording caused about %.*f%% of the program's CPU time, and perfset used "
                   "%.1f%% of a CPU (--view overhead).",
                   added_pct < 3, MIN(added_pct, 100), own_pct);
}

void note_overhead(Report *report, Table *summary)
{
    const View *view = report->view;
    StormTimes storms = view_storms(view);
    if (storms.storm_s > view->run_s / 100)
        table_note(
            summary,
            "For %.0f%% of the run, threads switched so fast that switches and samples were "
            "taken only %.0f%% of the time. The margins allow for that; --every-switch takes "
            "all.",
            percent(storms.storm_s, view->run_s), percent(storms.traced_s, storms.storm_s));
    uint64_t window_ns = view_window_ns(view);
    if (window_ns)
        table_note(summary,
                   "Short stretches are summed over about %s. Totals hold, but not their order.",
                   report_quantity(report, (double)window_ns / 1e9, "s"));
    if (view->profile->sampling.thinned)
        table_note(summary, "The run is long, so some samples stand for several.");
    if (view->profile->sampling.overhead.elapsed_ns && !view_is_partial(view))
        note_cost(report, summary);
}

static void fill(Report *report)
{
    const View *view = report->view;
    const Overhead *overhead = &view->profile->sampling.overhead;
    Table *table = report_add(report, &overhead_table);
    if (!overhead->elapsed_ns) {
        table_note(table, "The recording does not say what it cost.");
        return;
    }
    for (unsigned i = 0; i < PARTS; i++) {
        Part part = part_of(overhead, i);
        double seconds = seconds_of(part);
        if (part.count)
            ADD_ROW(
                OverheadRow, table, .part = part.name, .count = (double)part.count,
                .each_us = 1e6 * seconds / (double)part.count, .cpu_s = seconds,
                .cpu_pct = share_pct(view, seconds),
                .quality = quality_name(isnan(seconds) ? QUALITY_UNAVAILABLE : QUALITY_ESTIMATED),
                .reason = isnan(seconds) ? "it is measured after a whole run with enough of them"
                                         : "one is taken to cost what it did in a loop afterwards");
    }
    double own_s = (double)overhead->own_ns / 1e9;
    ADD_ROW(OverheadRow, table, .part = "perfset", .cpu_s = own_s,
            .cpu_pct = share_pct(view, own_s), .quality = quality_name(QUALITY_EXACT));
    table_note(table, "perfset's own time slows the program only if no CPU is free%s.",
               view_has_scripts(view) ? ", and while it reads Python's frames at each sample" : "");
}

const Analysis overhead_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&overhead_table)};
