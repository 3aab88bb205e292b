/* What the program waits for, other than files and CPUs: one rule for each kind of resource. */
#include "tools/analyse/findings/diagnosis.h"

#include "events/model/scripts.h"
#include "tools/analyse/findings/holders.h"
#include "tools/analyse/profile/summary.h"
#include "tools/analyse/view/idle.h"

static const double IDLE_PCT = 50;

typedef struct {
    FindingRule rule;
    ResourceKind resource;
    const char *text; /* if it ends in a space, the resource's name follows */
} WaitRule;

#define WAIT_RULE(kind_name, condition, remedy)                                                   \
    {                                                                                             \
        .kind = (kind_name), .when = (condition), .advice = (remedy), .table = &wait_sites_table, \
        .place = PLACE_BY_STAKE                                                                   \
    }

static const char OTHER_END[] =
    "The other end sets the pace. Speed it up, or do other work meanwhile.";

static const WaitRule lock_wait = {WAIT_RULE("lock-wait",
                                             "Threads queue for locks while CPUs are free.",
                                             "Hold it for less time: move I/O and computing "
                                             "outside it, or split the data under several locks."),
                                   RESOURCE_LOCK, "Threads queue for "};
static const WaitRule interpreter_wait = {
    WAIT_RULE(
        "interpreter-lock", "Python's threads queue for the interpreter lock while CPUs are free.",
        "Only one thread runs Python code at a time. Use processes "
        "(concurrent.futures.ProcessPoolExecutor), do the work in a library that releases the "
        "lock, such as NumPy, or run a free-threaded Python."),
    RESOURCE_LOCK, "Threads queue for "};
static const WaitRule timer_wait = {
    WAIT_RULE(
        "sleeping", "A thread is in a timed sleep, and nothing else runs.",
        "Wait for the event itself, with a condition or a blocking read, or shorten the sleep."),
    RESOURCE_TIMER, "The program sleeps with nothing else to do"};
static const WaitRule management_wait = {
    WAIT_RULE("file-management", "The program waits to open, close, rename or lock files.",
              "Keep files open, use fewer of them, and hold file locks briefly."),
    RESOURCE_MANAGEMENT, "The program waits to open, close, rename or lock files"};
static const WaitRule fault_wait = {
    WAIT_RULE("cache-misses", "Page faults wait for storage.",
              "Read mapped files ahead (madvise with MADV_WILLNEED), touch them in order, or add "
              "memory."),
    RESOURCE_FAULT, "Page faults wait for storage"};
static const WaitRule pipe_wait = {
    WAIT_RULE("pipe-wait", "Nothing runs while a thread waits for a pipe.", OTHER_END),
    RESOURCE_PIPE, "The program waits for "};
static const WaitRule socket_wait = {
    WAIT_RULE("socket-wait", "Nothing runs while a thread waits for a socket.",
              "Make fewer round trips, or have several requests under way at once."),
    RESOURCE_SOCKET, "The program waits for "};
static const WaitRule device_wait = {
    WAIT_RULE("device-wait", "Nothing runs while a thread waits for a terminal or another device.",
              OTHER_END),
    RESOURCE_DEVICE, "The program waits for "};
static const WaitRule poll_wait = {
    WAIT_RULE("event-wait", "Nothing runs while a thread waits in `poll`, `select` or `epoll`.",
              "If it should be busy, look at whatever sends them, and at the timeouts."),
    RESOURCE_POLL, "The program waits for events"};
static const WaitRule condition_wait = {
    WAIT_RULE("condition-wait", "Nothing runs, and nothing but a condition explains it.",
              "Signal the condition when there is work, instead of leaving it to a timeout."),
    RESOURCE_CONDITION, "No thread runs while one waits on "};
static const WaitRule stop_wait = {
    WAIT_RULE("stopped", "The program was stopped by a signal or a debugger.",
              "Measure it without the stop."),
    RESOURCE_STOP, "The program was stopped by a signal or a debugger"};

