#include "tools/microbench/vectors.h"

#include <string.h>

const char *const sweep_names[] = {"load", "store", "copy", "triad", NULL};

bool vector_unit_works(const VectorUnit *unit)
{
    return !unit->obstacle || !unit->obstacle();
}

unsigned sweep_arrays(SweepKind kind, bool other_form)
{
    return kind == SWEEP_TRIAD                                        ? 3
           : kind == SWEEP_COPY || (kind == SWEEP_LOAD && other_form) ? 2
                                                                      : 1;
}

/* A double just above 1, whose bits rise with its address, so that their sum has a closed form. */
static uint64_t word_at(const char *address)
{
    return 0x3ff0000000000000 + (uintptr_t)address / 8 % (1ULL << 52);
}

__attribute__((no_sanitize("address", "undefined"))) void sweep_fill(char *array, size_t bytes)
{
    uint64_t word = word_at(array), *words = (uint64_t *)(void *)array;
    for (size_t i = 0; i < bytes / 8; i++)
        words[i] = word + i;
}

static uint64_t sum_of(const char *array, size_t bytes)
{
    uint64_t words = bytes / 8;
    return words * word_at(array) + words / 2 * (words - 1);
}

static double *double_at(const char *array, size_t offset)
{
    return (double *)(uintptr_t)(array + offset);
}

/* The product is exact, so it does not matter whether it is fused. */
static bool is_right(SweepKind kind, const Sweep *sweep, size_t offset)
{
    double wanted = kind == SWEEP_STORE ? SWEEP_FACTOR : *double_at(sweep->b, offset);
    if (kind == SWEEP_TRIAD)
        wanted += SWEEP_FACTOR * *double_at(sweep->c, offset);
    return *double_at(sweep->a, offset) == wanted;
}

bool sweep_run(const VectorUnit *unit, SweepKind kind, bool other_form, Sweep sweep)
{
    memset(sweep.sums, 0, sizeof sweep.sums);
    unit->sweeps[kind][other_form](&sweep);
    if (kind != SWEEP_LOAD)
        return is_right(kind, &sweep, 0) && is_right(kind, &sweep, sweep.bytes - 8);
    uint64_t sum = 0;
    for (unsigned lane = 0; lane < unit->vector_bytes / 8; lane++)
        sum += sweep.sums[lane];
    return sum == sweep.passes * (sum_of(sweep.b, sweep.bytes) +
                                  (other_form ? sum_of(sweep.c, sweep.bytes) : 0));
}

bool sweep_left_all_right(SweepKind kind, const Sweep *sweep)
{
    for (size_t offset = 0; kind != SWEEP_LOAD && offset < sweep->bytes; offset += 8)
        if (!is_right(kind, sweep, offset))
            return false;
    return true;
}

uint64_t flops_run(const VectorUnit *unit, bool in_double, uint64_t rounds)
{
    static const float single_ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    static const double double_ones[] = {1, 1, 1, 1, 1, 1, 1, 1};
    union {
        float singles[MOST_CHAINS * VECTOR_MOST_BYTES / sizeof(float)];
        double doubles[MOST_CHAINS * VECTOR_MOST_BYTES / sizeof(double)];
    } results;
    unit->flops[in_double](rounds, in_double ? (const void *)double_ones : single_ones, &results);
    unsigned lanes = unit->chains * unit->vector_bytes / (in_double ? 8 : 4);
    for (unsigned lane = 0; lane < lanes; lane++)
        if ((in_double ? results.doubles[lane] : results.singles[lane]) !=
            (double)(unit->fused || lane < lanes / 2 ? rounds + 1 : 1))
            return 0;
    return rounds * lanes * (unit->fused ? 2 : 1);
}
