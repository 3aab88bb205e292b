/*
 * The usual begin or end reads the clock once and makes no system call, unless it reads counters.
 * The rest is occasional work, which is timed and charged to the region's `slow_ns`.
 */
#include "events/region/timer.h"

#include "events/region/others.h"
#include "events/region/overlap.h"
#include "events/region/simulated.h"
#include "events/region/watch.h"
#include "events/region/workers.h"

#include <errno.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define OCCASIONAL __attribute__((noinline, cold))

enum {
    WATCH_AFTER_BEGINS = 32, /* a thread with fewer is not worth a perf event */
    STALE_NS = 200000,       /* a begin renews a glance that is older */
    LONG_CALL_NS = 50000,    /* and any glance, if the region's last call was longer than this */
    FORK_NS = 50000,         /* no child is made in less */
    LEAST_CALL_NS = 10000,   /* a shorter call would mostly see the glances around it */
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* NOLINTNEXTLINE(readability-redundant-declaration): this one makes it weak. */
extern int omp_in_parallel(void) __attribute__((weak));

static bool is_simulated(const Channel *channel)
{
    return channel->value_count && channel->header->is_simulated;
}

static bool read_counters(Timer *timer, uint64_t *values)
{
    int saved = errno;
    bool ok = counters_read(timer->counters, clock_ns(CLOCK_MONOTONIC), values);
    if (!ok)
        timer->lane->counter_errno = timer->counters->failure;
    errno = saved;
    return ok;
}

/* Work that may take page faults. It is kept out of the counts of the regions that are open. */
typedef struct {
    int saved_errno;
    uint64_t start;
    bool counted;
} Chore;

static Chore chore_begin(Timer *timer)
{
    return (Chore){errno, clock_ns(CLOCK_MONOTONIC),
                   timer->channel->value_count && !is_simulated(timer->channel) &&
                       timer->current->parent && read_counters(timer, timer->chore_values[0])};
}

static void chore_end(Timer *timer, Chore chore, ChannelNode *cause)
{
    const Channel *channel = timer->channel;
    unsigned first_group = channel->header->wants_usage ? USAGE_VALUES : 0;
    bool counted = chore.counted && read_counters(timer, timer->chore_values[1]);
    for (ChannelNode *node = timer->current; counted && node->parent;
         node = node_parent(channel, node)) {
        for (unsigned i = 0; i < channel->value_count; i++) {
            uint64_t spent = timer->chore_values[1][i] - timer->chore_values[0][i];
            node_values(channel, node, VALUES_AT_BEGIN)[i] += spent;
            node_values(channel, node, VALUES_WHOLE_AT_BEGIN)[i] += i < first_group ? 0 : spent;
        }
    }
    if (cause)
        cause->totals.slow_ns += clock_ns(CLOCK_MONOTONIC) - chore.start;
    errno = chore.saved_errno;
}

OCCASIONAL static ChannelNode *add_child(Timer *timer, const char *name)
{
    Chore chore = chore_begin(timer);
    ChannelNode *node = lane_child(timer->channel, timer->lane, timer->current, name);
    chore_end(timer, chore, node);
    return node;
}

OCCASIONAL static void watch_switches(Timer *timer, ChannelNode *cause)
{
    Chore chore = chore_begin(timer);
    cpu_clock_watch(&timer->clock);
    chore_end(timer, chore, cause);
}

static bool may_have_company(const Timer *timer, uint64_t now)
{
    return timer->is_alone && (!__libc_single_threaded || now - timer->looked_at > FORK_NS);
}

OCCASIONAL static void look_around(Timer *timer, ChannelNode *cause, uint64_t now)
{
    int saved = errno;
    watch_look_around(timer, now);
    uint64_t spent = clock_ns(CLOCK_MONOTONIC) - now;
    cause->totals.slow_ns += spent < LEAST_CALL_NS ? spent : LEAST_CALL_NS;
    errno = saved;
}

OCCASIONAL static void survey_begin(Timer *timer, ChannelNode *node)
{
    Chore chore = chore_begin(timer);
    watch_begin(timer, node);
    chore_end(timer, chore, NULL);
    node->totals.slow_ns += node->open.watch == WATCH_SURVEYED ? node->open.survey.cost_ns : 0;
}

OCCASIONAL static void survey_end(Timer *timer, ChannelNode *node, uint64_t length, bool counted)
{
    Chore chore = chore_begin(timer);
    watch_end(timer, node, length, counted ? timer->values : NULL);
    chore_end(timer, chore, NULL);
}

static ChannelCall *next_in_ring(const Timer *timer)
{
    ChannelCall *ring = channel_at(timer->channel, timer->lane->ring);
    return &ring[timer->lane->head & (timer->channel->ring_calls - 1)];
}

/* A ring takes memory only as far as it is used, so a thread's first round of it faults. */
static bool ring_would_fault(const Timer *timer)
{
    return timer->ring_pages <= timer->channel->ring_calls * sizeof(ChannelCall) / SMALLEST_PAGE &&
           (uintptr_t)next_in_ring(timer) / SMALLEST_PAGE != timer->last_ring_page;
}

OCCASIONAL static void touch_ring(Timer *timer, ChannelNode *cause)
{
    Chore chore = chore_begin(timer);
    __atomic_fetch_add(&next_in_ring(timer)->at, 0, __ATOMIC_RELAXED);
    timer->last_ring_page = (uintptr_t)next_in_ring(timer) / SMALLEST_PAGE;
    timer->ring_pages++;
    chore_end(timer, chore, cause);
}

static uint64_t longest_reading_ns(const CpuClock *clock)
{
    return LEAST_CALL_NS + clock->glance_cost_ns;
}

OCCASIONAL static void read_clock(Timer *timer, ChannelNode *cause, uint64_t now, bool glance)
{
    int saved = errno;
    if (glance)
        cpu_clock_glance(&timer->clock);
    else
        cpu_clock_read(&timer->clock);
    /* A thread is likeliest to lose its CPU in a system call, and that is not the timer's cost. */
    uint64_t spent = timer->clock.at - now, most = longest_reading_ns(&timer->clock);
    cause->totals.slow_ns += spent < most ? spent : most;
    errno = saved;
}

static bool begin_needs_glance(const CpuClock *clock, const ChannelNode *node, uint64_t now)
{
    uint64_t age = now - clock->glance.at, cost = clock->glance_cost_ns;
    if (RARELY(node->last_ns > LONG_CALL_NS || !node->totals.calls))
        return age > larger(cost, node->last_ns / 64) &&
               (!node->totals.calls || node->last_ns > 8 * cost || age > 100 * cost);
    return age > STALE_NS && age > 100 * cost;
}

static bool end_needs_glance(const CpuClock *clock, const ChannelNode *node, uint64_t now)
{
    uint64_t length = now - node->open.at;
    return length >= LEAST_CALL_NS && length >= 8 * clock->glance_cost_ns &&
           length >= 8 * (node->open.at - node->open.glance.at);
}

/* NULL if this begin opens no call of its own. */
static ChannelNode *node_to_enter(Timer *timer, const char *name)
{
    const Channel *channel = timer->channel;
    ChannelNode *parent = timer->current;
    if (RARELY(timer->lane->skipping)) {
        timer->lane->skipping++;
        return NULL;
    }
    ChannelNode *node = channel_at(channel, parent->recent);
    if (parent->recent && node_is_named(channel, node, name))
        return node;
    if (node_is_named(channel, parent, name)) {
        node_recurse(parent);
        return NULL;
    }
    node = lane_find(channel, parent, name) ?: add_child(timer, name);
    if (node)
        parent->recent = channel_place(channel, node);
    else
        timer->lane->skipping = 1;
    return node;
}

OCCASIONAL static void begin_simulated(Timer *timer, const char *name)
{
    simulated_pause();
    ChannelNode *node = node_to_enter(timer, name);
    if (node) {
        simulated_open(timer->channel, timer->lane, node);
        timer->current = node;
    }
    simulated_resume();
}

void timer_begin(Timer *timer, const char *name)
{
    const Channel *channel = timer->channel;
    CpuClock *clock = &timer->clock;
    if (RARELY(is_simulated(channel))) {
        begin_simulated(timer, name);
        return;
    }
    ChannelNode *node = node_to_enter(timer, name);
    if (!node)
        return;
    if (RARELY(++timer->begins == WATCH_AFTER_BEGINS))
        watch_switches(timer, node);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (RARELY(may_have_company(timer, now))) {
        look_around(timer, node, now);
        now = clock_ns(CLOCK_MONOTONIC);
    }
    if (!timer->is_alone) {
        node->open.watch = WATCH_NONE;
        if (RARELY(watch_is_due(timer, node, now))) {
            survey_begin(timer, node);
            now = clock_ns(CLOCK_MONOTONIC);
        }
    }
    bool glance = begin_needs_glance(clock, node, now);
    if (RARELY(glance || !cpu_clock_holds(clock))) {
        read_clock(timer, node, now, glance);
        now = clock->at;
    }
    /* The counters come last and first, so that they see as little as possible of the library. */
    if (channel->value_count) {
        read_counters(timer, node_values(channel, node, VALUES_AT_BEGIN));
        now = clock_ns(CLOCK_MONOTONIC);
        if (RARELY(clock->switches && !cpu_clock_holds(clock))) {
            read_clock(timer, node, now, false);
            now = clock->at;
        }
    }
    node->open.glance = clock->glance;
    lane_open(channel, timer->lane, node, now, cpu_clock_at(clock, now));
    timer->current = node;
}

/* Returns whether the end is of a region that is now the innermost. */
OCCASIONAL static bool sort_out(Timer *timer, const char *name, uint64_t now)
{
    Channel *channel = timer->channel;
    /* The parent process counts the call that it began. */
    if (timer->inherited && !node_enclosing(channel, timer->current, name) &&
        node_enclosing(channel, timer->inherited, name))
        return false;
    int saved = errno;
    bool found = lane_unwind(channel, timer->lane, name, now);
    timer->current = lane_innermost(channel, timer->lane);
    errno = saved;
    return found;
}

/* Leaves what the call added in the timer's values. Returns whether they could be read. */
static bool add_counts(Timer *timer, ChannelNode *node)
{
    const Channel *channel = timer->channel;
    if (!read_counters(timer, timer->values)) {
        node->totals.uncounted++;
        return false;
    }
    for (unsigned i = 0; i < channel->value_count; i++) {
        timer->values[i] -= node_values(channel, node, VALUES_AT_BEGIN)[i];
        node_values(channel, node, VALUES_OF_THREAD)[i] += timer->values[i];
    }
    return true;
}

static void add_others(Timer *timer, ChannelNode *node, uint64_t now, uint64_t used_ns,
                       bool counted)
{
    const Channel *channel = timer->channel;
    if (RARELY(may_have_company(timer, now)))
        look_around(timer, node, now);
    if (node->open.watch == WATCH_NONE) {
        node->totals.unsurveyed_ns += now - node->open.at;
        node->totals.unsurveyed_cpu_ns += used_ns;
    } else if (RARELY(node->open.watch != WATCH_ALONE)) {
        survey_end(timer, node, now - node->open.at, counted);
        node->totals.surveyed_cpu_ns += used_ns;
    } else {
        for (unsigned i = 0; counted && i < channel->value_count; i++)
            node_values(channel, node, VALUES_OF_WHOLE)[i] += timer->values[i];
    }
}

/* A call that was not surveyed may still show that other threads ran. */
static void add_glimpse(ChannelNode *node, const CpuClock *clock, uint64_t used_ns)
{
    const Glance *begin = &node->open.glance, *end = &clock->glance;
    uint64_t outside_ns = (node->open.at - begin->at) + 2 * longest_reading_ns(clock);
    node->totals.glimpsed_ns += grown(begin->process_ns + used_ns + outside_ns, end->process_ns);
}

void timer_note_threads(Timer *timer)
{
    timer->knows_threads = true;
    for (ChannelOffset place = timer->lane->root; place;) {
        ChannelNode *node = channel_at(timer->channel, place);
        node->has_threads |= node->totals.calls > node->earlier_calls;
        place = node->next;
    }
}

/* NULL if this end closes no call of its own. */
static inline __attribute__((always_inline)) ChannelNode *
node_to_leave(Timer *timer, const char *name, uint64_t now)
{
    if (RARELY(timer->lane->skipping)) {
        timer->lane->skipping--;
        return NULL;
    }
    if (RARELY(!node_is_named(timer->channel, timer->current, name)) && !sort_out(timer, name, now))
        return NULL;
    ChannelNode *node = timer->current;
    if (RARELY(node->recursion)) {
        node->recursion--;
        return NULL;
    }
    return node;
}

static bool leads_pool(void)
{
    return !omp_in_parallel || !omp_in_parallel();
}

OCCASIONAL static void end_simulated(Timer *timer, const char *name)
{
    simulated_pause();
    ChannelNode *node = node_to_leave(timer, name, clock_ns(CLOCK_MONOTONIC));
    if (node) {
        simulated_close(timer->channel, timer->lane, node, leads_pool());
        timer->current = node_parent(timer->channel, node);
    }
    simulated_resume();
}

static inline __attribute__((always_inline)) void close_call(Timer *timer, ChannelNode *node,
                                                             uint64_t now)
{
    const Channel *channel = timer->channel;
    CpuClock *clock = &timer->clock;
    bool holds = cpu_clock_holds(clock), glance = end_needs_glance(clock, node, now);
    uint64_t cpu_ns = cpu_clock_at(clock, now), length = now - node->open.at;
    node_leave(channel, node, now);
    bool counted = channel->value_count && add_counts(timer, node);
    if (RARELY(glance || !holds)) {
        read_clock(timer, node, clock_ns(CLOCK_MONOTONIC), glance);
        /* Back to `now`, unless the thread has been off its CPU since. */
        uint64_t since = clock->at - now;
        cpu_ns = clock->cpu_ns - (since < longest_reading_ns(clock) ? since : 0);
        if (glance)
            node_add_glance(node, &clock->glance);
    }
    uint64_t used = larger(cpu_ns, node->open.cpu_ns) - node->open.cpu_ns;
    add_others(timer, node, now, used, counted);
    if (glance && node->open.watch == WATCH_NONE)
        add_glimpse(node, clock, used);
    if (channel->ring_calls && RARELY(ring_would_fault(timer)))
        touch_ring(timer, node);
    if (!__libc_single_threaded) {
        if (RARELY(!timer->knows_threads))
            timer_note_threads(timer);
        node->totals.among_threads++;
    }
    lane_close(channel, timer->lane, node, now, used < length ? used : length);
}

void timer_end(Timer *timer, const char *name)
{
    if (RARELY(is_simulated(timer->channel))) {
        end_simulated(timer, name);
        return;
    }
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    ChannelNode *node = node_to_leave(timer, name, now);
    if (!node)
        return;
    close_call(timer, node, now);
    timer->current = node_parent(timer->channel, node);
}

/* Until they have moved, the timer's `current` keeps the calls inside among the open ones. */
OCCASIONAL static void end_outer(Timer *timer, ChannelNode *node)
{
    Channel *channel = timer->channel;
    Overlap overlap;
    overlap_note(&overlap, channel, timer->lane, node);
    uint64_t begun = node->open.at;
    if (is_simulated(channel)) {
        simulated_pause();
        simulated_close(channel, timer->lane, node, leads_pool());
    } else {
        close_call(timer, node, clock_ns(CLOCK_MONOTONIC));
    }
    Chore chore = chore_begin(timer);
    overlap_make_room(&overlap, channel, timer->lane);
    chore_end(timer, chore, overlap.to[0]);
    overlap_move(&overlap, channel, timer->lane, begun + node->last_ns);
    timer->current = lane_innermost(channel, timer->lane);
    if (is_simulated(channel))
        simulated_resume();
}

void timer_end_only(Timer *timer, const char *name)
{
    ChannelNode *node = node_enclosing(timer->channel, timer->current, name);
    if (!node || node == timer->current || timer->lane->skipping)
        timer_end(timer, name);
    else if (node->recursion)
        node->recursion--;
    else
        end_outer(timer, node);
}

/* The library's own pages fault here, outside any region. The first thread also times a pair. */
static void rehearse(Timer *timer)
{
    enum { ROUNDS = 5, PAIRS = 16 };
    ChannelHeader *header = timer->channel->header;
    timer_begin(timer, REHEARSAL_NAME);
    timer_end(timer, REHEARSAL_NAME);
    if (LOAD(header->pair_ns))
        return;
    const uint32_t never_switched = 0;
    timer->clock.switches = &never_switched;
    timer->clock.seen = never_switched;
    uint64_t best = UINT32_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (unsigned pair = 0; pair < PAIRS; pair++) {
            timer->begins = 0;
            timer_begin(timer, REHEARSAL_NAME);
            timer_end(timer, REHEARSAL_NAME);
        }
        uint64_t each = (clock_ns(CLOCK_MONOTONIC) - start) / PAIRS;
        best = each < best ? each : best;
    }
    timer->clock.switches = NULL;
    STORE(header->pair_ns, (uint32_t)best);
}

