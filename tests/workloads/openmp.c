/* Each thread of an OpenMP team prints how many CPUs it may use, and the one that it is on. */
#include <sched.h>
#include <stdio.h>

int main(void)
{
#pragma omp parallel
    {
        cpu_set_t set;
        sched_getaffinity(0, sizeof set, &set);
        printf("%d %d\n", CPU_COUNT(&set), sched_getcpu());
    }
    return 0;
}
