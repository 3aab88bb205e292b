#include "tools/render/text/page.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/job/tables.h"
#include "tools/report/quantity_text.h"

#include <math.h>

static void free_block(gpointer data)
{
    Block *block = data;
    g_free(block->text);
    if (block->kind == BLOCK_GRID) {
        FOR_EACH (GridColumn, column, block->columns)
            g_free(column->heading);
        g_array_unref(block->columns);
        g_ptr_array_unref(block->cells);
    }
    g_free(block);
}

void page_say(GPtrArray *page, BlockKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(page,
                    g_memdup2(&(Block){.kind = kind, .text = printable(text)}, sizeof(Block)));
}

Block *page_add_grid(GPtrArray *page)
{
    Block grid = {BLOCK_GRID, NULL, ARRAY_OF(GridColumn), g_ptr_array_new_with_free_func(g_free),
                  false};
    g_ptr_array_add(page, g_memdup2(&grid, sizeof grid));
    return page->pdata[page->len - 1];
}

void grid_add_column(Block *grid, const char *heading, bool right, unsigned flags)
{
    GridColumn column = {printable(heading), right, flags};
    g_array_append_val(grid->columns, column);
}

void grid_add(Block *grid, const char *text)
{
    g_ptr_array_add(grid->cells, printable(text ?: ""));
}

void grid_take(Block *grid, char *text)
{
    grid_add(grid, text);
    g_free(text);
}

void page_add_machine(GPtrArray *page, const Machine *machine)
{
    /* A perf.data file that is cut short does not say. */
    if (*machine->host || *machine->kernel)
        page_say(page, BLOCK_NOTE, "%s: %s, %u CPUs, Linux %s", machine->host, machine->cpu_name,
                 machine->online->len, machine->kernel);
}

static void add_task(GPtrArray *page, const Report *report, bool is_brief)
{
    static const char *const endings[] = {
        "exited",    "time was up", "the size limit was reached", "ended by a signal",
        "cut short", NULL};
    const Recording *recording = report->recording;
    g_autofree char *command = command_text(recording->command);
    page_say(page, BLOCK_HEADING, "%s",
             recording->target_kind == TARGET_COMMAND ? command : recording->target);

    const char *simulated = recording->plan->simulated;
    double mean = 0, squares = 0;
    unsigned runs = recording->runs->len;
    FOR_EACH (Run, run, recording->runs)
        mean += (double)run->elapsed_ns / runs;
    FOR_EACH (Run, run, recording->runs)
        squares += pow((double)run->elapsed_ns - mean, 2);
    g_autofree char *elapsed = quantity_with_unit(mean, "ns");
    g_autoptr(GString) line = g_string_new(simulated  ? "simulated"
                                           : mean > 0 ? elapsed
                                                      : "length unknown");
    if (runs > 1 && !simulated)
        g_string_append_printf(line, " +-%.1f%% (mean and standard deviation of %u runs)",
                               100 * sqrt(squares / (runs - 1)) / mean, runs);
    if (endings[recording->end_cause])
        g_string_append_printf(line, "; %s", endings[recording->end_cause]);
    if (recording->exit_status >= 0)
        g_string_append_printf(line, ", status %d", recording->exit_status);
    if (recording->rank >= 0)
        g_string_append_printf(line, "; rank %d", recording->rank);
    page_say(page, BLOCK_LINE, "%s", line->str);
    if (!is_brief)
        page_add_machine(page, recording->machine);
    if (simulated)
        page_say(page, BLOCK_NOTE, "simulated CPU (%s): %s",
                 recording->plan->cpu_model ?: "like this one", simulated);
    if (recording->profile && !is_brief) {
        g_autofree char *options = command_text(recording->invocation);
        page_say(page, BLOCK_NOTE, "perfset %s", options);
    }
    /* A job's own warning names the ranks. */
    if (recording->end_cause == END_CUT_SHORT && !report_find(report, &nodes_table))
        page_say(page, BLOCK_WARNING,
                 "warning: the recording was cut short; this is what had been written by then");
    if (recording->failure)
        page_say(page, BLOCK_WARNING, "failure: %s", recording->failure);
}

static void add_findings(GPtrArray *page, const GArray *findings)
{
    if (findings->len)
        page_say(page, BLOCK_HEADING, "Findings");
    for (unsigned i = 0; i < findings->len; i++) {
        const Finding *finding = AT(Finding, findings, i);
        page_say(page, finding->is_note ? BLOCK_LINE : BLOCK_WARNING, "%u. %s", i + 1,
                 finding->text);
        if (*finding->advice)
            page_say(page, BLOCK_ADVICE, "%s", finding->advice);
    }
}

static void add_run(GPtrArray *page, const Report *report, bool is_brief)
{
    const Recording *recording = report->recording;
    if (experiment_terms(&recording->experiment))
        page_add_experiment(page, recording);
    else
        add_task(page, report, is_brief);
    FOR_EACH_PTR (char, warning, recording->warnings)
        page_say(page, BLOCK_WARNING, "warning: %s", warning);
}

static void add_table(GPtrArray *page, const Canvas *canvas, const Table *table)
{
    if (table->shape == SHAPE_METRICS)
        page_add_metrics(page, canvas, table);
    else if (table->shape == SHAPE_EXPERIMENT)
        page_add_experiment_table(page, canvas, table);
    else
        page_add_table(page, canvas, table);
}

GPtrArray *page_new(const Canvas *canvas, const Report *report)
{
    GPtrArray *page = g_ptr_array_new_with_free_func(free_block);
    bool is_brief = report->path && !canvas->views && report->recording->profile &&
                    !report_find(report, &nodes_table);
    if (is_brief && canvas->file == stderr && report->recording->rank >= 0 &&
        report->recording->job_size != 1) {
        page_add_rank(page, report);
        return page;
    }
    if (report->recording)
        add_run(page, report, is_brief);
    FOR_EACH_PTR (Table, table, report->tables)
        if (canvas_wants(canvas, table, table->in_summary) &&
            !(is_brief && page_add_briefly(page, canvas, report, table)))
            add_table(page, canvas, table);
    if (canvas_wants(canvas, &(Table){.name = "findings"}, true))
        add_findings(page, report->findings);
    if (report->path && !canvas->views) {
        g_autofree char *command = command_text((char *[]){(char *)report->path, NULL});
        page_say(page, BLOCK_HEADING, "For the whole report: perfset report %s", command);
    }
    return page;
}

GPtrArray *page_of_interval(const Canvas *canvas, const Report *report)
{
    GPtrArray *page = g_ptr_array_new_with_free_func(free_block);
    page_add_metrics(page, canvas, report_find(report, &intervals_table));
    return page;
}
