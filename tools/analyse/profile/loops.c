#include "tools/analyse/profile/loops.h"

#include "events/base/each.h"
#include "tools/analyse/view/teams.h"

DEFINE_TABLE(parallel_loops, LoopRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Parallel loops",
             .row = "[parallel region of OpenMP](languages.md#openmp), and thread that starts it",
             .help = "It needs whole teams, and so is left out with `--thread` and `--region`.",
             .order = {COLUMN(LoopRow, wall_s)}, .top = 8);
DEFINE_TABLE(loop_threads, LoopThreadRow, BASIS_SAMPLES, ON_LOSS_MARKED,
             .title = "Parallel loops, by thread", .row = "thread of each of those",
             .on_request = true);

/* The run time that an even spread of the work would save. */
typedef struct {
    double all_s, uneven_s;
} Saving;

static Saving saving_of(const View *view, const Team *team, const Member *sum)
{
    double threads = member_seconds(sum) / team->wall_s, most_s = 0;
    FOR_EACH (Member, member, team->members)
        most_s = MAX(most_s, member->seconds[OMP_WORK]);
    /* Threads beyond the CPUs would only wait for those instead. */
    double cpus = MIN(threads, view->recording->cpus->len);
    double limit_s = MIN(sum->seconds[OMP_BARRIER] / threads,
                         team->wall_s - sum->seconds[OMP_WORK] / MAX(cpus, 1));
    /* While one thread waits for a CPU, all the others may have to wait for it. */
    double unexplained_s = (sum->seconds[OMP_BARRIER] - sum->queued_s * (threads - 1)) / threads;
    double uneven_s = MAX(MIN(most_s - sum->seconds[OMP_WORK] / MAX(threads, 1), limit_s), 0);
    return (Saving){MAX(MIN(unexplained_s, limit_s), uneven_s), uneven_s};
}

static int compare_walls(gconstpointer left, gconstpointer right)
{
    const Team *a = left, *b = right;
    return (a->wall_s < b->wall_s) - (a->wall_s > b->wall_s);
}

static void add_team(const View *view, const Team *team, Table *loops, Table *threads)
{
    const ParallelLoop *loop = AT(ParallelLoop, view->profile->openmp->loops, team->loop);
    const char *function = AT(Function, view->profile->functions, loop->function)->name;
    const Thread *leader = AT(Thread, view->recording->threads, team->leader);
    int64_t line = loop->line ? (int64_t)loop->line : -1;
    Member sum = {0};
    FOR_EACH (Member, member, team->members) {
        const double *seconds = member->seconds;
        ADD_ROW(LoopThreadRow, threads, .function = function, .file = loop->file, .line = line,
                .tid = AT(Thread, view->recording->threads, member->thread)->tid,
                .leader_tid = leader->tid, .work_s = seconds[OMP_WORK],
                .barrier_s = seconds[OMP_BARRIER], .lock_s = seconds[OMP_LOCK],
                .runtime_s = seconds[OMP_RUNTIME], .queued_s = member->delayed_s);
        for (OmpActivity activity = 0; activity < OMP_ACTIVITY_COUNT; activity++)
            sum.seconds[activity] += seconds[activity];
        sum.queued_s += member->queued_s;
        sum.delayed_s += member->delayed_s;
    }
    Saving saving = saving_of(view, team, &sum);
    bool is_inner = team->inner_barrier && team->inner_barrier->file == loop->file &&
                    team->inner_barrier_s >= sum.seconds[OMP_BARRIER] / 2;
    ADD_ROW(LoopRow, loops, .function = function, .file = loop->file, .line = line,
            .pid = leader->pid, .tid = leader->tid,
            .threads = MIN(ceil(member_seconds(&sum) / team->wall_s - 0.2), team->members->len),
            .wall_s = team->wall_s, .work_s = sum.seconds[OMP_WORK],
            .barrier_s = sum.seconds[OMP_BARRIER], .lock_s = sum.seconds[OMP_LOCK],
            .runtime_s = sum.seconds[OMP_RUNTIME], .queued_s = sum.delayed_s,
            .imbalance_pct = percent(saving.all_s, team->wall_s),
            .uneven_pct = percent(saving.uneven_s, team->wall_s), .waits_long = team->waits_long,
            .barrier_line = is_inner ? (int64_t)team->inner_barrier->line : -1);
}

static void fill(Report *report)
{
    const View *view = report->view;
    if (view->options.thread)
        return;
    g_autoptr(GArray) teams = view_teams(view);
    if (!teams->len)
        return;
    g_array_sort(teams, compare_walls);
    Table *loops = report_add(report, &parallel_loops_table);
    Table *threads = report_add(report, &loop_threads_table);
    FOR_EACH (Team, team, teams)
        add_team(view, team, loops, threads);
    table_finish(loops);
    table_note(loops,
               "Work and waits are summed over threads, and estimated from samples. Spinning "
               "counts as waiting. By thread: --view loop_threads");
}

const Analysis loops_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_REGION,
                                 .fill = fill,
                                 .tables = TABLES(&parallel_loops_table, &loop_threads_table)};
