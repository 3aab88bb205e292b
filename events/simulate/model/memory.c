/* The caches and TLBs, for code and for data. */
#include "events/simulate/model/core-private.h"
#include "events/simulate/model/lookup.h"

/* `level` 0 is L1. A line that is written back whole needs no fill. */
COLD void write_back(SimCore *core, unsigned level, Victim victim)
{
    for (; victim.dirty; level++) {
        count(core, SIM_L1D_WRITEBACKS + level);
        if (level == 2)
            return;
        outer_level_access(level ? &core->uncore->l3 : &core->l2, victim.key, true, &victim);
    }
}

/* Brings the line from beyond L1. Returns how many outer levels it missed. */
HOT unsigned fill(SimCore *core, uint64_t line)
{
    Victim victim;
    if (outer_level_access(&core->l2, line, false, &victim))
        return 0;
    count(core, SIM_L2_FILLS);
    if (victim.dirty)
        write_back(core, 1, victim);
    if (outer_level_access(&core->uncore->l3, line, false, &victim))
        return 1;
    count(core, SIM_L3_FILLS);
    if (victim.dirty)
        write_back(core, 2, victim);
    return 2;
}

/* Most accesses are `plain`: to one line of 64 bytes, by no string instruction, while nothing
 * observes the counts or tracks writes. Those get a copy of this code without the tests. */
HOT void count_data(bool plain, SimCore *core, SimCounter counter)
{
    if (plain)
        core->counts[counter]++;
    else
        count(core, counter);
}

/* Returns how many levels the access missed and had to wait for. */
HOT unsigned access_line(bool plain, SimCore *core, uint64_t address, const DataAccess *access,
                         uint32_t now)
{
    Victim victim;
    unsigned shift = plain ? GRAIN_LINE : core->line_shift;
    bool tracks_writes = !plain && core->uncore->models & MODEL_WRITEBACK;
    bool hit =
        first_level_access(&core->l1d, address, shift, GRAIN_LINE, now, tracks_writes, &victim);
    if (tracks_writes && access->site & ACCESS_WRITES)
        core->l1d.dirty[hint_for(tag_of(address, GRAIN_LINE), GRAIN_LINE)] = true;
    if (unlikely(hit))
        return 0;
    count_data(plain, core, SIM_L1D_FILLS);
    if (victim.dirty)
        write_back(core, 0, victim);
    unsigned missed = 1 + fill(core, key_of(address, shift));
    bool foreseen = core->uncore->geometry.prefetches &&
                    prefetcher_foresaw(&core->prefetcher, access->site >> ACCESS_INSTRUCTION_SHIFT,
                                       address, shift);
    return foreseen ? 0 : missed;
}

HOT void count_misses(bool plain, SimCore *core, uint64_t site, unsigned missed)
{
    SimCounter first = site & ACCESS_READS ? SIM_L1D_LOAD_MISSES : SIM_L1D_STORE_MISSES;
    for (unsigned level = 0; level < missed; level++)
        count_data(plain, core, first + level);
}

COLD void access_plainly(SimCore *core, const DataAccess *access, uint32_t now)
{
    unsigned missed = access_line(true, core, access->address, access, now);
    count_misses(true, core, access->site, missed);
}

COLD void access_data(SimCore *core, const DataAccess *access, uint32_t now, unsigned index)
{
    if (!access->address)
        return;
    core->cause = (SimCause){CAUSE_ACCESS, index, access->address};
    uint64_t last = access->address + (access->site & ACCESS_EXTRA_BYTES);
    unsigned missed = access_line(false, core, access->address, access, now);
    if (unlikely((last ^ access->address) >> core->line_shift)) {
        unsigned more = access_line(false, core, last, access, now + 1);
        missed = more > missed ? more : missed;
    }
    /* A string instruction counts as one load or store, and as another for each wait. */
    if (unlikely(access->site & ACCESS_REPEATS) && missed)
        count(core, access->site & ACCESS_READS ? SIM_LOADS : SIM_STORES);
    count_misses(false, core, access->site, missed);
}

COLD void fetch_code(SimCore *core, uint64_t address, uint32_t now, unsigned index)
{
    Victim victim;
    if (first_level_access(&core->l1i, address, core->line_shift, GRAIN_LINE, now, false, &victim))
        return;
    core->cause = (SimCause){CAUSE_FETCH, index, address};
    core->missed_code = true;
    unsigned missed = 1 + fill(core, key_of(address, core->line_shift));
    for (unsigned level = 0; level < missed; level++)
        count(core, SIM_L1I_MISSES + level);
}

COLD void translate(SimCore *core, uint64_t address, bool is_code, uint32_t now, unsigned index)
{
    if (!address)
        return;
    Victim victim;
    FirstLevel *first = is_code ? &core->itlb : &core->dtlb;
    unsigned shift = core->uncore->page_shift(address);
    if (first_level_access(first, address, shift, shift < GRAIN_HUGE ? GRAIN_PAGE : GRAIN_HUGE, now,
                           false, &victim))
        return;
    core->cause = (SimCause){is_code ? CAUSE_FETCH : CAUSE_ACCESS, index, address};
    core->missed_code |= is_code;
    count(core, is_code ? SIM_ITLB_MISSES : SIM_DTLB_MISSES);
    OuterLevel *second = is_code && core->itlb2.sets ? &core->itlb2 : &core->dtlb2;
    if (!outer_level_access(second, key_of(address, shift), false, &victim))
        count(core, is_code ? SIM_ITLB_WALKS : SIM_DTLB_WALKS);
}

