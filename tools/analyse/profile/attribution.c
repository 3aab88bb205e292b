#include "tools/analyse/profile/attribution.h"

#include "events/base/each.h"
#include "tools/analyse/counts/rollup.h"
#include "tools/analyse/view/scripts.h"

/* Fewer samples than this say nothing about a function, least of all that it has no events. */
enum { LEAST_SAMPLES = 10 };

typedef struct {
    double events;
    unsigned samples;
} Weight;

struct Attribution {
    const View *view;
    const double *self_s;
    Value *totals;   /* by counter */
    Weight *weights; /* by counter, then by function and last for all */
    unsigned function;
};

static Weight *weight_at(const Attribution *attribution, unsigned counter, unsigned function)
{
    return &attribution
                ->weights[counter * (attribution->view->profile->functions->len + 1) + function];
}

Attribution *attribution_new(const View *view, FunctionOf function_of, const double *self_s)
{
    if (!view->profile->sampling.attributes_counters)
        return NULL;
    Attribution *attribution = g_new(Attribution, 1);
    *attribution = (Attribution){.view = view, .self_s = self_s};
    const Plan *plan = view->recording->plan;
    unsigned all = view->profile->functions->len;
    attribution->weights = g_new0(Weight, (gsize)plan->counters->len * (all + 1));
    FOR_EACH (Sample, sample, view->profile->samples) {
        if (sample->stream < STREAM_COUNTERS || !sample->stack)
            continue;
        unsigned counter = sample->stream - STREAM_COUNTERS;
        weight_at(attribution, counter, all)->events += sample->period;
        if (!view_shows(view, sample->thread, sample->time_ns))
            continue;
        Weight *own = weight_at(attribution, counter, function_of(view, sample->stack));
        own->events += sample->period;
        own->samples++;
    }
    g_autoptr(Rollup) rollup = rollup_new(view->recording, WHOLE_RUNS);
    rollup->as_counted = true; /* the samples are of these events, and no others */
    attribution->totals = g_new(Value, plan->counters->len);
    for (unsigned i = 0; i < plan->counters->len; i++)
        attribution->totals[i] = rollup_evaluate(rollup, rollup->scopes->pdata[0],
                                                 &(Node){.kind = NODE_COUNTER, .counter = i}, true)
                                     .value;
    return attribution;
}

void attribution_free(Attribution *attribution)
{
    if (!attribution)
        return;
    g_free(attribution->weights);
    g_free(attribution->totals);
    g_free(attribution);
}

/* A function has the share of a count that it has of that counter's samples. */
static Value read_share(const Node *node, void *data)
{
    const Attribution *attribution = data;
    const View *view = attribution->view;
    if (node->kind != NODE_COUNTER)
        return value_unavailable(
            reason_new(NULL, "a function has no elapsed time or CPUs of its own"));
    const Event *event = &AT(Counter, view->recording->plan->counters, node->counter)->event;
    Value value = attribution->totals[node->counter];
    double all = weight_at(attribution, node->counter, view->profile->functions->len)->events;
    const Weight *own = weight_at(attribution, node->counter, attribution->function);
    double self_s = attribution->self_s[attribution->function];
    bool seen_enough = self_s * view_sample_hz(view) >= LEAST_SAMPLES;
    Value too_few = value_unavailable(reason_new(NULL, "the function has too few samples"));
    if (event_is_clock(event) && !event->cpus)
        return seen_enough ? value_exact(self_s * 1e9) : too_few;
    if (!value_available(value) || (value.number == 0 && event_is_of_threads(event)))
        return value;
    if (view_is_script(view, attribution->function))
        return value_unavailable(reason_new(NULL, "a script's events count for its interpreter"));
    if (all == 0)
        return value_unavailable(reason_new(NULL, "its events could not be sampled"));
    bool each_sampled = event_is_software(event);
    if (!each_sampled && !seen_enough && own->samples < LEAST_SAMPLES)
        return too_few;
    value.number *= own->events / all;
    return value;
}

Value attribution_evaluate(Attribution *attribution, unsigned function, const Node *formula)
{
    attribution->function = function;
    return formula_evaluate(formula, read_share, attribution);
}

bool attribution_has_counts(const Attribution *attribution, unsigned function)
{
    for (unsigned i = 0; i < attribution->view->recording->plan->counters->len; i++)
        if (weight_at(attribution, i, function)->events > 0)
            return true;
    return false;
}
