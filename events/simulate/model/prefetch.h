/*
 * A stride prefetcher that is never late and fetches nothing in vain: it only says whether a line
 * that missed L1 would have been on its way.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t line; /* its low bits */
    int32_t step;
} Stride;

typedef struct {
    Stride by_instruction[256], by_page[64];
} Prefetcher;

/* Real ones follow no longer stride. */
enum { PREFETCH_REACH_BYTES = 2048 };

/* A stride that is no multiple of the line gives steps that differ by one. */
static inline bool stride_holds(Stride *stride, uint64_t line, uint32_t reach)
{
    int64_t step = (int32_t)((uint32_t)line - stride->line), before = stride->step;
    *stride = (Stride){(uint32_t)line, (int32_t)step};
    if (__builtin_expect((uint64_t)(step - before + 1) > 2, 1))
        return false;
    return (step * before > 0) & ((uint64_t)(step + reach - 1) < 2 * reach - 1);
}

static inline bool prefetcher_foresaw(Prefetcher *prefetcher, uint64_t instruction,
                                      uint64_t address, unsigned line_shift)
{
    uint64_t line = address >> line_shift, page = address >> 12;
    bool strides = stride_holds(&prefetcher->by_instruction[(instruction ^ instruction >> 8) & 255],
                                line, PREFETCH_REACH_BYTES >> line_shift);
    bool streams = stride_holds(&prefetcher->by_page[page * 0x9e3779b97f4a7c15 >> 58], line, 3);
    return strides | streams;
}
