/*
 * contender [work N] [nap MS] [touch MIB] [absorb MIB]...
 * Programs that differ in one known way. The work is a fixed number of steps, in thousands.
 * Built with -DSLOW, its function transform() does three times as much.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef SLOW
enum { TRANSFORM_PASSES = 3 };
#else
enum { TRANSFORM_PASSES = 1 };
#endif

static volatile uint64_t sink;

/* Each step needs the one before, so the time depends little on what else the core does. */
#define CHURN(steps, factor)                          \
    uint64_t state = sink;                            \
    for (long step = 0; step < (steps); step++)       \
        state = (state ^ state >> 29) * (factor) + 1; \
    sink = state

__attribute__((noinline)) static void parse(long steps)
{
    CHURN(steps, 0x9e3779b97f4a7c15);
}

__attribute__((noinline)) static void transform(long steps)
{
    CHURN(steps * TRANSFORM_PASSES, 0xbf58476d1ce4e5b9);
}

__attribute__((noinline)) static void doze(long milliseconds)
{
    sink += usleep(milliseconds * 1000);
}

static char *fresh_pages(size_t bytes)
{
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(1);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    return pages;
}

/* The kernel touches the pages, so the faults are in kernel mode. */
static void absorb(size_t bytes)
{
    if (read(open("/dev/zero", O_RDONLY), fresh_pages(bytes), bytes) != (ssize_t)bytes)
        exit(1);
}

static void touch(size_t bytes)
{
    volatile char *pages = fresh_pages(bytes);
    for (size_t at = 0; at < bytes; at += 4096)
        pages[at] = 1;
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        long amount = strtol(argv[i + 1], NULL, 10);
        if (strcmp(argv[i], "work") == 0) {
            parse(amount * 500);
            transform(amount * 500);
        } else if (strcmp(argv[i], "nap") == 0) {
            doze(amount);
        } else if (strcmp(argv[i], "touch") == 0) {
            touch((size_t)amount << 20);
        } else if (strcmp(argv[i], "absorb") == 0) {
            absorb((size_t)amount << 20);
        } else {
            return 2;
        }
    }
    return 0;
}
