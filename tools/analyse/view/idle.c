#include "tools/analyse/view/idle.h"

#include "events/base/each.h"
#include "events/kernel/sockets.h"
#include "tools/report/grouping.h"

#include <string.h>

/* A dormant thread is there for half of the run, hardly runs, and waits for one thing. */
static const double DORMANT_CPU_PCT = 2, ONE_THING_PCT = 90;
/* A server's housekeeping grows with its load, and contends for the workers' locks. */
static const double HOUSEKEEPING_CPU_PCT = 10, HOUSEKEEPING_SLEEP_PCT = 50;

static bool awaits_clients(const View *view, unsigned wait)
{
    const char *call = AT(Wait, view->profile->waits, wait)->call ?: "";
    return g_strcmp0(view_resource_of(view, wait)->name, CLIENTS_NAME) == 0 ||
           g_str_has_prefix(call, "accept");
}

bool view_has_clients(const View *view)
{
    for (unsigned wait = 0; wait < view->profile->waits->len; wait++)
        if (awaits_clients(view, wait))
            return true;
    return false;
}

/* A database waits for its locks in the same call as for its work. */
static bool is_under_lock_call(const View *view, unsigned stack)
{
    enum { NEAR_FRAMES = 8 };
    for (int depth = 0; stack && depth < NEAR_FRAMES; depth++, stack = view_caller(view, stack)) {
        const char *name = view_function(view, view_location(view, stack))->name;
        if (strstr(name, "Lock") || strstr(name, "_lock"))
            return true;
    }
    return false;
}

static bool can_be_idle(const View *view, unsigned wait)
{
    ResourceKind kind = view_resource_of(view, wait)->kind;
    if (kind == RESOURCE_POLL)
        return !is_under_lock_call(view, AT(Wait, view->profile->waits, wait)->stack);
    return kind == RESOURCE_TIMER || kind >= RESOURCE_CONDITION;
}

static bool runs_below(const View *view, unsigned thread, double most_pct)
{
    const ThreadTimes *times = &view->threads[thread];
    return times->life_s >= view->run_s / 2 &&
           thread_running_s(times) < times->life_s * most_pct / 100;
}

typedef struct {
    double one_thing_s; /* its longest wait for one resource, of the kinds that can be idle */
    double sleep_s;     /* on timers, in a program that has clients */
    double other_s;     /* in all other waits that were seen, but those for locks */
    double stake_s;
    bool serves;
} Habit;

static Habit *find_habits(const View *view)
{
    Habit *habits = g_new0(Habit, view->recording->threads->len);
    g_autofree bool *idle = g_new(bool, view->profile->waits->len);
    g_autofree bool *serves = g_new(bool, view->profile->waits->len);
    bool has_clients = view_has_clients(view);
    for (unsigned wait = 0; wait < view->profile->waits->len; wait++) {
        idle[wait] = can_be_idle(view, wait);
        serves[wait] = awaits_clients(view, wait);
    }
    g_auto(Grouping) pairs = grouping_new(sizeof(double));
    FOR_EACH (Span, span, view->spans) {
        if (!span_is_wait(span) || !span->length_ns)
            continue;
        Habit *habit = &habits[span->thread];
        const WaitTimes *times = &view->waits[span->wait];
        habit->serves |= serves[span->wait];
        habit->stake_s +=
            times->wait_s > 0 ? span->length_ns / 1e9 * times->stake_s / times->wait_s : 0;
        ResourceKind kind = view_resource_of(view, span->wait)->kind;
        if (kind == RESOURCE_TIMER && has_clients)
            habit->sleep_s += span->length_ns / 1e9;
        else if (kind != RESOURCE_LOCK && kind != RESOURCE_UNKNOWN)
            habit->other_s += span->length_ns / 1e9;
        if (!idle[span->wait] || !runs_below(view, span->thread, DORMANT_CPU_PCT))
            continue;
        double *seconds = GROUPING_ROW(double, &pairs, "%u %u", span->thread,
                                       AT(Wait, view->profile->waits, span->wait)->resource);
        *seconds += span->length_ns / 1e9;
        habit->one_thing_s = MAX(habit->one_thing_s, *seconds);
    }
    return habits;
}

static bool is_dormant(const View *view, const Habit *habits, unsigned thread)
{
    const ThreadTimes *times = &view->threads[thread];
    const Habit *habit = &habits[thread];
    double own_s = times->life_s - times->state_s[STATE_LAT];
    if (habit->serves)
        return false;
    if (runs_below(view, thread, DORMANT_CPU_PCT) &&
        habit->one_thing_s >= own_s * ONE_THING_PCT / 100)
        return true;
    return runs_below(view, thread, HOUSEKEEPING_CPU_PCT) &&
           habit->sleep_s >= own_s * HOUSEKEEPING_SLEEP_PCT / 100 &&
           percent(habit->sleep_s, habit->sleep_s + habit->other_s) >= ONE_THING_PCT;
}

WaitRole *view_wait_roles(const View *view)
{
    unsigned count = view->profile->waits->len;
    g_autofree Habit *habits = find_habits(view);
    g_autofree double *dormant_s = g_new0(double, count);
    FOR_EACH (Span, span, view->spans)
        if (span_is_wait(span) && is_dormant(view, habits, span->thread))
            dormant_s[span->wait] += span->length_ns / 1e9;
    WaitRole *roles = g_new0(WaitRole, count);
    bool attached = view->recording->target_kind != TARGET_COMMAND;
    for (unsigned wait = 0; wait < count; wait++) {
        if (awaits_clients(view, wait))
            roles[wait] = WAIT_FOR_WORK;
        else if (dormant_s[wait] > view->waits[wait].wait_s * ONE_THING_PCT / 100 &&
                 can_be_idle(view, wait))
            roles[wait] = attached && view_resource_of(view, wait)->kind == RESOURCE_POLL
                              ? WAIT_FOR_WORK
                              : WAIT_IN_BACKGROUND;
    }
    return roles;
}

bool *view_idle_threads(const View *view)
{
    g_autofree Habit *habits = find_habits(view);
    bool *idle = g_new(bool, view->recording->threads->len);
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        idle[i] = is_dormant(view, habits, i) && habits[i].stake_s < view->run_s / 20;
    return idle;
}
