#include "sets/evaluate/evaluate.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/pairkey.h"
#include "sets/compiler/fold.h"

#include <math.h>

typedef struct {
    const Rollup *rollup;
    const Scope *scope;
    unsigned first_run; /* of the repeat */
    int pass;           /* where the formula's hardware events were counted */
    double running_pct;
    bool beside_pmu; /* the formula has such events */
} Context;

/* An uncore count belongs to a row only if the row is made of whole packages. */
static bool holds_whole_packages(const Machine *machine, const Scope *scope)
{
    g_autoptr(GArray) packages = idlist_new();
    FOR_EACH (CpuPlace, place, machine->places)
        if (place->id[scope->level] == scope->id)
            idlist_add(packages, place->id[LEVEL_PACKAGE]);
    FOR_EACH (CpuPlace, place, machine->places)
        if (place->id[scope->level] != scope->id && idlist_has(packages, place->id[LEVEL_PACKAGE]))
            return false;
    return true;
}

static const Reason *why_no_breakdown(const Rollup *rollup, const Scope *scope, unsigned counter)
{
    const EventTraits *traits =
        event_traits(&AT(Counter, rollup->counts.plan->counters, counter)->event);
    bool of_tasks = 1 << scope->level & TASK_LEVELS;
    if (scope->level == LEVEL_TOTAL)
        return NULL;
    if (traits->of_packages && (of_tasks || !holds_whole_packages(rollup->counts.machine, scope)))
        return reason_new("Use --by package.", "it is counted for whole packages");
    if (of_tasks ? !traits->follows_tasks : !rollup->has_cpus[counter])
        return reason_new(NULL, "the kernel keeps only a total of this figure");
    return NULL;
}

static bool is_only_row(const Rollup *rollup, const Scope *scope, const Tally *counted)
{
    if (1 << scope->level & TASK_LEVELS)
        return rollup->rows[scope->level] == rollup->counts.runs->len &&
               counted->trust.quality == QUALITY_EXACT;
    return rollup->rows[scope->level] == 1;
}

/* What the rows together lack of the total may all belong to any one of them. */
static Value check_part(Value part, const Event *event, double counted, double total)
{
    enum { GRAVE_TOLERANCES = 20 };
    int field = event_account(event);
    double gap = fabs(total - counted);
    bool never_ran = field == PROC_CPU_NS && part.number == 0;
    if (field < 0 || never_ran || !(gap > account_tolerance(field, part.number)))
        return part;
    const Reason *reason =
        field == PROC_CPU_NS
            ? reason_new(NULL, "only the total has the CPU time of switches, execs and exits")
        : event->user_only
            ? reason_new("Run as root.",
                         "only the total has the faults that the kernel took for the program")
            : reason_new(NULL, "only the total has all that the kernel's accounting counted");
    if (total < counted)
        reason = reason_new(NULL, "the rows add up to more than the kernel's accounting has");
    bool grave =
        part.number == 0 || (gap > counted && gap > GRAVE_TOLERANCES * account_tolerance(field, 0));
    return value_degrade(part, grave && total > counted ? QUALITY_UNAVAILABLE : QUALITY_ESTIMATED,
                         reason);
}

/* `value` is what the counter itself gave for the scope. */
static Value check(const Context *context, gpointer key, const Event *event, Value value)
{
    const Rollup *rollup = context->rollup;
    const Tally *checked = g_hash_table_lookup(rollup->checked->tallies, key);
    const Tally *counted = g_hash_table_lookup(((Scope *)rollup->scopes->pdata[0])->tallies, key);
    /* A rate of hardware events needs the time in which those were counted. */
    if (!checked || !counted || rollup->as_counted ||
        (context->beside_pmu && event_is_clock(event)))
        return value;
    Value total = tally_value(checked, event);
    total.user_only = false;
    if (is_only_row(rollup, context->scope, counted))
        return total;
    return check_part(value, event, counted->sum, total.number);
}

static Value packages_of(const Machine *machine, const Scope *scope)
{
    if (!(1 << scope->level & CPU_LEVELS))
        return value_unavailable(reason_new(NULL, "the row is not one of CPUs"));
    g_autoptr(GArray) cpus = machine_cpus_of(machine, scope->level, scope->id);
    g_autoptr(GArray) packages = machine_ids_among(machine, LEVEL_PACKAGE, cpus);
    return value_exact(packages->len);
}

static Value items_of(const Rollup *rollup, unsigned run)
{
    if (rollup->items && *AT(uint64_t, rollup->items, run))
        return value_exact((double)*AT(uint64_t, rollup->items, run));
    return value_unavailable(
        rollup->items ? reason_new(NULL, "the region has counted no items")
                      : reason_new("See --view region_metrics.", "only a region has items"));
}

