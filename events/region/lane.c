#include "events/region/lane.h"

#include <errno.h>

static ChannelNode *new_node(Channel *channel, const char *name)
{
    size_t length = strnlen(name, REGION_MAX_NAME), offset = node_name_offset(channel->value_count);
    ChannelNode *node = channel_allocate(channel, offset + length + 1);
    if (!node)
        return NULL;
    /* Its pages fault now, and not while the region is being counted. */
    memset(node, 0, offset);
    memcpy((char *)node + offset, name, length);
    node->name_length = (uint32_t)length;
    return node;
}

ChannelLane *lane_next(Channel *channel, const ChannelLane *lane)
{
    ChannelOffset place = lane ? lane->older : LOAD(channel->header->newest_lane);
    return place && channel_reach(channel) ? channel_at(channel, place) : NULL;
}

/* Takes the result of locking. */
static bool now_owns(ChannelLane *lane, int result)
{
    return result == 0 || (result == EOWNERDEAD && pthread_mutex_consistent(&lane->owner) == 0);
}

bool lane_lock(ChannelLane *lane)
{
    return now_owns(lane, pthread_mutex_lock(&lane->owner));
}

void lane_release(ChannelLane *lane)
{
    pthread_mutex_unlock(&lane->owner);
}

/* This also maps the nodes' pages into this process, before they could fault inside a region. */
static ChannelLane *take_over(const Channel *channel, ChannelLane *lane)
{
    for (ChannelOffset place = lane->root; place;) {
        ChannelNode *node = channel_at(channel, place);
        volatile char *bytes = (char *)node;
        size_t last = node_name_offset(channel->value_count) + node->name_length;
        for (size_t at = 0; at < last; at += SMALLEST_PAGE)
            bytes[at] = bytes[at];
        bytes[last] = 0;
        if (node->walls[WALL_OF_RUN].occupancy)
            occupancy_touch(node_occupancy(channel, node, WALL_OF_RUN));
        node->walls[WALL_OF_PROCESS].occupancy = 0;
        node->earlier_calls = node->totals.calls;
        node->earlier_ns = node->totals.real_ns;
        place = node->next;
    }
    return lane;
}

/* So that memory grows with the threads that are alive, not with those that ever were. */
static ChannelLane *take_idle_lane(Channel *channel, bool is_script)
{
    enum { TRIES = 256, MOST_NODES = 1000 };
    ChannelLane *lane = NULL;
    for (unsigned tries = 0; tries < TRIES && (lane = lane_next(channel, lane)); tries++) {
        if (lane->is_script != is_script || !now_owns(lane, pthread_mutex_trylock(&lane->owner)))
            continue;
        if (lane->current == lane->root && lane->nodes < MOST_NODES && channel_reach(channel))
            return take_over(channel, lane);
        lane_release(lane);
    }
    return NULL;
}

static ChannelLane *new_lane(Channel *channel)
{
    size_t ring_bytes = channel->ring_calls * sizeof(ChannelCall);
    ChannelLane *lane = channel_allocate(channel, sizeof *lane);
    ChannelNode *root = lane ? new_node(channel, "") : NULL;
    ChannelCall *ring = root ? channel_allocate(channel, ring_bytes) : NULL;
    if (!ring)
        return NULL;
    lane->root = lane->current = lane->newest_node = channel_place(channel, root);
    lane->ring = channel_place(channel, ring);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lane->owner, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return pthread_mutex_trylock(&lane->owner) == 0 ? lane : NULL;
}

