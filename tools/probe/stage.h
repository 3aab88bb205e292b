/* What the probe's stages share. */
#pragma once

#include "events/topology/topology.h"
#include "tools/probe/crew.h"
#include "tools/probe/options.h"

enum { HUGE_BYTES = 2 << 20, MS = 1000000 };

typedef struct {
    const Machine *machine;
    const ProbeOptions *options;
    GArray *parts; /* of the topology */
    GArray *order; /* the allowed CPUs: the fastest cores first, far apart, and siblings last */
    unsigned cores;
    uint64_t assumed[TIER_COUNT]; /* the caches' sizes, where the system states none at all */
    uint64_t most_bytes;
    GArray *ceilings;
    CrewLog log; /* of the current stage */
    ProbeStage stage;
} Probe;

/* Each adds its ceilings. */
bool probe_latency(Probe *probe, GError **error);
bool probe_tlb(Probe *probe, GError **error);
bool probe_bandwidth(Probe *probe, GError **error);
bool probe_flops(Probe *probe, GError **error);
bool probe_nodes(Probe *probe, GError **error);
bool probe_cores(Probe *probe, GError **error);

/* `done` is of the current stage. */
void probe_progress(const Probe *probe, double done);
/* On the first CPUs of the order. */
Crew *probe_crew(Probe *probe, unsigned threads, GError **error);
/* After 0: 1, 2, 4 and so on, all cores, all CPUs, and then 0. */
unsigned probe_more_threads(const Probe *probe, unsigned threads);

/* The caches of one level that the first so many CPUs of the order use. */
typedef struct {
    uint64_t total, least_share; /* of one of those CPUs */
} CacheRoom;

CacheRoom probe_room(const Probe *probe, Tier tier, unsigned threads);
/* Of all levels. */
uint64_t probe_cached_bytes(const Probe *probe, unsigned threads);
/* Why a working set of that size was not measured. */
Value probe_short_of_memory(uint64_t bytes);

/* Memory that starts at a huge page, and has them if the kernel gives any. */
typedef struct {
    char *start, *mapping;
    size_t mapped;
} Arena;

/* Sets errno. */
bool arena_map(Arena *arena, size_t bytes, bool writable, bool huge);
void arena_unmap(Arena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_unmap)
