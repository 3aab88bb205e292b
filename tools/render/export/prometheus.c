/* Prometheus's text format, as node_exporter's textfile collector reads it. */
#include "tools/render/render.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"

#include <string.h>

/* Prometheus wants base units, named at the end. */
typedef struct {
    const char *unit, *suffix;
    double scale;
} Unit;

static Unit unit_of(const char *unit)
{
    static const Unit units[] = {{"s", "_seconds", 1},
                                 {"ms", "_seconds", 1e-3},
                                 {"us", "_seconds", 1e-6},
                                 {"ns", "_seconds", 1e-9},
                                 {"B", "_bytes", 1},
                                 {"%", "_ratio", 0.01},
                                 {"B/s", "_bytes_per_second", 1},
                                 {"/s", "_per_second", 1},
                                 {"Hz", "_hertz", 1},
                                 {"GB/s", "_bytes_per_second", 1e9},
                                 {"GFLOP/s", "_flops_per_second", 1e9},
                                 {"ms/s", "_ratio", 1e-3},
                                 {"GHz", "_hertz", 1e9},
                                 {"J", "_joules", 1},
                                 {"W", "_watts", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(unit, units[i].unit))
            return units[i];
    return (Unit){unit, "", 1};
}

static void add_escaped(GString *text, const char *words, bool in_quotes)
{
    g_autofree char *shown = printable(words);
    for (const char *at = shown; *at; at++) {
        if (*at == '\\' || (in_quotes && *at == '"'))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at);
    }
}

static void add_label(GString *labels, const char *name, const char *value)
{
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    add_escaped(labels, value, true);
    g_string_append_c(labels, '"');
}

typedef struct {
    FILE *file;
    GString *target; /* the label that keeps the files of several runs apart */
    GHashTable *names;
} Writer;

static GString *target_label(const Recording *recording)
{
    char *const *command = recording->target_kind <= TARGET_PIDS ? recording->command : NULL;
    g_autofree char *program = command && *command ? g_path_get_basename(*command) : NULL;
    g_autofree char *target = !program ? g_strdup(recording->target)
                              : recording->target_kind == TARGET_COMMAND
                                  ? g_strdup(program)
                                  : g_strconcat(program, ", ", recording->target, NULL);
    GString *label = g_string_new("");
    add_label(label, "target", target);
    return label;
}

static GString *labels_of(const Writer *writer, const MetricRow *row)
{
    GString *labels = g_string_new(writer->target->str);
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, row->id);
    add_label(labels, "scope", row->scope);
    if (row->id >= 0)
        add_label(labels, "id", id);
    return labels;
}

static void put_head(const Writer *writer, const char *name, const char *type, const char *help)
{
    g_autoptr(GString) text = g_string_new("");
    add_escaped(text, help, false);
    fprintf(writer->file, "# HELP %s %s\n# TYPE %s %s\n", name, text->str, name, type);
}

static void put_sample(const Writer *writer, const char *name, const GString *labels, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(writer->file, "%s{%s} %s\n", name, labels->str,
            g_ascii_formatd(digits, sizeof digits, "%.15g", value));
}

/* A name that two metrics would share makes the collector refuse the whole file. */
static const char *family_of(const Writer *writer, const MetricRow *row, Unit unit)
{
    g_autofree char *words = g_strdup_printf("perfset_%s_%s", row->set, row->metric);
    g_autofree char *stem = g_ascii_strdown(words, -1);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS, '_');
    if (g_str_has_suffix(stem, "_pct") && g_str_equal(unit.unit, "%"))
        *strrchr(stem, '_') = '\0';
    const char *suffix = g_str_has_suffix(stem, unit.suffix) ? "" : unit.suffix;
    char *name = g_strconcat(stem, suffix, NULL);
    for (unsigned number = 2; g_hash_table_contains(writer->names, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u%s", stem, number, suffix);
    }
    g_hash_table_add(writer->names, name);
    return name;
}

/* Each scope has `count` rows, and a family must be in one piece. What is unavailable has none. */
static void put_gauges(const Writer *writer, const Table *table, unsigned count)
{
    for (unsigned first = 0; first < MIN(count, table_rows(table)); first++) {
        const MetricRow *total = ROW(MetricRow, table, first);
        Unit unit = unit_of(total->unit);
        const char *name = family_of(writer, total, unit);
        for (unsigned i = first, written = 0; i < table_rows(table); i += count) {
            const MetricRow *row = ROW(MetricRow, table, i);
            if (!isfinite(row->value))
                continue;
            if (!written++)
                put_head(writer, name, "gauge", row->title);
            g_autoptr(GString) labels = labels_of(writer, row);
            put_sample(writer, name, labels, row->value * unit.scale);
        }
    }
}

