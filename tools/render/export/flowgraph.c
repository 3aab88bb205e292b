/* A function's basic blocks as a graph, coloured by their share: DOT, or SVG through Graphviz. */
#include "tools/render/export/export.h"

#include "tools/analyse/profile/annotate.h"

#include <sys/wait.h>
#include <unistd.h>

static void append_quoted(GString *dot, const char *text)
{
    g_autofree char *shown = printable(text);
    for (const char *at = shown; *at; at++) {
        if (*at == '&')
            g_string_append(dot, "&amp;");
        else
            g_string_append_printf(dot, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
}

static void append_block(GString *dot, const BlockRow *block, const Table *assembly, unsigned *row)
{
    int number = (int)block->block;
    g_string_append_printf(dot, "  b%d [fillcolor=\"0.03 %.2f 1\", label=\"block %d: %.1f%%\\l",
                           number, 0.75 * sqrt(block->share_pct / 100), number, block->share_pct);
    for (const InstructionRow *insn;
         (insn = ROW(InstructionRow, assembly, *row)) && insn->block == number; ++*row) {
        g_string_append_printf(dot, "%5.1f%%  ", insn->share_pct);
        append_quoted(dot, insn->text);
        if (insn->line >= 0)
            g_string_append_printf(dot, "  ; line %d", (int)insn->line);
        g_string_append(dot, "\\l");
    }
    g_string_append(dot, "\"];\n");
    if (block->falls_to >= 0)
        g_string_append_printf(dot, "  b%d -> b%d [style=dashed];\n", number, (int)block->falls_to);
    if (block->jumps_to >= 0)
        g_string_append_printf(dot, "  b%d -> b%d;\n", number, (int)block->jumps_to);
}

static char *dot_of(const Report *report, GError **error)
{
    const Table *blocks = report_find(report, &blocks_table),
                *assembly = report_find(report, &assembly_table);
    if (table_rows(blocks) == 0) {
        fail(error, ERROR_INPUT, "there is no flow graph: %s",
             !report_find(report, &source_table) ? "only 'perfset annotate' draws one"
             : !blocks                           ? "a script's function has no machine code"
             : assembly->notes->len              ? (char *)assembly->notes->pdata[0]
                                                 : "the code could not be decoded");
        return NULL;
    }
    GString *dot =
        g_string_new("digraph flow {\n  node [shape=box, style=filled, fontname=monospace];\n");
    unsigned row = 0;
    FOR_EACH_ROW (BlockRow, block, blocks)
        append_block(dot, block, assembly, &row);
    return g_string_free(g_string_append(dot, "}\n"), FALSE);
}

static bool write_dot(Canvas *canvas, const Report *report, GError **error)
{
    g_autofree char *dot = dot_of(report, error);
    if (dot)
        fputs(dot, canvas->file);
    return dot != NULL;
}

static bool write_svg(Canvas *canvas, const Report *report, GError **error)
{
    g_autofree char *dot = dot_of(report, error);
    g_autofree char *program = g_find_program_in_path("dot");
    if (!dot)
        return false;
    if (!program)
        return fail(error, ERROR_UNAVAILABLE,
                    "SVG needs Graphviz's 'dot', which is not installed; install graphviz, or "
                    "write a .dot file");
    FILE *input = tmpfile();
    if (!input)
        return fail_errno(error, "cannot make a temporary file");
    fputs(dot, input);
    rewind(input);
    GPid pid;
    int status = 0;
    bool started = g_spawn_async_with_fds(NULL, (char *[]){program, (char[]){"-Tsvg"}, NULL}, NULL,
                                          G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                          fileno(input), fileno(canvas->file), -1, error);
    fclose(input);
    return started && ((waitpid(pid, &status, 0) == pid && status == 0) ||
                       fail(error, ERROR_SYSTEM, "Graphviz's 'dot' failed"));
}

const Format dot_format = {.name = "dot", .extension = "dot", .write = write_dot};
const Format svg_format = {.name = "svg", .extension = "svg", .write = write_svg};
