/* The tree of regions, with the time that each parent's children leave unexplained. */
#include "tools/analyse/regions/regions.h"

#include "events/base/each.h"
#include "tools/analyse/profile/summary.h"
#include "tools/analyse/regions/metrics.h"
#include "tools/analyse/regions/rules.h"
#include "tools/analyse/view/view.h"
#include "tools/report/quantity_text.h"

#include <math.h>

typedef struct {
    Table *table;
    const GPtrArray *nodes;
    const GArray *values; /* by node and metric, or NULL */
    unsigned metrics;
    Report *report;
    bool shows_modes; /* people do not see user and sys if no row has them */
    bool stale;
} Rows;

static double of_one_call(const RegionNode *node, uint64_t ns)
{
    return node->sum.calls ? (double)ns / 1e9 : NAN;
}

static double timers_within_ns(const RegionNode *node)
{
    double ns = (double)node->sum.timer_ns;
    FOR_EACH_PTR (RegionNode, child, node->children)
        ns += timers_within_ns(child);
    return ns;
}

static const char FEW_TICKS[] =
    "too few of the kernel's ticks fell into it to tell user from system time";

static const char OVERCHARGED[] =
    "the script waited for a command that had used CPU time before, such as a background job";
static const char WHEN_WAITED_FOR[] =
    "a command's CPU time counts where the script waits for it, whenever it was used, so that of a "
    "background job may be in the wrong row";

/* Why some of the row's figures are null, or NULL. */
static const char *why_missing(const RegionNode *node)
{
    const RegionTotal *sum = &node->sum;
    if (!sum->calls)
        return sum->recursive_calls ? "only recursive calls were finished, and their time and "
                                      "items belong to the outermost call, which was not"
                                    : "no call was finished";
    if (!region_cpu_was_read(sum))
        return "a script's CPU time is known only if one process begins and ends the region, and "
               "no job leaves it";
    if (region_is_overcharged(node, (double)sum->cpu_ns, sum->real_ns))
        return OVERCHARGED;
    if (isnan(region_parallelism(node)))
        return sum->in_script ? "a script's CPU time comes in steps of 10 ms, too coarse for this"
                              : "other threads' CPU time is known only to the kernel's tick, which "
                                "is too coarse for so short a region";
    return isnan(region_user_share(sum)) ? FEW_TICKS : NULL;
}

static const char *recursion_doubt(const RegionTotal *sum)
{
    return sum->calls && sum->recursive_calls && sum->unfinished
               ? "recursive calls within an unfinished call are counted, but their time and items "
                 "are not"
               : NULL;
}

/* Either may be NULL. */
static const char *both(const Rows *rows, const char *first, const char *second)
{
    return first && second ? report_printf(rows->report, "%s; %s", first, second) : first ?: second;
}

static void set_quality(const Rows *rows, const RegionNode *node, RegionRow *row, Quality quality,
                        const char *reason)
{
    /* As it was in format version 2. */
    if (node->sum.in_script && !node->sum.has_walls && !isnan(row->cpu_s)) {
        reason = both(rows, reason, WHEN_WAITED_FOR);
        table_note(rows->table, "In a script, %s.", WHEN_WAITED_FOR);
    }
    quality = rows->stale ? QUALITY_ESTIMATED : quality;
    row->quality = quality_name(node->sum.calls ? quality : QUALITY_UNAVAILABLE);
    row->reason = both(rows, reason, rows->stale ? STALE_REGIONS : NULL);
}

/* Why its CPU time is an estimate, or NULL. */
static const char *cpu_doubt(const RegionTotal *sum)
{
    if (region_lacks_workers(sum))
        return region_old_workers_reason()->cause;
    if (sum->in_script && sum->others_ns)
        return "the script had jobs in the background as it began, and the CPU time that they used "
               "meanwhile is included";
    if (region_cpu_is_in_doubt(sum))
        return "other threads ran meanwhile that may or may not have worked for the region, so its "
               "CPU time lies between cpu and process cpu";
    if (region_may_lack_children(sum))
        return "its process had children, or ignores SIGCHLD, and the CPU time of a child that is "
               "not waited for is missing";
    return sum->is_sampled ? "the workers' CPU time is scaled up from some of the calls" : NULL;
}

