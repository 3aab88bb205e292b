#include "events/kernel/slice.h"

#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORTEST_SLICE_NS = 100000, LONG_SLICE_NS = 12000000 };

/* A slice of 0 is the usual one. */
static void set_slice(uint32_t policy, uint64_t slice_ns)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {sizeof attr, policy, .nice = getpriority(PRIO_PROCESS, 0), .runtime = slice_ns};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attr, 0);
}

void slice_be_prompt(bool prompt)
{
    set_slice(SCHED_OTHER, prompt ? SHORTEST_SLICE_NS : 0);
    prctl(PR_SET_TIMERSLACK, (unsigned long)prompt); /* 0 is the usual slack */
}

void slice_give_way(void)
{
    set_slice(SCHED_BATCH, LONG_SLICE_NS);
}
