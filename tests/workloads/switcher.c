/*
 * switcher ping-pong CPU CPU ROUNDS: prints the seconds that the rounds took.
 * switcher idle THREADS SECONDS: each thread wakes once a second. Prints the share of a core that
 * the parent process uses once all of them are under way.
 */
#include "stage.h"

#include <sched.h>

static int there[2], back[2];

static void pin(const char *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(atoi(cpu), &set);
    need(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

static void *pong(void *cpu)
{
    pin(cpu);
    for (char byte; read(there[0], &byte, 1) == 1;)
        need(write(back[1], &byte, 1) == 1, "write");
    return NULL;
}

static double ping(char **cpus, int rounds)
{
    need(pipe(there) == 0 && pipe(back) == 0, "pipe");
    start(pong, cpus[1]);
    pin(cpus[0]);
    compute(0.02);
    double began = now();
    for (char byte = 0; rounds-- > 0;)
        need(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
    return now() - began;
}

static void *doze(void *first_us)
{
    for (usleep((size_t)first_us); sleep(1) == 0;)
        continue;
    return NULL;
}

static double parent_cpu_s(void)
{
    clockid_t clock;
    struct timespec time;
    need(clock_getcpuclockid(getppid(), &clock) == 0 && clock_gettime(clock, &time) == 0, "clock");
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double idle(size_t threads, unsigned seconds)
{
    for (size_t i = 0; i < threads; i++)
        start(doze, (void *)(i * 1000000 / threads));
    sleep(1);
    double began = now(), used_s = parent_cpu_s();
    sleep(seconds);
    return (parent_cpu_s() - used_s) / (now() - began);
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "ping-pong") == 0)
        return printf("%f\n", ping(argv + 2, atoi(argv[4]))) < 0;
    if (argc == 4 && strcmp(argv[1], "idle") == 0)
        return printf("%f\n", idle(atoi(argv[2]), atoi(argv[3]))) < 0;
    fputs("usage: switcher ping-pong CPU CPU ROUNDS | idle THREADS SECONDS\n", stderr);
    return 2;
}
