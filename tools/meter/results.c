#include "tools/meter/results.h"

#include "events/base/each.h"
#include "events/base/lock.h"
#include "sets/evaluate/evaluate.h"

#include <math.h>

_Static_assert((int)PERFSET_SCALED == (int)QUALITY_SCALED &&
                   (int)PERFSET_UNAVAILABLE == (int)QUALITY_UNAVAILABLE,
               "a Quality is handed out as it is");

typedef struct {
    GArray *runs, *intervals;
    Rollup *rollup;
} Summary;

static Summary summary_of(const Metering *metering)
{
    Run run = {.elapsed_ns = metering->elapsed_ns};
    Summary summary = {g_array_append_val(ARRAY_OF(Run), run), ARRAY_OF(Interval), NULL};
    summary.rollup = rollup_of(&(Counts){.plan = metering->plan,
                                         .machine = metering->machine,
                                         .cpus = metering->target.cpus,
                                         .levels = metering->levels,
                                         .runs = summary.runs,
                                         .intervals = summary.intervals,
                                         .threads = metering->threads,
                                         .readings = metering->readings},
                               WHOLE_RUNS);
    return summary;
}

static void summary_clear(Summary *summary)
{
    rollup_free(summary->rollup);
    g_array_unref(summary->runs);
    g_array_unref(summary->intervals);
}

static bool can_be_negative(const Metering *metering, unsigned formula)
{
    const GArray *metrics = metering->plan->metrics;
    return formula < metrics->len && AT(PlannedMetric, metrics, formula)->can_be_negative;
}

static Value value_in(const Metering *metering, const Rollup *rollup, const Scope *scope,
                      unsigned index)
{
    const Node *formula = metering->formulas->pdata[index];
    if (!metering->has_run && formula->kind != NODE_UNAVAILABLE)
        return value_unavailable(reason_new("Start it first.", "the meter has not run yet"));
    return rollup_evaluate(rollup, scope, formula, can_be_negative(metering, index)).value;
}

/* Where each counter has one reading, a roll-up would only cost time and memory. */
static inline Value read_direct_leaf(const Node *node, void *data)
{
    static const Reason of_no_meter = {"a meter has no such figure", NULL};
    const Metering *metering = data;
    if (node->kind == NODE_ELAPSED)
        return value_exact((double)metering->elapsed_ns / 1e9);
    if (node->kind == NODE_CPUS)
        return value_exact(metering->target.cpus->len);
    if (node->kind != NODE_COUNTER)
        return value_unavailable(&of_no_meter);
    const Reading *reading = AT(Reading, metering->readings, node->counter);
    const Event *event = &AT(Counter, metering->plan->counters, node->counter)->event;
    if (reading->quality == QUALITY_EXACT && reading->running_ns == reading->enabled_ns &&
        !event->unproven)
        return (Value){.number = (double)reading->count * event->scale};
    Tally tally = {0};
    tally_add(&tally, reading);
    return tally_value(&tally, event);
}

static void put(Value value, unsigned index, double *values, perfset_quality *qualities)
{
    if (values)
        values[index] = value.number;
    if (qualities)
        qualities[index] = (perfset_quality)value.quality;
}

void metering_totals(const Metering *metering, unsigned first, unsigned count, double *values,
                     perfset_quality *qualities)
{
    if (metering_is_direct(metering) && metering->has_run) {
        for (unsigned i = 0; i < count; i++) {
            const Node *formula = metering->formulas->pdata[first + i];
            Value value = formula->kind == NODE_COUNTER
                              ? read_direct_leaf(formula, (void *)metering)
                              : formula_evaluate(formula, read_direct_leaf, (void *)metering);
            bool refused = value.number < 0 && !can_be_negative(metering, first + i);
            put(refused ? value_unavailable(NULL) : value, i, values, qualities);
        }
        return;
    }
    process_lock();
    Summary summary = summary_of(metering);
    for (unsigned i = 0; i < count; i++)
        put(value_in(metering, summary.rollup, summary.rollup->scopes->pdata[0], first + i), i,
            values, qualities);
    summary_clear(&summary);
    process_unlock();
}

/* Remedies are written for the command line, whose options a meter does not have. */
static const char *remedy_for_meter(const char *remedy)
{
    static const char *const changes[][2] = {
        {"--simulate models", "In a marked region, 'perfset stat --simulate' models"},
        {"--exact or fewer", "fewer"},
        {"or use --exact", "or use fewer sets"},
        {"Use --by package", "Read the total"},
        {"Measure a command, or use -p", "Measure a process"},
        {"Measure a command", "Measure this thread or process"},
        {"Use -a", "Measure all CPUs"},
        {"with --pin or -C", "with taskset"},
        {"See --view region_metrics", "Mark a region, and use 'perfset stat'"}};
    if (!remedy)
        return NULL;
    g_autoptr(GString) text = g_string_new(remedy);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        g_string_replace(text, changes[i][0], changes[i][1], 1);
    return g_intern_string(text->str);
}

static bool warning_holds(const Metering *metering, const Rollup *rollup, const char *warn)
{
    g_autoptr(GPtrArray) arena = arena_new();
    const Node *test = recorded_formula(arena, metering->plan, warn);
    return fabs(rollup_evaluate(rollup, rollup->scopes->pdata[0], test, true).value.number) >= 0.5;
}

static perfset_metric metric_in(const Metering *metering, const Rollup *rollup, const Scope *scope,
                                unsigned index)
{
    const PlannedMetric *planned = AT(PlannedMetric, metering->plan->metrics, index);
    Value value = value_in(metering, rollup, scope, index);
    const Reason *reason = value.reason ?: &(Reason){0};
    bool warns = scope->level == LEVEL_TOTAL && planned->warn && value_available(value) &&
                 warning_holds(metering, rollup, planned->warn);
    return (perfset_metric){.set = planned->set,
                            .name = planned->name,
                            .title = planned->title ?: planned->name,
                            .unit = planned->unit ?: "",
                            .scope = level_names[scope->level],
                            .thread_name = scope->level == LEVEL_THREAD ? scope->name ?: "" : NULL,
                            .reason = reason->cause,
                            .remedy = remedy_for_meter(reason->remedy),
                            .advice = warns ? planned->advice ?: "" : NULL,
                            .value = value.number,
                            .quality = (perfset_quality)value.quality,
                            .id = scope->id,
                            .user_only = value.user_only};
}

perfset_results *results_new(const Metering *metering)
{
    perfset_results *results = g_new0(perfset_results, 1);
    results->metrics = ARRAY_OF(perfset_metric);
    results->per_scope = metering->plan->metrics->len;
    results->elapsed_s = metering->has_run ? (double)metering->elapsed_ns / 1e9 : NAN;
    results->warnings = g_new0(char *, metering->warnings->len + 1);
    for (unsigned i = 0; i < metering->warnings->len; i++)
        results->warnings[i] = g_strdup(metering->warnings->pdata[i]);
    Summary summary = summary_of(metering);
    FOR_EACH_PTR (Scope, scope, summary.rollup->scopes) {
        for (unsigned i = 0; i < results->per_scope; i++) {
            perfset_metric metric = metric_in(metering, summary.rollup, scope, i);
            g_array_append_val(results->metrics, metric);
        }
    }
    summary_clear(&summary);
    return results;
}

void results_free(perfset_results *results)
{
    g_array_unref(results->metrics);
    g_strfreev(results->warnings);
    g_free(results->text);
    g_free(results);
}
