#include "events/kernel/perf.h"

#include "events/kernel/clock.h"
#include "events/kernel/rlimits.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int real_open(struct perf_event_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
}

/* Unlike read, it is no point of cancellation. */
static ssize_t real_read(int fd, void *buffer, size_t size)
{
    return syscall(SYS_read, fd, buffer, size);
}

static int real_ioctl(int fd, unsigned long request, unsigned long argument)
{
    return ioctl(fd, request, argument);
}

static void *real_map(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

const PerfCalls real_perf_calls = {real_open, real_read, real_ioctl, real_map, close};
const PerfCalls *perf = &real_perf_calls;

struct perf_event_attr perf_dummy_attr(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

bool perf_fail_open(GError **error)
{
    if (errno != EMFILE)
        return fail_errno(error, "cannot open a perf event");
    return fail(error, ERROR_SYSTEM,
                "the counters need more than the %lu file descriptors that 'ulimit -n' allows; "
                "raise it, or count fewer events, CPUs or threads",
                limits_descriptors());
}

uint64_t now_ns(void)
{
    return clock_now_ns(CLOCK_MONOTONIC);
}
