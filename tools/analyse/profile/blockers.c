#include "tools/analyse/profile/blockers.h"

#include "events/base/each.h"
#include "events/model/scripts.h"
#include "tools/analyse/view/holders.h"
#include "tools/analyse/view/location.h"
#include "tools/report/grouping.h"

#include <string.h>

DEFINE_TABLE(
    blockers, BlockerRow, BASIS_SWITCHES, ON_LOSS_MARKED,
    .title = "Waits, by the thread that was waited for",
    .row = "line that waited, resource, holder, and line and state of the holder",
    .help = "Waits that a timer, a device or a program outside the recording ended have no row.",
    .order = {COLUMN(BlockerRow, wait_s)}, .top = 5);

static const double KNOWN_PCT = 90, SHOWN_PCT = 5;

static const Thread *thread_at(const View *view, unsigned index)
{
    return AT(Thread, view->recording->threads, index);
}

/* `main`, or the function that the thread was started with; NULL if the stack does not get there.
 */
static const char *entry_of(const View *view, unsigned stack)
{
    const char *entry = NULL;
    for (; stack; stack = view_caller(view, stack)) {
        if (AT(Stack, view->profile->stacks, stack)->location == LOCATION_INCOMPLETE)
            return NULL;
        const Location *location = view_location(view, stack);
        const char *name = view_function(view, location)->name;
        bool is_pythons = location->file && script_is_standard(location->file);
        if (view_site(view, stack).user == location && !is_pythons && *name != '_' &&
            !strchr(name, '+'))
            entry = name;
    }
    return entry;
}

/* Threads have their process's name until they are given one. */
static const char *holder_name(const View *view, const Holding *holding, const char **entries)
{
    const Thread *holder = thread_at(view, holding->holder),
                 *waiter = thread_at(view, holding->waiter);
    if (holder->pid != waiter->pid || !g_str_equal(holder->name, waiter->name))
        return holder->name;
    return holder->tid == holder->pid ? "main" : entries[holding->holder] ?: holder->name;
}

static const char *basis_name(const Holding *holding)
{
    static const char *const names[WAKER_BASIS_COUNT] = {
        [WAKER_GUESSED] = "timing", [WAKER_SEEN] = "look", [WAKER_TRACED] = "kernel"};
    WakerBasis most = WAKER_GUESSED;
    for (WakerBasis basis = most; basis < WAKER_BASIS_COUNT; basis++)
        most = holding->basis_s[basis] > holding->basis_s[most] ? basis : most;
    return names[most];
}

static const Location *line_of(const View *view, unsigned stack)
{
    return view_site(view, stack).user;
}

static void describe_holder(BlockerRow *row, const View *view, const Holding *holding)
{
    const Thread *holder = thread_at(view, holding->holder);
    Site site = view_site(view, holding->stack);
    const Location *own = site.user ?: site.callee;
    bool is_exact = percent(holding->exact_s, holding->seconds) >= KNOWN_PCT;
    row->known_s = holding->basis_s[WAKER_SEEN] + holding->basis_s[WAKER_TRACED];
    row->holder_pid = holder->pid;
    row->holder_tid = holder->tid;
    row->same_process = holder->pid == thread_at(view, holding->waiter)->pid;
    row->quality = quality_name(is_exact ? QUALITY_EXACT : QUALITY_ESTIMATED);
    row->basis = basis_name(holding);
    row->holder_state = holding->state < STATE_COUNT ? state_names[holding->state] : NULL;
    if (own) {
        row->holder_function = view_function(view, own)->name;
        row->holder_file = own->file;
        row->holder_line = own->line ? (int64_t)own->line : -1;
    }
    if (site.user && site.service)
        row->holder_service = view_service_name(view, site.service);
    if (holding->holder_wait) {
        const Resource *resource = view_resource_of(view, holding->holder_wait);
        row->holder_resource = resource->name;
        row->holder_kind = resource_kind_names[resource->kind];
    }
}

typedef struct {
    Holding sum; /* with the stack of the longest */
    double longest_s;
    bool is_active; /* some waiter is not idle */
} Group;

static void group_holdings(const View *view, Grouping *groups, const char **entries)
{
    g_autoptr(GArray) holdings = view_holdings(view);
    FOR_EACH (Holding, holding, holdings) {
        const GArray *waits = view->profile->waits;
        const Wait *wait = AT(Wait, waits, holding->wait);
        const Location *line = line_of(view, wait->stack) ?: &(Location){0};
        const Location *own = line_of(view, holding->stack) ?: &(Location){0};
        Group *group =
            GROUPING_ROW(Group, groups, "%u %u %u %d %d %u %u %u", wait->resource, line->function,
                         line->line, holding->holder, holding->state, own->function, own->line,
                         AT(Wait, waits, holding->holder_wait)->resource);
        Holding before = group->sum;
        if (holding->seconds > group->longest_s)
            *group = (Group){*holding, holding->seconds, group->is_active};
        group->is_active |= !view->is_idle[holding->waiter];
        group->sum.seconds = before.seconds + holding->seconds;
        group->sum.exact_s = before.exact_s + holding->exact_s;
        for (WakerBasis basis = 0; basis < WAKER_BASIS_COUNT; basis++)
            group->sum.basis_s[basis] = before.basis_s[basis] + holding->basis_s[basis];
        if (holding->holder >= 0 && !entries[holding->holder])
            entries[holding->holder] = entry_of(view, holding->stack);
    }
}

static void fill(Report *report)
{
    const View *view = report->view;
    Table *table = report_add(report, &blockers_table);
    table->in_summary = false;
    if (!view->graph)
        return;
    g_autofree const char **entries = g_new0(const char *, view->recording->threads->len);
    g_auto(Grouping) groups = grouping_new(sizeof(Group));
    group_holdings(view, &groups, entries);
    double locked_s = 0;
    bool has_guesses = false;
    FOR_EACH (Group, group, groups.rows) {
        const Holding *holding = &group->sum;
        const Resource *resource = view_resource_of(view, holding->wait);
        const Location *line = line_of(view, AT(Wait, view->profile->waits, holding->wait)->stack);
        BlockerRow row =
            NEW_ROW(BlockerRow, AT_LOCATION(view, line), .resource = resource->name,
                    .kind = resource_kind_names[resource->kind], .wait_s = holding->seconds,
                    .active = group->is_active, .quality = quality_name(QUALITY_UNAVAILABLE));
        if (holding->holder >= 0) {
            row.holder = holder_name(view, holding, entries);
            describe_holder(&row, view, holding);
            locked_s += wait_is_for_lock(view, holding->wait) ? holding->seconds : 0;
            has_guesses |= holding->basis_s[WAKER_GUESSED] > view->run_s * SHOWN_PCT / 100;
        }
        PUT_ROW(BlockerRow, table, &row);
    }
    table_finish(table);
    unsigned shown = 0;
    while (shown < MIN(table->top, table_rows(table)) && ROW(BlockerRow, table, shown)->active)
        shown++;
    table->top = shown ?: table->top;
    table->in_summary = shown && locked_s >= view->run_s * SHOWN_PCT / 100;
    if (has_guesses)
        table_note(table, "An estimated holder is guessed from which threads ran.%s",
                   view->profile->sampling.sees_kernel ? ""
                                                       : " As root, the kernel says who it is.");
}

const Analysis blockers_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&blockers_table)};
