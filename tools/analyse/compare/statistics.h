/* Robust estimates and their intervals, on plain numbers: see docs/compare.md. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fewer runs, or pairs, give no interval. */
enum { LEAST_RUNS = 3 };

/* Numbers in the order in which they were taken. NaN stands for one that is missing. */
typedef struct {
    double *values;
    unsigned count;
} Series;

Series series_new(unsigned count, double fill);
void series_clear(Series *series);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Series, series_clear)

/* NaN where there are too few numbers. */
typedef struct {
    unsigned count;
    double median, mean, stddev, least, most;
    unsigned outliers;
} Description;

Description series_describe(Series series);

/* The t that Student's distribution exceeds, in either direction, with probability alpha. */
double student_limit(double alpha, double degrees);

/* A mean without the highest and lowest fifth, with the variance of that mean. */
typedef struct {
    double value, variance, degrees;
} Centre;

Centre trimmed_mean(Series series);

typedef enum {
    DESIGN_PAIRED,      /* equal indexes were taken together, in random order */
    DESIGN_INDEPENDENT, /* every number stands alone */
    DESIGN_APART,       /* each series was taken at a time of its own */
} Design;

/* The bounds are NaN where there are too few numbers. */
typedef struct {
    double change, low, high;
    unsigned count; /* pairs, or the numbers of the shorter series */
} Estimate;

/* The largest power of two, up to a page, that divides all; 0 unless all are whole. */
double common_block(Series base, Series other);
/* The largest power of ten, from 1 down to a billionth, of which all are multiples; or 0. */
double common_decimal(Series base, Series other);
/* How much more `other` is than `base`. The interval misses with probability alpha. */
Estimate estimate_difference(Series base, Series other, Design design, double alpha);
/* The same in percent of `base`: infinite if that is 0, and not below -100 unless a number is
 * negative. */
Estimate estimate_percent(Series base, Series other, Design design, double alpha);
/* With no part below what is possible. */
Estimate estimate_at_least(Estimate found, double least);
/* With that change, and an interval that is widened to hold it. */
Estimate estimate_around(Estimate found, double change);

/* Whether a run that may stop early examines its numbers after this many rounds. */
bool is_look(unsigned rounds);
/* The parts of alpha that each such look, and the one at the end, may spend. */
double alpha_of_look(double alpha);
double alpha_of_end(double alpha);
