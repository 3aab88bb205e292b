#include "tools/render/render.h"

#include <string.h>

static const Format *const formats[] = {
    &text_format,    &json_format,           &csv_format,           &markdown_format,  &html_format,
    &folded_format,  &pprof_format,          &trace_format,         &dot_format,       &svg_format,
    &bencher_format, &github_smaller_format, &github_bigger_format, &prometheus_format};

static const Format *find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i]->name) == 0 ||
            g_ascii_strcasecmp(name, formats[i]->extension) == 0)
            return formats[i];
    return NULL;
}

const Format *format_by_name(const char *name, GError **error)
{
    if (find(name))
        return find(name);
    g_autoptr(GString) names = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
    fail(error, ERROR_INPUT, "unknown format '%s'; there are %s", name, names->str);
    return NULL;
}

const Format *format_at(unsigned index)
{
    return index < G_N_ELEMENTS(formats) ? formats[index] : NULL;
}

const Format *format_by_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? find(dot + 1) : NULL;
}

bool canvas_wants(const Canvas *canvas, const Table *table, bool otherwise)
{
    if (canvas->intervals && g_str_equal(table->name, "intervals"))
        return false;
    if (!canvas->views)
        return otherwise;
    return g_strv_contains((const char *const *)canvas->views, table->name) ||
           g_strv_contains((const char *const *)canvas->views, "all");
}
