#include "tools/analyse/view/graph.h"

#include "events/base/each.h"
#include "tools/analyse/view/moment.h"

enum { LONGEST_QUEUE = 64, LONGEST_EXIT_NS = 100000000, LOOKS_APART_NS = 10000000 };

/* A lock was let go, and a waiter woken. */
typedef struct {
    uint64_t lock, time_ns;
    Waker by;
} Release;

bool wait_is_for_lock(const View *view, unsigned wait)
{
    ResourceKind kind = view_resource_of(view, wait)->kind;
    const char *call = AT(Wait, view->profile->waits, wait)->call ?: "";
    return kind == RESOURCE_LOCK || (kind == RESOURCE_MANAGEMENT &&
                                     (g_str_equal(call, "flock") || g_str_equal(call, "fcntl")));
}

bool wait_can_have_blocker(const View *view, unsigned wait)
{
    ResourceKind kind = view_resource_of(view, wait)->kind;
    if (kind >= RESOURCE_FILE && kind <= RESOURCE_FAULT)
        return wait_is_for_lock(view, wait);
    return kind != RESOURCE_TIMER && kind != RESOURCE_STOP;
}

static unsigned resource_in(const WaitGraph *graph, const Span *span)
{
    return AT(Wait, graph->view->profile->waits, span->wait)->resource;
}

/* 0 unless the wait is known to be for one particular lock, and when. */
static uint64_t lock_in(const WaitGraph *graph, const Span *span)
{
    const Resource *resource = view_resource_of(graph->view, span->wait);
    if (span->merged || resource->kind != RESOURCE_LOCK || !resource->address)
        return 0;
    uint32_t pid = AT(Thread, graph->view->recording->threads, span->thread)->pid;
    return (uint64_t)pid << 32 | resource_in(graph, span);
}

