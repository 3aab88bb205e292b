#include "tools/analyse/profile/threads.h"

#include "events/base/each.h"
#include "events/model/imported.h"
#include "events/model/openmp.h"
#include "tools/analyse/view/storms.h"

#include <math.h>

DEFINE_TABLE(threads, ThreadRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Threads",
             .row = "thread",
             .more = "`usr_s` to `stp_s`: the time in each [state](waits.md#states). Only JSON and "
                     "CSV have them.",
             .order = {COLUMN(ThreadRow, active), COLUMN(ThreadRow, running_s)}, .top = 8);

#define MicrostateRow_COLUMNS(X) \
    X(tid, ID, 0, "The thread.") \
    X(name, TEXT, COLUMN_NAME, "Its name.")
DECLARE_ROW(MicrostateRow);
DEFINE_TABLE(microstates, MicrostateRow, BASIS_SWITCHES, ON_LOSS_MARKED,
             .title = "Microstates, in percent of each thread's life", .row = "thread",
             .more = "`USR` to `STP`: each [state](waits.md#states) in percent of its life.",
             .on_request = true, .for_people = true);

#define StateRow_COLUMNS(X)                                                                      \
    X(state, TEXT, 0, "The [state](waits.md#states).")                                           \
    X(meaning, TEXT, COLUMN_PROSE, "What a thread does in it.")                                  \
    X(total_s, SECONDS, 0, "The time in it, summed over threads.")                               \
    X(quality, TEXT, 0, "The [quality](stat.md#qualities) of that time, here and in `threads`.") \
    X(reason, TEXT, COLUMN_PROSE, "Why it is not exact.")                                        \
    X(remedy, TEXT, COLUMN_DETAIL, "What would help.")
DECLARE_ROW(StateRow);
DEFINE_TABLE(states, StateRow, BASIS_SWITCHES, ON_LOSS_QUALIFIED, .title = "States",
             .row = "state of a thread", .on_request = true);

static const char *const meanings[STATE_COUNT] = {
    "running user code",           "running in the kernel",
    "running in a page fault",     "waiting in a fault for code",
    "waiting in a fault for data", "waiting in a fault of the kernel's",
    "waiting for a lock",          "sleeping, or waiting for I/O",
    "runnable, waiting for a CPU", "stopped"};

typedef enum { WAITS_NONE, WAITS_EXPLAINED, WAITS_UNEXPLAINED } Knowledge;

static Knowledge knowledge_of_waits(const View *view)
{
    double all_s = 0, unknown_s = 0;
    for (unsigned wait = 0; wait < view->profile->waits->len; wait++) {
        all_s += view->waits[wait].wait_s;
        if (view_resource_of(view, wait)->kind == RESOURCE_UNKNOWN)
            unknown_s += view->waits[wait].wait_s;
    }
    if ((unknown_s > 0.9 * all_s && unknown_s > view->run_s / 10) ||
        profile_is_imported(view->profile))
        return WAITS_UNEXPLAINED;
    return all_s > 0 ? WAITS_EXPLAINED : WAITS_NONE;
}

static Value trust_in_imported(State state)
{
    if (state == STATE_SLP || state == STATE_LAT)
        return value_degrade(
            value_exact(0), QUALITY_ESTIMATED,
            reason_new(NULL,
                       "the wait for a CPU after a wake-up is in SLP, as are all other waits"));
    return value_unavailable(
        reason_new("Use 'perfset record'.", "perf's switches tell only whether a thread ran"));
}

/* How far a state's time can be trusted. */
static Value trust_in(const View *view, State state, Knowledge waits)
{
    const Sampling *sampling = &view->profile->sampling;
    const char *estimate = NULL;
    if (view->loss == LOSS_GRAVE)
        return value_unavailable(loss_reason(view->loss));
    if (state >= STATE_TRP && state <= STATE_KFL && !sampling->sees_faults)
        return value_unavailable(reason_new(NULL, "page faults could not be traced"));
    if (state == STATE_KFL && !sampling->sees_kernel)
        return value_unavailable(
            reason_new("Run as root.",
                       "this user may not see the kernel's faults, so they are in SYS and SLP"));
    if ((state == STATE_LCK || state == STATE_STP) && waits == WAITS_UNEXPLAINED)
        return value_unavailable(
            reason_new(NULL, "the causes of waits were not seen, so all of them are in SLP"));
    if (view->loss)
        return value_degrade(value_exact(0), QUALITY_ESTIMATED, loss_reason(view->loss));
    if (state <= STATE_SYS)
        estimate = view->cpu_trust.reason ? view->cpu_trust.reason->cause
                                          : "the time on a CPU is exact, and its split is sampled";
    else if (state == STATE_TRP)
        estimate = sampling->counts_faults
                       ? "some page faults were timed, and the others only counted"
                       : "only page faults are timed, without the entry to the kernel";
    else if (view_storms(view).storm_s > 0)
        estimate = state == STATE_LAT ? "it is the kernel's total, up to a thread's last look"
                                      : "threads switched so fast that the kernel's total of "
                                        "their waits is divided by what looks found";
    else if (state <= STATE_KFL && sampling->counts_faults && waits != WAITS_NONE)
        estimate = "a wait in a page fault that was not timed is in DFL or SLP";
    else if (state == STATE_LAT && view->wait_trust.reason && waits == WAITS_NONE)
        estimate = view->wait_trust.reason->cause;
    else if (waits != WAITS_NONE)
        estimate = state == STATE_LAT ? "a thread's last wake-ups may be missing"
                                      : "each wait is timed exactly, and its cause is sampled";
    return estimate
               ? value_degrade(value_exact(0), QUALITY_ESTIMATED, reason_new(NULL, "%s", estimate))
               : value_exact(0);
}

