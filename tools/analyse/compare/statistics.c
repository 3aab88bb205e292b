#include "tools/analyse/compare/statistics.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { FIRST_LOOK = 10, LOOKS = 16 };

Series series_new(unsigned count, double fill)
{
    Series series = {g_new0(double, MAX(count, 1)), count};
    for (unsigned i = 0; i < count; i++)
        series.values[i] = fill;
    return series;
}

void series_clear(Series *series)
{
    g_free(series->values);
}

static Series present(Series series)
{
    Series kept = series_new(series.count, NAN);
    kept.count = 0;
    for (unsigned i = 0; i < series.count; i++)
        if (!isnan(series.values[i]))
            kept.values[kept.count++] = series.values[i];
    return kept;
}

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static Series sorted(Series series)
{
    Series copy = present(series);
    qsort(copy.values, copy.count, sizeof(double), compare_numbers);
    return copy;
}

static double median(Series series)
{
    g_auto(Series) order = sorted(series);
    return order.count ? (order.values[(order.count - 1) / 2] + order.values[order.count / 2]) / 2
                       : NAN;
}

/* Summed as offsets, so that the mean of equal numbers is exactly that number. */
static double mean(const double *values, unsigned count)
{
    double sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += values[i] - values[0];
    return count ? values[0] + sum / count : NAN;
}

static double squared_deviations(const double *values, unsigned count)
{
    double centre = mean(values, count), sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += pow(values[i] - centre, 2);
    return sum;
}

Description series_describe(Series series)
{
    /* An outlier is far off both by the spread of the rest, and by the median. */
    static const double DEVIATIONS = 10, SHARE = 0.1;
    g_auto(Series) order = sorted(series);
    unsigned count = order.count;
    Description result = {
        .count = count,
        .median = median(order),
        .mean = mean(order.values, count),
        .stddev = count > 1 ? sqrt(squared_deviations(order.values, count) / (count - 1)) : NAN,
        .least = count ? order.values[0] : NAN,
        .most = count ? order.values[count - 1] : NAN};
    for (unsigned i = 0; i < count; i++)
        order.values[i] = fabs(order.values[i] - result.median);
    double far = MAX(DEVIATIONS * median(order), SHARE * fabs(result.median));
    for (unsigned i = 0; i < count; i++)
        result.outliers += order.values[i] > far;
    return result;
}

/* The regularised incomplete beta function, by its continued fraction, evaluated from the tail. */
static double incomplete_beta(double a, double b, double x)
{
    int terms = 20 + (int)sqrt(a + b);
    bool mirrored = x > (a + 1) / (a + b + 2);
    double p = mirrored ? b : a, q = mirrored ? a : b, y = mirrored ? 1 - x : x, fraction = 1;
    for (int m = terms; m >= 0; m--) {
        fraction = 1 - (p + m) * (p + q + m) * y / ((p + 2 * m) * (p + 2 * m + 1)) / fraction;
        if (m)
            fraction = 1 + m * (q - m) * y / ((p + 2 * m - 1) * (p + 2 * m)) / fraction;
    }
    double part =
        exp(lgamma(p + q) - lgamma(p) - lgamma(q) + p * log(y) + q * log1p(-y)) / p / fraction;
    return mirrored ? 1 - part : part;
}

double student_limit(double alpha, double degrees)
{
    /* An experiment asks for the same limit many times over. */
    static struct {
        double alpha, degrees, limit;
    } last;
    if (alpha == last.alpha && degrees == last.degrees)
        return last.limit;
    double low = 1e-3, high = 1e12;
    while (high / low > 1 + 1e-9) {
        double t = sqrt(low * high);
        *(incomplete_beta(degrees / 2, 0.5, degrees / (degrees + t * t)) > alpha ? &low : &high) =
            t;
    }
    last.alpha = alpha;
    last.degrees = degrees;
    return last.limit = high;
}

/* Yuen's form of the variance, from the winsorised numbers. */
Centre trimmed_mean(Series series)
{
    g_auto(Series) order = sorted(series);
    /* Cutting from a handful would leave a spread that is often far too small. */
    unsigned count = order.count, cut = count < FIRST_LOOK ? 0 : count / 5, kept = count - 2 * cut;
    for (unsigned i = 0; i < cut; i++) {
        order.values[i] = order.values[cut];
        order.values[count - 1 - i] = order.values[count - 1 - cut];
    }
    double variance = squared_deviations(order.values, count) / kept / (kept - 1.0);
    return (Centre){mean(order.values + cut, kept), count < LEAST_RUNS ? NAN : variance,
                    kept - 1.0};
}

/*
 * More runs do not average out a machine whose speed wanders. What consecutive stretches differ by,
 * beyond their own noise, is taken to be what the whole series may be off by.
 */
static Centre wandering_mean(Series series)
{
    enum { LEAST_STRETCHES = 4, MOST_STRETCHES = 8 };
    Centre whole = trimmed_mean(series);
    unsigned stretches = MIN(series.count / LEAST_RUNS, MOST_STRETCHES);
    if (stretches < LEAST_STRETCHES)
        return whole;
    double centres[MOST_STRETCHES];
    for (unsigned i = 0; i < stretches; i++) {
        unsigned from = series.count * i / stretches, to = series.count * (i + 1) / stretches;
        centres[i] = median((Series){series.values + from, to - from});
    }
    double between = squared_deviations(centres, stretches) / (stretches - 1);
    whole.variance += MAX(between - stretches * whole.variance, 0);
    whole.degrees = stretches - 1;
    return whole;
}

