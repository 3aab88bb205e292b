/* Each wait is probed at even steps, so that a pool of a thousand idle threads costs no more than
 * one busy pair. */
#include "tools/analyse/view/holders.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "tools/analyse/view/idle.h"
#include "tools/analyse/view/moment.h"

#include <string.h>

enum { FINEST_STEP_NS = 250000, MOST_PROBES = 200000, MOST_PROBES_IN_PART = 10000 };

/* One wait and one holder, guessed or not. Samples taken during the wait stand for all the time
 * that it ran. */
typedef struct {
    Holding sum;
    double timed_s, sampled_s, weight;
    double hidden_s; /* in which its brief stretches hide what it did: like the rest */
    GHashTable *parts;
} Pair;

typedef struct {
    Holding holding;
    double weight; /* of its samples; its `seconds` are timed */
} Part;

typedef struct {
    const View *view;
    GHashTable *pair_of; /* wait and holder -> Pair */
    GPtrArray *pairs;
    unsigned *wait_of_stack;
    uint64_t period_ns;
    const WaitRole *roles;
} Probing;

static void free_pair(gpointer pair)
{
    g_hash_table_unref(((Pair *)pair)->parts);
    g_free(pair);
}

static Pair *pair_for(Probing *probing, const Span *span, Blocker blocker)
{
    int holder = blocker_is_thread(blocker) ? (int)blocker.thread : -1;
    gpointer key = pair_key(2 * span->wait + (blocker.basis > WAKER_GUESSED), holder);
    Pair *pair = g_hash_table_lookup(probing->pair_of, key);
    if (pair)
        return pair;
    pair = g_new(Pair, 1);
    *pair = (Pair){.sum = {span->wait, span->thread, holder, .state = STATE_COUNT},
                   .parts = pair_table_new(g_free)};
    g_hash_table_insert(probing->pair_of, key, pair);
    g_ptr_array_add(probing->pairs, pair);
    return pair;
}

static Part *part_of(Pair *pair, State state, unsigned stack, unsigned wait)
{
    gpointer key = pair_key(stack, wait * (STATE_COUNT + 1) + state);
    Part *part = g_hash_table_lookup(pair->parts, key);
    if (!part) {
        g_hash_table_insert(pair->parts, key, part = g_new0(Part, 1));
        part->holding = (Holding){pair->sum.wait, pair->sum.waiter,   pair->sum.holder, state,
                                  stack,          .holder_wait = wait};
    }
    return part;
}

static void add_timed(Pair *pair, State state, unsigned stack, unsigned wait, double seconds)
{
    part_of(pair, state, stack, wait)->holding.seconds += seconds;
    pair->timed_s += seconds;
}

/* A sample stands for a whole period, even in a shorter wait: most such waits get none. */
static void add_sampled(const Probing *probing, Pair *pair, const Span *wait, Holding doing,
                        double seconds)
{
    double weight = seconds * MAX(1, (double)probing->period_ns / (double)wait->length_ns);
    pair->sampled_s += seconds;
    if (!doing.stack)
        return;
    part_of(pair, doing.state, doing.stack, doing.holder_wait)->weight += weight;
    pair->weight += weight;
}

static Holding doing_in(const Probing *probing, unsigned stack)
{
    unsigned wait = probing->wait_of_stack[stack];
    if (wait)
        return (Holding){.state = STATE_SLP, .stack = stack, .holder_wait = wait};
    return (Holding){.state =
                         stack && view_is_in_kernel(probing->view, stack) ? STATE_SYS : STATE_USR,
                     .stack = stack};
}

static const Sample *nearest_sample(const GPtrArray *samples, uint64_t time_ns, Interval within)
{
    unsigned next = samples_after(samples, time_ns);
    const Sample *before = next ? samples->pdata[next - 1] : NULL;
    const Sample *after = next < samples->len ? samples->pdata[next] : NULL;
    before = before && before->time_ns >= within.start_ns ? before : NULL;
    after = after && after->time_ns < within.end_ns ? after : NULL;
    return before && (!after || time_ns - before->time_ns < after->time_ns - time_ns) ? before
                                                                                      : after;
}

static void probe_running(const Probing *probing, Pair *pair, const Span *wait, const Span *running,
                          uint64_t time_ns, double seconds)
{
    const View *view = probing->view;
    uint64_t reach_ns = 2 * probing->period_ns;
    Interval near = {MAX(wait->start_ns, time_ns - MIN(time_ns, reach_ns)),
                     MIN(span_end(wait), time_ns + reach_ns)};
    if (!running->merged)
        near =
            (Interval){MAX(near.start_ns, running->start_ns), MIN(near.end_ns, span_end(running))};
    const Sample *sample =
        nearest_sample(view->graph->samples->pdata[running->thread], time_ns, near);
    if (!sample && !view->profile->sampling.sees_kernel && near.end_ns - near.start_ns >= reach_ns)
        add_timed(pair, STATE_SYS, 0, 0, seconds);
    else
        add_sampled(probing, pair, wait,
                    (Holding){.state = sample && sample->in_kernel ? STATE_SYS : STATE_USR,
                              .stack = sample ? sample->stack : 0},
                    seconds);
}

