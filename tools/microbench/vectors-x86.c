#include "tools/microbench/vectors.h"

#ifdef __x86_64__
#include "tools/microbench/assembly.h"
#include "tools/microbench/loops.h"

static const double factors[] = {SWEEP_FACTOR, SWEEP_FACTOR, SWEEP_FACTOR, SWEEP_FACTOR,
                                 SWEEP_FACTOR, SWEEP_FACTOR, SWEEP_FACTOR, SWEEP_FACTOR};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
/* The k-th vector of an array. */
#define AT(array) "\\k*%c[width](%[" array "])"
#define NEXT(array) "add $8*%c[width], %[" array "]\n"

/* A round takes eight vectors of each array, and ends with the one that `last` names. */
#define SWEEP(name, bytes_wide, before, round, last, after) \
    static void name(Sweep *sweep) \
    { \
        uint64_t passes = sweep->passes; \
        const char *a, *b, *c; \
        __asm__ volatile(before \
                         "1: mov %[first_a], %[a]\nmov %[first_b], %[b]\nmov %[first_c], %[c]\n" \
                         ".p2align 5\n2:\n" round NEXT(#last) "cmp %[end], %[" #last "]\njb 2b\n" \
                         "dec %[passes]\njnz 1b\n" after \
                         : [passes] "+&r"(passes), [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c) \
                         : [first_a] "r"(sweep->a), [first_b] "r"(sweep->b), \
                           [first_c] "r"(sweep->c), [end] "r"(sweep->last + sweep->bytes), \
                           [factors] "r"(factors), [sums] "r"(sweep->sums), [width] "i"(bytes_wide) \
                         : "cc", "memory", VECTORS); \
    }

/* These differ in their encoding: `v` is the prefix of a mnemonic, and `r` that of a register. */
#define SSE_ADD(r, from, to) "paddq " from ", %%" r to "\n"
#define AVX_ADD(r, from, to) "vpaddq " from ", %%" r to ", %%" r to "\n"
#define SSE_TRIAD(r) "movapd " AT("c") ", %%" r "\\k\nmulpd %%" r "8, %%" r "\\k\n" \
                     "addpd " AT("b") ", %%" r "\\k\n"
#define AVX_TRIAD(r) "vmovapd " AT("b") ", %%" r "\\k\nvfmadd231pd " AT("c") ", %%" r "8, %%" r "\\k\n"
#define SSE_CLEAR EIGHT("pxor %%xmm\\k, %%xmm\\k")
#define AVX_CLEAR EIGHT("vpxor %%xmm\\k, %%xmm\\k, %%xmm\\k")
#define SSE_END ""
#define AVX_END "vzeroupper"

#define LOAD_SWEEP(name, E, v, r, width, round) \
    SWEEP(name, width, E##_CLEAR, round, b, \
          EACH("1,2,3,4,5,6,7", E##_ADD(r, "%%" r "\\k", "0")) v "movupd %%" r "0, (%[sums])\n" E##_END)

#define STORE_SWEEPS(name, E, v, r, width, put, fence) \
    SWEEP(name##_store, width, v "movupd (%[factors]), %%" r "8\n", \
          EIGHT(v put " %%" r "8, " AT("a")), a, fence E##_END) \
    SWEEP(name##_copy, width, "", \
          EIGHT(v "movapd " AT("b") ", %%" r "\\k\n" v put " %%" r "\\k, " AT("a")) NEXT("b"), a, \
          fence E##_END) \
    SWEEP(name##_triad, width, v "movupd (%[factors]), %%" r "8\n", \
          EIGHT(E##_TRIAD(r) v put " %%" r "\\k, " AT("a")) NEXT("b") NEXT("c"), a, fence E##_END)

#define SWEEPS(name, E, v, r, width) \
    LOAD_SWEEP(name##_load, E, v, r, width, EIGHT(E##_ADD(r, AT("b"), "\\k"))) \
    LOAD_SWEEP(name##_load_two, E, v, r, width, \
               EIGHT(E##_ADD(r, AT("b"), "\\k")) EIGHT(E##_ADD(r, AT("c"), "\\k")) NEXT("c")) \
    STORE_SWEEPS(name, E, v, r, width, "movapd", "") \
    STORE_SWEEPS(name##_streaming, E, v, r, width, "movntpd", "sfence\n")

/* Enough chains for two units with a latency of six cycles. */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11"
#define FLOPS(name, E, v, r, bytes_wide, round) \
    static void name(uint64_t rounds, const void *ones, void *results) \
    { \
        __asm__ volatile(EACH(CHAINS ",14,15", v "movupd (%[ones]), %%" r "\\k") \
                         ROUNDS(round) \
                         EACH(CHAINS, v "movupd %%" r "\\k, " AT("results")) E##_END \
                         : [rounds] "+&r"(rounds) \
                         : [ones] "r"(ones), [results] "r"(results), [width] "i"(bytes_wide) \
                         : "cc", "memory", VECTORS); \
    }
#define SSE_FLOPS(name, type) \
    FLOPS(name, SSE, "", "xmm", 16, EACH("0,1,2,3,4,5", "add" type " %%xmm14, %%xmm\\k") \
                                    EACH("6,7,8,9,10,11", "mul" type " %%xmm15, %%xmm\\k"))
#define AVX_FLOPS(name, type, r, width) \
    FLOPS(name, AVX, "v", r, width, EACH(CHAINS, "vfmadd231" type " %%" r "14, %%" r "15, %%" r "\\k"))

SWEEPS(sse2, SSE, "", "xmm", 16)
SWEEPS(avx2, AVX, "v", "ymm", 32)
SWEEPS(avx512, AVX, "v", "zmm", 64)
SSE_FLOPS(sse2_single, "ps")
SSE_FLOPS(sse2_double, "pd")
AVX_FLOPS(avx2_single, "ps", "ymm", 32)
AVX_FLOPS(avx2_double, "pd", "ymm", 32)
AVX_FLOPS(avx512_single, "ps", "zmm", 64)
AVX_FLOPS(avx512_double, "pd", "zmm", 64)

#define LOOPS_OF(name) \
    {{name##_load, name##_load_two}, {name##_store, name##_streaming_store}, \
     {name##_copy, name##_streaming_copy}, {name##_triad, name##_streaming_triad}}, \
    {name##_single, name##_double}, .chains = 12
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *avx2_obstacle(void)
{
    return __builtin_cpu_supports("avx2") ? fma_obstacle() : "the CPU lacks AVX2";
}

const VectorUnit vector_units[] = {
    {"SSE2", NULL, 16, LOOPS_OF(sse2)},
    {"AVX2", avx2_obstacle, 32, LOOPS_OF(avx2), .fused = true},
    {"AVX-512", avx512_obstacle, 64, LOOPS_OF(avx512), .fused = true},
    {0}};
#endif
