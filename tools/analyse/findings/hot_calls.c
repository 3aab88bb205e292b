/* A hot loop that is spread over a few functions, such as a database's scan. */
#include "events/base/each.h"
#include "events/model/openmp.h"
#include "tools/analyse/findings/diagnosis.h"
#include "tools/analyse/findings/nameless.h"
#include "tools/analyse/profile/procedures.h"
#include "tools/analyse/view/path.h"

#include <stdlib.h>

static const double FEW_FUNCTIONS = 10, HOT_PCT = 60, RUN_PCT = 50;

static void check_calls(Report *report);

static const FindingRule hot_calls = {
    .kind = "own-code",
    .when = "No one function has that much, but up to {} of yours have {}% of CPU time and {}% of "
            "the run under one caller. The finding names the innermost such caller, unless it is "
            "`main` or the start of a thread.",
    .thresholds = {FEW_FUNCTIONS, HOT_PCT, RUN_PCT},
    .advice = "Have it called less often, or on less data, as with an index or a cache. 'perfset "
              "report --view callers,callees --function NAME' shows both sides of it.",
    .table = &procedures_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_calls};

static bool is_users(const View *view, unsigned stack)
{
    return stack && !view->is_system[view_function(view, view_location(view, stack))->module];
}

/* A thread's own function has everything under it, and so says nothing. */
static bool can_be_named(const View *view, unsigned stack)
{
    const Location *location = view_location(view, stack);
    const char *name = view_function(view, location)->name;
    return view_site(view, stack).user == location && !is_nameless(name) && !is_entry_point(name) &&
           (is_users(view, view_caller(view, stack)) ||
            openmp_of(view->profile, stack).activity == OMP_WORK);
}

typedef struct {
    double own_s;         /* in the user's code under it */
    unsigned depth;       /* of its innermost frame that can be named; 0 if it has none */
    unsigned counted_for; /* the stack */
} Caller;

static double own_time(const View *view, unsigned stack)
{
    return view->stack_s[stack] > 0 && is_users(view, stack) ? view->stack_s[stack] : 0;
}

/* The innermost function that has at least that much under it, or -1. */
static int innermost_with(const View *view, double least_s)
{
    const Profile *profile = view->profile;
    g_autofree Caller *callers = g_new0(Caller, profile->functions->len);
    g_autofree unsigned *depths = g_new0(unsigned, profile->stacks->len);
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        depths[stack] = depths[view_caller(view, stack)] + 1;
        double seconds = own_time(view, stack);
        for (unsigned frame = stack; frame && seconds > 0; frame = view_caller(view, frame)) {
            Caller *caller = &callers[view_location(view, frame)->function];
            caller->own_s += caller->counted_for == stack ? 0 : seconds;
            caller->counted_for = stack;
        }
    }
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        Caller *caller = &callers[view_location(view, stack)->function];
        if (caller->own_s >= least_s && !caller->depth && can_be_named(view, stack))
            caller->depth = depths[stack];
    }
    const Caller *best = NULL;
    for (const Caller *caller = callers; caller < callers + profile->functions->len; caller++)
        if (caller->depth && (!best || caller->own_s < best->own_s ||
                              (caller->own_s == best->own_s && caller->depth > best->depth)))
            best = caller;
    return best ? (int)(best - callers) : -1;
}

static int larger_first(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* By stack. */
static bool *stacks_under(const View *view, unsigned caller)
{
    bool *is_under = g_new0(bool, view->profile->stacks->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        is_under[stack] =
            is_under[view_caller(view, stack)] || view_location(view, stack)->function == caller;
    return is_under;
}

static bool is_marked(G_GNUC_UNUSED const View *view, unsigned stack, const void *marks)
{
    return ((const bool *)marks)[stack];
}

/* The time of the few hottest functions in those stacks. */
static double time_of_few(const View *view, const bool *is_under)
{
    const Profile *profile = view->profile;
    g_autofree double *self_s = g_new0(double, profile->functions->len);
    for (unsigned stack = 1; stack < profile->stacks->len; stack++)
        if (is_under[stack] && own_time(view, stack) > 0)
            self_s[view_own_line(view, stack)->function] += view->stack_s[stack];
    qsort(self_s, profile->functions->len, sizeof *self_s, larger_first);
    double seconds = 0;
    for (unsigned i = 0; i < profile->functions->len && i < FEW_FUNCTIONS; i++)
        seconds += self_s[i];
    return seconds;
}

static void check_calls(Report *report)
{
    const View *view = report->view;
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis) || view_is_blind(view) || !view->samples ||
        report_has_finding(report, &hot_calls))
        return;
    double least_s = view->cpu_s * HOT_PCT / 100;
    int caller = innermost_with(view, least_s);
    if (caller < 0)
        return;
    g_autofree bool *is_under = stacks_under(view, caller);
    double few_s = time_of_few(view, is_under);
    if (few_s < least_s ||
        few_s * view_stake_rate(view, is_marked, is_under) < view->run_s * RUN_PCT / 100)
        return;
    const Function *function = AT(Function, view->profile->functions, caller);
    const char *module = AT(CodeModule, view->profile->modules, function->module)->name;
    FOR_EACH_ROW (ProcedureRow, row, report_find(report, &procedures_table)) {
        if (!g_str_equal(row->function, function->name) || !g_str_equal(row->module, module))
            continue;
        Citation place = {.row = row,
                          .function = row->function,
                          .file = function->line ? function->file : NULL,
                          .line = function->line};
        DIAGNOSE(&diagnosis, &hot_calls,
                 view_cpu_stake(view, is_marked, is_under, view->cpu_s * row->total_pct / 100),
                 place,
                 .text = report_printf(
                     report, "%.0f%% of CPU time is spent in one function and what it calls",
                     row->total_pct));
        return;
    }
}

const Analysis hot_calls_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                     .rules = RULES(&hot_calls)};