static void probe(Probing *probing, const Node *wait, uint64_t time_ns, double seconds)
{
    const View *view = probing->view;
    const Span *span = wait->span;
    Blocker blocker = graph_blocker(view->graph, wait, time_ns + 1);
    bool is_idle = probing->roles[span->wait] != WAIT_HOLDS_UP || view->is_idle[span->thread];
    if (blocker.basis == WAKER_NONE || (!blocker_is_thread(blocker) && (!span->wait || is_idle)))
        return;
    Pair *pair = pair_for(probing, span, blocker);
    pair->sum.seconds += seconds;
    pair->sum.basis_s[blocker.basis] += seconds;
    pair->sum.exact_s += blocker.basis > WAKER_GUESSED && !span->merged ? seconds : 0;
    const Node *node = blocker_is_thread(blocker)
                           ? graph_node_before(view->graph, blocker.thread, time_ns + 1)
                           : NULL;
    const Span *other = node ? node->span : NULL;
    Waker its = node ? node->last->waker : (Waker){0};
    if (blocker_is_thread(blocker) && span->merged && wait_is_for_lock(view, span->wait))
        add_sampled(probing, pair, span, doing_in(probing, span->waker.stack), seconds);
    else if (!other || span_end(other) <= time_ns)
        add_timed(pair, STATE_COUNT, 0, 0, seconds);
    else if (state_is_running(other->state))
        probe_running(probing, pair, span, other, time_ns, seconds);
    else if (other->state == STATE_LAT)
        add_timed(pair, STATE_LAT, graph_queued_stack(view->graph, node), 0, seconds);
    else if (its.basis >= WAKER_GUESSED && its.thread == span->thread &&
             (span->merged || other->merged))
        pair->hidden_s += seconds;
    else
        add_timed(pair, other->state, AT(Wait, view->profile->waits, other->wait)->stack,
                  other->wait, seconds);
}

static int compare_holdings(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, offsetof(Holding, seconds));
}

static void add_holdings(Pair *pair, GArray *holdings)
{
    if (pair->weight == 0 && pair->sampled_s > 0)
        add_timed(pair, STATE_USR, 0, 0, pair->sampled_s);
    if (!g_hash_table_size(pair->parts))
        add_timed(pair, STATE_COUNT, 0, 0, pair->hidden_s);
    double known_s = pair->timed_s + (pair->weight > 0 ? pair->sampled_s : 0);
    GHashTableIter all;
    g_hash_table_iter_init(&all, pair->parts);
    for (Part *part; g_hash_table_iter_next(&all, NULL, (gpointer *)&part);) {
        Holding *holding = &part->holding;
        holding->seconds += part->weight > 0 ? pair->sampled_s * part->weight / pair->weight : 0;
        holding->seconds *= pair->sum.seconds / known_s;
        for (WakerBasis basis = 0; basis < WAKER_BASIS_COUNT; basis++)
            holding->basis_s[basis] =
                holding->seconds * pair->sum.basis_s[basis] / pair->sum.seconds;
        holding->exact_s = holding->seconds * pair->sum.exact_s / pair->sum.seconds;
        g_array_append_val(holdings, *holding);
    }
}

/* A wait may run on after its waker has left the CPU, while the waiter queues for one. */
static uint64_t held_ns(const WaitGraph *graph, const Node *wait, const Span *shown)
{
    Waker waker = wait->last->waker;
    bool has_ended = wait->last != wait->span || graph_next(graph, wait);
    uint64_t ran = !shown->merged && has_ended && waker.basis >= WAKER_GUESSED
                       ? graph_last_ran(graph, waker.thread, wait)
                       : 0;
    return ran > shown->start_ns ? MIN(ran - shown->start_ns, shown->length_ns) : shown->length_ns;
}

GArray *view_holdings(const View *view)
{
    const GArray *waits = view->profile->waits;
    g_autoptr(GHashTable) pair_of = pair_table_new(NULL);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(free_pair);
    g_autofree unsigned *wait_of_stack = g_new0(unsigned, view->profile->stacks->len);
    double all_s = 0;
    for (unsigned i = 0; i < waits->len; i++) {
        wait_of_stack[AT(Wait, waits, i)->stack] = AT(Wait, waits, i)->stack ? i : 0;
        all_s += wait_can_have_blocker(view, i) ? view->waits[i].wait_s : 0;
    }
    g_autofree WaitRole *roles = view_wait_roles(view);
    Probing probing = {
        view, pair_of, pairs, wait_of_stack, 1000000000 / view->profile->sampling.frequency, roles};
    double step_ns = MAX(FINEST_STEP_NS,
                         all_s * 1e9 / (view->options.wider ? MOST_PROBES_IN_PART : MOST_PROBES));
    FOR_EACH (Span, span, view->spans) {
        const Node *wait =
            span_is_wait(span) && span->length_ns && wait_can_have_blocker(view, span->wait)
                ? graph_node_before(view->graph, span->thread, span->start_ns + 1)
                : NULL;
        uint64_t all_ns = wait ? held_ns(view->graph, wait, span) : 0;
        uint64_t count = wait ? (uint64_t)((double)(all_ns - 1) / step_ns) + 1 : 0;
        for (uint64_t i = 0; i < count; i++) {
            double length_ns = (double)all_ns / (double)count;
            probe(&probing, wait, span->start_ns + (uint64_t)(((double)i + 0.5) * length_ns),
                  length_ns / 1e9);
        }
    }
    GArray *holdings = ARRAY_OF(Holding);
    FOR_EACH_PTR (Pair, pair, pairs)
        add_holdings(pair, holdings);
    g_array_sort(holdings, compare_holdings);
    return holdings;
}
