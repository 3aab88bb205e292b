#include "sets/compiler/planner.h"

#include "events/model/each.h"
#include "sets/compiler/fold.h"
#include "sets/compiler/schedule.h"

typedef struct {
    GPtrArray *events; /* of one core PMU, leader first */
    GPtrArray *seats;  /* for each, the name of its counter or NULL */
    bool in_a_pass;
} Group;

/* One core PMU's share of the work. */
typedef struct {
    const CorePmu *pmu;
    Capacity capacity;
    bool distrust_fixed; /* only events that need a fixed counter get one */
    GPtrArray *events;
    GPtrArray *tried_alone, *stuck; /* the stuck ones did not even run alone */
} Packing;

typedef struct {
    const Binding *binding;
    const Expander *expander;
    Plan *plan;
    GPtrArray *groups;
    GPtrArray *passes;       /* each a GPtrArray: the Groups of one run of the command */
    GArray *pass_starts;     /* the first counter of each pass */
    GHashTable *demanded;    /* the core Events that some metric needs */
    GHashTable *any_counter; /* Event -> one of its counters + 1 */
    GHashTable *chosen;      /* the same, for the formula being written */
    unsigned group_count;
} Planner;

static bool has(GPtrArray *list, const void *item)
{
    return g_ptr_array_find(list, item, NULL);
}

static unsigned index_of(GPtrArray *events, const Event *event)
{
    unsigned index;
    if (g_ptr_array_find(events, event, &index))
        return index;
    g_ptr_array_add(events, (gpointer)event);
    return events->len - 1;
}

static Group *add_group(GPtrArray *groups)
{
    Group group = {g_ptr_array_new(), g_ptr_array_new(), false};
    g_ptr_array_add(groups, g_memdup2(&group, sizeof group));
    return groups->pdata[groups->len - 1];
}

static void group_free(gpointer data)
{
    Group *group = data;
    g_ptr_array_unref(group->events);
    g_ptr_array_unref(group->seats);
    g_free(group);
}

static const char *group_pmu(const Group *group)
{
    return ((const Event *)group->events->pdata[0])->pmu;
}

static GArray *demand_of(const Planner *planner, Packing *packing, const Node *formula)
{
    GArray *indices = ARRAY_OF(unsigned);
    g_autoptr(GPtrArray) events = formula ? formula_events(formula) : g_ptr_array_new();
    FOR_EACH_PTR (Event, event, events) {
        if (event->kind != EVENT_CORE || event->pmu != packing->pmu->name ||
            has(packing->stuck, event))
            continue;
        g_hash_table_add(planner->demanded, event);
        unsigned index = index_of(packing->events, event);
        g_array_append_val(indices, index);
        if (event->leader)
            index_of(packing->events, event->leader);
    }
    return indices;
}

static Schedule *schedule_metrics(const Planner *planner, Packing *packing)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    FOR_EACH (BoundMetric, metric, planner->binding->metrics)
        g_ptr_array_add(lists, demand_of(planner, packing, metric->formula));
    /* A threshold does not need its events in one group. */
    FOR_EACH (BoundMetric, metric, planner->binding->metrics) {
        g_autoptr(GArray) indices = demand_of(planner, packing, metric->warn);
        FOR_EACH (unsigned, index, indices)
            g_ptr_array_add(lists, g_array_append_val(ARRAY_OF(unsigned), *index));
    }

    g_autofree ScheduleEvent *events = g_new(ScheduleEvent, packing->events->len);
    for (unsigned i = 0; i < packing->events->len; i++) {
        const Event *event = packing->events->pdata[i];
        events[i] = (ScheduleEvent){
            event->constraint, event->leader ? (int)index_of(packing->events, event->leader) : -1};
        if (packing->distrust_fixed && event->constraint.general)
            events[i].constraint.fixed = 0;
    }
    g_autofree ScheduleDemand *demands = g_new(ScheduleDemand, lists->len);
    for (unsigned i = 0; i < lists->len; i++) {
        const GArray *list = lists->pdata[i];
        demands[i] = (ScheduleDemand){(const unsigned *)(void *)list->data, list->len};
    }
    return schedule_new(events, packing->events->len, demands, lists->len, &packing->capacity);
}

static void add_with_leader(GPtrArray *events, const Event *event)
{
    if (event->leader)
        g_ptr_array_add(events, (gpointer)event->leader);
    g_ptr_array_add(events, (gpointer)event);
}

