#include "tools/microbench/loops.h"

#ifdef __x86_64__
#include "events/kernel/sysfile.h"
#include "tools/microbench/assembly.h"

#include <cpuid.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define TWO_OPERANDS(op) EIGHT(op " %%xmm8, %%xmm\\k")
#define THREE_OPERANDS(op, kind) EIGHT(op " %%" kind "8, %%" kind "8, %%" kind "\\k")
/* Zeros, since a denormal number left in a register would be done in microcode. */
#define CLEAR "pxor %%xmm8, %%xmm8\n" TWO_OPERANDS("movaps")

#define FLOP_LOOP(name, code) \
    static void name(Bench *bench) \
    { \
        uint64_t rounds = bench->rounds; \
        __asm__ volatile(code : [rounds] "+r"(rounds) : \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }
#define SSE_LOOP(name, op) FLOP_LOOP(name, CLEAR ROUNDS(TWO_OPERANDS(op)))
#define AVX_LOOP(name, op, kind) \
    FLOP_LOOP(name, "vzeroall\n" ROUNDS(THREE_OPERANDS(op, kind)) "vzeroupper")

SSE_LOOP(single_scalar, "addss")
SSE_LOOP(double_scalar, "addsd")
SSE_LOOP(single_128, "addps")
SSE_LOOP(double_128, "addpd")
AVX_LOOP(single_256, "vaddps", "ymm")
AVX_LOOP(double_256, "vaddpd", "ymm")
AVX_LOOP(single_512, "vaddps", "zmm")
AVX_LOOP(double_512, "vaddpd", "zmm")
AVX_LOOP(double_fused, "vfmadd231pd", "ymm")
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

void loop_atomics(Bench *bench)
{
    uint64_t rounds = bench->rounds, sum = 0;
    __asm__ volatile(ROUNDS("lock incq %[sum]") : [rounds] "+r"(rounds), [sum] "+m"(sum) : : "cc");
}

const char *atomics_obstacle(void)
{
    return NULL;
}

const char *random_returns_obstacle(void)
{
    g_autofree char *status = sysfile_read("/proc/self/status");
    const char *features = status ? find_field(status, "x86_Thread_features") : NULL;
    return features && g_str_has_prefix(features, "shstk")
               ? "a shadow stack forbids changing a return address"
               : NULL;
}

static const char *avx_obstacle(void)
{
    return __builtin_cpu_supports("avx") ? NULL : "the CPU lacks AVX";
}

const char *avx512_obstacle(void)
{
    return __builtin_cpu_supports("avx512f") ? NULL : "the CPU lacks AVX-512";
}

const char *fma_obstacle(void)
{
    return __builtin_cpu_supports("fma") ? NULL : "the CPU lacks FMA";
}

static unsigned xmm(void)
{
    return 16;
}

static unsigned ymm(void)
{
    return 32;
}

static unsigned zmm(void)
{
    return 64;
}

const Kernel flop_kernels[] = {
    {"single_scalar", single_scalar, .element_bytes = 4},
    {"double_scalar", double_scalar, .element_bytes = 8},
    {"single_128", single_128, .element_bytes = 4, .vector_bytes = xmm},
    {"double_128", double_128, .element_bytes = 8, .vector_bytes = xmm},
    {"single_256", single_256, avx_obstacle, .element_bytes = 4, .vector_bytes = ymm},
    {"double_256", double_256, avx_obstacle, .element_bytes = 8, .vector_bytes = ymm},
    {"single_512", single_512, avx512_obstacle, .element_bytes = 4, .vector_bytes = zmm},
    {"double_512", double_512, avx512_obstacle, .element_bytes = 8, .vector_bytes = zmm},
    {"double_fused", double_fused, fma_obstacle, .element_bytes = 8, .vector_bytes = ymm,
     .fused = true},
    {0}};

void write_return(char *slot)
{
    /* ret, and int3 to stop the front end from running on. */
    static const uint8_t code[] = {0xc3, 0xcc};
    memcpy(slot, code, sizeof code);
}

void flush_slots(const Bench *bench)
{
    unsigned a, b, c, d;
    bool overlaps = __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_CLFLUSHOPT;
    for (uint64_t i = 0; i < bench->slots; i++) {
        const char *slot = bench->area + i * bench->stride;
        if (overlaps)
            __asm__ volatile("clflushopt (%0)" : : "r"(slot) : "memory");
        else
            __asm__ volatile("clflush (%0)" : : "r"(slot) : "memory");
    }
    __asm__ volatile("mfence" : : : "memory");
}
#endif
