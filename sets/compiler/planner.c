#include "sets/compiler/planner.h"

#include "events/model/each.h"
#include "sets/compiler/fold.h"
#include "sets/compiler/schedule.h"

/* One core PMU's share of the work. Demand i is metric i; later ones are single events. */
typedef struct {
    GPtrArray *events;
    Schedule *schedule;
    GArray *first_counter; /* by group */
} Packing;

typedef struct {
    const Binding *binding;
    const Expander *expander;
    Plan *plan;
    GArray *packings;
    GHashTable *any_counter; /* Event -> one of its counters + 1 */
    unsigned groups;
    int metric; /* whose formula is being written, or -1 */
} Planner;

static unsigned index_of(GPtrArray *events, const Event *event)
{
    unsigned index;
    if (g_ptr_array_find(events, event, &index))
        return index;
    g_ptr_array_add(events, (gpointer)event);
    return events->len - 1;
}

static GArray *events_on(Packing *packing, const CorePmu *pmu, const Node *formula)
{
    GArray *indices = ARRAY_OF(unsigned);
    g_autoptr(GPtrArray) events = formula ? formula_events(formula) : g_ptr_array_new();
    FOR_EACH_PTR (Event, event, events) {
        if (event->kind != EVENT_CORE || event->pmu != pmu->name)
            continue;
        unsigned index = index_of(packing->events, event);
        g_array_append_val(indices, index);
        if (event->leader)
            index_of(packing->events, event->leader);
    }
    return indices;
}

static GPtrArray *gather_demands(const Binding *binding, Packing *packing, const CorePmu *pmu)
{
    GPtrArray *demands = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    FOR_EACH (BoundMetric, metric, binding->metrics)
        g_ptr_array_add(demands, events_on(packing, pmu, metric->formula));
    /* A threshold does not need its events in one group. */
    FOR_EACH (BoundMetric, metric, binding->metrics) {
        g_autoptr(GArray) indices = events_on(packing, pmu, metric->warn);
        FOR_EACH (unsigned, index, indices)
            g_ptr_array_add(demands, g_array_append_val(ARRAY_OF(unsigned), *index));
    }
    return demands;
}

static Schedule *schedule_demands(const Packing *packing, const GPtrArray *lists,
                                  const Capacity *capacity)
{
    g_autofree ScheduleEvent *events = g_new(ScheduleEvent, packing->events->len);
    for (unsigned i = 0; i < packing->events->len; i++) {
        const Event *event = packing->events->pdata[i];
        events[i] = (ScheduleEvent){
            event->constraint, event->leader ? (int)index_of(packing->events, event->leader) : -1};
    }
    g_autofree ScheduleDemand *demands = g_new(ScheduleDemand, lists->len);
    for (unsigned i = 0; i < lists->len; i++) {
        const GArray *list = lists->pdata[i];
        demands[i] = (ScheduleDemand){(const unsigned *)(void *)list->data, list->len};
    }
    return schedule_new(events, packing->events->len, demands, lists->len, capacity);
}

/* Tries each group on the PMU. If one never runs, fewer counters are free than was thought. */
static bool shrink_to_fit(const Packing *packing, Capacity *capacity)
{
    FOR_EACH_PTR (GArray, group, packing->schedule->groups) {
        g_autoptr(GPtrArray) events = g_ptr_array_new();
        unsigned general = 0;
        FOR_EACH (Seat, seat, group) {
            const Event *event = packing->events->pdata[seat->event];
            g_ptr_array_add(events, (gpointer)event);
            general += seat->kind == SEAT_GENERAL ? 1 + event->constraint.pair : 0;
        }
        if (events->len == 1 || probe_group_runs((const Event *const *)events->pdata, events->len))
            continue;
        if (general > 1 && general <= capacity->max_general) {
            capacity->max_general = general - 1;
            return true;
        }
        if (capacity->fixed) {
            capacity->fixed = 0;
            return true;
        }
    }
    return false;
}

static void add_counter(Planner *planner, const Event *event, int pass, const char *seat)
{
    unsigned index = plan_add_counter(planner->plan, event, planner->groups, pass, seat);
    if (!g_hash_table_contains(planner->any_counter, event))
        g_hash_table_insert(planner->any_counter, (gpointer)event, GUINT_TO_POINTER(index + 1));
}

static void pack(Planner *planner, const CorePmu *pmu, bool exact)
{
    Packing packing = {g_ptr_array_new(), NULL, ARRAY_OF(unsigned)};
    g_autoptr(GPtrArray) demands = gather_demands(planner->binding, &packing, pmu);
    Capacity capacity = pmu->capacity;
    do {
        schedule_free(packing.schedule);
        packing.schedule = schedule_demands(&packing, demands, &capacity);
    } while (planner->expander->prober && shrink_to_fit(&packing, &capacity));

    FOR_EACH_PTR (GArray, group, packing.schedule->groups) {
        int pass = exact ? (int)packing.first_counter->len : EVERY_PASS;
        planner->plan->passes = MAX((int)planner->plan->passes, pass + 1);
        g_array_append_val(packing.first_counter, planner->plan->counters->len);
        FOR_EACH (Seat, seat, group) {
            g_autofree char *name =
                g_strdup_printf("%s%u", seat->kind == SEAT_FIXED ? "fixed" : "", seat->counter);
            add_counter(planner, packing.events->pdata[seat->event], pass,
                        seat->kind == SEAT_NONE ? NULL : name);
        }
        planner->groups++;
    }
    g_array_append_val(planner->packings, packing);
}

