/*
 * How much run time each wait costs. A wait on the critical path costs as much as the other threads
 * leave room for. Where the path does not tell, a wait costs only while the program has nothing
 * running, so idle workers and joins cost nothing. Locks cost the parallelism they prevent. A
 * server that waits for work is not held up at all.
 */
#include "tools/analyse/view/view.h"

#include "events/base/each.h"
#include "tools/analyse/view/idle.h"
#include "tools/analyse/view/path.h"
#include "tools/analyse/view/storms.h"

/* A slice is longer than the windows in which short spans lose their order. */
enum { SLICE_NS = 20000000, MAX_SLICES = 2000 };
static const double RIVAL_PCT = 90;

/* A stall is blamed on the first of these that has waits in it. */
typedef enum { TIER_STORAGE, TIER_OUTSIDE, TIER_OWN_PROGRESS, TIER_LOCK } Tier;

typedef struct {
    double time, urgency;
    double critical; /* of that time, on the path */
    double rival;    /* of that time, in threads that last about as long as the path */
} Share;

typedef struct {
    double length, running, queued, locked, out_of_work;
    const WaitRole *roles;
    GArray *waits; /* those with a share */
    Share *shares;
    const CriticalPath *path; /* NULL unless it ranks the stakes */
    double *busy;             /* by thread, if the run awaits it: on a CPU or ready for one */
    double busiest, awaited;  /* the most of those, and their sum */
    double explained, critical_queued; /* by the path's steps that are not loose */
} Slice;

typedef struct {
    const Span *span;
    bool is_passed_on; /* to another thread, whose own time is to blame */
} Open;

static Tier tier_of(const View *view, const Slice *slice, unsigned wait)
{
    if (slice->out_of_work > 0 && slice->roles[wait] == WAIT_IN_BACKGROUND)
        return TIER_OWN_PROGRESS;
    ResourceKind kind = view_resource_of(view, wait)->kind;
    if (wait_is_for_lock(view, wait))
        return TIER_LOCK;
    if (kind >= RESOURCE_FILE && kind <= RESOURCE_FAULT)
        return TIER_STORAGE;
    return kind >= RESOURCE_CONDITION ? TIER_OWN_PROGRESS : TIER_OUTSIDE;
}

static Open open_span(const View *view, const Span *span)
{
    const Node *node = span_is_wait(span) && !wait_is_for_lock(view, span->wait)
                           ? graph_node_before(view->graph, span->thread, span->start_ns + 1)
                           : NULL;
    Blocker blocker = node ? graph_blocker(view->graph, node, span_end(span)) : (Blocker){0};
    return (Open){span,
                  blocker_is_thread(blocker) && view_shows(view, blocker.thread, span->start_ns)};
}

static Share *share_of(Slice *slice, unsigned wait)
{
    Share *share = &slice->shares[wait];
    if (share->time == 0 && share->critical == 0)
        g_array_append_val(slice->waits, wait);
    return share;
}

static void add_span(const View *view, Slice *slice, Open open, double time)
{
    const Span *span = open.span;
    Demand demand = slice->path ? slice->path->demands[span->thread] : DEMAND_AWAITED;
    if (!span_is_wait(span)) {
        *(span->state == STATE_LAT ? &slice->queued : &slice->running) += time;
        if (demand == DEMAND_AWAITED) {
            slice->busy[span->thread] += time;
            slice->busiest = MAX(slice->busiest, slice->busy[span->thread]);
            slice->awaited += time;
        }
        return;
    }
    if (slice->roles[span->wait] == WAIT_FOR_WORK) {
        slice->out_of_work += time;
        return;
    }
    if (open.is_passed_on || time == 0 ||
        (demand == DEMAND_ABANDONED && wait_is_for_lock(view, span->wait)))
        return;
    Share *share = share_of(slice, span->wait);
    share->time += time;
    if (demand != DEMAND_ABANDONED && slice->roles[span->wait] == WAIT_HOLDS_UP &&
        view->threads[span->thread].life_s > view->run_s * RIVAL_PCT / 100)
        share->rival += time;
    /* Of two waits side by side, the one that ends sooner is what the program is waiting for. */
    share->urgency = MAX(share->urgency, MIN(1, slice->length / (span->length_ns / 1e9)));
    if (tier_of(view, slice, span->wait) == TIER_LOCK)
        slice->locked += time;
}

/* Returns how much of the stall it placed. */
static double blame_tier(View *view, const Slice *slice, Tier tier, double stall)
{
    double time = 0, weight = 0;
    FOR_EACH (unsigned, wait, slice->waits) {
        const Share *share = &slice->shares[*wait];
        double own = tier_of(view, slice, *wait) == tier ? MIN(share->time, slice->length) : 0;
        time += own;
        weight += own * share->urgency;
    }
    stall = MIN(stall, time);
    FOR_EACH (unsigned, wait, slice->waits) {
        const Share *share = &slice->shares[*wait];
        double own = MIN(share->time, slice->length);
        if (tier_of(view, slice, *wait) == tier && weight > 0)
            view->waits[*wait].stake_s += MIN(own, stall * own * share->urgency / weight);
    }
    return stall;
}

static void add_step(Slice *slice, const Step *step, double time)
{
    if (step->is_loose)
        return;
    slice->explained += time;
    if (step->state == STATE_LAT)
        slice->critical_queued += step->is_waking ? 0 : time;
    else if (!state_is_running(step->state))
        share_of(slice, step->wait)->critical += time;
}

/* Of threads that wait alike side by side, the path is in one by chance, so they share. Returns how
 * much it placed. */
