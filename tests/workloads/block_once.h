/* A sleep that is sure to be one context switch. */
#pragma once

#include <sys/resource.h>
#include <unistd.h>

static inline long times_blocked(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A sleep does not block if the host holds the CPU back until its timer has run out. */
static inline void block_once(unsigned microseconds)
{
    for (long before = times_blocked(); times_blocked() == before;)
        usleep(microseconds);
}