static void put_qualities(const Writer *writer, const Table *table, unsigned count)
{
    static const char name[] = "perfset_inexact";
    for (unsigned i = 0, written = 0; i < MIN(count, table_rows(table)); i++) {
        const MetricRow *row = ROW(MetricRow, table, i);
        if (g_str_equal(row->quality, quality_name(QUALITY_EXACT)))
            continue;
        if (!written++)
            put_head(writer, name, "gauge", "The metrics whose values are not exact");
        g_autoptr(GString) labels = g_string_new(writer->target->str);
        add_label(labels, "set", row->set);
        add_label(labels, "metric", row->metric);
        add_label(labels, "quality", row->quality);
        put_sample(writer, name, labels, 1);
    }
}

/* A size is no count of things that happen. */
static bool accumulates(const MetricRow *row)
{
    return !g_str_has_prefix(row->event, "proc/") ||
           !(strstr(row->event, "peak") || strstr(row->event, "resident") ||
             strstr(row->event, "huge"));
}

typedef struct {
    double count;
    bool is_stale; /* the last interval was not counted; to show it would give a rate of 0 */
} Sum;

/* The sums are of the intervals' own values, so that they never fall. */
static void add_to_sums(const Writer *writer, GTree *sums, const Table *counts)
{
    FOR_EACH_ROW (MetricRow, row, counts) {
        if (!accumulates(row) || g_str_equal(row->scope, level_names[LEVEL_THREAD]) ||
            g_str_equal(row->scope, level_names[LEVEL_PROCESS]))
            continue;
        g_autoptr(GString) labels = labels_of(writer, row);
        add_label(labels, "event", row->event);
        Sum *sum = g_tree_lookup(sums, labels->str);
        if (!sum)
            g_tree_insert(sums, g_strdup(labels->str), sum = g_new0(Sum, 1));
        sum->is_stale = !(row->value >= 0);
        sum->count += sum->is_stale ? 0 : row->value;
    }
}

static const char EVENTS[] = "perfset_events_total";

static gboolean put_sum(gpointer labels, gpointer sum, gpointer writer)
{
    if (!((const Sum *)sum)->is_stale)
        put_sample(writer, EVENTS, &(GString){.str = labels}, ((const Sum *)sum)->count);
    return FALSE;
}

static int compare_labels(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

/* Without `counts`, the sums stay as they are. */
static void put_all(Canvas *canvas, const Recording *recording, const Table *metrics,
                    const Table *counts, Interval stretch)
{
    g_autoptr(GString) target = target_label(recording);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(names, g_strdup(EVENTS));
    Writer writer = {canvas->file, target, names};
    put_head(&writer, "perfset_interval_seconds", "gauge", "The time that the gauges are of");
    put_sample(&writer, "perfset_interval_seconds", target,
               (double)(stretch.end_ns - stretch.start_ns) / 1e9);
    put_head(&writer, "perfset_updated_seconds", "gauge", "When that time ended, in Unix time");
    put_sample(&writer, "perfset_updated_seconds", target,
               floor((double)recording->started_at + (double)stretch.end_ns / 1e9));
    put_gauges(&writer, metrics, recording->plan->metrics->len);
    put_qualities(&writer, metrics, recording->plan->metrics->len);
    canvas->sums = canvas->sums ?: g_tree_new_full(compare_labels, NULL, g_free, g_free);
    add_to_sums(&writer, canvas->sums, counts);
    if (g_tree_nnodes(canvas->sums))
        put_head(&writer, EVENTS, "counter", "What each event has counted since perfset started");
    g_tree_foreach(canvas->sums, put_sum, &writer);
}

static void put_latest(Canvas *canvas, const Recording *recording, bool is_new)
{
    unsigned last = recording->intervals->len - 1;
    g_autoptr(Report) report = report_new(recording);
    analyse_intervals(report, last);
    put_all(canvas, recording, report_find(report, &intervals_table),
            is_new ? analyse_interval_counts(report, last) : NULL,
            *AT(Interval, recording->intervals, last));
}

static void write_interval(Canvas *canvas, const Report *report)
{
    put_latest(canvas, report->recording, true);
}

static bool write_prometheus(Canvas *canvas, const Report *report, GError **error)
{
    const Table *metrics = report_find(report, &metrics_table);
    if (!metrics || !report->recording)
        return fail(error, ERROR_INPUT,
                    "prom holds the metrics of one whole run, which this report lacks");
    uint64_t elapsed_ns = 0;
    FOR_EACH (Run, run, report->recording->runs)
        elapsed_ns += run->elapsed_ns / report->recording->runs->len;
    if (!canvas->intervals)
        put_all(canvas, report->recording, metrics, report_find(report, &counts_table),
                (Interval){0, elapsed_ns});
    else if (canvas->rewindable)
        put_latest(canvas, report->recording, false);
    return true;
}

const Format prometheus_format = {.name = "prom",
                                  .extension = "prom",
                                  .write_interval = write_interval,
                                  .write = write_prometheus,
                                  .holds_latest = true};