static void add_states(Report *report, const Value *trust)
{
    const View *view = report->view;
    Table *table = report_add(report, &states_table);
    for (State state = 0; state < STATE_COUNT; state++) {
        double total = trust[state].number;
        for (unsigned i = 0; i < view->recording->threads->len; i++)
            total += view->threads[i].state_s[state];
        const Reason *reason = trust[state].reason ?: &(Reason){0};
        ADD_ROW(StateRow, table, .state = state_names[state], .meaning = meanings[state],
                .total_s = total, .quality = quality_name(trust[state].quality),
                .reason = reason->cause, .remedy = reason->remedy);
    }
    if (view->switch_s + view->exit_s > view->cpu_s / 100)
        table_note(table, "Of SYS, %s are inside switches and %s inside exits.",
                   report_quantity(report, view->switch_s, "s"),
                   report_quantity(report, view->exit_s, "s"));
    if (view->unfollowed_s > 0)
        table_note(table, "Another %s on a CPU were not followed, and have no state.",
                   report_quantity(report, view->unfollowed_s, "s"));
}

static double sum_of(const double *state_s, State first, State last)
{
    double sum = 0;
    for (State state = first; state <= last; state++)
        sum += state_s[state];
    return sum;
}

/* By thread; NULL if the program has no OpenMP. */
static double *find_spinning(const View *view)
{
    if (!view->profile->openmp || !view->samples)
        return NULL;
    double *seconds = g_new0(double, view->recording->threads->len);
    FOR_EACH (Sample, sample, view->profile->samples)
        if (sample->stream == STREAM_CPU && openmp_is_waiting(view->profile, sample->stack) &&
            view_shows(view, sample->thread, sample->time_ns))
            seconds[sample->thread] += view_sample_s(view, sample);
    return seconds;
}

static void fill(Report *report)
{
    const View *view = report->view;
    Table *table = report_add(report, &threads_table);
    Table *shares = report_add(report, &microstates_table);
    const bool *idle = view->is_idle;
    unsigned active = view->unfollowed_s > 0;
    g_autofree double *spinning_s = find_spinning(view);
    Value trust[STATE_COUNT];
    Knowledge waits = knowledge_of_waits(view);
    bool knows_kernel = !profile_is_imported(view->profile);
    for (State state = 0; state < STATE_COUNT; state++) {
        g_autofree char *lower = g_ascii_strdown(state_names[state], -1);
        table_add_column(table, report_printf(report, "%s_s", lower), COLUMN_DETAIL);
        table_add_column(shares, state_names[state], 0);
        trust[state] = profile_is_imported(view->profile) ? trust_in_imported(state)
                                                          : trust_in(view, state, waits);
    }
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        const Thread *thread = AT(Thread, view->recording->threads, i);
        const ThreadTimes *times = &view->threads[i];
        if (times->life_s == 0)
            continue;
        /* The life is from the fork and the exit, so that it is a check on the states. */
        uint64_t start = MAX(thread->start_ns, view->options.from_ns);
        uint64_t end =
            thread->ended ? MIN(thread->end_ns, view->options.to_ns) : view->options.to_ns;
        ThreadRow *row = ADD_ROW(
            ThreadRow, table, .pid = thread->pid, .tid = thread->tid, .name = thread->name,
            .life_s = (end - MIN(start, end)) / 1e9 + times->added_s,
            .running_s = sum_of(times->state_s, STATE_USR, STATE_TRP),
            .waiting_s = times->state_s[STATE_LAT],
            .blocked_s =
                waits == WAITS_UNEXPLAINED ? NAN : sum_of(times->state_s, STATE_TFL, STATE_LCK),
            .sleeping_s = times->state_s[STATE_SLP] + times->state_s[STATE_STP],
            .start_s = start / 1e9, .end_s = end / 1e9,
            .switch_s = knows_kernel ? times->switch_s : NAN,
            .exit_s = knows_kernel ? times->exit_s : NAN, .active = !idle[i]);
        if (spinning_s)
            row->spinning_s = MIN(spinning_s[i], row->running_s);
        active += !idle[i];
        MicrostateRow *share =
            ADD_ROW(MicrostateRow, shares, .tid = thread->tid, .name = thread->name);
        for (State state = 0; state < STATE_COUNT; state++) {
            double seconds = value_available(trust[state]) ? times->state_s[state] : NAN;
            row->more[state] = cell_number(seconds);
            share->more[state] = cell_number(round(100 * seconds / times->life_s));
        }
    }
    if (view->unfollowed_s > 0)
        ADD_ROW(ThreadRow, table, .name = UNFOLLOWED_NAME, .running_s = view->unfollowed_s,
                .active = true);
    table->top = CLAMP(active, 1, table->top);
    table_finish(table);
    table_note(
        table,
        "Waiting is for a CPU; blocked is on a lock or a fault. Finer: --view microstates,states");
    add_states(report, trust);
}

const Analysis threads_analysis = {.needs = NEEDS_PROFILE,
                                   .fill = fill,
                                   .tables =
                                       TABLES(&threads_table, &microstates_table, &states_table)};
