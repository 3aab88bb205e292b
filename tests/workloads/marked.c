/*
 * marked [begin NAME] [end NAME] [work N] [touch PAGES] [pairs N]...
 * A program with regions. The work is a fixed number of steps, in thousands.
 */
#include <perfset/region.h>

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile uint64_t sink;

static void work(long steps)
{
    uint64_t state = sink;
    for (long step = 0; step < steps; step++)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
    sink = state;
}

static void touch(size_t count)
{
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(1);
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page] = 1;
}

static void pairs(long count)
{
    for (long i = 0; i < count; i++) {
        perfset_region_begin("pair");
        perfset_region_end("pair");
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        long amount = strtol(argv[i + 1], NULL, 10);
        if (strcmp(argv[i], "begin") == 0)
            perfset_region_begin(argv[i + 1]);
        else if (strcmp(argv[i], "end") == 0)
            perfset_region_end(argv[i + 1]);
        else if (strcmp(argv[i], "work") == 0)
            work(amount * 1000);
        else if (strcmp(argv[i], "touch") == 0)
            touch((size_t)amount);
        else if (strcmp(argv[i], "pairs") == 0)
            pairs(amount);
        else
            return 2;
    }
    return 0;
}
