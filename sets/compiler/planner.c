#include "sets/compiler/planner.h"

#include "events/base/each.h"
#include "sets/compiler/fold.h"
#include "sets/compiler/passes.h"
#include "sets/compiler/simulated.h"

typedef struct {
    GPtrArray *arena;
    Plan *plan;
    GPtrArray *passes;
    GArray *pass_starts;     /* the first counter of each pass */
    GHashTable *demanded;    /* the Events that some metric needs */
    GHashTable *any_counter; /* Event -> one of its counters + 1 */
    GHashTable *chosen;      /* the same, for the formula being written */
    unsigned group_count;
} Planner;

static void add_counter(Planner *planner, const Event *event, int pass, const char *seat)
{
    unsigned index = plan_add_counter(planner->plan, event, planner->group_count, pass, seat);
    if (!g_hash_table_contains(planner->any_counter, event))
        g_hash_table_insert(planner->any_counter, (gpointer)event, GUINT_TO_POINTER(index + 1));
}

static void add_pass(Planner *planner, const GPtrArray *groups, int pass)
{
    g_array_append_val(planner->pass_starts, planner->plan->counters->len);
    planner->plan->passes = MAX((int)planner->plan->passes, pass + 1);
    FOR_EACH_PTR (Group, group, groups) {
        unsigned leader = planner->plan->counters->len;
        for (unsigned i = 0; i < group->events->len; i++) {
            const Event *event = group->events->pdata[i];
            add_counter(planner, event, pass, group->seats->pdata[i]);
            /* The kernel would otherwise give the free counters to other groups. */
            AT(Counter, planner->plan->counters, leader)->event.exclusive |=
                event->constraint.alone;
        }
        planner->group_count++;
    }
}

/* An event that is on no core PMU is a group by itself. */
static void demand_event(const Node *node, void *data)
{
    Planner *planner = data;
    if (node->kind != NODE_EVENT || !g_hash_table_add(planner->demanded, (gpointer)node->event) ||
        node->event->kind == EVENT_CORE)
        return;
    add_counter(planner, node->event, EVERY_PASS, NULL);
    planner->group_count++;
}

/* False if the formula's events are not counted together anywhere. */
static bool choose_counters(Planner *planner, const Node *formula)
{
    g_hash_table_remove_all(planner->chosen);
    int pass = passes_find(planner->passes, formula);
    const GPtrArray *groups = planner->passes->pdata[MAX(pass, 0)];
    g_autoptr(GPtrArray) homes = homes_of(formula, groups);
    unsigned next = *AT(unsigned, planner->pass_starts, MAX(pass, 0));
    FOR_EACH_PTR (Group, group, groups) {
        for (unsigned i = 0; g_ptr_array_find(homes, group, NULL) && i < group->events->len; i++)
            g_hash_table_insert(planner->chosen, group->events->pdata[i],
                                GUINT_TO_POINTER(next + i + 1));
        next += group->events->len;
    }
    return pass >= 0;
}

/* -1 if it has none. */
static int counter_of(const Planner *planner, const Event *event)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(planner->chosen, event)
                               ?: g_hash_table_lookup(planner->any_counter, event)) -
           1;
}

static const Reason *no_counter_reason(const Event *event)
{
    return reason_new("Turn the NMI watchdog off: sudo sysctl kernel.nmi_watchdog=0",
                      "no counter that can count %s is free", event->name);
}

static void write_leaf(GString *text, const Node *node, void *data)
{
    Planner *planner = data;
    const Reason *reason = node->reason;
    if (node->kind == NODE_EVENT) {
        int counter = counter_of(planner, node->event);
        if (counter >= 0) {
            g_string_append_printf(text, "$%d", counter);
            return;
        }
        reason = no_counter_reason(node->event);
    }
    if (node->kind == NODE_NEAR) {
        g_string_append(text, "near(");
        formula_write(text, node->args[0], write_leaf, data);
        g_string_append(text, ", ");
    } else {
        g_string_append(text, "unavailable(");
    }
    g_string_append_printf(text, "%u)", plan_reason_index(planner->plan, reason));
}

static const char *write_formula(Planner *planner, const Node *formula)
{
    if (!formula)
        return NULL;
    g_autoptr(GString) text = g_string_new("");
    formula_write(text, formula, write_leaf, planner);
    return g_intern_string(text->str);
}

static void add_metric(Planner *planner, const BoundMetric *bound, GArray *list)
{
    const Node *formula = bound->formula;
    if (!choose_counters(planner, formula)) {
        const Reason *reason = reason_new(
            NULL,
            "its events do not fit one counter group, so they were counted at different times");
        formula = node_new(planner->arena,
                           (Node){.kind = NODE_NEAR, .args = {formula}, .reason = reason});
    }
    PlannedMetric metric = bound->about;
    metric.formula = write_formula(planner, formula);
    metric.warn = write_formula(planner, bound->warn);
    metric.threshold = write_formula(planner, bound->threshold);
    g_array_append_val(list, metric);
}

/* A count that no metric needed is left out, not counted for its own sake. */
static bool is_needed(const Planner *planner, const Node *formula)
{
    g_autoptr(GPtrArray) events = formula_events(formula);
    FOR_EACH_PTR (Event, event, events)
        if (counter_of(planner, event) < 0 && !g_hash_table_contains(planner->demanded, event))
            return false;
    return true;
}

Plan *plan_compile(const Binding *binding, const Expander *expander, bool exact)
{
    g_autoptr(GPtrArray) groups = groups_form(binding, expander);
    g_autoptr(GPtrArray) passes = passes_deal(binding, groups, exact);
    g_autoptr(GArray) pass_starts = ARRAY_OF(unsigned);
    g_autoptr(GHashTable) demanded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) any_counter = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    Planner planner = {expander->arena, plan_new(),  passes, pass_starts,
                       demanded,        any_counter, chosen, 0};
    if (expander->catalog->model)
        planner.plan->cpu_model = expander->catalog->model->name;

    for (unsigned i = 0; i < passes->len; i++)
        add_pass(&planner, passes->pdata[i], exact ? (int)i : EVERY_PASS);
    FOR_EACH (BoundMetric, metric, binding->metrics) {
        formula_walk(metric->formula, demand_event, &planner);
        if (metric->warn)
            formula_walk(metric->warn, demand_event, &planner);
        if (metric->threshold)
            formula_walk(metric->threshold, demand_event, &planner);
    }
    FOR_EACH (BoundMetric, count, binding->counts)
        if (is_needed(&planner, count->formula))
            add_metric(&planner, count, planner.plan->counts);
    FOR_EACH (BoundMetric, metric, binding->metrics)
        add_metric(&planner, metric, planner.plan->metrics);
    if (expander->simulation) {
        planner.plan->cpu_model = expander->simulation->cpu_model;
        planner.plan->simulated = simulated_conditions(expander, planner.plan->counts);
    }
    return planner.plan;
}
