/* Finding the levels of a hierarchy in latency against working-set size. */
#pragma once

#include <glib.h>

typedef struct {
    double bytes, seconds;
} CurvePoint;

/* A stretch of the curve in which one level serves the loads. */
typedef struct {
    unsigned first, typical, last; /* points */
    double holds_bytes;            /* where the curve leaves it; NaN if it never does */
} Plateau;

/* By rising size, as the points are. Each is at least `least_step` times as slow as the one before.
 */
GArray *curve_plateaus(const CurvePoint *points, unsigned count, double least_step);

/* About `per_octave` sizes to each doubling, in whole units. */
guint64 curve_next_size(guint64 units, unsigned per_octave);
