#include "tools/experiment/figures.h"

#include "events/base/each.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void clear_figure(gpointer figure)
{
    g_regex_unref(((Figure *)figure)->pattern);
}

static bool add_figure(GArray *figures, const char *argument, GError **error)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^\\s*([A-Za-z_][\\w.-]*)\\s*(?::\\s*(higher|lower)\\s*)?=(.+)",
                             argument, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0);
    if (g_strv_length(parts) < 4)
        return fail(error, ERROR_INPUT,
                    "--figure takes NAME=REGEX, NAME:higher=REGEX or NAME:lower=REGEX, such as "
                    "'rate:higher=([0-9.]+) per second', not '%s'",
                    argument);
    const char *name = g_intern_string(parts[1]);
    FOR_EACH (Figure, earlier, figures)
        if (earlier->gauge.name == name)
            return fail(error, ERROR_INPUT, "the figure '%s' is given twice", name);
    g_autofree char *better = g_ascii_strdown(parts[2], -1);
    Figure figure = {
        {.name = name,
         .title = name,
         .unit = "",
         .better = *better ? g_intern_string(better) : NULL,
         .kind = GAUGE_FIGURE},
        g_regex_new(parts[3],
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF | G_REGEX_OPTIMIZE, 0,
                    error)};
    if (!figure.pattern) {
        g_prefix_error(error, "--figure %s: ", name);
        return false;
    }
    g_array_append_val(figures, figure);
    return g_regex_get_capture_count(figure.pattern) <= 1 ||
           fail(error, ERROR_INPUT,
                "--figure %s has several groups; keep the one around the number, and write the "
                "others as (?:...)",
                name);
}

GArray *figures_new(const GPtrArray *arguments, GError **error)
{
    g_autoptr(GArray) figures = ARRAY_OF(Figure);
    g_array_set_clear_func(figures, clear_figure);
    for (unsigned i = 0; arguments && i < arguments->len; i++)
        if (!add_figure(figures, arguments->pdata[i], error))
            return NULL;
    return g_steal_pointer(&figures);
}

bool figures_declare(const GArray *figures, Experiment *experiment, GError **error)
{
    FOR_EACH (Figure, figure, figures) {
        unsigned index = experiment_need_gauge(experiment, figure->gauge);
        Gauge *gauge = AT(Gauge, experiment->gauges, index);
        if (gauge->kind != GAUGE_FIGURE)
            return fail(error, ERROR_INPUT,
                        "--figure: a metric is named '%s' already; choose another name",
                        gauge->name);
        gauge->better = figure->gauge.better ?: gauge->better;
    }
    return true;
}

#define UNITS "(?:(?:[num]|µ|μ)?s(?:ecs?|econds?)?|min|[kKMGT]i?(?:B|bits?|b)?|B)(?:/s(?:ec)?|ps)?"

/* The unit of time or size that `text` begins with, or "". A run that prints another one than the
 * others must not be compared with them. */
