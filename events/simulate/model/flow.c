/* What blocks count for themselves, and the branches from each to the next. */
#include "events/simulate/model/core-private.h"

/* A branch that did not go where it always had, or a return that the stack did not foresee. */
typedef struct {
    uint64_t history;
    TraceBlock *from;
    const uint64_t *to; /* in the batch */
} Doubt;

static void blame(SimCore *core, const TraceBlock *from, unsigned index)
{
    core->cause = (SimCause){CAUSE_BRANCH, index, from->end - from->last_length};
}

/* `to` is the string instruction alone, which has been counted once more. */
COLD void undo_repeat(SimCore *core, const TraceBlock *to, unsigned index)
{
    blame(core, to, index);
    for (SimCounter counter = 0; counter < SIM_LOCKED; counter++)
        count_by(core, counter, -(int)block_count(to, counter));
    core->counts[SIM_TAKEN] -= core->uncore->models & MODEL_BRANCH ? 1 : 0;
}

COLD void count_miss(SimCore *core, const TraceBlock *from, unsigned index)
{
    blame(core, from, index);
    count(core, from->branch == BRANCH_CONDITIONAL ? SIM_CONDITIONAL_MISSES
                : from->branch == BRANCH_RETURN    ? SIM_RETURN_MISSES
                                                   : SIM_INDIRECT_MISSES);
}

/* For the first target of a branch, and for the first other one. Returns whether that was
 * mispredicted. A branch that has never been seen is taken to go on, but the decoder finds a direct
 * jump in time. */
COLD bool learn_target(TraceBlock *from, uint64_t target)
{
    bool is_direct = from->branch == BRANCH_JUMP || from->branch == BRANCH_CALL;
    uint64_t expected = from->sole_target ?: from->end;
    uint64_t varies = from->branch == BRANCH_CONDITIONAL ? TARGET_EITHER : TARGET_VARIES;
    from->sole_target = from->sole_target && expected != target && !is_direct ? varies : target;
    return expected != target && !is_direct;
}

/* Of any branch but a conditional one that is known to go both ways. */
static __attribute__((noinline)) void settle_other(SimCore *core, const TraceBatch *batch,
                                                   const Doubt *doubt)
{
    TraceBlock *from = doubt->from;
    unsigned index = doubt->to - batch->blocks;
    const TraceBlock *to = block_at(batch->table, *doubt->to);
    if (from->branch == BRANCH_REPEAT)
        undo_repeat(core, to, index);
    else if (from->branch == BRANCH_NONE) /* the thread's start, or a signal */
        core->counts[SIM_TAKEN] -= to->start != from->end;
    else if (from->sole_target == TARGET_VARIES
                 ? mispredicts_target(&core->predictor, doubt->history, from->end, to->start)
                 : from->branch == BRANCH_RETURN || learn_target(from, to->start))
        count_miss(core, from, index);
}

HOT void settle_doubts(bool observed, SimCore *core, const TraceBatch *batch, const Doubt *doubt,
                       const Doubt *end)
{
    TraceBlock *table = batch->table;
    uint64_t misses = 0;
    for (; doubt < end; doubt++) {
        const TraceBlock *from = doubt->from;
        if (unlikely(from->sole_target != TARGET_EITHER)) {
            settle_other(core, batch, doubt);
            continue;
        }
        bool missed = mispredicts_direction(&core->predictor, doubt->history, from->seed,
                                            block_at(table, *doubt->to)->start != from->end);
        if (!observed)
            misses += missed;
        else if (missed)
            count_miss(core, from, doubt->to - batch->blocks);
    }
    core->counts[SIM_CONDITIONAL_MISSES] += misses;
}

static void count_packed(SimCore *core, SimCounter first, unsigned count, uint64_t packed)
{
    for (unsigned i = 0; i < count; i++)
        core->counts[first + i] += (uint16_t)(packed >> i * PACKED_BITS);
}

static unsigned branches_of_kind(uint64_t packed, SimCounter kind)
{
    return packed >> (kind - SIM_CONDITIONALS) * BRANCH_BITS & ((1 << BRANCH_BITS) - 1);
}

