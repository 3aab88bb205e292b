/*
 * ranks SLOW_RANK compute|sleep|exchange SHORT_MS LONG_MS
 *
 * Every rank takes SHORT_MS, and the slow one LONG_MS, in steps that end in a collective call. The
 * times are by the clock on the wall, so they hold however many ranks share a CPU.
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 4 };

static volatile unsigned long sink;

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

__attribute__((noinline)) static void solve(double ms)
{
    for (double end = now_ms() + ms; now_ms() < end;)
        for (int i = 0; i < 20000; i++)
            sink = sink + 1;
}

__attribute__((noinline)) static void checkpoint(double ms)
{
    long ns = (long)(ms * 1e6);
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
    sink = 0;
}

__attribute__((noinline)) static void exchange(double ms)
{
    double end = now_ms() + ms;
    for (int more = 1; more;) {
        int wanted = now_ms() < end;
        MPI_Allreduce(&wanted, &more, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double ms = atof(argv[rank == atoi(argv[1]) ? 4 : 3]) / STEPS;
    for (int step = 0; step < STEPS; step++) {
        if (strcmp(argv[2], "sleep") == 0)
            checkpoint(ms);
        else if (strcmp(argv[2], "exchange") == 0)
            exchange(ms);
        else
            solve(ms);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
