/* The bandwidth of each level, by kernel and number of threads. */
#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "tools/probe/sweeper.h"

enum { PASSES = 4, LEAST_ARRAY_BYTES = 128 << 20 };
/* Each array in memory, as STREAM has it; and the least that will do. */
enum { TIMES_THE_CACHES = 4, LEAST_TIMES_THE_CACHES = 2 };
/* So that arrays neither start in one bank of memory nor are a multiple of a cache's way apart. */
enum { STAGGER_BYTES = 37 * 4096 };

typedef struct {
    Probe *probe;
    unsigned threads;
    Arena *arenas;
    Sweeper *sweepers;
    size_t array_bytes;             /* as mapped, for each thread */
    size_t working_set[TIER_COUNT]; /* of a thread, in all arrays; 0: not to be measured */
    Value absence[TIER_COUNT];      /* why not */
    const VectorUnit *units[2];
    Rates rates[TIER_COUNT][SWEEP_KINDS][2][2]; /* and then by unit and form */
} Rig;

/* Well inside its level, and well beyond the one before. */
static void size_caches(Rig *rig)
{
    const Probe *probe = rig->probe;
    uint64_t inner = 0;
    for (Tier tier = TIER_L1; tier <= TIER_L3; tier++) {
        uint64_t share = probe_room(probe, tier, rig->threads).least_share;
        uint64_t bytes = inner ? MIN(share / 2, 8 * inner) : share * 3 / 4;
        uint64_t needed = 3 * bytes * rig->threads;
        if (bytes < 2 * inner || bytes < 3UL * SWEEP_GRAIN)
            rig->absence[tier] = value_unavailable(reason_new(
                NULL, "a thread's share of this cache is too small to tell from the one before"));
        else if (needed > probe->most_bytes)
            rig->absence[tier] = probe_short_of_memory(needed);
        else
            rig->array_bytes = rig->working_set[tier] = bytes / SWEEP_GRAIN * SWEEP_GRAIN;
        inner = MAX(share, inner);
    }
}

static void size_memory(Rig *rig)
{
    const Probe *probe = rig->probe;
    uint64_t cached = probe_cached_bytes(probe, rig->threads), threads = rig->threads;
    uint64_t rounding = threads * (HUGE_BYTES + 3 * STAGGER_BYTES);
    uint64_t bytes = MIN(MAX(TIMES_THE_CACHES * cached, LEAST_ARRAY_BYTES),
                         (probe->most_bytes - MIN(rounding, probe->most_bytes)) / 3);
    if (bytes < LEAST_TIMES_THE_CACHES * cached) {
        rig->absence[TIER_MEMORY] =
            probe_short_of_memory(3UL * LEAST_TIMES_THE_CACHES * cached + rounding);
        return;
    }
    rig->array_bytes = MAX(bytes / threads / 4096 * 4096 + STAGGER_BYTES, rig->array_bytes);
    rig->working_set[TIER_MEMORY] = 3 * rig->array_bytes;
}

static size_t array_bytes(const Rig *rig, Tier tier, SweepKind kind, bool other_form)
{
    unsigned arrays = sweep_arrays(kind, other_form);
    if (tier == TIER_MEMORY)
        return rig->array_bytes * (kind == SWEEP_LOAD && !other_form ? 2 : 1);
    return rig->working_set[tier] / arrays / SWEEP_GRAIN * SWEEP_GRAIN;
}

/* Each thread touches its own first, so they lie on its node. */
static void take_memory(void *data, unsigned member)
{
    Rig *rig = data;
    size_t bytes = (rig->array_bytes + 4095) / 4096 * 4096;
    if (arena_map(&rig->arenas[member], 3 * bytes, true, true))
        rig->sweepers[member] = sweeper_new(rig->arenas[member].start, bytes);
}

static void give_memory_back(void *data, unsigned member)
{
    arena_unmap(&((Rig *)data)->arenas[member]);
}

