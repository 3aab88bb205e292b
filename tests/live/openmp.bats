#!/usr/bin/env bats
# The real runtimes of OpenMP, whose waits are told apart without their symbols.
load ../cli/helper
load ../cli/record

# is_understood COMPILER
is_understood() {
    cat >team.c <<'X'
#include <omp.h>
#include <unistd.h>
static volatile int is_inside;
int main(void)
{
#pragma omp parallel num_threads(2)
    {
        int is_first = omp_get_thread_num() == 0;
        while (!is_first && !is_inside)
            usleep(100);
#pragma omp critical
        if (is_first)
            is_inside = 1, usleep(100000);
        if (!is_first)
            usleep(100000), is_inside = 1;
    }
    return is_inside != 1;
}
X
    "$1" -O2 -g -fopenmp team.c -o team || skip "this machine lacks OpenMP for $1"
    need_sampling
    # Asleep, a thread is seen however busy the machine is.
    OMP_WAIT_POLICY=passive KMP_LOCK_KIND=futex record -- ./team
    holds out.json '.tables.parallel_loops | length == 1 and
        (.[0] | .function == "main" and .line == 6 and .lock_s > 0.03 and .barrier_s > 0.03 and .work_s > 0.12)'
    holds out.json 'all(.tables.procedures[], .tables.wait_sites[]; .function // "" | test("omp_fn|outlined") | not)'
}

@test "GCC's runtime: a critical section and a barrier are told apart" {
    is_understood gcc
}

@test "LLVM's runtime: a critical section and a barrier are told apart" {
    is_understood clang
}
