#include "tools/experiment/imported.h"

#include "events/base/each.h"
#include "tools/analyse/imported/events.h"
#include "tools/analyse/view/imported.h"
#include "tools/experiment/portions.h"

static Value estimate(double number, const char *cause)
{
    return value_degrade(value_exact(number), QUALITY_ESTIMATED, reason_new(NULL, "%s", cause));
}

static void adopt_event(Experiment *experiment, EventPortion portion, const Profile *profile,
                        const EventSums *sums)
{
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *function = AT(Function, profile->functions, i);
        const CodeModule *module = AT(CodeModule, profile->modules, function->module);
        if (sums->functions[i].samples == 0)
            continue;
        portion.name = stable_name(function->name, module->name);
        portion.module = module->name;
        portion.is_system = module_is_system(module);
        portion.samples = sums->functions[i].samples;
        portion.count = sums->functions[i].count;
        g_array_append_val(experiment->event_portions, portion);
    }
}

/* A sum of periods is short by whatever was lost. */
static Value count_of(const Profile *profile, const SampledEvent *event, EventSum sum)
{
    static const double MOST_LOST = 0.02;
    if (event->throttles ||
        (double)profile->sampling.lost > MOST_LOST * profile_own_samples(profile))
        return value_unavailable(
            reason_new("Record with a lower -F.", "samples were lost or throttled"));
    return estimate(event->is_clock ? sum.count / 1e9 : sum.count,
                    "it is the sum of the samples' periods");
}

void experiment_adopt_imported(Experiment *experiment, unsigned candidate,
                               const Recording *recording, Value trust)
{
    const Profile *profile = recording->profile;
    g_autoptr(View) view =
        view_new(recording, &(ViewOptions){.block_bytes = DEFAULT_BLOCK_BYTES}, NULL);
    unsigned trial = experiment_add_trial(experiment, (Trial){candidate, 0, 0, -1, false});
    Value elapsed =
        view->run_s > 0
            ? estimate(view->run_s, "a perf.data file gives only estimates, of one run")
            : value_unavailable(reason_new("Record with -T.", "the samples have no times"));
    experiment_add_outcome(experiment, trial, GAUGE_ELAPSED, value_depend(elapsed, trust));
    const SampledEvent *chosen = profile_chosen_event(profile);
    if (chosen->sees_user && chosen->sees_kernel)
        experiment_add_outcome(experiment, trial, GAUGE_CPU_TIME,
                               value_depend(view->cpu_trust, trust));
    g_autoptr(GArray) all = sums_by_event(view);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        const SampledEvent *event = AT(SampledEvent, profile->events, i);
        const EventSums *sums = AT(EventSums, all, i);
        if (!sums->functions || !g_hash_table_add(names, (gpointer)event->name))
            continue;
        unsigned gauge = experiment_need_gauge(
            experiment,
            (Gauge){event->name, event->name, event->is_clock ? "s" : "", NULL, GAUGE_COMMAND});
        if (gauge > GAUGE_PEAK_MEMORY)
            experiment_add_outcome(experiment, trial, gauge,
                                   value_depend(count_of(profile, event, sums->all), trust));
        adopt_event(experiment, (EventPortion){.trial = trial, .event = event->name}, profile,
                    sums);
    }
}
