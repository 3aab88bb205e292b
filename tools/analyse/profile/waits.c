#include "tools/analyse/profile/waits.h"

#include "events/base/each.h"
#include "events/model/openmp.h"
#include "tools/analyse/view/location.h"
#include "tools/analyse/view/storms.h"
#include "tools/report/grouping.h"

#include <inttypes.h>
#include <string.h>

DEFINE_TABLE(wait_sites, WaitSiteRow, BASIS_SWITCHES, ON_LOSS_MARKED,
             .title = "Waits, by the line that waited", .row = "service, line and resource",
             .merge = MERGE_SUM,
             .order = {COLUMN(WaitSiteRow, matters), COLUMN(WaitSiteRow, active),
                       COLUMN(WaitSiteRow, wait_s)},
             .top = 8);
DEFINE_TABLE(resources, ResourceRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Resources",
             .row = "thread, and thing waited for",
             .order = {COLUMN(ResourceRow, matters), COLUMN(ResourceRow, wait_s)},
             .on_request = true);

typedef struct {
    unsigned wait; /* the first of them */
    WaitTimes times;
} WaitGroup;

static int group_of_span(G_GNUC_UNUSED const View *view, const Span *span, const void *groups)
{
    return span_is_wait(span) ? ((const int *)groups)[span->wait] : -1;
}

static const char *service_of(const View *view, unsigned index)
{
    const Wait *wait = AT(Wait, view->profile->waits, index);
    ResourceKind kind = view_resource_of(view, index)->kind;
    if (kind == RESOURCE_FAULT || kind == RESOURCE_STOP)
        return kind == RESOURCE_FAULT ? "[page fault]" : "[stopped]";
    if (openmp_is_waiting(view->profile, wait->stack))
        return view_function(view, view_location(view, wait->stack))->name;
    Site site = view_site(view, wait->stack);
    const char *name = site.callee && site.user ? view_service_name(view, site.callee) : NULL;
    /* pthread_join ends in a jump to a function of libc's own, which leaves no frame of it. */
    if (kind == RESOURCE_JOIN && (!name || *name == '_' || strchr(name, '+')))
        return "pthread_join";
    return name && !strchr(name, '+') && *name != '[' ? name : wait->call ?: "[unknown]";
}

/* Not if it is tiny, or if the program gets on regardless, as with a worker that has no work. */
static bool matters(const View *view, ResourceKind kind, WaitTimes times, double covered_s)
{
    bool never_idle = kind == RESOURCE_LOCK || (kind >= RESOURCE_FILE && kind <= RESOURCE_FAULT);
    return covered_s >= view->run_s / 100 &&
           (never_idle || times.stake_s >= MIN(covered_s / 5, view->run_s / 20));
}

static void add_to(Grouping *groups, unsigned index, const View *view, unsigned wait)
{
    WaitGroup *group = AT(WaitGroup, groups->rows, index);
    if (group->times.wait_s == 0)
        group->wait = wait;
    group->times.wait_s += view->waits[wait].wait_s;
    group->times.stake_s += view->waits[wait].stake_s;
}

/* A wait for a fast device or peer is often over before its stack is copied. */
static bool lacks_stack(const View *view, unsigned index)
{
    const Wait *wait = AT(Wait, view->profile->waits, index);
    ResourceKind kind = view_resource_of(view, index)->kind;
    return !wait->stack && wait->call &&
           (kind == RESOURCE_FILE || kind == RESOURCE_PIPE || kind == RESOURCE_SOCKET);
}

static int find_site(Grouping *sites, const View *view, unsigned index)
{
    const Wait *wait = AT(Wait, view->profile->waits, index);
    const Location *user = view_site(view, wait->stack).user ?: &(Location){0};
    return (int)grouping_find(sites, "%u %u %p %u %s", wait->resource, user->function,
                              (const void *)user->file, user->line, service_of(view, index));
}

/* Returns each wait's site. One that lacks a stack goes to the only site seen to make that call on
 * that file. */
static int *group_by_site(const View *view, Grouping *sites)
{
    enum { SEVERAL = -1 };
    const GArray *waits = view->profile->waits;
    int *site_of = g_new0(int, waits->len);
    g_auto(Grouping) calls = grouping_new(sizeof(int)); /* the site + 1 */
    for (int stackless = 0; stackless <= 1; stackless++) {
        for (unsigned i = 0; i < waits->len; i++) {
            if (view->waits[i].wait_s == 0 || lacks_stack(view, i) != stackless)
                continue;
            const Wait *wait = AT(Wait, waits, i);
            unsigned call = grouping_find(&calls, "%u %s", wait->resource, wait->call ?: "");
            int *only = AT(int, calls.rows, call);
            site_of[i] = stackless && *only > 0 ? *only - 1 : find_site(sites, view, i);
            *only = !*only || *only == site_of[i] + 1 ? site_of[i] + 1 : SEVERAL;
            add_to(sites, site_of[i], view, i);
        }
    }
    return site_of;
}

/* By site: whether any thread that is not idle waits there. */
static bool *find_active(const View *view, unsigned sites, const int *site_of)
{
    const bool *idle = view->is_idle;
    bool *active = g_new0(bool, sites);
    FOR_EACH (Span, span, view->spans)
        if (span_is_wait(span) && view->waits[span->wait].wait_s > 0 && !idle[span->thread])
            active[site_of[span->wait]] = true;
    return active;
}

