/* How long a cache line takes from one core to another. */
#include "tools/probe/stage.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/topology/placement.h"

#include <stdatomic.h>

/* Where a line is at home changes its way, so several take a turn. */
enum { MOST_CPUS = 16, LINES = 4, LINE_STRIDE = 4096 + 256 };

/* It gives up after a while, since the other thread may have no CPU. */
static uint64_t rally(void *line, unsigned member)
{
    enum { LOOKS = 20000 };
    _Atomic(uint64_t) *ball = line;
    uint64_t strokes = 0, last = 0;
    for (unsigned look = 0; look < LOOKS; look++) {
        uint64_t seen = atomic_load_explicit(ball, memory_order_relaxed);
        if (seen % 2 != member)
            continue;
        if (strokes++ && seen != last + 2)
            return STEP_WRONG;
        atomic_store_explicit(ball, (last = seen) + 1, memory_order_relaxed);
    }
    return strokes;
}

/* Of a large machine: the first CPU's nearest neighbours, and others at even distances. */
static GArray *sample_cpus(const Probe *probe)
{
    enum { NEIGHBOURS = 4 };
    g_autoptr(GArray) near =
        placement_order(probe->machine, probe->machine->allowed, SPREAD_COMPACT);
    GArray *cpus = idlist_new();
    for (unsigned i = 0; i < MIN(near->len, MOST_CPUS); i++) {
        bool takes_next = near->len <= MOST_CPUS || i < NEIGHBOURS;
        unsigned at = takes_next ? i
                                 : NEIGHBOURS +
                                       (i - NEIGHBOURS + 1) * (near->len - NEIGHBOURS) /
                                           (MOST_CPUS - NEIGHBOURS) -
                                       1;
        idlist_add(cpus, *AT(int, near, at));
    }
    return cpus;
}

static bool measure(Probe *probe, int cpu, int other, GError **error)
{
    g_autoptr(Crew) crew = crew_new((int[]){cpu, other}, 2, &probe->log, error);
    g_auto(Arena) arena = {0};
    if (!crew)
        return false;
    if (!arena_map(&arena, (size_t)LINES * LINE_STRIDE, true, false))
        return fail_errno(error, "cannot get memory for the probe");
    Rates rates = {0};
    for (size_t line = 0; line < LINES; line++)
        crew_time(crew, &(Drill){rally, arena.start + line * LINE_STRIDE, 0, MS}, &rates);
    Ceiling ceiling = ceiling_new(CEILING_CORE_TO_CORE, TIER_NONE, NULL);
    ceiling.threads = 2;
    ceiling.cpu = cpu;
    ceiling.other_cpu = other;
    ceiling_take(&ceiling, &rates);
    g_array_append_val(probe->ceilings, ceiling);
    return true;
}

bool probe_cores(Probe *probe, GError **error)
{
    g_autoptr(GArray) cpus = sample_cpus(probe);
    if (cpus->len < 2) {
        Ceiling none = ceiling_new(CEILING_CORE_TO_CORE, TIER_NONE, NULL);
        none.value = value_unavailable(reason_new(NULL, "it takes two CPUs, and there is one"));
        g_array_append_val(probe->ceilings, none);
    }
    for (unsigned i = 0; i < cpus->len; i++) {
        for (unsigned other = i + 1; other < cpus->len; other++)
            if (!measure(probe, *AT(int, cpus, i), *AT(int, cpus, other), error))
                return false;
        probe_progress(probe, (i + 1.0) / cpus->len);
    }
    return true;
}
