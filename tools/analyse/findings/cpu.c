/* Why CPU time is long in coming. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/base/each.h"
#include "events/model/fold.h"
#include "tools/analyse/findings/hot_code.h"
#include "tools/analyse/view/idle.h"
#include "tools/report/grouping.h"

/* Some waiting for a CPU is normal on a shared machine. */
static const double QUEUE_PCT = 25;
/* A wait for a CPU that another thread holds lasts a time slice; a wake-up is far shorter. */
static const double WAKEUP_MS = 0.2;

static const double FULL_PCT = 75;

static void check_shortage(Report *report);

static const FindingRule cpu_throttled = {
    .kind = "cpu-throttled",
    .when = "Waiting for a CPU stakes {}% of the run, and the cgroup's quota held the program back "
            "for a third of that.",
    .thresholds = {QUEUE_PCT},
    .advice = "Raise the cgroup's CPU quota (cpu.max, or the container's CPU limit), or run fewer "
              "threads.",
    .table = &threads_table,
    .place = PLACE_BY_STAKE,
    .check = check_shortage};

static const FindingRule wake_ups = {
    .kind = "wake-ups",
    .when = "The same stake without a quota, mostly in waits below {} ms: threads block very "
            "often, and not to wait for clients.",
    .thresholds = {WAKEUP_MS},
    .advice = "Block less often: pass work on in batches, or make larger requests.",
    .table = &threads_table,
    .place = PLACE_BY_STAKE};

static const FindingRule too_few_cpus = {
    .kind = "too-few-cpus",
    .when = "The same stake in longer waits, or without blocking: the program is kept to a part of "
            "the machine, or other programs have its CPUs. If none of its threads ran for half of "
            "that, the advice is only about the other programs.",
    .advice = "Allow more CPUs (check the program's affinity), or move other work off these CPUs.",
    .table = &threads_table,
    .place = PLACE_BY_STAKE};

