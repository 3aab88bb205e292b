/*
 * Goes back from the program's end. At a wait it moves to the thread that ended the wait, and stays
 * there. A lock is different: its holder matters only for as long as it is waited for.
 */
#include "tools/analyse/view/path.h"

#include "events/base/each.h"
#include "events/model/openmp.h"
#include "tools/analyse/view/idle.h"
#include "tools/analyse/view/moment.h"

/* Merged spans have no order within a window, which is at least WINDOW_NS. */
enum {
    WINDOW_NS = 10000000,
    WINDOW_SPANS = 16,
    MOST_MIXED = 256,
    MOST_KINDS = 12,
    LONGEST_KILL_NS = 50000000
};
enum { MOST_DETOURS = 16, MOST_MIXTURES = 3, MOST_HOPS = 64 };

typedef struct {
    const View *view;
    const WaitGraph *graph;
    CriticalPath *path;
    WaitRole *roles;
    bool has_stopped_threads;
    uint64_t at; /* the path is known from here to the end */
} Walk;

static const Thread *thread_of(const Walk *walk, unsigned index)
{
    return AT(Thread, walk->view->recording->threads, index);
}

/* Lengthens the path back to `from`. */
static void add_step(Walk *walk, uint64_t from, Step step)
{
    const ViewOptions *options = &walk->view->options;
    step.start_ns = MAX(from, options->from_ns);
    step.end_ns = MIN(walk->at, options->to_ns);
    walk->at = MIN(walk->at, from);
    if (step.start_ns < step.end_ns)
        g_array_append_val(walk->path->steps, step);
}

static bool is_loose(const Walk *walk, const Node *node)
{
    unsigned wait = node->span->wait;
    if (!span_is_wait(node->span))
        return false;
    if (!wait || walk->roles[wait] != WAIT_HOLDS_UP || wait_is_for_lock(walk->view, wait))
        return true;
    /* A benchmark sleeps while its workers run, and then stops them. */
    if (view_resource_of(walk->view, wait)->kind == RESOURCE_TIMER)
        return walk->has_stopped_threads;
    return graph_blocker(walk->graph, node, walk->at).basis != WAKER_NONE;
}

static void add_node(Walk *walk, uint64_t from, const Node *node)
{
    const Span *span = node->span;
    add_step(walk, from,
             (Step){.thread = span->thread,
                    .wait = span->wait,
                    .state = span->state,
                    .merged = span->merged,
                    .is_loose = is_loose(walk, node)});
}

static bool waits_for(const Node *node, unsigned thread)
{
    Waker waker = node->last->waker;
    return span_is_wait(node->span) && waker.basis >= WAKER_GUESSED && waker.thread == thread;
}

/* What a waker did around the time of a merged wait, other than to wait for the waiter. */
typedef struct {
    const Node *nodes[MOST_KINDS]; /* one of each kind */
    uint64_t lengths[MOST_KINDS], total_ns;
    unsigned count;
    double blocked; /* the part of all its time there */
} Mixture;

static void mix_in(Mixture *mixture, const Node *node, uint64_t length_ns)
{
    unsigned i = 0;
    for (; i < mixture->count; i++) {
        const Node *other = mixture->nodes[i];
        if (other->span->state == node->span->state && other->span->wait == node->span->wait &&
            other->last->waker.thread == node->last->waker.thread)
            break;
    }
    if (i == MOST_KINDS)
        return;
    if (i == mixture->count)
        mixture->nodes[mixture->count++] = node;
    mixture->lengths[i] += length_ns;
    mixture->total_ns += length_ns;
}

static Mixture mixture_of(const Walk *walk, unsigned thread, unsigned waiter, const Span *around)
{
    Mixture mixture = {0};
    uint64_t reach = 2 * MAX(around->length_ns, WINDOW_NS), all_ns = 0, blocked_ns = 0;
    uint64_t from = walk->at - MIN(walk->at, reach),
             to = walk->at + MIN(reach, G_MAXUINT64 - walk->at);
    const Node *node = graph_node_before(walk->graph, thread, to);
    for (int i = 0; node && i < MOST_MIXED && span_end(node->span) > from;
         i++, node = graph_previous(walk->graph, node)) {
        uint64_t length = MIN(span_end(node->span), to) - MAX(node->span->start_ns, from);
        all_ns += length;
        blocked_ns += span_is_wait(node->span) ? length : 0;
        if (!waits_for(node, waiter))
            mix_in(&mixture, node, length);
    }
    mixture.blocked = all_ns ? (double)blocked_ns / (double)all_ns : 1;
    return mixture;
}

/* Brief waits have lost their times, so each stands for an even share of what its waker did. */
static void add_mixture(Walk *walk, uint64_t from, const Node *wait, unsigned depth)
{
    Blocker blocker = span_is_wait(wait->span) && !wait_is_for_lock(walk->view, wait->span->wait)
                          ? graph_blocker(walk->graph, wait, walk->at)
                          : (Blocker){0};
    Mixture mixture = depth < MOST_MIXTURES && blocker_is_thread(blocker)
                          ? mixture_of(walk, blocker.thread, wait->span->thread, wait->span)
                          : (Mixture){0};
    uint64_t length = walk->at - from, left_ns = mixture.total_ns;
    if (!left_ns)
        add_node(walk, from, wait);
    for (unsigned i = 0; i < mixture.count && left_ns; i++) {
        left_ns -= mixture.lengths[i];
        uint64_t start =
            from + (uint64_t)((double)length * (double)left_ns / (double)mixture.total_ns);
        if (start < walk->at)
            add_mixture(walk, start, mixture.nodes[i], depth + 1);
    }
}

