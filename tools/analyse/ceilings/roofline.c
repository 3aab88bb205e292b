#include "tools/analyse/ceilings/roofline.h"

#include "events/base/each.h"
#include "tools/analyse/ceilings/bound.h"
#include "tools/analyse/ceilings/ceilings.h"
#include "tools/analyse/ceilings/hot.h"
#include "tools/analyse/ceilings/verdicts.h"
#include "tools/analyse/ceilings/work.h"
#include "tools/analyse/regions/tree.h"

DEFINE_TABLE(roofline, RooflineRow, BASIS_COUNTS, ON_LOSS_QUALIFIED, .title = "Roofline",
             .row = "region and hot function, after one for the run",
             .help = "[`--roofline`](probe.md#the-roofline) gives it.", .top = 16);

/* A shorter time is mostly start-up, or the timers' own. */
static const double LEAST_S = 0.005;

typedef struct {
    Report *report;
    Table *table;
    const GArray *work;
    double run_cpu_s;
    GArray *verdicts; /* by row */
} Roofline;

static void note_trust(const Roofline *roofline, Value trust)
{
    const Reason *reason = trust.reason;
    if (!reason)
        return;
    if (trust.quality == QUALITY_SIMULATED)
        table_note(roofline->table, "Flops and bytes are from a second run, on the simulator.");
    else if (value_available(trust))
        table_note(roofline->table, "Approximate: %s.", reason->cause);
    else
        table_note(roofline->table, "-: %s.%s%s", reason->cause, reason->remedy ? " " : "",
                   reason->remedy ?: "");
}

static void add_row(Roofline *roofline, RooflineRow row, const Work *work, Value cpu_s,
                    bool is_innermost)
{
    const Recording *recording = roofline->report->recording;
    double threads = fmin(fmax(row.threads, 1), recording->cpus->len);
    row.threads = isnan(row.threads) ? NAN : threads;
    row.cpu_s = cpu_s.number;
    row.cpu_pct = percent(cpu_s.number, roofline->run_cpu_s);
    if (cpu_s.number < LEAST_S)
        cpu_s = value_unavailable(reason_new("Give it more work.", "it took too little time"));
    Standing standing = standing_of(
        work, cpu_s, threads, (Roofs){recording->ceilings, recording->cpus, recording->machine});
    const Reason *reason = standing.trust.reason ?: &(Reason){0};
    row.flops = standing.amounts[TIER_NONE];
    row.bytes = standing.amounts[TIER_MEMORY];
    row.l3_bytes = standing.amounts[TIER_L3];
    row.l2_bytes = standing.amounts[TIER_L2];
    row.intensity = row.bytes > 0 ? row.flops / row.bytes : NAN;
    row.flops_per_s = standing.rates[TIER_NONE];
    row.gflops = row.flops_per_s / 1e9;
    row.bytes_per_s = standing.rates[TIER_MEMORY];
    row.flops_roof = standing.roofs[TIER_NONE];
    row.memory_roof = standing.roofs[TIER_MEMORY];
    row.l3_roof = standing.roofs[TIER_L3];
    row.l2_roof = standing.roofs[TIER_L2];
    row.bound = bound_names[standing.bound];
    row.ceiling = !row.bound ? NULL : standing.nearest ? tier_names[standing.nearest] : "flops";
    row.ceiling_pct = standing.nearest_pct;
    row.most_speedup = standing.nearest_pct > 0 ? fmax(100 / standing.nearest_pct, 1) : NAN;
    row.waiting_pct = standing.waiting_pct;
    row.quality = quality_name(standing.trust.quality);
    row.reason = reason->cause;
    row.remedy = reason->remedy;
    PUT_ROW(RooflineRow, roofline->table, &row);
    note_trust(roofline, standing.trust);
    g_array_append_val(roofline->verdicts, ((RoofVerdict){standing, *work, is_innermost}));
}

static void add_run(Roofline *roofline)
{
    const GArray *runs = roofline->report->recording->runs;
    Value cpu_s = value_exact(0);
    double elapsed_s = 0;
    FOR_EACH (Run, run, runs) {
        cpu_s = value_depend(cpu_s, run->cpu_ns);
        cpu_s.number += run->cpu_ns.number / 1e9 / runs->len;
        elapsed_s += (double)run->elapsed_ns / 1e9 / runs->len;
    }
    roofline->run_cpu_s = cpu_s.number;
    add_row(roofline, NEW_ROW(RooflineRow, .scope = "run", .threads = cpu_s.number / elapsed_s),
            AT(Work, roofline->work, 0), cpu_s, false);
}