static void add_own_group(const Node *node, void *data)
{
    Planner *planner = data;
    if (node->kind != NODE_EVENT || node->event->kind == EVENT_CORE ||
        g_hash_table_contains(planner->any_counter, node->event))
        return;
    add_counter(planner, node->event, EVERY_PASS, NULL);
    planner->groups++;
}

/* The event's counter in the group of the metric being written, else any; -1 if it has none. */
static int counter_of(const Planner *planner, const Event *event)
{
    FOR_EACH (Packing, packing, planner->packings) {
        int home = planner->metric < 0 ? -1 : packing->schedule->home[planner->metric];
        if (home < 0 || (unsigned)home >= packing->schedule->groups->len)
            continue;
        const GArray *group = packing->schedule->groups->pdata[home];
        for (unsigned i = 0; i < group->len; i++)
            if (packing->events->pdata[AT(Seat, group, i)->event] == event)
                return (int)(*AT(unsigned, packing->first_counter, home) + i);
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(planner->any_counter, event)) - 1;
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
        reason = reason_new("Turn the NMI watchdog off: sudo sysctl kernel.nmi_watchdog=0",
                            "no counter that can count %s is free", node->event->name);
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

static const char *compile(Planner *planner, const Node *formula)
{
    if (!formula)
        return NULL;
    g_autoptr(GString) text = g_string_new("");
    formula_write(text, formula, write_leaf, planner);
    return g_intern_string(text->str);
}

/* Whether the formula's events on some PMU are in different groups. */
static bool is_split(const Planner *planner, const Node *formula)
{
    g_autoptr(GPtrArray) events = formula_events(formula);
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL); /* PMU -> group + 1 */
    FOR_EACH_PTR (Event, event, events) {
        int counter = event->kind == EVENT_CORE ? counter_of(planner, event) : -1;
        if (counter < 0)
            continue;
        gpointer group = GUINT_TO_POINTER(AT(Counter, planner->plan->counters, counter)->group + 1);
        gpointer other = g_hash_table_lookup(groups, event->pmu);
        if (other && other != group)
            return true;
        g_hash_table_insert(groups, (gpointer)event->pmu, group);
    }
    return false;
}

static void add_metric(Planner *planner, const BoundMetric *bound)
{
    const Node *formula = bound->formula;
    if (is_split(planner, formula)) {
        const Reason *reason = reason_new(
            NULL,
            "its events do not fit one counter group, so they were counted at different times");
        formula = node_new(planner->expander->arena,
                           (Node){.kind = NODE_NEAR, .args = {formula}, .reason = reason});
    }
    PlannedMetric metric = bound->about;
    metric.formula = compile(planner, formula);
    metric.warn = compile(planner, bound->warn);
    g_array_append_val(planner->plan->metrics, metric);
}

/* A count that no metric needed is left out, not counted for its own sake. */
static void add_count(Planner *planner, const BoundMetric *bound)
{
    g_autoptr(GPtrArray) events = formula_events(bound->formula);
    FOR_EACH_PTR (Event, event, events)
        if (counter_of(planner, event) < 0)
            return;
    PlannedMetric count = bound->about;
    count.formula = compile(planner, bound->formula);
    g_array_append_val(planner->plan->counts, count);
}

static void clear_packing(gpointer data)
{
    Packing *packing = data;
    g_ptr_array_unref(packing->events);
    schedule_free(packing->schedule);
    g_array_unref(packing->first_counter);
}

Plan *plan_compile(const Binding *binding, const Expander *expander, bool exact)
{
    g_autoptr(GArray) packings = ARRAY_OF(Packing);
    g_array_set_clear_func(packings, clear_packing);
    g_autoptr(GHashTable) any_counter = g_hash_table_new(NULL, NULL);
    Planner planner = {binding, expander, plan_new(), packings, any_counter, 0, -1};
    if (expander->catalog->model)
        planner.plan->cpu_model = expander->catalog->model->name;

    FOR_EACH (CorePmu, pmu, expander->catalog->cores)
        pack(&planner, pmu, exact);
    FOR_EACH (BoundMetric, metric, binding->metrics) {
        formula_walk(metric->formula, add_own_group, &planner);
        if (metric->warn)
            formula_walk(metric->warn, add_own_group, &planner);
    }
    FOR_EACH (BoundMetric, count, binding->counts)
        add_count(&planner, count);
    for (planner.metric = 0; planner.metric < (int)binding->metrics->len; planner.metric++)
        add_metric(&planner, AT(BoundMetric, binding->metrics, planner.metric));
    return planner.plan;
}