static const FindingRule *const rules[] = {
    &lock_wait.rule,  &interpreter_wait.rule, &timer_wait.rule,  &management_wait.rule,
    &fault_wait.rule, &pipe_wait.rule,        &socket_wait.rule, &device_wait.rule,
    &poll_wait.rule,  &condition_wait.rule,   &stop_wait.rule,   NULL};

static bool is_of_kind(const WaitSiteRow *site, const void *rule)
{
    const WaitRule *wait = rule;
    return g_str_equal(site->kind, resource_kind_names[wait->resource]) &&
           (g_strcmp0(site->resource, INTERPRETER_LOCK_NAME) == 0) == (wait == &interpreter_wait);
}

static void check(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    FOR_EACH_LISTED (FindingRule, rule, rules) {
        const WaitRule *wait = (const WaitRule *)rule;
        Citation cited;
        double stake = waits_where(&diagnosis, is_of_kind, wait, &cited);
        if (!is_significant(&diagnosis, stake))
            continue;
        if (wait->resource == RESOURCE_FAULT)
            stake += claim_system_time(&diagnosis, stake);
        const WaitSiteRow *site = cited.row;
        const BlockerRow *blocker = NULL;
        bool is_lock = wait->resource == RESOURCE_LOCK || wait == &management_wait;
        const char *holding = is_lock ? describe_holding(report, site, &blocker) : NULL;
        if (holding) {
            cited.is_told = true;
            if (cited.is_partial)
                holding = report_printf(report, "%s. Threads wait there and elsewhere", holding);
            DIAGNOSE(&diagnosis, rule, stake, cited, .text = holding, .evidence = {blocker},
                     .advice = wait == &management_wait ? lock_wait.rule.advice : NULL);
            continue;
        }
        bool is_variable = wait == &lock_wait && !strchr(site->resource, ' ');
        DIAGNOSE(&diagnosis, rule, stake, cited,
                 .text = report_printf(
                     report, "%s%s%s: %s", wait->text, is_variable ? "the lock " : "",
                     g_str_has_suffix(wait->text, " ") ? site->resource : "", site->service));
    }
}

static void check_idle(Report *report);

static const FindingRule idle = {
    .kind = "event-wait",
    .when = "For {}% of the run, nothing runs or is held up while a thread [waits for "
            "work](waits.md#idle-servers). Nothing is at stake.",
    .thresholds = {IDLE_PCT},
    .advice = "To see what limits it, record it under more load.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_idle};

static int key_of_idle(G_GNUC_UNUSED const View *view, const Span *span, const void *roles)
{
    return span_is_wait(span) && ((const WaitRole *)roles)[span->wait] == WAIT_FOR_WORK ? 0 : -1;
}

static void check_idle(Report *report)
{
    const View *view = report->view;
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    g_autofree WaitRole *roles = view_wait_roles(view);
    g_autofree double *waiting_s = view_coverage(view, 1, key_of_idle, roles);
    double idle_s = view->wait_s - view->runqueue_stake_s;
    FOR_EACH_ROW (WaitSiteRow, site, diagnosis.wait_sites)
        idle_s -= site->at_stake_s;
    double idle_pct = percent(MIN(idle_s, *waiting_s), view->run_s);
    if (idle_pct >= IDLE_PCT)
        ADD_FINDING(report, &idle, .evidence = {summary_of(report)}, .table = wait_sites_table.name,
                    .text = report_printf(
                        report, "The program is idle for %.0f%% of the run, waiting for %s.",
                        idle_pct, view_has_clients(view) ? "its clients" : "events"));
}

const Analysis idle_rule_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                     .rules = RULES(&idle)};

const Analysis wait_rules_analysis = {
    .needs = NEEDS_PROFILE | NEEDS_NO_MOMENT, .fill = check, .rules = rules};
