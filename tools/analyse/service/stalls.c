#include "tools/analyse/service/stalls.h"
#include "tools/analyse/profile/files.h"

#include "tools/analyse/service/rhythm.h"
#include "tools/report/grouping.h"

/* clang-format off */
#define StallRow_COLUMNS(X) \
    X(start_s, SECONDS, 0, "When it began.") \
    X(stall_s, SECONDS, COLUMN_TIMED, "How long it lasted.") \
    X(quality, TEXT, COLUMN_DETAIL, "`estimated` if its start or end is known only from samples, or from the looks in a storm; else `exact`.") \
    X(pid, ID, COLUMN_DETAIL, "The thread's process.") \
    X(tid, ID, 0, "The thread.") \
    X(name, TEXT, COLUMN_NAME, "The thread's name.") \
    X(state, TEXT, 0, "What held the thread up: `running`, the kind of resource that it waited for, or `runqueue` if it only lacked a CPU.") \
    X(resource, TEXT, COLUMN_NAME | COLUMN_DETAIL, "What its longest wait was for, if it mostly waited.") \
    X(function, TEXT, COLUMN_NAME, "The outermost call that holds most of it and is rare otherwise; for a wait, the function that waited.") \
    X(file, TEXT, COLUMN_PATH | COLUMN_DETAIL, "That function's source file.") \
    X(line, ID, COLUMN_DETAIL, "The line in it.") \
    X(cpu_s, SECONDS, COLUMN_TIMED | COLUMN_DETAIL, "Its part on a CPU.") \
    X(wait_s, SECONDS, COLUMN_TIMED | COLUMN_DETAIL, "Its part in waits.") \
    X(runqueue_s, SECONDS, COLUMN_TIMED | COLUMN_DETAIL, "Its part without a CPU.") \
    X(usual_s, SECONDS, COLUMN_TIMED | COLUMN_FINE | COLUMN_DETAIL, "What 19 in 20 of the thread's turns stay below.") \
    X(unfinished, TRUTH, COLUMN_DETAIL, "Whether it still went on at the end.") \
    X(stack, TEXT, COLUMN_PROSE | COLUMN_APART, "The calls around that function, outermost first.")
/* clang-format on */
DECLARE_ROW(StallRow);

DEFINE_TABLE(stalls, StallRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Stalls",
             .row = "[stall](services.md#stalls), the longest first",
             .order = {COLUMN(StallRow, stall_s)}, .top = 5);

static const char RUNNING[] = "running", RUNQUEUE[] = "runqueue";

static void add_row(Table *table, const View *view, const Stall *stall)
{
    const Thread *thread = AT(Thread, view->recording->threads, stall->thread);
    bool waits = stall->wait_s > stall->cpu_s;
    bool queues = stall_is_queueing(stall);
    const Resource *resource = waits && !queues ? view_resource_of(view, stall->wait) : NULL;
    const Location *cause = stall->cause ? view_location(view, stall->cause) : NULL;
    g_autofree char *stack = queues ? NULL : stack_text(view, stall->stack, stall->cause);
    ADD_ROW(StallRow, table, .start_s = (double)stall->start_ns / 1e9,
            .stall_s = (double)(stall->end_ns - stall->start_ns) / 1e9,
            .quality =
                quality_name(stall->is_rough || view->loss ? QUALITY_ESTIMATED : QUALITY_EXACT),
            .pid = thread->pid, .tid = thread->tid, .name = thread->name,
            .state = queues     ? RUNQUEUE
                     : resource ? resource_kind_names[resource->kind]
                                : RUNNING,
            .resource = resource ? resource->name : NULL,
            .function = cause ? view_function(view, cause)->name : NULL,
            .file = cause ? cause->file : NULL,
            .line = cause && cause->file ? (int64_t)cause->line : -1, .cpu_s = stall->cpu_s,
            .wait_s = view->loss ? NAN : stall->wait_s,
            .runqueue_s = view->loss ? NAN : stall->runqueue_s, .usual_s = stall->usual_s,
            .unfinished = stall->goes_on, .stack = stack);
}

static void fill(Report *report)
{
    if (report->view->options.only)
        return;
    Table *table = report_add(report, &stalls_table);
    g_autoptr(GArray) stalls = stalls_find(report->view);
    FOR_EACH (Stall, stall, stalls)
        add_row(table, report->view, stall);
    table_finish(table);
    table->in_summary = stalls->len > 0;
}

static void check(Report *report);

static const FindingRule stall_rule = {
    .kind = "stall",
    .when =
        "A thread that has come back to its wait for work {} times stays away for {} ms, of which "
        "{} ms, and {} times as long as usual, are not for lack of a CPU. If it only lacks a CPU, "
        "that takes {} ms.",
    .thresholds = {LEAST_TURNS, STALL_MS, OWN_STALL_MS, STALL_TIMES_USUAL, QUEUED_STALL_MS},
    .advice = "Do this work in small steps, or in a thread that answers no requests.",
    .table = &stalls_table,
    .place = PLACE_INCIDENT,
    .check = check};

static const double STEADY_TIMES = 1.5, STEADY_PCT = 25;

static const FindingRule slow_request = {
    .kind = "stall",
    .when = "The same, in a wait for a file that has {} times as much at stake in all, and {}% of "
            "the run. It ranks by its stake, as the finding on that file covers it.",
    .thresholds = {STEADY_TIMES, STEADY_PCT},
    .advice = "Wait for this in a thread that answers no requests, or for less long.",
    .table = &stalls_table,
    .place = PLACE_BY_STAKE};

