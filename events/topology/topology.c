#include "events/topology/topology.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/topology/libhwloc.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct Topology {
    hwloc_topology_t hwloc;
    bool os_numbers_unique[HWLOC_OBJ_TYPE_MAX];
};

/* hwloc's own helpers for these two are inline, and would link with it. */
static hwloc_obj_t first_of(hwloc_topology_t hwloc, hwloc_obj_type_t type)
{
    int depth = libhwloc.get_type_depth(hwloc, type);
    bool is_level = depth != HWLOC_TYPE_DEPTH_UNKNOWN && depth != HWLOC_TYPE_DEPTH_MULTIPLE;
    return is_level ? libhwloc.get_obj_by_depth(hwloc, depth, 0) : NULL;
}

static hwloc_obj_t numbered(hwloc_topology_t hwloc, hwloc_obj_type_t type, unsigned os_index)
{
    hwloc_obj_t object = first_of(hwloc, type);
    while (object && object->os_index != os_index)
        object = object->next_cousin;
    return object;
}

static bool os_numbers_unique(hwloc_topology_t hwloc, hwloc_obj_type_t type)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (hwloc_obj_t object = first_of(hwloc, type); object; object = object->next_cousin)
        if (object->os_index == HWLOC_UNKNOWN_INDEX ||
            !g_hash_table_add(seen, GUINT_TO_POINTER(object->os_index)))
            return false;
    return true;
}

/* `xml` is text, or NULL for this machine. */
static Topology *load(const char *xml, GError **error)
{
    if (!libhwloc_load(error))
        return NULL;
    g_autoptr(Topology) topology = g_new0(Topology, 1);
    if (libhwloc.topology_init(&topology->hwloc) != 0) {
        fail_errno(error, "cannot start hwloc");
        return NULL;
    }
    libhwloc.topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    /* That back end would run on every CPU in turn, to learn what sysfs already says. */
    libhwloc.topology_set_components(topology->hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                     "x86");
    libhwloc.topology_set_icache_types_filter(topology->hwloc, HWLOC_TYPE_FILTER_KEEP_ALL);
    if ((xml && libhwloc.topology_set_xmlbuffer(topology->hwloc, xml, (int)strlen(xml) + 1) != 0) ||
        libhwloc.topology_load(topology->hwloc) != 0) {
        fail_errno(error, "cannot read the machine's topology");
        return NULL;
    }
    for (int type = 0; type < HWLOC_OBJ_TYPE_MAX; type++)
        topology->os_numbers_unique[type] = os_numbers_unique(topology->hwloc, type);
    return g_steal_pointer(&topology);
}

const Topology *topology_of_host(GError **error)
{
    static Topology *host;
    return host ?: (host = load(NULL, error));
}

