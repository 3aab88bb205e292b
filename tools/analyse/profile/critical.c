#include "tools/analyse/profile/critical.h"

#include "events/base/each.h"
#include "tools/analyse/view/location.h"
#include "tools/analyse/view/path.h"
#include "tools/report/grouping.h"

DEFINE_TABLE(critical_path, CriticalRow, BASIS_SWITCHES, ON_LOSS_MARKED,
             .title = "Critical path: what set the length of the run",
             .row = "thread, line and state on the [critical path](waits.md#the-critical-path)",
             .help = "It is empty unless the recording ended because its command did.",
             .order = {COLUMN(CriticalRow, critical_s)}, .top = 5);

/* Below this part of all CPU time on the path, the other tables would mislead. */
static const double MOSTLY_CRITICAL_PCT = 90;
static const double LOOSE_PCT = 20;

typedef struct {
    unsigned thread, stack, wait;
    State state;
    double seconds;
} Piece;

static void add_piece(Grouping *pieces, const View *view, Piece piece)
{
    Site site = view_site(view, piece.stack);
    const Location *line = site.user ?: site.callee ?: &(Location){0};
    Piece *sum = GROUPING_ROW(Piece, pieces, "%u %d %u %u %u %u", piece.thread, piece.state,
                              line->function, line->line, site.service ? site.service->function : 0,
                              AT(Wait, view->profile->waits, piece.wait)->resource);
    piece.seconds += sum->seconds;
    *sum = piece;
}

static void add_work(Grouping *pieces, const View *view)
{
    bool sees_kernel = view->profile->sampling.sees_kernel;
    FOR_EACH (PathWork, work, view->path->work) {
        bool in_kernel = work->stack ? view_is_in_kernel(view, work->stack)
                                     : !sees_kernel && view->threads[work->thread].user_weight > 0;
        add_piece(pieces, view,
                  (Piece){work->thread, work->stack, 0, in_kernel ? STATE_SYS : STATE_USR,
                          work->seconds});
    }
}

static unsigned stack_of(const View *view, const Step *step)
{
    if (step->state != STATE_LAT)
        return AT(Wait, view->profile->waits, step->wait)->stack;
    const Node *node = graph_node_before(view->graph, step->thread, step->end_ns);
    if (!node || step->merged)
        return 0;
    return step->is_waking ? AT(Wait, view->profile->waits, node->span->wait)->stack
                           : graph_queued_stack(view->graph, node);
}

/* Returns the time in loose steps while other threads ran. */
static double add_waits(Grouping *pieces, const View *view)
{
    g_auto(Grouping) waits = grouping_new(sizeof(Piece));
    double loose_s = 0;
    FOR_EACH (Step, step, view->path->steps) {
        if (!view->threads[step->thread].shown ||
            (state_is_running(step->state) && !step->is_waking))
            continue;
        unsigned wait = step->state == STATE_LAT ? 0 : step->wait, stack = stack_of(view, step);
        double seconds = (step->end_ns - step->start_ns) / 1e9;
        Piece *sum =
            GROUPING_ROW(Piece, &waits, "%u %d %u %u", step->thread, step->state, wait, stack);
        *sum = (Piece){step->thread, stack, wait, step->state, sum->seconds + seconds};
        loose_s += step->is_loose ? seconds : 0;
    }
    FOR_EACH (Piece, piece, waits.rows)
        add_piece(pieces, view, *piece);
    return MAX(loose_s - view->wait_s, 0);
}

static void add_row(Table *table, const View *view, const Piece *piece)
{
    const Thread *thread = AT(Thread, view->recording->threads, piece->thread);
    Site site = view_site(view, piece->stack);
    const Location *line = site.user ?: site.callee;
    bool waits = !state_is_running(piece->state) && piece->state != STATE_LAT;
    ADD_ROW(CriticalRow, table, .thread = thread->name, .pid = thread->pid, .tid = thread->tid,
            AT_LOCATION(view, line), .state = state_names[piece->state],
            .resource = waits ? view_resource_of(view, piece->wait)->name : NULL,
            .critical_s = piece->seconds, .critical_pct = percent(piece->seconds, view->run_s),
            .service = site.user && site.service ? view_service_name(view, site.service) : NULL,
            .module = line ? view_module_name(view, line) : NULL);
}

static void fill(Report *report)
{
    const View *view = report->view;
    const CriticalPath *path = view->path;
    Table *table = report_add(report, &critical_path_table);
    table->in_summary = false;
    if (!path) {
        if (view->graph)
            table_note(table, "The recording did not end with its command, so no path set its "
                              "length. The table blockers says who waited for whom.");
        return;
    }
    g_auto(Grouping) pieces = grouping_new(sizeof(Piece));
    add_work(&pieces, view);
    double loose_s = add_waits(&pieces, view), running_s = 0;
    FOR_EACH (Piece, piece, pieces.rows) {
        add_row(table, view, piece);
        running_s += state_is_running(piece->state) ? piece->seconds : 0;
    }
    table_finish(table);
    table->in_summary = path->ranks_stakes && view->recording->threads->len > 1 &&
                        view->cpu_s > view->run_s / 10 &&
                        percent(running_s, view->cpu_s) < MOSTLY_CRITICAL_PCT;
    if (path->guessed_handovers)
        table_note(table,
                   "The path goes from one thread to another %u time%s, %u of them by a guess from "
                   "timing.",
                   path->handovers, path->handovers > 1 ? "s" : "", path->guessed_handovers);
    if (percent(loose_s, view->run_s) >= LOOSE_PCT)
        table_note(table,
                   "For %.0f%% of the run it is in waits that cannot be followed, while other "
                   "threads run. Their work may be what is waited for.",
                   percent(loose_s, view->run_s));
}

const Analysis critical_analysis = {
    .needs = NEEDS_PROFILE | NEEDS_NO_REGION, .fill = fill, .tables = TABLES(&critical_path_table)};