static int compare_nodes(gconstpointer left, gconstpointer right)
{
    const Span *a = ((const Node *)left)->span, *b = ((const Node *)right)->span;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int compare_releases(gconstpointer left, gconstpointer right)
{
    const Release *a = left, *b = right;
    return a->lock != b->lock ? (a->lock > b->lock) - (a->lock < b->lock)
                              : (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static bool is_in_order(const GArray *nodes)
{
    for (unsigned i = 1; i < nodes->len; i++)
        if (compare_nodes(AT(Node, nodes, i - 1), AT(Node, nodes, i)) > 0)
            return false;
    return true;
}

static int *find_creators(const GArray *threads)
{
    int *creators = g_new(int, threads->len);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        creators[i] =
            GPOINTER_TO_INT(g_hash_table_lookup(latest, GINT_TO_POINTER(thread->creator))) - 1;
        g_hash_table_insert(latest, GINT_TO_POINTER(thread->tid), GUINT_TO_POINTER(i + 1));
    }
    return creators;
}

static int compare_ends(gconstpointer left, gconstpointer right)
{
    const Thread *a = *(const Thread *const *)left, *b = *(const Thread *const *)right;
    return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

/* How many of the sorted items come before the key. */
static unsigned count_before(const GArray *items, size_t size, GCompareFunc compare,
                             const void *key)
{
    unsigned low = 0, high = items->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (compare(items->data + middle * size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int graph_last_offspring(const WaitGraph *graph, unsigned waiter, Interval within)
{
    enum { MOST_TRIED = 256 };
    const Thread *threads = AT(Thread, graph->view->recording->threads, 0);
    const Thread *key = &(Thread){.end_ns = within.end_ns + 1};
    unsigned count = count_before(graph->ends, sizeof key, compare_ends, &key);
    for (unsigned i = count; i-- > count - MIN(count, MOST_TRIED);) {
        const Thread *ended = *AT(const Thread *, graph->ends, i);
        if (ended->end_ns < within.start_ns)
            break;
        if (graph->creators[ended - threads] == (int)waiter)
            return (int)(ended - threads);
    }
    return -1;
}

/* While switches are not traced, nobody sees a child's end wake its parent. */
static void find_reaped(WaitGraph *graph, Node *node)
{
    const Span *span = node->span;
    ResourceKind kind = view_resource_of(graph->view, span->wait)->kind;
    if (kind != RESOURCE_CHILD || span->merged || span->waker.basis >= WAKER_GUESSED)
        return;
    /* There, a wait's end is known only to within the time between two looks. */
    uint64_t end = span_end(span);
    int child = graph_last_offspring(
        graph, span->thread,
        (Interval){MAX(span->start_ns, end - MIN(end, LONGEST_EXIT_NS)), end + LOOKS_APART_NS});
    if (child < 0)
        return;
    Span *copy = g_memdup2(span, sizeof *span);
    copy->waker = (Waker){WAKER_GUESSED, child, 0};
    g_ptr_array_add(graph->amended, copy);
    *node = (Node){copy, copy};
}

static void join_pieces(WaitGraph *graph, GArray *nodes)
{
    for (unsigned i = nodes->len; i-- > 0;) {
        Node *node = AT(Node, nodes, i);
        const Span *span = node->span;
        if (!span_is_wait(span))
            continue;
        if (i + 1 < nodes->len && !span->merged && span_is_wait(node[1].span) &&
            node[1].last->waker.basis != WAKER_UNKNOWN && node[1].span->wait == span->wait)
            node->last = node[1].last;
        else if (span->waker.basis >= WAKER_GUESSED && lock_in(graph, span))
            g_array_append_val(graph->releases,
                               ((Release){lock_in(graph, span), span_end(span), span->waker}));
        else
            find_reaped(graph, node);
    }
}

WaitGraph *graph_new(const View *view)
{
    if (view->options.wider && view->options.wider->graph)
        return g_rc_box_acquire(view->options.wider->graph);
    WaitGraph graph = {view,
                       g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                       samples_by_thread(view),
                       find_creators(view->recording->threads),
                       ARRAY_OF(const Thread *),
                       ARRAY_OF(Release),
                       g_ptr_array_new_with_free_func(g_free)};
    FOR_EACH (Thread, thread, view->recording->threads)
        if (thread->ended)
            g_array_append_val(graph.ends, thread);
    g_array_sort(graph.ends, compare_ends);
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        g_ptr_array_add(graph.nodes, ARRAY_OF(Node));
    FOR_EACH (Span, span, view->profile->spans)
        if (span->length_ns)
            g_array_append_val(graph.nodes->pdata[span->thread], ((Node){span, span}));
    FOR_EACH_PTR (GArray, nodes, graph.nodes) {
        if (!is_in_order(nodes))
            g_array_sort(nodes, compare_nodes);
        join_pieces(&graph, nodes);
    }
    g_array_sort(graph.releases, compare_releases);
    return g_rc_box_dup(sizeof graph, &graph);
}

static void clear_graph(gpointer data)
{
    WaitGraph *graph = data;
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->samples);
    g_array_unref(graph->releases);
    g_array_unref(graph->ends);
    g_ptr_array_unref(graph->amended);
    g_free(graph->creators);
}

void graph_free(WaitGraph *graph)
{
    g_rc_box_release_full(graph, clear_graph);
}

const Node *graph_node_before(const WaitGraph *graph, unsigned thread, uint64_t time_ns)
{
    const GArray *nodes = graph->nodes->pdata[thread];
    unsigned count = count_before(nodes, sizeof(Node), compare_nodes,
                                  &(Node){.span = &(Span){.start_ns = time_ns}});
    return count ? AT(Node, nodes, count - 1) : NULL;
}

const Node *graph_previous(const WaitGraph *graph, const Node *node)
{
    const GArray *nodes = graph->nodes->pdata[node->span->thread];
    return node > AT(Node, nodes, 0) ? node - 1 : NULL;
}

const Node *graph_next(const WaitGraph *graph, const Node *node)
{
    const GArray *nodes = graph->nodes->pdata[node->span->thread];
    return node < AT(Node, nodes, nodes->len - 1) ? node + 1 : NULL;
}

uint64_t graph_last_ran(const WaitGraph *graph, unsigned waker, const Node *wait)
{
    while (wait->span != wait->last)
        wait++;
    const Node *next = graph_next(graph, wait);
    while (next && next->span->state == STATE_LAT)
        next = graph_next(graph, next);
    uint64_t woken = next ? next->span->start_ns + next->span->switch_ns : span_end(wait->span);
    const Node *node = graph_node_before(graph, waker, woken);
    while (node && !node->span->merged && !state_is_running(node->span->state) &&
           span_end(node->last) > woken)
        node = graph_previous(graph, node);
    return node ? MIN(span_end(node->span), woken) : 0;
}

unsigned graph_queued_stack(const WaitGraph *graph, const Node *queued)
{
    const View *view = graph->view;
    const Node *before = graph_previous(graph, queued);
    if (before && span_is_wait(before->span))
        return AT(Wait, view->profile->waits, before->span->wait)->stack;
    const Span *span = queued->span;
    return moment_in(view, span, graph->samples->pdata[span->thread], span->start_ns).stack;
}

/* Between two releases, a lock is with the thread that makes the second. */
static Blocker next_to_release(const WaitGraph *graph, const Span *span, uint64_t time_ns,
                               Blocker last)
{
    const GArray *releases = graph->releases;
    Release key = {.lock = lock_in(graph, span), .time_ns = time_ns};
    unsigned index = count_before(releases, sizeof key, compare_releases, &key);
    const Release *next = index < releases->len ? AT(Release, releases, index) : NULL;
    if (index && AT(Release, releases, index - 1)->lock == key.lock)
        last.since_ns = MAX(last.since_ns, AT(Release, releases, index - 1)->time_ns);
    if (!next || next->lock != key.lock || next->by.thread == span->thread)
        return last;
    return (Blocker){next->by.basis, next->by.thread, last.since_ns};
}

Blocker graph_blocker(const WaitGraph *graph, const Node *wait, uint64_t time_ns)
{
    const Span *span = wait->span;
    Waker waker = wait->last->waker;
    if (!wait_can_have_blocker(graph->view, span->wait))
        return (Blocker){.basis = WAKER_NONE, .since_ns = span->start_ns};
    if (waker.basis >= WAKER_GUESSED && waker.thread == span->thread)
        waker.basis = WAKER_UNKNOWN;
    Blocker blocker = {waker.basis, waker.thread, span->start_ns};
    if (span->merged || !blocker_is_thread(blocker) || !wait_is_for_lock(graph->view, span->wait))
        return blocker;
    blocker = next_to_release(graph, span, time_ns, blocker);
    /* One that still queues for the lock itself only passes it on. */
    for (int depth = 0; depth < LONGEST_QUEUE; depth++) {
        const Node *ahead = graph_node_before(graph, blocker.thread, time_ns);
        if (!ahead)
            break;
        blocker.since_ns = MAX(blocker.since_ns, ahead->span->start_ns);
        waker = ahead->last->waker;
        if (!span_is_wait(ahead->span) || ahead->span->merged ||
            resource_in(graph, ahead->span) != resource_in(graph, span) ||
            waker.basis < WAKER_GUESSED || waker.thread == span->thread)
            break;
        blocker = (Blocker){MIN(blocker.basis, waker.basis), waker.thread, blocker.since_ns};
    }
    return blocker;
}
