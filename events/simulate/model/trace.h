/* What a thread executed, as the models take it: a batch of blocks, and one of their accesses. */
#pragma once

#include "events/simulate/model/decode.h"

/* Few enough that a batch stays in the real L1 cache, and that packed sums do not overflow. */
enum { BATCH_BLOCKS = 256, BLOCK_MAX_INSTRUCTIONS = 100, BLOCK_MAX_ACCESSES = 1024 };

/* One more rare counter than there are fills a vector. */
enum { PACKED_BITS = 16, BRANCH_BITS = 10, RARE_COUNTERS = STATIC_COUNTERS - SIM_LOCKED + 1 };

/* Instructions that run in a row. Only the last can branch, and the next block tells where to. */
typedef struct {
    uint64_t start, end;
    /* From the lowest PACKED_BITS up: instructions, loads, stores and whether it has rare counts.
     */
    uint64_t packed;
    uint64_t packed_branches; /* likewise, the four kinds of branch, in BRANCH_BITS each */
    /* Most branches only ever go one way, and need no predictor, in real cores neither. This is
     * that way's address, or one of the values below. */
    uint64_t sole_target;
    uint32_t first_line, last_line; /* tags */
    uint32_t fetched_in;            /* the number of the latest batch that did */
    uint16_t seed;                  /* a hash of the branch's address */
    uint8_t path;                   /* what a branch to here adds to the history */
    int8_t depth_change;            /* 1 for a call, -1 for a return */
    uint8_t branch;
    uint8_t last_length;
    bool is_long; /* lies on more than two lines of 64 bytes, or on two pages of 4 KiB */
    uint16_t rare[RARE_COUNTERS]; /* from SIM_LOCKED on */
    uint32_t details;             /* free for the caller */
} TraceBlock;

/* Not yet run; an indirect branch with several targets; a conditional one that goes both ways. */
enum { TARGET_UNKNOWN, TARGET_VARIES, TARGET_EITHER };

enum {
    ACCESS_EXTRA_BYTES = 0xff, /* its size less one, up to 63 */
    ACCESS_WRITES = 1 << 8,
    ACCESS_READS = 1 << 9,
    ACCESS_REPEATS = 1 << 10,
    ACCESS_INSTRUCTION_SHIFT = 11, /* the address of the instruction, or its low bits */
};

typedef struct {
    uint64_t address; /* 0 if a mask left the access out */
    uint64_t site;
} DataAccess;

typedef struct {
    TraceBlock *table;
    const uint64_t *blocks; /* offsets in bytes from the table */
    const DataAccess *accesses;
    unsigned block_count, access_count;
} TraceBatch;

static inline TraceBlock *block_at(TraceBlock *table, uint64_t offset)
{
    return (TraceBlock *)((char *)table + offset);
}

/* The table's first block is all 0, and stands for none. */
TraceBlock block_starting_at(uint64_t address);
void block_add(TraceBlock *block, unsigned length, Decoded decoded, unsigned loads,
               unsigned stores);
/* Whether they are the same code, whatever has been learnt of them. */
bool blocks_match(const TraceBlock *one, const TraceBlock *other);
/* One of the STATIC_COUNTERS. */
unsigned block_count(const TraceBlock *block, SimCounter counter);
