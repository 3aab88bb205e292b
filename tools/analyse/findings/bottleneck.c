/* One step of a build or a pipeline that sets the length of it all. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/base/each.h"
#include "tools/analyse/profile/processes.h"
#include "tools/analyse/view/path.h"

#include <string.h>

static const double CRITICAL_PCT = 40, OTHERS_PCT = 5, RIVAL_PCT = 60;

static void check(Report *report);

static const FindingRule bottleneck = {
    .kind = "bottleneck",
    .when =
        "One process runs on the [critical path](waits.md#the-critical-path) for {}% of the "
        "run, and the others have {}% of the CPU time, or one of its siblings lives for that "
        "much of the run. It must not take turns throughout with another process that has {}% as "
        "much CPU time.",
    .thresholds = {CRITICAL_PCT, OTHERS_PCT, RIVAL_PCT},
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

/* Of two that answer each other or share one CPU, neither holds the run up more than the other. */
static bool takes_turns(const Report *report, const ProcessRow *process)
{
    static const double TOGETHER = 0.8, ONE_CPU = 1.2;
    FOR_EACH_ROW (ProcessRow, other, report_find(report, &processes_table)) {
        double together_s =
            MIN(process->start_s + process->life_s, other->start_s + other->life_s) -
            MAX(process->start_s, other->start_s);
        double longer_s = MAX(process->life_s, other->life_s);
        if (other != process && other->cpu_s >= process->cpu_s * RIVAL_PCT / 100 &&
            together_s >= longer_s * TOGETHER &&
            process->cpu_s + other->cpu_s <= longer_s * ONE_CPU)
            return true;
    }
    return false;
}

/* The start of its command tells it from others of its name, as with git's or rustc's. */
static const char *name_apart(Report *report, const ProcessRow *process)
{
    enum { MOST_CHARACTERS = 50 };
    const char *arguments = strchr(process->command, ' ');
    FOR_EACH_ROW (ProcessRow, other, report_find(report, &processes_table)) {
        if (!arguments || *process->command == '[' || !g_str_equal(other->name, process->name) ||
            g_str_equal(other->command, process->command))
            continue;
        g_autofree char *valid = g_utf8_make_valid(arguments + 1, -1);
        glong length = g_utf8_strlen(valid, -1);
        g_autofree char *start = g_utf8_substring(valid, 0, MIN(length, MOST_CHARACTERS));
        return report_printf(report, "%s (%s%s)", process->name, start,
                             length > MOST_CHARACTERS ? "..." : "");
    }
    return process->name;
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
        has_company(diagnosis, process) && !takes_turns(diagnosis->report, process))
        DIAGNOSE(
            diagnosis, &bottleneck, stake_s, (Citation){.row = process},
            .text = report_printf(
                diagnosis->report, "The run waits for %s, which has %.0f%% of the critical path",
                name_apart(diagnosis->report, process), percent(process->critical_s, view->run_s)));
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