static double blame_path(View *view, Slice *slice)
{
    double critical = 0, claimed = 0;
    bool is_critical[RESOURCE_KIND_COUNT] = {0};
    FOR_EACH (unsigned, wait, slice->waits) {
        critical += slice->shares[*wait].critical;
        is_critical[view_resource_of(view, *wait)->kind] |= slice->shares[*wait].critical > 0;
    }
    FOR_EACH (unsigned, wait, slice->waits) {
        Share *share = &slice->shares[*wait];
        if (is_critical[view_resource_of(view, *wait)->kind] &&
            tier_of(view, slice, *wait) != TIER_LOCK)
            share->critical = MAX(share->critical, MIN(share->rival, critical));
        claimed += share->critical;
    }
    double needed = MAX(slice->busiest, slice->awaited / MAX(view->recording->cpus->len, 1));
    double room = CLAMP(slice->length - needed, 0, critical);
    FOR_EACH (unsigned, wait, slice->waits) {
        Share *share = &slice->shares[*wait];
        view->waits[*wait].stake_s += room > 0 ? room * share->critical / claimed : 0;
        share->time = MAX(share->time - share->critical, 0);
    }
    return room;
}

/* If the holder waits too, both are to blame, and those who queue behind it need no CPU. */
static void blame_locks(View *view, const Slice *slice)
{
    double wanting = slice->running + slice->queued;
    double working = MAX(wanting, MIN(slice->locked, slice->length));
    double free_cpu = MAX(view->recording->cpus->len * slice->length - wanting, 0);
    double usable = wanting > 0 ? MIN(slice->locked, free_cpu * working / wanting) : slice->locked;
    if (usable > 0)
        blame_tier(view, slice, TIER_LOCK, slice->length * usable / (usable + working));
}

static void blame_slice(View *view, Slice *slice)
{
    double wanting = slice->running + slice->queued;
    double loose = MAX(slice->length - slice->explained, 0);
    double queued = wanting > 0 ? MIN(wanting, slice->length) * slice->queued / wanting : 0;
    view->runqueue_s += slice->queued;
    queued = CLAMP(queued, slice->critical_queued, slice->critical_queued + loose);
    /* Threads that fill the whole machine lose nothing by taking turns. */
    double spare = slice->length - slice->running / MAX(view->recording->machine->online->len, 1);
    view->runqueue_stake_s += CLAMP(spare, 0, queued);
    blame_locks(view, slice);
    double stall = slice->length - wanting - blame_path(view, slice);
    stall = CLAMP(stall, 0, loose);
    stall -= blame_tier(view, slice, TIER_STORAGE, stall);
    stall -= blame_tier(view, slice, TIER_OUTSIDE, stall);
    if (slice->locked == 0 && stall > slice->out_of_work)
        blame_tier(view, slice, TIER_OWN_PROGRESS, stall - slice->out_of_work);

    FOR_EACH (unsigned, wait, slice->waits)
        slice->shares[*wait] = (Share){0};
    g_array_set_size(slice->waits, 0);
}

static double seconds_within(Interval range, uint64_t start_ns, uint64_t end_ns)
{
    return (MIN(end_ns, range.end_ns) - MAX(start_ns, range.start_ns)) / 1e9;
}

/* `next` is the first step that has not ended. */
static void add_steps(Slice *slice, Interval range, unsigned *next)
{
    const GArray *steps = slice->path->steps;
    for (; *next < steps->len && AT(Step, steps, *next)->start_ns < range.end_ns; ++*next) {
        const Step *step = AT(Step, steps, *next);
        add_step(slice, step, seconds_within(range, step->start_ns, step->end_ns));
        if (step->end_ns > range.end_ns)
            break;
    }
}

static void add_open_spans(const View *view, Slice *slice, Interval range, GArray *open)
{
    FOR_EACH (Open, one, open)
        slice->busy[one->span->thread] = 0;
    for (unsigned i = open->len; i-- > 0;) {
        Open one = *AT(Open, open, i);
        add_span(view, slice, one, seconds_within(range, one.span->start_ns, span_end(one.span)));
        if (span_end(one.span) <= range.end_ns)
            g_array_remove_index_fast(open, i);
    }
}

void view_assign_blame(View *view)
{
    if (!view->spans->len)
        return;
    view->graph = graph_new(view);
    view->path = path_find(view);
    if (view->path)
        path_weigh(view);
    uint64_t step = MAX(MAX(SLICE_NS, 2 * view_window_ns(view)),
                        (view->options.to_ns - view->options.from_ns) / MAX_SLICES);
    g_autoptr(GArray) waits = ARRAY_OF(unsigned);
    g_autofree Share *shares = g_new0(Share, view->profile->waits->len);
    g_autofree double *busy = g_new0(double, view->recording->threads->len);
    g_autoptr(GArray) open = ARRAY_OF(Open);
    g_autofree WaitRole *roles = view_wait_roles(view);
    unsigned next = 0, next_step = 0;
    for (uint64_t start = view->options.from_ns; start < view->options.to_ns; start += step) {
        Interval range = {start, MIN(start + step, view->options.to_ns)};
        Slice slice = {.length = (range.end_ns - start) / 1e9,
                       .roles = roles,
                       .waits = waits,
                       .shares = shares,
                       .path = view->path && view->path->ranks_stakes ? view->path : NULL,
                       .busy = busy};
        for (; next < view->spans->len && AT(Span, view->spans, next)->start_ns < range.end_ns;
             next++) {
            Open one = open_span(view, AT(Span, view->spans, next));
            g_array_append_val(open, one);
        }
        add_open_spans(view, &slice, range, open);
        if (slice.path)
            add_steps(&slice, range, &next_step);
        blame_slice(view, &slice);
    }
}

void view_clear_blame(View *view)
{
    g_clear_pointer(&view->path, path_free);
    g_clear_pointer(&view->graph, graph_free);
}
