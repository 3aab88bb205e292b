#include "tools/render/text/page.h"

#include "events/base/each.h"

#include <string.h>

enum { INDENT = 2, GAP = 2, NARROWEST = 12 };

/* Breaks at spaces, or inside a word that is longer than a line. */
static GPtrArray *wrap(const char *text, unsigned width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    do {
        const char *end = text, *space = NULL;
        for (unsigned used = 0; *end; end = g_utf8_next_char(end)) {
            space = *end == ' ' && end > text ? end : space;
            if ((used += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1) > width && end > text)
                break;
        }
        end = *end && space ? space : end;
        g_ptr_array_add(lines, g_strndup(text, end - text));
        text = end + strspn(end, " ");
    } while (*text);
    return lines;
}

static void put_paragraph(const Canvas *canvas, const Block *block)
{
    static const struct {
        int indent, hang;
        const char *colour;
    } styles[] = {[BLOCK_HEADING] = {0, 2, "1"},          [BLOCK_LINE] = {INDENT, 3, NULL},
                  [BLOCK_NOTE] = {INDENT, 2, "2"},        [BLOCK_WARNING] = {INDENT, 3, "33"},
                  [BLOCK_ADVICE] = {INDENT + 3, 0, NULL}, [BLOCK_WHOLE] = {0, 0, NULL}};
    int indent = *block->text ? styles[block->kind].indent : 0, hang = styles[block->kind].hang;
    const char *colour = canvas->colour ? styles[block->kind].colour : NULL;
    g_autoptr(GPtrArray) lines =
        wrap(block->text, canvas->width && block->kind != BLOCK_WHOLE
                              ? MAX((int)canvas->width - indent - hang, NARROWEST)
                              : G_MAXINT);
    for (unsigned i = 0; i < lines->len; i++) {
        fprintf(canvas->file, "%*s", indent + (i ? hang : 0), "");
        if (colour)
            fprintf(canvas->file, "\033[%sm%s\033[0m\n", colour, (char *)lines->pdata[i]);
        else
            fprintf(canvas->file, "%s\n", (char *)lines->pdata[i]);
    }
}

/* Narrows the widest text column until the grid fits. A number is never cut. */
static unsigned *fit_columns(const Block *grid, unsigned limit)
{
    unsigned count = grid->columns->len, *widths = g_new0(unsigned, count), total = INDENT;
    for (unsigned i = 0; i < count; i++) {
        widths[i] = grid->headless ? 0 : text_width(AT(GridColumn, grid->columns, i)->heading);
        for (unsigned cell = i; cell < grid->cells->len; cell += count) {
            unsigned own = text_width(grid->cells->pdata[cell]);
            widths[i] = MAX(widths[i], own);
        }
        total += MAX(widths[i], 1) + (i ? GAP : 0);
    }
    for (; limit && total > limit; total--) {
        unsigned *widest = NULL;
        for (unsigned i = 0; i < count; i++)
            if (AT(GridColumn, grid->columns, i)->flags &
                    (COLUMN_PROSE | COLUMN_NAME | COLUMN_PATH) &&
                widths[i] > NARROWEST && (!widest || widths[i] > *widest))
                widest = &widths[i];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

/* A path keeps its end, and any other name its start. */
static char *shorten(const char *text, unsigned width)
{
    bool is_path = *text == '/';
    glong length = g_utf8_strlen(text, -1);
    for (glong kept = MIN(length, width);; kept--) {
        g_autofree char *part = is_path ? g_utf8_substring(text, length - kept, length)
                                        : g_utf8_substring(text, 0, kept);
        if (text_width(part) + 2 <= width || kept == 0)
            return g_strconcat(is_path ? ".." : "", part, is_path ? "" : "..", NULL);
    }
}

static GPtrArray *cell_lines(const GridColumn *column, const char *text, unsigned width)
{
    if (text_width(text) > width && column->flags & COLUMN_PROSE)
        return wrap(text, width);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(lines, text_width(text) > width ? shorten(text, width) : g_strdup(text));
    return lines;
}

/* Appends each line of the row's cells to `cells`, with NULL where a cell has fewer lines. */
static void add_row(GPtrArray *cells, const Block *grid, unsigned first, const unsigned *widths)
{
    unsigned count = grid->columns->len, start = cells->len;
    for (unsigned i = 0; i < count; i++) {
        g_autoptr(GPtrArray) lines =
            cell_lines(AT(GridColumn, grid->columns, i), grid->cells->pdata[first + i], widths[i]);
        g_ptr_array_set_size(cells, (int)MAX(cells->len, start + lines->len * count));
        for (unsigned line = 0; line < lines->len; line++)
            cells->pdata[start + line * count + i] = g_steal_pointer(&lines->pdata[line]);
    }
}

static void put_line(const Canvas *canvas, const Block *grid, char **cells, const unsigned *widths,
                     bool dim)
{
    g_autoptr(GString) line = g_string_new("");
    for (unsigned i = 0; i < grid->columns->len; i++) {
        const char *text = cells[i] ?: "";
        int spare = (int)(widths[i] - text_width(text));
        int before = AT(GridColumn, grid->columns, i)->right ? spare : 0;
        g_string_append_printf(line, "%*s%s%*s", before, "", text, spare - before + GAP, "");
    }
    fprintf(canvas->file, "%*s%s%s%s\n", INDENT, "", dim ? "\033[2m" : "", g_strchomp(line->str),
            dim ? "\033[0m" : "");
}

static void put_grid(const Canvas *canvas, const Block *grid)
{
    if (!grid->cells->len)
        return;
    unsigned count = grid->columns->len;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < count && !grid->headless; i++)
        g_ptr_array_add(cells, g_strdup(AT(GridColumn, grid->columns, i)->heading));
    g_autofree unsigned *limits = fit_columns(grid, canvas->width);
    for (unsigned first = 0; first < grid->cells->len; first += count)
        add_row(cells, grid, first, limits);

    /* Wrapped text can leave a column narrower than its limit, and a heading is never cut. */
    g_autofree unsigned *widths = g_new0(unsigned, count);
    for (unsigned cell = 0; cell < cells->len; cell++) {
        unsigned own = text_width(cells->pdata[cell] ?: "");
        widths[cell % count] = MAX(widths[cell % count], MAX(own, 1));
    }
    for (unsigned first = 0; first < cells->len; first += count)
        put_line(canvas, grid, (char **)cells->pdata + first, widths,
                 canvas->colour && !first && !grid->headless);
}

static void put_page(const Canvas *canvas, GPtrArray *page, bool after_other_output)
{
    FOR_EACH_PTR (Block, block, page) {
        if (block->kind == BLOCK_HEADING && (after_other_output || block != page->pdata[0]))
            fputc('\n', canvas->file);
        if (block->kind == BLOCK_GRID)
            put_grid(canvas, block);
        else
            put_paragraph(canvas, block);
    }
    g_ptr_array_unref(page);
}

static void write_interval(Canvas *canvas, const Report *report)
{
    put_page(canvas, page_of_interval(canvas, report), canvas->intervals);
}

static bool write_text(Canvas *canvas, const Report *report, G_GNUC_UNUSED GError **error)
{
    put_page(canvas, page_new(canvas, report), canvas->intervals || canvas->file == stderr);
    return true;
}

const Format text_format = {.name = "text",
                            .extension = "txt",
                            .write_interval = write_interval,
                            .write = write_text,
                            .shows_warnings = true};
