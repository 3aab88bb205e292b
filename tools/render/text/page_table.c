/* Lays out any table by the names and flags of its columns. */
#include "tools/render/text/page.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_in_seconds(const char *column)
{
    return g_str_has_suffix(column, "_s") && !g_str_has_suffix(column, "_per_s");
}

static char *cell_for_people(const Column *column, Cell cell)
{
    if (cell.kind == CELL_TEXT)
        return column->flags & COLUMN_PATH ? g_path_get_basename(cell.text) : g_strdup(cell.text);
    if (cell.kind == CELL_BOOL)
        return g_strdup(cell.truth ? "yes" : "no");
    if (cell.kind == CELL_NULL)
        return g_strdup(
            column->flags & (COLUMN_PROSE | COLUMN_NAME | COLUMN_PATH | COLUMN_ID) ? "" : "-");
    if (column->flags & COLUMN_ID && !(column->flags & COLUMN_BYTES))
        return g_strdup_printf("%" PRId64, cell.integer);
    double number = cell.kind == CELL_INTEGER ? (double)cell.integer : cell.number;
    if (g_str_has_suffix(column->name, "_pct"))
        return g_strdup_printf("%.1f%%", number);
    if (is_in_seconds(column->name))
        return column->flags & COLUMN_FINE ? quantity_with_unit(number, "s")
                                           : g_strdup_printf("%.3f s", number);
    return quantity_with_unit(number, column->flags & COLUMN_BYTES ? "B" : "");
}

static char *heading_of(const Table *table, unsigned index)
{
    const Column *column = AT(Column, table->columns, index);
    if (index < table->infos->len &&
        AT(ColumnInfo, table->infos, index)->id == table->type->heading.column)
        return g_strdup(table->type->heading.text);
    char *heading = g_strdup(column->name);
    bool has_unit = is_in_seconds(heading) || g_str_has_suffix(heading, "_pct") ||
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
        if (table_cell(table, row, column).kind != CELL_NULL)
            return table_cell(table, row, column).kind;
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

/* The cell that COLUMN_IN_UNIT or COLUMN_TREE refers to. */
static Cell companion(const Table *table, unsigned row, const char *column)
{
    return table_cell(table, row, table_column(table, column));
}

static void add_cell(Block *grid, const Canvas *canvas, const Table *table, unsigned row,
                     unsigned index)
{
    enum { BAR_WIDTH = 10, DEEPEST = 40 };
    const Column *column = AT(Column, table->columns, index);
    Cell cell = table_cell(table, row, index);
    g_autofree char *text =
        column->flags & COLUMN_IN_UNIT && cell.kind == CELL_NUMBER
            ? quantity_with_unit(cell.number, companion(table, row, "unit").text)
            : cell_for_people(column, cell);
    if (column->flags & COLUMN_STRIP)
        thin_out(text, canvas->width);
    unsigned depth =
        column->flags & COLUMN_TREE ? (unsigned)companion(table, row, "depth").number : 0;
    grid_take(grid, g_strdup_printf("%*s%s", 2 * MIN(depth, DEEPEST), "", text));
    if (column->flags & COLUMN_BAR) {
        double share = cell.kind == CELL_NUMBER ? CLAMP(cell.number, 0, 100) : 0;
        grid_take(grid, g_strnfill(lround(share * BAR_WIDTH / 100), '#'));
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
        g_autofree char *heading = heading_of(table, i);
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

void page_add_rows(GPtrArray *page, const Canvas *canvas, const Table *table, unsigned rows)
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
        grid_take(grid, heading_of(table, i));
        add_cell(grid, canvas, table, 0, i);
    }
}

double page_share_of(const Table *table, unsigned row)
{
    for (unsigned i = 0; row < table_rows(table) && i < table->columns->len; i++) {
        Cell cell = table_cell(table, row, i);
        if (AT(Column, table->columns, i)->flags & (COLUMN_BAR | COLUMN_OF_RUN))
            return cell.kind == CELL_NUMBER ? cell.number : NAN;
    }
    return NAN;
}

void page_add_table(GPtrArray *page, const Canvas *canvas, const Table *table)
{
    unsigned rows = table_rows(table);
    if (rows == 0 && !canvas->views && table->notes->len == 0)
        return;
    page_say(page, BLOCK_HEADING, "%s", table->title);
    unsigned shown = table->top && !canvas->views ? MIN(rows, table->top) : rows;
    while (!canvas->views && table->top && shown > 1 && page_share_of(table, shown - 1) < 0.05)
        shown--;
    if (rows == 0 && table->notes->len == 0)
        page_say(page, BLOCK_NOTE, "None.");
    else if (rows && table->shape == SHAPE_RECORD)
        add_record(page, canvas, table);
    else if (rows)
        page_add_rows(page, canvas, table, shown);
    if (shown < rows)
        page_say(page, BLOCK_NOTE, "%u more: --view %s", rows - shown, table->name);
    FOR_EACH_PTR (char, note, table->notes)
        page_say(page, BLOCK_NOTE, "%s", note);
}
