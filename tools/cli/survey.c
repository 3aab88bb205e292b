#include "tools/cli/survey.h"

#include "events/kernel/host.h"
#include "events/model/each.h"

static const char *chosen_model, *chosen_smt;

const Option model_options[] = {
    {"cpu-model", 0, "MODEL", "for this CPU file instead of this machine", .value = &chosen_model},
    {"smt", 0, "on|off", "whether that machine has SMT (default: on, for x86)",
     .value = &chosen_smt},
    {0}};

Survey *survey_new(const char *model, GError **error)
{
    g_autoptr(Survey) survey = g_new0(Survey, 1);
    survey->machine = host_describe();
    survey->target.cpus = survey->machine->allowed;
    model = model ?: chosen_model;
    if (chosen_smt &&
        (!model || !g_strv_contains((const char *[]){"on", "off", NULL}, chosen_smt))) {
        fail(error, ERROR_INPUT, "--smt is on or off, and goes with --cpu-model");
        return NULL;
    }
    Catalog *catalog =
        model ? catalog_for_model(model, chosen_smt ? g_str_equal(chosen_smt, "on") : -1, error)
              : catalog_for_host(survey->machine->threads_per_core > 1);
    if (!catalog)
        return NULL;
    survey->compiler = compiler_new(catalog, survey->machine, &survey->target);
    return g_steal_pointer(&survey);
}

void survey_free(Survey *survey)
{
    if (!survey)
        return;
    compiler_free(survey->compiler);
    machine_free(survey->machine);
    g_free(survey);
}

static void weigh(const Node *node, void *data)
{
    Value *forecast = data;
    if (node->kind == NODE_NEAR)
        *forecast = value_degrade(*forecast, QUALITY_ESTIMATED, node->reason);
    if (node->kind == NODE_EVENT)
        forecast->user_only |= node->event->user_only;
}

Value survey_forecast(const Node *formula)
{
    if (formula->kind == NODE_UNAVAILABLE)
        return value_unavailable(formula->reason);
    Value forecast = value_exact(0);
    formula_walk(formula, weigh, &forecast);
    return forecast;
}

bool survey_set(Survey *survey, const char *name, Coverage *coverage, GError **error)
{
    Compiler *compiler = survey->compiler;
    g_array_set_size(compiler->binding->metrics, 0);
    g_ptr_array_set_size(compiler->sets, 0);
    if (!compiler_add_set(compiler, name, error))
        return false;
    *coverage =
        (Coverage){.set = compiler->sets->pdata[0], .metrics = compiler->binding->metrics->len};
    FOR_EACH (BoundMetric, metric, compiler->binding->metrics) {
        Value forecast = survey_forecast(metric->formula);
        coverage->available += value_available(forecast);
        coverage->estimated += forecast.quality == QUALITY_ESTIMATED;
        if (!value_available(forecast) && !coverage->reason)
            coverage->reason = forecast.reason;
    }
    return true;
}
