#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/host.h"
#include "events/kernel/kept.h"
#include "events/kernel/numa.h"
#include "events/topology/topology.h"
#include "tools/analyse/ceilings/ceilings.h"
#include "tools/cli/outputs.h"

#define MachineRow_COLUMNS(X)                            \
    X(cpu, TEXT, 0, "The CPU's name.")                   \
    X(packages, COUNT, 0, "How many packages it has.")   \
    X(numa_nodes, COUNT, 0, "How many NUMA nodes.")      \
    X(cores, COUNT, 0, "How many cores.")                \
    X(cpus, COUNT, 0, "How many CPUs.")                  \
    X(online, TEXT, 0, "The CPUs that are online.")      \
    X(offline, TEXT, 0, "Those that are not, if any.")   \
    X(allowed, TEXT, 0, "Those that perfset may use.")   \
    X(cache_line, BYTES, 0, "The size of a cache line.") \
    X(memory, BYTES, 0, "The memory of all nodes.")      \
    X(host, TEXT, 0, "The host's name.")
DECLARE_ROW(MachineRow);
DEFINE_TABLE_AS(topo_machine_table, machine, MachineRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
                .title = "Machine", .row = "machine", .shape = SHAPE_RECORD);

#define PartRow_COLUMNS(X)                                                \
    X(kind, TEXT, COLUMN_TREE, "The kind of part.")                       \
    X(id, ID, 0, "Its number.")                                           \
    X(depth, COUNT, COLUMN_DETAIL, "Its level in the tree, from 0.")      \
    X(cpus, TEXT, COLUMN_PROSE, "Its CPUs.")                              \
    X(size, BYTES, COLUMN_ID, "The size of a cache, or a node's memory.") \
    X(core_kind, ID, 0, "On a hybrid CPU, the kind of core; 0 is the most efficient.")
DECLARE_ROW(PartRow);
DEFINE_TABLE_AS(topo_parts_table, topology, PartRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
                .title = "Topology", .row = "package, node, cache or core, before what it holds");

#define CpuRow_COLUMNS(X)             \
    X(cpu, ID, 0, "The CPU.")         \
    X(core, ID, 0, "Its core.")       \
    X(l3, ID, 0, "Its L3 cache.")     \
    X(numa, ID, 0, "Its NUMA node.")  \
    X(package, ID, 0, "Its package.") \
    X(allowed, TRUTH, 0, "Whether perfset may use it.")
DECLARE_ROW(CpuRow);
DEFINE_TABLE_AS(topo_cpus_table, cpus, CpuRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "CPUs",
                .row = "CPU", .on_request = true);

#define NodeMemoryRow_COLUMNS(X)                                     \
    X(node, ID, 0, "The node.")                                      \
    X(cpus, TEXT, COLUMN_PROSE, "Its CPUs.")                         \
    X(size, BYTES, 0, "Its memory.")                                 \
    X(free, BYTES, 0, "What is free of that; only on this machine.") \
    X(usable, TRUTH, 0, "Whether `--membind` may name it.")
DECLARE_ROW(NodeMemoryRow);
DEFINE_TABLE(memory, NodeMemoryRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Memory",
             .row = "NUMA node");

#define DistanceRow_COLUMNS(X)                                                \
    X(from, ID, 0, "The node that accesses.")                                 \
    X(to, ID, 0, "The node that has the memory.")                             \
    X(distance, COUNT, 0, "As firmware states it; 10 is local.")              \
    X(latency_s, SECONDS, COLUMN_FINE,                                        \
      "As [`perfset probe`](probe.md) measured it; null for emulated nodes.") \
    X(bandwidth, NUMBER, 0, "Likewise, the bytes a second that the node's cores can load.")
DECLARE_ROW(DistanceRow);
DEFINE_TABLE(distances, DistanceRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Distances",
             .row = "pair of nodes", .on_request = true);

DEFINE_TABLE(distance_matrix, DistanceRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Distances",
             .row = "node",
             .without = {COLUMN(DistanceRow, to), COLUMN(DistanceRow, distance),
                         COLUMN(DistanceRow, latency_s), COLUMN(DistanceRow, bandwidth)},
             .more = "The distance to each node.", .for_people = true);

static unsigned count_parts(const GArray *parts, const char *kind)
{
    unsigned count = 0;
    FOR_EACH (TopologyPart, part, parts)
        count += g_str_equal(part->kind, kind);
    return count;
}

static void add_machine(Report *report, const Machine *machine, const GArray *parts, bool is_host)
{

    Table *table = report_add(report, &topo_machine_table);
    g_autoptr(GArray) offline = is_host ? host_offline_cpus(machine) : idlist_new();
    uint64_t memory = 0;
    FOR_EACH (TopologyPart, part, parts)
        memory += g_str_equal(part->kind, "numa") ? part->bytes : 0;
    ADD_ROW(MachineRow, table, .cpu = machine->cpu_name, .packages = count_parts(parts, "package"),
            .numa_nodes = count_parts(parts, "numa"), .cores = count_parts(parts, "core"),
            .cpus = count_parts(parts, "cpu"), .online = idlist_text(machine->online),
            .offline = offline->len ? idlist_text(offline) : NULL,
            .allowed = idlist_text(machine->allowed),
            .cache_line = machine->cache_line ? (double)machine->cache_line : NAN, .memory = memory,
            .host = machine->host);
}

