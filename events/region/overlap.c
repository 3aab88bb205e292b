#include "events/region/overlap.h"

void overlap_note(Overlap *overlap, const Channel *channel, const ChannelLane *lane,
                  ChannelNode *ending)
{
    ChannelNode *node = lane_innermost(channel, lane);
    overlap->count = node->depth - ending->depth;
    for (unsigned i = overlap->count; i-- > 0; node = node_parent(channel, node)) {
        overlap->from[i] = node;
        overlap->to[i] = NULL;
        /* The calls that finished within them stay where they are. */
        ending->open.covered_ns += node->open.covered_ns;
    }
}

void overlap_make_room(Overlap *overlap, Channel *channel, ChannelLane *lane)
{
    ChannelNode *parent = lane_innermost(channel, lane);
    for (unsigned i = 0; i < overlap->count; i++) {
        const ChannelNode *from = overlap->from[i];
        const char *name = node_name(channel, from);
        /* As a recursion. Otherwise a region that is never ended would nest ever deeper. */
        if ((overlap->to[i] = node_enclosing(channel, parent, name)))
            continue;
        if (!(parent = overlap->to[i] = lane_child(channel, lane, parent, name)))
            return;
        if (from->walls[WALL_OF_PROCESS].occupancy && !parent->walls[WALL_OF_PROCESS].occupancy)
            occupancy_join_process(channel, lane, parent);
    }
}

static void join_namesake(const ChannelNode *from, ChannelNode *namesake)
{
    namesake->recursion += 1 + from->recursion;
    namesake->open.recursive += 1 + from->open.recursive;
    namesake->open.items += from->open.items;
}

/* The new path's clock cannot be started in the past, so it is kept out of that, as in a hurry. */
static void go_on_in(const Channel *channel, ChannelNode *from, ChannelNode *to)
{
    to->open = from->open;
    to->recursion = from->recursion;
    to->first_at = to->first_at ?: from->open.at;
    memcpy(node_values(channel, to, VALUES_AT_BEGIN), node_values(channel, from, VALUES_AT_BEGIN),
           VALUES_OF_THREAD * sizeof(uint64_t) * channel->value_count);

    const Occupancy *left = node_occupancy(channel, from, WALL_OF_RUN);
    Occupancy *in_run = node_occupancy(channel, to, WALL_OF_RUN);
    Occupancy *in_process = node_occupancy(channel, to, WALL_OF_PROCESS);
    if (left && in_run && LOAD(left->overlapped))
        STORE(in_run->overlapped, 1);
    if (to->open.watch == WATCH_SURVEYED &&
        (!in_process || __atomic_exchange_n(&in_process->is_watched, 1, __ATOMIC_ACQ_REL)))
        to->open.watch = WATCH_NONE;
}

static void vacate(const Overlap *overlap, const Channel *channel, uint64_t now)
{
    bool is_unused = true;
    for (unsigned i = overlap->count; i-- > 0;) {
        ChannelNode *node = overlap->from[i];
        is_unused &= node->first_at == node->open.at && !node->open.covered_ns;
        /* Such a path gets no row. */
        node->first_at = is_unused ? 0 : node->first_at;
        node_leave(channel, node, now);
        node_settle(channel, node, now - node->open.at, false);
        node->recursion = 0;
    }
}

void overlap_move(const Overlap *overlap, const Channel *channel, ChannelLane *lane, uint64_t now)
{
    ChannelNode *around = lane_innermost(channel, lane);
    for (unsigned i = 0; i < overlap->count; i++) {
        ChannelNode *from = overlap->from[i], *to = overlap->to[i];
        if (!to) {
            lane->skipping += 1 + from->recursion;
        } else if (to->open.at) {
            join_namesake(from, to);
        } else {
            /* Until now, the region that has ended covered that time. */
            if (node_parent(channel, to) == around)
                around->open.covered_ns -= now - from->open.at;
            go_on_in(channel, from, to);
            lane->current = channel_place(channel, to);
        }
    }
    vacate(overlap, channel, now);
}
