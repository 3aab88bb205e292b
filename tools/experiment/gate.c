#include "tools/experiment/gate.h"

#include "events/base/each.h"
#include "events/base/suggest.h"

#include <math.h>
#include <string.h>

/* A region's name may have either sign in it. */
static const char *sign_of(const char *rule)
{
    const char *less = strrchr(rule, '<'), *more = strrchr(rule, '>');
    return !less || (more && more > less) ? more : less;
}

/* The prefix of a region may be typed in capitals, as other metrics may. */
static char *normal_name(const char *name, size_t length)
{
    char *normal = g_strstrip(g_strndup(name, length));
    if (g_ascii_strncasecmp(normal, REGION_GAUGE_PREFIX, strlen(REGION_GAUGE_PREFIX)) == 0)
        for (size_t i = 0; i < strlen(REGION_GAUGE_PREFIX); i++)
            normal[i] = g_ascii_tolower(normal[i]);
    return normal;
}

char *gate_metric(const char *rule)
{
    return normal_name(rule, sign_of(rule) ? (size_t)(sign_of(rule) - rule) : strlen(rule));
}

/* The names of the gauges that pass, for a message. */
static char *list_gauges(const Experiment *experiment, const bool *listed, Suggestion *suggestion)
{
    GString *names = g_string_new("");
    for (unsigned i = experiment_headline(experiment); i < experiment->gauges->len; i++) {
        const Gauge *gauge = AT(Gauge, experiment->gauges, i);
        if (listed ? !listed[i] : gauge->kind >= GAUGE_REGION)
            continue;
        suggestion_offer(suggestion, gauge->name);
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", gauge->name);
    }
    return g_string_free(names, FALSE);
}

static int find_gauge(Experiment *experiment, const char *option, const char *name, GError **error)
{
    /* Only a run shows which regions there are. */
    if (g_str_has_prefix(name, REGION_GAUGE_PREFIX)) {
        const char *kept = g_intern_string(name);
        return (int)experiment_need_gauge(experiment,
                                          (Gauge){kept, kept, "", "lower", GAUGE_REGION});
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    int found = experiment_find_gauge(experiment, name);
    found = found >= 0 ? found : experiment_find_gauge(experiment, lower);
    if (found >= (int)experiment_headline(experiment))
        return found;
    Suggestion suggestion = {.typed = lower};
    g_autofree char *names = list_gauges(experiment, NULL, &suggestion);
    if (found >= 0)
        fail(error, ERROR_INPUT, "%s: a simulated run has no real %s; try 'instructions > 0.1%%'",
             option, name);
    else
        fail(error, ERROR_INPUT, "%s: these sets have no metric '%s'%s\n    metrics: %s", option,
             name, suggestion_text(&suggestion), names);
    return -1;
}

bool experiment_add_gate(Experiment *experiment, const char *rule, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(rule));
    const char *sign = sign_of(text), *number = sign ? sign + 1 + (sign[1] == '=') : "";
    char *end;
    double limit = g_ascii_strtod(number, &end);
    if (!sign || end == number || !isfinite(limit) || !g_str_equal(end + strspn(end, " \t"), "%"))
        return fail(error, ERROR_INPUT,
                    "--fail-if takes a metric and a change in percent, such as 'elapsed > 5%%' or "
                    "'ipc < -2%%', not '%s'",
                    rule);
    if (*sign == '<' && limit > 0)
        return fail(error, ERROR_INPUT,
                    "--fail-if '%s' would trip when nothing changes; a fall is written < -%g%%",
                    rule, limit);
    g_autofree char *name = gate_metric(text);
    int gauge = find_gauge(experiment, "--fail-if", name, error);
    Gate gate = {g_intern_string(text), gauge, *sign == '>', limit};
    if (gauge >= 0)
        g_array_append_val(experiment->gates, gate);
    return gauge >= 0;
}

bool experiment_rank_by(Experiment *experiment, const char *metric, GError **error)
{
    int *chosen = &experiment_terms(experiment)->ranked_by;
    g_autofree char *name = metric ? normal_name(metric, strlen(metric)) : NULL;
    return !metric || (*chosen = find_gauge(experiment, "--rank-by", name, error)) >= 0;
}

/* The gauge of the region that `name` begins with, and then a metric; or NULL. */
static const Gauge *region_before(const Experiment *experiment, const bool *seen, const char *name)
{
    g_autofree char *region = g_strndup(name, strrchr(name, ':') - name);
    int found = experiment_find_gauge(experiment, region);
    return found >= 0 && seen[found] ? AT(Gauge, experiment->gauges, found) : NULL;
}

static bool refuse_region(const Experiment *experiment, const bool *seen, const char *name,
                          GError **error)
{
    const Gauge *region = region_before(experiment, seen, name);
    g_autofree char *within = region ? g_strconcat(region->name, ":", NULL) : NULL;
    g_autofree char *ending = g_strconcat("/", name + strlen(REGION_GAUGE_PREFIX), NULL);
    g_autofree bool *listed = g_new0(bool, experiment->gauges->len);
    const char *nested = NULL;
    for (unsigned i = 0; i < experiment->gauges->len; i++) {
        const Gauge *gauge = AT(Gauge, experiment->gauges, i);
        listed[i] = seen[i] &&
                    (region ? g_str_has_prefix(gauge->name, within) : gauge->kind == GAUGE_REGION);
        nested = nested ?: seen[i] && g_str_has_suffix(gauge->name, ending) ? gauge->name : NULL;
    }
    Suggestion suggestion = {.typed = name};
    g_autofree char *names = list_gauges(experiment, listed, &suggestion);
    suggestion.best = nested ?: suggestion.best;
    if (!*names)
        return fail(
            error, ERROR_INPUT,
            "no run has %s, or any other region; 'perfset stat' shows those that a command marks",
            name);
    return fail(error, ERROR_INPUT, "no run has %s%s\n    there are: %s%s", name,
                suggestion_text(&suggestion), names, region ? "\n    -s and -e add more" : "");
}

bool experiment_check_named(const Experiment *experiment, GError **error)
{
    unsigned count = experiment->gauges->len, ranked = experiment_ranked_gauge(experiment);
    g_autofree bool *seen = g_new0(bool, count);
    g_autofree const Reason **lacks = g_new0(const Reason *, count);
    FOR_EACH (Outcome, outcome, experiment->outcomes) {
        bool is_figure = AT(Gauge, experiment->gauges, outcome->gauge)->kind == GAUGE_FIGURE;
        seen[outcome->gauge] |= !is_figure || value_available(outcome->value);
        unsigned candidate = AT(Trial, experiment->trials, outcome->trial)->candidate;
        if (is_figure && !AT(Candidate, experiment->candidates, candidate)->source)
            lacks[outcome->gauge] = outcome->value.reason;
    }
    for (unsigned i = 0; i < count; i++) {
        const Gauge *gauge = AT(Gauge, experiment->gauges, i);
        if (!seen[i] && lacks[i])
            return fail(error, ERROR_INPUT, "--figure %s: %s. %s", gauge->name, lacks[i]->cause,
                        lacks[i]->remedy ?: "");
        if (!seen[i] && gauge->kind >= GAUGE_REGION)
            return refuse_region(experiment, seen, gauge->name, error);
    }
    const Gauge *gauge = AT(Gauge, experiment->gauges, ranked);
    return gauge->better ||
           fail(error, ERROR_INPUT, "--rank-by: %s is not better in either direction%s",
                gauge->name,
                gauge->kind == GAUGE_FIGURE ? "; write :higher or :lower after its name in --figure"
                                            : "");
}
