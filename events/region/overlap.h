/*
 * Calls that outlast the region in which they began. Each moves to the place in the tree that it
 * would have without that region, and is counted there from its begin to its end.
 */
#pragma once

#include "events/region/lane.h"

typedef struct {
    unsigned count;
    /* Outermost first. A call has no `to` if there was no room. */
    ChannelNode *from[REGION_MAX_DEPTH], *to[REGION_MAX_DEPTH];
} Overlap;

/* Notes the calls that are open inside `ending`, which the caller then closes. */
INTERNAL void overlap_note(Overlap *overlap, const Channel *channel, const ChannelLane *lane,
                           ChannelNode *ending);
/* Finds or adds their new nodes. This may take page faults. */
INTERNAL void overlap_make_room(Overlap *overlap, Channel *channel, ChannelLane *lane);
/* `now` is when the region around them ended. */
INTERNAL void overlap_move(const Overlap *overlap, const Channel *channel, ChannelLane *lane,
                           uint64_t now);
