/* Searching and filling a cache or TLB. It is inline, since some programs miss all the time. */
#pragma once

#include "events/simulate/model/cache.h"
#include "events/simulate/model/tuning.h"

/* What an access pushed out. */
typedef struct {
    uint64_t key;
    bool dirty;
} Victim;

static inline bool is_power_of_two(uint32_t number)
{
    return (number & (number - 1)) == 0;
}

/* The slot with the key, or else the one that was least recently used. */
HOT size_t search(const FirstLevel *level, uint64_t key, size_t first, uint32_t ways, uint32_t now)
{
    uint32_t room = __builtin_constant_p(ways) ? ways : FIRST_LEVEL_MAX_ENTRIES;
    uint64_t oldest = 0; /* its age, and below that its way */
    const uint64_t *keys = level->keys + first;
    const uint16_t *hints = level->hint_of + first;
#pragma GCC unroll 16
    for (uint32_t way = 0; way < ways; way++) {
        if (unlikely(keys[way] == key))
            return first + way;
        uint64_t age = (uint64_t)(now - level->used_at[hints[way]]) * room + way;
        oldest = age > oldest ? age : oldest;
    }
    return first + oldest % room;
}

/* Finds or fills the slot, and gives it the hint of the address's grain. Returns whether it hit. */
HOT bool first_level_access(FirstLevel *level, uint64_t address, unsigned shift, unsigned grain,
                            uint32_t now, bool tracks_writes, Victim *victim)
{
    uint64_t key = key_of(address, shift);
    uint32_t sets = level->sets, ways = level->ways;
    size_t first =
        (likely(is_power_of_two(sets)) ? key & (sets - 1) : (address >> shift) % sets) * ways;
    size_t slot = likely(ways == 8) ? search(level, key, first, 8, now)
                  : ways == 16      ? search(level, key, first, 16, now)
                                    : search(level, key, first, ways, now);
    uint32_t tag = tag_of(address, grain), hint = hint_for(tag, grain), old = level->hint_of[slot];
    bool hit = level->keys[slot] == key, dirty = tracks_writes && level->dirty[old];
    *victim = (Victim){level->keys[slot], dirty && !hit};
    level->tags[old] = 0;
    if (unlikely(level->tags[hint] != 0))
        move_hint(level, level->slot_of[hint], own_hint(level->slot_of[hint]));
    level->keys[slot] = key;
    level->hint_of[slot] = hint;
    level->slot_of[hint] = slot;
    level->tags[hint] = tag ?: ~0U; /* 0 would leave the hint looking free */
    level->used_at[hint] = now;
    if (tracks_writes)
        level->dirty[hint] = dirty && hit;
    return hit;
}

/* Outer caches see physical addresses, whose pages are scattered. Turning each stretch of one way's
 * size by some pages breaks up strides as that does, yet an array of the cache's size still fits.
 */
static inline uint64_t outer_set(const OuterLevel *level, uint64_t key)
{
    uint32_t sets = level->sets;
    bool plain = likely(is_power_of_two(sets));
    key = key << 8 >> 8;
    uint64_t stretch = plain ? key >> __builtin_ctz(sets) : key / sets;
    key += (stretch * 0x9e3779b97f4a7c15 >> 40) * level->page_lines;
    return plain ? key & (sets - 1) : key % sets;
}

/* 0 if the entry is for the wanted line or page, and else 1. */
static inline size_t differs(uint64_t entry, uint64_t wanted)
{
    return (entry ^ wanted) > 1;
}

/* Finds or fills the entry. Returns whether it hit. */
HOT bool outer_level_access(OuterLevel *level, uint64_t key, bool writes, Victim *victim)
{
    *victim = (Victim){key, writes};
    if (!level->sets)
        return false;
    /* The lowest bit is set while the entry is dirty, and 0 is an empty way. */
    uint32_t ways = level->ways, way = 1;
    uint64_t *set = level->entries + outer_set(level, key) * ways;
    uint64_t wanted = key << 1, moved = set[0];
    if (likely(ways >= 4)) {
        /* Most hits are among the first four, at a place that no branch could foresee. */
        size_t past0 = differs(set[0], wanted), past1 = past0 & differs(set[1], wanted),
               past2 = past1 & differs(set[2], wanted);
        moved = set[past0 + past1 + past2];
        set[3] = set[3 - past2];
        set[2] = set[2 - past1];
        set[1] = set[1 - past0];
        way = 4;
    }
    set[0] = wanted | writes;
    for (; differs(moved, wanted) && way < ways; way++) {
        uint64_t entry = set[way];
        set[way] = moved;
        moved = entry;
    }
    if (!differs(moved, wanted)) {
        set[0] |= moved;
        victim->dirty = false;
        return true;
    }
    *victim = (Victim){moved >> 1, moved & 1};
    return false;
}
