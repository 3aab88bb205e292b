/* Latency and bandwidth from the CPUs of each node to the memory of each. */
#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "events/kernel/emulation.h"
#include "events/kernel/numa.h"
#include "events/topology/placement.h"
#include "tools/microbench/loops.h"
#include "tools/probe/chain.h"
#include "tools/probe/sweeper.h"

#include <errno.h>

enum { TURNS = 3, TIMES_THE_CACHES = 8, LEAST_TIMES_THE_CACHES = 3, LEAST_BYTES = 256 << 20 };

/* The memory of one node. */
typedef struct {
    Probe *probe;
    int node;
    bool binds; /* there are others */
    Arena arena;
    size_t bytes, least_bytes;
    const Reason *failure; /* why it is not, or not known to be, on that node */
    Chain chain;
} Pool;

static const Reason *misplacement(const Pool *pool)
{
    int astray = numa_pages_astray(pool->arena.start, pool->bytes, pool->node);
    if (astray < 0)
        return reason_new(NULL, "the kernel does not tell where pages are: %s", g_strerror(errno));
    return astray ? reason_new(NULL, "not all of the memory came from node %d", pool->node) : NULL;
}

static void fill(void *data, G_GNUC_UNUSED unsigned member)
{
    Pool *pool = data;
    if (!arena_map(&pool->arena, pool->bytes, true, true))
        pool->failure = probe_short_of_memory(pool->bytes).reason;
    else if (pool->binds && !numa_bind_area(pool->arena.start, pool->bytes, pool->node))
        pool->failure = reason_new("A container needs CAP_SYS_NICE for that.",
                                   "memory cannot be bound to a node: %s", g_strerror(errno));
    else
        sweep_fill(pool->arena.start, pool->bytes);
}

static void link_up(void *data, G_GNUC_UNUSED unsigned member)
{
    Pool *pool = data;
    size_t line = machine_line_bytes(pool->probe->machine);
    pool->chain = chain_new(pool->arena.start, line);
    chain_grow(&pool->chain, pool->bytes / line);
    /* Or this core's caches would serve a part of the other nodes' loads. */
    flush_slots(&(Bench){.area = pool->arena.start, .slots = pool->chain.lines, .stride = line});
}

static void time_loads(Pool *pool, Crew *crew, unsigned threads, Rates *rates)
{
    const VectorUnit *units[2];
    widest_units(units);
    size_t bytes = pool->bytes / threads / 2 / SWEEP_GRAIN * SWEEP_GRAIN;
    g_autofree Sweeper *sweepers = g_new0(Sweeper, threads);
    for (size_t i = 0; i < threads; i++) {
        sweepers[i].a = sweepers[i].b = pool->arena.start + 2 * i * bytes;
        sweepers[i].c = sweepers[i].b + bytes;
    }
    SweepPlan plan = {sweepers, units[0], SWEEP_LOAD, true, bytes};
    for (unsigned turn = 0; turn < TURNS; turn++) {
        Drill drill = sweep_drill(&plan, turn ? 0 : bytes / 2, 2UL * MS);
        crew_time(crew, &drill, rates);
    }
}

/* A CPU of each of the node's cores. */
static GArray *cores_of(const Probe *probe, int node)
{
    GArray *cpus = ARRAY_OF(int);
    for (unsigned i = 0; i < probe->cores; i++)
        if (machine_id_at(probe->machine, LEVEL_NUMA, *AT(int, probe->order, i)) == node)
            g_array_append_val(cpus, *AT(int, probe->order, i));
    return cpus;
}

