/* What the models tell the compiler. Their loops run for each block and access of a program. */
#pragma once

#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define even(condition) __builtin_expect_with_probability(!!(condition), 1, 0.5)
#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline, flatten))

/* An even choice between two opaque values stays a conditional move. */
HOT uint64_t opaque(uint64_t value)
{
    __asm__("" : "+r"(value));
    return value;
}
