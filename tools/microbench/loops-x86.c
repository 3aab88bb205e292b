#include "tools/microbench/loops.h"

#ifdef __x86_64__
#include "events/kernel/sysfile.h"

#include <cpuid.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define REPEAT(body) ".rept %c[times]\n" body "\n.endr"
#define NEXT_RANDOM "imul %[multiplier], %[seed]\ninc %[seed]\n"
#define PICK_SLOT NEXT_RANDOM \
    "mov %[seed], %[slot]\nshr $32, %[slot]\nimul %[slots], %[slot]\nshr $32, %[slot]\n" \
    "imul %[stride], %[slot]\nadd %[area], %[slot]\n"
/* A call would overwrite what the compiler keeps below the stack pointer. */
#define BELOW_RED_ZONE(code) "sub $128, %%rsp\n" code "\nadd $128, %%rsp"

#define RANDOM_LOOP(name, code) \
    void name(Bench *bench) \
    { \
        uint64_t rounds = bench->rounds, seed = bench->seed, slot; \
        __asm__ volatile(code \
                         : [rounds] "+&r"(rounds), [seed] "+&r"(seed), [slot] "=&r"(slot) \
                         : [multiplier] "r"(RANDOM_MULTIPLIER), [slots] "r"(bench->slots), \
                           [stride] "r"(bench->stride), [area] "r"(bench->area) \
                         : "cc", "memory"); \
        bench->seed = seed; \
    }

RANDOM_LOOP(loop_random_branches, ROUNDS(NEXT_RANDOM "test %[seed], %[seed]\njs 2f\nnop\n2:"))
RANDOM_LOOP(loop_random_loads, ROUNDS(PICK_SLOT "add (%[slot]), %[seed]"))
RANDOM_LOOP(loop_random_calls, BELOW_RED_ZONE(ROUNDS(PICK_SLOT "call *%[slot]")))
RANDOM_LOOP(loop_random_returns,
            BELOW_RED_ZONE(ROUNDS(PICK_SLOT "call 2f")
                           "jmp 5f\n"
                           "2: call 4f\n"
                           "3: pause\njmp 3b\n"
                           "4: mov %[slot], (%%rsp)\nret\n"
                           "5:"))

#define EIGHT(F, op, kind) F(op, kind, 0) F(op, kind, 1) F(op, kind, 2) F(op, kind, 3) \
                           F(op, kind, 4) F(op, kind, 5) F(op, kind, 6) F(op, kind, 7)
#define TWO_OPERANDS(op, kind, n) op " %%" kind "8, %%" kind #n "\n"
#define THREE_OPERANDS(op, kind, n) op " %%" kind "8, %%" kind "8, %%" kind #n "\n"
/* Zeros, since a denormal number left in a register would be done in microcode. */
#define CLEAR "pxor %%xmm8, %%xmm8\n" EIGHT(TWO_OPERANDS, "movaps", "xmm")

#define FLOP_LOOP(name, code) \
    static void name(Bench *bench) \
    { \
        uint64_t rounds = bench->rounds; \
        __asm__ volatile(code : [rounds] "+r"(rounds) : \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }
#define SSE_LOOP(name, op) FLOP_LOOP(name, CLEAR ROUNDS(EIGHT(TWO_OPERANDS, op, "xmm")))
#define AVX_LOOP(name, op, kind) \
    FLOP_LOOP(name, "vzeroall\n" ROUNDS(EIGHT(THREE_OPERANDS, op, kind)) "vzeroupper")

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

void loop_adds(Bench *bench)
{
    /* Of a register, since some cores add constants without executing anything. */
    uint64_t rounds = bench->rounds, sum = 1;
    __asm__ volatile(ROUNDS(REPEAT("add %[rounds], %[sum]"))
                     : [rounds] "+r"(rounds), [sum] "+r"(sum)
                     : [times] "i"(CHAIN_ADDS)
                     : "cc");
}

const void *loop_chase(const void *at, uint64_t rounds)
{
    __asm__ volatile(ROUNDS(REPEAT("mov (%[at]), %[at]"))
                     : [rounds] "+r"(rounds), [at] "+r"(at)
                     : [times] "i"(CHAIN_LOADS)
                     : "cc", "memory");
    return at;
}

void loop_loads(Bench *bench)
{
    const void *word = &word;
    loop_chase(word, bench->rounds);
}

uint64_t loop_zeros(const char *area, const uint64_t *offsets, uint64_t rounds)
{
    uint64_t zero = 0, slot;
    __asm__ volatile(
        ROUNDS("mov (%[offsets]), %[slot]\nadd $8, %[offsets]\nadd %[area], %[slot]\n"
               "mov (%[slot], %[zero]), %[zero]")
        : [rounds] "+&r"(rounds), [offsets] "+&r"(offsets), [zero] "+&r"(zero), [slot] "=&r"(slot)
        : [area] "r"(area)
        : "cc", "memory");
    return zero;
}

void loop_atomics(Bench *bench)
{
    uint64_t rounds = bench->rounds, sum = 0;
    __asm__ volatile(ROUNDS("lock incq %[sum]") : [rounds] "+r"(rounds), [sum] "+m"(sum) : : "cc");
}

void loop_steady_branches(Bench *bench)
{
    uint64_t rounds = bench->rounds;
    __asm__ volatile(ROUNDS("test %[rounds], %[rounds]\njz 2f\njs 2f\njnz 2f\nnop\n2:")
                     : [rounds] "+r"(rounds)
                     :
                     : "cc");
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
