/* How evenly each metric, region and function is spread over the ranks. */
#include "tools/analyse/job/job-private.h"

#include "events/base/each.h"
#include "events/model/naming.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/regions/regions.h"
#include "tools/analyse/view/mpi.h"

#include <math.h>

typedef struct {
    const char *path; /* of a region, or NULL */
    const char *set, *metric, *unit;
    Balance values;
    const char *rough_quality, *rough_reason; /* of a value that is not exact */
    const char *reason, *remedy;              /* of a rank without a value */
    const char *note;
    unsigned user_only; /* how many of the values leave out kernel mode */
} MetricBalance;

typedef struct {
    const char *path;
    double calls;
    Balance seconds;
} RegionBalance;

const char *const time_kind_names[] = {"cpu", "wait", "mpi"};

void job_balance_begin(Job *job)
{

    job->metrics = grouping_new(sizeof(MetricBalance));
    job->region_metrics = grouping_new(sizeof(MetricBalance));
    job->regions = grouping_new(sizeof(RegionBalance));
    job->functions = grouping_new(sizeof(FunctionBalance));
    report_add(job->report, &node_metrics_table);
}

static void balance_add(const Job *job, Balance *balance, double value)
{
    if (isnan(value))
        return;
    if (balance->count == 0 || value < balance->least) {
        balance->least = value;
        balance->least_at = job->ranks->len - 1;
    }
    if (balance->count == 0 || value > balance->most) {
        balance->most = value;
        balance->most_at = job->ranks->len - 1;
    }
    balance->sum += value;
    balance->count++;
}

static bool is_total(const char *scope)
{
    return g_str_equal(scope, level_names[LEVEL_TOTAL]);
}

/* `path` is that of its region, or NULL. */
static void add_metric(Job *job, Grouping *balances, const char *path, const MetricRow *row)
{
    MetricBalance *metric = GROUPING_ROW(MetricBalance, balances, "%s\n%s\n%s\n%s", path ?: "",
                                         row->set, row->metric, row->unit);
    metric->path = g_intern_string(path);
    metric->set = g_intern_string(row->set);
    metric->metric = g_intern_string(row->metric);
    metric->unit = g_intern_string(row->unit);
    if (row->note && !isnan(row->value)) {
        metric->note = g_intern_string(row->note);
        metric->user_only++;
    }
    balance_add(job, &metric->values, row->value);
    if (isnan(row->value)) {
        metric->reason = g_intern_string(row->reason);
        metric->remedy = g_intern_string(row->remedy);
    } else if (!g_str_equal(row->quality, "exact") &&
               g_strcmp0(metric->rough_quality, "estimated") != 0) {
        metric->rough_quality = g_intern_string(row->quality);
        metric->rough_reason = g_intern_string(row->reason);
    }
}

static void add_metrics(Job *job, const Report *own)
{
    const Part *part = &AT(Rank, job->ranks, job->ranks->len - 1)->part;
    FOR_EACH_ROW (MetricRow, row, report_find(own, &metrics_table)) {
        if (!is_total(row->scope))
            break;
        add_metric(job, &job->metrics, NULL, row);
        ADD_ROW(RankMetricRow, report_find(job->report, &node_metrics_table), .rank = part->rank,
                .host = part->host, .set = row->set, .metric = row->metric, .value = row->value,
                .unit = row->unit, .quality = row->quality, .reason = row->reason,
                .remedy = row->remedy, .file = part->file, .note = row->note);
    }
    FOR_EACH_ROW (RegionMetricRow, row, report_find(own, &region_metrics_table)) {
        MetricRow metric =
            NEW_ROW(MetricRow, .set = row->set, .metric = row->metric, .value = row->value,
                    .unit = row->unit, .quality = row->quality, .reason = row->reason,
                    .remedy = row->remedy, .note = row->user_only ? "user mode only" : NULL);
        if (is_total(row->scope))
            add_metric(job, &job->region_metrics, row->path, &metric);
    }
}

static void add_regions(Job *job, const Report *own)
{
    FOR_EACH_ROW (RegionRow, row, report_find(own, &regions_table)) {
        if (!is_total(row->scope) || !g_str_equal(row->kind, "region"))
            continue;
        RegionBalance *region = GROUPING_ROW(RegionBalance, &job->regions, "%s", row->path);
        region->path = g_intern_string(row->path);
        region->calls += row->calls;
        balance_add(job, &region->seconds, isnan(row->wall_s) ? row->real_s : row->wall_s);
    }
}

