#include "tools/probe/probe.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/clock.h"
#include "events/kernel/headroom.h"
#include "events/kernel/host.h"
#include "events/simulate/simulation.h"
#include "events/topology/location.h"
#include "events/topology/placement.h"
#include "tools/probe/stage.h"

#include <unistd.h>

/* On a hybrid, the higher the faster. */
static int kind_of(const GArray *parts, int cpu)
{
    FOR_EACH (TopologyPart, part, parts)
        if (g_str_equal(part->kind, "core") && idlist_has(part->cpus, cpu))
            return part->core_kind;
    return -1;
}

static int compare_kinds(gconstpointer left, gconstpointer right, gpointer parts)
{
    return kind_of(parts, *(const int *)right) - kind_of(parts, *(const int *)left);
}

static void choose_order(Probe *probe)
{
    const Machine *machine = probe->machine;
    g_autoptr(GArray) scattered = placement_order(machine, machine->allowed, SPREAD_SCATTER);
    g_autoptr(GArray) taken = idlist_new(), siblings = ARRAY_OF(int);
    g_array_sort_with_data(scattered, compare_kinds, probe->parts);
    FOR_EACH (int, cpu, scattered) {
        int core = machine_id_at(machine, LEVEL_CORE, *cpu);
        g_array_append_val(idlist_has(taken, core) ? siblings : probe->order, *cpu);
        if (core >= 0)
            idlist_add(taken, core);
    }
    probe->cores = probe->order->len;
    g_array_append_vals(probe->order, siblings->data, siblings->len);
}

/* Some firmware describes no caches. Those of the CPU file then say where to look. */
static bool assume_caches(Probe *probe, GError **error)
{
    if (probe_cached_bytes(probe, 1))
        return true;
    g_autofree Simulation *typical = simulation_new(NULL, error);
    static const SimPart parts[] = {[TIER_L1] = PART_L1D, PART_L2, PART_L3};
    for (Tier tier = TIER_L1; typical && tier <= TIER_L3; tier++)
        probe->assumed[tier] =
            (uint64_t)typical->geometry.parts[parts[tier]].entries * typical->geometry.line_bytes;
    return typical != NULL;
}

typedef struct {
    double wall_s, others_s; /* the second is CPU time, of all but this process */
} Bustle;

static Bustle read_bustle(void)
{
    g_autoptr(GArray) times = host_cpu_times();
    double all_ns = 0;
    FOR_EACH (CpuTime, time, times)
        all_ns += (double)(time->user_ns + time->system_ns);
    return (Bustle){(double)clock_now_ns(CLOCK_MONOTONIC) / 1e9,
                    (all_ns - (double)clock_now_ns(CLOCK_PROCESS_CPUTIME_ID)) / 1e9};
}

/* Work on any CPU counts, as it shares caches, memory and the power budget with the probe. */
static const Reason *disturbance(const Probe *probe, Bustle before, unsigned threads)
{
    const double tolerated_loss = 0.05, grave_loss = 0.25;
    const double tolerated_cpus = 0.2 + 0.03 * probe->machine->online->len;
    Bustle after = read_bustle();
    double wall_s = after.wall_s - before.wall_s, others_s = after.others_s - before.others_s;
    double ticks_s = (1.0 + threads) / (double)sysconf(_SC_CLK_TCK);
    double lost = (double)probe->log.lost_ns / (double)MAX(probe->log.timed_ns, 1);
    if (others_s > tolerated_cpus * wall_s + ticks_s)
        return reason_new(probe_remedy(),
                          BUSY_MACHINE ": other work kept %.1f CPUs going during the probe",
                          others_s / wall_s);
    /* A figure is the best of its timings, so a loss that falls on only a few does no harm. */
    if (lost > tolerated_loss &&
        (lost > grave_loss || 3 * probe->log.disturbed > probe->log.timings))
        return reason_new("Run 'perfset probe' while the machine is idle, and without a CPU quota.",
                          BUSY_MACHINE ": the probe's threads had no CPU for %.0f%% of "
                                       "their time",
                          100 * lost);
    return probe->log.strayed ? reason_new(probe_remedy(), BUSY_MACHINE
                                           ": the probe's threads were moved off their CPUs")
                              : NULL;
}

static bool run_stage(Probe *probe, GError **error)
{
    static bool (*const stages[STAGE_COUNT])(Probe *, GError **) = {
        probe_latency, probe_tlb, probe_bandwidth, probe_flops, probe_nodes, probe_cores};
    unsigned first = probe->ceilings->len;
    probe->log = (CrewLog){0};
    probe_progress(probe, 0);
    Bustle before = read_bustle();
    if (!stages[probe->stage](probe, error))
        return false;
    if (probe->log.miscounted)
        return fail(
            error, ERROR_SYSTEM,
            "a kernel for %s got a wrong result: the CPU, its memory or perfset is at fault",
            probe_stage_names[probe->stage]);
    const Reason *reason =
        disturbance(probe, before, probe->stage <= STAGE_TLB ? 1 : probe->order->len);
    for (unsigned i = first; i < probe->ceilings->len; i++) {
        Ceiling *ceiling = AT(Ceiling, probe->ceilings, i);
        ceiling->cpus = idlist_text(probe->machine->allowed);
        ceiling->probed_at = g_get_real_time() / G_USEC_PER_SEC;
        if (reason)
            ceiling->value = value_degrade(ceiling->value, QUALITY_ESTIMATED, reason);
    }
    return true;
}

GArray *probe_run(Machine *machine, const ProbeOptions *options, GError **error)
{
    const Topology *topology = topology_of_host(error);
    if (!topology || !machine_need_places(machine, error))
        return NULL;
    if (!topology_is_this_system(topology)) {
        fail(error, ERROR_INPUT,
             "hwloc describes another machine than this one; unset HWLOC_XMLFILE and its like");
        return NULL;
    }
    g_autoptr(GArray) parts = topology_parts(topology), order = ARRAY_OF(int);
    g_autoptr(GArray) ceilings = ARRAY_OF(Ceiling);
    uint64_t headroom = memory_headroom();
    Probe probe = {machine,
                   options,
                   parts,
                   order,
                   .ceilings = ceilings,
                   .most_bytes = options->most_bytes ? MIN(options->most_bytes, headroom / 8 * 7)
                                                     : headroom / 2};
    choose_order(&probe);
    if (!assume_caches(&probe, error))
        return NULL;
    for (; probe.stage < STAGE_COUNT; probe.stage++)
        if (options->stages >> probe.stage & 1 && !run_stage(&probe, error))
            return NULL;
    return g_steal_pointer(&ceilings);
}