void timer_start(Timer *timer, Channel *channel, int pid)
{
    timer->channel = channel;
    timer->knows_threads = false;
    timer->begins = timer->ring_pages = timer->last_ring_page = 0;
    timer->lane = lane_take(channel, pid, gettid(), false);
    if (!timer->lane)
        return;
    timer->current = channel_at(channel, timer->lane->root);
    if (is_simulated(channel))
        return;
    if (channel->value_count)
        memset(timer->values, 0, sizeof *timer - offsetof(Timer, values));
    others_add_marker();
    watch_start(timer);
    timer->is_rehearsing = true;
    rehearse(timer);
    timer->is_rehearsing = false;
}

void timer_stop(Timer *timer, bool in_child)
{
    ChannelLane *lane = timer->lane;
    if (lane && in_child && timer->current->parent)
        timer->inherited = timer->current;
    if (in_child)
        timer->clock.page = NULL;
    if (lane && !in_child) {
        for (uint64_t now = clock_ns(CLOCK_MONOTONIC); lane->current != lane->root;) {
            lane_innermost(timer->channel, lane)->abandoned++;
            lane_drop(timer->channel, lane, now);
        }
        lane_release(lane);
        others_remove_marker();
    }
    timer->lane = NULL;
    cpu_clock_close(&timer->clock);
    counters_close(&timer->own_counters);
}