/* What a site's call is pending for on all its files, such as the segments of a log. */
static double *find_call_times(const View *view, const Grouping *sites, const double *covered_s)
{
    g_auto(Grouping) calls = grouping_new(sizeof(double));
    double *call_s = g_new(double, sites->rows->len);
    for (int summed = 0; summed <= 1; summed++) {
        for (unsigned i = 0; i < sites->rows->len; i++) {
            unsigned wait = AT(WaitGroup, sites->rows, i)->wait;
            const Location *user =
                view_site(view, AT(Wait, view->profile->waits, wait)->stack).user;
            call_s[i] = covered_s[i];
            if (!user || view_resource_of(view, wait)->kind != RESOURCE_FILE)
                continue;
            double *sum = GROUPING_ROW(double, &calls, "%u %u %s", user->function, user->line,
                                       service_of(view, wait));
            *sum += summed ? 0 : covered_s[i];
            call_s[i] = *sum;
        }
    }
    return call_s;
}

static void add_sites(Report *report)
{
    const View *view = report->view;
    const GArray *waits = view->profile->waits;
    g_auto(Grouping) sites = grouping_new(sizeof(WaitGroup));
    g_autofree int *site_of = group_by_site(view, &sites);
    g_autofree double *covered_s = view_coverage(view, sites.rows->len, group_of_span, site_of);
    g_autofree double *call_s = find_call_times(view, &sites, covered_s);
    g_autofree WaitMargin *margins = view_wait_margins(view, sites.rows->len, site_of, covered_s);
    g_autofree bool *active = find_active(view, sites.rows->len, site_of);

    Table *table = report_add(report, &wait_sites_table);
    unsigned shown = 0;
    for (unsigned i = 0; i < sites.rows->len; i++) {
        const WaitGroup *group = AT(WaitGroup, sites.rows, i);
        const Wait *wait = AT(Wait, waits, group->wait);
        const Resource *resource = view_resource_of(view, group->wait);
        const Location *user = view_site(view, wait->stack).user;
        bool it_matters = matters(view, resource->kind, group->times, call_s[i]);
        active[i] |= it_matters;
        shown += active[i];
        ADD_ROW(WaitSiteRow, table, .active = active[i], .service = service_of(view, group->wait),
                AT_LOCATION(view, user), .resource = resource->name, .wait_s = group->times.wait_s,
                .wait_pct = percent(covered_s[i], view->run_s), .matters = it_matters,
                .kind = resource_kind_names[resource->kind], .system_call = wait->call,
                .margin_s = margins[i].wait_s,
                .margin_pct = percent(margins[i].pending_s, view->run_s),
                .at_stake_s = group->times.stake_s,
                .module = user ? view_module_name(view, user) : NULL);
    }
    table_finish(table);
    /* Where every thread is idle, their waits are all there is to show. */
    if (shown)
        table->top = MIN(table->top, shown);
    else if (view->cpu_s > view->run_s / 20)
        table->in_summary = false;
    if (table_rows(table))
        table_note(table, "Seconds are summed over threads; the share is of run time. A wait does "
                          "not matter if it is tiny, or the program gets on meanwhile.");
}

static void add_threads(Report *report, Table *table)
{
    const View *view = report->view;
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        const Thread *thread = AT(Thread, view->recording->threads, i);
        const double *state_s = view->threads[i].state_s;
        if (view->threads[i].life_s > 0)
            ADD_ROW(ResourceRow, table,
                    .resource = report_printf(report, "%s %d", thread->name, thread->tid),
                    .kind = "thread", .wait_s = state_s[STATE_LAT],
                    .served_pct = percent(thread_running_s(&view->threads[i]), view->run_s),
                    .caused_wait_pct = percent(state_s[STATE_LAT], view->run_s), .matters = true);
    }
}

static void add_resources(Report *report)
{

    const View *view = report->view;
    const GArray *waits = view->profile->waits;
    g_auto(Grouping) resources = grouping_new(sizeof(WaitGroup));
    g_autofree int *resource_of = g_new0(int, waits->len);
    for (unsigned i = 0; i < waits->len; i++) {
        if (view->waits[i].wait_s == 0)
            continue;
        resource_of[i] = (int)grouping_find(&resources, "%u", AT(Wait, waits, i)->resource);
        add_to(&resources, resource_of[i], view, i);
    }
    g_autofree double *covered_s =
        view_coverage(view, resources.rows->len, group_of_span, resource_of);

    Table *table = report_add(report, &resources_table);
    for (unsigned i = 0; i < resources.rows->len; i++) {
        const WaitGroup *group = AT(WaitGroup, resources.rows, i);
        const Resource *resource = view_resource_of(view, group->wait);
        ADD_ROW(ResourceRow, table, .resource = resource->name,
                .kind = resource_kind_names[resource->kind], .wait_s = group->times.wait_s,
                .served_pct = percent(covered_s[i], view->run_s),
                .caused_wait_pct = percent(group->times.stake_s, view->run_s),
                .matters = matters(view, resource->kind, group->times, covered_s[i]),
                .at_stake_s = group->times.stake_s,
                .address = resource->address
                               ? report_printf(report, "0x%" PRIx64, resource->address)
                               : NULL);
    }
    add_threads(report, table);
    table_finish(table);
    table_note(table, "Served is the share of run time with a request pending, or for a thread on "
                      "a CPU. A thread's wait is for a CPU.");
}

void analyse_waits(Report *report)
{
    add_sites(report);
    add_resources(report);
}

const Analysis waits_analysis = {.needs = NEEDS_PROFILE,
                                 .fill = analyse_waits,
                                 .tables = TABLES(&wait_sites_table, &resources_table)};
