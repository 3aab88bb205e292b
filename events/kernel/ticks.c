#include "events/kernel/ticks.h"

#include "events/kernel/clock.h"

uint64_t tick_period_ns(void)
{
    struct timespec period;
    clock_getres(CLOCK_MONOTONIC_COARSE, &period);
    return (uint64_t)timespec_ns(period);
}

const Reason *split_refusal(uint64_t cpu_ns)
{
    /* They put a share within 20 points of the truth, 19 times in 20. */
    enum { LEAST_TICKS = 25 };
    uint64_t least_ns = LEAST_TICKS * tick_period_ns();
    if (cpu_ns >= least_ns)
        return NULL;
    return reason_new("Measure a longer stretch, or use 'perfset record'.",
                      "under %.0f ms of CPU time holds too few of the kernel's ticks to be split "
                      "into user and system",
                      (double)least_ns / 1e6);
}

const Reason *split_doubt(void)
{
    return reason_new(NULL, "the kernel splits CPU time into user and system by sampling");
}