static Value read_leaf(const Node *node, void *data)
{
    Context *context = data;
    const Rollup *rollup = context->rollup;
    const Counts *counts = &rollup->counts;
    const Counter *counter =
        node->kind == NODE_COUNTER ? AT(Counter, counts->plan->counters, node->counter) : NULL;
    unsigned run =
        context->first_run + (counter && counter->pass >= 0 ? counter->pass : context->pass);
    if (node->kind == NODE_CPUS)
        return value_exact(context->scope->cpus);
    if (node->kind == NODE_PACKAGES)
        return packages_of(counts->machine, context->scope);
    if (run >= counts->runs->len)
        return value_unavailable(reason_new(NULL, "the rerun that counts it did not take place"));
    if (node->kind == NODE_ITEMS)
        return items_of(rollup, run);
    if (!counter)
        return value_exact(rollup->interval_s
                               ?: (double)AT(Run, counts->runs, run)->elapsed_ns / 1e9);

    const Scope *total = rollup->scopes->pdata[0];
    if (!g_hash_table_contains(total->tallies, pair_key(run, node->counter)) &&
        !counter->event.cpus)
        return value_unavailable(reason_new(NULL, "collection ended before the counter was read"));
    const Reason *reason = why_no_breakdown(rollup, context->scope, node->counter);
    if (reason)
        return value_unavailable(reason);
    const Tally *tally = g_hash_table_lookup(context->scope->tallies, pair_key(run, node->counter));
    /* A thread's id means nothing in another run. */
    if (!tally && 1 << context->scope->level & TASK_LEVELS && counts->runs->len > 1)
        return value_unavailable(reason_new(NULL, "it was counted in another run of the command"));
    if (tally && tally->enabled_ns)
        context->running_pct = fmin(context->running_pct,
                                    100.0 * (double)tally->running_ns / (double)tally->enabled_ns);
    /* Part was not measured, and the rest is no evidence that nothing happened. */
    Value value = tally && tally->failed && tally->sum == 0
                      ? value_unavailable(tally->trust.reason)
                      : tally_value(tally ?: &(Tally){0}, &counter->event);
    return check(context, pair_key(run, node->counter), &counter->event, value);
}

static void find_pass(const Node *node, void *data)
{
    Context *context = data;
    if (node->kind != NODE_COUNTER)
        return;
    const Counter *counter = AT(Counter, context->rollup->counts.plan->counters, node->counter);
    context->pass = MAX(context->pass, counter->pass);
    context->beside_pmu |= event_traits(&counter->event)->needs_counter;
}

static Value refuse_negative(Value value)
{
    if (!(value.number < 0))
        return value;
    if (value.quality == QUALITY_EXACT)
        return value_unavailable(
            reason_new("If it may be, give the metric 'signed = yes'.", "the result is negative"));
    return value_unavailable(
        reason_new("Run for longer, or use --exact.",
                   "the difference of scaled or estimated counts came out negative"));
}

Spread rollup_evaluate(const Rollup *rollup, const Scope *scope, const Node *formula,
                       bool can_be_negative)
{
    const Counts *counts = &rollup->counts;
    Context context = {rollup, scope, 0, 0, NAN, false};
    formula_walk(formula, find_pass, &context);
    Spread spread = {.least = NAN, .most = NAN, .stddev_pct = NAN};
    Value last = value_exact(0);
    double squares = 0;
    do {
        last = formula_evaluate(formula, read_leaf, &context);
        last = can_be_negative ? last : refuse_negative(last);
        if (!value_available(last))
            continue;
        /* Welford's running mean and variance. */
        double step = last.number - spread.value.number;
        spread.value = value_depend(spread.value, last);
        spread.value.number += step / ++spread.runs;
        squares += step * (last.number - spread.value.number);
        spread.least = fmin(spread.least, last.number);
        spread.most = fmax(spread.most, last.number);
    } while ((context.first_run += counts->plan->passes) < counts->runs->len);

    if (spread.runs == 0)
        spread.value = last;
    else if (spread.runs < context.first_run / counts->plan->passes &&
             !(1 << scope->level & TASK_LEVELS))
        spread.value =
            value_degrade(spread.value, QUALITY_ESTIMATED,
                          reason_new(NULL, "the mean of the runs in which it had a value"));
    if (spread.runs > 1)
        spread.stddev_pct =
            squares > 0 ? 100 * sqrt(squares / (spread.runs - 1)) / fabs(spread.value.number) : 0;
    spread.running_pct = context.running_pct;
    return spread;
}

Value rollup_evaluate_repeat(const Rollup *rollup, const Node *formula, bool can_be_negative,
                             unsigned repeat)
{
    Context context = {
        rollup, rollup->scopes->pdata[0], repeat * rollup->counts.plan->passes, 0, NAN, false};
    formula_walk(formula, find_pass, &context);
    Value value = formula_evaluate(formula, read_leaf, &context);
    return can_be_negative ? value : refuse_negative(value);
}

/* A region's items are the program's own unit of work, so they do not count. */
static void find_measured(const Node *node, void *found)
{
    *(bool *)found |= node->kind == NODE_COUNTER || node->kind == NODE_ELAPSED;
}

double rollup_divisor(const Rollup *rollup, const Node *formula, unsigned repeat)
{
    bool is_product = formula->kind == NODE_MULTIPLY || formula->kind == NODE_DIVIDE;
    double divisor = 0;
    for (int i = formula->kind == NODE_IF; i < 3 && formula->args[i] && (is_product || !divisor);
         i++) {
        bool divides = false;
        if (formula->kind == NODE_DIVIDE && i == 1)
            formula_walk(formula->args[i], find_measured, &divides);
        double part = divides
                          ? rollup_evaluate_repeat(rollup, formula->args[i], false, repeat).number
                          : rollup_divisor(rollup, formula->args[i], repeat);
        divisor = part > 0 ? part * (divisor ?: 1) : divisor;
    }
    return divisor;
}

const Node *recorded_formula(GPtrArray *arena, const Plan *plan, const char *text)
{
    return formula_parse_compiled(arena, text ?: "", plan->reasons, plan->counters->len, NULL)
               ?: node_unavailable(arena,
                                   reason_new(NULL, "its formula in the recording is damaged"));
}

GPtrArray *recorded_formulas(GPtrArray *arena, const Plan *plan, const GArray *metrics)
{
    GPtrArray *formulas = g_ptr_array_new();
    FOR_EACH (PlannedMetric, metric, metrics)
        g_ptr_array_add(formulas, (gpointer)recorded_formula(arena, plan, metric->formula));
    return formulas;
}