static const FindingRule machine_full = {
    .kind = "too-few-cpus",
    .when = "The program itself uses {}% of the whole machine, and its threads wait for a CPU for "
            "{}% of the time in which they could run. Nothing is at stake on this machine.",
    .thresholds = {FULL_PCT, QUEUE_PCT},
    .advice = "It could use a machine with more CPUs. On this one, only less work makes it faster.",
    .table = &threads_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

static const char CROWDED_OUT_ADVICE[] =
    "Other work had its CPUs. Move that work away, let the program use other CPUs (check its "
    "affinity), or measure again when the machine is quiet.";

static int wants_cpu(G_GNUC_UNUSED const View *view, const Span *span,
                     G_GNUC_UNUSED const void *data)
{
    return state_is_running(span->state) || span->state == STATE_LAT ? 0 : -1;
}

/* The least time in which a thread was ready and none ran, so that the program was not in its own
 * way. Threads that the view leaves out may have run. */
static double crowded_out_s(const View *view)
{
    if (view->options.thread || view->options.process || view->options.region)
        return 0;
    g_autofree double *wanted_s = view_coverage(view, 1, wants_cpu, NULL);
    return MIN(*wanted_s - (view->run_s - view->wait_s), view->run_s - view->cpu_s);
}

/* Threads that seldom block have as brief waits if other work keeps preempting them. The bound is
 * wide, since a wait may be all wake-up, and then has no span. */
static bool is_mostly_wakeups(const View *view)
{
    enum { MOST_FOR_EACH_BLOCK = 10 };
    double brief_s = 0, briefs = 0, blocks = 0;
    FOR_EACH (Span, span, view->spans) {
        double parts = (double)span->length_ns / (double)MAX(span_part_ns(span), 1);
        if (span_is_wait(span))
            blocks += parts;
        if (span->state == STATE_LAT && (double)span_part_ns(span) < WAKEUP_MS * 1e6) {
            brief_s += span->length_ns / 1e9;
            briefs += parts;
        }
    }
    return brief_s > total_in(view, STATE_LAT) / 2 && briefs <= MOST_FOR_EACH_BLOCK * blocks;
}

/* The function, and the line, that wanted most of the CPU time. */
static Citation held_up(const Diagnosis *diagnosis)
{
    enum { MOST_PCT = 50 };
    HotCode hot = hottest_own_code(diagnosis);
    if (!hot.line || hot.function_pct < MOST_PCT)
        return (Citation){0};
    return hot.line->cpu_pct >= MOST_PCT
               ? CITE(hot.line)
               : (Citation){.row = hot.line, .function = hot.line->function};
}

/* By wait. A dormant thread's hold nothing up. */
static double *brief_waits(const View *view)
{
    g_autofree WaitRole *roles = view_wait_roles(view);
    double *brief_s = g_new0(double, view->profile->waits->len);
    FOR_EACH (Span, span, view->spans)
        if (span_is_wait(span) && roles[span->wait] != WAIT_IN_BACKGROUND &&
            (double)span_part_ns(span) < 10 * WAKEUP_MS * 1e6)
            brief_s[span->wait] += span->length_ns / 1e9;
    return brief_s;
}

/* A server that keeps up with its clients blocks between their requests, and cannot do otherwise.
 */
static bool wakes_for_work(const View *view)
{
    g_autofree double *brief_s = brief_waits(view);
    g_autofree WaitRole *roles = view_wait_roles(view);
    double lead_s = 0;
    for (unsigned i = 0; i < view->profile->waits->len; i++)
        if (view_resource_of(view, i)->kind != RESOURCE_UNKNOWN)
            lead_s += roles[i] == WAIT_FOR_WORK ? brief_s[i] : -brief_s[i];
    return lead_s > 0;
}

/* The line at which threads block briefly. The longest wait may well be an idle thread's. */
static Citation frequent_wait(const Diagnosis *diagnosis)
{
    const View *view = diagnosis->view;
    g_autofree double *brief_s = brief_waits(view);
    g_auto(Grouping) lines = grouping_new(sizeof(double));
    double seen_s = 0, most_s = 0;
    for (unsigned i = 0; i < view->profile->waits->len; i++) {
        const Location *user = view_site(view, AT(Wait, view->profile->waits, i)->stack).user;
        if (!user)
            continue;
        *GROUPING_ROW(double, &lines, "%s\n%u", view_function(view, user)->name, user->line) +=
            brief_s[i];
        seen_s += brief_s[i];
    }
    const WaitSiteRow *most = NULL;
    FOR_EACH_ROW (WaitSiteRow, site, diagnosis->wait_sites) {
        double seconds =
            *GROUPING_ROW(double, &lines, "%s\n%d", site->function ?: "", (int)MAX(site->line, 0));
        most = seconds > most_s ? site : most;
        most_s = MAX(most_s, seconds);
    }
    return cite_part(CITE(most), most_s, seen_s);
}

static void check_fullness(Report *report)
{
    const View *view = report->view;
    unsigned cpus = view->recording->machine->online->len;
    double queued_s = total_in(view, STATE_LAT);
    if (percent(view->cpu_s, view->run_s * cpus) >= FULL_PCT &&
        percent(queued_s, queued_s + view->cpu_s) >= QUEUE_PCT && !is_mostly_wakeups(view))
        ADD_FINDING(report, &machine_full, .evidence = {longest_in(report, STATE_LAT)},
                    .text = report_printf(report,
                                          "The program keeps %.1f of the machine's %u CPUs busy, "
                                          "and has work for %.1f.",
                                          view->cpu_s / view->run_s, cpus,
                                          (view->cpu_s + queued_s) / view->run_s));
}

static void check_shortage(Report *report)
{
    const View *view = report->view;
    double stake = view->runqueue_stake_s,
           throttled_s = view->profile->sampling.quota_throttled_ns / 1e9;
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    if (!is_significant(&diagnosis, stake * LEAST_STAKE_PCT / QUEUE_PCT)) {
        check_fullness(report);
        return;
    }
    /* The line says what was held up, but only the threads' states show the waiting. */
    const ThreadRow *thread = longest_in(report, STATE_LAT);
    double queued_s = total_in(view, STATE_LAT);
    if (throttled_s > stake / 3)
        DIAGNOSE(&diagnosis, &cpu_throttled, stake, held_up(&diagnosis),
                 .table = threads_table.name, .evidence = {thread},
                 .text = report_printf(report,
                                       "The cgroup's CPU quota held the program back for %.2f s",
                                       throttled_s));
    else if (is_mostly_wakeups(view) && wakes_for_work(view))
        return;
    else if (is_mostly_wakeups(view))
        DIAGNOSE(&diagnosis, &wake_ups, stake, frequent_wait(&diagnosis),
                 .table = threads_table.name, .evidence = {thread},
                 .text = report_printf(
                     report,
                     "Threads block so often that getting back on a CPU takes %.2f s in all",
                     queued_s));
    else
        DIAGNOSE(
            &diagnosis, &too_few_cpus, stake, held_up(&diagnosis), .table = threads_table.name,
            .evidence = {thread},
            .advice = crowded_out_s(view) > stake / 2 ? CROWDED_OUT_ADVICE : NULL,
            .text = report_printf(
                report,
                "Threads were ready for %.2f s without a CPU, while the program used %.1f of the "
                "%u that it started with",
                queued_s, view->cpu_s / view->run_s, view->recording->cpus->len));
}

const Analysis cpu_rules_analysis = {
    .needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
    .rules = RULES(&cpu_throttled, &wake_ups, &too_few_cpus, &machine_full)};