static bool runs(const GPtrArray *events)
{
    return probe_group_runs((const Event *const *)events->pdata, events->len);
}

static bool find_stuck(Packing *packing, const GPtrArray *events)
{
    unsigned before = packing->stuck->len;
    FOR_EACH_PTR (Event, event, events) {
        if (has(packing->tried_alone, event))
            continue;
        g_ptr_array_add(packing->tried_alone, event);
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        add_with_leader(alone, event);
        if (!runs(alone))
            g_ptr_array_add(packing->stuck, event);
    }
    return packing->stuck->len > before;
}

/* Tries each group on the PMU. True if one did not run, and the next schedule will differ. */
static bool learn_from_pmu(Packing *packing, const Schedule *schedule)
{
    FOR_EACH_PTR (GArray, group, schedule->groups) {
        g_autoptr(GPtrArray) events = g_ptr_array_new();
        unsigned general = 0;
        FOR_EACH (Seat, seat, group) {
            const Event *event = packing->events->pdata[seat->event];
            g_ptr_array_add(events, (gpointer)event);
            general += seat->kind == SEAT_GENERAL ? 1 + event->constraint.pair : 0;
        }
        if (events->len == 1 || runs(events))
            continue;
        if (find_stuck(packing, events))
            return true;
        if (general > 1) {
            packing->capacity.max_general = general - 1;
            return true;
        }
        if (!packing->distrust_fixed) {
            packing->distrust_fixed = true;
            packing->capacity = packing->pmu->capacity;
            return true;
        }
    }
    return false;
}

static const char *seat_name(const Seat *seat)
{
    g_autofree char *name =
        g_strdup_printf("%s%u", seat->kind == SEAT_FIXED ? "fixed" : "", seat->counter);
    return seat->kind == SEAT_NONE ? NULL : g_intern_string(name);
}

static void pack(Planner *planner, const CorePmu *pmu)
{
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    g_autoptr(GPtrArray) tried_alone = g_ptr_array_new();
    g_autoptr(GPtrArray) stuck = g_ptr_array_new();
    Packing packing = {pmu, pmu->capacity, false, events, tried_alone, stuck};
    g_autoptr(Schedule) schedule = NULL;
    do {
        schedule_free(schedule);
        schedule = schedule_metrics(planner, &packing);
    } while (planner->expander->prober && learn_from_pmu(&packing, schedule));

    FOR_EACH_PTR (GArray, seats, schedule->groups) {
        Group *group = add_group(planner->groups);
        FOR_EACH (Seat, seat, seats) {
            g_ptr_array_add(group->events, events->pdata[seat->event]);
            g_ptr_array_add(group->seats, (gpointer)seat_name(seat));
        }
    }
    /* Whoever is in the way may leave, so these are still opened, where they hold up no other. */
    FOR_EACH_PTR (Event, event, stuck) {
        Group *group = add_group(planner->groups);
        add_with_leader(group->events, event);
        g_ptr_array_set_size(group->seats, (int)group->events->len);
    }
}

static Group *group_with_all(const GPtrArray *groups, const GPtrArray *events, const char *pmu)
{
    FOR_EACH_PTR (Group, group, groups) {
        bool all = group_pmu(group) == pmu;
        FOR_EACH_PTR (Event, event, events)
            all &= event->kind != EVENT_CORE || event->pmu != pmu || has(group->events, event);
        if (all)
            return group;
    }
    return NULL;
}

/* Among `groups`, one for each PMU that holds all of the formula's events there, or else NULL. */
static GPtrArray *homes_of(const Node *formula, const GPtrArray *groups)
{
    g_autoptr(GPtrArray) events = formula_events(formula);
    GPtrArray *homes = g_ptr_array_new();
    FOR_EACH_PTR (Event, event, events) {
        if (event->kind != EVENT_CORE)
            continue;
        Group *home = group_with_all(groups, events, event->pmu);
        if (!has(homes, home))
            g_ptr_array_add(homes, home);
    }
    return homes;
}

/* The first pass that counts the formula's events together, or -1. */
static int pass_of(const Planner *planner, const Node *formula)
{
    for (unsigned i = 0; i < planner->passes->len; i++) {
        g_autoptr(GPtrArray) homes = homes_of(formula, planner->passes->pdata[i]);
        if (!has(homes, NULL))
            return (int)i;
    }
    return -1;
}

