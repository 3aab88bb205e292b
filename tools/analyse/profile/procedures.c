#include "tools/analyse/profile/procedures.h"

#include "events/base/each.h"
#include "sets/evaluate/evaluate.h"
#include "tools/analyse/profile/attribution.h"

#include <math.h>
#include <string.h>

DEFINE_TABLE(
    procedures, ProcedureRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Procedures",
    .row = "function",
    .more = "With `-s` or `-e`, a column for each [metric](record.md#metrics-for-each-function).",
    .merge = MERGE_STACKS,
    .order = {COLUMN(ProcedureRow, self_pct), COLUMN(ProcedureRow, total_pct)}, .top = 12);

static GPtrArray *add_metric_columns(Report *report, Table *table, GPtrArray *arena)
{
    enum { SHOWN = 4 };
    const Plan *plan = report->recording->plan;
    GPtrArray *formulas = recorded_formulas(arena, plan, plan->metrics);
    unsigned shown = 0;
    for (unsigned i = 0; i < formulas->len; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, plan->metrics, i);
        bool detail =
            ((const Node *)formulas->pdata[i])->kind == NODE_UNAVAILABLE || shown++ >= SHOWN;
        table_add_metric_column(table, metric->set, metric->name, detail ? COLUMN_DETAIL : 0);
    }
    table_note(table, "Metrics are estimated from samples of each event, in the function itself.%s",
               shown > SHOWN ? " CSV and JSON have all of them." : "");
    return formulas;
}

static void add_up(const View *view, double *self_s, double *total_s)
{
    g_autofree unsigned *counted_for = g_new0(unsigned, view->profile->functions->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        if (view->stack_s[stack] == 0)
            continue;
        self_s[view_location(view, stack)->function] += view->stack_s[stack];
        for (unsigned frame = stack; frame; frame = view_caller(view, frame)) {
            unsigned function = view_location(view, frame)->function;
            if (counted_for[function] != stack) /* once, however deep it recurses */
                total_s[function] += view->stack_s[stack];
            counted_for[function] = stack;
        }
    }
}

static void note_own_cost(Table *table, const View *view)
{
    enum { NOTABLE_PCT = 2 };
    const Profile *profile = view->profile;
    g_autofree bool *measuring = g_new0(bool, profile->stacks->len);
    double seconds = 0;
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        const Function *function = view_function(view, view_location(view, stack));
        measuring[stack] =
            measuring[view_caller(view, stack)] ||
            (AT(CodeModule, profile->modules, function->module)->kind == CODE_KERNEL &&
             g_str_has_prefix(function->name + strspn(function->name, "_"), "perf_"));
        seconds += measuring[stack] ? view->stack_s[stack] : 0;
    }
    if (percent(seconds, view->cpu_s) >= NOTABLE_PCT)
        table_note(table,
                   "The kernel's perf_* functions, %.1f%% in all, are the cost of measuring.",
                   percent(seconds, view->cpu_s));
}

static unsigned innermost_function(const View *view, unsigned stack)
{
    return view_location(view, stack)->function;
}

void analyse_procedures(Report *report)
{
    const View *view = report->view;
    const Profile *profile = view->profile;
    g_autofree double *self_s = g_new0(double, profile->functions->len);
    g_autofree double *total_s = g_new0(double, profile->functions->len);
    add_up(view, self_s, total_s);

    Table *table = report_add(report, &procedures_table);
    g_autoptr(Attribution) attribution = attribution_new(view, innermost_function, self_s);
    g_autoptr(GPtrArray) arena = arena_new();
    g_autoptr(GPtrArray) formulas =
        attribution ? add_metric_columns(report, table, arena) : g_ptr_array_new();

    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *function = AT(Function, profile->functions, i);
        if (total_s[i] == 0 && !(attribution && attribution_has_counts(attribution, i)))
            continue;
        double whole = view->samples ? view->cpu_s : NAN;
        ProcedureRow *row = ADD_ROW(
            ProcedureRow, table, .function = function->name,
            .module = AT(CodeModule, profile->modules, function->module)->name,
            .self_pct = percent(self_s[i], whole), .total_pct = percent(total_s[i], whole),
            .self_s = view->samples ? self_s[i] : NAN, .total_s = view->samples ? total_s[i] : NAN,
            .system = view->is_system[function->module]);
        for (unsigned metric = 0; metric < formulas->len; metric++) {
            double number = attribution_evaluate(attribution, i, formulas->pdata[metric]).number;
            bool possible =
                number >= 0 ||
                AT(PlannedMetric, view->recording->plan->metrics, metric)->can_be_negative;
            row->more[metric] = cell_number(possible && view->loss != LOSS_GRAVE ? number : NAN);
        }
    }
    FOR_EACH (Gap, gap, view->gaps) {
        double share = percent(gap->seconds, view->cpu_s);
        ADD_ROW(ProcedureRow, table, .function = gap->name, .module = gap->module,
                .self_pct = share, .total_pct = share, .self_s = gap->seconds,
                .total_s = gap->seconds, .system = gap->system);
    }
    note_own_cost(table, view);
    table_finish(table);
}

const Analysis procedures_analysis = {
    .needs = NEEDS_PROFILE, .fill = analyse_procedures, .tables = TABLES(&procedures_table)};