/* Until when the thread is known of, up to `at`. */
static uint64_t known_until(const Walk *walk, unsigned thread)
{
    const Node *node = graph_node_before(walk->graph, thread, walk->at);
    return node ? MIN(span_end(node->span), walk->at) : 0;
}

/* As opposed to two threads that answer each other. */
static bool sets_pace(const Walk *walk, unsigned waker, const Span *wait)
{
    double blocked = mixture_of(walk, wait->thread, waker, wait).blocked;
    return blocked > 0.1 && known_until(walk, waker) == walk->at &&
           mixture_of(walk, waker, wait->thread, wait).blocked < blocked / 4;
}

/* Returns the thread in which the path goes on. */
static unsigned hand_over(Walk *walk, uint64_t from, const Node *wait, Blocker blocker)
{
    unsigned waiter = wait->span->thread;
    const Thread *waker = thread_of(walk, blocker.thread);
    uint64_t ran =
        wait->span->merged ? walk->at : graph_last_ran(walk->graph, blocker.thread, wait);
    /* The kernel frees a process's memory after its last record. */
    bool exits = waker->ended && ran >= waker->end_ns;
    if (!ran)
        add_node(walk, from, wait);
    else if (ran < walk->at)
        add_step(walk, MAX(ran, from),
                 (Step){.thread = exits ? blocker.thread : waiter,
                        .state = exits ? STATE_SYS : STATE_LAT,
                        .is_waking = true});
    if (ran < from || !ran)
        return waiter;
    walk->path->handovers++;
    walk->path->guessed_handovers += blocker.basis == WAKER_GUESSED;
    return blocker.thread;
}

static const Node *next_wait(const Walk *walk, const Node *node)
{
    const Span *last = node->last;
    for (int i = 0; i < WINDOW_SPANS && (node = graph_next(walk->graph, node)); i++)
        if (span_is_wait(node->span) && node->span->start_ns > last->start_ns)
            return node;
    return NULL;
}

/* A thread that sleeps again and again until one that it started has ended was waiting for it. */
static Blocker polled_thread(const Walk *walk, const Node *sleep)
{
    enum { LEAST_SLEEPS = 4 };
    const Span *span = sleep->span;
    const Node *next = next_wait(walk, sleep), *before = graph_previous(walk->graph, sleep);
    if (!before || span_is_wait(before->span) || (next && next->span->wait == span->wait))
        return (Blocker){.basis = WAKER_NONE};
    int index =
        graph_last_offspring(walk->graph, span->thread, (Interval){span->start_ns, walk->at});
    const Thread *ended = index >= 0 ? thread_of(walk, index) : NULL;
    if (ended && ended->end_ns - ended->start_ns > LEAST_SLEEPS * span->length_ns)
        return (Blocker){WAKER_GUESSED, index, span->start_ns};
    return (Blocker){.basis = WAKER_NONE};
}

/* A thread of that process whose last sample, a moment ago, was at work; or else the same. */
static unsigned working_sibling(const Walk *walk, unsigned thread, uint64_t time_ns)
{
    const Profile *profile = walk->view->profile;
    uint64_t since = time_ns - MIN(time_ns, 2000000000 / profile->sampling.frequency);
    for (unsigned i = 0; i < walk->graph->samples->len; i++) {
        const GPtrArray *samples = walk->graph->samples->pdata[i];
        unsigned count = thread_of(walk, i)->pid == thread_of(walk, thread)->pid
                             ? samples_after(samples, time_ns)
                             : 0;
        const Sample *last = count ? samples->pdata[count - 1] : NULL;
        if (last && last->time_ns > since && !openmp_is_waiting(profile, last->stack) &&
            walk->path->demands[i] != DEMAND_ABANDONED) {
            since = last->time_ns;
            thread = i;
        }
    }
    return thread;
}

/* OpenMP's threads wait by spinning. */
static unsigned follow_running(Walk *walk, uint64_t from, const Node *node)
{
    const Profile *profile = walk->view->profile;
    unsigned thread = node->span->thread;
    const GPtrArray *samples = walk->graph->samples->pdata[thread];
    for (unsigned i = profile->openmp ? samples_after(samples, walk->at - 1) : 0; i-- > 0;) {
        const Sample *sample = samples->pdata[i];
        if (sample->time_ns < from)
            break;
        unsigned worker = openmp_is_waiting(profile, sample->stack)
                              ? working_sibling(walk, thread, sample->time_ns)
                              : thread;
        if (worker == thread)
            continue;
        add_node(walk, sample->time_ns, node);
        walk->path->handovers++;
        walk->path->guessed_handovers++;
        return worker;
    }
    add_node(walk, from, node);
    return thread;
}

