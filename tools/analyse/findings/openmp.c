/* Why the threads of parallel loops do not work. */
#include "tools/analyse/findings/diagnosis.h"

#include "tools/analyse/profile/loops.h"
#include "tools/report/grouping.h"

/* Below this, a loop's share of a loss may be the noise of sampling. */
static const double LOOP_PCT = 10;

static void check_loops(Report *report);

static const FindingRule imbalance = {
    .kind = "imbalance",
    .when =
        "Threads of OpenMP wait at barriers for others that have more work, asleep or spinning. "
        "Here and below, the loops that lose {}% of their time count together.",
    .thresholds = {LOOP_PCT},
    .advice = "Spread the iterations evenly: use schedule(dynamic) or schedule(guided), collapse "
              "nested loops, or split the work more finely.",
    .table = &parallel_loops_table,
    .place = PLACE_BY_STAKE,
    .check = check_loops};

static const FindingRule fine_grain = {
    .kind = "parallel-overhead",
    .when = "Threads of OpenMP have equal work, and lose their time inside the runtime or in brief "
            "waits at barriers.",
    .advice = "Give threads more work at a time: make an outer loop parallel, merge loops, or "
              "raise the chunk size.",
    .table = &parallel_loops_table,
    .place = PLACE_BY_STAKE};

static const FindingRule critical = {
    .kind = "lock-wait",
    .when =
        "Threads of OpenMP spin for `critical`, `ordered` or a lock, and no wait for a lock has "
        "been found.",
    .advice = "Do less in the critical section, or replace it with a reduction, an atomic update "
              "or a copy of the data for each thread.",
    .table = &parallel_loops_table,
    .place = PLACE_BY_STAKE};

static bool is_imbalanced(const LoopRow *loop)
{
    return loop->waits_long || loop->uneven_pct >= loop->imbalance_pct / 2;
}

static double lost_to_imbalance(const LoopRow *loop)
{
    return is_imbalanced(loop) ? loop->wall_s * loop->imbalance_pct / 100 : 0;
}

static double lost_to_overhead(const LoopRow *loop)
{
    return loop->runtime_s / loop->threads +
           (is_imbalanced(loop) ? 0 : loop->wall_s * loop->imbalance_pct / 100);
}

static double lost_to_locks(const LoopRow *loop)
{
    return loop->lock_s / loop->threads;
}

typedef struct {
    const LoopRow *worst;
    double worst_s, all_s;
} Losses;

/* Teams that run side by side, as those of several processes, do not add up. */
static Losses largest_losses(const Report *report, double (*lost_in)(const LoopRow *loop))
{
    g_auto(Grouping) leaders = grouping_new(sizeof(Losses));
    Losses largest = {0};
    FOR_EACH_ROW (LoopRow, loop, report_find(report, &parallel_loops_table)) {
        double seconds = lost_in(loop);
        if (!(seconds >= loop->wall_s * LOOP_PCT / 100))
            continue;
        Losses *losses = GROUPING_ROW(Losses, &leaders, "%d", (int)loop->tid);
        losses->worst = seconds > losses->worst_s ? loop : losses->worst;
        losses->worst_s = MAX(losses->worst_s, seconds);
        losses->all_s += seconds;
        largest = losses->all_s > largest.all_s ? *losses : largest;
    }
    return largest;
}

static Citation cite_loop(Losses losses)
{
    return cite_part(CITE(losses.worst), losses.worst_s, losses.all_s);
}

static const char *describe_imbalance(Report *report, const LoopRow *loop)
{
    const LoopThreadRow *most = NULL;
    FOR_EACH_ROW (LoopThreadRow, thread, report_find(report, &loop_threads_table))
        if (thread->leader_tid == loop->tid && thread->line == loop->line &&
            g_str_equal(thread->function, loop->function) &&
            (!most || thread->work_s > most->work_s))
            most = thread;
    double waiting_pct = percent(loop->barrier_s, loop->wall_s * loop->threads);
    if (!most || loop->uneven_pct < loop->imbalance_pct / 2)
        return report_printf(report,
                             "The %.0f threads of a parallel loop wait for each other in turn, for "
                             "%.0f%% of their time",
                             loop->threads, waiting_pct);
    return report_printf(report,
                         "One of the %.0f threads of a parallel loop has %.0f%% of the work, so "
                         "they wait at the barrier for %.0f%% of their time",
                         loop->threads, percent(most->work_s, loop->work_s), waiting_pct);
}

static void check_loops(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    Losses losses = largest_losses(report, lost_to_imbalance);
    if (losses.worst && is_significant(&diagnosis, losses.all_s)) {
        Citation cited = cite_loop(losses);
        cited.line = losses.worst->barrier_line > 0 ? losses.worst->barrier_line : cited.line;
        DIAGNOSE(&diagnosis, &imbalance, losses.all_s, cited,
                 .text = describe_imbalance(report, losses.worst));
    }
    losses = largest_losses(report, lost_to_overhead);
    if (losses.worst && is_significant(&diagnosis, losses.all_s)) {
        claim_system_time(&diagnosis, losses.all_s);
        DIAGNOSE(&diagnosis, &fine_grain, losses.all_s, cite_loop(losses),
                 .text = report_printf(
                     report, "Keeping the threads in step takes %.0f%% of a parallel loop's time",
                     percent(losses.worst_s, losses.worst->wall_s)));
    }
    losses = largest_losses(report, lost_to_locks);
    if (losses.worst && is_significant(&diagnosis, losses.all_s) &&
        !report_has_finding(report, &critical))
        DIAGNOSE(&diagnosis, &critical, losses.all_s, cite_loop(losses),
                 .text =
                     report_printf(report,
                                   "The threads of a parallel loop queue for a critical section "
                                   "or a lock for %.0f%% of their time",
                                   percent(losses.worst_s, losses.worst->wall_s)));
}

const Analysis openmp_rules_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                        .rules = RULES(&imbalance, &fine_grain, &critical)};
