#include "events/kernel/host.h"
#include "events/model/each.h"
#include "events/model/idlist.h"
#include "events/topology/topology.h"
#include "tools/cli/outputs.h"

static Cell cell_list(Report *report, const GArray *ids)
{
    g_autofree char *text = idlist_format(ids);
    return cell_text(report_printf(report, "%s", text));
}

static unsigned count_parts(const GArray *parts, const char *kind)
{
    unsigned count = 0;
    FOR_EACH (TopologyPart, part, parts)
        count += g_str_equal(part->kind, kind);
    return count;
}

static void add_machine(Report *report, const Machine *machine, const GArray *parts)
{
    static const Column columns[] = {{"cpu", 0},     {"packages", 0}, {"numa_nodes", 0},
                                     {"cores", 0},   {"cpus", 0},     {"online", 0},
                                     {"offline", 0}, {"allowed", 0},  {"cache_line", COLUMN_BYTES},
                                     {NULL, 0}};
    Table *table = report_add_table(report, "machine", "Machine", columns);
    table->shape = SHAPE_RECORD;
    g_autoptr(GArray) offline = host_offline_cpus(machine);
    TABLE_APPEND(table, cell_text(machine->cpu_name), cell_integer(count_parts(parts, "package")),
                 cell_integer(count_parts(parts, "numa")), cell_integer(count_parts(parts, "core")),
                 cell_integer(count_parts(parts, "cpu")), cell_list(report, machine->online),
                 offline->len ? cell_list(report, offline) : CELL_NONE,
                 cell_list(report, machine->allowed), cell_integer(machine->cache_line));
}

static void add_parts(Report *report, const GArray *parts)
{
    static const Column columns[] = {{"kind", COLUMN_TREE},
                                     {"id", COLUMN_ID},
                                     {"depth", COLUMN_DETAIL},
                                     {"cpus", COLUMN_PROSE},
                                     {"size", COLUMN_BYTES | COLUMN_ID},
                                     {"core_kind", COLUMN_ID},
                                     {NULL, 0}};
    Table *table = report_add_table(report, "topology", "Topology", columns);
    FOR_EACH (TopologyPart, part, parts)
        if (!g_str_equal(part->kind, "cpu"))
            TABLE_APPEND(table, cell_text(part->kind), cell_id(part->id), cell_integer(part->depth),
                         cell_list(report, part->cpus),
                         part->bytes || g_str_equal(part->kind, "numa")
                             ? cell_integer((int64_t)part->bytes)
                             : CELL_NONE,
                         cell_id(part->core_kind));
}

static void add_cpus(Report *report, const Machine *machine)
{
    static const Column columns[] = {
        {"cpu", COLUMN_ID},     {"core", COLUMN_ID}, {"l3", COLUMN_ID}, {"numa", COLUMN_ID},
        {"package", COLUMN_ID}, {"allowed", 0},      {NULL, 0}};
    Table *table = report_add_table(report, "cpus", "CPUs", columns);
    table->in_summary = false;
    FOR_EACH (CpuPlace, place, machine->places) {
        for (Level level = LEVEL_CPU; level >= LEVEL_PACKAGE; level--)
            TABLE_APPEND(table, cell_id(place->id[level]));
        TABLE_APPEND(table, cell_bool(idlist_has(machine->allowed, place->id[LEVEL_CPU])));
    }
}

static int run_topo(char **arguments, GError **error)
{
    const Topology *topology = NULL;
    if (!expect_arguments(arguments, 0, 0, "", error) || !(topology = topology_of_host(error)))
        return EXIT_PERFSET;
    g_autoptr(Machine) machine = host_describe();
    topology_place_cpus(topology, machine);
    g_autoptr(GArray) parts = topology_parts(topology);
    g_autoptr(Report) report = report_new(NULL);
    add_machine(report, machine, parts);
    add_parts(report, parts);
    add_cpus(report, machine);
    return print_report(report, error) ? 0 : EXIT_PERFSET;
}

const Command topo_command = {
    .name = "topo",
    .usage = "[OPTION...]",
    .summary = "Show packages, NUMA nodes, caches, cores and allowed CPUs.\n"
               "The ids are those that --by prints, and that --pin and -C take.",
    .examples = "  perfset topo\n  perfset topo --view cpus --format csv\n",
    .options = {output_options},
    .run = run_topo};
