/* What the workloads of the wait tests share. Each measures its own truth, and prints it as JSON.
 */
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void need(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        exit(2);
    }
}

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* For how long this thread has waited for a CPU. */
static inline double queued(void)
{
    char text[96] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    need(fd >= 0 && read(fd, text, sizeof text - 1) > 0, "schedstat");
    close(fd);
    return strtod(strchr(text, ' '), NULL) / 1e9;
}

OWN_FRAME __attribute__((unused)) static void compute(double seconds)
{
    unsigned long state = 1;
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 5000; i++)
            __asm__ volatile("" : "=r"(state) : "0"(state * state + 1));
}

static inline pthread_t start(void *(*work)(void *), const void *argument)
{
    pthread_t thread;
    need(pthread_create(&thread, NULL, work, (void *)argument) == 0, "pthread_create");
    return thread;
}
