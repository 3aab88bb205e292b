#include "tools/analyse/regions/values.h"

#include "events/base/each.h"
#include "sets/evaluate/evaluate.h"

#include <math.h>

typedef struct {
    const Recording *recording;
    const GPtrArray *formulas;
    const unsigned *first; /* by total: its first reading */
} Evaluator;

/* Readings are in order of their total. */
static unsigned *first_readings(const Recording *recording)
{
    const GArray *readings = recording->region_readings;
    unsigned *first = g_new(unsigned, recording->region_totals->len + 1);
    for (unsigned total = 0, at = 0; total <= recording->region_totals->len; total++) {
        while (at < readings->len && AT(RegionReading, readings, at)->total < total)
            at++;
        first[total] = at;
    }
    return first;
}

static void degrade(Reading *reading, Quality quality, const Reason *reason)
{
    if (quality > reading->quality) {
        reading->quality = quality;
        reading->reason = reason;
    }
}

static Reading reading_of(const RegionReading *own, const RegionTotal *total, const Event *event,
                          bool of_process)
{
    Reading reading = {.counter = own->counter,
                       .cpu = -1,
                       .count = own->count,
                       .enabled_ns = own->enabled_ns,
                       .running_ns = own->running_ns,
                       .quality = own->quality,
                       .reason = own->reason};
    if (of_process && own->has_process_count) {
        reading.count = own->process_count;
        reading.enabled_ns = reading.running_ns = 0;
        reading.quality = QUALITY_ESTIMATED;
    } else if (of_process && own->reason == region_others_reason()) {
        degrade(&reading, QUALITY_UNAVAILABLE, own->reason);
    }
    /* Format version 2 was less strict about both. */
    if (event->kind == EVENT_PROC && !total->has_split &&
        (event->config == PROC_USER_NS || event->config == PROC_SYSTEM_NS))
        degrade(&reading, QUALITY_UNAVAILABLE, region_ticks_reason());
    if (region_lacks_workers(total))
        degrade(&reading, QUALITY_ESTIMATED, region_old_workers_reason());
    return reading;
}

/* A region is evaluated as a recording of its own, whose runs last as long as anyone was inside. */
static Rollup *rollup_for(const Evaluator *evaluator, const RegionNode *node, bool of_process,
                          GPtrArray *owned)
{
    const Recording *recording = evaluator->recording;
    unsigned passes = recording->plan->passes;
    bool all_runs = node->sum.level == LEVEL_TOTAL;
    unsigned base = all_runs ? 0 : node->sum.run / passes * passes;
    GArray *runs = g_array_set_size(ARRAY_OF(Run), all_runs ? recording->runs->len : passes);
    GArray *readings = ARRAY_OF(Reading), *none = ARRAY_OF(Thread);
    GArray *items = g_array_set_size(ARRAY_OF(uint64_t), runs->len);
    g_ptr_array_add(owned, items);
    g_ptr_array_add(owned, runs);
    g_ptr_array_add(owned, readings);
    g_ptr_array_add(owned, none);
    FOR_EACH (RegionPart, part, node->parts) {
        const RegionTotal *total = AT(RegionTotal, recording->region_totals, part->total);
        unsigned run = total->run - base;
        if (run >= runs->len)
            continue;
        for (unsigned i = evaluator->first[part->total]; i < evaluator->first[part->total + 1];
             i++) {
            const RegionReading *own = AT(RegionReading, recording->region_readings, i);
            const Event *event = &AT(Counter, recording->plan->counters, own->counter)->event;
            Reading reading = reading_of(own, total, event, of_process);
            reading.run = run;
            g_array_append_val(readings, reading);
        }
        *AT(uint64_t, items, run) += total->items;
        double wall_ns = value_available(part->wall_ns) ? part->wall_ns.number : 0;
        AT(Run, runs, run)->elapsed_ns = (uint64_t)fmin(wall_ns, 9e18);
    }
    Counts counts = {recording->plan, recording->machine, recording->cpus, 0, runs, none, none,
                     readings};
    Rollup *rollup = rollup_of(&counts, WHOLE_RUNS);
    rollup->items = items;
    return rollup;
}

typedef struct {
    const Plan *plan;
    bool uses_elapsed;
    bool lacks_kernel; /* for a counter that the threads' rusage cannot stand in for */
} Inputs;

static void note_input(const Node *node, void *data)
{
    Inputs *inputs = data;
    inputs->uses_elapsed |= node->kind == NODE_ELAPSED;
    if (node->kind != NODE_COUNTER)
        return;
    const Event *event = &AT(Counter, inputs->plan->counters, node->counter)->event;
    inputs->lacks_kernel |= event->user_only && event_account(event) < 0;
}

static Value evaluate(const Evaluator *evaluator, const RegionNode *node, const Rollup *rollup,
                      unsigned metric)
{
    const Plan *plan = evaluator->recording->plan;
    const Node *formula = evaluator->formulas->pdata[metric];
    if (!node->sum.calls)
        return value_unavailable(reason_new(NULL, "no %scall of the region was finished",
                                            node->sum.recursive_calls ? "outermost " : ""));
    Inputs inputs = {.plan = plan};
    formula_walk(formula, note_input, &inputs);
    if (inputs.uses_elapsed && !value_available(node->wall_ns))
        return node->wall_ns;
    Value value = rollup_evaluate(rollup, rollup->scopes->pdata[0], formula,
                                  AT(PlannedMetric, plan->metrics, metric)->can_be_negative)
                      .value;
    if (inputs.uses_elapsed)
        value = value_depend(value, node->wall_ns);
    value.user_only &= inputs.lacks_kernel || !node->sum.has_walls;
    if (value_available(value) && regions_are_stale(evaluator->recording)) {
        value.quality = QUALITY_ESTIMATED;
        value.reason = reason_new(NULL, STALE_REGIONS);
    }
    return value;
}

static void add_values(const Evaluator *evaluator, const RegionNode *node, GArray *values)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(Rollup) own = rollup_for(evaluator, node, false, owned);
    g_autoptr(Rollup) whole = node->sum.others_ns ? rollup_for(evaluator, node, true, owned) : NULL;
    for (unsigned i = 0; i < evaluator->formulas->len; i++) {
        RegionValue value = {evaluate(evaluator, node, own, i), NAN,
                             rollup_divisor(own, evaluator->formulas->pdata[i], 0)};
        if (whole && value.value.quality >= QUALITY_ESTIMATED) {
            double of_process = evaluate(evaluator, node, whole, i).number;
            if (value.value.reason == region_others_reason() || of_process != value.value.number)
                value.of_process = of_process;
        }
        g_array_append_val(values, value);
    }
}

GArray *region_values_new(const Recording *recording, const GPtrArray *nodes)
{
    if (recording->region_readings->len == 0)
        return NULL;
    g_autoptr(GPtrArray) arena = arena_new();
    g_autoptr(GPtrArray) formulas =
        recorded_formulas(arena, recording->plan, recording->plan->metrics);
    g_autofree unsigned *first = first_readings(recording);
    GArray *values = ARRAY_OF(RegionValue);
    FOR_EACH_PTR (RegionNode, node, nodes)
        add_values(&(Evaluator){recording, formulas, first}, node, values);
    return values;
}
