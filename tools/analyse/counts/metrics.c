#include "tools/analyse/counts/metrics.h"

#include "events/base/each.h"
#include "tools/analyse/counts/rollup.h"
#include "tools/report/analysis.h"

#include <inttypes.h>
#include <math.h>

DEFINE_TABLE(metrics, MetricRow, BASIS_COUNTS, ON_LOSS_QUALIFIED, .title = "Metrics",
             .row = "metric in each scope", .shape = SHAPE_METRICS, .merge = MERGE_SPREAD,
             .without = {COLUMN(MetricRow, time_s), COLUMN(MetricRow, interval_s),
                         COLUMN(MetricRow, event)});
DEFINE_TABLE(counts, MetricRow, BASIS_COUNTS, ON_LOSS_QUALIFIED, .title = "Counts",
             .row = "event in each scope", .shape = SHAPE_METRICS, .on_request = true,
             .without = {COLUMN(MetricRow, time_s), COLUMN(MetricRow, interval_s),
                         COLUMN(MetricRow, set), COLUMN(MetricRow, metric),
                         COLUMN(MetricRow, parent), COLUMN(MetricRow, closed)});
DEFINE_TABLE(intervals, MetricRow, BASIS_COUNTS, ON_LOSS_QUALIFIED, .title = "Intervals",
             .row = "metric in each scope and interval of `-I`", .shape = SHAPE_METRICS,
             .without = {COLUMN(MetricRow, event)});

/* clang-format off */
#define CounterRow_COLUMNS(X) \
    X(group, ID, 0, "Counters of one group are on the PMU together.") \
    X(pmu, TEXT, 0, "What counts it.") \
    X(quantity, TEXT, COLUMN_NAME, "The portable quantity that it stands for.") \
    X(vendor_event, TEXT, COLUMN_NAME, "The vendor's name for it if that is known, or else its spelling.") \
    X(type, COUNT, COLUMN_DETAIL, "The `type` of its `perf_event_attr`.") \
    X(config, TEXT, 0, "Its `config`, in hexadecimal.") \
    X(config1, TEXT, COLUMN_DETAIL, "Its `config1`.") \
    X(counter, TEXT, 0, "The hardware counter that it is expected on.") \
    X(mode, TEXT, COLUMN_DETAIL, "`user`, `kernel` or `all`.")
/* clang-format on */
DECLARE_ROW(CounterRow);
DEFINE_TABLE(plan, CounterRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Counter groups",
             .row = "counter");

const char *value_note(Value value)
{
    return value.user_only ? "user mode only; kernel mode needs root or perf_event_paranoid 1"
                           : NULL;
}

/* NaN unless it differs from `value`. */
static double as_counted(const Rollup *rollup, const Scope *scope, const Node *formula, Value value)
{
    Rollup unchecked = *rollup;
    unchecked.as_counted = true;
    if (g_hash_table_size(rollup->checked->tallies) == 0 || !value_available(value))
        return NAN;
    double counted = rollup_evaluate(&unchecked, scope, formula, true).value.number;
    return counted == value.number ? NAN : counted;
}

/* By metric. A threshold that cannot be judged closes nothing. */
static bool *closed_metrics(const Rollup *rollup, const GArray *metrics, GPtrArray *arena)
{
    bool *closed = g_new0(bool, metrics->len);
    for (unsigned i = 0; i < metrics->len; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, metrics, i);
        bool closes = closed[i];
        if (!closes && metric->threshold) {
            const Node *test = recorded_formula(arena, rollup->counts.plan, metric->threshold);
            closes =
                fabs(rollup_evaluate(rollup, rollup->scopes->pdata[0], test, true).value.number) <
                0.5;
        }
        for (unsigned below = i + 1; closes && below < metrics->len; below++) {
            const PlannedMetric *other = AT(PlannedMetric, metrics, below);
            closed[below] |= other->parent == metric->name && other->set == metric->set;
        }
    }
    return closed;
}

/* `end_s` is the interval's, if the rollup is of one. */
static void fill(Table *table, const Rollup *rollup, const GArray *metrics, double end_s)
{
    g_autoptr(GPtrArray) arena = arena_new();
    g_autoptr(GPtrArray) formulas = recorded_formulas(arena, rollup->counts.plan, metrics);
    g_autofree bool *closed = closed_metrics(rollup, metrics, arena);
    FOR_EACH_PTR (Scope, scope, rollup->scopes) {
        for (unsigned i = 0; i < metrics->len; i++) {
            const PlannedMetric *metric = AT(PlannedMetric, metrics, i);
            Spread spread =
                rollup_evaluate(rollup, scope, formulas->pdata[i], metric->can_be_negative);
            Value value = spread.value;
            const Reason *reason = value.reason ?: &(Reason){0};
            ADD_ROW(MetricRow, table, .time_s = end_s, .interval_s = rollup->interval_s,
                    .set = metric->set, .metric = metric->name, .event = metric->name,
                    .scope = level_names[scope->level], .id = scope->id, .value = value.number,
                    .unit = metric->unit, .quality = quality_name(value.quality),
                    .reason = reason->cause, .remedy = reason->remedy, .note = value_note(value),
                    .name = scope->name, .running_pct = spread.running_pct, .runs = spread.runs,
                    .min = spread.least, .max = spread.most, .stddev_pct = spread.stddev_pct,
                    .title = metric->title, .set_title = metric->set_title,
                    .parent = metric->parent, .closed = closed[i],
                    .as_counted = as_counted(rollup, scope, formulas->pdata[i], value));
        }
    }
}

