#include "sets/compiler/simulated.h"

#include "events/base/each.h"
#include "events/kernel/kept.h"
#include "events/model/plan.h"
#include "events/simulate/conditions.h"
#include "events/simulate/counters.h"
#include "sets/compiler/fold.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SINGLES "single_scalar_flops + single_128_flops + single_256_flops"
#define DOUBLES "double_scalar_flops + double_128_flops + double_256_flops"
#define BRANCHES "conditional_branches + direct_branches + indirect_branches + returns"
#define BRANCH_MISSES "conditional_branch_misses + indirect_branch_misses + return_misses"

/* A counter's own name needs no row. */
static const struct {
    const char *names, *formula;
} quantities[] = {
    {"PAPI_TOT_INS", "instructions"},
    {"L1-dcache-loads dTLB-loads PAPI_LD_INS", "loads"},
    {"L1-dcache-stores dTLB-stores PAPI_SR_INS", "stores"},
    {"branches branch-instructions branch-loads PAPI_BR_INS", BRANCHES},
    {"branch_misses branch-misses branch-load-misses", BRANCH_MISSES},
    {"PAPI_BR_CN", "conditional_branches"},
    {"PAPI_BR_MSP", "conditional_branch_misses"},
    {"iTLB-load-misses PAPI_TLB_IM", "itlb_walks"},
    {"PAPI_TLB_DM", "dtlb_walks"},
    {"l2_loads L1-dcache-load-misses PAPI_L1_LDM", "l1d_load_misses"},
    {"L1-dcache-store-misses PAPI_L1_STM", "l1d_store_misses"},
    {"PAPI_L1_DCM", "l1d_load_misses + l1d_store_misses"},
    {"L1-icache-load-misses PAPI_L1_ICM", "l1i_misses"},
    {"PAPI_L2_DCM", "l2_load_misses + l2_store_misses"},
    {"l3_loads LLC-loads", "l2_load_misses"},
    {"LLC-stores", "l2_store_misses"},
    {"LLC-load-misses", "l3_load_misses"},
    {"LLC-store-misses", "l3_store_misses"},
    {"cache-references PAPI_L2_TCM", "l2_load_misses + l2_store_misses + l2_code_misses"},
    {"cache-misses PAPI_L3_TCM", "l3_load_misses + l3_store_misses + l3_code_misses"},
    {"dram_fills", "l3_fills"},
    {"dram_read_bytes", "line * l3_fills"},
    {"dram_write_bytes", "line * l3_writebacks"},
    {"dram_bytes", "line * (l3_fills + l3_writebacks)"},
    {"flops PAPI_FP_OPS", SINGLES " + " DOUBLES},
    {"single_flops PAPI_SP_OPS", SINGLES},
    {"double_flops PAPI_DP_OPS", DOUBLES},
    {"scalar_flops", "single_scalar_flops + double_scalar_flops"},
};

static const Node *counter_node(const Node *name, void *data)
{
    Expander *expander = data;
    if (g_str_equal(name->name, "line"))
        return node_number(expander->arena, expander->simulation->geometry.line_bytes);
    SimCounter counter = sim_counter_named(name->name);
    return expand_admit(expander,
                        (Event){.kind = EVENT_SIMULATED,
                                .name = g_intern_string(sim_counter_names[counter]),
                                .pmu = g_intern_string("simulator"),
                                .config = counter,
                                .scale = 1,
                                .unit = ""},
                        (Modifiers){0});
}

static bool is_latency_bucket(const char *name)
{
    return g_regex_match_simple("^loads_gt_(4|16|64|256)(:\\w+)?$", name, G_REGEX_CASELESS, 0);
}

