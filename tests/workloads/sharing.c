/*
 * sharing CASE MILLISECONDS [pin]: two threads use memory in a known way, each for that much CPU
 * time. With a leading '#', the amount is rounds of work instead. Tests find lines by their tags.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FUNCTION __attribute__((noinline)) static
enum { STEPS = 20000 };

struct tally {
    volatile long hits, misses;
};

static _Alignas(256) struct {
    volatile long left, right;
    atomic_long first, second;
    volatile long limit, count;
} near;
static _Alignas(256) struct tally slots[4];
static struct {
    _Alignas(256) volatile long value;
} apart[2];
static struct tally *tallies;
static _Thread_local volatile long private_count;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

OWN_FUNCTION void plain(int side)
{
    for (int i = 0; side == 0 && i < STEPS; i++)
        near.left++; /* plain 0 */
    for (int i = 0; side == 1 && i < STEPS; i++)
        near.right++; /* plain 1 */
}

OWN_FUNCTION void atomic(int side)
{
    for (int i = 0; side == 0 && i < STEPS; i++)
        atomic_fetch_add(&near.first, 1); /* atomic 0 */
    for (int i = 0; side == 1 && i < STEPS; i++)
        atomic_fetch_add(&near.second, 1); /* atomic 1 */
}

OWN_FUNCTION void reader(int side)
{
    for (int i = 0; side == 0 && i < STEPS; i++)
        private_count += near.limit; /* reader 0 */
    for (int i = 0; side == 1 && i < STEPS; i++)
        near.count++; /* reader 1 */
}

OWN_FUNCTION void heap(int side)
{
    for (int i = 0; i < STEPS; i++)
        tallies[side].misses++; /* heap 0, heap 1 */
}

OWN_FUNCTION void array(int side)
{
    for (int i = 0; i < STEPS; i++)
        slots[side].hits++;
}

/* At -O0 the load overwrites its base, which comes from below the stack pointer. */
OWN_FUNCTION void count_through(volatile long *counter)
{
    for (int i = 0; i < STEPS; i++)
        ++*counter;
}

OWN_FUNCTION void pointer(int side)
{
    for (int round = 0; round < 20; round++)
        count_through(&slots[side].hits);
}

OWN_FUNCTION void padded(int side)
{
    for (int i = 0; i < STEPS; i++)
        apart[side].value++;
}

OWN_FUNCTION void readonly(int side)
{
    for (int i = 0; i < STEPS; i++)
        private_count += side ? near.left : near.right;
}

OWN_FUNCTION void same(int side)
{
    for (int i = 0; i < STEPS; i++)
        atomic_fetch_add(&near.first, side + 1);
}

/* Both threads run all the time, but only one at a time is on the shared line. */
static void in_turns(int side, int turn_rounds)
{
    static _Alignas(256) volatile int whose_turn[64];
    static _Thread_local int rounds;
    int mine = *whose_turn == side;
    volatile long *target = mine ? &slots[side].hits : &apart[side].value;
    for (int i = 0; i < STEPS; i++)
        ++*target;
    if (mine && ++rounds % turn_rounds == 0)
        *whose_turn = !side;
}

OWN_FUNCTION void phases(int side)
{
    in_turns(side, 8000);
}

/* Turns of about a millisecond, which samples alone cannot tell from using the line at once. */
OWN_FUNCTION void turns(int side)
{
    in_turns(side, 40);
}

static const struct {
    const char *name;
    void (*step)(int side);
} cases[] = {{"plain", plain}, {"atomic", atomic},   {"reader", reader}, {"heap", heap},
             {"array", array}, {"pointer", pointer}, {"padded", padded}, {"readonly", readonly},
             {"same", same},   {"phases", phases},   {"turns", turns},   {"processes", heap},
             {"serial", plain}};

static void (*step)(int side);
static const char *amount;
static int pinned;

static void pin(int side)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &allowed) && side-- == 0)
            sched_setaffinity(0, sizeof one, &one);
    }
}

static void *work(void *second)
{
    int side = second != NULL;
    if (pinned)
        pin(side);
    for (long round = *amount == '#' ? atol(amount + 1) : 0; round > 0; round--)
        step(side);
    while (*amount != '#' && seconds(CLOCK_THREAD_CPUTIME_ID) < atof(amount) / 1000)
        step(side);
    return NULL;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof cases / sizeof *cases; i++)
        step = strcmp(argv[1], cases[i].name) == 0 ? cases[i].step : step;
    if (!step)
        return fputs("usage: sharing CASE MILLISECONDS [pin]\n", stderr), 2;
    amount = argv[2];
    pinned = argc > 3;
    if (strcmp(argv[1], "processes") == 0) {
        tallies = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        work(fork() ? NULL : argv);
        wait(NULL);
        return 0;
    }
    tallies = memset(aligned_alloc(256, 256), 0, 256);
    pthread_t threads[2];
    int serial = strcmp(argv[1], "serial") == 0;
    pthread_create(&threads[0], NULL, work, NULL);
    if (serial)
        pthread_join(threads[0], NULL);
    pthread_create(&threads[1], NULL, work, argv);
    if (!serial)
        pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
