/*
 * planted PROBLEM [mended]: a loop that computes a little and has one known problem. The mended
 * version gets the same done in a better way. Those that read need `planted prepare` first.
 */
#include "stage.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { BLOCK = 4096, FILE_BLOCKS = 4096, FILE_BYTES = BLOCK * FILE_BLOCKS, LARGE = 1 << 20 };
static const double RUN_S = 0.6, STEP_S = 20e-6;

static bool mended;
static double deadline;
static _Alignas(BLOCK) char buffer[LARGE];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static bool goes_on(double work_s)
{
    compute(work_s);
    return now() < deadline;
}

static void run_threads(void *(*work)(void *), int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        threads[i] = start(work, i ? "second" : "first");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Visits every block once in FILE_BLOCKS steps. */
static off_t scattered(long step)
{
    return step * 1237 % FILE_BLOCKS * BLOCK;
}

static void prepare(void)
{
    static const char *const names[] = {"first", "second"};
    memset(buffer, 'x', sizeof buffer);
    for (size_t i = 0; i < COUNT(names); i++) {
        int fd = creat(names[i], 0644);
        for (int written = 0; written < FILE_BYTES; written += LARGE)
            need(write(fd, buffer, LARGE) == LARGE, "write");
        need(fsync(fd) == 0 && close(fd) == 0, "fsync");
    }
}

OWN_FRAME static void small_writes(void)
{
    int fd = creat("output", 0644), size = mended ? BLOCK : 8;
    while (goes_on(5 * STEP_S))
        for (int done = 0; done < BLOCK; done += size)
            need(write(fd, buffer, size) == size, "write");
}

OWN_FRAME static void small_reads(void)
{
    int fd = open("first", O_RDONLY), size = mended ? BLOCK : 4;
    while (goes_on(5 * STEP_S))
        for (int done = 0; done < BLOCK; done += size)
            if (read(fd, buffer, size) == 0)
                lseek(fd, 0, SEEK_SET);
}

OWN_FRAME static void syncs(void)
{
    int fd = creat("output", 0644);
    for (int step = 1; goes_on(STEP_S); step++) {
        need(pwrite(fd, buffer, BLOCK, step % 16L * BLOCK) == BLOCK, "write");
        if (!mended || step % 10000 == 0)
            need(fsync(fd) == 0, "fsync");
    }
}

OWN_FRAME static void cold_reads(void)
{
    int fd = open("first", O_RDONLY);
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    for (long step = 0; goes_on(STEP_S); step++) {
        if (!mended && step % FILE_BLOCKS == 0)
            posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        need(pread(fd, buffer, BLOCK, scattered(step)) == BLOCK, "read");
    }
}

OWN_FRAME static void cold_map(void)
{
    int fd = open("first", O_RDONLY);
    char *map = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    need(map != MAP_FAILED && madvise(map, FILE_BYTES, MADV_RANDOM) == 0, "mmap");
    for (long step = 0; goes_on(STEP_S); step++) {
        if (!mended && step % FILE_BLOCKS == 0) {
            madvise(map, FILE_BYTES, MADV_DONTNEED);
            posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        }
        (void)*(volatile char *)&map[scattered(step)];
    }
}

OWN_FRAME static void read_directly(const char *name, size_t size, double until)
{
    int fd = open(name, O_RDONLY | O_DIRECT);
    for (size_t at = 0; now() < until; at = (at + size) % FILE_BYTES)
        need(pread(fd, buffer, size, (off_t)at) > 0, name);
}

static void *read_own_file(void *name)
{
    read_directly(name, LARGE, deadline);
    return name;
}

static void two_files(void)
{
    if (mended) {
        read_directly("first", LARGE, deadline - RUN_S / 2);
        read_directly("second", LARGE, deadline);
    } else {
        run_threads(read_own_file, 2);
    }
}

static void one_file(void)
{
    read_directly("first", LARGE / 16, deadline);
}

static void hog_device(void)
{
    close(creat("ready", 0644));
    read_directly("second", LARGE, now() + 30);
}

static void hog_file_lock(void)
{
    int fd = open("first", O_RDONLY);
    close(creat("ready", 0644));
    for (double end = now() + 30; now() < end; usleep(1000)) {
        flock(fd, LOCK_EX);
        usleep(30000);
        flock(fd, LOCK_UN);
    }
}

OWN_FRAME static void file_lock(void)
{
    int fd = open(mended ? "second" : "first", O_RDONLY);
    while (goes_on(10 * STEP_S))
        need(flock(fd, LOCK_EX) == 0 && flock(fd, LOCK_UN) == 0, "flock");
}

OWN_FRAME static void reopening(void)
{
    for (int step = 0; goes_on(STEP_S); step++)
        for (int i = 0; i < 100 && (!mended || step == 0); i++)
            close(open("first", O_RDONLY));
}

OWN_FRAME static void *update_table(void *name)
{
    while (goes_on(mended ? 0.002 : 0)) {
        pthread_mutex_lock(&table_lock);
        compute(mended ? 0 : 0.002);
        pthread_mutex_unlock(&table_lock);
    }
    return name;
}

static void lock(void)
{
    run_threads(update_table, 2);
}

OWN_FRAME static void sleeping(void)
{
    while (goes_on(0.001))
        if (!mended)
            usleep(5000);
}

static void *crunch(void *name)
{
    compute(RUN_S);
    return name;
}

static void crowd(void)
{
    run_threads(crunch, mended ? 1 : 4);
}

OWN_FRAME static void system_calls(void)
{
    for (int step = 0; goes_on(STEP_S); step++)
        for (int i = 0; i < 1000 && (!mended || step == 0); i++)
            getppid();
}

OWN_FRAME static void copying(void)
{
    void *(*volatile copy)(void *, const void *, size_t) = memmove;
    while (goes_on(STEP_S))
        for (int i = 0; i < 10; i++)
            copy(buffer, buffer + LARGE / 2, mended ? 64 : LARGE / 2);
}

OWN_FRAME static void search(int length)
{
    for (int i = 0; i < length; i++)
        (void)((volatile char *)buffer)[i];
}

OWN_FRAME static void tally(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 5000; i++)
            ((volatile char *)buffer)[i]++;
}

static void hot_loop(void)
{
    while (goes_on(STEP_S)) {
        tally(STEP_S);
        search(mended ? 20 : LARGE);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } problems[] = {{"prepare", prepare},
                    {"hog-device", hog_device},
                    {"hog-file-lock", hog_file_lock},
                    {"small-writes", small_writes},
                    {"small-reads", small_reads},
                    {"syncs", syncs},
                    {"cold-reads", cold_reads},
                    {"cold-map", cold_map},
                    {"two-files", two_files},
                    {"one-file", one_file},
                    {"file-lock", file_lock},
                    {"reopening", reopening},
                    {"lock", lock},
                    {"sleeping", sleeping},
                    {"crowd", crowd},
                    {"system-calls", system_calls},
                    {"copying", copying},
                    {"hot-loop", hot_loop}};
    for (size_t i = 0; argc > 1 && i < COUNT(problems); i++) {
        if (strcmp(argv[1], problems[i].name) == 0) {
            mended = argc > 2;
            deadline = now() + RUN_S;
            problems[i].run();
            printf("{\"blocked_s\": %f}\n", RUN_S - queued() - (double)clock() / CLOCKS_PER_SEC);
            return 0;
        }
    }
    fputs("usage: planted PROBLEM [mended]\n", stderr);
    return 2;
}
