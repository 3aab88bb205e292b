#include "tools/microbench/vectors.h"

#ifdef __aarch64__
#include "tools/microbench/assembly.h"

static const double factors[] = {SWEEP_FACTOR, SWEEP_FACTOR};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define VECTORS "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", \
                "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v30", "v31"
/* Eight vectors of an array, in the registers whose numbers are `tens` and one more digit. */
#define PAIR(op, array, tens, first, second) \
    op " q" tens #first ", q" tens #second ", [%[" array "], #16*" #first "]\n"
#define MOVE(op, array, tens) PAIR(op, array, tens, 0, 1) PAIR(op, array, tens, 2, 3) \
    PAIR(op, array, tens, 4, 5) PAIR(op, array, tens, 6, 7) \
    "add %[" array "], %[" array "], #128\n"

/* A round takes eight vectors of each array. */
#define SWEEP(name, before, round, last, after) \
    static void name(Sweep *sweep) \
    { \
        uint64_t passes = sweep->passes; \
        const char *a, *b, *c; \
        __asm__ volatile(before \
                         "1: mov %[a], %[first_a]\nmov %[b], %[first_b]\nmov %[c], %[first_c]\n" \
                         ".p2align 5\n2:\n" round "cmp %[" #last "], %[end]\nb.lo 2b\n" \
                         "subs %[passes], %[passes], #1\nb.ne 1b\n" after \
                         : [passes] "+&r"(passes), [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c) \
                         : [first_a] "r"(sweep->a), [first_b] "r"(sweep->b), \
                           [first_c] "r"(sweep->c), [end] "r"(sweep->last + sweep->bytes), \
                           [factors] "r"(factors), [sums] "r"(sweep->sums) \
                         : "cc", "memory", VECTORS); \
    }

#define SUM(array) MOVE("ldp", array, "1") EIGHT("add v\\k\\().2d, v\\k\\().2d, v1\\k\\().2d")
#define LOAD_SWEEP(name, round) \
    SWEEP(name, EIGHT("movi v\\k\\().16b, #0"), round, b, \
          EACH("1,2,3,4,5,6,7", "add v0.2d, v0.2d, v\\k\\().2d") "str q0, [%[sums]]")

#define STORE_SWEEPS(name, put) \
    SWEEP(name##_store, EIGHT("ldr q\\k, [%[factors]]"), MOVE(put, "a", ""), a, "") \
    SWEEP(name##_copy, "", MOVE("ldp", "b", "") MOVE(put, "a", ""), a, "") \
    SWEEP(name##_triad, "ldr q30, [%[factors]]\n", \
          MOVE("ldp", "b", "") MOVE("ldp", "c", "1") \
          EIGHT("fmla v\\k\\().2d, v1\\k\\().2d, v30.2d") MOVE(put, "a", ""), a, "")

/* Enough chains for four units with a latency of six cycles. */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define FLOPS(name, type) \
    static void name(uint64_t rounds, const void *ones, void *results) \
    { \
        __asm__ volatile(EACH(CHAINS ",30,31", "ldr q\\k, [%[ones]]") \
                         ROUNDS(EACH(CHAINS, "fmla v\\k\\()." type ", v30." type ", v31." type)) \
                         EACH(CHAINS, "str q\\k, [%[results], #16*\\k]") \
                         : [rounds] "+&r"(rounds) : [ones] "r"(ones), [results] "r"(results) \
                         : "cc", "memory", VECTORS); \
    }

LOAD_SWEEP(neon_load, SUM("b"))
LOAD_SWEEP(neon_load_two, SUM("b") SUM("c"))
STORE_SWEEPS(neon, "stp")
STORE_SWEEPS(neon_streaming, "stnp")
FLOPS(neon_single, "4s")
FLOPS(neon_double, "2d")
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

const VectorUnit vector_units[] = {{"NEON",
                                    NULL,
                                    16,
                                    {{neon_load, neon_load_two},
                                     {neon_store, neon_streaming_store},
                                     {neon_copy, neon_streaming_copy},
                                     {neon_triad, neon_streaming_triad}},
                                    {neon_single, neon_double},
                                    .chains = 24,
                                    .fused = true},
                                   {0}};
#endif
