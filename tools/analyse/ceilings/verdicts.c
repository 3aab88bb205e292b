#include "tools/analyse/ceilings/verdicts.h"

#include "events/base/each.h"
#include "tools/analyse/ceilings/row.h"

enum { LEAST_CPU_PCT = 5, MOST_OF_A_SCOPE = 4 };

const FindingRule roofline_rule = {
    .kind = "roofline",
    .when = "With `--roofline`, for each function and innermost region that has {}% of the CPU "
            "time, or else for the run. A roof binds code that reaches {}% of it. Otherwise "
            "latency binds it if its cache misses, one at a time, would take {}% of its time, and "
            "it does less than an instruction a cycle.",
    .thresholds = {LEAST_CPU_PCT, BINDING_PCT, WAITING_PCT},
    .advice = "",
    .table = &roofline_table,
    .place = PLACE_FIRST,
    .is_note = true};

static const char *level_name(Tier tier)
{
    return tier == TIER_MEMORY ? "memory" : tier == TIER_L3 ? "the L3 cache" : "the L2 cache";
}

static const char *how_near(Report *report, const RooflineRow *row, const Standing *standing)
{
    Tier tier = standing->nearest;
    const char *threads =
        row->threads < 1.05 ? "one thread"
                            : report_printf(report, "%.3g threads", round(row->threads * 10) / 10);
    double rate = standing->rates[tier] / 1e9;
    if (tier == TIER_NONE)
        return report_printf(report, "it does %.3g GFLOP/s, %.0f%% of the peak of %s", rate,
                             row->ceiling_pct, threads);
    return report_printf(report, "it moves %.3g GB/s, %.0f%% of what %s gives %s", rate,
                         row->ceiling_pct, level_name(tier), threads);
}

static const char *most_gain(Report *report, const RooflineRow *row)
{
    enum { USEFUL_SPEEDUP = 100 };
    if (!(row->most_speedup < USEFUL_SPEEDUP))
        return "The roofs are over a hundred times above it, so they set no limit to tuning.";
    if (row->most_speedup < 1.05)
        return "With the same flops and bytes, tuning has nothing left to gain.";
    return report_printf(report,
                         "With the same flops and bytes, tuning could make it at most %.*f times "
                         "as fast.",
                         row->most_speedup < 2 ? 2 : row->most_speedup < 10, row->most_speedup);
}

static const char *diagnosis(Report *report, const RooflineRow *row, const Standing *standing)
{
    const char *near = how_near(report, row, standing);
    switch (standing->bound) {
    case BOUND_COMPUTE:
        return report_printf(report, "is compute-bound: %s", near);
    case BOUND_MEMORY:
        return report_printf(report, "is memory-bound: %s", near);
    case BOUND_CACHE:
        return report_printf(report, "is bound by a cache's bandwidth: %s", near);
    case BOUND_LATENCY:
        return report_printf(
            report, "is bound by latency: %s, and %s",
            row->waiting_pct < 150
                ? report_printf(report, "its loads from %s wait for one another",
                                level_name(standing->awaited))
                : report_printf(report, "only about %.1f of its loads from %s overlap",
                                row->waiting_pct / 100, level_name(standing->awaited)),
            near);
    default:
        return report_printf(report, "is under every roof: at the nearest, %s", near);
    }
}

static bool is_scalar_arithmetic(const Work *work)
{
    double flops = work->amounts[WORK_FLOPS], instructions = work->amounts[WORK_INSTRUCTIONS];
    return work->amounts[WORK_SCALAR_FLOPS] > flops / 2 && instructions > 0 &&
           flops > instructions / 5;
}

static const char *advice_for(Report *report, const RoofVerdict *verdict)
{
    static const char *const advice[] = {
        [BOUND_COMPUTE] = "Do fewer operations, or use a lower precision if that is accurate "
                          "enough.",
        [BOUND_MEMORY] = "Move fewer bytes: fuse passes over the same data, work in blocks that "
                         "fit the caches, or use smaller types.",
        [BOUND_CACHE] = "Use all of each cache line, and work in blocks that fit the level before.",
        [BOUND_LATENCY] = "Let loads overlap: batch independent look-ups, prefetch, or keep the "
                          "data in arrays, in the order of use."};
    const Standing *standing = &verdict->standing;
    if (standing->bound == BOUND_NONE)
        return is_scalar_arithmetic(&verdict->work)
                   ? "Most of its arithmetic is scalar, and only vectors reach the peak. Read the "
                     "compiler's report on the loops that it left scalar."
                   : "Look for other costs, such as chains of dependent instructions, branches "
                     "or the kernel; 'perfset annotate' shows a function's instructions.";
    /* The probe asks for huge pages, and few programs do. */
    const char *pages = standing->bound == BOUND_MEMORY && standing->nearest_pct < 90
                            ? " Huge pages may bring it nearer to the roof."
                            : "";
    const char *cpus =
        standing->bound != BOUND_LATENCY && standing->idle_gain >= 1.3
            ? report_printf(report, " On all %u CPUs, that roof is %.1f times as high.",
                            report->recording->cpus->len, standing->idle_gain)
            : "";
    return report_printf(report, "%s%s%s", advice[standing->bound], pages, cpus);
}

static void conclude(Report *report, const RooflineRow *row, const RoofVerdict *verdict)
{
    const char *subject = !row->name
                              ? "The run"
                              : report_printf(report,
                                              row->region ? "Region '%s', %.0f%% of the CPU time,"
                                                          : "%s, %.0f%% of the CPU time,",
                                              row->name, row->cpu_pct);
    const char *caveat = verdict->standing.trust.quality == QUALITY_ESTIMATED && row->reason
                             ? report_printf(report, " This is an estimate: %s.", row->reason)
                             : "";
    ADD_FINDING(report, &roofline_rule, .evidence = {row}, .function = row->function,
                .advice = advice_for(report, verdict),
                .text = report_printf(report, "%s %s. %s%s", subject,
                                      diagnosis(report, row, &verdict->standing),
                                      most_gain(report, row), caveat));
}

void conclude_roofline(Report *report, const Table *table, const GArray *verdicts)
{
    unsigned told[2] = {0};
    for (unsigned i = 0; i < verdicts->len; i++) {
        const RooflineRow *row = ROW(RooflineRow, table, i);
        const RoofVerdict *verdict = AT(RoofVerdict, verdicts, i);
        if (row->bound && verdict->is_innermost && row->cpu_pct >= LEAST_CPU_PCT &&
            told[row->region != NULL]++ < MOST_OF_A_SCOPE)
            conclude(report, row, verdict);
    }
    if (!told[0] && !told[1] && ROW(RooflineRow, table, 0)->bound)
        conclude(report, ROW(RooflineRow, table, 0), AT(RoofVerdict, verdicts, 0));
}
