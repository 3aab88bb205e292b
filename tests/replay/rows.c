/* The machine, the run, and any stored row, by the columns of docs/recording-format.md. */
#include "tests/replay/scene.h"

#include "events/base/each.h"
#include "events/base/idlist.h"

/* A `set`, which waits until its row is complete. */
typedef struct {
    Line line;
    TableId table;
    unsigned row;
} Amendment;

static GArray *amendments;

static const char *const *names_for(TableId table, const char *column)
{
    static const char *const qualities[] = {"exact",     "scaled",      "estimated",
                                            "simulated", "unavailable", NULL};
    static const char *const code_kinds[] = {"file",    "vdso",   "jit", "kernel",
                                             "unknown", "script", NULL};
    static const struct {
        TableId table; /* TABLE_COUNT: any */
        const char *column;
        const char *const *names;
    } known[] = {
        {TABLE_COUNT, "quality", qualities},        {TABLE_COUNT, "level", level_names},
        {TABLE_COUNT, "policy", policy_names},      {TABLE_COUNT, "spread", spreading_names},
        {TABLE_TASK, "end_cause", end_cause_names}, {TABLE_PAGES, "kind", area_kind_names},
        {TABLE_MODULES, "kind", code_kinds},        {TABLE_RESOURCES, "kind", resource_kind_names}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if ((known[i].table == table || known[i].table == TABLE_COUNT) &&
            g_str_has_suffix(column, known[i].column))
            return known[i].names;
    return (const char *const *)&qualities[G_N_ELEMENTS(qualities) - 1];
}

static void set_member(Line *line, TableId table, const Field *field, const char *text, void *at)
{
    switch (field->type) {
    case FIELD_U64:
        *(uint64_t *)at = number_in(line, text);
        break;
    case FIELD_BOOL:
        *(bool *)at = number_in(line, text);
        break;
    case FIELD_DOUBLE:
        *(double *)at = g_str_has_suffix(text, "s") ? (double)number_in(line, text)
                                                    : g_ascii_strtod(text, NULL);
        break;
    case FIELD_TEXT:
    case FIELD_OPTIONAL_TEXT:
        *(const char **)at = text;
        break;
    case FIELD_NAME:
        g_strlcpy(at, text, 16);
        break;
    case FIELD_IDLIST:
        if (!(*(GArray **)at = idlist_parse(text, NULL)))
            line_fail(line, "'%s' is no list of CPUs", text);
        g_ptr_array_add(scene.kept, *(GArray **)at);
        break;
    case FIELD_CAUSE:
        *(const Reason **)at = reason_new(line_text(line, field[1].name, NULL), "%s", text);
        break;
    default:
        *(int *)at =
            (field->type == FIELD_ENUM || field->type == FIELD_QUALITY) && g_ascii_isalpha(*text)
                ? (int)choice_in(line, text, names_for(table, field->name), field->limit)
                : (int)number_in(line, text);
    }
}

void line_fill(Line *line, TableId table, void *row)
{
    for (const Field *field = schemas[table].fields; field->name; field++) {
        const char *text = field->type == FIELD_REMEDY ? NULL : line_text(line, field->name, NULL);
        if (text)
            set_member(line, table, field, text, (char *)row + field->offset);
    }
}

static TableId table_of(Line *line)
{
    const char *name = line_word(line, "a table");
    for (TableId table = 0; table < TABLE_COUNT; table++)
        if (g_str_equal(schemas[table].name, name) &&
            (table == TABLE_TASK || schema_array(scene.recording, table)))
            return table;
    line_fail(line, "'%s' is no table that a script can write by rows", name);
}

STATEMENT(row)
{
    TableId table = table_of(line);
    GArray *rows = schema_array(scene.recording, table);
    if (!rows)
        line_fail(line, "use 'set task'");
    g_array_set_size(rows, rows->len + 1);
    char *row = rows->data + (rows->len - 1) * schemas[table].row_size;
    for (const Field *field = schemas[table].fields; field->name; field++)
        if (field->type == FIELD_TEXT)
            *(const char **)(void *)(row + field->offset) = "";
    line_fill(line, table, row);
}

STATEMENT(set)
{
    TableId table = table_of(line);
    const GArray *rows = schema_array(scene.recording, table);
    Amendment amendment = {.table = table,
                           .row = line_number(line, "id", rows ? (int)rows->len - 1 : 0)};
    amendment.line = (Line){line->number, g_ptr_array_copy(line->words, NULL, NULL)};
    g_ptr_array_set_size(line->words, 0);
    amendments = amendments ?: ARRAY_OF(Amendment);
    g_array_append_val(amendments, amendment);
}

/* With `task`, only that table; else all the others. */
static void amend(TaskRow *task)
{
    for (unsigned i = 0; amendments && i < amendments->len; i++) {
        Amendment *amendment = AT(Amendment, amendments, i);
        TableId table = amendment->table;
        if ((table == TABLE_TASK) != (task != NULL))
            continue;
        const GArray *rows = schema_array(scene.recording, table);
        if (rows && amendment->row >= rows->len)
            line_fail(&amendment->line, "there is no such row");
        line_fill(&amendment->line, table,
                  rows ? rows->data + amendment->row * schemas[table].row_size : (void *)task);
        line_check_used(&amendment->line);
    }
}

ENDING(40, amend_rows)
{
    amend(NULL);
}

void task_amend(TaskRow *task)
{
    amend(task);
}

STATEMENT(sampling)
{
    line_fill(line, TABLE_SAMPLING, &scene.batch.sampling);
    if (!scene.batch.sampling.frequency)
        line_fail(line, "the frequency must be more than 0");
}

STATEMENT(command)
{
    g_strfreev(scene.recording->command);
    g_ptr_array_add(line->words, NULL);
    scene.recording->command = g_strdupv((char **)line->words->pdata);
    g_ptr_array_set_size(line->words, 0);
}

STATEMENT(warn)
{
    recording_warn(scene.recording, "%s", line_word(line, "a text"));
}

void machine_describe(Line *line)
{
    Recording *recording = scene.recording;
    Machine *machine = recording->machine;
    int cpus = (int)line_number(line, "cpus", 8), nodes = (int)line_number(line, "nodes", 0);
    machine->host = line_text(line, "host", "replay");
    machine->kernel = line_text(line, "kernel", "6.1.0");
    machine->cpu_name = line_text(line, "cpu_name", "a scripted CPU");
    machine->cache_line = line_number(line, "cache_line", 64);
    machine->threads_per_core = line_number(line, "threads_per_core", 1);
    if (cpus < 1 || !machine->threads_per_core)
        line_fail(line, "a machine needs a CPU");
    GArray *lists[] = {machine->online, machine->allowed, recording->cpus};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_array_set_size(lists[i], 0);
        for (int cpu = 0; cpu < cpus; cpu++)
            idlist_add(lists[i], cpu);
    }
    g_array_set_size(machine->places, 0);
    for (int cpu = 0; cpu < cpus; cpu++) {
        int node = cpu * nodes / cpus;
        CpuPlace place = {{[LEVEL_PACKAGE] = node,
                           [LEVEL_NUMA] = node,
                           [LEVEL_L3] = node,
                           [LEVEL_CORE] = cpu / (int)machine->threads_per_core,
                           [LEVEL_CPU] = cpu}};
        g_array_append_val(machine->places, place);
    }
    for (MemoryNode node = {0, 16ULL << 30}; node.node < nodes; node.node++)
        g_array_append_val(recording->locality.nodes, node);
}

STATEMENT(machine)
{
    machine_describe(line);
}