static void add_parts(Report *report, const GArray *parts)
{

    Table *table = report_add(report, &topo_parts_table);
    FOR_EACH (TopologyPart, part, parts)
        if (!g_str_equal(part->kind, "cpu"))
            ADD_ROW(PartRow, table, .kind = part->kind, .id = part->id, .depth = part->depth,
                    .cpus = idlist_text(part->cpus),
                    .size =
                        part->bytes || g_str_equal(part->kind, "numa") ? (double)part->bytes : NAN,
                    .core_kind = part->core_kind);
}

static void add_cpus(Report *report, const Machine *machine)
{

    Table *table = report_add(report, &topo_cpus_table);
    FOR_EACH (CpuPlace, place, machine->places)
        ADD_ROW(CpuRow, table, .cpu = place->id[LEVEL_CPU], .core = place->id[LEVEL_CORE],
                .l3 = place->id[LEVEL_L3], .numa = place->id[LEVEL_NUMA],
                .package = place->id[LEVEL_PACKAGE],
                .allowed = idlist_has(machine->allowed, place->id[LEVEL_CPU]));
}

static void add_nodes(Report *report, const Topology *topology, const Machine *machine,
                      bool is_host)
{

    g_autoptr(GArray) nodes = topology_nodes(topology);
    g_autoptr(GArray) usable = topology_usable_nodes(topology);
    Table *table = report_add(report, &memory_table);
    FOR_EACH (MemoryNode, node, nodes) {
        g_autoptr(GArray) cpus = machine_cpus_of(machine, LEVEL_NUMA, node->node);
        int64_t free_bytes = is_host ? numa_free_bytes(node->node) : -1;
        ADD_ROW(NodeMemoryRow, table, .node = node->node, .cpus = idlist_text(cpus),
                .size = node->bytes, .free = free_bytes < 0 ? NAN : (double)free_bytes,
                .usable = idlist_has(usable, node->node));
    }
}

/* Rows for scripts, and a matrix for people. */
static void add_distances(Report *report, const Topology *topology, const GArray *ceilings)
{

    g_autoptr(GArray) nodes = topology_nodes(topology);
    Table *rows = report_add(report, &distances_table);
    Table *matrix = report_add(report, &distance_matrix_table);
    matrix->in_summary = nodes->len > 1;
    FOR_EACH (MemoryNode, to, nodes)
        table_add_column(matrix, report_printf(report, "to_%d", to->node), 0);
    bool known = false;
    FOR_EACH (MemoryNode, from, nodes) {
        Cell *across = ADD_ROW(DistanceRow, matrix, .from = from->node)->more;
        FOR_EACH (MemoryNode, to, nodes) {
            int distance = topology_distance(topology, from->node, to->node);
            known |= distance >= 0;
            ADD_ROW(DistanceRow, rows, .from = from->node, .to = to->node,
                    .distance = distance < 0 ? NAN : (double)distance,
                    .latency_s = ceiling_number(
                        ceiling_between(ceilings, CEILING_LATENCY, from->node, to->node)),
                    .bandwidth = ceiling_number(
                        ceiling_between(ceilings, CEILING_BANDWIDTH, from->node, to->node)));
            *across++ = cell_id(distance);
        }
    }
    if (!known)
        g_array_set_size(matrix->rows, 0);
    table_note(matrix, known ? "As firmware states them, with 10 for a node's own memory."
                             : "The machine states none.");
    add_distance_grids(report, ceilings);
}

static int run_topo(char **arguments, GError **error)
{
    g_autoptr(Topology) other = NULL;
    if (!expect_arguments(arguments, 0, 1, "", error))
        return EXIT_PERFSET;
    const Topology *topology =
        *arguments ? (other = topology_from_xml(*arguments, error)) : topology_of_host(error);
    if (!topology)
        return EXIT_PERFSET;
    g_autoptr(Machine) machine = other ? topology_machine(other) : host_describe();
    topology_place_cpus(topology, machine);
    g_autoptr(GArray) parts = topology_parts(topology);
    g_autoptr(Report) report = report_new(NULL);
    add_machine(report, machine, parts, !other);
    add_parts(report, parts);
    add_nodes(report, topology, machine, topology_is_this_system(topology));
    g_autoptr(GArray) ceilings = ARRAY_OF(Ceiling);
    if (!other && topology_is_this_system(topology))
        kept_ceilings_copy(machine, ceilings);
    add_distances(report, topology, ceilings);
    add_cpus(report, machine);
    return print_report(report, error) ? 0 : EXIT_PERFSET;
}

const Command topo_command = {
    .name = "topo",
    .usage = "[OPTION...] [FILE.xml]",
    .summary = "Show packages, NUMA nodes, distances, caches, cores and allowed CPUs.\n"
               "The ids are those that --by prints, and that --pin, --membind and -C take.\n"
               "FILE.xml is another machine, as 'lstopo FILE.xml' describes it.",
    .examples = "  perfset topo\n  perfset topo --view cpus --format csv\n"
                "  perfset topo server.xml\n",
    .options = {output_options},
    .own = &(const Analysis){.tables = TABLES(&topo_machine_table, &topo_parts_table,
                                              &topo_cpus_table, &memory_table, &distances_table)},
    .run = run_topo};