/* One function of the source may be in several modules. */
static FunctionBalance *function_in(const Job *job, Grouping *functions, const char *name, int code,
                                    TimeKind kind)
{
    const Function *defined =
        code < 0 ? &(Function){0} : AT(Function, job->recording->profile->functions, code);
    FunctionBalance *function =
        GROUPING_ROW(FunctionBalance, functions, "%d %d %p %u %s", kind, defined->line ? -1 : code,
                     (const void *)defined->file, defined->line, name);
    function->function = name;
    function->kind = kind;
    function->code = code;
    return function;
}

/* Time goes to the MPI call, or else to the program's innermost function. */
static void charge(const Job *job, Grouping *functions, const View *view, unsigned stack,
                   unsigned entry, TimeKind kind, double seconds)
{
    if (!(seconds > 0) || !stack)
        return;
    Site site = view_site(view, stack);
    if (entry && !site.user && kind == TIME_WAIT) /* one of MPI's own threads is idle */
        return;
    const Function *function = entry ? NULL : view_function(view, site.user ?: site.callee);
    FunctionBalance *balance =
        function ? function_in(job, functions, function->symbol,
                               (int)job_profile_function(job->profile, view, function), kind)
                 : function_in(job, functions, mpi_call_name(view, entry), -1, TIME_MPI);
    balance->seconds.sum += seconds;
}

static void add_functions(Job *job, const View *view, const unsigned *entries)
{
    g_auto(Grouping) own = grouping_new(sizeof(FunctionBalance));
    job->timed++;
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        charge(job, &own, view, stack, entries[stack], TIME_CPU, view->stack_s[stack]);
    for (unsigned i = 0; i < view->profile->waits->len; i++) {
        unsigned stack = AT(Wait, view->profile->waits, i)->stack;
        charge(job, &own, view, stack, entries[stack], TIME_WAIT,
               entries[stack] ? view->waits[i].wait_s : view->waits[i].stake_s);
    }
    FOR_EACH (Gap, gap, view->gaps)
        function_in(job, &own, gap->name, -1, TIME_CPU)->seconds.sum += gap->seconds;
    FOR_EACH (FunctionBalance, function, own.rows)
        balance_add(
            job,
            &function_in(job, &job->functions, function->function, function->code, function->kind)
                 ->seconds,
            function->seconds.sum);
}

void job_balance_add(Job *job, const Report *own, const unsigned *mpi_entries)
{
    add_metrics(job, own);
    add_regions(job, own);
    if (own->view && own->view->loss != LOSS_GRAVE)
        add_functions(job, own->view, mpi_entries);
}

static Table *add_table(Job *job, const TableType *type, ColumnId max_file)
{
    Table *table = report_add(job->report, type);
    table_set_flags(table, max_file, job_file_flags(job));
    return table;
}

/* A balance, as its columns have it. */
typedef struct {
    double least, mean, most, imbalance_pct;
    int min_rank, max_rank;
    const char *max_file;
} Extremes;

#define RANK_COLUMNS(extremes)                                                  \
    .imbalance_pct = (extremes).imbalance_pct, .min_rank = (extremes).min_rank, \
    .max_rank = (extremes).max_rank, .max_file = (extremes).max_file
#define TIME_COLUMNS(extremes)                                                      \
    .min_s = (extremes).least, .mean_s = (extremes).mean, .max_s = (extremes).most, \
    RANK_COLUMNS(extremes)

/* Of `count` ranks, those that the balance has not seen have 0. */
static Extremes extremes_of(const Job *job, Balance balance, unsigned count)
{
    bool any = balance.count > 0, all = any && balance.count == count;
    double least = !any ? NAN : all ? balance.least : 0, most = any ? balance.most : NAN;
    double mean = any ? CLAMP(balance.sum / count, least, most) : NAN;
    double imbalance = !(least >= 0) ? NAN : most > 0 ? percent(most - mean, most) : 0;
    const Part *lowest = &AT(Rank, job->ranks, balance.least_at)->part,
               *highest = &AT(Rank, job->ranks, balance.most_at)->part;
    return (Extremes){least,
                      mean,
                      most,
                      imbalance,
                      all ? lowest->rank : -1,
                      any ? highest->rank : -1,
                      any ? highest->file : NULL};
}

static void append_metric(Job *job, Table *table, const MetricBalance *metric)
{
    unsigned count = metric->values.count;
    Extremes values = extremes_of(job, metric->values, count);
    ADD_ROW(MetricBalanceRow, table, .path = metric->path, .set = metric->set,
            .metric = metric->metric, .unit = metric->unit, .ranks = count,
            .quality = count ? metric->rough_quality ?: "exact" : "unavailable",
            .reason = metric->rough_reason ?: metric->reason, .remedy = metric->remedy,
            .note = metric->note, .min = values.least, .mean = values.mean, .max = values.most,
            RANK_COLUMNS(values));
    if (metric->note)
        table_note(table, "note (%s): %s.", metric->metric, metric->note);
}

