/* Blocks, or runs between two stops, at known places. The argument names the scenario. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

volatile int sink;
long counters[4096];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int never_written[2];
static const char *scenario, *argument;

/* Tells the test which line a call is on. */
#define AT_LINE(name, call) (dprintf(STDOUT_FILENO, name " %d\n", __LINE__), (call))

static bool is(const char *name)
{
    return strcmp(scenario, name) == 0;
}

KEEP static void *sleeper(void *unused)
{
    sink += pause();
    return unused;
}

static inline __attribute__((always_inline)) void inlined_read(void)
{
    char byte;
    sink += AT_LINE("read", read(never_written[0], &byte, 1));
}

KEEP static void on_signal(int number)
{
    if (is("signal"))
        number += pause();
    sink += number;
}

/* Leaves return addresses where the next callee's locals will be. */
KEEP static int litter(int depth)
{
    int (*volatile again)(int) = litter;
    sink += depth ? again(depth - 1) : 0;
    return sink;
}

KEEP static void realigned(int size)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *dynamic = alloca(size);
    struct timespec now;
    /* Single-stepped, a read of the fine clock could be retried for ever. */
    aligned[0] = dynamic[0] = clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    sink += aligned[0];
}

KEEP static void inner(void)
{
    volatile char uninitialised[512];
    uninitialised[0] = 0;
    pthread_t thread;
    if (is("read")) {
        AT_LINE("inlined", inlined_read());
    } else if (is("nanosleep")) {
        nanosleep(&(struct timespec){.tv_sec = 1000}, NULL);
    } else if (is("futex")) {
        pthread_mutex_lock(&lock);
        pthread_mutex_lock(&lock);
    } else if (is("join")) {
        pthread_create(&thread, NULL, sleeper, NULL);
        pthread_join(thread, NULL);
    } else if (is("fsync")) {
        raise(SIGSTOP);
        fsync(never_written[0]);
    } else if (is("signal")) {
        raise(SIGUSR1);
    } else if (is("steps")) {
        raise(SIGSTOP);
        realigned(sink + 40);
        raise(SIGUSR1);
        _exit(0);
#ifndef STATIC
    } else if (is("dlopen")) {
        int (*wait_in_library)(void) = dlsym(dlopen(argument, RTLD_NOW), "wait_in_library");
        wait_in_library();
#endif
    }
    sink += uninitialised[0];
}

KEEP static void middle(int size)
{
    volatile char *dynamic = alloca(size);
    dynamic[0] = 0;
    AT_LINE("inner", inner());
    sink += dynamic[0];
}

KEEP static void outer(void)
{
    litter(100);
    middle(sink + 600);
    sink++;
}

int main(int count, char **arguments)
{
    if (count < 2 || pipe(never_written) != 0)
        return 2;
    scenario = arguments[1];
    argument = arguments[2];
    signal(SIGUSR1, on_signal);
    dprintf(STDOUT_FILENO, "counters %lu\nlock %lu\n", (unsigned long)counters,
            (unsigned long)&lock);
    outer();
    return sink;
}
