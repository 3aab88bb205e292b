#include "tools/probe/curve.h"

#include "events/base/each.h"

#include <math.h>
#include <stdbool.h>

/* The curve is flat where this much more data is less than that much slower. */
static const double FLAT_GROWTH = 1.6, FLAT_SLOWING = 1.12;
/* In laps of random order, a level is well on its way to the next with this much more than it
 * holds. */
static const double OVERFILL = 1.1;

/* More data is never faster, so a point above a later one was disturbed. */
static double *without_spikes(const CurvePoint *points, unsigned count)
{
    double *seconds = g_new(double, count);
    for (unsigned i = count; i-- > 0;)
        seconds[i] = fmin(points[i].seconds, i + 1 < count ? seconds[i + 1] : INFINITY);
    return seconds;
}

static GArray *flat_stretches(const CurvePoint *points, const double *seconds, unsigned count)
{
    GArray *stretches = ARRAY_OF(Plateau);
    bool was_flat = false;
    for (unsigned i = 0, end = 0; i < count; i++) {
        while (end < count && points[end].bytes < FLAT_GROWTH * points[i].bytes)
            end++;
        /* A spike that was cut down makes a slope look flat, so it starts no stretch. */
        bool is_flat = end < count && seconds[end] < FLAT_SLOWING * seconds[i] &&
                       (was_flat || points[i].seconds < FLAT_SLOWING * seconds[i]);
        if (is_flat && (!stretches->len || i >= AT(Plateau, stretches, stretches->len - 1)->last))
            g_array_append_val(stretches, ((Plateau){.first = i}));
        if (is_flat)
            AT(Plateau, stretches, stretches->len - 1)->last = end;
        was_flat = is_flat;
    }
    return stretches;
}

/* Between the points, on logarithmic scales. */
static double size_at(const CurvePoint *points, const double *seconds, unsigned count,
                      double wanted)
{
    for (unsigned i = 1; i < count; i++)
        if (seconds[i] >= wanted && seconds[i - 1] < wanted)
            return points[i - 1].bytes *
                   pow(points[i].bytes / points[i - 1].bytes,
                       log(wanted / seconds[i - 1]) / log(seconds[i] / seconds[i - 1]));
    return NAN;
}

GArray *curve_plateaus(const CurvePoint *points, unsigned count, double least_step)
{
    g_autofree double *seconds = without_spikes(points, count);
    g_autoptr(GArray) stretches = flat_stretches(points, seconds, count);
    GArray *plateaus = ARRAY_OF(Plateau);
    double level_s = 0;
    FOR_EACH (Plateau, stretch, stretches) {
        stretch->typical = (stretch->first + stretch->last) / 2;
        while (points[stretch->typical].seconds > seconds[stretch->typical])
            stretch->typical++;
        /* A smaller step is a TLB's, within the same level. */
        if (seconds[stretch->typical] < least_step * level_s) {
            AT(Plateau, plateaus, plateaus->len - 1)->last = stretch->last;
            continue;
        }
        level_s = seconds[stretch->typical];
        g_array_append_val(plateaus, *stretch);
    }
    for (unsigned i = 0; i < plateaus->len; i++) {
        Plateau *own = AT(Plateau, plateaus, i);
        double next_s = seconds[i + 1 < plateaus->len ? own[1].first : count - 1];
        bool leaves = i + 1 < plateaus->len || next_s >= least_step * seconds[own->typical];
        /* A far slower level would put the middle of the step beyond its start. */
        double from_s = seconds[own->last], middle_s = fmin(sqrt(from_s * next_s), 2 * from_s);
        own->holds_bytes = leaves ? size_at(points, seconds, count, middle_s) / OVERFILL : NAN;
    }
    return plateaus;
}

guint64 curve_next_size(guint64 units, unsigned per_octave)
{
    guint64 octave = 1ULL << (g_bit_storage(units) - 1);
    return units + MAX(octave / per_octave, 1);
}