static void follow(Walk *walk, unsigned thread, uint64_t from, unsigned depth);

static unsigned follow_wait(Walk *walk, uint64_t from, const Node *node, unsigned depth)
{
    const Span *span = node->span;
    ResourceKind kind = view_resource_of(walk->view, span->wait)->kind;
    Blocker blocker = kind == RESOURCE_TIMER && !span->merged
                          ? polled_thread(walk, node)
                          : graph_blocker(walk->graph, node, walk->at);
    bool is_lock = wait_is_for_lock(walk->view, span->wait) || kind == RESOURCE_OTHER;
    if (!blocker_is_thread(blocker) || depth >= MOST_DETOURS || (is_lock && span->merged)) {
        add_node(walk, from, node);
    } else if (is_lock ||
               (kind != RESOURCE_TIMER && join_is_brief(walk->view, node, blocker.thread))) {
        from = MAX(from, blocker.since_ns);
        add_node(walk, MAX(from, known_until(walk, blocker.thread)), node);
        follow(walk, blocker.thread, from, depth + 1);
    } else if (span->merged && !sets_pace(walk, blocker.thread, span)) {
        add_mixture(walk, from, node, 0);
    } else if (kind == RESOURCE_TIMER && thread_of(walk, blocker.thread)->end_ns < walk->at) {
        add_node(walk, MAX(from, thread_of(walk, blocker.thread)->end_ns), node);
    } else {
        return hand_over(walk, from, node, blocker);
    }
    return span->thread;
}

/* Where nothing is known of the thread, the path has a hole. */
static void follow(Walk *walk, unsigned thread, uint64_t from, unsigned depth)
{
    for (unsigned hops = 0; walk->at > from;) {
        uint64_t at = walk->at;
        const Node *node = graph_node_before(walk->graph, thread, at);
        uint64_t start = MAX(node ? node->span->start_ns : 0, from);
        if (!node && walk->graph->creators[thread] >= 0)
            thread = walk->graph->creators[thread];
        else if (!node || span_end(node->span) < at)
            walk->at = MAX(node ? span_end(node->span) : 0, from);
        else if (hops >= MOST_HOPS || node->span->state == STATE_LAT)
            add_node(walk, start, node);
        else if (span_is_wait(node->span))
            thread = follow_wait(walk, start, node, depth);
        else
            thread = follow_running(walk, start, node);
        hops = walk->at < at ? 0 : hops + 1;
    }
}

/* The command's main thread, unless that left the others to finish. -1 if any still runs. */
static int last_thread(const Recording *recording)
{
    const Thread *first = AT(Thread, recording->threads, 0), *last = first;
    FOR_EACH (Thread, thread, recording->threads)
        if (thread->pid == first->pid && thread->ended && thread->end_ns > last->end_ns)
            last = thread;
    if (!first->ended)
        return -1;
    return last->end_ns > first->end_ns + LONGEST_KILL_NS ? (int)(last - first) : 0;
}

static void reverse(GArray *steps)
{
    for (unsigned i = 0; i < steps->len / 2; i++) {
        Step first = *AT(Step, steps, i);
        *AT(Step, steps, i) = *AT(Step, steps, steps->len - 1 - i);
        *AT(Step, steps, steps->len - 1 - i) = first;
    }
}

static CriticalPath *borrow(const CriticalPath *wider, unsigned threads)
{
    CriticalPath path = {.steps = g_array_ref(wider->steps),
                         .demands = g_memdup2(wider->demands, threads * sizeof *wider->demands),
                         .handovers = wider->handovers,
                         .guessed_handovers = wider->guessed_handovers,
                         .work = ARRAY_OF(PathWork)};
    return g_memdup2(&path, sizeof path);
}

CriticalPath *path_find(const View *view)
{
    if (view->options.wider && view->options.wider->path)
        return borrow(view->options.wider->path, view->recording->threads->len);
    const Recording *recording = view->recording;
    bool has_ended = recording->target_kind == TARGET_COMMAND && recording->end_cause == END_EXITED;
    int last = has_ended && !view->options.region ? last_thread(recording) : -1;
    if (last < 0)
        return NULL;
    CriticalPath path = {.steps = ARRAY_OF(Step),
                         .demands = path_demands(view, last),
                         .ranks_stakes = !view->options.thread && !view_chooses_processes(view),
                         .work = ARRAY_OF(PathWork)};
    g_autofree WaitRole *roles = view_wait_roles(view);
    Walk walk = {view,  view->graph, &path,
                 roles, false,       AT(Thread, recording->threads, last)->end_ns};
    for (unsigned i = 0; i < recording->threads->len; i++)
        walk.has_stopped_threads |= path.demands[i] == DEMAND_STOPPED;
    follow(&walk, last, view->options.from_ns, 0);
    reverse(path.steps);
    return g_memdup2(&path, sizeof path);
}

void path_free(CriticalPath *path)
{
    g_array_unref(path->steps);
    g_array_unref(path->work);
    g_free(path->demands);
    g_free(path->running_s);
    g_free(path->stack_stake_s);
    g_free(path);
}
