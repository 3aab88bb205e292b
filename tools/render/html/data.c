/* Tables go column by column, which deflates well, and each text is written once. */
#include "tools/render/html/html.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/detail/detail.h"
#include "tools/analyse/profile/procedures.h"
#include "tools/render/json.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_ROWS = 20000 };

typedef struct {
    GString *json;
    GHashTable *index; /* of each text in `texts`, plus one */
    json_t *texts;
} Writer;

static void put(Writer *writer, const char *before, json_t *value)
{
    g_autofree char *text =
        json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_string_append(g_string_append(writer->json, before), text);
    json_decref(value);
}

/* Where the last item of a list left a comma, that is replaced. */
static void put_end(Writer *writer, const char *end)
{
    GString *json = writer->json;
    g_string_append(g_string_truncate(json, json->len - (json->str[json->len - 1] == ',')), end);
}

/* Unlike the terminal's, this keeps the line breaks of prose. */
static json_t *shown_text(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line = printable(raw);
    }
    g_autofree char *joined = g_strjoinv("\n", lines);
    return json_string(joined);
}

static size_t text_index(Writer *writer, const char *text)
{
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->index, text));
    if (!index) {
        json_array_append_new(writer->texts, shown_text(text));
        index = json_array_size(writer->texts);
        g_hash_table_insert(writer->index, (gpointer)text, GSIZE_TO_POINTER(index));
    }
    return index - 1;
}

static void put_cell(Writer *writer, Cell cell)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "null";
    if (cell.kind == CELL_TEXT)
        snprintf(text, sizeof text, "\"%zu\"", text_index(writer, cell.text));
    else if (cell.kind == CELL_INTEGER)
        snprintf(text, sizeof text, "%" PRId64, cell.integer);
    else if (cell.kind == CELL_NUMBER)
        g_ascii_formatd(text, sizeof text, fabs(cell.number) < 1e6 ? "%.9g" : "%.17g", cell.number);
    else if (cell.kind == CELL_BOOL)
        g_strlcpy(text, cell.truth ? "true" : "false", sizeof text);
    g_string_append_c(g_string_append(writer->json, text), ',');
}

static json_t *flag_names(unsigned flags)
{
    static const struct {
        ColumnFlags flag;
        const char *name;
    } known[] = {{COLUMN_DETAIL, "detail"},   {COLUMN_PROSE, "prose"}, {COLUMN_NAME, "name"},
                 {COLUMN_BAR, "bar"},         {COLUMN_TREE, "tree"},   {COLUMN_ID, "id"},
                 {COLUMN_PATH, "path"},       {COLUMN_BYTES, "bytes"}, {COLUMN_STRIP, "strip"},
                 {COLUMN_IN_UNIT, "in_unit"}, {COLUMN_FINE, "fine"},   {COLUMN_RIGHT, "right"}};
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (flags & known[i].flag)
            json_array_append_new(names, json_string(known[i].name));
    return names;
}

static void put_table(Writer *writer, const Table *table, unsigned most_rows, bool with_help)
{
    unsigned rows = MIN(table_rows(table), most_rows);
    json_t *notes = json_array();
    FOR_EACH_PTR (char, note, table->notes)
        json_array_append_new(notes, shown_text(note));
    if (rows < table_rows(table))
        json_array_append_new(notes, json_sprintf("These are the first %u of %u rows. CSV and JSON "
                                                  "have all of them.",
                                                  rows, table_rows(table)));
    put(writer, "{\"name\":", text_json(table->name));
    put(writer, ",\"title\":", shown_text(table->title));
    put(writer, ",\"shape\":",
        json_string(table->shape == SHAPE_METRICS  ? "metrics"
                    : table->shape == SHAPE_RECORD ? "record"
                                                   : "rows"));
    put(writer, ",\"notes\":", notes);
    g_string_append(writer->json, ",\"columns\":[");
    for (unsigned i = 0; i < table->columns->len; i++) {
        put(writer, "{\"name\":", text_json(AT(Column, table->columns, i)->name));
        put(writer, ",\"flags\":", flag_names(AT(Column, table->columns, i)->flags));
        if (with_help && i < table->infos->len)
            g_string_append_printf(writer->json, ",\"help\":\"%zu\"",
                                   text_index(writer, AT(ColumnInfo, table->infos, i)->help));
        g_string_append(writer->json, ",\"cells\":[");
        for (unsigned row = 0; row < rows; row++)
            put_cell(writer, table_cell(table, row, i));
        put_end(writer, "]},");
    }
    put_end(writer, "]},");
}

static void put_whole_tables(Writer *writer, const char *before, const Report *report)
{
    g_string_append(writer->json, before);
    FOR_EACH_PTR (Table, table, report->tables)
        put_table(writer, table, G_MAXUINT, false);
    put_end(writer, "]");
}

