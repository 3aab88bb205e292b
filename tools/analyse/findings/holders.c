#include "tools/analyse/findings/holders.h"

#include "tools/analyse/findings/nameless.h"
#include "tools/analyse/view/holders.h"
#include "tools/report/grouping.h"

#include <string.h>

/* One function of the holders, and what it waits for there. */
typedef struct {
    const BlockerRow *longest;
    double seconds, on_line_s;
} Cause;

typedef struct {
    bool has_guesses;
    Cause most;
    Cause holder; /* of those with one name, the ones that have it longest */
    double all_s, held_s, placed_s;
} Causes;

static void add_to_cause(Cause *cause, const BlockerRow *row, double seconds, Cause *most)
{
    cause->longest = cause->longest ?: row;
    cause->seconds += seconds;
    cause->on_line_s += row->holder_line == cause->longest->holder_line ? seconds : 0;
    *most = cause->seconds > most->seconds ? *cause : *most;
}

static bool is_on_lock(const BlockerRow *row, const WaitSiteRow *site)
{
    return g_str_equal(row->kind, site->kind) && g_str_equal(row->resource, site->resource);
}

/* A guess counts only for a thread that is known to hold the lock at times. A holder that waits for
 * a CPU is still in its function. */
static Causes find_causes(const Report *report, const WaitSiteRow *site, bool with_guesses)
{
    Causes found = {.has_guesses = with_guesses};
    g_auto(Grouping) causes = grouping_new(sizeof(Cause));
    g_auto(Grouping) holders = grouping_new(sizeof(Cause));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (BlockerRow, row, report_find(report, &blockers_table))
        if (is_on_lock(row, site) && row->known_s > 0)
            g_hash_table_add(known, GINT_TO_POINTER(row->holder_tid));
    FOR_EACH_ROW (BlockerRow, row, report_find(report, &blockers_table)) {
        if (!is_on_lock(row, site))
            continue;
        found.all_s += row->wait_s;
        double seconds = with_guesses ? row->wait_s : row->known_s;
        if (!(seconds > 0) || !g_hash_table_contains(known, GINT_TO_POINTER(row->holder_tid)))
            continue;
        found.held_s += seconds;
        add_to_cause(GROUPING_ROW(Cause, &holders, "%s", row->holder), row, seconds, &found.holder);
        if (!row->holder_function)
            continue;
        found.placed_s += seconds;
        add_to_cause(
            GROUPING_ROW(Cause, &causes, "%s\n%s", row->holder_function, row->holder_kind ?: ""),
            row, seconds, &found.most);
    }
    return found;
}

/* Guesses count only where a good part of the waits is known, and says the same. */
static bool bears_out(const Causes *known, const Causes *all)
{
    const BlockerRow *seen = known->most.longest, *guessed = all->most.longest;
    const BlockerRow *holder = known->holder.longest, *guessed_holder = all->holder.longest;
    return seen && guessed && holder && guessed_holder && all->held_s >= all->all_s / 2 &&
           known->held_s >= all->all_s / 10 &&
           g_str_equal(holder->holder, guessed_holder->holder) &&
           g_str_equal(seen->holder_function, guessed->holder_function);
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
static const Location *common_caller(const View *view, const Causes *causes,
                                     const WaitSiteRow *site)
{
    const Profile *profile = view->profile;
    g_autoptr(GArray) holdings = view_holdings(view);
    g_autofree double *under_s = g_new0(double, profile->stacks->len);
    FOR_EACH (Holding, holding, holdings)
        if (g_str_equal(view_resource_of(view, holding->wait)->name, site->resource))
            under_s[holding->stack] +=
                holding->seconds - (causes->has_guesses ? 0 : holding->basis_s[WAKER_GUESSED]);
    for (unsigned stack = profile->stacks->len; stack-- > 1;) {
        const Location *location = view_location(view, stack);
        const char *name = view_function(view, location)->name;
        if (under_s[stack] >= causes->held_s * 0.75 && view_site(view, stack).user == location &&
            *name != '_' && !is_nameless(name))
            return location;
        under_s[view_caller(view, stack)] += under_s[stack];
    }
    return NULL;
}

static void append_doing(GString *text, const View *view, const Causes *causes,
                         const WaitSiteRow *site)
{
    const Location *caller =
        causes->most.seconds < causes->placed_s * 0.6 ? common_caller(view, causes, site) : NULL;
    if (caller) {
        g_string_append(text, " during calls from ");
        append_place(text, view_function(view, caller)->name, caller->file, caller->line);
    } else if (causes->most.longest && causes->most.seconds >= causes->held_s / 4) {
        append_cause(text, causes);
    }
}

/* C++'s and Rust's names for those say nothing. */
static bool is_lambda(const char *function)
{
    return g_str_has_suffix(function, "operator()") || strstr(function, "{closure");
}

static void append_holder(GString *text, const Causes *causes, const char *waiter)
{
    const BlockerRow *row = causes->holder.longest;
    bool is_one = causes->holder.seconds > causes->held_s / 2;
    if (!is_one)
        g_string_append(text, row->same_process ? "one thread after another"
                                                : "one process after another");
    else if (!row->same_process)
        g_string_append_printf(text, "another process, %s,", row->holder);
    else if (is_lambda(row->holder))
        g_string_append(text, "another thread");
    else
        g_string_append_printf(text, "%s%s", g_str_equal(row->holder, waiter) ? "another " : "",
                               row->holder);
    g_string_append(text, causes->has_guesses ? " probably holds" : " holds");
}

const char *describe_holding(Report *report, const WaitSiteRow *site, const BlockerRow **cited)
{
    Causes known = find_causes(report, site, false), all = find_causes(report, site, true);
    bool is_known = known.holder.longest && known.held_s >= known.all_s / 2;
    if (!is_known && !bears_out(&known, &all))
        return NULL;
    const Causes *causes = is_known ? &known : &all;
    *cited = causes->most.longest ?: causes->holder.longest;
    const char *waiter =
        site->function && !is_nameless(site->function) ? site->function : "A thread";
    const char *quote = strchr(site->resource, ' ') ? "" : "`";
    g_autoptr(GString) text = g_string_new(NULL);
    append_place(text, waiter, is_lambda(waiter) ? site->file : NULL, site->line);
    g_string_append_printf(text, " waits for %s%s%s, which ", quote, site->resource, quote);
    append_holder(text, causes, waiter);
    if (causes->most.seconds > 0)
        append_doing(text, report->view, causes, site);
    return report_printf(report, "%s", text->str);
}