static bool is_in(const StallRow *row, ResourceKind kind)
{
    return g_str_equal(row->state, resource_kind_names[kind]);
}

static bool waits_for_thread(const StallRow *row)
{
    return is_in(row, RESOURCE_LOCK) || is_in(row, RESOURCE_CONDITION);
}

/* Those who queue behind a stalled thread add nothing to its finding. */
static bool follows_another(const Table *table, const StallRow *row)
{
    enum { LONGEST_STALLS = 200 };
    for (unsigned i = 0; waits_for_thread(row) && i < MIN(table_rows(table), LONGEST_STALLS); i++) {
        const StallRow *other = ROW(StallRow, table, i);
        double shared_s = MIN(row->start_s + row->stall_s, other->start_s + other->stall_s) -
                          MAX(row->start_s, other->start_s);
        if (other->pid == row->pid && !waits_for_thread(other) && shared_s > row->stall_s / 2)
            return true;
    }
    return false;
}

static const char *remedy_for(const StallRow *row)
{
    if (g_str_equal(row->state, RUNNING))
        return stall_rule.advice;
    if (g_str_equal(row->state, RUNQUEUE))
        return "See what else ran then, and whether the cgroup has a CPU quota.";
    if (is_in(row, RESOURCE_STOP))
        return "See what sent the signal, or attached a debugger.";
    return waits_for_thread(row) ? "See what the thread that it waited for did meanwhile."
                                 : slow_request.advice;
}

static const char *doing(Report *report, const StallRow *row)
{
    if (g_str_equal(row->state, RUNQUEUE))
        return "ready but without a CPU";
    const char *what = g_str_equal(row->state, RUNNING) ? "running"
                       : is_in(row, RESOURCE_TIMER)     ? "sleeping"
                       : is_in(row, RESOURCE_STOP)
                           ? "stopped"
                           : report_printf(report, "waiting for %s", row->resource);
    g_autofree char *base = row->file ? g_path_get_basename(row->file) : NULL;
    return !row->function ? what
           : base         ? report_printf(report, "%s in %s (%s:%d)", what, row->function, base,
                                          (int)row->line)
                          : report_printf(report, "%s in %s", what, row->function);
}

/* The stalls of one cause. */
typedef struct {
    const StallRow *rows[3]; /* the longest */
    unsigned count;
    double total_s;
} Series;

static bool is_part_of_steady_wait(const Report *report, const Series *series)
{
    FOR_EACH_ROW (FileRow, file, report_find(report, &files_table))
        if (is_in(series->rows[0], RESOURCE_FILE) &&
            g_str_equal(file->path, series->rows[0]->resource))
            return file->at_stake_s >= series->total_s * STEADY_TIMES &&
                   percent(file->at_stake_s, report->view->run_s) >= STEADY_PCT;
    return false;
}

static void conclude(Report *report, const Series *series)
{
    const StallRow *row = series->rows[0];
    bool is_exact = g_str_equal(row->quality, quality_name(QUALITY_EXACT));
    const char *queued = row->runqueue_s > row->stall_s / 4 && !g_str_equal(row->state, RUNQUEUE)
                             ? report_printf(report, " For %s of that it had no CPU.",
                                             report_quantity(report, row->runqueue_s, "s"))
                             : "";
    const char *others =
        series->count == 1
            ? ""
            : report_printf(report, " There are %u such stalls, of %s in all.", series->count,
                            report_quantity(report, series->total_s, "s"));
    ADD_FINDING(report, is_part_of_steady_wait(report, series) ? &slow_request : &stall_rule,
                .evidence = {row, series->rows[1], series->rows[2]}, .function = row->function,
                .file = row->file, .line = (int)MAX(row->line, 0),
                .at_stake_s = MIN(series->total_s, report->view->run_s),
                .text = report_printf(report, "%s (%d) stalls for %s%s at %.3f s, %s.%s%s",
                                      row->name, (int)row->tid,
                                      row->unfinished ? "at least "
                                      : is_exact      ? ""
                                                      : "about ",
                                      report_quantity(report, row->stall_s, "s"), row->start_s,
                                      doing(report, row), queued, others),
                .advice = report_printf(report, "%s Look closer with --from %.3f --to %.3f.",
                                        remedy_for(row), floor(row->start_s * 1e3) / 1e3,
                                        ceil((row->start_s + row->stall_s) * 1e3) / 1e3));
}

static void check(Report *report)
{
    enum { MOST_FINDINGS = 3 };
    const Table *table = report_find(report, &stalls_table);
    g_auto(Grouping) causes = grouping_new(sizeof(Series));
    FOR_EACH_ROW (StallRow, row, table) {
        if (follows_another(table, row))
            continue;
        Series *series = GROUPING_ROW(Series, &causes, "%s\n%s", row->state, row->function ?: "");
        if (series->count < G_N_ELEMENTS(series->rows))
            series->rows[series->count] = row;
        series->count++;
        series->total_s += row->stall_s;
    }
    for (unsigned i = 0; i < MIN(causes.rows->len, MOST_FINDINGS); i++)
        conclude(report, AT(Series, causes.rows, i));
}

const Analysis stalls_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT | NEEDS_NO_REGION,
                                  .fill = fill,
                                  .tables = TABLES(&stalls_table),
                                  .rules = RULES(&stall_rule, &slow_request)};
