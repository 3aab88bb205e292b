/* Work that is budgeted by the thread's CPU time, so that its shares hold on a loaded machine. */
#pragma once

#include <time.h>

static inline double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A macro, so that all its time is on the line that uses it. Reading the clock is a system call,
 * so it is seldom done. */
#define BURN(ms)                                              \
    for (double end = thread_ms() + (ms); thread_ms() < end;) \
        for (volatile int turn = 0; turn < 200000; turn = turn + 1)
