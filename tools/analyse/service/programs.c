#include "tools/analyse/service/programs.h"

#include "events/base/quoting.h"
#include "tools/analyse/view/programs.h"
#include "tools/report/grouping.h"

/* clang-format off */
#define ProgramRow_COLUMNS(X) \
    X(program, TEXT, COLUMN_NAME, "Its name; `[kernel]` for the kernel's threads, and `[perfset]` for the recorder.") \
    X(pid, ID, 0, "The process that ran its `exec`; null if the row adds up several brief runs.") \
    X(cgroup, TEXT, COLUMN_NAME, "The cgroup's path.") \
    X(processes, COUNT, 0, "How many processes it had.") \
    X(threads, COUNT, 0, "How many threads.") \
    X(cpu_s, SECONDS, COLUMN_TIMED, "Their CPU time.") \
    X(cpu_pct, PERCENT, COLUMN_TIMED | COLUMN_BAR, "That, as a share of all CPU time.") \
    X(runqueue_s, SECONDS, COLUMN_TIMED, "For how long they were ready without a CPU.") \
    X(judged, TRUTH, COLUMN_DETAIL, "Whether its time was searched for findings.")
/* clang-format on */
DECLARE_ROW(ProgramRow);

DEFINE_TABLE(
    programs, ProgramRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Programs",
    .row = "program in a recording by `-G`, `-a` or `-C`",
    .help = "A [program](services.md#programs) is a process with the workers that it forked.",
    .top = 8);
DEFINE_TABLE(
    cgroups, ProgramRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Cgroups",
    .row = "cgroup in a recording by `-G`, `-a` or `-C`",
    .help = "A row leaves out the cgroups below it. A thread counts where it was last seen.",
    .without = {COLUMN(ProgramRow, program), COLUMN(ProgramRow, pid), COLUMN(ProgramRow, judged)},
    .order = {COLUMN(ProgramRow, cpu_s)}, .top = 8);

static void add_programs(Report *report)
{
    const View *view = report->view;
    Table *table = report_add(report, &programs_table);
    bool several = view_has_several_programs(view);
    unsigned unjudged = 0;
    FOR_EACH_PTR (Program, program, view->programs->list) {
        unjudged += several && !program->view && program->id >= 0;
        ADD_ROW(ProgramRow, table, .program = program->name,
                .pid = program->id > 0 ? program->id : -1, .cgroup = program->cgroup,
                .processes = MAX(program->processes, 1), .threads = program->threads,
                .cpu_s = program->cpu_s, .cpu_pct = percent(program->cpu_s, view->cpu_s),
                .runqueue_s = program->runqueue_s, .judged = !several || program->view);
    }
    table->in_summary = several;
    if (unjudged)
        table_note(table,
                   "Each program is judged by itself, but not the %u least busy; --program shows "
                   "any one.",
                   unjudged);
    if (view->recording->cpus->len < view->recording->machine->online->len)
        table_note(table, "A thread that may run on other CPUs is followed only while it is on "
                          "these, so its waits are missing.");
}

static void add_cgroups(Report *report)
{
    const View *view = report->view;
    g_auto(Grouping) sums = grouping_new(sizeof(Program));
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        const Thread *thread = AT(Thread, view->recording->threads, i);
        const double *state_s = view->threads[i].state_s;
        if (!view->programs->of_thread[i])
            continue;
        Program *sum = GROUPING_ROW(Program, &sums, "%s", thread->cgroup ?: "");
        sum->cgroup = thread->cgroup;
        sum->threads++;
        sum->processes += thread->tid == thread->pid;
        sum->cpu_s += thread_running_s(&view->threads[i]);
        sum->runqueue_s += state_s[STATE_LAT];
    }
    Table *table = report_add(report, &cgroups_table);
    FOR_EACH (Program, sum, sums.rows)
        ADD_ROW(ProgramRow, table, .cgroup = sum->cgroup, .processes = sum->processes,
                .threads = sum->threads, .cpu_s = sum->cpu_s,
                .cpu_pct = percent(sum->cpu_s, view->cpu_s), .runqueue_s = sum->runqueue_s);
    table_finish(table);
    table->in_summary = table_rows(table) > 1;
}

static void fill(Report *report)
{
    if (!report->view->programs)
        return;
    add_programs(report);
    add_cgroups(report);
}

const Analysis programs_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&programs_table, &cgroups_table)};

static const char *copy(Report *report, const char *text)
{
    return text ? report_printf(report, "%s", text) : NULL;
}

static void adopt(Report *report, const Finding *own, const ProgramRow *row)
{
    const char *id = report_printf(report, "%d", (int)row->pid);
    g_autofree char *quoted = command_text((char *[]){(char *)row->program, NULL});
    ADD_FINDING(report, own->rule, .kind = copy(report, own->kind), .evidence = {row},
                .text = report_printf(report, "%s (%s): %s", row->program,
                                      row->pid > 0 ? id : "many brief runs", own->text),
                .advice = report_printf(report, "%s See it alone with --program %s.", own->advice,
                                        row->pid > 0 ? id : quoted),
                .function = copy(report, own->function), .file = copy(report, own->file),
                .line = own->line, .at_stake_s = own->at_stake_s, .is_note = own->is_note);
}

void judge_programs(Report *report, Analyser *analyse)
{
    if (!report->view || !view_has_several_programs(report->view))
        return;
    for (unsigned i = report->findings->len; i-- > 0;)
        if (AT(Finding, report->findings, i)->rule->place == PLACE_BY_STAKE)
            g_array_remove_index(report->findings, i);
    const GPtrArray *list = report->view->programs->list;
    for (unsigned i = 0; i < list->len; i++) {
        const Program *program = list->pdata[i];
        if (!program->view)
            continue;
        g_autoptr(Report) own = analyse(report->recording, program->view);
        FOR_EACH (Finding, finding, own->findings)
            if (finding->rule->place == PLACE_BY_STAKE)
                adopt(report, finding, ROW(ProgramRow, report_find(report, &programs_table), i));
    }
}
