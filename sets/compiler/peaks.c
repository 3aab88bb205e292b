#include "sets/compiler/peaks.h"

#include "events/kernel/kept.h"
#include "sets/compiler/fold.h"

#include <math.h>
#include <string.h>

#define AS_PEAK(name, kind, tier, kernel) {name, kernel, kind, tier},
static const struct Peak {
    const char *name, *kernel;
    CeilingKind kind;
    Tier tier;
} peaks[] = {PEAK_NAMES(AS_PEAK)};

/* Counters see every line that moves, whether a store read it first or bypassed the caches. */
static Value value_of(const struct Peak *peak, Roofs roofs, double threads)
{
    Value named = roof_value(roofs, peak->kind, peak->tier, peak->kernel, threads);
    if (peak->kind != CEILING_BANDWIDTH || !value_available(named))
        return named;
    return value_exact(
        fmax(named.number, roof_traffic(roofs, peak->tier, peak->kernel, threads).number));
}

const Node *expand_peak(Expander *expander, const char *name)
{
    bool of_thread = g_ascii_strncasecmp(name, "thread_peak_", strlen("thread_peak_")) == 0;
    const struct Peak *peak = peaks, *end = peaks + G_N_ELEMENTS(peaks);
    while (peak < end && g_ascii_strcasecmp(peak->name, name + of_thread * strlen("thread_")) != 0)
        peak++;
    if (peak == end)
        return NULL;
    if (!expander->catalog->live)
        return node_number(expander->arena, 1);
    const GArray *cpus = expander->target->cpus ?: expander->machine->allowed;
    Value value = value_of(peak, (Roofs){kept_ceilings(expander->machine), .cpus = cpus},
                           of_thread || peak->kind == CEILING_LATENCY ? 1 : cpus->len);
    if (value_available(value))
        return node_number(expander->arena, value.number);
    /* --strict knows these by their remedy. */
    return node_unavailable(expander->arena, reason_new(probe_remedy(), "%s", value.reason->cause));
}
