/* One step of a build or a pipeline that sets the length of it all. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/base/each.h"
#include "tools/analyse/profile/processes.h"
#include "tools/analyse/view/path.h"

static const double CRITICAL_PCT = 40, OTHERS_PCT = 5;

static void check(Report *report);

static const FindingRule bottleneck = {
    .kind = "bottleneck",
    .when = "One process runs on the [critical path](waits.md#the-critical-path) for {}% of the "
            "run, and the others have {}% of the CPU time, or one of its siblings lives for that "
            "much of the run.",
    .thresholds = {CRITICAL_PCT, OTHERS_PCT},
    .advice =
        "Make that step faster, split it into parts that run side by side, or start it earlier.",
    .table = &processes_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check};

/* The other stages of a pipeline may need next to no CPU time. */
static bool has_company(const Diagnosis *diagnosis, const ProcessRow *process)
{
    const View *view = diagnosis->view;
    FOR_EACH_ROW (ProcessRow, other, report_find(diagnosis->report, &processes_table))
        if (other != process && other->ppid == process->ppid &&
            percent(other->life_s, view->run_s) >= OTHERS_PCT)
            return true;
    return percent(view->cpu_s - process->cpu_s, view->cpu_s) >= OTHERS_PCT;
}

static void judge(Diagnosis *diagnosis, const ProcessRow *process)
{
    const View *view = diagnosis->view;
    const GArray *threads = view->recording->threads;
    g_autofree double *spared_s = g_new0(double, threads->len);
    double running_s = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        if (AT(Thread, threads, i)->pid != process->pid)
            continue;
        running_s += view->path->running_s[i];
        spared_s[i] = view->threads[i].life_s;
    }
    double stake_s = MIN(running_s, path_most_saved(view, spared_s));
    if (percent(running_s, view->run_s) >= CRITICAL_PCT && is_significant(diagnosis, stake_s) &&
        has_company(diagnosis, process))
        DIAGNOSE(diagnosis, &bottleneck, stake_s, (Citation){.row = process},
                 .text =
                     report_printf(diagnosis->report,
                                   "The run waits for %s, which has %.0f%% of the critical path",
                                   process->name, percent(process->critical_s, view->run_s)));
}

static void check(Report *report)
{
    const View *view = report->view;
    const Table *processes = report_find(report, &processes_table);
    Diagnosis diagnosis;
    if (!view->path || !view->path->ranks_stakes || table_rows(processes) < 2 ||
        !diagnosis_begin(report, &diagnosis))
        return;
    FOR_EACH_ROW (ProcessRow, process, processes)
        if (percent(process->critical_s, view->run_s) >= CRITICAL_PCT)
            judge(&diagnosis, process);
}

const Analysis bottleneck_rule_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                           .rules = RULES(&bottleneck)};
