#include "tools/analyse/ceilings/bound.h"

#include <math.h>

const char *const bound_names[] = {NULL, "compute", "memory", "cache", "latency", "none"};

static double amount_of(const Work *work, WorkAmount amount)
{
    return work->amounts[amount] >= 0 ? work->amounts[amount] : NAN;
}

static double amount_at(const Work *work, WorkAmount first, Tier tier)
{
    return amount_of(work, first + tier - TIER_L2);
}

static Value guessed(Value value, const char *cause)
{
    return value_degrade(value, QUALITY_ESTIMATED, reason_new(NULL, "%s", cause));
}

/* For its own mix of precisions. */
static Value arithmetic_roof(const Work *work, double rate, double threads, Roofs roofs)
{
    Value single = roof_value(roofs, CEILING_FLOPS, TIER_NONE, "single", threads);
    Value twice = roof_value(roofs, CEILING_FLOPS, TIER_NONE, "double", threads);
    double flops = amount_of(work, WORK_FLOPS), doubles = amount_of(work, WORK_DOUBLE_FLOPS);
    if (!(flops > 0))
        return twice;
    if (isnan(doubles) && rate > 1.1 * twice.number)
        return single;
    if (isnan(doubles))
        return guessed(twice, "this PMU does not tell the precisions apart, so double is assumed; "
                              "in single precision the peak is twice as high");
    double share = fmin(doubles / flops, 1);
    Value mixed = value_exact(1 / (share / twice.number + (1 - share) / single.number));
    return value_depend(value_depend(mixed, single), twice);
}

/* Reads and writes get different rates, so it is that of the kernel with the most similar mix. */
static Value traffic_roof(const Work *work, Tier tier, double threads, Roofs roofs)
{
    double written = amount_at(work, WORK_WRITE_BYTES, tier);
    double share = written / (written + amount_at(work, WORK_READ_BYTES, tier));
    /* These write a half, a third, a quarter and none of their lines. */
    const char *kernel = share > 0.42    ? "store"
                         : share > 0.29  ? "copy"
                         : share > 0.125 ? "triad"
                                         : "load";
    Value roof = roof_traffic(roofs, tier, kernel, threads);
    return isnan(written) ? guessed(roof, "writes were not counted, so its reads are held against "
                                          "the rate of loads")
                          : roof;
}

static Value roof_of(const Work *work, const Standing *standing, Tier tier, double threads,
                     Roofs roofs)
{
    return tier ? traffic_roof(work, tier, threads, roofs)
                : arithmetic_roof(work, standing->rates[TIER_NONE], threads, roofs);
}

/* A load that is not known to have gone further counts at the latency of the last level that it
 * reached, so this is a lower bound. */
static void weigh_misses(Standing *standing, const Work *work, double cpu_s, Roofs roofs)
{
    double sum_s = NAN, most_s = 0;
    bool lacks_l3 = !value_available(roof_value(roofs, CEILING_LATENCY, TIER_L3, NULL, 1)) &&
                    isnan(amount_at(work, WORK_LOAD_MISSES, TIER_MEMORY));
    double further = 0;
    for (Tier tier = TIER_MEMORY; tier >= TIER_L2; tier--) {
        double reached =
            amount_at(work, WORK_LOAD_MISSES, lacks_l3 && tier == TIER_MEMORY ? TIER_L3 : tier);
        double seconds =
            (reached - further) * roof_value(roofs, CEILING_LATENCY, tier, NULL, 1).number;
        if (!(seconds >= 0))
            continue;
        further = reached;
        sum_s = isnan(sum_s) ? seconds : sum_s + seconds;
        standing->awaited = seconds > most_s ? tier : standing->awaited;
        most_s = fmax(most_s, seconds);
    }
    standing->waiting_pct = 100 * sum_s / cpu_s;
}

