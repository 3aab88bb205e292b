#include "sets/compiler/figures.h"

#include "events/base/each.h"
#include "events/kernel/hostshape.h"
#include "sets/compiler/fold.h"
#include "sets/compiler/peaks.h"

enum { ITEMS, NOMINAL_HZ, HAS_PMEM, PACKAGES, DIES, NODES, CORES, CPUS };

#define AS_NAME(name, ...) name,
const char *const figure_names[] = {"items",
                                    "nominal_hz",
                                    "has_pmem",
                                    "packages",
                                    "dies_per_package",
                                    "nodes_per_package",
                                    "cores_per_package",
                                    "cpus_per_package",
                                    PEAK_NAMES(AS_NAME) NULL};

static const Node *nominal_hz(const Expander *expander)
{
    double hz = expander->catalog->live ? host_nominal_hz() : 1e9;
    return hz > 0 ? node_number(expander->arena, hz)
                  : node_unavailable(expander->arena,
                                     reason_new(NULL, "only x86 has a nominal clock rate"));
}

static const Node *of_shape(const Expander *expander, int figure)
{
    GPtrArray *arena = expander->arena;
    const HostShape *shape = expander->catalog->live
                                 ? host_shape()
                                 : &(HostShape){1, 1, 1, expander->catalog->smt ? 2 : 1, 1};
    if (!shape->cpus)
        return node_unavailable(arena,
                                reason_new(NULL, "the kernel does not list the CPUs' topology"));
    const unsigned counts[] = {
        [DIES] = shape->dies, [NODES] = shape->nodes, [CORES] = shape->cores, [CPUS] = shape->cpus};
    if (figure != PACKAGES)
        return node_number(arena, (double)counts[figure] / shape->packages);
    const Node *of_row = node_new(arena, (Node){.kind = NODE_PACKAGES});
    return node_new(
        arena, (Node){.kind = NODE_FIRST, .args = {of_row, node_number(arena, shape->packages)}});
}

const Node *expand_figure(Expander *expander, const char *name)
{
    int figure = 0;
    while (figure_names[figure] && g_ascii_strcasecmp(figure_names[figure], name) != 0)
        figure++;
    if (figure > CPUS)
        return expand_peak(expander, name);
    if (figure == ITEMS)
        return node_new(expander->arena, (Node){.kind = NODE_ITEMS});
    if (figure == NOMINAL_HZ)
        return nominal_hz(expander);
    if (figure == HAS_PMEM)
        return node_number(expander->arena, expander->catalog->live && host_has_pmem());
    return of_shape(expander, figure);
}

const Node *expand_units(Expander *expander, const char *pmu)
{
    if (!expander->catalog->live)
        return node_number(expander->arena, 1);
    const GPtrArray *pmus = catalog_pmus(expander->catalog)->all;
    unsigned count = 0;
    FOR_EACH_PTR (Pmu, one, pmus)
        count += pmu_is_named(one, pmu);
    return count ? node_number(expander->arena, count)
                 : node_unavailable(
                       expander->arena,
                       reason_new("It needs bare metal, and the PMU's kernel module loaded.",
                                  "the kernel has no PMU named %s", pmu));
}
