#include "tools/experiment/parameters.h"

#include "events/base/each.h"
#include "events/model/experiment.h"

#include <math.h>
#include <string.h>

static void clear_parameter(gpointer data)
{
    Parameter *parameter = data;
    g_free(parameter->name);
    g_strfreev(parameter->values);
}

GArray *parameters_new(void)
{
    GArray *parameters = ARRAY_OF(Parameter);
    g_array_set_clear_func(parameters, clear_parameter);
    return parameters;
}

static bool add_parameter(GArray *parameters, const char *name, GStrvBuilder *values,
                          GError **error)
{
    FOR_EACH (Parameter, parameter, parameters)
        if (g_str_equal(parameter->name, name))
            return fail(error, ERROR_INPUT, "the parameter '%s' is given twice", name);
    Parameter parameter = {g_strdup(name), g_strv_builder_end(values)};
    g_array_append_val(parameters, parameter);
    return true;
}

bool parameters_add_list(GArray *parameters, const char *name, const char *list, GError **error)
{
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    g_autoptr(GString) value = g_string_new("");
    for (const char *at = list;; at++) {
        if (*at && *at != ',') {
            at += *at == '\\' && (at[1] == ',' || at[1] == '\\');
            g_string_append_c(value, *at);
            continue;
        }
        g_strv_builder_add(values, value->str);
        g_string_truncate(value, 0);
        if (!*at)
            return add_parameter(parameters, name, values, error);
    }
}

static bool read_decimal(const char *text, double *number, int *decimals, GError **error)
{
    char *end;
    const char *point = strchr(text, '.');
    *number = g_ascii_strtod(text, &end);
    *decimals = MAX(*decimals, point ? (int)strlen(point + 1) : 0);
    return (end != text && !*end && !text[strspn(text, "+-." G_CSET_DIGITS)]) ||
           fail(error, ERROR_INPUT, "a parameter's range takes numbers, not '%s'", text);
}

bool parameters_add_range(GArray *parameters, const char *name, const char *from, const char *to,
                          const char *step, GError **error)
{
    double first, last, stride;
    int decimals = 0;
    if (!read_decimal(from, &first, &decimals, error) ||
        !read_decimal(to, &last, &decimals, error) ||
        !read_decimal(step ?: "1", &stride, &decimals, error))
        return false;
    if (stride <= 0 || last < first)
        return fail(error, ERROR_INPUT, "the range of '%s' must rise, by a step above 0", name);
    double steps = floor((last - first) / stride + 1e-9);
    if (!(steps < MOST_CANDIDATES))
        return fail(error, ERROR_INPUT, "the range of '%s' has more than %d values", name,
                    MOST_CANDIDATES);
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();
    for (int i = 0; i <= (int)steps; i++) {
        double number = first + i * stride;
        g_autofree char *value =
            g_strdup_printf("%.*f", decimals, fabs(number) < stride * 1e-9 ? 0 : number);
        g_strv_builder_add(values, value);
    }
    return add_parameter(parameters, name, values, error);
}

unsigned parameters_combinations(const GArray *parameters)
{
    unsigned count = 1;
    FOR_EACH (Parameter, parameter, parameters)
        count = MIN(count * g_strv_length(parameter->values), MOST_CANDIDATES + 1);
    return count;
}

const char *parameters_value(const GArray *parameters, const Parameter *parameter,
                             unsigned combination)
{
    for (const Parameter *faster = AT(Parameter, parameters, 0); faster < parameter; faster++)
        combination /= g_strv_length(faster->values);
    return parameter->values[combination % g_strv_length(parameter->values)];
}

/* Returns how much of the text it stands for; 0 if no {name} starts there. */
static size_t append_value(GString *filled, const GArray *parameters, unsigned combination,
                           const char *text)
{
    FOR_EACH (Parameter, parameter, parameters) {
        size_t length = strlen(parameter->name);
        if (*text == '{' && g_str_has_prefix(text + 1, parameter->name) &&
            text[length + 1] == '}') {
            g_string_append(filled, parameters_value(parameters, parameter, combination));
            return length + 2;
        }
    }
    return 0;
}

char *parameters_fill(const GArray *parameters, unsigned combination, const char *text)
{
    GString *filled = g_string_new("");
    while (*text) {
        size_t taken = append_value(filled, parameters, combination, text);
        if (!taken)
            g_string_append_c(filled, *text);
        text += taken ?: 1;
    }
    return g_string_free(filled, FALSE);
}
