#include "tools/analyse/profile/lines.h"

#include "events/base/each.h"
#include "events/model/openmp.h"
#include "tools/analyse/view/location.h"
#include "tools/analyse/view/scripts.h"
#include "tools/report/grouping.h"

#include <inttypes.h>

DEFINE_TABLE(lines, LineRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Lines",
             .row = "source line that has samples", .merge = MERGE_STACKS,
             .order = {COLUMN(LineRow, cpu_pct)}, .top = 6);
DEFINE_TABLE(cpu_sites, CpuSiteRow, BASIS_SAMPLES, ON_LOSS_MARKED,
             .title = "CPU time in the system, by the line that called it",
             .row = "service of the system, and line of yours that keeps it busy",
             .merge = MERGE_STACKS, .order = {COLUMN(CpuSiteRow, cpu_pct)}, .top = 6);

typedef struct {
    Site site;
    const char *service;
    double cpu_s;
} Line;

static void gather_lines(Grouping *lines, const View *view)
{
    g_autofree double *location_s = g_new0(double, view->profile->locations->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        if (view->stack_s[stack] > 0)
            location_s[view_own_line(view, stack) - AT(Location, view->profile->locations, 0)] +=
                view->stack_s[stack];
    for (unsigned i = 0; i < view->profile->locations->len; i++) {
        const Location *location = AT(Location, view->profile->locations, i);
        if (location_s[i] == 0)
            continue;
        uint64_t place =
            location->file ? location->line : location->address / view->options.block_bytes;
        Line *line = GROUPING_ROW(Line, lines, "%u %p %" PRIu64, location->function,
                                  (const void *)location->file, place);
        line->site.user = location;
        line->cpu_s += location_s[i];
    }
}

static void add_lines(Report *report)
{
    const View *view = report->view;
    g_auto(Grouping) lines = grouping_new(sizeof(Line));
    gather_lines(&lines, view);
    Table *table = report_add(report, &lines_table);
    FOR_EACH (Line, line, lines.rows) {
        const Location *location = line->site.user;
        uint64_t block = location->address - location->address % view->options.block_bytes;
        ADD_ROW(LineRow, table, AT_LOCATION(view, location),
                .block = location->file || view_is_script(view, location->function)
                             ? NULL
                             : report_printf(report, "0x%" PRIx64, block),
                .cpu_pct = percent(line->cpu_s, view->cpu_s),
                .module = view_module_name(view, location),
                .system = view->is_system[view_function(view, location)->module]);
    }
    table_finish(table);
}

static void add_cpu_sites(Report *report)
{
    const View *view = report->view;
    g_auto(Grouping) sites = grouping_new(sizeof(Line));
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        Site site = view->stack_s[stack] > 0 ? view_site(view, stack) : (Site){0};
        if (!site.service || openmp_is_waiting(view->profile, stack))
            continue;
        const Location *user = site.user ?: &(Location){0};
        const char *service = view_cpu_service(view, stack, site);
        Line *line = GROUPING_ROW(Line, &sites, "%u %p %u %s", user->function,
                                  (const void *)user->file, user->line, service);
        *line = (Line){site, service, line->cpu_s + view->stack_s[stack]};
    }
    Table *table = report_add(report, &cpu_sites_table);
    FOR_EACH (Line, line, sites.rows)
        ADD_ROW(CpuSiteRow, table, .service = line->service, AT_LOCATION(view, line->site.user),
                .cpu_pct = percent(line->cpu_s, view->cpu_s), .cpu_s = line->cpu_s);
    table_finish(table);
    if (view->samples && view->unsampled_s > view->cpu_s / 20)
        table_note(table, "Another %.1f%% is in the kernel, which only root may sample.",
                   percent(view->unsampled_s, view->cpu_s));
}

static void fill(Report *report)
{
    add_lines(report);
    add_cpu_sites(report);
}

const Analysis lines_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&lines_table, &cpu_sites_table)};