static void put_wanted_tables(Writer *writer, const Canvas *canvas, const Report *report)
{
    FOR_EACH_PTR (Table, table, report->tables)
        if (canvas_wants(canvas, table, true))
            put_table(writer, table, MAX_ROWS, true);
}

static void cite_row(json_t *evidence, const Report *report, const void *row, const Summands *of)
{
    const Table *table = row ? report_table_of(report, row) : NULL;
    if (!table)
        return;
    if (!json_object_get(evidence, table->name))
        json_object_set_new(evidence, table->name,
                            json_pack("{s[] ss? ss?}", "rows", "sum", of ? of->column : NULL,
                                      "rest", of ? of->rest : NULL));
    json_t *cited = json_object_get(evidence, table->name);
    /* Rows that are to add up get no others among them. */
    if (of || json_is_null(json_object_get(cited, "sum")))
        json_array_append_new(json_object_get(cited, "rows"),
                              json_integer(table_index_of(table, row)));
}

static json_t *evidence_json(const Report *report, const Finding *finding)
{
    json_t *evidence = json_object();
    for (unsigned i = 0; finding->summands && i < finding->summands->rows->len; i++)
        cite_row(evidence, report, finding->summands->rows->pdata[i], finding->summands);
    for (size_t i = 0; i < G_N_ELEMENTS(finding->evidence); i++)
        cite_row(evidence, report, finding->evidence[i], NULL);
    return evidence;
}

/* What follows a report's tables. */
static void put_findings_and_detail(Writer *writer, const Report *report,
                                    const ReportDetail *detail)
{
    json_t *findings = json_array();
    FOR_EACH (Finding, finding, report->findings) {
        json_t *object = finding_json(finding), *value;
        /* As in the tables, so that a function's name still finds its code. */
        const char *key;
        json_object_foreach(object, key, value) if (json_is_string(value))
            json_object_set_new(object, key, shown_text(json_string_value(value)));
        json_object_set_new(object, "evidence", evidence_json(report, finding));
        json_array_append_new(findings, object);
    }
    put(writer, ",\"findings\":", findings);
    put_whole_tables(writer, ",\"detail\":[", detail->tables);
    g_string_append(writer->json, ",\"annotations\":[");
    FOR_EACH (Annotation, annotation, detail->annotations) {
        put(writer, "{\"function\":", shown_text(annotation->function));
        put(writer, ",\"module\":", shown_text(annotation->module));
        put(writer, ",\"basis\":", json_string(annotation->basis));
        put_whole_tables(writer, ",\"tables\":[", annotation->tables);
        g_string_append(writer->json, "},");
    }
    put_end(writer, "]");
}

static void put_selections(Writer *writer, const Canvas *canvas, const GArray *selections)
{
    g_string_append(writer->json, ",\"selections\":{");
    for (unsigned i = 0; selections && i < selections->len; i++) {
        const Selection *selection = AT(Selection, selections, i);
        put(writer, "", json_string(selection->threads));
        g_string_append(writer->json, ":{\"tables\":[");
        put_wanted_tables(writer, canvas, selection->report);
        put_end(writer, "]");
        put_findings_and_detail(writer, selection->report, &selection->detail);
        g_string_append(writer->json, "},");
    }
    put_end(writer, "}");
}

/* `stat` hands out its intervals as they end, and leaves them out of its report. */
static Report *streamed_intervals(const Report *report)
{
    Report *intervals = report_new(report->recording);
    if (report_find(report, &metrics_table) && !report_find(report, &intervals_table) &&
        report->recording->intervals->len)
        analyse_intervals(intervals, 0);
    return intervals;
}

GString *html_data(const Canvas *canvas, const Report *report)
{
    /* With --view, pictures would give away what was not asked for; `annotate` needs none. */
    bool pictures = canvas_wants(canvas, &(Table){.name = "all"}, true) &&
                    report_find(report, &procedures_table);
    g_auto(ReportDetail) detail = detail_new(report, pictures);
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    Writer writer = {g_string_new("{\"tables\":["), index, json_array()};
    put_wanted_tables(&writer, canvas, report);
    g_autoptr(Report) intervals = streamed_intervals(report);
    put_wanted_tables(&writer, canvas, intervals);
    put_end(&writer, "]");
    put_findings_and_detail(&writer, report, &detail);
    put(&writer, ",\"task\":", report->recording ? task_json(report->recording) : json_null());
    put_selections(&writer, canvas, detail.selections);
    put(&writer, ",\"texts\":", writer.texts);
    return g_string_append_c(writer.json, '}');
}