static Bound bound_of(const Standing *standing, const Work *work, double cpu_s, Roofs roofs)
{
    double cycles = cpu_s * roof_value(roofs, CEILING_CLOCK, TIER_NONE, NULL, 1).number;
    if (standing->nearest_pct >= BINDING_PCT)
        return standing->nearest == TIER_NONE     ? BOUND_COMPUTE
               : standing->nearest == TIER_MEMORY ? BOUND_MEMORY
                                                  : BOUND_CACHE;
    /* A busy core has hidden its misses behind other work. */
    return standing->waiting_pct >= WAITING_PCT && !(amount_of(work, WORK_INSTRUCTIONS) >= cycles)
               ? BOUND_LATENCY
               : BOUND_NONE;
}

static const Reason *objection_to(const Standing *standing, const Work *work)
{
    if (standing->nearest_pct > IMPOSSIBLE_PCT && work->trust.quality == QUALITY_SIMULATED &&
        standing->nearest)
        return reason_new(NULL, "the simulator counted more traffic than this machine can move; it "
                                "takes streaming stores for ordinary ones, and has one L3 cache");
    if (standing->nearest_pct > IMPOSSIBLE_PCT)
        return reason_new(probe_remedy(), "the counts are far more than the ceilings allow");
    /* Too low a count proves a bound all the same, but not that there is none. */
    return standing->bound == BOUND_NONE && work->trust.reason == work_hurried_reason()
               ? work->trust.reason
               : NULL;
}

const Reason *work_hurried_reason(void)
{
    return reason_new("Give the command a fixed amount of work, and not a time to run for.",
                      "the simulated run was hardly slower than the real one, so it may have "
                      "done less work");
}

/* Returns the nearest roof. */
static Value weigh_rates(Standing *standing, const Work *work, double cpu_s, double threads,
                         Roofs roofs)
{
    Value nearest = value_unavailable(reason_new(NULL, "its work was not counted"));
    for (Tier tier = TIER_NONE; tier < TIER_COUNT; tier++) {
        standing->amounts[tier] = standing->rates[tier] = standing->roofs[tier] = NAN;
        if (tier == TIER_L1 || !value_available(work->trust))
            continue;
        standing->amounts[tier] = tier ? amount_at(work, WORK_READ_BYTES, tier) +
                                             fmax(amount_at(work, WORK_WRITE_BYTES, tier), 0)
                                       : amount_of(work, WORK_FLOPS);
        standing->rates[tier] = standing->amounts[tier] * threads / cpu_s;
        Value roof = roof_of(work, standing, tier, threads, roofs);
        standing->roofs[tier] = roof.number;
        /* A machine may lack a cache's roof, but there is no verdict without these two. */
        if (!value_available(roof) && (tier == TIER_NONE || tier == TIER_MEMORY))
            standing->trust = value_depend(standing->trust, roof);
        double pct = 100 * standing->rates[tier] / roof.number;
        if (pct > standing->nearest_pct) {
            standing->nearest = tier;
            standing->nearest_pct = pct;
            nearest = roof;
        }
    }
    return nearest;
}

Standing standing_of(const Work *work, Value cpu_s, double threads, Roofs roofs)
{
    if (!(cpu_s.number > 0))
        cpu_s = value_depend(cpu_s, value_unavailable(reason_new(NULL, "it took no CPU time")));
    Standing standing = {value_depend(work->trust, cpu_s), .nearest_pct = -1, .idle_gain = NAN};
    Value roof = weigh_rates(&standing, work, cpu_s.number, threads, roofs);
    /* A guess about the roof matters more than the counts' small print. */
    if (value_available(standing.trust))
        standing.trust = value_depend(roof, standing.trust);
    if (value_available(standing.trust)) {
        weigh_misses(&standing, work, cpu_s.number, roofs);
        standing.bound = bound_of(&standing, work, cpu_s.number, roofs);
        const Reason *objection = objection_to(&standing, work);
        standing.trust = objection ? value_unavailable(objection) : standing.trust;
    }
    if (!value_available(standing.trust)) {
        standing.bound = BOUND_UNKNOWN;
        standing.nearest_pct = standing.waiting_pct = NAN;
    } else if (roofs.cpus) {
        standing.idle_gain =
            roof_of(work, &standing, standing.nearest, roofs.cpus->len, roofs).number / roof.number;
    }
    return standing;
}
