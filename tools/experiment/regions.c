#include "tools/experiment/regions.h"

#include "events/base/each.h"
#include "tools/analyse/regions/values.h"

#include <math.h>
#include <string.h>

/* As the table `regions` names them. */
typedef enum { OWN_CALLS, OWN_REAL, OWN_CPU, OWN_PER_ITEM, OWN_P99, OWN_COUNT } OwnMetric;
static const char *const own_names[] = {"calls", "real_s", "cpu_s", "per_item_s", "p99_s", NULL};
static const char *const own_titles[] = {"Calls", "Real time", "CPU time", "Time per item",
                                         "99th percentile"};

typedef struct {
    const Recording *recording;
    const RegionNode *node;
    const char *name; /* of the region's own gauge */
    GArray *measures;
} Subject;

static bool is_metric(const Plan *plan, const char *name)
{
    FOR_EACH (PlannedMetric, metric, plan->metrics)
        if (g_str_equal(metric->name, name))
            return true;
    return g_strv_contains(own_names, name);
}

/* A path that ends like a metric gets a backslash, so that no two gauges have one name. */
static const char *gauge_name(const Plan *plan, const char *path)
{
    g_autoptr(GString) name = g_string_new(path);
    const char *colon = strrchr(path, ':');
    if (colon && is_metric(plan, colon + 1))
        g_string_insert_c(name, colon - path, '\\');
    return g_intern_string(g_string_prepend(name, REGION_GAUGE_PREFIX)->str);
}

static Value with_doubts(const Subject *subject, Value value)
{
    if (subject->node->sum.unfinished)
        value = value_degrade(
            value, QUALITY_ESTIMATED,
            reason_new("End each call of the region.", "calls that never ended are left out"));
    return regions_are_stale(subject->recording)
               ? value_degrade(value, QUALITY_ESTIMATED, reason_new(NULL, STALE_REGIONS))
               : value;
}

static void add_metric(const Subject *subject, Gauge metric, Value value, double divisor)
{
    g_autofree char *name = g_strconcat(subject->name, ":", metric.name, NULL);
    g_autofree char *title = g_strconcat(metric.title, " in ", subject->node->path, NULL);
    metric.name = g_intern_string(name);
    metric.title = g_intern_string(title);
    metric.kind = GAUGE_REGION_METRIC;
    g_array_append_val(subject->measures,
                       ((Measure){metric, with_doubts(subject, value), divisor}));
}

static Value cpu_time(const RegionNode *node)
{
    const RegionTotal *sum = &node->sum;
    double seconds = region_seconds(node, region_cpu_ns(node));
    if (isnan(seconds))
        return value_unavailable(
            reason_new(NULL, "a script's region has no CPU time fine enough to compare"));
    bool in_doubt = region_cpu_is_in_doubt(sum) || region_lacks_workers(sum) || sum->is_sampled ||
                    region_may_lack_children(sum) || (sum->in_script && sum->others_ns);
    return value_degrade(value_exact(seconds), in_doubt ? QUALITY_ESTIMATED : QUALITY_EXACT,
                         region_others_reason());
}

static void add_own_metrics(const Subject *subject)
{
    const RegionNode *node = subject->node;
    const RegionTotal *sum = &node->sum;
    enum { CALLS_FOR_HISTOGRAM = 100 };
    const Value values[] = {
        value_exact((double)sum->calls / node->runs),
        value_exact(region_seconds(node, (double)sum->real_ns)), cpu_time(node),
        value_exact((double)sum->real_ns / 1e9 / (double)sum->items),
        value_degrade(value_exact((double)sum->p99_ns / 1e9),
                      sum->calls < CALLS_FOR_HISTOGRAM ? QUALITY_EXACT : QUALITY_ESTIMATED,
                      reason_new(NULL, "it comes from a histogram, and is within 12.5%%"))};
    for (OwnMetric i = 0; i < OWN_COUNT; i++) {
        bool is_time = i != OWN_CALLS;
        if ((!is_time || !subject->recording->plan->simulated) && (i != OWN_PER_ITEM || sum->items))
            add_metric(subject,
                       (Gauge){.name = own_names[i],
                               .title = own_titles[i],
                               .unit = is_time ? "s" : "",
                               .better = is_time ? "lower" : NULL},
                       values[i], 0);
    }
}

/* Of several metrics with one name, only the first. */
static void add_set_metrics(const Subject *subject, const RegionValue *values)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (PlannedMetric, metric, subject->recording->plan->metrics) {
        const RegionValue *own = values++;
        if (g_hash_table_add(seen, (gpointer)metric->name) &&
            !g_strv_contains(own_names, metric->name))
            add_metric(subject,
                       (Gauge){.name = metric->name,
                               .title = metric->title,
                               .unit = metric->unit,
                               .better = metric->better},
                       own->value, own->divisor);
    }
}