/* The fast path. The hint of `tag` can only hold `last` if they are the same grain. */
HOT bool hits(FirstLevel *level, uint32_t tag, uint32_t last, unsigned grain, uint32_t now)
{
    size_t hint = hint_for(tag, grain);
    if (unlikely(level->tags[hint] != last))
        return false;
    level->used_at[hint] = now;
    return true;
}

HOT bool hits_page(FirstLevel *level, uint32_t line, uint32_t now)
{
    uint32_t page = line >> (GRAIN_PAGE - GRAIN_LINE), huge = line >> (GRAIN_HUGE - GRAIN_LINE);
    return hits(level, page, page, GRAIN_PAGE, now) ||
           (huge && hits(level, huge, huge, GRAIN_HUGE, now));
}

HOT void run_accesses(unsigned models, SimCore *core, const TraceBatch *batch)
{
    bool may_be_plain =
        !(models & MODEL_WRITEBACK) && !core->uncore->observer && core->line_shift == GRAIN_LINE;
    uint32_t now = core->access_clock;
    const DataAccess *end = batch->accesses + batch->access_count;
#pragma GCC unroll 2
    for (const DataAccess *access = batch->accesses; access < end; access++) {
        uint32_t line = tag_of(access->address, GRAIN_LINE);
        now += 2; /* leaves a stamp for a second line */
        if (models & MODEL_TLB && unlikely(!hits_page(&core->dtlb, line, now)))
            translate(core, access->address, false, now, access - batch->accesses);
        if (!(models & MODEL_CACHE))
            continue;
        uint32_t last = tag_of(access->address + (uint8_t)access->site, GRAIN_LINE);
        if (hits(&core->l1d, line, last, GRAIN_LINE, now)) {
            if (models & MODEL_WRITEBACK)
                core->l1d.dirty[hint_for(line, GRAIN_LINE)] |= (access->site & ACCESS_WRITES) != 0;
        } else if (may_be_plain && line == last && line && !(access->site & ACCESS_REPEATS)) {
            access_plainly(core, access, now);
        } else {
            access_data(core, access, now, access - batch->accesses);
        }
    }
    core->access_clock = now;
}

void access_memory(SimCore *core, const TraceBatch *batch)
{
    switch (core->uncore->models & ~MODEL_BRANCH) {
        SPECIALISE(run_accesses, MODEL_TLB, core, batch);
        SPECIALISE(run_accesses, MODEL_CACHE, core, batch);
        SPECIALISE(run_accesses, MODEL_CACHE | MODEL_TLB, core, batch);
        SPECIALISE(run_accesses, MODEL_CACHE | MODEL_WRITEBACK, core, batch);
        SPECIALISE(run_accesses, MODEL_CACHE | MODEL_WRITEBACK | MODEL_TLB, core, batch);
    }
}

/* What lies between the block's first and last line. Returns the clock. */
COLD uint32_t fetch_middle(SimCore *core, const TraceBlock *block, uint32_t now, unsigned index)
{
    unsigned models = core->uncore->models;
    uint64_t last = block->end - 1;
    for (uint64_t address = (block->start | 63) + 1;
         models & MODEL_CACHE && address < (last & ~63UL); address += 64) {
        uint32_t line = tag_of(address, GRAIN_LINE);
        if (!hits(&core->l1i, line, line, GRAIN_LINE, ++now))
            fetch_code(core, address, now, index);
    }
    if (models & MODEL_TLB && (block->start ^ last) >> GRAIN_PAGE &&
        !hits_page(&core->itlb, block->last_line, ++now))
        translate(core, last & ~4095UL, true, now, index);
    return now;
}

/* With `once`, a block that has run in this batch already is taken to hit. */
HOT void run_fetches(unsigned models, SimCore *core, const TraceBatch *batch, bool once)
{
    TraceBlock *table = batch->table;
    uint32_t now = core->fetch_clock, number = ++core->uncore->batch_number;
    const uint64_t *end = batch->blocks + batch->block_count;
    for (const uint64_t *at = batch->blocks; at < end; at++) {
        TraceBlock *block = block_at(table, *at);
        if (once && likely(block->fetched_in == number))
            continue;
        if (once)
            block->fetched_in = number;
        uint32_t first = block->first_line, last = block->last_line;
        now++;
        if (models & MODEL_TLB && unlikely(!hits_page(&core->itlb, first, now)))
            translate(core, block->start, true, now, at - batch->blocks);
        if (models & MODEL_CACHE && !hits(&core->l1i, first, first, GRAIN_LINE, now))
            fetch_code(core, block->start, now, at - batch->blocks);
        if (unlikely(block->is_long))
            now = fetch_middle(core, block, now, at - batch->blocks);
        now++;
        if (models & MODEL_CACHE && !hits(&core->l1i, last, last, GRAIN_LINE, now))
            fetch_code(core, block->end - 1, now, at - batch->blocks);
    }
    core->fetch_clock = now;
}

/* While all code hits, as in a loop, a stamp in each batch keeps its order of use well enough. */
void fetch_blocks(SimCore *core, const TraceBatch *batch)
{
    unsigned models = core->uncore->models & (MODEL_TLB | MODEL_CACHE);
    bool once = !core->missed_code;
    core->missed_code = false;
    switch (once ? models : 0) {
        SPECIALISE(run_fetches, MODEL_TLB, core, batch, true);
        SPECIALISE(run_fetches, MODEL_CACHE, core, batch, true);
        SPECIALISE(run_fetches, MODEL_CACHE | MODEL_TLB, core, batch, true);
    }
    switch (once ? 0 : models) {
        SPECIALISE(run_fetches, MODEL_TLB, core, batch, false);
        SPECIALISE(run_fetches, MODEL_CACHE, core, batch, false);
        SPECIALISE(run_fetches, MODEL_CACHE | MODEL_TLB, core, batch, false);
    }
}
