/* The probe's kernels, its reading of curves, and the roofs between its counts of threads. */
#include "events/base/each.h"
#include "events/model/ceiling.h"
#include "tools/microbench/vectors.h"
#include "tools/probe/chain.h"
#include "tools/probe/curve.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void check_sweep(const VectorUnit *unit, SweepKind kind, bool other_form)
{
    enum { BYTES = 5 * SWEEP_GRAIN, ROOM = BYTES + SWEEP_GRAIN, ALL = 3 * ROOM };
    static _Alignas(VECTOR_MOST_BYTES) char area[ALL], before[ALL];
    sweep_fill(area, ALL);
    memcpy(before, area, ALL);
    char *b = area + ROOM;
    Sweep sweep = {area, b, b + ROOM, BYTES, .passes = 3};
    assert_int_equal(sweep_left_all_right(kind, &sweep), kind == SWEEP_LOAD);
    assert_true(sweep_run(unit, kind, other_form, sweep));
    assert_true(sweep_left_all_right(kind, &sweep));
    assert_memory_equal(area + BYTES, before + BYTES, ALL - BYTES);

    /* A load must see every word. */
    for (size_t at = 0; kind == SWEEP_LOAD && at < BYTES; at += 8) {
        char *word = b + at + (other_form && at % 16 ? ROOM : 0);
        *word ^= 1;
        assert_false(sweep_run(unit, kind, other_form, sweep));
        *word ^= 1;
    }
}

static void every_loop_does_all_its_work_and_no_more(G_GNUC_UNUSED void **state)
{
    assert_true(vector_unit_works(&vector_units[0]));
    for (const VectorUnit *unit = vector_units; unit->name; unit++) {
        if (!vector_unit_works(unit))
            continue;
        for (unsigned variant = 0; variant < 2 * SWEEP_KINDS; variant++)
            check_sweep(unit, variant / 2, variant % 2);
        uint64_t doubles = 1000ULL * unit->chains * unit->vector_bytes / 8 * (1 + unit->fused);
        assert_int_equal(flops_run(unit, true, 1000), doubles);
        assert_int_equal(flops_run(unit, false, 1000), 2 * doubles);
    }
}

static void a_chain_stays_whole_as_it_grows(G_GNUC_UNUSED void **state)
{
    enum { LINE = 64, LINES = 1000 };
    g_autofree char *area = g_malloc((size_t)LINE * LINES);
    Chain chain = chain_new(area, LINE);
    for (uint64_t lines = 1; lines <= LINES; lines += lines / 3 + 1) {
        chain_grow(&chain, lines);
        assert_true(chain_is_whole(&chain));
    }
    const void **first = (const void **)(void *)area;
    *first = *(const void *const *)*first;
    assert_false(chain_is_whole(&chain));
}

/* Each cache serves the share of a random walk that it can hold, less what a scan evicts. */
static double latency_at(double bytes, const double sizes[3], const double seconds[4])
{
    double latency = seconds[3];
    for (int level = 2; level >= 0; level--) {
        double hits = pow(fmin(sizes[level] / bytes, 1), 2);
        latency = hits * seconds[level] + (1 - hits) * latency;
    }
    return latency;
}

static void caches_are_found_in_noisy_curves(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(24);
    for (unsigned trial = 0; trial < 300; trial++) {
        double sizes[3] = {1024 * g_rand_double_range(random, 24, 128)};
        double seconds[4] = {g_rand_double_range(random, 1, 2)};
        for (int level = 1; level < 4; level++)
            seconds[level] = seconds[level - 1] * g_rand_double_range(random, 2.8, 7);
        sizes[1] = sizes[0] * g_rand_double_range(random, 12, 40);
        sizes[2] = sizes[1] * g_rand_double_range(random, 16, 40);
        g_autoptr(GArray) points = ARRAY_OF(CurvePoint);
        for (guint64 size = 4096; (double)size < 16 * sizes[2]; size = curve_next_size(size, 4)) {
            double noise = g_rand_int_range(random, 0, 12) ? g_rand_double_range(random, 1, 1.02)
                                                           : g_rand_double_range(random, 1.2, 3);
            CurvePoint point = {(double)size, latency_at((double)size, sizes, seconds) * noise};
            g_array_append_val(points, point);
        }
        g_autoptr(GArray) found = curve_plateaus(AT(CurvePoint, points, 0), points->len, 1.8);
        assert_true(found->len >= 3);
        for (int level = 0; level < 3; level++) {
            const Plateau *plateau = AT(Plateau, found, level);
            assert_true(fabs(log(plateau->holds_bytes / sizes[level])) < log(1.5));
            double typical = AT(CurvePoint, points, plateau->typical)->seconds;
            assert_true(fabs(log(typical / seconds[level])) < log(1.15));
        }
    }
}

static void a_flat_curve_has_no_cache(G_GNUC_UNUSED void **state)
{
    CurvePoint points[40];
    for (int i = 0; i < 40; i++)
        points[i] = (CurvePoint){4096 * pow(1.2, i), 1};
    g_autoptr(GArray) found = curve_plateaus(points, 40, 1.8);
    assert_int_equal(found->len, 1);
    assert_true(isnan(AT(Plateau, found, 0)->holds_bytes));
}

static void a_roof_between_counts_of_threads_is_an_upper_bound(G_GNUC_UNUSED void **state)
{
    static const double rates[][2] = {{1, 10}, {2, 19}, {4, 24}, {16, 30}};
    g_autoptr(GArray) ceilings = ARRAY_OF(Ceiling);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        Ceiling ceiling = ceiling_new(CEILING_BANDWIDTH, TIER_MEMORY, "load");
        ceiling.threads = (unsigned)rates[i][0];
        ceiling.value = value_exact(rates[i][1]);
        g_array_append_val(ceilings, ceiling);
    }
    static const double wanted[][2] = {{1, 10}, {1.5, 15}, {2, 19}, {3, 24}, {8, NAN}, {17, NAN}};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        Value roof = roof_value((Roofs){.ceilings = ceilings}, CEILING_BANDWIDTH, TIER_MEMORY, NULL,
                                wanted[i][0]);
        assert_true(isnan(wanted[i][1]) ? !value_available(roof) : roof.number == wanted[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_loop_does_all_its_work_and_no_more),
        cmocka_unit_test(a_chain_stays_whole_as_it_grows),
        cmocka_unit_test(caches_are_found_in_noisy_curves),
        cmocka_unit_test(a_flat_curve_has_no_cache),
        cmocka_unit_test(a_roof_between_counts_of_threads_is_an_upper_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
