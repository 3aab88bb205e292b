/*
 * What each architecture provides, in assembly so that no compiler changes the counts. Every round
 * of a loop ends with two instructions: a decrement, and a branch that is taken.
 */
#pragma once

#include "tools/microbench/kernel.h"

#include <stddef.h>

enum { CHAIN_ADDS = 64, CHAIN_LOADS = 4, FLOP_INSTRUCTIONS = 8 };

/* Of Knuth's linear congruential generator. Only its high bits are used. */
#define RANDOM_MULTIPLIER 6364136223846793005UL

/* CHAIN_ADDS additions, each of which needs the one before. */
void loop_adds(Bench *bench);
/* CHAIN_LOADS loads of one word, likewise. */
void loop_loads(Bench *bench);
/* One atomic addition. */
void loop_atomics(Bench *bench);
/* Two branches that are never taken, and one that always is. */
void loop_steady_branches(Bench *bench);
/* One branch that is taken at random, half of the time. */
void loop_random_branches(Bench *bench);
/* One load from a random slot, which needs the load before. Slots must hold even numbers. */
void loop_random_loads(Bench *bench);
/* Follows a chain of pointers for CHAIN_LOADS loads a round, and returns where it got to. */
const void *loop_chase(const void *at, uint64_t rounds);
/* One load a round, from the next of those offsets. It needs the load before, which must be of 0.
 */
uint64_t loop_zeros(const char *area, const uint64_t *offsets, uint64_t rounds);
/* One indirect call of a random slot. */
void loop_random_calls(Bench *bench);
/* The same, but a return leads there. */
void loop_random_returns(Bench *bench);

const char *atomics_obstacle(void);
const char *random_returns_obstacle(void);
#ifdef __x86_64__
const char *fma_obstacle(void);
const char *avx512_obstacle(void);
#endif

/* Each has FLOP_INSTRUCTIONS in a round. The last has no name. */
extern const Kernel flop_kernels[];

/* The same on all of them. */
void read_through(const char *area, size_t bytes, size_t stride);

void write_return(char *slot);
/* Writes the line of each slot back, and takes it out of every cache. */
void flush_slots(const Bench *bench);
