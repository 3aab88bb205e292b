/* The ceilings laid out for people: what varies goes down and across. */
#include "tools/analyse/ceilings/ceilings.h"

#include "events/base/each.h"
#include "events/base/idlist.h"

#define GridRow_COLUMNS(X)                      \
    X(level, TEXT, 0, "A cache, or memory.")    \
    X(pages, TEXT, 0, "The size of the pages.") \
    X(threads, ID, 0, "How many ran together.") \
    X(node, ID, 0, "Where they ran.")           \
    X(cpu, ID, 0, "One of two CPUs.")
DECLARE_ROW(GridRow);
DEFINE_TABLE(ceiling_grid, GridRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Ceilings",
             .row = "level, count of threads, node or CPU", .more = "The figures, as text.",
             .for_people = true);

/* More would not fit a terminal. */
enum { MOST_ACROSS = 16, MOST_WITH_SPREAD = 4 };

typedef struct {
    Report *report;
    const GArray *ceilings;
    Table *table; /* the latest */
} Grids;

static const Ceiling *find(const Grids *grids, Ceiling wanted)
{
    FOR_EACH (Ceiling, ceiling, grids->ceilings)
        if (ceilings_are_alike(ceiling, &wanted))
            return ceiling;
    return NULL;
}

static const Ceiling *find_with(const Grids *grids, CeilingKind kind, Tier tier, const char *kernel,
                                unsigned threads)
{
    Ceiling wanted = ceiling_new(kind, tier, kernel);
    wanted.threads = threads;
    return find(grids, wanted);
}

/* An idlist of what the ceilings of that kind have in one member. */
#define VALUES_OF(grids, wanted, of_nodes, member)                                 \
    ({                                                                             \
        GArray *values = idlist_new();                                             \
        FOR_EACH (Ceiling, each, (grids)->ceilings)                                \
            if (each->kind == (wanted) && ceiling_is_of_nodes(each) == (of_nodes)) \
                idlist_add(values, (int)each->member);                             \
        values;                                                                    \
    })

static void begin(Grids *grids, const char *title, const char *columns)
{
    grids->table = report_add(grids->report, &ceiling_grid_table);
    grids->table->title = title;
    g_auto(GStrv) names = g_strsplit(columns, ",", -1);
    for (char **name = names; *name; name++)
        table_add_column(grids->table, report_printf(grids->report, "%s", *name), COLUMN_RIGHT);
}

/* In nanoseconds, or in billions a second. */
static Cell figure(const Grids *grids, const Ceiling *ceiling, double number, bool with_spread)
{
    if (!ceiling)
        return cell_text("");
    const Reason *reason = ceiling->value.reason;
    bool is_available = value_available(ceiling->value);
    if (reason)
        table_note(grids->table, "%s: %s.", is_available ? "Approximate (~)" : "Unavailable (-)",
                   reason->cause);
    if (!is_available)
        return cell_text("-");
    const char *unit = ceiling_units[ceiling->kind], *mark = reason ? "~" : "";
    if (g_str_equal(unit, "B"))
        return cell_text(report_printf(grids->report, "%s%s", mark,
                                       report_quantity(grids->report, number, "B")));
    number *= g_str_equal(unit, "s") ? 1e9 : 1e-9;
    const char *text = report_printf(grids->report, "%s%.*f", mark, number < 99.95, number);
    return cell_text(
        with_spread && ceiling->spread_pct > 0
            ? report_printf(grids->report, "%s %5s", text,
                            report_printf(grids->report, "+-%.0f%%", ceiling->spread_pct / 2))
            : text);
}

static Cell value_of(const Grids *grids, const Ceiling *ceiling)
{
    return figure(grids, ceiling, ceiling ? ceiling->value.number : 0, true);
}

static void add_levels(Grids *grids)
{
    if (!find_with(grids, CEILING_LATENCY, TIER_MEMORY, NULL, 1))
        return;
    begin(grids, "Caches and memory", "size,stated,latency (ns),cycles");
    for (Tier tier = TIER_L1; tier < TIER_COUNT; tier++) {
        const Ceiling *latency = find_with(grids, CEILING_LATENCY, tier, NULL, 1);
        const Ceiling *size = find_with(grids, CEILING_SIZE, tier, NULL, 1);
        if (!latency)
            continue;
        double cycles = latency->value.number * ceilings_clock_hz(grids->ceilings);
        Cell *cells = ADD_ROW(GridRow, grids->table, .level = tier_names[tier])->more;
        cells[0] = value_of(grids, size);
        cells[1] = cell_text(
            size && size->bytes ? report_quantity(grids->report, (double)size->bytes, "B") : "");
        cells[2] = value_of(grids, latency);
        cells[3] = cell_text(cycles > 0 ? report_printf(grids->report, "%.0f", cycles) : "-");
    }
}

static void add_tlbs(Grids *grids)
{
    static const char *const sizes[] = {"small", "huge"};
    if (!find_with(grids, CEILING_TLB, TIER_L1, sizes[0], 1))
        return;
    begin(grids, "Reach of the TLBs", "first level,second level");
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const Ceiling *first = find_with(grids, CEILING_TLB, TIER_L1, sizes[i], 1);
        if (!first)
            continue;
        const char *pages = report_quantity(grids->report, (double)first->bytes, "B");
        Cell *cells = ADD_ROW(GridRow, grids->table, .pages = pages)->more;
        cells[0] = value_of(grids, first);
        cells[1] = value_of(grids, find_with(grids, CEILING_TLB, TIER_L2, sizes[i], 1));
    }
}

