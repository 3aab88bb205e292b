/* manual tables|findings: prints that page of docs/ from the declarations, and refuses one that is
 * incomplete. */
#include "events/base/each.h"
#include "tools/analyse/findings/diagnosis.h"
#include "tools/cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A table or a rule goes under the first command that has it. */
static const struct {
    const Command *command;
    const char *heading;
} chapters[] = {{&stat_command, "stat and record"},
                {&record_command, "record"},
                {&annotate_command, "annotate"},
                {&merge_command, "merge"},
                {&report_command, "report on perf.data"},
                {&compare_command, "compare and numa"},
                {&list_command, "list"},
                {&show_command, "show"},
                {&topo_command, "topo"},
                {&probe_command, "probe"},
                {&import_command, "import"},
                {&doctor_command, "doctor"},
                {&verify_command, "verify"}};

static const char TABLES_OPENING[] =
    "# Tables\n\n"
    "`--view TABLE,...` shows these tables in full, and JSON has all that a run gives. Each is "
    "listed under the\n"
    "command that measures it; `perfset report` gives the same from a recording. "
    "[output.md](output.md) has the formats.\n\n"
    "What was not measured is null, and never 0. A percent is from 0 to 100, and is of the CPU "
    "time of all threads unless\n"
    "its column says otherwise. Text and Markdown leave out a column that is marked as detail.\n\n"
    "Records are lost when the kernel's ring overflows. A loss is grave if the times that are left "
    "contradict the counters.\n\n"
    "`make declared-pages` writes this page from the tables' declarations.\n";

static const char FINDINGS_OPENING[] =
    "# Findings\n\n"
    "A finding has a `kind`, a `text`, `advice`, and the `table` that holds its evidence: see "
    "[output.md](output.md#json).\n"
    "A note says where to look, not that anything is wrong. A kind that is listed twice has two "
    "causes, and the advice in\n"
    "a report may be more exact than that here.\n\n"
    "The search for sharing is reported first, and then any doubt about the whole profile. The "
    "findings about a profile's\n"
    "time follow, in order of the [time at stake](waits.md#time-at-stake), with notes last. Each "
    "of those needs %g%% of\n"
    "the run and %g ms at stake, and a file gets only the first that fits it. All other findings "
    "come after them.\n\n"
    "`make declared-pages` writes this page from the rules' declarations.\n";

static void demand(bool holds, const char *name, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", name, what);
    exit(1);
}

static bool has_column(const Table *table, const char *name)
{
    return table && table_column(table, name) >= 0;
}

static void check_column(const Table *table, const ColumnInfo *column)
{
    const char *name = column->name;
    demand(g_str_has_suffix(column->help, ".") && !strchr(column->help, '|'), name,
           "its help is a sentence, without a |");
    demand((g_str_has_suffix(name, "_s") && !g_str_has_suffix(name, "_per_s")) ==
               (column->type == TYPE_SECONDS),
           name, "seconds, and only seconds, end in _s");
    demand(g_str_has_suffix(name, "_pct") == (column->type == TYPE_PERCENT), name,
           "a percent, and only a percent, ends in _pct");
    demand(!(column->flags & COLUMN_TIMED) || table->type->on_loss == ON_LOSS_MARKED, name,
           "COLUMN_TIMED takes ON_LOSS_MARKED");
    demand(!(column->flags & COLUMN_TREE) || has_column(table, "depth"), name,
           "COLUMN_TREE takes a depth");
    demand(!(column->flags & COLUMN_IN_UNIT) || has_column(table, "unit"), name,
           "COLUMN_IN_UNIT takes a unit");
}

/* "`a`, `b` and `c`": its columns that have one of the flags, or with 0 any, and that `other`
 * lacks. */
static char *list_columns(const Table *table, unsigned flags, const Table *other)
{
    GString *list = g_string_new("");
    size_t last = 0;
    FOR_EACH (ColumnInfo, column, table->infos) {
        if ((flags && !(column->flags & flags)) || has_column(other, column->name))
            continue;
        last = list->len;
        g_string_append_printf(list, "%s`%s`", last ? ", " : "", column->name);
    }
    if (last)
        g_string_insert(g_string_erase(list, last, 1), last, " and");
    return g_string_free(list, FALSE);
}

static void print_nature(const Table *table)
{
    static const char *const bases[] = {[BASIS_SAMPLES] = "samples",
                                        [BASIS_SWITCHES] = "context switches and looks at threads",
                                        [BASIS_COUNTS] = "counters",
                                        [BASIS_REGIONS] = "the program's marks",
                                        [BASIS_PROC] = "`/proc`",
                                        [BASIS_RUNS] = "the runs",
                                        [BASIS_RANKS] = "the ranks' own reports",
                                        [BASIS_MACHINE] = NULL};
    const TableType *type = table->type;
    g_autofree char *timed = list_columns(table, COLUMN_TIMED, NULL);
    g_autofree char *keys = list_columns(table, COLUMN_KEY, NULL);
    demand((*keys != 0) == (type->merge == MERGE_SUM), type->name,
           "MERGE_SUM and COLUMN_KEY go together");
    if (bases[type->basis])
        printf("It comes from %s.", bases[type->basis]);
    if (type->on_loss == ON_LOSS_MARKED)
        printf(" After a loss its figures are estimates%s%s%s.",
               *timed ? ", and a grave loss makes " : "", timed, *timed ? " null" : "");
    else if (type->on_loss == ON_LOSS_QUALIFIED)
        printf(" After a loss it says itself what still holds.");
    else if (type->on_loss == ON_LOSS_THINNER)
        printf("%sIt lacks what was in lost records.", bases[type->basis] ? " " : "");
    if (type->merge == MERGE_STACKS || type->merge == MERGE_TOTALS)
        printf(" A merged report has it for all ranks together.");
    else if (type->merge == MERGE_SUM)
        printf(" A merged report adds up the ranks' rows by %s.", keys);
    else if (type->merge == MERGE_SPREAD)
        printf(" A merged report has its spread over the ranks.");
    if (bases[type->basis] || type->on_loss != ON_LOSS_UNAFFECTED)
        putchar('\n');
}

