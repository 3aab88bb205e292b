/* What joins the lanes: the critical path, and whom each wait was for. */
#include "tools/analyse/detail/detail.h"

#include "events/base/each.h"
#include "tools/analyse/view/path.h"

#define LinkRow_COLUMNS(X)                                              \
    X(thread, COUNT, 0, "The thread's index.")                          \
    X(start_s, SECONDS, 0, "When the stretch begins.")                  \
    X(length_s, SECONDS, 0, "From then until it ends.")                 \
    X(blocker, COUNT, 0, "The index of the thread that it waited for.") \
    X(estimated, TRUTH, 0, "Whether that, or the stretch's place, is an estimate.")
DECLARE_ROW(LinkRow);
DEFINE_TABLE(path_steps, LinkRow, BASIS_SWITCHES, ON_LOSS_THINNER, .title = "Critical path",
             .row = "stretch of one thread on the path", .without = {COLUMN(LinkRow, blocker)});
DEFINE_TABLE(wait_links, LinkRow, BASIS_SWITCHES, ON_LOSS_THINNER, .title = "Blockers",
             .row = "stretch in which one thread waited for one other");

enum { MAX_LINKS = 30000, FINEST_NS = 10000, MOST_HOLDERS = 32 };

typedef struct {
    uint64_t start_ns, end_ns;
    unsigned thread, blocker;
    bool estimated;
} Link;

/* Joins it to the one before, if that is alike and ends within the resolution. */
static void add_link(GArray *links, Link link, uint64_t resolution_ns)
{
    Link *last = links->len ? AT(Link, links, links->len - 1) : NULL;
    if (!last || last->thread != link.thread || last->blocker != link.blocker ||
        link.start_ns > last->end_ns + resolution_ns) {
        g_array_append_val(links, link);
        return;
    }
    last->end_ns = link.end_ns;
    last->estimated |= link.estimated;
}

/* At a resolution, each piece of that length goes to the thread that has its start. */
static void add_path(const View *view, GArray *links, uint64_t resolution_ns)
{
    uint64_t until = 0;
    FOR_EACH (Step, step, view->path->steps) {
        if (step->end_ns <= until)
            continue;
        uint64_t start = MAX(step->start_ns, until);
        until = MIN(MAX(step->end_ns, start + resolution_ns), view->options.to_ns);
        add_link(links, (Link){start, until, step->thread, 0, step->merged || until > step->end_ns},
                 0);
    }
}

static void add_wait(const View *view, GArray *links, const Node *wait, uint64_t resolution_ns)
{
    Link pieces[MOST_HOLDERS];
    unsigned count = 0;
    uint64_t from = MAX(wait->span->start_ns, view->options.from_ns);
    uint64_t at = MIN(span_end(wait->span), view->options.to_ns);
    uint64_t least_ns = MAX(resolution_ns, wait->span->length_ns / MOST_HOLDERS + 1);
    while (at > from && count < MOST_HOLDERS) {
        Blocker blocker = graph_blocker(view->graph, wait, at);
        if (!blocker_is_thread(blocker))
            break;
        uint64_t start = MAX(MIN(blocker.since_ns, at - MIN(at, least_ns)), from);
        pieces[count++] = (Link){start, at, wait->span->thread, blocker.thread,
                                 blocker.basis == WAKER_GUESSED || wait->span->merged};
        at = start;
    }
    while (count)
        add_link(links, pieces[--count], resolution_ns);
}

static void add_waits(const View *view, GArray *links, uint64_t resolution_ns)
{
    for (unsigned thread = 0; thread < view->graph->nodes->len && links->len <= MAX_LINKS;
         thread++) {
        const GArray *nodes = view->graph->nodes->pdata[thread];
        FOR_EACH (Node, node, nodes)
            if (view->threads[thread].shown && span_is_wait(node->span) &&
                node->span->length_ns >= resolution_ns / 4)
                add_wait(view, links, node, resolution_ns);
    }
}

static void add_table(Report *tables, const TableType *type,
                      void (*add_all)(const View *, GArray *, uint64_t resolution_ns))
{
    const View *view = tables->view;
    g_autoptr(GArray) links = ARRAY_OF(Link);
    add_all(view, links, 0);
    for (uint64_t resolution_ns = MAX(FINEST_NS, view->run_s * 1e9 / MAX_LINKS);
         links->len > MAX_LINKS && resolution_ns / 8 < view->options.to_ns; resolution_ns *= 4) {
        g_array_set_size(links, 0);
        add_all(view, links, resolution_ns);
    }
    Table *table = report_add(tables, type);
    FOR_EACH (Link, link, links)
        ADD_ROW(LinkRow, table, .thread = link->thread, .start_s = link->start_ns / 1e9,
                .length_s = (link->end_ns - link->start_ns) / 1e9, .blocker = link->blocker,
                .estimated = link->estimated);
}

void detail_links(Report *tables)
{
    const View *view = tables->view;
    if (!view->graph || view->recording->threads->len < 2)
        return;
    add_table(tables, &wait_links_table, add_waits);
    if (view->path)
        add_table(tables, &path_steps_table, add_path);
}
