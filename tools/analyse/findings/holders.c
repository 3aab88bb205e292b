#include "tools/analyse/findings/holders.h"

#include "tools/analyse/view/holders.h"
#include "tools/report/grouping.h"

#include <string.h>

/* One function of the holders, and what it waits for there. */
typedef struct {
    const BlockerRow *longest;
    double seconds, on_line_s;
} Cause;

typedef struct {
    Cause most;
    const BlockerRow *first; /* with a holder */
    double all_s, held_s, placed_s, exact_s;
} Causes;

/* A holder that waits for a CPU is still in its function. */
static Causes find_causes(const Report *report, const WaitSiteRow *site)
{
    Causes found = {0};
    g_auto(Grouping) causes = grouping_new(sizeof(Cause));
    FOR_EACH_ROW (BlockerRow, row, report_find(report, &blockers_table)) {
        if (!g_str_equal(row->kind, site->kind) || !g_str_equal(row->resource, site->resource))
            continue;
        found.all_s += row->wait_s;
        if (!row->holder)
            continue;
        found.first = found.first ?: row;
        found.held_s += row->wait_s;
        found.exact_s += g_str_equal(row->basis, "timing") ? 0 : row->wait_s;
        if (!row->holder_function)
            continue;
        Cause *cause =
            GROUPING_ROW(Cause, &causes, "%s\n%s", row->holder_function, row->holder_kind ?: "");
        cause->longest = cause->longest ?: row;
        cause->seconds += row->wait_s;
        cause->on_line_s += row->holder_line == cause->longest->holder_line ? row->wait_s : 0;
        found.placed_s += row->wait_s;
        found.most = cause->seconds > found.most.seconds ? *cause : found.most;
    }
    return found;
}

static void append_place(GString *text, const char *function, const char *file, int64_t line)
{
    g_string_append(text, function);
    g_autofree char *base = file && line > 0 ? g_path_get_basename(file) : NULL;
    if (base)
        g_string_append_printf(text, " (%s:%d)", base, (int)line);
}

static void append_cause(GString *text, const Causes *causes)
{
    const BlockerRow *row = causes->most.longest;
    if (g_strcmp0(row->holder_kind, resource_kind_names[RESOURCE_TIMER]) == 0)
        g_string_append(text, " while it sleeps in ");
    else if (row->holder_resource)
        g_string_append_printf(text, " while it waits for %s in ", row->holder_resource);
    else
        g_string_append(text, " while in ");
    append_place(text, row->holder_function, row->holder_file,
                 causes->most.on_line_s >= causes->most.seconds / 4 ? row->holder_line : 0);
    if (causes->most.seconds < 0.9 * causes->placed_s)
        g_string_append(text, " and elsewhere");
}

/* The innermost line with a name under which the holders spend most of the time, or NULL. */
static const Location *common_caller(const View *view, const WaitSiteRow *site, double least_s)
{
    const Profile *profile = view->profile;
    g_autoptr(GArray) holdings = view_holdings(view);
    g_autofree double *under_s = g_new0(double, profile->stacks->len);
    FOR_EACH (Holding, holding, holdings)
        if (g_str_equal(view_resource_of(view, holding->wait)->name, site->resource))
            under_s[holding->stack] += holding->seconds;
    for (unsigned stack = profile->stacks->len; stack-- > 1;) {
        const Location *location = view_location(view, stack);
        const char *name = view_function(view, location)->name;
        if (under_s[stack] >= least_s && view_site(view, stack).user == location &&
            !strchr("_[", *name) && !strstr(name, "+0x"))
            return location;
        under_s[view_caller(view, stack)] += under_s[stack];
    }
    return NULL;
}

static void append_doing(GString *text, const View *view, const Causes *causes,
                         const WaitSiteRow *site)
{
    const Location *caller = causes->most.seconds < causes->placed_s * 0.6
                                 ? common_caller(view, site, causes->held_s * 0.75)
                                 : NULL;
    if (caller) {
        g_string_append(text, " during calls from ");
        append_place(text, view_function(view, caller)->name, caller->file, caller->line);
    } else if (causes->most.longest && causes->most.seconds >= causes->held_s / 4) {
        append_cause(text, causes);
    }
}

const char *describe_holding(Report *report, const WaitSiteRow *site, const BlockerRow **cited)
{
    Causes causes = find_causes(report, site);
    const BlockerRow *row = causes.most.longest ?: causes.first;
    if (!row || causes.held_s < causes.all_s / 2)
        return NULL;
    *cited = row;
    const char *waiter =
        site->function && !strstr(site->function, "+0x") ? site->function : "A thread";
    const char *quote = strchr(site->resource, ' ') ? "" : "`";
    bool is_seen = causes.exact_s >= causes.held_s / 2;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s waits for %s%s%s, which ", waiter, quote, site->resource, quote);
    if (!row->same_process)
        g_string_append_printf(text, "another process, %s,", row->holder);
    else
        g_string_append_printf(text, "%s%s", g_str_equal(row->holder, waiter) ? "another " : "",
                               row->holder);
    g_string_append(text, is_seen ? " holds" : " probably holds");
    if (causes.most.seconds > 0)
        append_doing(text, report->view, &causes, site);
    return report_printf(report, "%s", text->str);
}
