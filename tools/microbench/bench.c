#include "tools/microbench/bench.h"

#include "tools/microbench/loops.h"

#include <errno.h>
#include <sys/mman.h>

/* Enough that starting and stopping a counter is lost in them. */
enum { ROUNDS = 100000 };
/* Larger than any number of slots of code. */
enum { PRIME = 1000003 };

Bench *bench_new(const Kernel *kernel, const Geometry *geometry, bool simulated)
{
    Bench bench = {kernel, *geometry, simulated, .rounds = ROUNDS, .miss_share = 1, .seed = 2};
    if (kernel->size)
        kernel->size(&bench);
    return g_memdup2(&bench, sizeof bench);
}

void bench_free(Bench *bench)
{
    if (bench && bench->area)
        munmap(bench->area, bench->slots * bench->stride);
    g_free(bench);
}

char *bench_map(size_t bytes, bool writable, bool huge)
{
    char *area = mmap(NULL, bytes, PROT_READ | (writable ? PROT_WRITE : 0),
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    /* This fails only on a kernel without huge pages. */
    madvise(area, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return area;
}

static bool make_area(Bench *bench)
{
    SlotKind kind = bench->kernel->slot_kind;
    size_t bytes = bench->slots * bench->stride;
    char *area = bench_map(bytes, kind != SLOTS_ZEROS, kind == SLOTS_DATA);
    if (!area)
        return false;
    if (kind == SLOTS_ZEROS)
        read_through(area, bytes, bench->stride);
    /* Pages of zeros, or any that are alike, might be merged into one by a hypervisor. */
    for (size_t offset = 0; kind == SLOTS_DATA && offset < bytes; offset += bench->stride)
        *(uint64_t *)(void *)(area + offset) = offset;
    /* Out of order, since one TLB entry can hold several pages that lie side by side in DRAM. */
    for (uint64_t i = 0; kind == SLOTS_CODE && i < bench->slots; i++)
        write_return(area + i * PRIME % bench->slots * bench->stride);
    if (kind == SLOTS_CODE && mprotect(area, bytes, PROT_READ | PROT_EXEC) != 0) {
        munmap(area, bytes);
        return false;
    }
    bench->area = area;
    return true;
}

static bool evict(const Bench *bench)
{
    if (!bench->simulated) {
        flush_slots(bench);
        return true;
    }
    const Geometry *geometry = &bench->geometry;
    size_t bytes = 2UL * geometry->line_bytes *
                   (geometry->parts[PART_L2].entries + geometry->parts[PART_L3].entries);
    char *other = bench_map(bytes, false, true);
    if (!other)
        return false;
    read_through(other, bytes, geometry->line_bytes);
    munmap(other, bytes);
    return true;
}

const Reason *bench_ready(Bench *bench)
{
    const Kernel *kernel = bench->kernel;
    const char *obstacle = kernel->obstacle ? kernel->obstacle() : NULL;
    if (obstacle)
        return reason_new(NULL, "%s", obstacle);
    if (bench->miss_share < 0.5)
        return reason_new(NULL, "%s would need too much memory on this CPU", kernel->name);
    if ((kernel->slot_kind != SLOTS_NONE && !bench->area && !make_area(bench)) ||
        (kernel->starts_cold && !evict(bench)))
        return reason_new(NULL, "%s could not get its memory: %s", kernel->name, g_strerror(errno));
    if (!kernel->starts_cold)
        kernel->loop(bench);
    return NULL;
}

void bench_run(Bench *bench)
{
    bench->kernel->loop(bench);
    if (bench->kernel->ends_cold)
        evict(bench);
}
