/* profiled STEP ARGUMENT...: a program whose profile is known. Tests find lines by their marks. */
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__clang__)
#define APART static __attribute__((noinline))
#else
#define APART static __attribute__((noipa))
#endif

static void *volatile kept;

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

APART void sixty(double ms)
{
    BURN(ms); /* mark: sixty */
}

APART void thirty(double ms)
{
    BURN(ms);
}

APART void ten(double ms)
{
    BURN(ms);
}

/* One stretch each, so that no rhythm can keep step with the sampling. The last store in these
 * functions prevents a tail call. */
APART void shares(double ms)
{
    sixty(ms * 0.6);
    thirty(ms * 0.3);
    ten(ms * 0.1);
    kept = NULL;
}

static inline __attribute__((always_inline)) void folded_in(double ms)
{
    BURN(ms); /* mark: inlined */
}

APART void host(double ms)
{
    folded_in(ms);
}

APART void recurse(int depth, double ms)
{
    if (depth)
        recurse(depth - 1, ms);
    else
        ten(ms);
    kept = NULL;
}

APART void allocate(double ms)
{
    enum { BLOCKS = 64 };
    void *volatile blocks[BLOCKS];
    for (double end = thread_ms() + ms; thread_ms() < end;) {
        for (int round = 0; round < 200; round++) {
            for (int i = 0; i < BLOCKS; i++)
                blocks[i] = malloc(1100 + 8 * i); /* mark: malloc */
            for (int i = 0; i < BLOCKS; i++)
                free(blocks[i * 7 % BLOCKS]); /* mark: free */
        }
    }
}

APART void in_kernel(double ms)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = thread_ms() + ms; thread_ms() < end;)
        require(read(fd, buffer, sizeof buffer) > 0, "read"); /* mark: read */
    close(fd);
}

APART void ask_time(double ms)
{
    struct timespec now;
    for (double end = thread_ms() + ms; thread_ms() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static volatile char *fresh_pages(long pages)
{
    size_t size = pages * getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

APART void many_faults(long pages)
{
    volatile char *memory = fresh_pages(pages);
    for (long i = 0, size = getpagesize(); i < pages; i++)
        memory[i * size] = 1;
}

APART void few_faults(long pages)
{
    volatile char *memory = fresh_pages(pages);
    for (long i = 0, size = getpagesize(); i < pages; i++)
        memory[i * size] = 2;
}

static void *worker(void *ms)
{
    prctl(PR_SET_NAME, "worker");
    thirty(*(double *)ms);
    return NULL;
}

/* A thread runs thirty(), and a child ten(), beside sixty(). */
APART void family(double ms)
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, "child");
        ten(ms * 0.1);
        _exit(0);
    }
    pthread_t thread;
    double share = ms * 0.3;
    pthread_create(&thread, NULL, worker, &share);
    sixty(ms * 0.6);
    pthread_join(thread, NULL);
    wait(NULL);
}

APART void compile_and_run(double ms, const char *name)
{
#if defined(__aarch64__)
    static const uint32_t countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
    static const uint8_t countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif
    char *code = (char *)fresh_pages(1), path[64];
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    require(mprotect(code, getpagesize(), PROT_READ | PROT_EXEC) == 0, "mprotect");
    if (name) {
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        require(map != NULL, path);
        fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof countdown, name);
        fclose(map);
        puts(path);
    }
    for (double end = thread_ms() + ms; thread_ms() < end;)
        ((void (*)(long))code)(1000000);
}

#ifndef STATIC
APART void use_plugin(double ms, const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    require(plugin != NULL, path);
    ((void (*)(double))dlsym(plugin, "plugin_work"))(ms);
    dlclose(plugin);
}
#endif

/* Leaves the text backwards on the stack, where every sample copies it. */
APART void keep_secret(double ms, const char *text)
{
    volatile char secret[512];
    for (size_t i = 0, length = strlen(text); i < sizeof secret; i++)
        secret[i] = text[length - 1 - i % length];
    ten(ms);
    secret[0] = secret[1];
}

int main(int count, char **words)
{
    for (int i = 1; i + 1 < count; i += 2) {
        const char *step = words[i], *argument = words[i + 1];
        double number = atof(argument);
        if (!strcmp(step, "shares"))
            shares(number);
        else if (!strcmp(step, "ten"))
            ten(number);
        else if (!strcmp(step, "inlined"))
            host(number);
        else if (!strcmp(step, "recurse"))
            recurse((int)number, 150);
        else if (!strcmp(step, "malloc"))
            allocate(number);
        else if (!strcmp(step, "kernel"))
            in_kernel(number);
        else if (!strcmp(step, "clock"))
            ask_time(number);
        else if (!strcmp(step, "many-faults"))
            many_faults((long)number);
        else if (!strcmp(step, "few-faults"))
            few_faults((long)number);
        else if (!strcmp(step, "family"))
            family(number);
        else if (!strcmp(step, "jit"))
            compile_and_run(200, *argument ? argument : NULL);
        else if (!strcmp(step, "secret"))
            keep_secret(number, getenv("SECRET") ?: "none");
        else if (!strcmp(step, "sleep"))
            usleep((useconds_t)(number * 1000));
        else if (!strcmp(step, "create"))
            close(creat(argument, 0666));
        else if (!strcmp(step, "remove"))
            require(unlink(argument) == 0, argument);
        else if (!strcmp(step, "await"))
            while (access(argument, F_OK) != 0)
                usleep(5000);
        else if (!strcmp(step, "until"))
            while (access(argument, F_OK) != 0)
                shares(10);
#ifndef STATIC
        else if (!strcmp(step, "plugin"))
            use_plugin(150, argument);
#endif
        else
            require(0, step);
    }
    return 0;
}