static GPtrArray *pass_with_room(Planner *planner, const GPtrArray *groups)
{
    FOR_EACH_PTR (GPtrArray, pass, planner->passes) {
        bool room = true;
        FOR_EACH_PTR (Group, present, pass)
            FOR_EACH_PTR (Group, group, groups)
                room &= present == group || group_pmu(present) != group_pmu(group);
        if (room)
            return pass;
    }
    g_ptr_array_add(planner->passes, g_ptr_array_new());
    return planner->passes->pdata[planner->passes->len - 1];
}

static void run_together(Planner *planner, const GPtrArray *groups)
{
    GPtrArray *pass = pass_with_room(planner, groups);
    FOR_EACH_PTR (Group, group, groups) {
        group->in_a_pass = true;
        if (!has(pass, group))
            g_ptr_array_add(pass, group);
    }
}

/*
 * A pass has at most one group of each PMU. A hybrid divides the work between its kinds of core
 * anew in each run, so a metric's groups on both must share a pass, even if that repeats one.
 */
static void deal_into_passes(Planner *planner)
{
    FOR_EACH (BoundMetric, metric, planner->binding->metrics) {
        g_autoptr(GPtrArray) homes = homes_of(metric->formula, planner->groups);
        if (!has(homes, NULL) && homes->len > 1 && pass_of(planner, metric->formula) < 0)
            run_together(planner, homes);
    }
    FOR_EACH_PTR (Group, group, planner->groups) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, group);
        if (!group->in_a_pass)
            run_together(planner, alone);
    }
}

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
        for (unsigned i = 0; i < group->events->len; i++)
            add_counter(planner, group->events->pdata[i], pass, group->seats->pdata[i]);
        planner->group_count++;
    }
}

static void add_own_group(const Node *node, void *data)
{
    Planner *planner = data;
    if (node->kind != NODE_EVENT || node->event->kind == EVENT_CORE ||
        g_hash_table_contains(planner->any_counter, node->event))
        return;
    add_counter(planner, node->event, EVERY_PASS, NULL);
    planner->group_count++;
}

/* False if the formula's events are not counted together anywhere. */
static bool choose_counters(Planner *planner, const Node *formula)
{
    g_hash_table_remove_all(planner->chosen);
    int pass = pass_of(planner, formula);
    const GPtrArray *groups = planner->passes->pdata[MAX(pass, 0)];
    g_autoptr(GPtrArray) homes = homes_of(formula, groups);
    unsigned next = *AT(unsigned, planner->pass_starts, MAX(pass, 0));
    FOR_EACH_PTR (Group, group, groups) {
        for (unsigned i = 0; has(homes, group) && i < group->events->len; i++)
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
        formula = node_new(planner->expander->arena,
                           (Node){.kind = NODE_NEAR, .args = {formula}, .reason = reason});
    }
    PlannedMetric metric = bound->about;
    metric.formula = write_formula(planner, formula);
    metric.warn = write_formula(planner, bound->warn);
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
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) pass_starts = ARRAY_OF(unsigned);
    g_autoptr(GHashTable) demanded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) any_counter = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    Planner planner = {binding,     expander, plan_new(),  groups, passes,
                       pass_starts, demanded, any_counter, chosen, 0};
    if (expander->catalog->model)
        planner.plan->cpu_model = expander->catalog->model->name;

    FOR_EACH (CorePmu, pmu, expander->catalog->cores)
        pack(&planner, pmu);
    if (exact && groups->len)
        deal_into_passes(&planner);
    else
        g_ptr_array_add(passes, g_ptr_array_ref(groups));
    for (unsigned i = 0; i < passes->len; i++)
        add_pass(&planner, passes->pdata[i], exact ? (int)i : EVERY_PASS);
    FOR_EACH (BoundMetric, metric, binding->metrics) {
        formula_walk(metric->formula, add_own_group, &planner);
        if (metric->warn)
            formula_walk(metric->warn, add_own_group, &planner);
    }
    FOR_EACH (BoundMetric, count, binding->counts)
        if (is_needed(&planner, count->formula))
            add_metric(&planner, count, planner.plan->counts);
    FOR_EACH (BoundMetric, metric, binding->metrics)
        add_metric(&planner, metric, planner.plan->metrics);
    return planner.plan;
}