static void time_level(Rig *rig, Crew *crew, Tier tier)
{
    bool in_memory = tier == TIER_MEMORY;
    /* Until what the kernel before left in the caches is gone. */
    uint64_t warm = in_memory ? probe_cached_bytes(rig->probe, rig->threads) / rig->threads
                              : 4 * rig->working_set[tier];
    for (SweepKind kind = 0; kind < SWEEP_KINDS; kind++) {
        /* A store that bypasses the caches says nothing of them. */
        for (unsigned form = 0; form < (in_memory || kind == SWEEP_LOAD ? 2 : 1); form++) {
            for (unsigned unit = 0; unit < 2 && rig->units[unit]; unit++) {
                SweepPlan plan = {rig->sweepers, rig->units[unit], kind, form,
                                  array_bytes(rig, tier, kind, form)};
                Drill drill = sweep_drill(&plan, warm, in_memory ? 3 * MS : MS / 2);
                crew_time(crew, &drill, &rig->rates[tier][kind][unit][form]);
            }
        }
    }
}

static Ceiling best_of(const Rig *rig, Tier tier, SweepKind kind)
{
    Ceiling ceiling = ceiling_new(CEILING_BANDWIDTH, tier, sweep_names[kind]);
    ceiling.threads = rig->threads;
    ceiling.value = rig->absence[tier];
    double best = 0;
    for (unsigned variant = 0; variant < 4; variant++) {
        unsigned unit = variant / 2, form = variant % 2, arrays = sweep_arrays(kind, form);
        const Rates *rates = &rig->rates[tier][kind][unit][form];
        double rate = rates_best(rates);
        bool streams = form && kind != SWEEP_LOAD;
        bool allocates = kind != SWEEP_LOAD && tier != TIER_L1;
        /* Memory's pace wavers with refresh and with others' use, and a program gets its usual one.
         */
        double usual = tier == TIER_MEMORY ? rates_median(rates) : rate;
        if (!streams)
            ceiling.traffic = MAX(ceiling.traffic, usual * (arrays + allocates) / arrays);
        if (rate <= best)
            continue;
        best = rate;
        ceiling_take(&ceiling, rates);
        ceiling.bytes = array_bytes(rig, tier, kind, form) * arrays * rig->threads;
        g_autofree char *code = g_strconcat(rig->units[unit]->name,
                                            streams ? ", streaming stores"
                                            : form  ? ", two streams"
                                                    : "",
                                            NULL);
        ceiling.code = g_intern_string(code);
    }
    return ceiling;
}

static bool measure(Probe *probe, unsigned threads, double done, double share, GError **error)
{
    g_autoptr(Crew) crew = probe_crew(probe, threads, error);
    if (!crew)
        return false;
    g_autofree Arena *arenas = g_new0(Arena, threads);
    g_autofree Sweeper *sweepers = g_new0(Sweeper, threads);
    g_autofree Rig *rig = g_new(Rig, 1);
    *rig = (Rig){probe, threads, arenas, sweepers, .array_bytes = 0};
    widest_units(rig->units);
    size_caches(rig);
    size_memory(rig);
    crew_do(crew, take_memory, rig);
    bool has_memory = true;
    for (unsigned i = 0; i < threads; i++)
        has_memory &= arenas[i].start != NULL;
    for (unsigned pass = 0; has_memory && pass < PASSES; pass++) {
        for (Tier tier = TIER_L1; tier < TIER_COUNT; tier++)
            if (rig->working_set[tier])
                time_level(rig, crew, tier);
        probe_progress(probe, done + share * (pass + 1) / PASSES);
    }
    crew_do(crew, give_memory_back, rig);
    for (Tier tier = TIER_L1; tier < TIER_COUNT; tier++) {
        if (rig->working_set[tier])
            rig->absence[tier] = probe_short_of_memory(3 * rig->array_bytes * threads);
        for (SweepKind kind = 0; kind < SWEEP_KINDS; kind++) {
            Ceiling ceiling = best_of(rig, tier, kind);
            if (tier == TIER_MEMORY || probe_room(probe, tier, threads).total)
                g_array_append_val(probe->ceilings, ceiling);
        }
    }
    return true;
}

bool probe_bandwidth(Probe *probe, GError **error)
{
    unsigned counts = 0, done = 0;
    for (unsigned threads = 0; (threads = probe_more_threads(probe, threads));)
        counts++;
    for (unsigned threads = 0; (threads = probe_more_threads(probe, threads)); done++)
        if (!measure(probe, threads, (double)done / counts, 1.0 / counts, error))
            return false;
    return true;
}
