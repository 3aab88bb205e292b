#include "tools/analyse/ceilings/ceilings.h"

#include "events/base/each.h"

DEFINE_TABLE(ceilings, CeilingRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Ceilings",
             .row = "figure that [`perfset probe`](probe.md) measured",
             .help = "A recording has those that were kept for its host when it was made.",
             .on_request = true);

#define CurveRow_COLUMNS(X)                                                                       \
    X(curve, TEXT, 0, "`caches`; or `small` or `huge`, for the TLBs with one load on each page.") \
    X(bytes, BYTES, 0, "The working set.")                                                        \
    X(latency_s, SECONDS, COLUMN_FINE, "The time of a load that needs the one before.")           \
    X(spread_pct, PERCENT, 0, "As in `ceilings`.")                                                \
    X(quality, TEXT, 0, "Likewise.")
DECLARE_ROW(CurveRow);
DEFINE_TABLE(latency_curve, CurveRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
             .title = "Latency by working set", .row = "size of working set in each curve",
             .on_request = true);

double ceilings_clock_hz(const GArray *ceilings)
{
    FOR_EACH (Ceiling, ceiling, ceilings)
        if (ceiling->kind == CEILING_CLOCK && value_available(ceiling->value))
            return ceiling->value.number;
    return NAN;
}

static double if_known(double number)
{
    return number > 0 ? number : NAN;
}

static void add_row(Table *table, const Ceiling *ceiling, double clock_hz)
{
    const Reason *reason = ceiling->value.reason ?: &(Reason){0};
    const char *unit = ceiling_units[ceiling->kind];
    double number = value_available(ceiling->value) ? ceiling->value.number : NAN;
    g_autoptr(GDateTime) time =
        ceiling->probed_at ? g_date_time_new_from_unix_utc((gint64)ceiling->probed_at) : NULL;
    g_autofree char *date = time ? g_date_time_format(time, "%F") : NULL;
    ADD_ROW(CeilingRow, table, .kind = ceiling_kind_names[ceiling->kind],
            .level = ceiling->tier ? tier_names[ceiling->tier] : NULL, .kernel = ceiling->kernel,
            .threads = ceiling->threads, .cpu_node = ceiling->cpu_node,
            .memory_node = ceiling->memory_node, .cpu = ceiling->cpu,
            .other_cpu = ceiling->other_cpu, .value = number, .unit = unit,
            .spread_pct = if_known(ceiling->spread_pct), .traffic = if_known(ceiling->traffic),
            .cycles = g_str_equal(unit, "s") ? number * clock_hz : NAN,
            .bytes = if_known((double)ceiling->bytes), .code = ceiling->code,
            .verified = ceiling_is_of_nodes(ceiling) ? cell_bool(ceiling->verified) : CELL_NONE,
            .emulated = ceiling->emulated, .cpus = ceiling->cpus, .date = date,
            .quality = quality_name(ceiling->value.quality), .reason = reason->cause,
            .remedy = reason->remedy);
    if (reason->cause)
        table_note(table, "Some are %s: %s.", quality_name(ceiling->value.quality), reason->cause);
}

static int compare_points(gconstpointer left, gconstpointer right)
{
    const CurveRow *a = left, *b = right;
    return g_strcmp0(a->curve, b->curve) ?: (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

Table *add_ceilings(Report *report, const GArray *ceilings)
{
    Table *table = report_add(report, &ceilings_table);
    Table *curves = report_add(report, &latency_curve_table);
    double clock_hz = ceilings_clock_hz(ceilings);
    for (CeilingKind kind = 0; kind <= CEILING_SIZE; kind++)
        FOR_EACH (Ceiling, ceiling, ceilings)
            if (ceiling->kind == kind)
                add_row(table, ceiling, clock_hz);
    FOR_EACH (Ceiling, point, ceilings)
        if (point->kind == CEILING_CURVE && value_available(point->value))
            ADD_ROW(CurveRow, curves, .curve = point->kernel ?: "caches", .bytes = point->bytes,
                    .latency_s = point->value.number, .spread_pct = if_known(point->spread_pct),
                    .quality = quality_name(point->value.quality));
    g_array_sort(curves->rows, compare_points);
    return table;
}