static Value instructions_in(const Recording *recording, const RegionNode *node)
{
    const PlannedMetric *count = plan_count_named(recording->plan, "instructions");
    if (!count || !recording->region_readings->len)
        return value_unavailable(
            reason_new("Add -e instructions.", "its instructions were not counted"));
    Plan plan = *recording->plan;
    g_autoptr(GArray) only = g_array_append_vals(ARRAY_OF(PlannedMetric), count, 1);
    plan.metrics = only;
    Recording counted = *recording;
    counted.plan = &plan;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_ptr_array_add(nodes, (gpointer)node);
    g_autoptr(GArray) values = region_values_new(&counted, nodes);
    return AT(RegionValue, values, 0)->value;
}

static void add_time(const Subject *subject)
{
    bool simulated = subject->recording->plan->simulated;
    g_autofree char *title =
        g_strconcat(simulated ? "Instructions" : "Time", " in ", subject->node->path, NULL);
    Value value = subject->node->wall_ns;
    value.number = region_seconds(subject->node, value.number);
    Measure measure = {
        {subject->name, g_intern_string(title), simulated ? "" : "s", "lower", GAUGE_REGION},
        with_doubts(subject,
                    simulated ? instructions_in(subject->recording, subject->node) : value),
        0};
    g_array_append_val(subject->measures, measure);
}

static bool is_named(const GPtrArray *named, const char *gauge)
{
    FOR_EACH_PTR (char, name, named)
        if (g_str_has_prefix(name, gauge) && (!name[strlen(gauge)] || name[strlen(gauge)] == ':'))
            return true;
    return false;
}

static void measure_all(const Recording *recording, const GPtrArray *named, GArray *measures)
{
    g_autoptr(Report) report = report_new(recording);
    g_autoptr(GPtrArray) tree = region_tree_new(report), nodes = g_ptr_array_new();
    FOR_EACH_PTR (RegionNode, node, tree)
        if (node->sum.calls && (nodes->len < MOST_COMPARED_REGIONS ||
                                is_named(named, gauge_name(recording->plan, node->path))))
            g_ptr_array_add(nodes, node);
    g_autoptr(GArray) values = region_values_new(recording, nodes);
    for (unsigned i = 0; i < nodes->len; i++) {
        const RegionNode *node = nodes->pdata[i];
        Subject subject = {recording, node, gauge_name(recording->plan, node->path), measures};
        add_time(&subject);
        add_own_metrics(&subject);
        if (values && values->len)
            add_set_metrics(&subject, AT(RegionValue, values, i * recording->plan->metrics->len));
    }
}

void measure_regions(const Recording *recording, unsigned repeat, const GPtrArray *named,
                     GArray *measures)
{
    unsigned passes = recording->plan->passes, first = repeat * passes;
    if (!recording->region_totals->len || first + passes > recording->runs->len)
        return;
    /* The repeat as a recording of its own, with only the totals over all threads. */
    Recording part = *recording;
    g_autoptr(GArray) runs =
        g_array_append_vals(ARRAY_OF(Run), AT(Run, recording->runs, first), passes);
    part.runs = runs;
    g_autoptr(GArray) totals = part.region_totals = ARRAY_OF(RegionTotal);
    g_autoptr(GArray) readings = part.region_readings = ARRAY_OF(RegionReading);
    g_autofree unsigned *copies = g_new0(unsigned, recording->region_totals->len);
    for (unsigned i = 0; i < recording->region_totals->len; i++) {
        RegionTotal total = *AT(RegionTotal, recording->region_totals, i);
        total.run -= first;
        if (total.level == LEVEL_TOTAL && total.run < passes)
            copies[i] = g_array_append_val(totals, total)->len;
    }
    FOR_EACH (RegionReading, reading, recording->region_readings) {
        RegionReading copy = *reading;
        copy.total = copies[reading->total] - 1;
        if (copies[reading->total])
            g_array_append_val(readings, copy);
    }
    measure_all(&part, named, measures);
}

double regions_overhead_s(const Recording *recording)
{
    /* A process attaches the channel, and times its own timers. */
    static const double START_S = 300e-6;
    double seconds = recording->region_totals->len ? START_S : 0;
    FOR_EACH (RegionTotal, total, recording->region_totals)
        if (total->level == LEVEL_TOTAL && total->run == 0)
            seconds += (double)total->timer_ns / 1e9;
    return seconds;
}

bool may_need_region_counts(const char *name)
{
    const char *colon = strrchr(name, ':');
    return g_str_has_prefix(name, REGION_GAUGE_PREFIX) &&
           colon >= name + strlen(REGION_GAUGE_PREFIX) && colon[-1] != ':' && colon[-1] != '\\' &&
           !g_strv_contains(own_names, colon + 1);
}