static bool add_cell(Pool *pool, CeilingKind kind, int cpu_node, GError **error)
{
    Probe *probe = pool->probe;
    g_autoptr(GArray) cpus = cores_of(probe, cpu_node);
    Ceiling cell = ceiling_new(kind, TIER_MEMORY, kind == CEILING_BANDWIDTH ? "load" : NULL);
    cell.threads = kind == CEILING_BANDWIDTH ? cpus->len : 1;
    cell.cpu_node = cpu_node;
    cell.memory_node = pool->node;
    cell.bytes = pool->bytes;
    cell.emulated =
        pool->binds && !probe->options->real_nodes && host_nodes_kind() == NODES_EMULATED;
    g_autoptr(Crew) crew = crew_new(AT(int, cpus, 0), cell.threads, &probe->log, error);
    if (!crew)
        return false;
    Rates rates = {0};
    if (!pool->failure && kind == CEILING_BANDWIDTH)
        time_loads(pool, crew, cell.threads, &rates);
    for (unsigned turn = 0; !pool->failure && kind == CEILING_LATENCY && turn < TURNS; turn++) {
        Drill drill = chain_drill(&pool->chain, 0, MS);
        crew_time(crew, &drill, &rates);
    }
    ceiling_take(&cell, &rates);
    const Reason *failure = pool->failure ?: pool->binds ? misplacement(pool) : NULL;
    cell.verified = !failure && !probe->log.strayed;
    if (failure)
        cell.value = value_unavailable(failure);
    else if (pool->bytes < pool->least_bytes)
        cell.value = probe_short_of_memory(pool->least_bytes);
    else if (cell.emulated)
        cell.value = value_degrade(
            cell.value, QUALITY_ESTIMATED,
            reason_new("If they are bound to the host's nodes, say so with --real-nodes.",
                       "these nodes are emulated, so differences are not NUMA effects"));
    g_array_append_val(probe->ceilings, cell);
    return true;
}

/* Of the node whose CPUs have most. */
static uint64_t cached_in_a_node(const Probe *probe, const GArray *cpu_nodes)
{
    uint64_t most = probe_cached_bytes(probe, 1);
    FOR_EACH (int, node, cpu_nodes) {
        g_autoptr(GArray) cpus = cores_of(probe, *node);
        Probe there = *probe;
        there.order = cpus;
        most = MAX(most, probe_cached_bytes(&there, cpus->len));
    }
    return most;
}

static bool alone(Pool *pool, void (*job)(void *data, unsigned member), GError **error)
{
    g_autoptr(GArray) near = cores_of(pool->probe, pool->node);
    g_autoptr(Crew) crew =
        crew_new(AT(int, near->len ? near : pool->probe->order, 0), 1, &pool->probe->log, error);
    if (crew && !pool->failure)
        crew_do(crew, job, pool);
    return crew != NULL;
}

static bool measure(Pool *pool, const GArray *cpu_nodes, GError **error)
{
    uint64_t cached = cached_in_a_node(pool->probe, cpu_nodes);
    int64_t free_bytes = pool->binds ? numa_free_bytes(pool->node) : -1;
    pool->least_bytes = LEAST_TIMES_THE_CACHES * cached;
    pool->bytes = MIN(MAX(TIMES_THE_CACHES * cached, LEAST_BYTES), pool->probe->most_bytes);
    /* A node's page cache gives way, but to ask for much more than is free could end in a kill. */
    if (free_bytes >= 0)
        pool->bytes = MIN(pool->bytes, (uint64_t)free_bytes / 4 * 3);
    if (pool->bytes < 64UL * SWEEP_GRAIN * pool->probe->cores)
        pool->failure = probe_short_of_memory(pool->least_bytes).reason;
    pool->bytes = pool->bytes / 4096 * 4096;
    bool ok = alone(pool, fill, error);
    FOR_EACH (int, node, cpu_nodes)
        ok = ok && add_cell(pool, CEILING_BANDWIDTH, *node, error);
    ok = ok && alone(pool, link_up, error);
    FOR_EACH (int, node, cpu_nodes)
        ok = ok && add_cell(pool, CEILING_LATENCY, *node, error);
    arena_unmap(&pool->arena);
    return ok;
}

bool probe_nodes(Probe *probe, GError **error)
{
    g_autoptr(GArray) cpu_nodes = placement_cpu_nodes(probe->machine);
    g_autoptr(GArray) memory_nodes = placement_memory_nodes(error);
    for (unsigned i = 0; memory_nodes && i < memory_nodes->len; i++) {
        Pool pool = {probe, *AT(int, memory_nodes, i), .binds = numa_has_several_nodes()};
        if (!measure(&pool, cpu_nodes, error))
            return false;
        probe_progress(probe, (i + 1.0) / memory_nodes->len);
    }
    return memory_nodes != NULL;
}
