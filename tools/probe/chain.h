/* Pointers to chase, in a random order that no prefetcher can follow or learn. */
#pragma once

#include "tools/probe/crew.h"

/* The chain takes this many laps through all of its lines, each in another order. */
enum { CHAIN_LAPS = 4 };

typedef struct {
    char *area;
    size_t line_bytes;
    uint64_t lines, seed;
    const void *at;
} Chain;

/* Of one line. */
Chain chain_new(char *area, size_t line_bytes);
/* Takes in the lines that follow in its area. */
void chain_grow(Chain *chain, uint64_t lines);
/* Whether it first comes back to its start after every lap. */
bool chain_is_whole(const Chain *chain);
/* Its work is loads. It goes on from where the last one stopped. */
Drill chain_drill(Chain *chain, uint64_t warm_loads, uint64_t window_ns);

/* Below `limit`, which is at most 2^32. */
uint64_t random_below(uint64_t *seed, uint64_t limit);
