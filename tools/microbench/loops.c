/* The loops that differ between architectures only in their instructions. */
#include "tools/microbench/loops.h"

#include "tools/microbench/assembly.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#define REPEAT(body) ".rept %c[times]\n" body "\n.endr"

#ifdef __x86_64__
#define ADD "add %[rounds], %[sum]"
#define FOLLOW "mov (%[at]), %[at]"
#define LOAD_ZERO "mov (%[offsets]), %[slot]\nadd $8, %[offsets]\nadd %[area], %[slot]\n" \
                  "mov (%[slot], %[zero]), %[zero]"
#define STEADY_BRANCHES "test %[rounds], %[rounds]\njz 2f\njs 2f\njnz 2f\nnop\n2:"

#define NEXT_RANDOM "imul %[multiplier], %[seed]\ninc %[seed]\n"
#define PICK_SLOT NEXT_RANDOM \
    "mov %[seed], %[slot]\nshr $32, %[slot]\nimul %[slots], %[slot]\nshr $32, %[slot]\n" \
    "imul %[stride], %[slot]\nadd %[area], %[slot]\n"
/* A call would overwrite what the compiler keeps below the stack pointer. */
#define BELOW_RED_ZONE(code) "sub $128, %%rsp\n" code "\nadd $128, %%rsp"
#define RANDOM_BRANCHES ROUNDS(NEXT_RANDOM "test %[seed], %[seed]\njs 2f\nnop\n2:")
#define RANDOM_LOADS ROUNDS(PICK_SLOT "add (%[slot]), %[seed]")
#define RANDOM_CALLS BELOW_RED_ZONE(ROUNDS(PICK_SLOT "call *%[slot]"))
#define RANDOM_RETURNS BELOW_RED_ZONE(ROUNDS(PICK_SLOT "call 2f") \
                                      "jmp 5f\n" \
                                      "2: call 4f\n" \
                                      "3: pause\njmp 3b\n" \
                                      "4: mov %[slot], (%%rsp)\nret\n" \
                                      "5:")
#define RANDOM_CLOBBERS "cc", "memory"
#else
#define ADD "add %[sum], %[sum], %[rounds]"
#define FOLLOW "ldr %[at], [%[at]]"
#define LOAD_ZERO "ldr %[slot], [%[offsets]], #8\nadd %[slot], %[slot], %[area]\n" \
                  "ldr %[zero], [%[slot], %[zero]]"
#define STEADY_BRANCHES "cmp %[rounds], #0\nb.eq 2f\nb.mi 2f\nb.ne 2f\nnop\n2:"

#define NEXT_RANDOM "mul %[seed], %[seed], %[multiplier]\nadd %[seed], %[seed], #1\n"
#define PICK_SLOT NEXT_RANDOM \
    "lsr %[slot], %[seed], #32\nmul %[slot], %[slot], %[slots]\nlsr %[slot], %[slot], #32\n" \
    "madd %[slot], %[slot], %[stride], %[area]\n"
#define RANDOM_BRANCHES ROUNDS(NEXT_RANDOM "tbnz %[seed], #63, 2f\nnop\n2:")
#define RANDOM_LOADS ROUNDS(PICK_SLOT "ldr %[slot], [%[slot]]\nadd %[seed], %[seed], %[slot]")
#define RANDOM_CALLS ROUNDS(PICK_SLOT "blr %[slot]")
#define RANDOM_RETURNS ROUNDS(PICK_SLOT "bl 2f") \
                       "b 5f\n" \
                       "2: mov x9, x30\nbl 4f\n" \
                       "3: b 3b\n" \
                       "4: mov x30, x9\nret %[slot]\n" \
                       "5:"
#define RANDOM_CLOBBERS "cc", "memory", "x9", "x30"
#endif

#define RANDOM_LOOP(name, code) \
    void name(Bench *bench) \
    { \
        uint64_t rounds = bench->rounds, seed = bench->seed, slot; \
        __asm__ volatile(code \
                         : [rounds] "+&r"(rounds), [seed] "+&r"(seed), [slot] "=&r"(slot) \
                         : [multiplier] "r"(RANDOM_MULTIPLIER), [slots] "r"(bench->slots), \
                           [stride] "r"(bench->stride), [area] "r"(bench->area) \
                         : RANDOM_CLOBBERS); \
        bench->seed = seed; \
    }

RANDOM_LOOP(loop_random_branches, RANDOM_BRANCHES)
RANDOM_LOOP(loop_random_loads, RANDOM_LOADS)
RANDOM_LOOP(loop_random_calls, RANDOM_CALLS)
RANDOM_LOOP(loop_random_returns, RANDOM_RETURNS)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

void loop_adds(Bench *bench)
{
    /* Of a register, since some cores add constants without executing anything. */
    uint64_t rounds = bench->rounds, sum = 1;
    __asm__ volatile(ROUNDS(REPEAT(ADD))
                     : [rounds] "+r"(rounds), [sum] "+r"(sum)
                     : [times] "i"(CHAIN_ADDS)
                     : "cc");
}

const void *loop_chase(const void *at, uint64_t rounds)
{
    __asm__ volatile(ROUNDS(REPEAT(FOLLOW))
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
        ROUNDS(LOAD_ZERO)
        : [rounds] "+&r"(rounds), [offsets] "+&r"(offsets), [zero] "+&r"(zero), [slot] "=&r"(slot)
        : [area] "r"(area)
        : "cc", "memory");
    return zero;
}

void loop_steady_branches(Bench *bench)
{
    uint64_t rounds = bench->rounds;
    __asm__ volatile(ROUNDS(STEADY_BRANCHES) : [rounds] "+r"(rounds) : : "cc");
}