static RegionRow row_for(const RegionNode *node)
{
    const RegionTotal *sum = &node->sum;
    double cpu = region_seconds(node, region_cpu_ns(node)), user = region_user_share(sum);
    double others =
        region_cpu_is_in_doubt(sum) ? region_seconds(node, (double)sum->others_ns) : NAN;
    return NEW_ROW(RegionRow, .path = node->path, .scope = level_names[sum->level], .id = sum->task,
                   .name = node->name, .depth = node->depth, .kind = "region",
                   .calls = ((double)sum->calls + (double)sum->recursive_calls) / node->runs,
                   .real_s = region_seconds(node, (double)sum->real_ns),
                   .wall_s = region_seconds(node, node->wall_ns.number),
                   .self_s = region_seconds(node, (double)sum->self_ns), .cpu_s = cpu,
                   .process_cpu_s = cpu + others, .user_s = cpu * user, .sys_s = cpu * (1 - user),
                   .parallelism = region_parallelism(node),
                   .items = sum->items ? (double)sum->items / node->runs : NAN,
                   .per_item_s = sum->items ? (double)sum->real_ns / 1e9 / (double)sum->items : NAN,
                   .min_s = of_one_call(node, sum->min_ns), .p99_s = of_one_call(node, sum->p99_ns),
                   .max_s = of_one_call(node, sum->max_ns),
                   .recursive_calls = (double)sum->recursive_calls / node->runs,
                   .unfinished = (double)sum->unfinished / node->runs,
                   .timer_s = timers_within_ns(node) / 1e9 / node->runs);
}

static void put_region(const Rows *rows, RegionNode *node, unsigned index, const RegionRow *made)
{
    node->row = table_rows(rows->table);
    RegionRow *row = PUT_ROW(RegionRow, rows->table, made);
    for (unsigned i = 0; i < rows->metrics; i++)
        row->more[i] =
            cell_number(AT(RegionValue, rows->values, index * rows->metrics + i)->value.number);
}

/* Without a time, and so without rows for what is unexplained. */
static void add_simulated(const Rows *rows)
{
    for (unsigned i = 0; i < rows->nodes->len; i++) {
        RegionNode *node = rows->nodes->pdata[i];
        RegionRow timed = row_for(node);
        RegionRow row = NEW_ROW(
            RegionRow, .path = timed.path, .scope = timed.scope, .id = timed.id, .name = timed.name,
            .depth = timed.depth, .kind = timed.kind, .calls = timed.calls, .items = timed.items,
            .recursive_calls = timed.recursive_calls, .unfinished = timed.unfinished,
            .quality = quality_name(QUALITY_UNAVAILABLE),
            .reason = "a simulated run has no real times");
        put_region(rows, node, i, &row);
    }
}

static void add_region(const Rows *rows, RegionNode *node, unsigned index)
{
    const RegionTotal *sum = &node->sum;
    const char *reason = why_missing(node), *of_cpu = sum->calls ? cpu_doubt(sum) : NULL;
    const char *of_wall = sum->calls && node->wall_ns.reason ? node->wall_ns.reason->cause : NULL;
    const char *doubt = both(rows, recursion_doubt(sum), both(rows, of_cpu, of_wall));
    RegionRow made = row_for(node);
    set_quality(rows, node, &made,
                of_cpu || node->wall_ns.quality == QUALITY_ESTIMATED ? QUALITY_ESTIMATED
                                                                     : QUALITY_EXACT,
                both(rows, reason, doubt));
    put_region(rows, node, index, &made);
    if (sum->level != LEVEL_TOTAL)
        return;
    if (reason && (reason != FEW_TICKS || rows->shows_modes))
        table_note(rows->table, "-: %s.", reason);
    if (doubt)
        table_note(rows->table, "In '%s', %s.", node->path, doubt);
}

/* Not if children overlapped, or one was reset or finished within a call of the parent that did
 * not. */
static bool children_add_up(const RegionNode *node)
{
    double rest_ns = (double)node->sum.real_ns - (double)node->sum.self_ns;
    FOR_EACH_PTR (RegionNode, child, node->children)
        rest_ns -= (double)child->sum.real_ns;
    return fabs(rest_ns) <= (double)node->sum.real_ns / 1000;
}