static void add_bandwidths(Grids *grids)
{
    static const char *const kernels[] = {"load", "store", "copy", "triad"};
    g_autoptr(GArray) counts = VALUES_OF(grids, CEILING_BANDWIDTH, false, threads);
    if (!counts->len)
        return;
    begin(grids, "Bandwidth (GB/s)", "load,store,copy,triad,triad traffic");
    table_note(grids->table,
               "Write-allocate traffic is not counted, and stores to memory may bypass the caches. "
               "Only the last column counts it, with ordinary stores.");
    for (Tier tier = TIER_L1; tier < TIER_COUNT; tier++) {
        FOR_EACH (int, threads, counts) {
            const Ceiling *triad = find_with(grids, CEILING_BANDWIDTH, tier, "triad", *threads);
            if (!triad)
                continue;
            Cell *cells =
                ADD_ROW(GridRow, grids->table, .level = tier_names[tier], .threads = *threads)
                    ->more;
            for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
                *cells++ = value_of(
                    grids, find_with(grids, CEILING_BANDWIDTH, tier, kernels[i], *threads));
            *cells = figure(grids, triad, triad->traffic, false);
        }
    }
}

static void add_flops(Grids *grids)
{
    g_autoptr(GArray) counts = VALUES_OF(grids, CEILING_FLOPS, false, threads);
    if (counts->len)
        begin(grids, "Arithmetic (GFLOP/s)", "single,double,with");
    FOR_EACH (int, threads, counts) {
        const Ceiling *in_double = find_with(grids, CEILING_FLOPS, TIER_NONE, "double", *threads);
        Cell *cells = ADD_ROW(GridRow, grids->table, .threads = *threads)->more;
        cells[0] = value_of(grids, find_with(grids, CEILING_FLOPS, TIER_NONE, "single", *threads));
        cells[1] = value_of(grids, in_double);
        cells[2] = cell_text(in_double ? in_double->code : NULL);
    }
}

static void begin_matrix(Grids *grids, const char *title, GArray *across)
{
    begin(grids, title, "");
    if (across->len > MOST_ACROSS)
        table_note(grids->table, "These are the first %d; --view ceilings has all.", MOST_ACROSS);
    g_array_set_size(across, MIN(across->len, MOST_ACROSS));
    FOR_EACH (int, id, across)
        table_add_column(grids->table, report_printf(grids->report, "to %d", *id), COLUMN_RIGHT);
}

static void add_node_matrix(Grids *grids, CeilingKind kind, const char *title)
{
    g_autoptr(GArray) down = VALUES_OF(grids, kind, true, cpu_node);
    g_autoptr(GArray) across = VALUES_OF(grids, kind, true, memory_node);
    if (!down->len)
        return;
    begin_matrix(grids, title, across);
    FOR_EACH (int, from, down) {
        Cell *cells = ADD_ROW(GridRow, grids->table, .node = *from)->more;
        FOR_EACH (int, to, across) {
            const Ceiling *cell = ceiling_between(grids->ceilings, kind, *from, *to);
            *cells++ =
                figure(grids, cell, cell ? cell->value.number : 0, across->len <= MOST_WITH_SPREAD);
        }
    }
}

static void add_nodes(Grids *grids)
{
    add_node_matrix(grids, CEILING_LATENCY, "Latency from a node's CPUs to each memory (ns)");
    add_node_matrix(grids, CEILING_BANDWIDTH, "Loads by a node's cores from each memory (GB/s)");
}

static void add_cores(Grids *grids)
{
    g_autoptr(GArray) down = VALUES_OF(grids, CEILING_CORE_TO_CORE, false, cpu);
    g_autoptr(GArray) across = VALUES_OF(grids, CEILING_CORE_TO_CORE, false, other_cpu);
    if (!down->len)
        return;
    begin_matrix(grids, "A cache line from core to core (ns)", across);
    Ceiling wanted = ceiling_new(CEILING_CORE_TO_CORE, TIER_NONE, NULL);
    figure(grids, find(grids, wanted), 0, false); /* the note of a machine with one CPU */
    wanted.threads = 2;
    FOR_EACH (int, from, down) {
        if ((wanted.cpu = *from) < 0)
            continue;
        Cell *cells = ADD_ROW(GridRow, grids->table, .cpu = *from)->more;
        FOR_EACH (int, to, across) {
            wanted.other_cpu = *to;
            const Ceiling *cell = find(grids, wanted);
            *cells++ =
                figure(grids, cell, cell ? cell->value.number : 0, across->len <= MOST_WITH_SPREAD);
        }
    }
}

void add_ceiling_grids(Report *report, const GArray *ceilings)
{
    Grids grids = {report, ceilings, NULL};
    add_levels(&grids);
    add_tlbs(&grids);
    add_bandwidths(&grids);
    add_flops(&grids);
    add_nodes(&grids);
    add_cores(&grids);
}

void add_distance_grids(Report *report, const GArray *ceilings)
{
    unsigned cells = 0;
    FOR_EACH (Ceiling, ceiling, ceilings)
        cells +=
            ceiling->kind == CEILING_LATENCY && ceiling_is_of_nodes(ceiling) && !ceiling->emulated;
    if (cells > 1)
        add_nodes(&(Grids){report, ceilings, NULL});
}
