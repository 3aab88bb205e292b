#include "tools/render/page.h"

#include "events/model/each.h"
#include "tools/analyse/quantity_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

unsigned text_width(const char *text)
{
    unsigned width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static char *cell_for_people(const Column *column, const Cell *cell)
{
    if (cell->kind == CELL_TEXT)
        return column->flags & COLUMN_PATH ? g_path_get_basename(cell->text) : g_strdup(cell->text);
    if (cell->kind == CELL_BOOL)
        return g_strdup(cell->truth ? "yes" : "no");
    if (cell->kind == CELL_NULL)
        return g_strdup(
            column->flags & (COLUMN_PROSE | COLUMN_NAME | COLUMN_PATH | COLUMN_ID) ? "" : "-");
    if (column->flags & COLUMN_ID && !(column->flags & COLUMN_BYTES))
        return g_strdup_printf("%" PRId64, cell->integer);
    double number = cell->kind == CELL_INTEGER ? (double)cell->integer : cell->number;
    if (g_str_has_suffix(column->name, "_pct"))
        return g_strdup_printf("%.1f%%", number);
    if (g_str_has_suffix(column->name, "_s"))
        return column->flags & COLUMN_FINE ? quantity_with_unit(number, "s")
                                           : g_strdup_printf("%.3f s", number);
    return quantity_with_unit(number, column->flags & COLUMN_BYTES ? "B" : "");
}

static char *heading_of(const Table *table, const Column *column)
{
    char *heading = g_strdup(column->name);
    bool has_unit = g_str_has_suffix(heading, "_s") || g_str_has_suffix(heading, "_pct") ||
                    (column->flags & COLUMN_BYTES && g_str_has_suffix(heading, "_bytes"));
    if (has_unit)
        *strrchr(heading, '_') = '\0';
    g_autofree char *in_seconds = g_strconcat(heading, "_s", NULL);
    int twin = g_str_has_suffix(column->name, "_pct") ? table_column(table, in_seconds) : -1;
    if (twin >= 0 && !(AT(Column, table->columns, twin)->flags & COLUMN_DETAIL))
        g_strlcat(heading, " %", strlen(column->name) + 1);
    return g_strdelimit(heading, "_", ' ');
}

/* CELL_NULL for a column with nothing to show in these rows. */
static CellKind kind_of(const Table *table, unsigned column, unsigned rows)
{
    for (unsigned row = 0;
         row < rows && !(AT(Column, table->columns, column)->flags & COLUMN_DETAIL); row++)
        if (table_at(table, row, column)->kind != CELL_NULL)
            return table_at(table, row, column)->kind;
    return CELL_NULL;
}

/* Every second or third character of a strip, where the whole would not fit beside a name. */
static void thin_out(char *strip, unsigned width)
{
    enum { NAME_WIDTH = 20 };
    size_t length = strlen(strip), step = 1, kept = 0;
    while (width && step < 4 && length / step + NAME_WIDTH > width)
        step++;
    for (size_t i = step / 2; i < length; i += step)
        strip[kept++] = strip[i];
    strip[kept] = '\0';
}

static void add_cell(Block *grid, const Canvas *canvas, const Table *table, unsigned row,
                     unsigned index)
{
    enum { BAR_WIDTH = 10, DEEPEST = 40 };
    const Column *column = AT(Column, table->columns, index);
    const Cell *cell = table_at(table, row, index);
    g_autofree char *text = column->flags & COLUMN_IN_UNIT && cell->kind == CELL_NUMBER
                                ? quantity_with_unit(cell->number, table_text(table, row, "unit"))
                                : cell_for_people(column, cell);
    if (column->flags & COLUMN_STRIP)
        thin_out(text, canvas->width);
    unsigned depth = column->flags & COLUMN_TREE ? (unsigned)table_number(table, row, "depth") : 0;
    g_autofree char *indented = g_strdup_printf("%*s%s", 2 * MIN(depth, DEEPEST), "", text);
    grid_add(grid, indented);
    if (column->flags & COLUMN_BAR) {
        double share = cell->kind == CELL_NUMBER ? CLAMP(cell->number, 0, 100) : 0;
        g_autofree char *bar = g_strnfill(lround(share * BAR_WIDTH / 100), '#');
        grid_add(grid, bar);
    }
}

/* With the columns that have one of the flags `only`, unless that is 0, and none of `without`. */
static void add_grid(GPtrArray *page, const Canvas *canvas, const Table *table, unsigned rows,
                     unsigned only, unsigned without)
{
    Block *grid = page_add_grid(page);
    g_autoptr(GArray) shown = ARRAY_OF(unsigned);
    for (unsigned i = 0; i < table->columns->len; i++) {
        const Column *column = AT(Column, table->columns, i);
        CellKind kind = kind_of(table, i, rows);
        if (kind == CELL_NULL || (only && !(column->flags & only)) || column->flags & without)
            continue;
        g_autofree char *heading = heading_of(table, column);
        bool right = kind == CELL_INTEGER || kind == CELL_NUMBER || column->flags & COLUMN_RIGHT;
        grid_add_column(grid, heading, right, column->flags);
        if (column->flags & COLUMN_BAR)
            grid_add_column(grid, "", false, 0);
        g_array_append_val(shown, i);
    }
    for (unsigned row = 0; row < rows; row++)
        FOR_EACH (unsigned, column, shown)
            add_cell(grid, canvas, table, row, *column);
}

static void add_rows(GPtrArray *page, const Canvas *canvas, const Table *table, unsigned rows)
{
    enum { WIDE = 130 };
    bool split = false;
    for (unsigned i = 0; canvas->width && canvas->width < WIDE && i < table->columns->len; i++)
        split |= AT(Column, table->columns, i)->flags & COLUMN_APART &&
                 kind_of(table, i, rows) != CELL_NULL;
    add_grid(page, canvas, table, rows, 0, split ? COLUMN_APART : 0);
    if (split)
        add_grid(page, canvas, table, rows, COLUMN_APART | COLUMN_TREE | COLUMN_ID, 0);
}

static void add_record(GPtrArray *page, const Canvas *canvas, const Table *table)
{
    Block *grid = page_add_grid(page);
    grid->headless = true;
    grid_add_column(grid, "", false, 0);
    grid_add_column(grid, "", true, 0);
    for (unsigned i = 0; i < table->columns->len; i++) {
        if (kind_of(table, i, 1) == CELL_NULL)
            continue;
        g_autofree char *heading = heading_of(table, AT(Column, table->columns, i));
        grid_add(grid, heading);
        add_cell(grid, canvas, table, 0, i);
    }
}

static void add_table(GPtrArray *page, const Canvas *canvas, const Table *table)
{
    unsigned rows = table_rows(table);
    if (table->shape == SHAPE_METRICS) {
        page_add_metrics(page, canvas, table);
        return;
    }
    if (table->shape == SHAPE_EXPERIMENT) {
        page_add_experiment_table(page, canvas, table);
        return;
    }
    if (rows == 0 && !canvas->views && table->notes->len == 0)
        return;
    page_say(page, BLOCK_HEADING, "%s", table->title);
    unsigned shown = table->top && !canvas->views ? MIN(rows, table->top) : rows;
    if (rows == 0 && table->notes->len == 0)
        page_say(page, BLOCK_NOTE, "None.");
    else if (rows && table->shape == SHAPE_RECORD)
        add_record(page, canvas, table);
    else if (rows)
        add_rows(page, canvas, table, shown);
    if (shown < rows)
        page_say(page, BLOCK_NOTE, "%u more: --view %s", rows - shown, table->name);
    FOR_EACH_PTR (char, note, table->notes)
        page_say(page, BLOCK_NOTE, "%s", note);
}

static void add_task(GPtrArray *page, const Report *report)
{
    static const char *const endings[] = {"exited", "time was up", "the size limit was reached",
                                          "ended by a signal", "cut short"};
    const Recording *recording = report->recording;
    const Machine *machine = recording->machine;
    g_autofree char *command = command_text(recording->command);
    page_say(page, BLOCK_HEADING, "%s",
             recording->target_kind == TARGET_COMMAND ? command : recording->target);

    double mean = 0, squares = 0;
    unsigned runs = recording->runs->len;
    FOR_EACH (Run, run, recording->runs)
        mean += (double)run->elapsed_ns / runs;
    FOR_EACH (Run, run, recording->runs)
        squares += pow((double)run->elapsed_ns - mean, 2);
    g_autofree char *elapsed = quantity_with_unit(mean, "ns");
    g_autoptr(GString) line = g_string_new(elapsed);
    if (runs > 1)
        g_string_append_printf(line, " +-%.1f%% (mean and standard deviation of %u runs)",
                               100 * sqrt(squares / (runs - 1)) / mean, runs);
    g_string_append_printf(line, "; %s", endings[recording->end_cause]);
    if (recording->exit_status >= 0)
        g_string_append_printf(line, ", status %d", recording->exit_status);
    if (recording->rank >= 0)
        g_string_append_printf(line, "; rank %d", recording->rank);
    page_say(page, BLOCK_LINE, "%s", line->str);
    page_say(page, BLOCK_NOTE, "%s: %s, %u CPUs, Linux %s", machine->host, machine->cpu_name,
             machine->online->len, machine->kernel);
    if (recording->profile) {
        g_autofree char *options = command_text(recording->invocation);
        page_say(page, BLOCK_NOTE, "perfset %s", options);
    }
    /* A job's own warning names the ranks. */
    if (recording->end_cause == END_CUT_SHORT && !report_table(report, "nodes"))
        page_say(page, BLOCK_WARNING,
                 "warning: the recording was cut short; this is what had been written by then");
    if (recording->failure)
        page_say(page, BLOCK_WARNING, "failure: %s", recording->failure);
    FOR_EACH_PTR (char, warning, recording->warnings)
        page_say(page, BLOCK_WARNING, "warning: %s", warning);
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

GPtrArray *page_new(const Canvas *canvas, const Report *report)
{
    GPtrArray *page = g_ptr_array_new_with_free_func(free_block);
    if (report->recording && experiment_terms(&report->recording->experiment))
        page_add_experiment(page, report->recording);
    else if (report->recording)
        add_task(page, report);
    FOR_EACH_PTR (Table, table, report->tables)
        if (canvas_wants(canvas, table, table->in_summary))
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
    page_add_metrics(page, canvas, report_table(report, "intervals"));
    return page;
}