ChannelLane *lane_take(Channel *channel, int pid, int tid, bool is_script)
{
    ChannelHeader *header = channel->header;
    ChannelLane *lane = header->keeps_lanes ? NULL : take_idle_lane(channel, is_script);
    if (!lane && !(lane = new_lane(channel))) {
        __atomic_fetch_add(&header->homeless, 1, __ATOMIC_RELAXED);
        return NULL;
    }
    lane->pid = pid;
    lane->tid = tid;
    lane->skipping = 0;
    if (lane->owners++)
        return lane;
    lane->is_script = is_script;
    ChannelOffset older = LOAD(header->newest_lane);
    do
        lane->older = older;
    while (!__atomic_compare_exchange_n(&header->newest_lane, &older, channel_place(channel, lane),
                                        true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    return lane;
}

static uint32_t hash_of(const char *name)
{
    uint32_t hash = 2166136261;
    for (size_t i = 0; name[i] && i < REGION_MAX_NAME; i++)
        hash = (hash ^ (unsigned char)name[i]) * 16777619;
    return hash * 0x9e3779b1;
}

/* The link that leads to the child, or would. */
static ChannelOffset *link_to(const Channel *channel, ChannelNode *parent, const char *name,
                              uint32_t hash)
{
    ChannelOffset *link = &parent->children;
    while (*link) {
        ChannelNode *node = channel_at(channel, *link);
        if (node->hash == hash && node_is_named(channel, node, name))
            break;
        link = hash < node->hash ? &node->less : &node->more;
    }
    return link;
}

ChannelNode *lane_find(const Channel *channel, ChannelNode *parent, const char *name)
{
    ChannelOffset place = *link_to(channel, parent, name, hash_of(name));
    return place ? channel_at(channel, place) : NULL;
}

ChannelNode *lane_child(Channel *channel, ChannelLane *lane, ChannelNode *parent, const char *name)
{
    uint32_t hash = hash_of(name);
    ChannelOffset *link = link_to(channel, parent, name, hash);
    if (*link)
        return channel_at(channel, *link);
    if (parent->depth == REGION_MAX_DEPTH) {
        lane->too_deep++;
        return NULL;
    }
    /* One more than the limit, for the rehearsal. */
    ChannelNode *node = lane->nodes <= REGION_MAX_PATHS ? new_node(channel, name) : NULL;
    if (!node) {
        lane->no_room++;
        return NULL;
    }
    node->parent = channel_place(channel, parent);
    node->depth = parent->depth + 1;
    node->hash = hash;
    node->walls[WALL_OF_RUN].occupancy = occupancy_of_path(channel, parent, node);
    if (channel->keeps_lanes)
        occupancy_join_process(channel, lane, node);
    ChannelOffset place = channel_place(channel, node);
    STORE(((ChannelNode *)channel_at(channel, lane->newest_node))->next, place);
    *link = lane->newest_node = place;
    lane->nodes++;
    return node;
}

ChannelNode *node_enclosing(const Channel *channel, ChannelNode *node, const char *name)
{
    for (; node->parent; node = node_parent(channel, node))
        if (node_is_named(channel, node, name))
            return node;
    return NULL;
}

ChannelNode *lane_next_meant(const Channel *channel, const ChannelLane *lane,
                             const ChannelNode *last, const char *name)
{
    ChannelNode *child = lane_find(channel, lane_innermost(channel, lane), name);
    if (child && child->first_at)
        return last ? NULL : child;
    for (last = last ?: channel_at(channel, lane->root); last->next;) {
        ChannelNode *node = channel_at(channel, last->next);
        /* The time of one inside its namesake is in that one's. */
        if (node_is_named(channel, node, name) &&
            !node_enclosing(channel, node_parent(channel, node), name))
            return node;
        last = node;
    }
    return NULL;
}

void lane_drop(const Channel *channel, ChannelLane *lane, uint64_t now)
{
    ChannelNode *node = lane_innermost(channel, lane);
    ChannelCall call = {node->open.at, now - node->open.at, node->open.items,
                        lane->current | CALL_UNFINISHED, lane->tid};
    /* What its children covered is still explained. */
    node_parent(channel, node)->open.covered_ns += node->open.covered_ns;
    node->totals.recursive += node_finished_within(node);
    node_leave(channel, node, now);
    node_settle(channel, node, call.length_ns, false);
    node->recursion = 0;
    lane->current = node->parent;
    if (channel->ring_calls)
        lane_send(channel, lane, call);
}

bool lane_unwind(Channel *channel, ChannelLane *lane, const char *name, uint64_t now)
{
    ChannelNode *node = lane_innermost(channel, lane);
    const ChannelNode *named = node_enclosing(channel, node, name);
    if (!named) {
        ChannelNode *stray = lane_child(channel, lane, channel_at(channel, lane->root), name);
        if (stray)
            stray->stray_ends++;
        return false;
    }
    for (; node != named; node = lane_innermost(channel, lane)) {
        node->overtaken++;
        lane_drop(channel, lane, now);
    }
    return true;
}

static void forget_calls(const Channel *channel, ChannelNode *node)
{
    node->earlier_calls = node->earlier_ns = 0;
    memset(&node->totals, 0, sizeof node->totals);
    memset(node_values(channel, node, 0), 0,
           VALUE_ARRAYS * sizeof(uint64_t) * channel->value_count);
    for (NodeWall *wall = node->walls; wall < node->walls + WALLS; wall++) {
        if (wall->finished.ns)
            wall_span_add(&wall->voided, wall->finished.from, wall->finished.until,
                          wall->finished.ns);
        wall->finished = (WallSpan){0};
    }
}

void lane_reset(const Channel *channel, ChannelNode *node)
{
    /* Its totals hold the calls of threads that have ended, too; or a call is under way. */
    if (node->earlier_calls || node->open.at) {
        node->refused_resets++;
        return;
    }
    for (ChannelOffset place = channel_place(channel, node); place;) {
        ChannelNode *later = channel_at(channel, place), *outer = later;
        while (outer->depth > node->depth)
            outer = node_parent(channel, outer);
        if (outer == node)
            forget_calls(channel, later);
        place = later->next;
    }
}

void lane_send(const Channel *channel, ChannelLane *lane, ChannelCall call)
{
    /* The last quarter of the ring is kept for the calls that someone might be looking for. */
    enum { SHORT_NS = 100000 };
    uint32_t size = channel->ring_calls;
    const ChannelNode *node = channel_at(channel, call.node & CALL_PLACE);
    if (*node_name(channel, node) == *REHEARSAL_NAME &&
        node_is_named(channel, node, REHEARSAL_NAME))
        return;
    if (lane->head - LOAD(lane->tail) >= (call.length_ns < SHORT_NS ? size - size / 4 : size)) {
        lane->dropped++;
        lane->gap = node->depth > 1 ? lane->gap | CALL_AFTER_GAP : CALL_AFTER_LOSS;
        return;
    }
    call.node |= lane->gap;
    lane->gap = 0;
    ((ChannelCall *)channel_at(channel, lane->ring))[lane->head & (size - 1)] = call;
    STORE(lane->head, lane->head + 1);
}