/* The loop has no branch of its own, since it could foresee them no better than the program's,
 * except for calls and returns while those are rare. Returns the sum of the packed counts. */
HOT uint64_t find_doubts(bool calls_seldom, SimCore *core, const TraceBatch *batch, Doubt **doubts)
{
    enum { FEW_RETURNS = 6 };
    Predictor *predictor = &core->predictor;
    TraceBlock *table = batch->table, *from = block_at(table, core->latest);
    uint64_t history = predictor->history, packed = 0, branches = 0, depth = predictor->depth;
    Doubt *doubt = *doubts;
    const uint64_t *end = batch->blocks + batch->block_count;
    for (const uint64_t *at = batch->blocks; at < end; at++) {
        uint64_t expected = from->sole_target;
        if (!calls_seldom || unlikely(from->depth_change)) {
            /* NOLINTNEXTLINE(bugprone-signed-char-misuse): a number, not a character. */
            int64_t change = from->depth_change;
            predictor->returns[depth] = from->end;
            depth = (depth + change) % RETURN_DEPTH;
            expected |= predictor->returns[depth] & (uint64_t)(change >> 1);
        }
        *doubt = (Doubt){history, from, at};
        TraceBlock *to = block_at(table, *at);
        uint64_t start = to->start, next = from->end;
        Doubt *further = (Doubt *)opaque((uintptr_t)(doubt + 1));
        doubt = even(expected != start) ? further : doubt;
        uint64_t longer = opaque(2 * history + to->path),
                 one_more = opaque(branches + (1UL << 4 * BRANCH_BITS));
        history = even(start != next) ? longer : history;
        branches = (even(start != next) ? one_more : branches) + to->packed_branches;
        packed += to->packed;
        from = to;
    }
    predictor->history = history;
    predictor->depth = depth;
    for (SimCounter counter = SIM_CONDITIONALS; counter <= SIM_TAKEN; counter++)
        core->counts[counter] += branches_of_kind(branches, counter);
    core->calls_seldom = branches_of_kind(branches, SIM_RETURNS) < FEW_RETURNS;
    *doubts = doubt;
    return packed;
}

static __attribute__((noinline)) uint64_t follow_branches(SimCore *core, const TraceBatch *batch)
{
    Doubt doubts[BATCH_BLOCKS + 1], *end = doubts;
    uint64_t packed = core->calls_seldom ? find_doubts(true, core, batch, &end)
                                         : find_doubts(false, core, batch, &end);
    if (core->uncore->observer)
        settle_doubts(true, core, batch, doubts, end);
    else
        settle_doubts(false, core, batch, doubts, end);
    return packed;
}

static uint64_t follow_repeats(SimCore *core, const TraceBatch *batch)
{
    uint64_t packed = 0;
    const TraceBlock *from = block_at(batch->table, core->latest);
    for (unsigned i = 0; i < batch->block_count; i++) {
        const TraceBlock *to = block_at(batch->table, batch->blocks[i]);
        if (unlikely(from->branch == BRANCH_REPEAT) && to->start != from->end)
            undo_repeat(core, to, i);
        packed += to->packed;
        from = to;
    }
    return packed;
}

static void count_rare(SimCore *core, const TraceBatch *batch)
{
    uint32_t sums[RARE_COUNTERS] = {0};
    for (unsigned i = 0; i < batch->block_count; i++) {
        const TraceBlock *block = block_at(batch->table, batch->blocks[i]);
        for (unsigned rare = 0; rare < RARE_COUNTERS; rare++)
            sums[rare] += block->rare[rare];
    }
    for (unsigned rare = 0; rare < STATIC_COUNTERS - SIM_LOCKED; rare++)
        core->counts[SIM_LOCKED + rare] += sums[rare];
}

void follow_blocks(SimCore *core, const TraceBatch *batch)
{
    if (!batch->block_count)
        return;
    uint64_t packed = core->uncore->models & MODEL_BRANCH ? follow_branches(core, batch)
                                                          : follow_repeats(core, batch);
    count_packed(core, SIM_INSTRUCTIONS, SIM_LOCKED, packed);
    if (packed >> SIM_LOCKED * PACKED_BITS)
        count_rare(core, batch);
    core->latest = batch->blocks[batch->block_count - 1];
}
