#include "events/kernel/rlimits.h"

#include <sys/resource.h>

static const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};
enum { RESOURCE_COUNT = sizeof resources / sizeof *resources };
static struct rlimit original[RESOURCE_COUNT];
static int saved;

void limits_raise(void)
{
    for (; saved < RESOURCE_COUNT; saved++) {
        getrlimit(resources[saved], &original[saved]);
        struct rlimit raised = {original[saved].rlim_max, original[saved].rlim_max};
        setrlimit(resources[saved], &raised);
    }
}

void limits_restore(void)
{
    for (int i = 0; saved && i < RESOURCE_COUNT; i++)
        setrlimit(resources[i], &original[i]);
}

unsigned long limits_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}