static void add_unexplained(const Rows *rows, const RegionNode *node)
{
    const RegionTotal *sum = &node->sum;
    const char *reason =
        children_add_up(node)
            ? NULL
            : report_printf(rows->report,
                            "the rows under '%s' do not add up to it, as calls overlapped, were "
                            "reset or were left unfinished",
                            node->path);
    double cpu_ns = sum->unfinished || reason ? NAN : region_cpu_ns(node);
    const char *doubt = cpu_doubt(sum);
    FOR_EACH_PTR (RegionNode, child, node->children) {
        cpu_ns -= child->sum.unfinished ? NAN : region_cpu_ns(child);
        doubt = doubt ?: cpu_doubt(&child->sum);
    }
    if (region_is_overcharged(node, cpu_ns - region_child_timers_ns(node), sum->self_ns)) {
        cpu_ns = NAN;
        reason = OVERCHARGED;
    }
    double most_ns = (double)sum->self_ns * (sum->in_script || sum->worker_ns ? node->cpus : 1);
    double real = region_seconds(node, (double)sum->self_ns);
    RegionRow row =
        NEW_ROW(RegionRow, .path = report_printf(rows->report, "%s/" UNEXPLAINED_NAME, node->path),
                .scope = level_names[sum->level], .id = sum->task, .name = UNEXPLAINED_NAME,
                .depth = node->depth + 1, .kind = "unexplained", .real_s = real, .self_s = real,
                .cpu_s = region_seconds(node, CLAMP(cpu_ns, 0, most_ns)),
                .timer_s = region_child_timers_ns(node) / 1e9 / node->runs);
    set_quality(rows, node, &row, doubt ? QUALITY_ESTIMATED : QUALITY_EXACT,
                both(rows, reason, doubt));
    PUT_ROW(RegionRow, rows->table, &row);
    if (reason && sum->level == LEVEL_TOTAL)
        table_note(rows->table, "-: %s.", reason);
}

/* Returns the index after the node's last descendant. */
static unsigned add_tree(const Rows *rows, unsigned index)
{
    RegionNode *node = rows->nodes->pdata[index];
    add_region(rows, node, index++);
    for (unsigned i = 0; i < node->children->len; i++)
        index = add_tree(rows, index);
    if (node->children->len && node->sum.calls)
        add_unexplained(rows, node);
    return index;
}

static bool any_has_modes(const GPtrArray *nodes)
{
    bool any = false;
    FOR_EACH_PTR (RegionNode, node, nodes)
        any |= !isnan(region_cpu_ns(node) * region_user_share(&node->sum));
    return any;
}

static void note_estimates(const Rows *rows)
{
    enum { CALLS_FOR_HISTOGRAM = 100 };
    bool p99 = false, parallelism = false;
    FOR_EACH_PTR (RegionNode, node, rows->nodes) {
        p99 |= node->sum.calls >= CALLS_FOR_HISTOGRAM || (node->runs > 1 && node->sum.calls > 1);
        parallelism |=
            (node->sum.among_threads || node->sum.in_script) && !isnan(region_parallelism(node));
    }
    g_autofree char *list =
        g_strconcat(rows->shows_modes ? ", user, sys" : "", parallelism ? ", parallelism" : "",
                    p99 ? ", p99" : "", NULL);
    if (*list)
        table_note(rows->table, "Estimates: %s.", list + 2);
}

static bool overlaps(const GPtrArray *nodes)
{
    bool any = false;
    FOR_EACH_PTR (RegionNode, node, nodes)
        any |= node->wall_ns.number < 0.99 * (double)node->sum.real_ns;
    return any;
}

