#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "tools/microbench/bench.h"

#include <sys/mman.h>

const char *const probe_stage_names[] = {"latency", "tlb",          "bandwidth", "flops",
                                         "nodes",   "core-to-core", NULL};

void probe_progress(const Probe *probe, double done)
{
    static const double lengths[STAGE_COUNT] = {20, 7, 40, 5, 8, 2};
    double before = 0, all = 0;
    for (ProbeStage stage = 0; stage < STAGE_COUNT; stage++) {
        double own = probe->options->stages >> stage & 1 ? lengths[stage] : 0;
        before += stage < probe->stage ? own : stage == probe->stage ? own * done : 0;
        all += own;
    }
    if (probe->options->on_progress)
        probe->options->on_progress(probe_stage_names[probe->stage], before / all);
}

Crew *probe_crew(Probe *probe, unsigned threads, GError **error)
{
    return crew_new(AT(int, probe->order, 0), threads, &probe->log, error);
}

unsigned probe_more_threads(const Probe *probe, unsigned threads)
{
    if (threads == probe->order->len)
        return 0;
    return MIN(2 * threads ?: 1, threads < probe->cores ? probe->cores : probe->order->len);
}

CacheRoom probe_room(const Probe *probe, Tier tier, unsigned threads)
{
    static const char *const kinds[TIER_COUNT] = {"", "l1d", "l2", "l3", ""};
    CacheRoom room = {0};
    FOR_EACH (TopologyPart, part, probe->parts) {
        unsigned users = 0;
        for (unsigned i = 0; i < threads && g_str_equal(part->kind, kinds[tier]); i++)
            users += idlist_has(part->cpus, *AT(int, probe->order, i));
        if (!users || !part->bytes)
            continue;
        room.total += part->bytes;
        room.least_share = MIN(room.least_share ?: G_MAXUINT64, part->bytes / users);
    }
    if (room.total)
        return room;
    room.total = probe->assumed[tier] * (tier == TIER_L3 ? 1 : MIN(threads, probe->cores));
    room.least_share = room.total / MAX(threads, 1);
    return room;
}

uint64_t probe_cached_bytes(const Probe *probe, unsigned threads)
{
    uint64_t bytes = 0;
    for (Tier tier = TIER_L1; tier <= TIER_L3; tier++)
        bytes += probe_room(probe, tier, threads).total;
    return bytes;
}

Value probe_short_of_memory(uint64_t bytes)
{
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    return value_unavailable(
        reason_new("Free some memory, or raise --max-memory or the cgroup's limit.",
                   "measuring it takes %s of memory, which the probe could not have", size));
}

bool arena_map(Arena *arena, size_t bytes, bool writable, bool huge)
{
    arena->mapped = (bytes + HUGE_BYTES - 1) / HUGE_BYTES * HUGE_BYTES + HUGE_BYTES;
    arena->mapping = bench_map(arena->mapped, writable, huge);
    arena->start = arena->mapping ? arena->mapping + -(uintptr_t)arena->mapping % HUGE_BYTES : NULL;
    return arena->mapping != NULL;
}

void arena_unmap(Arena *arena)
{
    if (arena->mapping)
        munmap(arena->mapping, arena->mapped);
    *arena = (Arena){0};
}
