/*
 * switcher ping-pong|socket CPU CPU ROUNDS
 *     Over pipes or sockets. Prints the seconds that the rounds took. With - for ROUNDS, it does so
 *     for each number on its input.
 * switcher idle THREADS SECONDS
 *     Each thread wakes once a second. Prints the share of a core that the parent process uses once
 *     all of them are under way.
 * switcher serve THREADS HZ SECONDS
 *     The threads sleep and work in turn, HZ times a second in all.
 */
#include "stage.h"

#include <sched.h>
#include <sys/socket.h>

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

static void ping(int rounds)
{
    double began = now();
    for (char byte = 0; rounds-- > 0;)
        need(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
    need(printf("%f\n", now() - began) > 0 && fflush(stdout) == 0, "printf");
}

static int ping_pong(bool sockets, char **cpus, const char *rounds)
{
    for (int i = 0; i < 2; i++) {
        int *ends = i ? back : there;
        need((sockets ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0, "pipe");
    }
    start(pong, cpus[1]);
    pin(cpus[0]);
    compute(0.02);
    if (strcmp(rounds, "-") != 0)
        ping(atoi(rounds));
    for (char line[32]; strcmp(rounds, "-") == 0 && fgets(line, sizeof line, stdin);)
        ping(atoi(line));
    return 0;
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

static void *serve(void *mean_us)
{
    for (unsigned seed = gettid();; compute(10e-6))
        usleep((size_t)mean_us / 2 + rand_r(&seed) % (size_t)mean_us);
    return NULL;
}

static void serve_for(size_t threads, size_t hertz, unsigned seconds)
{
    enum { WAKING_US = 80 }; /* the timer's slack, and the work */
    for (size_t i = 0; i < threads; i++)
        start(serve, (void *)(threads * 1000000 / hertz - WAKING_US));
    sleep(seconds);
}

int main(int argc, char **argv)
{
    if (argc == 5 && (strcmp(argv[1], "ping-pong") == 0 || strcmp(argv[1], "socket") == 0))
        return ping_pong(*argv[1] == 's', argv + 2, argv[4]);
    if (argc == 4 && strcmp(argv[1], "idle") == 0)
        return printf("%f\n", idle(atoi(argv[2]), atoi(argv[3]))) < 0;
    if (argc == 5 && strcmp(argv[1], "serve") == 0) {
        serve_for(atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
        return 0;
    }
    fputs("usage: switcher ping-pong|socket CPU CPU ROUNDS | idle THREADS SECONDS | "
          "serve THREADS HZ SECONDS\n",
          stderr);
    return 2;
}
