/* What `record` prints at once: about a screen that leads to the findings, or a line for a rank. */
#include "tools/render/text/page.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/profile/procedures.h"
#include "tools/analyse/profile/summary.h"
#include "tools/analyse/profile/waits.h"
#include "tools/analyse/simulated/tables.h"
#include "tools/report/quantity_text.h"

#include <math.h>

enum { MOST_ROWS = 5, LEAST_PCT = 1 };

static void append_figure(GString *text, const char *title, double value, const char *unit,
                          const char *quality)
{
    g_autofree char *amount = quantity_with_unit(value, unit);
    if (!isnan(value))
        g_string_append_printf(text, "%s%s %s%s", text->len ? "; " : "", title,
                               g_str_equal(quality, "exact") ? "" : "~", amount);
}

static void add_sampling(GPtrArray *page, const Table *table)
{
    const SummaryRow *row = ROW(SummaryRow, table, 0);
    g_autofree char *samples = quantity_number(row->samples);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%s samples%s", samples, row->kernel_sampled ? "" : " of user mode");
    if (row->samples > 0)
        g_string_append_printf(text, ", shares +-%.1f%%", row->cpu_margin_pct);
    append_figure(text, "nothing ran for", row->wait_s, "s", row->quality);
    page_say(page, BLOCK_LINE, "%s", text->str);
    FOR_EACH_PTR (char, note, table->notes)
        page_say(page, BLOCK_NOTE, "%s", note);
}

/* Sets that were asked for, and breakdowns, get their tables. */
static bool is_plain_overview(const Table *metrics)
{
    FOR_EACH_ROW (MetricRow, row, metrics)
        if (!g_str_equal(row->set, "overview") || !g_str_equal(row->scope, "total"))
            return false;
    return true;
}

/* What the plan already lacked, every such run will lack. The rest can wait for the report. */
static bool was_foreseen(const Plan *plan, const char *cause)
{
    FOR_EACH_PTR (const Reason, reason, plan->reasons)
        if (g_strcmp0(reason->cause, cause) == 0)
            return true;
    return false;
}

/* Once, at the first metric that lacks a value for this reason. */
static void note_lack(GPtrArray *page, const Table *metrics, const MetricRow *first)
{
    unsigned others = 0;
    FOR_EACH_ROW (MetricRow, row, metrics) {
        if (row == first || !isnan(row->value) || g_strcmp0(row->reason, first->reason) != 0)
            continue;
        if (row < first)
            return;
        others++;
    }
    g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : g_strdup("");
    page_say(page, BLOCK_NOTE, "Not counted (%s%s): %s.", first->title, more, first->reason);
}

static void add_overview(GPtrArray *page, const Plan *plan, const Table *metrics)
{
    g_autoptr(GString) text = g_string_new("");
    FOR_EACH_ROW (MetricRow, row, metrics) {
        append_figure(text, row->title, row->value, row->unit, row->quality);
        if (!isnan(row->value) && row->note)
            g_string_append(text, " in user mode");
    }
    if (text->len)
        page_say(page, BLOCK_LINE, "%s", text->str);
    FOR_EACH_ROW (MetricRow, row, metrics)
        if (isnan(row->value) && was_foreseen(plan, row->reason))
            note_lack(page, metrics, row);
}

/* Up to the last of the first few rows that has a share worth telling. */
static unsigned leading_rows(const Table *table)
{
    unsigned rows = 0;
    for (unsigned row = 0; row < MIN(table_rows(table), MOST_ROWS); row++)
        if (page_share_of(table, row) >= LEAST_PCT &&
            (table->type != &wait_sites_table || ROW(WaitSiteRow, table, row)->matters))
            rows = row + 1;
    return rows;
}

bool page_add_briefly(GPtrArray *page, const Canvas *canvas, const Report *report,
                      const Table *table)
{
    if (table->type == &summary_table) {
        add_sampling(page, table);
    } else if (table->type == &metrics_table && is_plain_overview(table)) {
        add_overview(page, report->recording->plan, table);
    } else if (table->type == &procedures_table || table->type == &wait_sites_table ||
               table->type == &costly_functions_table || table->type == &objects_table) {
        unsigned rows = leading_rows(table);
        /* Where the time is spread thinly, the first row still says so. */
        if (table->type != &wait_sites_table && page_share_of(table, 0) >= 0.05)
            rows = MAX(rows, 1);
        if (rows) {
            page_say(page, BLOCK_HEADING, "%s", table->title);
            page_add_rows(page, canvas, table, rows);
        }
    } else {
        return false;
    }
    return true;
}

void page_add_rank(GPtrArray *page, const Report *report)
{
    const Recording *recording = report->recording;
    const SummaryRow *summary = summary_of(report);
    const ProcedureRow *top = ROW(ProcedureRow, report_find(report, &procedures_table), 0);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "perfset: rank %d wrote %s", recording->rank, report->path);
    if (recording->exit_status > 0)
        g_string_append_printf(text, "; status %d", recording->exit_status);
    if (summary) {
        append_figure(text, "run", summary->run_s, "s", "exact");
        append_figure(text, "CPU time", summary->cpu_s, "s", summary->cpu_quality);
    }
    if (top && top->self_pct >= LEAST_PCT && summary && summary->cpu_valid)
        g_string_append_printf(text, ", %.0f%% in %s", top->self_pct, top->function);
    if (recording->rank == 0)
        g_string_append(text, "; 'perfset merge' joins the ranks");
    FOR_EACH_PTR (char, warning, recording->warnings)
        g_string_append_printf(text, "; warning: %s", warning);
    if (recording->failure)
        g_string_append_printf(text, "; failure: %s", recording->failure);
    page_say(page, BLOCK_WHOLE, "%s", text->str);
}
