#include "tools/meter/text.h"

#include "events/base/each.h"
#include "tools/render/printable.h"
#include "tools/report/quantity_text.h"

#include <math.h>

/* One line, in which users' text cannot steer a terminal. */
G_GNUC_PRINTF(2, 3) static void say(GString *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *shown = printable(line);
    g_string_append_printf(text, "%s\n", shown);
}

static char *value_text(const perfset_metric *metric)
{
    g_autofree char *amount = quantity_with_unit(metric->value, metric->unit);
    return g_strconcat(metric->quality == PERFSET_EXACT ? "" : "~", amount, NULL);
}

/* One set's metrics in one scope. */
static void add_block(GString *text, const perfset_metric *begin, const perfset_metric *end)
{
    int title_width = 0, value_width = 0;
    for (const perfset_metric *metric = begin; metric < end; metric++) {
        g_autofree char *value = isnan(metric->value) ? NULL : value_text(metric);
        title_width = value ? MAX(title_width, (int)text_width(metric->title)) : title_width;
        value_width = value ? MAX(value_width, (int)text_width(value)) : value_width;
    }
    if (!value_width)
        return;
    say(text, "%s", "");
    if (begin->id < 0)
        say(text, "%s", begin->set);
    else if (begin->thread_name)
        say(text, "%s, thread %d (%s)", begin->set, begin->id, begin->thread_name);
    else
        say(text, "%s, CPU %d", begin->set, begin->id);
    for (const perfset_metric *metric = begin; metric < end; metric++) {
        g_autofree char *value = isnan(metric->value) ? NULL : value_text(metric);
        if (value)
            say(text, "  %s%*s  %*s", metric->title, title_width - (int)text_width(metric->title),
                "", value_width, value);
    }
}

static bool share_a_reason(const perfset_metric *a, const perfset_metric *b)
{
    return a->reason == b->reason && a->quality == b->quality && (a->id < 0) == (b->id < 0);
}

/* A row's reason is told only if it is not the total's too. */
static void add_footnotes(GString *text, const perfset_results *results)
{
    const GArray *metrics = results->metrics;
    g_autofree bool *told = g_new(bool, metrics->len);
    for (unsigned i = 0; i < metrics->len; i++) {
        const perfset_metric *metric = AT(perfset_metric, metrics, i);
        const perfset_metric *total = AT(perfset_metric, metrics, i % results->per_scope);
        told[i] = !metric->reason || (metric != total && metric->reason == total->reason);
    }
    for (unsigned i = 0; i < metrics->len; i++) {
        if (told[i])
            continue;
        const perfset_metric *first = AT(perfset_metric, metrics, i);
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (unsigned other = i; other < metrics->len; other++) {
            const perfset_metric *metric = AT(perfset_metric, metrics, other);
            if (told[other] || !share_a_reason(first, metric))
                continue;
            told[other] = true;
            if (!g_ptr_array_find(names, metric->name, NULL))
                g_ptr_array_add(names, (gpointer)metric->name);
        }
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        say(text, "  %s%s%s (%s): %s.%s%s", isnan(first->value) ? "" : "~ ",
            quality_name((Quality)first->quality), first->id < 0 ? "" : " in some rows", list,
            first->reason, first->remedy ? " " : "", first->remedy ?: "");
    }
}

static void add_remarks(GString *text, const perfset_results *results)
{
    bool user_only = false;
    add_footnotes(text, results);
    FOR_EACH (perfset_metric, metric, results->metrics)
        user_only |= metric->user_only && metric->id < 0;
    if (user_only)
        say(text, "  note: some counts are of user mode only; kernel mode needs root or "
                  "perf_event_paranoid 1.");
    for (char **warning = results->warnings; *warning; warning++)
        say(text, "  warning: %s.", *warning);
    FOR_EACH (perfset_metric, metric, results->metrics) {
        g_autofree char *value = metric->advice ? value_text(metric) : NULL;
        if (value)
            say(text, "  finding: %s: %s. %s", metric->title, value, metric->advice);
    }
}

char *results_text(const perfset_results *results)
{
    GString *text = g_string_new("");
    g_autofree char *elapsed =
        isnan(results->elapsed_s) ? NULL : quantity_with_unit(results->elapsed_s, "s");
    if (elapsed)
        say(text, "Measured for %s.", elapsed);
    else
        say(text, "The meter has not run.");
    const GArray *metrics = results->metrics;
    for (unsigned begin = 0, end = 0; begin < metrics->len; begin = end) {
        const perfset_metric *first = AT(perfset_metric, metrics, begin);
        do
            end++;
        while (end % results->per_scope && AT(perfset_metric, metrics, end)->set == first->set);
        add_block(text, first, first + (end - begin));
    }
    g_autoptr(GString) remarks = g_string_new("");
    add_remarks(remarks, results);
    if (remarks->len)
        g_string_append_printf(text, "\n%s", remarks->str);
    return g_string_free(text, FALSE);
}
