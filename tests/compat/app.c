/* app MILLISECONDS: the program in the fixtures. It touches 2,048 pages, computes, and sleeps. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <perfset/region.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 2048, STEPS = 2 };

static volatile unsigned long sink;

__attribute__((noinline)) static void fill(void)
{
    size_t page = getpagesize();
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
}

__attribute__((noinline)) static void compute(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 200000; i++)
            sink = sink + 1;
}

int main(int argc, char **argv)
{
    fill();
    for (int step = 0; step < STEPS; step++) {
        perfset_region_begin("step");
        perfset_region_begin("compute");
        compute(argc > 1 ? atol(argv[1]) / STEPS : 0);
        perfset_region_items(5);
        perfset_region_end("compute");
        usleep(20000);
        perfset_region_end("step");
    }
    return 0;
}