static const FindingRule warn_rule = {
    .kind = "SET.METRIC",
    .when = "The `warn` formula of a [set](sets.md)'s metric holds "
            "for the total; with `-r`, in at least half the runs. In a profile, the warnings of "
            "`overview` on kernel time, switches and major faults are notes.",
    .advice = "The metric's own `advice`.",
    .table = &metrics_table};

/* A healthy server has much of these. A profile's own rules tell whether they cost run time. */
static bool is_judged_by_profile(const Report *report, const char *kind)
{
    static const char *const kinds[] = {"overview.system_pct", "overview.switches",
                                        "overview.major_faults", NULL};
    return report->view && g_strv_contains(kinds, kind);
}

static void judge(Report *report, const Rollup *rollup, const PlannedMetric *metric,
                  MetricRow *total)
{
    g_autoptr(GPtrArray) arena = arena_new();
    /* With -r, the mean of the rule is the share of runs in which it held. */
    Value holds = rollup_evaluate(rollup, rollup->scopes->pdata[0],
                                  recorded_formula(arena, rollup->counts.plan, metric->warn), true)
                      .value;
    if (!value_available(holds))
        total->warn_reason =
            report_printf(report, "its warn rule could not be judged: %s", holds.reason->cause);
    /* A simulated profile has a rule of its own, which also says where. */
    if (!(fabs(holds.number) >= 0.5) || (report->view && report->recording->plan->simulated))
        return;
    const char *kind = report_printf(report, "%s.%s", metric->set, metric->name);
    bool is_note = is_judged_by_profile(report, kind);
    ADD_FINDING(report, &warn_rule, .evidence = {total}, .kind = kind, .is_note = is_note,
                .text = report_printf(
                    report, "%s: %s%s.", metric->title,
                    g_str_equal(total->quality, quality_name(QUALITY_EXACT)) ? "" : "about ",
                    report_quantity(report, total->value, metric->unit)),
                .advice = is_note ? "The tables cpu_sites and wait_sites have the lines behind it."
                                  : metric->advice);
}

void analyse_metrics(Report *report)
{
    const Plan *plan = report->recording->plan;
    g_autoptr(Rollup) rollup = rollup_new(report->recording, WHOLE_RUNS);
    Table *metrics = report_add(report, &metrics_table);
    fill(metrics, rollup, plan->metrics, NAN);
    fill(report_add(report, &counts_table), rollup, plan->counts, NAN);
    analyse_plan(report, plan)->in_summary = false;
    /* The total's rows come first, one for each metric. */
    for (unsigned i = 0; i < plan->metrics->len; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, plan->metrics, i);
        if (metric->warn && !isnan(ROW(MetricRow, metrics, i)->value))
            judge(report, rollup, metric, ROW(MetricRow, metrics, i));
    }
}

const Analysis metrics_analysis = {.needs = NEEDS_WHOLE_RUN | NEEDS_NO_REGION,
                                   .fill = analyse_metrics,
                                   .tables = TABLES(&metrics_table, &counts_table, &plan_table),
                                   .rules = RULES(&warn_rule)};

static double total_of(const Table *table, const char *name, const char *unit)
{
    FOR_EACH_ROW (MetricRow, row, table)
        if (g_str_equal(row->scope, level_names[LEVEL_TOTAL]) && g_str_equal(row->metric, name) &&
            g_str_equal(row->unit, unit))
            return row->value;
    return NAN;
}

double counted_cpu_s(const Report *report)
{
    double seconds = total_of(report_find(report, &metrics_table), "cpu_time", "s");
    return isnan(seconds) ? total_of(report_find(report, &counts_table), "task-clock", "ns") / 1e9
                          : seconds;
}

double counted_user_s(const Report *report)
{
    return total_of(report_find(report, &counts_table), "proc/user_ns/", "ns") / 1e9;
}

void analyse_intervals(Report *report, unsigned first)
{
    const Recording *recording = report->recording;
    Table *table = report_add(report, &intervals_table);
    for (unsigned i = first; i < recording->intervals->len; i++) {
        g_autoptr(Rollup) rollup = rollup_new(recording, (int)i);
        fill(table, rollup, recording->plan->metrics,
             (double)AT(Interval, recording->intervals, i)->end_ns / 1e9);
    }
}

Table *analyse_interval_counts(Report *report, unsigned interval)
{
    Table *table = report_add(report, &counts_table);
    g_autoptr(Rollup) rollup = rollup_new(report->recording, (int)interval);
    fill(table, rollup, report->recording->plan->counts, NAN);
    return table;
}

static void add_all_intervals(Report *report)
{
    if (!report->recording->intervals->len)
        return;
    analyse_intervals(report, 0);
    report_find(report, &intervals_table)->in_summary = false;
}

const Analysis intervals_analysis = {.needs = NEEDS_WHOLE_RUN | NEEDS_NO_REGION,
                                     .fill = add_all_intervals,
                                     .tables = TABLES(&intervals_table)};

Table *analyse_plan(Report *report, const Plan *plan)
{
    Table *table = report_add(report, &plan_table);
    FOR_EACH (Counter, counter, plan->counters) {
        const Event *event = &counter->event;
        bool has_type = event_traits(event)->is_perf && event->type != G_MAXUINT32;
        bool has_code = has_type || event_traits(event)->needs_counter;
        ADD_ROW(CounterRow, table, .group = counter->group, .pmu = event->pmu,
                .quantity = event->quantity, .vendor_event = event->name,
                .type = has_type ? (double)event->type : NAN,
                .config = has_code ? report_printf(report, "0x%" PRIx64, event->config) : NULL,
                .config1 = has_code ? report_printf(report, "0x%" PRIx64, event->config1) : NULL,
                .counter = counter->seat,
                .mode = event->exclude_user     ? "kernel"
                        : event->exclude_kernel ? "user"
                                                : "all");
    }
    return table;
}
