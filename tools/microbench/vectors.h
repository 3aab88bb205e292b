/* Loops that move data and do arithmetic as fast as a core can, for each set of vector
 * instructions. They are in assembly, so that no compiler or sanitizer changes their speed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every loop's round divides SWEEP_GRAIN. */
enum { SWEEP_GRAIN = 1024, VECTOR_MOST_BYTES = 64, MOST_CHAINS = 24, MOST_FLOP_ROUNDS = 1 << 20 };
enum { SWEEP_FACTOR = 2 };

/* Passes over arrays of doubles. Each is aligned to a vector, and has `bytes`. */
typedef struct {
    char *a;
    const char *b, *c;
    size_t bytes;
    uint64_t passes;
    uint64_t sums[VECTOR_MOST_BYTES / 8]; /* of the words that a load read, by lane */
} Sweep;

typedef enum {
    SWEEP_LOAD,  /* of b */
    SWEEP_STORE, /* a = SWEEP_FACTOR */
    SWEEP_COPY,  /* a = b */
    SWEEP_TRIAD, /* a = b + SWEEP_FACTOR * c */
    SWEEP_KINDS
} SweepKind;

typedef struct {
    const char *name;
    const char *(*obstacle)(void); /* why it cannot run here, or NULL; may itself be NULL */
    unsigned vector_bytes;
    /* The second of each is its other form: stores that bypass the caches, or loads of b and c. */
    void (*sweeps[SWEEP_KINDS][2])(Sweep *sweep);
    /* In single and double precision. Each round takes every chain one step: x += 1 * 1 where that
     * is fused, and else x += 1 in the first half of them and x *= 1 in the rest. They start at 1,
     * and are left in `results`. */
    void (*flops[2])(uint64_t rounds, const void *ones, void *results);
    unsigned chains;
    bool fused;
} VectorUnit;

/* Narrowest first. The last has no name. */
extern const VectorUnit vector_units[];
/* NULL-terminated. */
extern const char *const sweep_names[];

bool vector_unit_works(const VectorUnit *unit);

/* How many arrays it reads or writes. */
unsigned sweep_arrays(SweepKind kind, bool other_form);
/* Gives each word a value of its own, as b and c must have. */
void sweep_fill(char *array, size_t bytes);
/* Runs it, and returns whether its result is right: all of a load's, and the ends of the others'.
 */
bool sweep_run(const VectorUnit *unit, SweepKind kind, bool other_form, Sweep sweep);
/* Whether every word of `a` is right, after one that stores. */
bool sweep_left_all_right(SweepKind kind, const Sweep *sweep);

/* Returns how many operations it did, or 0 if its result is wrong. */
uint64_t flops_run(const VectorUnit *unit, bool in_double, uint64_t rounds);
