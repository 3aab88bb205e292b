#include "tools/probe/chain.h"

#include "tools/microbench/loops.h"

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * RANDOM_MULTIPLIER + 1;
    return (*seed >> 32) * limit >> 32;
}

static const void **link_of(const Chain *chain, uint64_t line, unsigned lap)
{
    return (const void **)(void *)(chain->area + line * chain->line_bytes) + lap;
}

Chain chain_new(char *area, size_t line_bytes)
{
    Chain chain = {area, line_bytes, .lines = 1, .seed = 2, .at = area};
    for (unsigned lap = 0; lap < CHAIN_LAPS; lap++)
        *link_of(&chain, 0, lap) = link_of(&chain, 0, (lap + 1) % CHAIN_LAPS);
    return chain;
}

/* Each goes after a random one of those before it, which makes every order as likely. */
__attribute__((no_sanitize("address", "undefined"))) void chain_grow(Chain *chain, uint64_t lines)
{
    Chain own = *chain;
    for (; own.lines < lines; own.lines++) {
        for (unsigned lap = 0; lap < CHAIN_LAPS; lap++) {
            const void **before = link_of(&own, random_below(&own.seed, own.lines), lap);
            *link_of(&own, own.lines, lap) = *before;
            *before = link_of(&own, own.lines, lap);
        }
    }
    *chain = own;
}

bool chain_is_whole(const Chain *chain)
{
    uint64_t loads = 1;
    for (const void *const *at = *link_of(chain, 0, 0);
         (const char *)at != chain->area && loads <= CHAIN_LAPS * chain->lines; at = *at)
        loads++;
    return loads == CHAIN_LAPS * chain->lines;
}

static uint64_t chase(void *data, G_GNUC_UNUSED unsigned member)
{
    Chain *chain = data;
    /* Long enough for the clock's cost to be lost in it, in whichever level. */
    uint64_t rounds = chain->lines < 1 << 15 ? 4096 : 256;
    chain->at = loop_chase(chain->at, rounds);
    return (uintptr_t)chain->at - (uintptr_t)chain->area < chain->lines * chain->line_bytes
               ? rounds * CHAIN_LOADS
               : STEP_WRONG;
}

Drill chain_drill(Chain *chain, uint64_t warm_loads, uint64_t window_ns)
{
    return (Drill){chase, chain, warm_loads, window_ns};
}