/* With Welch's degrees of freedom. */
static Centre subtract(Centre other, Centre base)
{
    double variance = base.variance + other.variance;
    double spread = pow(base.variance, 2) / base.degrees + pow(other.variance, 2) / other.degrees;
    return (Centre){other.value - base.value, variance,
                    spread > 0 ? variance * variance / spread : MIN(base.degrees, other.degrees)};
}

/* `step` is the least by which two numbers can differ, or 0. */
static Estimate estimate(Series base, Series other, Design design, double alpha, double step)
{
    enum { TIES_TO_TRUST = 8 };
    Centre centre;
    unsigned count;
    if (design == DESIGN_PAIRED) {
        g_auto(Series) all = series_new(MIN(base.count, other.count), NAN);
        for (unsigned i = 0; i < all.count; i++)
            all.values[i] = other.values[i] - base.values[i];
        g_auto(Series) differences = present(all);
        centre = trimmed_mean(differences);
        count = differences.count;
    } else {
        g_auto(Series) first = present(base), second = present(other);
        Centre (*centre_of)(Series) = design == DESIGN_APART ? wandering_mean : trimmed_mean;
        centre = subtract(centre_of(second), centre_of(first));
        count = MIN(first.count, second.count);
    }
    if (count < LEAST_RUNS)
        return (Estimate){centre.value, NAN, NAN, count};
    /* A few small counts can agree by chance, so they are given the variance of rounding. */
    if (centre.value != 0 || centre.variance > 0 || count < TIES_TO_TRUST)
        centre.variance += step * step / 6 / count;
    double margin = student_limit(alpha, centre.degrees) * sqrt(centre.variance);
    return (Estimate){centre.value, centre.value - margin, centre.value + margin, count};
}

/* NaN stays, here and below, as it compares with nothing. */
Estimate estimate_at_least(Estimate found, double least)
{
    return (Estimate){found.change < least ? least : found.change,
                      found.low < least ? least : found.low,
                      found.high < least ? least : found.high, found.count};
}

Estimate estimate_around(Estimate found, double change)
{
    return (Estimate){change, change < found.low ? change : found.low,
                      change > found.high ? change : found.high, found.count};
}

double common_block(Series base, Series other)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < base.count + other.count; i++) {
        double size = fabs(i < base.count ? base.values[i] : other.values[i - base.count]);
        if (isnan(size))
            continue;
        if (size != floor(size) || size >= 0x1p63)
            return 0;
        bits |= (uint64_t)size;
    }
    return bits ? MIN((double)(bits & -bits), 4096) : 1;
}

static bool are_multiples(Series series, double step)
{
    for (unsigned i = 0; i < series.count; i++)
        if (fabs(remainder(series.values[i], step)) > 1e-12 * fabs(series.values[i]))
            return false;
    return true;
}

double common_decimal(Series base, Series other)
{
    for (int decimals = 0; decimals <= 9; decimals++)
        if (are_multiples(base, pow(10, -decimals)) && are_multiples(other, pow(10, -decimals)))
            return pow(10, -decimals);
    return 0;
}

static double common_step(Series base, Series other)
{
    return MIN(common_block(base, other), 1);
}

Estimate estimate_difference(Series base, Series other, Design design, double alpha)
{
    return estimate(base, other, design, alpha, common_step(base, other));
}

/* Returns whether every number has one. */
static bool take_logarithms(Series from, Series to)
{
    for (unsigned i = 0; i < from.count; i++) {
        if (from.values[i] <= 0)
            return false;
        to.values[i] = log(from.values[i]);
    }
    return true;
}

static double share_pct(double part, double whole)
{
    return part == 0 ? 0 : 100 * part / fabs(whole);
}

static bool has_negative(Series series)
{
    for (unsigned i = 0; i < series.count; i++)
        if (series.values[i] < 0)
            return true;
    return false;
}

/* For numbers that include 0 or less. The bounds allow for the doubt about the divisor too. */
static Estimate percent_of_difference(Series base, Series other, Design design, double alpha)
{
    Estimate plain = estimate_difference(base, other, design, alpha);
    Centre level = trimmed_mean(base);
    double doubt =
        level.variance > 0 ? student_limit(alpha, level.degrees) * sqrt(level.variance) : 0;
    double least = MAX(fabs(level.value) - doubt, 0), most = fabs(level.value) + doubt;
    Estimate percent = {share_pct(plain.change, level.value),
                        share_pct(plain.low, plain.low > 0 ? most : least),
                        share_pct(plain.high, plain.high < 0 ? most : least), plain.count};
    return has_negative(base) || has_negative(other) ? percent : estimate_at_least(percent, -100);
}

Estimate estimate_percent(Series base, Series other, Design design, double alpha)
{
    g_auto(Series) first = series_new(base.count, NAN), second = series_new(other.count, NAN);
    if (!take_logarithms(base, first) || !take_logarithms(other, second))
        return percent_of_difference(base, other, design, alpha);
    double step =
        common_step(base, other) / MIN(trimmed_mean(base).value, trimmed_mean(other).value);
    Estimate ratio = estimate(first, second, design, alpha, step);
    return (Estimate){100 * expm1(ratio.change), 100 * expm1(ratio.low), 100 * expm1(ratio.high),
                      ratio.count};
}

bool is_look(unsigned rounds)
{
    unsigned look = FIRST_LOOK;
    for (int i = 1; i < LOOKS && look < rounds; i++)
        look += look / 2;
    return look == rounds;
}

double alpha_of_look(double alpha)
{
    return alpha / 2 / LOOKS;
}

double alpha_of_end(double alpha)
{
    return alpha / 2;
}