/* Columns that `sibling` has had printed are only referred to. */
static void print_table(const Table *table, const Table *sibling)
{
    static const char *const types[] = {"text",    "true or false", "id",    "count", "number",
                                        "seconds", "percent",       "bytes", "value"};
    const TableType *type = table->type;
    demand(type->title && type->row, type->name, "it has a title, and says what a row is");
    printf("\n### `%s`\n\n%s %s.%s%s%s\n", type->name,
           type->shape == SHAPE_RECORD ? "One row for the" : "A row for each", type->row,
           type->help ? " " : "", type->help ?: "", type->for_people ? " JSON leaves it out." : "");
    print_nature(table);
    if (sibling) {
        g_autofree char *lacks = list_columns(sibling, 0, table);
        g_autofree char *adds = list_columns(table, 0, sibling);
        printf("\nIt has the columns of `%s`%s%s%s\n", sibling->name, *lacks ? " without " : "",
               lacks, *adds ? ", and before them:" : ".");
    }
    bool first = true;
    FOR_EACH (ColumnInfo, column, table->infos) {
        check_column(table, column);
        if (has_column(sibling, column->name))
            continue;
        printf("%s| `%s` | %s | %s%s |\n",
               first ? "\n| Column | Meaning | Type |\n|---|---|---|\n" : "", column->name,
               column->help, types[column->type], column->flags & COLUMN_DETAIL ? "; detail" : "");
        first = false;
    }
    if (type->more)
        printf("\nFurther columns: %s\n", type->more);
}

static void print_tables(const Command *command, const char *heading, Report *printed)
{
    g_autoptr(GPtrArray) types = command_table_types(command);
    printf("\n## %s\n", heading);
    FOR_EACH_PTR (const TableType, type, types) {
        if (report_find(printed, type))
            continue;
        const Table *sibling = NULL;
        FOR_EACH_PTR (Table, other, printed->tables)
            if (!sibling && g_str_equal(other->type->row_type()->name, type->row_type()->name))
                sibling = other;
        demand(!sibling || sibling->type->row_type()->size == type->row_type()->size, type->name,
               "its type of row has a name of its own");
        print_table(report_add(printed, type), sibling);
    }
}

static void print_rule(const FindingRule *rule)
{
    demand(rule->kind && rule->when && rule->advice && rule->table, rule->kind ?: "a rule",
           "it has a kind, a condition, advice and a table");
    g_auto(GStrv) parts = g_strsplit(rule->when, "{}", -1);
    size_t count = 0;
    while (count < G_N_ELEMENTS(rule->thresholds) && rule->thresholds[count] != 0)
        count++;
    demand(g_strv_length(parts) == count + 1, rule->kind,
           "its condition has a {} for each threshold");
    printf("| `%s`%s | %s", rule->kind, rule->is_note ? " (note)" : "", *parts);
    for (size_t i = 0; i < count; i++)
        printf("%g%s", rule->thresholds[i], parts[i + 1]);
    printf(" | `%s` | %s |\n", rule->table->name, rule->advice);
}

static void print_rules(const Command *command, const char *heading, GHashTable *printed)
{
    g_autoptr(GPtrArray) types = command_table_types(command);
    g_autoptr(GPtrArray) analyses = command_analyses(command);
    unsigned before = g_hash_table_size(printed);
    FOR_EACH_PTR (const Analysis, analysis, analyses) {
        FOR_EACH_LISTED (FindingRule, rule, analysis->rules) {
            if ((rule->table && !g_ptr_array_find(types, rule->table, NULL)) ||
                !g_hash_table_add(printed, (gpointer)rule))
                continue;
            if (g_hash_table_size(printed) == before + 1)
                printf("\n## %s\n\n| Kind | When | Evidence | Advice |\n|---|---|---|---|\n",
                       heading);
            print_rule(rule);
        }
    }
}

int main(int argc, char **argv)
{
    bool tables = argc == 2 && g_str_equal(argv[1], "tables");
    demand(tables || (argc == 2 && g_str_equal(argv[1], "findings")), "usage",
           "manual tables|findings");
    g_autoptr(Report) printed = report_new(NULL);
    g_autoptr(GHashTable) rules = g_hash_table_new(NULL, NULL);
    if (tables)
        fputs(TABLES_OPENING, stdout);
    else
        printf(FINDINGS_OPENING, LEAST_STAKE_PCT, LEAST_STAKE_S * 1000);
    for (size_t i = 0; i < G_N_ELEMENTS(chapters); i++) {
        if (tables)
            print_tables(chapters[i].command, chapters[i].heading, printed);
        else
            print_rules(chapters[i].command, chapters[i].heading, rules);
    }
    return 0;
}