Topology *topology_from_xml(const char *path, GError **error)
{
    enum { MAX_XML_BYTES = 64 << 20 };
    struct stat status;
    g_autofree char *text = NULL;
    if (!libhwloc_load(error))
        return NULL;
    if (stat(path, &status) != 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    /* A device might never end. */
    bool plausible =
        S_ISFIFO(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size <= MAX_XML_BYTES);
    if (plausible && !g_file_get_contents(path, &text, NULL, NULL)) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    /* hwloc's own parser takes no byte order mark, blank line or carriage return. */
    g_auto(GStrv) lines = g_strsplit(text ? text + strcspn(text, "<") : "", "\r", -1);
    g_autofree char *xml = g_strjoinv("", lines);
    Topology *topology = strstr(xml, "<topology") ? load(xml, NULL) : NULL;
    if (!topology)
        fail(error, ERROR_INPUT,
             "%s is not a topology that hwloc can read; 'lstopo FILE.xml' writes one", path);
    return topology;
}

void topology_free(Topology *topology)
{
    if (topology && topology->hwloc)
        libhwloc.topology_destroy(topology->hwloc);
    g_free(topology);
}

bool topology_is_this_system(const Topology *topology)
{
    return libhwloc.topology_is_thissystem(topology->hwloc);
}

/* Linux numbers cores anew in each package; hwloc's numbering is then the unambiguous one. */
static int id_of(const Topology *topology, hwloc_obj_t object)
{
    if (!object)
        return -1;
    return (int)(topology->os_numbers_unique[object->type] ? object->os_index
                                                           : object->logical_index);
}

/* The node attached closest above the CPU: memory without CPUs hangs higher up, or comes later. */
static hwloc_obj_t node_of(hwloc_obj_t cpu)
{
    hwloc_obj_t holder = cpu;
    while (holder && !holder->memory_first_child)
        holder = holder->parent;
    return holder ? holder->memory_first_child : NULL;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    return ((const CpuPlace *)a)->id[LEVEL_CPU] - ((const CpuPlace *)b)->id[LEVEL_CPU];
}

static int ancestor_id(const Topology *topology, hwloc_obj_type_t type, hwloc_obj_t cpu)
{
    while (cpu && cpu->type != type)
        cpu = cpu->parent;
    return id_of(topology, cpu);
}

void topology_place_cpus(const Topology *topology, Machine *machine)
{
    g_array_set_size(machine->places, 0);
    for (hwloc_obj_t cpu = first_of(topology->hwloc, HWLOC_OBJ_PU); cpu; cpu = cpu->next_cousin) {
        CpuPlace place = {.id = {
                              [LEVEL_PACKAGE] = ancestor_id(topology, HWLOC_OBJ_PACKAGE, cpu),
                              [LEVEL_NUMA] = id_of(topology, node_of(cpu)),
                              [LEVEL_L3] = ancestor_id(topology, HWLOC_OBJ_L3CACHE, cpu),
                              [LEVEL_CORE] = ancestor_id(topology, HWLOC_OBJ_CORE, cpu),
                              [LEVEL_CPU] = (int)cpu->os_index,
                          }};
        g_array_append_val(machine->places, place);
    }
    g_array_sort(machine->places, compare_places);
}

static const char *info_of(hwloc_obj_t object, const char *name)
{
    return g_intern_string(object ? hwloc_obj_get_info_by_name(object, name) : NULL);
}

Machine *topology_machine(const Topology *topology)
{
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_obj_t root = first_of(hwloc, HWLOC_OBJ_MACHINE);
    hwloc_obj_t cache = first_of(hwloc, HWLOC_OBJ_L1CACHE);
    Machine *machine = machine_new();
    machine->host = info_of(root, "HostName");
    machine->cpu_name = info_of(first_of(hwloc, HWLOC_OBJ_PACKAGE), "CPUModel");
    machine->cache_line = cache ? cache->attr->cache.linesize : 0;
    topology_place_cpus(topology, machine);
    FOR_EACH (CpuPlace, place, machine->places) {
        idlist_add(machine->online, place->id[LEVEL_CPU]);
        if (libhwloc.bitmap_isset(libhwloc.topology_get_allowed_cpuset(hwloc),
                                  place->id[LEVEL_CPU]))
            idlist_add(machine->allowed, place->id[LEVEL_CPU]);
    }
    return machine;
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    return ((const MemoryNode *)a)->node - ((const MemoryNode *)b)->node;
}

GArray *topology_nodes(const Topology *topology)
{
    GArray *nodes = ARRAY_OF(MemoryNode);
    for (hwloc_obj_t node = first_of(topology->hwloc, HWLOC_OBJ_NUMANODE); node;
         node = node->next_cousin) {
        MemoryNode row = {id_of(topology, node), node->attr->numanode.local_memory};
        g_array_append_val(nodes, row);
    }
    g_array_sort(nodes, compare_nodes);
    return nodes;
}

GArray *topology_usable_nodes(const Topology *topology)
{
    g_autoptr(GArray) nodes = topology_nodes(topology);
    GArray *usable = idlist_new();
    FOR_EACH (MemoryNode, node, nodes)
        if (node->bytes && libhwloc.bitmap_isset(
                               libhwloc.topology_get_allowed_nodeset(topology->hwloc), node->node))
            idlist_add(usable, node->node);
    return usable;
}

int topology_distance(const Topology *topology, int from, int to)
{
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_obj_t start = numbered(hwloc, HWLOC_OBJ_NUMANODE, from);
    hwloc_obj_t end = numbered(hwloc, HWLOC_OBJ_NUMANODE, to);
    struct hwloc_distances_s *matrix;
    unsigned count = 1;
    if (libhwloc.distances_get_by_type(hwloc, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                       HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) != 0 ||
        count == 0)
        return -1;
    hwloc_uint64_t there, back;
    bool known = hwloc_distances_obj_pair_values(matrix, start, end, &there, &back) == 0;
    libhwloc.distances_release(hwloc, matrix);
    return known ? (int)MIN(there, G_MAXINT) : -1;
}

bool topology_bind_memory(const Topology *topology, MemoryPolicy policy, const GArray *nodes)
{
    hwloc_nodeset_t set = libhwloc.bitmap_alloc();
    FOR_EACH (int, node, nodes)
        libhwloc.bitmap_set(set, *node);
    /* Without STRICT, hwloc only prefers the nodes. */
    bool bound = libhwloc.set_membind(
                     topology->hwloc, set,
                     policy == POLICY_BIND ? HWLOC_MEMBIND_BIND : HWLOC_MEMBIND_INTERLEAVE,
                     HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_STRICT) == 0;
    int cause = errno;
    libhwloc.bitmap_free(set);
    errno = cause;
    return bound;
}

static const char *kind_of(hwloc_obj_t object)
{
    static const char *const kinds[HWLOC_OBJ_TYPE_MAX] = {
        [HWLOC_OBJ_PACKAGE] = "package", [HWLOC_OBJ_NUMANODE] = "numa",
        [HWLOC_OBJ_L3CACHE] = "l3",      [HWLOC_OBJ_L2CACHE] = "l2",
        [HWLOC_OBJ_L1CACHE] = "l1d",     [HWLOC_OBJ_L1ICACHE] = "l1i",
        [HWLOC_OBJ_CORE] = "core",       [HWLOC_OBJ_PU] = "cpu"};
    return kinds[object->type];
}

static TopologyPart describe(const Topology *topology, hwloc_obj_t object, unsigned depth)
{
    TopologyPart part = {kind_of(object), id_of(topology, object), depth, idlist_new(), 0, -1};
    for (int cpu = libhwloc.bitmap_first(object->cpuset); cpu >= 0;
         cpu = libhwloc.bitmap_next(object->cpuset, cpu)) {
        hwloc_obj_t unit = numbered(topology->hwloc, HWLOC_OBJ_PU, cpu);
        if (object->type != HWLOC_OBJ_NUMANODE || node_of(unit) == object)
            idlist_add(part.cpus, cpu);
    }
    if (object->type == HWLOC_OBJ_NUMANODE)
        part.bytes = object->attr->numanode.local_memory;
    else if (libhwloc.obj_type_is_cache(object->type))
        part.bytes = object->attr->cache.size;
    if (object->type == HWLOC_OBJ_CORE && libhwloc.cpukinds_get_nr(topology->hwloc, 0) > 1)
        part.core_kind = libhwloc.cpukinds_get_by_cpuset(topology->hwloc, object->cpuset, 0);
    return part;
}

static void add_parts(const Topology *topology, hwloc_obj_t object, unsigned depth, GArray *parts)
{
    if (kind_of(object)) {
        TopologyPart part = describe(topology, object, depth++);
        g_array_append_val(parts, part);
    }
    unsigned first = parts->len;
    for (hwloc_obj_t child = object->memory_first_child; child; child = child->next_sibling)
        add_parts(topology, child, depth, parts);
    /* hwloc has nodes beside the CPUs. Here the CPUs' own node comes last, and holds them. */
    for (unsigned i = first; object->first_child && i < parts->len; i++) {
        TopologyPart node = *AT(TopologyPart, parts, i);
        if ((int)node.cpus->len != libhwloc.bitmap_weight(object->cpuset))
            continue;
        memmove(AT(TopologyPart, parts, i), AT(TopologyPart, parts, i) + 1,
                (parts->len - 1 - i) * sizeof node);
        *AT(TopologyPart, parts, parts->len - 1) = node;
        depth++;
        break;
    }
    for (hwloc_obj_t child = object->first_child; child; child = child->next_sibling)
        add_parts(topology, child, depth, parts);
}

static void clear_part(gpointer part)
{
    g_array_unref(((TopologyPart *)part)->cpus);
}

GArray *topology_parts(const Topology *topology)
{
    GArray *parts = ARRAY_OF(TopologyPart);
    g_array_set_clear_func(parts, clear_part);
    add_parts(topology, first_of(topology->hwloc, HWLOC_OBJ_MACHINE), 0, parts);
    return parts;
}