static void note_unavailable(const Job *job, Table *table)
{
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    FOR_EACH (MetricBalance, metric, job->metrics.rows) {
        if (!metric->reason || !g_hash_table_add(noted, (gpointer)metric->reason))
            continue;
        g_autoptr(GString) names = g_string_new("");
        bool partly = false;
        FOR_EACH (MetricBalance, other, job->metrics.rows) {
            if (other->reason != metric->reason)
                continue;
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", other->metric);
            partly |= other->values.count > 0;
        }
        table_note(table, "unavailable%s (%s): %s.%s%s", partly ? " on some ranks" : "", names->str,
                   metric->reason, metric->remedy ? " " : "", metric->remedy ?: "");
    }
}

static void finish_metrics(Job *job)
{
    bool rough = false, partial = false;
    FOR_EACH (MetricBalance, metric, job->metrics.rows) {
        rough |= metric->rough_quality != NULL;
        partial |= metric->values.count && metric->values.count < job->ranks->len;
    }
    Table *table = add_table(job, &metric_balance_table, COLUMN(MetricBalanceRow, max_file));
    table_show(table, COLUMN(MetricBalanceRow, ranks), partial);
    table_show(table, COLUMN(MetricBalanceRow, quality), rough);
    FOR_EACH (MetricBalance, metric, job->metrics.rows)
        if (metric->values.count)
            append_metric(job, table, metric);
    table->top = table_rows(table);
    FOR_EACH (MetricBalance, metric, job->metrics.rows)
        if (!metric->values.count)
            append_metric(job, table, metric);
    if (table_rows(table))
        table_note(table,
                   "Imbalance is (max - mean) / max: what an even spread would take off the max.");
    note_unavailable(job, table);
}

static void finish_regions(Job *job)
{
    Table *table = add_table(job, &region_balance_table, COLUMN(TimeBalanceRow, max_file));
    FOR_EACH (RegionBalance, region, job->regions.rows) {
        Extremes seconds = extremes_of(job, region->seconds, region->seconds.count);
        ADD_ROW(TimeBalanceRow, table, .path = region->path, .ranks = region->seconds.count,
                .calls = region->calls, TIME_COLUMNS(seconds));
    }
    table_finish(table);
}

static void finish_region_metrics(Job *job)
{
    Table *table = add_table(job, &region_metric_balance_table, COLUMN(MetricBalanceRow, max_file));
    FOR_EACH (MetricBalance, metric, job->region_metrics.rows)
        append_metric(job, table, metric);
}

static void finish_functions(Job *job)
{

    Table *table = add_table(job, &function_balance_table, COLUMN(TimeBalanceRow, max_file));
    profile_name_apart(job->recording->profile);
    g_autofree const char **names = profile_names_across_modules(job->recording->profile);
    FOR_EACH (FunctionBalance, function, job->functions.rows) {
        function->function = function->code < 0 ? function->function : names[function->code];
        Extremes seconds = extremes_of(job, function->seconds, job->timed);
        ADD_ROW(TimeBalanceRow, table, .function = function->function,
                .kind = time_kind_names[function->kind], TIME_COLUMNS(seconds));
    }
    table_finish(table);
    table_note(table, "Estimated from stacks. A function's time includes its calls to the system.");
    if (job->timed < job->profiled)
        table_note(table, "Ranks that lost too many records are left out: %u of %u.",
                   job->profiled - job->timed, job->profiled);
}

/* A count of user mode and one of both modes are not the same quantity. */
static void refuse_mixed_modes(GArray *metrics)
{
    const Reason *mixed = reason_new("Measure all ranks as the same user.",
                                     "only some ranks were counted in kernel mode too");
    FOR_EACH (MetricBalance, metric, metrics)
        if (metric->user_only && metric->user_only < metric->values.count)
            *metric = (MetricBalance){.path = metric->path,
                                      .set = metric->set,
                                      .metric = metric->metric,
                                      .unit = metric->unit,
                                      .reason = mixed->cause,
                                      .remedy = mixed->remedy};
}

void job_balance_finish(Job *job)
{
    refuse_mixed_modes(job->metrics.rows);
    refuse_mixed_modes(job->region_metrics.rows);
    finish_metrics(job);
    finish_regions(job);
    finish_region_metrics(job);
    if (job->profiled)
        finish_functions(job);
}
