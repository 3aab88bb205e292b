/* The peak rate of arithmetic, by precision and number of threads. */
#include "tools/probe/stage.h"

#include "tools/probe/sweeper.h"

enum { PASSES = 6, STEP_ROUNDS = 1 << 14 };

typedef struct {
    const VectorUnit *unit;
    bool in_double;
} Arithmetic;

static uint64_t compute(void *data, G_GNUC_UNUSED unsigned member)
{
    const Arithmetic *arithmetic = data;
    return flops_run(arithmetic->unit, arithmetic->in_double, STEP_ROUNDS) ?: STEP_WRONG;
}

static void measure(Probe *probe, Crew *crew, unsigned threads)
{
    /* A core takes milliseconds to settle on its clock for wide vectors. */
    enum { WARM_FLOPS = 40000000 };
    const VectorUnit *units[2];
    unsigned count = widest_units(units);
    Rates rates[2][2] = {0};
    for (unsigned turn = 0; turn < PASSES * 2 * count; turn++) {
        unsigned in_double = turn % 2, unit = turn / 2 % count;
        Drill drill = {compute, &(Arithmetic){units[unit], in_double}, WARM_FLOPS, MS};
        crew_time(crew, &drill, &rates[in_double][unit]);
    }
    for (unsigned in_double = 0; in_double < 2; in_double++) {
        unsigned best = rates_best(&rates[in_double][1]) > rates_best(&rates[in_double][0]);
        Ceiling ceiling = ceiling_new(CEILING_FLOPS, TIER_NONE, in_double ? "double" : "single");
        g_autofree char *code =
            g_strconcat(units[best]->name, units[best]->fused ? " with FMA" : "", NULL);
        ceiling.threads = threads;
        ceiling.code = g_intern_string(code);
        ceiling_take(&ceiling, &rates[in_double][best]);
        g_array_append_val(probe->ceilings, ceiling);
    }
}

bool probe_flops(Probe *probe, GError **error)
{
    for (unsigned threads = 0; (threads = probe_more_threads(probe, threads));) {
        g_autoptr(Crew) crew = probe_crew(probe, threads, error);
        if (!crew)
            return false;
        measure(probe, crew, threads);
        probe_progress(probe, (double)threads / probe->order->len);
    }
    return true;
}