static Work work_lacking(const char *cause)
{
    return work_unavailable(reason_new(NULL, "%s", cause));
}

static void add_region(Roofline *roofline, const RegionNode *node)
{
    const Work *found = work_of_region(roofline->work, node->path);
    Work work = !found ? work_lacking("a region has no counts")
                : found->calls != (uint64_t)round((double)node->sum.calls / node->runs)
                    ? work_lacking("a region had another number of calls in the simulated run")
                    : *found;
    Value cpu_s = value_exact(region_seconds(node, region_cpu_ns(node)));
    if (isnan(cpu_s.number) || region_cpu_is_in_doubt(&node->sum))
        cpu_s = value_unavailable(reason_new("Mark it in the threads that work for it.",
                                             "a region's CPU time is not known"));
    double wall_s = region_seconds(node, node->wall_ns.number);
    bool is_innermost = true;
    FOR_EACH_PTR (RegionNode, child, node->children)
        is_innermost &= child->sum.real_ns < node->sum.real_ns / 4;
    add_row(roofline,
            NEW_ROW(RooflineRow, .scope = "region", .name = node->path, .region = node->path,
                    .threads = cpu_s.number / wall_s),
            &work, value_depend(cpu_s, node->wall_ns), is_innermost);
}

static void add_function(Roofline *roofline, const HotFunction *hot)
{
    const View *view = roofline->report->view;
    const Function *function = AT(Function, view->profile->functions, hot->function);
    const Work *found = work_of_function(roofline->work, view->profile, hot->function);
    const Work *variant =
        found ? NULL : work_of_variant(roofline->work, view->profile, hot->function);
    Work work = found     ? *found
                : variant ? *variant
                          : work_lacking("a function has no counts; the simulated run may have "
                                         "used another in its place");
    if (variant)
        table_note(roofline->table, "%s has the counts of %s, which the simulated run used.",
                   function->name, variant->name);
    Value cpu_s = value_exact(hot->cpu_s);
    if (view->loss != LOSS_NONE)
        cpu_s =
            value_degrade(cpu_s, view->loss == LOSS_GRAVE ? QUALITY_UNAVAILABLE : QUALITY_ESTIMATED,
                          loss_reason(view->loss));
    add_row(roofline,
            NEW_ROW(RooflineRow, .scope = "function", .name = function->name,
                    .function = function->name,
                    .module = AT(CodeModule, view->profile->modules, function->module)->name,
                    .threads = hot->threads),
            &work, cpu_s, true);
}

static void add_parts(Roofline *roofline)
{
    const View *view = roofline->report->view;
    g_autoptr(GPtrArray) nodes = region_tree_new(roofline->report);
    FOR_EACH_PTR (RegionNode, node, nodes)
        if (node->sum.level == LEVEL_TOTAL)
            add_region(roofline, node);
    if (!view)
        return;
    g_autofree double *seconds = called_seconds(view);
    g_autoptr(GArray) hot = hot_functions(view, seconds);
    FOR_EACH (HotFunction, function, hot)
        add_function(roofline, function);
}

void analyse_roofline(Report *report)
{
    const Recording *recording = report->recording;
    g_autoptr(GArray) work = g_array_copy(recording->work);
    if (!work->len && !recording->plan->simulated && work_is_counted(recording->plan))
        work_gather(report, work);
    g_autoptr(GArray) verdicts = ARRAY_OF(RoofVerdict);
    if (work->len && !recording->plan->simulated) {
        Roofline roofline = {report, report_add(report, &roofline_table), work, NAN, verdicts};
        add_run(&roofline);
        if (value_available(AT(Work, work, 0)->trust))
            add_parts(&roofline);
        conclude_roofline(report, roofline.table, verdicts);
    }
    if (recording->ceilings->len)
        add_ceilings(report, recording->ceilings);
}

const Analysis roofline_analysis = {
    .needs = NEEDS_WHOLE_RUN | NEEDS_NO_REGION | NEEDS_NO_MOMENT,
    .fill = analyse_roofline,
    .tables = TABLES(&roofline_table, &ceilings_table, &latency_curve_table),
    .rules = RULES(&roofline_rule)};
