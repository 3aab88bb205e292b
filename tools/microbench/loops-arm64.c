#include "tools/microbench/loops.h"

#ifdef __aarch64__
#include "tools/microbench/assembly.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define SCALAR(op, kind) op " " kind "\\k, " kind "\\k, " kind "16"
#define VECTOR(op, kind) op " v\\k\\()." kind ", v16." kind ", v16." kind
/* fadd zN, z16, z16, which the assembler only takes with SVE switched on. */
#define SCALABLE(op, size) ".inst " op " + (" size " << 22) + \\k"
#define CLEAR "movi v16.16b, #0\n" EIGHT(VECTOR("orr", "16b"))

#define FLOP_LOOP(name, F, op, kind) \
    static void name(Bench *bench) \
    { \
        uint64_t rounds = bench->rounds; \
        __asm__ volatile(CLEAR ROUNDS(EIGHT(F(op, kind))) : [rounds] "+r"(rounds) : \
                         : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16"); \
    }

FLOP_LOOP(single_scalar, SCALAR, "fadd", "s")
FLOP_LOOP(double_scalar, SCALAR, "fadd", "d")
FLOP_LOOP(single_128, VECTOR, "fadd", "4s")
FLOP_LOOP(double_128, VECTOR, "fadd", "2d")
FLOP_LOOP(single_sve, SCALABLE, "0x65100200", "2")
FLOP_LOOP(double_sve, SCALABLE, "0x65100200", "3")
FLOP_LOOP(double_fused, VECTOR, "fmla", "2d")
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

void loop_atomics(Bench *bench)
{
    uint64_t rounds = bench->rounds, sum = 0;
    /* ldadd x9, x10, [x11], which the assembler only takes with Armv8.1 switched on. */
    __asm__ volatile("mov x9, #1\nmov x11, %[sum]\n" ROUNDS(".inst 0xf829016a")
                     : [rounds] "+r"(rounds)
                     : [sum] "r"(&sum)
                     : "cc", "memory", "x9", "x10", "x11");
}

const char *atomics_obstacle(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ATOMICS ? NULL : "the CPU lacks atomic instructions";
}

const char *random_returns_obstacle(void)
{
    enum { GET_SHADOW_STACK_STATUS = 74, ENABLED = 1 }; /* from Linux 6.13 on */
    unsigned long status = 0;
    return prctl(GET_SHADOW_STACK_STATUS, &status, 0, 0, 0) == 0 && status & ENABLED
               ? "a shadow stack forbids changing a return address"
               : NULL;
}

static const char *sve_obstacle(void)
{
    return getauxval(AT_HWCAP) & HWCAP_SVE ? NULL : "the CPU lacks SVE";
}

static unsigned neon(void)
{
    return 16;
}

static unsigned sve(void)
{
    return sve_obstacle() ? neon() : (unsigned)prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK;
}

const Kernel flop_kernels[] = {
    {"single_scalar", single_scalar, .element_bytes = 4},
    {"double_scalar", double_scalar, .element_bytes = 8},
    {"single_128", single_128, .element_bytes = 4, .vector_bytes = neon},
    {"double_128", double_128, .element_bytes = 8, .vector_bytes = neon},
    {"single_sve", single_sve, sve_obstacle, .element_bytes = 4, .vector_bytes = sve},
    {"double_sve", double_sve, sve_obstacle, .element_bytes = 8, .vector_bytes = sve},
    {"double_fused", double_fused, .element_bytes = 8, .vector_bytes = neon, .fused = true},
    {0}};

void write_return(char *slot)
{
    static const uint8_t code[] = {0xc0, 0x03, 0x5f, 0xd6};
    memcpy(slot, code, sizeof code);
    __builtin___clear_cache(slot, slot + sizeof code);
}

void flush_slots(const Bench *bench)
{
    for (uint64_t i = 0; i < bench->slots; i++)
        __asm__ volatile("dc civac, %0" : : "r"(bench->area + i * bench->stride) : "memory");
    __asm__ volatile("dsb sy" : : : "memory");
}
#endif
