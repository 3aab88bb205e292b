/*
 * mendable PROBLEM [mended]: a fixed amount of work with one known problem. The mended version gets
 * the same done as the finding advises. It prints how many seconds it took.
 */
#include "stage.h"

#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { BLOCK = 4096, KEYS = 1 << 15 };

static bool mended;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;

/* A unit takes about a microsecond. A macro, so that its time is in the function that uses it. */
#define WORK(units)                                                \
    for (unsigned long state = 1, i = 0; i < 800UL * (units); i++) \
    __asm__ volatile("" : "=r"(state) : "0"(state * state + 1))

static void run_threads(void *(*work)(void *), int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        threads[i] = start(work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

OWN_FRAME static void rebuild(void)
{
    WORK(2000);
}

static void *compute_under_lock(void *unused)
{
    for (int round = 0; round < 100; round++) {
        WORK(400);
        if (mended)
            rebuild();
        pthread_mutex_lock(&table);
        if (!mended)
            rebuild();
        pthread_mutex_unlock(&table);
    }
    return unused;
}

static void held_lock(void)
{
    run_threads(compute_under_lock, 2);
}

static void *sleep_under_lock(void *unused)
{
    for (int round = 0; round < 50; round++) {
        WORK(300);
        if (mended)
            usleep(2000);
        pthread_mutex_lock(&table);
        if (!mended)
            usleep(2000);
        pthread_mutex_unlock(&table);
    }
    return unused;
}

static void slept_lock(void)
{
    run_threads(sleep_under_lock, 4);
}

static void file_lock(void)
{
    pid_t child = fork();
    int fd = open("locked", O_RDONLY | O_CREAT, 0644);
    for (int round = 0; round < 100; round++) {
        WORK(400);
        if (mended)
            rebuild();
        need(flock(fd, LOCK_EX) == 0, "flock");
        if (!mended)
            rebuild();
        flock(fd, LOCK_UN);
    }
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static void syncs(void)
{
    static const char record[256];
    int fd = creat("log", 0644);
    for (int round = 1; round <= 800; round++) {
        WORK(150);
        need(write(fd, record, sizeof record) == sizeof record, "write");
        if (!mended || round % 200 == 0)
            need(fdatasync(fd) == 0, "fdatasync");
    }
}

static void small_writes(void)
{
    static const char block[BLOCK];
    int fd = creat("output", 0644), size = mended ? BLOCK : 16;
    for (int round = 0; round < 1500; round++) {
        WORK(100);
        for (int done = 0; done < BLOCK; done += size)
            need(write(fd, block, size) == size, "write");
    }
}

static void *spin_for_ever(void *unused)
{
    for (;;)
        WORK(1000);
    return unused;
}

static void sleeps(void)
{
    start(spin_for_ever, NULL);
    for (int round = 0; round < 50; round++) {
        WORK(4000);
        if (!mended)
            usleep(5000);
    }
}

static void fresh_memory(void)
{
    enum { BYTES = 1 << 20 };
    volatile char *memory = NULL;
    for (int round = 0; round < 400; round++) {
        WORK(400);
        memory =
            memory ?: mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int at = 0; at < BYTES; at += BLOCK)
            memory[at] = 1;
        if (!mended) {
            munmap((void *)memory, BYTES);
            memory = NULL;
        }
    }
}

static volatile int keys[KEYS];

OWN_FRAME static int search(int key)
{
    int low = 0;
    for (int step = mended ? KEYS / 2 : 0; step; step /= 2)
        low += keys[low + step] <= key ? step : 0;
    while (keys[low] != key)
        low++;
    return low;
}

static void search_all(int rounds)
{
    for (int i = 0; i < KEYS; i++)
        keys[i] = 3 * i;
    for (int i = 0; i < rounds; i++)
        need(search(3 * (i * 7919 % KEYS)) == i * 7919 % KEYS, "search");
}

static void *other_work(void *unused)
{
    WORK(200000);
    return unused;
}

static void slow_search(void)
{
    pthread_t other = start(other_work, NULL);
    search_all(80000);
    pthread_join(other, NULL);
}

static void slow_stage(void)
{
    enum { BLOCKS = 400, BYTES = 16 * BLOCK };
    static char block[BYTES];
    int ends[2];
    need(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], block, BYTES) > 0)
            search_all(200);
        _exit(0);
    }
    close(ends[0]);
    for (int round = 0; round < BLOCKS; round++) {
        WORK(400);
        need(write(ends[1], block, BYTES) == BYTES, "write");
    }
    close(ends[1]);
    wait(NULL);
}

static void one_cpu(void)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(sched_getcpu(), &only);
    need(mended || sched_setaffinity(0, sizeof only, &only) == 0, "sched_setaffinity");
    run_threads(other_work, 2);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } problems[] = {{"held-lock", held_lock},       {"slept-lock", slept_lock},
                    {"file-lock", file_lock},       {"syncs", syncs},
                    {"small-writes", small_writes}, {"sleeps", sleeps},
                    {"fresh-memory", fresh_memory}, {"slow-search", slow_search},
                    {"slow-stage", slow_stage},     {"one-cpu", one_cpu}};
    mended = argc > 2;
    for (size_t i = 0; argc > 1 && i < COUNT(problems); i++) {
        if (strcmp(argv[1], problems[i].name) != 0)
            continue;
        double began = now();
        problems[i].run();
        printf("%.6f\n", now() - began);
        return 0;
    }
    fputs("usage: mendable PROBLEM [mended]\n", stderr);
    return 2;
}
