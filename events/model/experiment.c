#include "events/model/experiment.h"

#include "events/base/each.h"

#include <math.h>

const char *const gauge_kind_names[] = {"command", "figure", "region", "region_metric"};

void experiment_init(Experiment *experiment)
{
    *experiment = (Experiment){
        ARRAY_OF(ExperimentTerms), ARRAY_OF(Candidate), ARRAY_OF(Gauge), ARRAY_OF(Trial),
        ARRAY_OF(Outcome),         ARRAY_OF(Portion),   ARRAY_OF(Gate),  ARRAY_OF(EventPortion),
        ARRAY_OF(ParameterValue)};
}

void experiment_clear(Experiment *experiment)
{
    GArray *arrays[] = {experiment->terms,  experiment->candidates,     experiment->gauges,
                        experiment->trials, experiment->outcomes,       experiment->portions,
                        experiment->gates,  experiment->event_portions, experiment->settings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
}

void experiment_begin(Experiment *experiment, ExperimentKind kind, double threshold_pct)
{
    ExperimentTerms terms = {.kind = kind, .threshold_pct = threshold_pct, .ranked_by = -1};
    g_array_append_val(experiment->terms, terms);
    experiment_need_gauge(experiment,
                          (Gauge){"elapsed", "Elapsed time", "s", "lower", GAUGE_COMMAND});
    experiment_need_gauge(experiment, (Gauge){"cpu_time", "CPU time", "s", "lower", GAUGE_COMMAND});
    experiment_need_gauge(experiment,
                          (Gauge){"peak_memory", "Peak memory", "B", "lower", GAUGE_COMMAND});
}

void experiment_simulate(Experiment *experiment)
{
    experiment_terms(experiment)->kind = EXPERIMENT_SIMULATION;
    experiment_terms(experiment)->threshold_pct = 0.1;
    experiment_need_gauge(experiment,
                          (Gauge){"instructions", "Instructions", "", "lower", GAUGE_COMMAND});
}

bool experiment_is_simulated(const Experiment *experiment)
{
    return experiment_terms(experiment)->kind == EXPERIMENT_SIMULATION;
}

unsigned experiment_headline(const Experiment *experiment)
{
    return experiment_is_simulated(experiment) ? GAUGE_INSTRUCTIONS : GAUGE_ELAPSED;
}

unsigned experiment_ranked_gauge(const Experiment *experiment)
{
    int chosen = experiment_terms(experiment)->ranked_by;
    for (unsigned i = 0; chosen < 0 && i < experiment->gauges->len; i++)
        if (AT(Gauge, experiment->gauges, i)->kind == GAUGE_FIGURE &&
            AT(Gauge, experiment->gauges, i)->better)
            return i;
    return chosen < 0 ? experiment_headline(experiment) : (unsigned)chosen;
}

bool experiment_seeks_best(const Experiment *experiment)
{
    return experiment->settings->len || experiment_terms(experiment)->ranked_by >= 0;
}

bool experiment_has_gate(const Experiment *experiment, unsigned gauge)
{
    FOR_EACH (Gate, gate, experiment->gates)
        if (gate->gauge == gauge)
            return true;
    return false;
}

ExperimentTerms *experiment_terms(const Experiment *experiment)
{
    return experiment->terms->len ? AT(ExperimentTerms, experiment->terms, 0) : NULL;
}

bool experiment_is_consistent(const Experiment *experiment)
{
    if (!experiment_terms(experiment))
        return true;
    FOR_EACH (Candidate, candidate, experiment->candidates)
        if (candidate->against >= experiment->candidates->len ||
            (experiment_terms(experiment)->kind == EXPERIMENT_PLACEMENTS &&
             (!candidate->cpus || !candidate->memory || !candidate->threads != !candidate->spread)))
            return false;
    g_autofree unsigned *rounds = g_new0(unsigned, 2 * (gsize)experiment->candidates->len + 1);
    FOR_EACH (Trial, trial, experiment->trials)
        if (trial->round != rounds[2 * trial->candidate + trial->profiled]++)
            return false;
    FOR_EACH (Outcome, outcome, experiment->outcomes)
        if (AT(Trial, experiment->trials, outcome->trial)->profiled ||
            (outcome->value.quality == QUALITY_UNAVAILABLE ? !outcome->value.reason
                                                           : !isfinite(outcome->value.number)))
            return false;
    FOR_EACH (Portion, portion, experiment->portions)
        if (!AT(Trial, experiment->trials, portion->trial)->profiled ||
            !isfinite(portion->seconds + portion->amount))
            return false;
    FOR_EACH (EventPortion, portion, experiment->event_portions)
        if (!(portion->samples >= 1 && portion->count >= 0 && portion->count < 0x1p128))
            return false;
    FOR_EACH (Gauge, gauge, experiment->gauges)
        if (gauge->kind >= GAUGE_REGION && !g_str_has_prefix(gauge->name, REGION_GAUGE_PREFIX))
            return false;
    return experiment_ranked_gauge(experiment) < experiment->gauges->len &&
           experiment->candidates->len > 0 && experiment->candidates->len <= MOST_CANDIDATES &&
           experiment->gauges->len > MAX(GAUGE_PEAK_MEMORY, experiment_headline(experiment));
}

int experiment_find_gauge(const Experiment *experiment, const char *name)
{
    for (unsigned i = 0; i < experiment->gauges->len; i++)
        if (g_str_equal(AT(Gauge, experiment->gauges, i)->name, name))
            return (int)i;
    return -1;
}

unsigned experiment_need_gauge(Experiment *experiment, Gauge gauge)
{
    int found = experiment_find_gauge(experiment, gauge.name);
    return found >= 0 ? (unsigned)found : g_array_append_val(experiment->gauges, gauge)->len - 1;
}

unsigned experiment_add_trial(Experiment *experiment, Trial trial)
{
    return g_array_append_val(experiment->trials, trial)->len - 1;
}

Outcome *experiment_add_outcome(Experiment *experiment, unsigned trial, unsigned gauge, Value value)
{
    GArray *outcomes =
        g_array_append_val(experiment->outcomes, ((Outcome){trial, gauge, value, 0}));
    return AT(Outcome, outcomes, outcomes->len - 1);
}

static bool has_value(const Experiment *experiment, unsigned gauge)
{
    FOR_EACH (Outcome, outcome, experiment->outcomes)
        if (outcome->gauge == gauge && value_available(outcome->value))
            return true;
    return false;
}

void experiment_add_measure(Experiment *experiment, unsigned trial, Measure measure)
{
    unsigned index = experiment_need_gauge(experiment, measure.gauge);
    Gauge *gauge = AT(Gauge, experiment->gauges, index);
    const char *unit = measure.gauge.unit;
    if (value_available(measure.value) && !g_str_equal(gauge->unit, unit)) {
        if (has_value(experiment, index))
            measure.value = value_unavailable(reason_new("Have every run give it in one unit.",
                                                         "it came in '%s', and before that in '%s'",
                                                         unit, gauge->unit));
        else
            gauge->unit = unit;
    }
    /* An option may have named it before any run did. */
    if (gauge->kind >= GAUGE_REGION)
        *gauge = (Gauge){gauge->name, measure.gauge.title, gauge->unit, measure.gauge.better,
                         measure.gauge.kind};
    experiment_add_outcome(experiment, trial, index, measure.value)->divisor = measure.divisor;
}

unsigned experiment_rounds(const Experiment *experiment, unsigned candidate, bool profiled)
{
    unsigned rounds = 0;
    FOR_EACH (Trial, trial, experiment->trials)
        if (trial->candidate == candidate && trial->profiled == profiled)
            rounds = MAX(rounds, trial->round + 1);
    return rounds;
}

bool experiment_is_paired(const Experiment *experiment, unsigned first, unsigned second)
{
    return !AT(Candidate, experiment->candidates, first)->source &&
           !AT(Candidate, experiment->candidates, second)->source;
}