static void add_notes(const Rows *rows)
{
    Table *table = rows->table;
    const Recording *recording = rows->report->recording;
    double calls = 0, timers_ns = 0, runs = recording->runs->len;
    bool recursive = false;
    FOR_EACH_PTR (RegionNode, node, rows->nodes) {
        if (node->sum.level != LEVEL_TOTAL)
            break;
        calls += (double)node->sum.calls;
        timers_ns += (double)node->sum.timer_ns;
        recursive |= node->sum.recursive_calls > 0;
    }
    g_autofree char *all = quantity_with_unit(round(timers_ns / runs), "ns");
    g_autofree char *each = quantity_with_unit(calls ? round(timers_ns / calls) : 0, "ns");
    if (calls)
        table_note(table, "The timers themselves took %s, %s a call; none of it is subtracted.",
                   all, each);
    note_estimates(rows);
    if (overlaps(rows->nodes))
        table_note(
            table,
            "Real time is added up over the threads; wall is the time in which any was inside.");
    if (recursive)
        table_note(table, "A recursive call counts as a call; its time is in the outer one's.");
    if (runs > 1)
        table_note(table, "The total's rows are means of %u runs; min and max are of all.",
                   recording->runs->len);
    if (recording->intervals->len)
        table_note(table, "These are of the whole run. --region-log shows regions over time.");
}

static Table *add_table(Report *report, const GPtrArray *nodes)
{
    bool items = false, repeated = false, in_doubt = false;
    FOR_EACH_PTR (RegionNode, node, nodes) {
        items |= node->sum.items > 0;
        repeated |= node->sum.calls > 1;
        in_doubt |= region_cpu_is_in_doubt(&node->sum);
    }
    Table *table = report_add(report, &regions_table);
    table_show(table, COLUMN(RegionRow, scope),
               (report->recording->levels & TASK_LEVELS) == TASK_LEVELS);
    table_show(table, COLUMN(RegionRow, wall_s), overlaps(nodes));
    table_show(table, COLUMN(RegionRow, process_cpu_s), in_doubt);
    table_show(table, COLUMN(RegionRow, items), items);
    table_show(table, COLUMN(RegionRow, min_s), repeated);
    table_show(table, COLUMN(RegionRow, p99_s), repeated);
    table_show(table, COLUMN(RegionRow, max_s), repeated);
    return table;
}

void analyse_regions(Report *report)
{
    const Recording *recording = report->recording;
    if (recording->region_totals->len == 0)
        return;
    g_autoptr(GPtrArray) nodes = region_tree_new(report);
    if (nodes->len == 0)
        return;
    Table *table = add_table(report, nodes);
    g_autoptr(GArray) values = region_values_new(recording, nodes);
    if (values)
        add_region_metrics(report, nodes, values);
    Rows rows = {table,
                 nodes,
                 values,
                 values ? recording->plan->metrics->len : 0,
                 report,
                 any_has_modes(nodes),
                 regions_are_stale(recording)};
    for (unsigned i = 0; i < rows.metrics; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, recording->plan->metrics, i);
        table_add_metric_column(table, metric->set, metric->name, COLUMN_DETAIL);
    }
    if (recording->plan->simulated) {
        add_simulated(&rows);
        return;
    }
    for (unsigned index = 0; index < nodes->len;)
        index = add_tree(&rows, index);
    add_notes(&rows);
    diagnose_regions(report, nodes);
}

const Analysis regions_analysis = {
    .needs = NEEDS_WHOLE_RUN,
    .fill = analyse_regions,
    .tables = TABLES(&regions_table, &region_sets_table, &region_metrics_table),
    .rules = RULES(&region_unexplained_rule, &region_serial_rule, &region_timers_rule)};

void note_no_regions(Report *report)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    if (!report_find(report, &regions_table))
        table_note(
            add_table(report, none),
            "The command marked none that reached perfset. They do not with -p, from a set-uid "
            "program, or through a launcher that clears the environment or changes the "
            "user.");
}

static void note_region(Report *report)
{
    const View *view = report->view;
    if (!view->options.region)
        return;
    Table *summary = report_find(report, &summary_table);
    table_note(summary, "Only what threads did while they were in region '%s', or worked for it.",
               view->options.region);
    FOR_EACH (RegionTotal, total, report->recording->region_totals)
        if (view->chosen_regions[total->region] && total->level == LEVEL_TOTAL &&
            !region_has_only_workers(total) &&
            (region_cpu_is_in_doubt(total) || region_lacks_workers(total)))
            table_note(summary, "Other threads ran meanwhile, and are left out. If they work for "
                                "the region, mark it in them.");
    if (view->region_stored_pct < 99.5)
        table_note(summary,
                   "Its calls came too fast to be stored one by one; this is %.1f%% of its time.",
                   view->region_stored_pct);
}

const Analysis region_note_analysis = {.needs = NEEDS_PROFILE, .fill = note_region};
