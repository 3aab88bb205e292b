/* A comparison's medians, for the tools that keep their history: Bencher and
 * github-action-benchmark. */
#include "tools/render/json.h"

#include "events/base/each.h"
#include "tools/analyse/compare/tables.h"
#include "tools/render/render.h"

#include <math.h>
#include <string.h>

/* A letter would say nothing in a history, so a command without a name goes by its text. */
static const char *label_of(const Report *report, const char *name)
{
    const Table *candidates = report_find(report, &candidates_table);
    const char *command = NULL;
    unsigned alike = 0;
    FOR_EACH_ROW (CandidateRow, row, candidates)
        if (g_str_equal(row->candidate, name) && *name == 'A' + table_index_of(candidates, row) &&
            !name[1])
            command = row->command;
    FOR_EACH_ROW (CandidateRow, row, candidates)
        alike += !row->source && g_strcmp0(row->command, command) == 0;
    return command && alike == 1 ? command : name;
}

/* The rows that belong in a history, or NULL. Stored sides are in it already, unless all are. */
static GPtrArray *rows_to_export(const Report *report, GError **error)
{
    const Table *medians = report_find(report, &medians_table);
    if (!medians) {
        fail(error, ERROR_INPUT, "this format is for the runs of 'perfset compare'");
        return NULL;
    }
    g_autoptr(GHashTable) fresh = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_ROW (CandidateRow, row, report_find(report, &candidates_table))
        if (!row->source)
            g_hash_table_add(fresh, (gpointer)row->candidate);
    GPtrArray *rows = g_ptr_array_new();
    FOR_EACH_ROW (MedianRow, row, medians)
        if (row->exported &&
            (!g_hash_table_size(fresh) || g_hash_table_contains(fresh, row->candidate)))
            g_ptr_array_add(rows, row);
    return rows;
}

static bool finish(Canvas *canvas, json_t *document)
{
    put_json(canvas->file, "", document, JSON_INDENT(1));
    fputs("\n", canvas->file);
    return true;
}

/* Bencher refuses a whole file for one name that is too long. A digest keeps cut names apart. */
static json_t *member(json_t *object, const char *name, size_t most_bytes)
{
    enum { DIGEST_DIGITS = 8 };
    g_autofree char *whole = g_utf8_make_valid(name, -1);
    g_autoptr(GString) key = g_string_new(whole);
    if (key->len > most_bytes) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, whole, -1);
        g_string_truncate(key, g_utf8_prev_char(whole + most_bytes - DIGEST_DIGITS) - whole);
        g_string_append_printf(key, "~%.*s", DIGEST_DIGITS, digest);
    }
    if (!json_object_get(object, key->str))
        json_object_set_new(object, key->str, json_object());
    return json_object_get(object, key->str);
}

/* The region that the row is of, as in "region:solve"; or "". Both names may have colons. */
static const char *region_of(const GPtrArray *rows, const MedianRow *row)
{
    const char *region = "";
    FOR_EACH_PTR (MedianRow, other, rows) {
        size_t length = strlen(other->metric);
        if (g_str_equal(other->kind, gauge_kind_names[GAUGE_REGION]) && length > strlen(region) &&
            g_str_has_prefix(row->metric, other->metric) &&
            (!row->metric[length] || row->metric[length] == ':'))
            region = other->metric;
    }
    return region;
}

/* The format has no units. With one in its name, a measure that changes it starts a new history,
 * and is not taken for one of Bencher's own, whose units are fixed. */
static char *measure_name(const char *metric, const char *unit)
{
    if (*unit)
        return g_strdup_printf("%s (%s)", metric, unit);
    return g_strdup(g_ascii_strcasecmp(metric, "latency") == 0 ? "latency figure" : metric);
}

/* Each region is a benchmark of its own. Bencher's measure `latency` is in nanoseconds. */
static bool write_bencher(Canvas *canvas, const Report *report, GError **error)
{
    enum { MOST_BENCHMARK_BYTES = 1024, MOST_MEASURE_BYTES = 64 };
    g_autoptr(GPtrArray) rows = rows_to_export(report, error);
    if (!rows)
        return false;
    json_t *benchmarks = json_object();
    FOR_EACH_PTR (MedianRow, row, rows) {
        const char *region = region_of(rows, row), *rest = row->metric + strlen(region);
        bool is_latency = *rest ? g_str_equal(row->metric, "elapsed") : *row->unit != '\0';
        g_autofree char *measure = *rest && !is_latency
                                       ? measure_name(rest + (*region != '\0'), row->unit)
                                       : g_strdup(is_latency ? "latency" : "instructions");
        g_autofree char *benchmark =
            g_strconcat(label_of(report, row->candidate), *region ? " " : "", region, NULL);
        double scale = is_latency ? 1e9 : 1;
        json_object_update_new(member(member(benchmarks, benchmark, MOST_BENCHMARK_BYTES), measure,
                                      MOST_MEASURE_BYTES),
                               json_pack("{sf sf sf}", "value", row->median * scale, "lower_value",
                                         row->least * scale, "upper_value", row->most * scale));
    }
    return finish(canvas, benchmarks);
}

/* A file of github-action-benchmark has one direction for all of its values. */
static bool write_github(Canvas *canvas, const Report *report, const char *better, GError **error)
{
    g_autoptr(GPtrArray) rows = rows_to_export(report, error);
    if (!rows)
        return false;
    json_t *entries = json_array();
    FOR_EACH_PTR (MedianRow, row, rows) {
        if (g_strcmp0(row->better, better) != 0)
            continue;
        g_autofree char *name =
            g_strdup_printf("%s: %s", label_of(report, row->candidate), row->metric);
        /* Only a range of this form is converted with its value, if the unit changes. */
        g_autofree char *range =
            g_strdup_printf("± %.3g", fmax(row->most - row->median, row->median - row->least));
        g_autofree char *extra =
            g_strdup_printf("median of %.0f runs, %s", row->runs, row->quality);
        json_array_append_new(entries,
                              json_pack("{so so sf ss ss}", "name", text_json(name), "unit",
                                        text_json(*row->unit ? row->unit : row->metric), "value",
                                        row->median, "range", range, "extra", extra));
    }
    if (json_array_size(entries))
        return finish(canvas, entries);
    json_decref(entries);
    return fail(error, ERROR_INPUT,
                "no metric is better when %s; give one with --figure NAME:%s=REGEX", better,
                better);
}

static bool write_github_smaller(Canvas *canvas, const Report *report, GError **error)
{
    return write_github(canvas, report, "lower", error);
}

static bool write_github_bigger(Canvas *canvas, const Report *report, GError **error)
{
    return write_github(canvas, report, "higher", error);
}

const Format bencher_format = {.name = "bencher",
                               .extension = "bmf",
                               .write = write_bencher,
                               .table = "medians",
                               .is_json = true};
const Format github_smaller_format = {.name = "github-benchmark",
                                      .extension = "github-benchmark",
                                      .write = write_github_smaller,
                                      .table = "medians",
                                      .is_json = true};
const Format github_bigger_format = {.name = "github-benchmark-bigger",
                                     .extension = "github-benchmark-bigger",
                                     .write = write_github_bigger,
                                     .table = "medians",
                                     .is_json = true};