/* With the latencies that the probe measured, if it is of this machine. */
static Simulation as_measured(const Expander *expander)
{
    Simulation simulation = *expander->simulation;
    if (simulation.cpu_model)
        return simulation;
    Roofs roofs = {.ceilings = kept_ceilings(expander->machine)};
    double hz = roof_value(roofs, CEILING_CLOCK, TIER_NONE, NULL, 1).number;
    for (Tier tier = TIER_L1; tier < TIER_COUNT; tier++) {
        double cycles = round(hz * roof_value(roofs, CEILING_LATENCY, tier, NULL, 1).number);
        if (cycles >= 1 && cycles < 1e5)
            simulation.geometry.load_cycles[tier - TIER_L1] = (uint32_t)cycles;
    }
    return simulation;
}

const char *simulated_conditions(const Expander *expander, const GArray *counts)
{
    FOR_EACH (PlannedMetric, count, counts) {
        if (is_latency_bucket(count->name)) {
            Simulation measured = as_measured(expander);
            return simulation_describe(&measured);
        }
    }
    return simulation_describe(expander->simulation);
}

/* The loads that missed every level which is fast enough. */
static const char *loads_slower_than(const Expander *expander, unsigned cycles)
{
    Geometry geometry = as_measured(expander).geometry;
    static const char *const reaching[] = {"loads", "l1d_load_misses", "l2_load_misses",
                                           "l3_load_misses"};
    for (unsigned level = 0; level < G_N_ELEMENTS(reaching); level++)
        if (geometry.load_cycles[level] > cycles)
            return reaching[level];
    return "0 * loads";
}

static const char *formula_of(const Expander *expander, const char *name)
{
    if (sim_counter_named(name) < SIM_COUNTERS)
        return name;
    if (is_latency_bucket(name))
        return loads_slower_than(expander, strtoul(name + strlen("loads_gt_"), NULL, 10));
    for (size_t i = 0; i < G_N_ELEMENTS(quantities); i++) {
        g_auto(GStrv) names = g_strsplit(quantities[i].names, " ", -1);
        for (char **known = names; *known; known++)
            if (g_ascii_strcasecmp(*known, name) == 0)
                return quantities[i].formula;
    }
    return NULL;
}

const Node *simulated_expand(Expander *expander, const char *name, Modifiers modifiers)
{
    const Geometry *geometry = &expander->simulation->geometry;
    const char *formula = formula_of(expander, name);
    if (!formula)
        return NULL;
    if (modifiers.exclude_user)
        return node_unavailable(
            expander->arena,
            reason_new("Leave out :k.", "the simulator does not see the kernel's work"));
    if (!geometry->parts[PART_L3].entries &&
        g_regex_match_simple("^(PAPI_)?l3_", name, G_REGEX_CASELESS, 0))
        return node_unavailable(expander->arena,
                                reason_new(NULL, "the simulated CPU has no L3 cache"));
    size_t offset;
    return formula_substitute(expander->arena,
                              formula_parse(expander->arena, formula, &offset, NULL), counter_node,
                              expander);
}

const Reason *simulated_gap(const char *name)
{
    static const struct {
        const char *pattern, *cause;
    } gaps[] = {
        {"slots|topdown", "the simulator has no pipeline, so it has no top-down slots"},
        {"cycles|fetch_gaps|redirects|_CYC",
         "the simulator has no pipeline, so it has no cycles or stalls"},
        {"hitm|other_l3|memory_order", "the simulator does not model coherence between cores"},
        {"joules|^power", "the simulator does not model energy"},
        {"_dram_loads", "the simulator does not model NUMA nodes"},
        {"", "the simulator has only the portable quantities of its models"}};
    if (g_regex_match_simple("clock|duration_time|fault|switch|migrations|^cs$|^proc/|^\\w+:\\w\\w",
                             name, G_REGEX_CASELESS, 0))
        return simulated_run_reason();
    size_t i = 0;
    while (!g_regex_match_simple(gaps[i].pattern, name, G_REGEX_CASELESS, 0))
        i++;
    return reason_new("Count this on a machine with a PMU.", "%s", gaps[i].cause);
}