static const char *unit_at(const char *text, size_t length)
{
    static GRegex *units;
    units = units ?: g_regex_new("^[ \t]*(" UNITS ")(?![\\w/])", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *unit = g_regex_match_full(units, text, (gssize)length, 0, 0, &match, NULL)
                                ? g_match_info_fetch(match, 1)
                                : NULL;
    return g_intern_string(unit ?: "");
}

typedef struct {
    int start, end;
} Extent;

static Extent extent_of(const GMatchInfo *match, int group)
{
    Extent extent = {-1, -1};
    g_match_info_fetch_pos(match, group, &extent.start, &extent.end);
    return extent;
}

/* Whether the number goes on beyond `number`, as in -5, 1,5, 1.2e+06, 1_000, 1:30 or 1m30. A sign
 * or separator that the pattern itself matched is meant as a boundary. */
static bool is_cut(const char *text, int length, Extent number, Extent matched)
{
    enum { NEAR = 4 };
    int start = MAX(number.start - NEAR, 0);
    g_autofree char *before = g_strndup(text + start, number.start - start);
    g_autofree char *after = g_strndup(text + number.end, MIN(length - number.end, NEAR));
    const char *leads = number.start == matched.start
                            ? "(\\d([.,:_'m]|[eE][-+]?)?|(^|[\\s=:(])(-|-?\\.))\\z"
                            : "\\d\\z";
    const char *follows = number.end == matched.end ? "^([.,:_'m]|[eE][-+]?)?\\d" : "^\\d";
    return g_regex_match_simple(leads, before, G_REGEX_RAW, 0) ||
           g_regex_match_simple(follows, after, G_REGEX_RAW, 0);
}

/* Where the number lies within what was taken, which may have a label before it and a unit after.
 */
static bool find_number(const char *text, Extent taken, Extent *number)
{
    static GRegex *numbers;
    numbers =
        numbers
            ?: g_regex_new("^\\D*?([-+]?(?:(?:[1-9]\\d{0,2}(?:,\\d{3})+|\\d+)(?:\\.\\d+)?|\\.\\d+)"
                           "(?:[eE][-+]?\\d+)?)\\D*$",
                           G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (taken.start < 0 || !g_regex_match_full(numbers, text + taken.start, taken.end - taken.start,
                                               0, 0, &match, NULL))
        return false;
    *number = extent_of(match, 1);
    number->start += taken.start;
    number->end += taken.start;
    return true;
}

static Measure read_figure(const Figure *figure, const char *text, int length, Extent matched,
                           Extent taken)
{
    enum { SHOWN_BYTES = 40 };
    Measure measure = {.gauge = figure->gauge};
    Extent number;
    if (!find_number(text, taken, &number)) {
        measure.value = value_unavailable(
            reason_new("Put parentheses around the number alone. A decimal comma needs LC_ALL=C.",
                       "its pattern took '%.*s', which is not one number",
                       MIN(taken.end - taken.start, SHOWN_BYTES), text + MAX(taken.start, 0)));
        return measure;
    }
    g_autoptr(GString) digits = g_string_new_len(text + number.start, number.end - number.start);
    g_string_replace(digits, ",", "", 0);
    measure.value = value_exact(g_ascii_strtod(digits->str, NULL));
    measure.gauge.unit = unit_at(text + number.end, length - number.end);
    if (is_cut(text, length, number, matched))
        measure.value = value_unavailable(
            reason_new("Let it take the whole number, as with (\\S+), or match what sets it apart.",
                       "its pattern took only a part of a number"));
    else if (!isfinite(measure.value.number))
        measure.value = value_unavailable(reason_new(NULL, "the number is too large"));
    return measure;
}

static Measure *measure_of(GArray *measures, const Figure *figure)
{
    FOR_EACH (Measure, measure, measures)
        if (measure->gauge.name == figure->gauge.name)
            return measure;
    Measure absent = {figure->gauge,
                      value_unavailable(reason_new(
                          "Try its pattern on the command's output, with grep -P.",
                          "its pattern matches nothing in the last %d MiB of the output or "
                          "the error output",
                          FIGURE_SEARCH_BYTES >> 20)),
                      0};
    g_array_append_val(measures, absent);
    return AT(Measure, measures, measures->len - 1);
}

void figures_find(const GArray *figures, const char *output, size_t length, GArray *measures)
{
    size_t skipped = length - MIN(length, FIGURE_SEARCH_BYTES);
    const char *text = output + skipped;
    length -= skipped;
    FOR_EACH (Figure, figure, figures) {
        g_autoptr(GMatchInfo) match = NULL;
        Extent matched = {-1, -1}, taken = matched;
        g_regex_match_full(figure->pattern, text, (gssize)length, 0, G_REGEX_MATCH_NOTEMPTY, &match,
                           NULL);
        for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
            matched = extent_of(match, 0);
            taken = extent_of(match, g_regex_get_capture_count(figure->pattern));
        }
        if (matched.start >= 0)
            *measure_of(measures, figure) = read_figure(figure, text, (int)length, matched, taken);
    }
}

void figures_find_in_file(const GArray *figures, int fd, GArray *measures)
{
    struct stat status;
    if (!figures->len || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    size_t length = MIN(status.st_size, FIGURE_SEARCH_BYTES);
    g_autofree char *end = g_malloc(length + 1);
    ssize_t got = pread(fd, end, length, status.st_size - (off_t)length);
    figures_find(figures, end, MAX(got, 0), measures);
}

void figures_complete(const GArray *figures, GArray *measures)
{
    FOR_EACH (Figure, figure, figures)
        measure_of(measures, figure);
}
