#include "events/simulate/model/trace.h"

#include "events/simulate/model/cache.h"
#include "events/simulate/model/predictor.h"

TraceBlock block_starting_at(uint64_t address)
{
    return (TraceBlock){
        .start = address, .end = address, .first_line = tag_of(address, GRAIN_LINE)};
}

void block_add(TraceBlock *block, unsigned length, Decoded decoded, unsigned loads, unsigned stores)
{
    block->end += length;
    block->last_length = length;
    block->branch = decoded.branch;
    block->packed += 1 + ((uint64_t)loads << PACKED_BITS) + ((uint64_t)stores << 2 * PACKED_BITS);
    block->rare[0] += decoded.locked;
    if (decoded.flops)
        block->rare[decoded.flops_counter - SIM_LOCKED] += decoded.flops;
    block->packed |= (uint64_t)(decoded.locked || decoded.flops) << 3 * PACKED_BITS;
    uint64_t last = block->end - 1;
    block->last_line = tag_of(last, GRAIN_LINE);
    block->seed = branch_hash(block->end) >> (64 - WEIGHT_BITS);
    block->path = block->seed >> 7;
    block->depth_change =
        (decoded.branch == BRANCH_CALL || decoded.branch == BRANCH_INDIRECT_CALL) -
        (decoded.branch == BRANCH_RETURN);
    block->sole_target = decoded.branch <= BRANCH_REPEAT ? block->end : TARGET_UNKNOWN;
    block->packed_branches =
        decoded.branch > BRANCH_REPEAT
            ? 1UL << (branch_counter(decoded.branch) - SIM_CONDITIONALS) * BRANCH_BITS
            : 0;
    block->is_long = (last >> 6) - (block->start >> 6) > 1 || (last ^ block->start) >> 12;
}

bool blocks_match(const TraceBlock *one, const TraceBlock *other)
{
    bool match = one->start == other->start && one->end == other->end &&
                 one->branch == other->branch && one->last_length == other->last_length;
    for (SimCounter counter = 0; counter < STATIC_COUNTERS; counter++)
        match = match && block_count(one, counter) == block_count(other, counter);
    return match;
}

unsigned block_count(const TraceBlock *block, SimCounter counter)
{
    if (counter >= SIM_LOCKED)
        return block->rare[counter - SIM_LOCKED];
    return block->packed >> counter * PACKED_BITS & ((1 << PACKED_BITS) - 1);
}
