#include "tools/experiment/stored.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/model/imported.h"
#include "tools/analyse/counts/rollup.h"
#include "tools/experiment/imported.h"
#include "tools/experiment/portions.h"
#include "tools/experiment/regions.h"
#include "tools/report/quantity_text.h"
#include "tools/source/perfdata/import.h"
#include "tools/store/store.h"

#include <string.h>
#include <sys/stat.h>

/* A name that another set has used differently is qualified with its own set's. */
static int adopt_metric(Experiment *experiment, const Plan *plan, const PlannedMetric *metric)
{
    int known = experiment_find_gauge(experiment, metric->name);
    bool taken =
        known == GAUGE_ELAPSED ||
        (known >= 0 && !g_str_equal(AT(Gauge, experiment->gauges, known)->unit, metric->unit));
    for (const PlannedMetric *earlier = AT(PlannedMetric, plan->metrics, 0); earlier < metric;
         earlier++) {
        if (g_str_equal(earlier->name, metric->name) &&
            g_str_equal(earlier->formula, metric->formula))
            return -1;
        taken |= g_str_equal(earlier->name, metric->name);
    }
    g_autofree char *qualified = g_strdup_printf("%s.%s", metric->set, metric->name);
    return (int)experiment_need_gauge(
        experiment, (Gauge){g_intern_string(taken ? qualified : metric->name), metric->title,
                            metric->unit, metric->better, GAUGE_COMMAND});
}

GArray *experiment_adopt_metrics(Experiment *experiment, const Plan *plan)
{
    GArray *gauges = ARRAY_OF(int);
    FOR_EACH (PlannedMetric, metric, plan->metrics) {
        int gauge = adopt_metric(experiment, plan, metric);
        g_array_append_val(gauges, gauge);
    }
    return gauges;
}

/* Where the file's name ends, or NULL. */
static const char *end_of_path(const char *argument)
{
    static const char *const endings[] = {".pset", ".pset.old"};
    if (perfdata_is_at(argument))
        return argument + strlen(argument);
    for (const char *at = argument; *at; at++) {
        for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
            size_t length = strlen(endings[i]);
            if (g_ascii_strncasecmp(at, endings[i], length) == 0 &&
                (!at[length] || at[length] == ':'))
                return at + length;
        }
    }
    return NULL;
}

bool names_recording(const char *argument)
{
    const char *end = end_of_path(argument);
    g_autofree char *path = end ? g_strndup(argument, end - argument) : NULL;
    /* "perfset report a.pset" is a command. */
    return path && (!strpbrk(path, " \t") || g_file_test(path, G_FILE_TEST_EXISTS));
}

const char *chosen_candidate(const char *argument)
{
    const char *end = names_recording(argument) ? end_of_path(argument) : "";
    return *end ? end + 1 : NULL;
}

char *named_recording_path(const char *argument)
{
    return g_strndup(argument, end_of_path(argument) - argument);
}

Recording *load_named_recording(const char *argument, GError **error)
{
    g_autofree char *path = named_recording_path(argument);
    return perfdata_is_at(path) ? perfdata_import(path, error) : store_load(path, error);
}

bool names_recording_at(const char *argument, const char *path)
{
    if (!names_recording(argument))
        return false;
    g_autofree char *named = named_recording_path(argument);
    struct stat first, second;
    return stat(named, &first) == 0 && stat(path, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int choose_candidate(const Experiment *experiment, const char *argument, const char *chosen,
                            GError **error)
{
    g_autoptr(GString) names = g_string_new("");
    int found = -1, matches = 0;
    for (unsigned i = 0; i < experiment->candidates->len; i++) {
        const Candidate *candidate = AT(Candidate, experiment->candidates, i);
        g_string_append_printf(names, "%s%s", i ? ", " : "", candidate->name);
        if (chosen ? g_str_equal(candidate->name, chosen) : !candidate->source) {
            found = (int)i;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    fail(error, ERROR_INPUT, "name one candidate, as in %.*s:%s; there are %s",
         (int)(end_of_path(argument) - argument), argument,
         AT(Candidate, experiment->candidates, 0)->name, names->str);
    return -1;
}

static void copy_runs(Experiment *experiment, unsigned candidate, const Experiment *from,
                      unsigned original)
{
    g_autofree unsigned *copies = g_new0(unsigned, from->trials->len + 1);
    for (unsigned i = 0; i < from->trials->len; i++) {
        Trial trial = *AT(Trial, from->trials, i);
        bool wanted = trial.candidate == original;
        trial.candidate = candidate;
        copies[i] = wanted ? experiment_add_trial(experiment, trial) + 1 : 0;
    }
    FOR_EACH (Outcome, outcome, from->outcomes)
        if (copies[outcome->trial])
            experiment_add_measure(experiment, copies[outcome->trial] - 1,
                                   (Measure){*AT(Gauge, from->gauges, outcome->gauge),
                                             outcome->value, outcome->divisor});
    FOR_EACH (EventPortion, portion, from->event_portions) {
        EventPortion copy = *portion;
        copy.trial = copies[portion->trial] - 1;
        if (copies[portion->trial])
            g_array_append_val(experiment->event_portions, copy);
    }
    FOR_EACH (Portion, portion, from->portions) {
        Portion copy = *portion;
        copy.trial = copies[portion->trial] - 1;
        if (copies[portion->trial])
            g_array_append_val(experiment->portions, copy);
    }
}

/* Only the last run's ending is kept, so a doubt about it is one about all. */
static Value trust_in_runs(const Recording *stored, const char *argument)
{
    if (stored->end_cause == END_EXITED)
        return value_exact(0);
    return value_degrade(value_exact(0), QUALITY_ESTIMATED,
                         reason_new("Measure it again, and let every run finish.",
                                    "%s does not span a whole run of a command (%s)", argument,
                                    end_cause_names[stored->end_cause]));
}

static Value instructions_of(const Recording *stored, const Rollup *rollup, unsigned repeat)
{
    g_autoptr(GPtrArray) nodes = arena_new();
    const PlannedMetric *count = plan_count_named(stored->plan, "instructions");
    if (count)
        return rollup_evaluate_repeat(rollup, recorded_formula(nodes, stored->plan, count->formula),
                                      false, repeat);
    return value_unavailable(
        reason_new("Measure it again with -e instructions.", "a recording has no count of them"));
}

static void adopt_regions(Experiment *experiment, unsigned trial, const Recording *stored,
                          const GPtrArray *named, Value trust)
{
    g_autoptr(GArray) measures = ARRAY_OF(Measure);
    measure_regions(stored, AT(Trial, experiment->trials, trial)->round, named, measures);
    FOR_EACH (Measure, measure, measures)
        experiment_add_measure(
            experiment, trial,
            (Measure){measure->gauge, value_depend(measure->value, trust), measure->divisor});
}

static void adopt_repeats(Experiment *experiment, unsigned candidate, const Recording *stored,
                          const GPtrArray *named, Value trust)
{
    const Plan *plan = stored->plan;
    g_autoptr(GArray) gauges = experiment_adopt_metrics(experiment, plan);
    g_autoptr(Rollup) rollup = rollup_new(stored, WHOLE_RUNS);
    for (unsigned run = 0, round = 0; run < stored->runs->len && round < MOST_ROUNDS;
         run += plan->passes, round++) {
        g_autoptr(GPtrArray) nodes = arena_new();
        /* Only the last status is kept. An earlier run succeeded, unless its time was up. */
        int earlier = stored->end_cause == END_TIME_UP ? -1 : 0;
        int status = run + plan->passes < stored->runs->len ? earlier : stored->exit_status;
        unsigned trial =
            experiment_add_trial(experiment, (Trial){candidate, round, 0, status, false});
        Value elapsed = value_exact((double)AT(Run, stored->runs, run)->elapsed_ns / 1e9);
        experiment_add_outcome(experiment, trial, experiment_headline(experiment),
                               plan->simulated ? instructions_of(stored, rollup, round)
                                               : value_depend(elapsed, trust));
        for (unsigned i = 0; i < gauges->len; i++) {
            const PlannedMetric *metric = AT(PlannedMetric, plan->metrics, i);
            if (*AT(int, gauges, i) < 0)
                continue;
            const Node *formula = recorded_formula(nodes, plan, metric->formula);
            Value value = rollup_evaluate_repeat(rollup, formula, metric->can_be_negative, round);
            experiment_add_outcome(experiment, trial, *AT(int, gauges, i),
                                   value_depend(value, trust))
                ->divisor = rollup_divisor(rollup, formula, round);
        }
        adopt_regions(experiment, trial, stored, named, trust);
    }
    unsigned portions = experiment->portions->len;
    experiment_adopt_profile(experiment, experiment->trials->len, stored);
    if (experiment->portions->len > portions)
        experiment_add_trial(experiment, (Trial){candidate, 0, 0, stored->exit_status, true});
}

/* What follows "OWNER: " in the warning, or NULL. */
static const char *said_of(const char *warning, const char *owner)
{
    g_autofree char *prefix = g_strconcat(owner, ": ", NULL);
    return g_str_has_prefix(warning, prefix) ? warning + strlen(prefix) : NULL;
}

/* Of a stored comparison, only those about the runs of `chosen`: the rest are about other sides. */
static void adopt_warnings(Recording *recording, const Recording *stored, const char *argument,
                           const Candidate *chosen)
{
    FOR_EACH_PTR (char, warning, stored->warnings) {
        bool applies = !chosen || (!chosen->source && g_str_has_prefix(warning, BUSY_WARNING));
        const char *text = applies ? warning : said_of(warning, chosen->source ?: chosen->name);
        if (text)
            recording_warn(recording, "%s: %s", argument, text);
    }
}

bool experiment_adopt_recording(Recording *recording, const Recording *stored, const char *argument,
                                const char *name, const GPtrArray *named, GError **error)
{
    const char *chosen = chosen_candidate(argument);
    Experiment *experiment = &recording->experiment;
    Candidate candidate = {.name = g_intern_string(name), .source = g_intern_string(argument)};
    if (experiment_terms(&stored->experiment)) {
        int original = choose_candidate(&stored->experiment, argument, chosen, error);
        if (original < 0)
            return false;
        const Candidate *known = AT(Candidate, stored->experiment.candidates, original);
        candidate.command = known->command;
        candidate.placement = known->placement;
        copy_runs(experiment, experiment->candidates->len, &stored->experiment, original);
        adopt_warnings(recording, stored, argument, known);
        FOR_EACH (Trial, trial, stored->experiment.trials)
            if (trial->candidate == (unsigned)original && trial->exit_status > 0)
                recording_warn(recording, "runs in %s failed with status %d, and are counted",
                               argument, trial->exit_status);
    } else if (chosen) {
        return fail(error, ERROR_INPUT, "%s: only a stored comparison has named candidates",
                    argument);
    } else {
        g_autofree char *command = command_text(stored->command);
        candidate.command = g_intern_string(*command ? command : stored->target);
        Value trust = trust_in_runs(stored, argument);
        if (profile_is_imported(stored->profile))
            experiment_adopt_imported(experiment, experiment->candidates->len, stored, trust);
        else
            adopt_repeats(experiment, experiment->candidates->len, stored, named, trust);
        adopt_warnings(recording, stored, argument, NULL);
        if (trust.reason && stored->exit_status < 0)
            recording_warn(recording, "%s", trust.reason->cause);
        else if (stored->end_cause != END_EXITED || stored->exit_status > 0)
            recording_warn(recording, "the run in %s did not end well (%s, status %d)", argument,
                           end_cause_names[stored->end_cause], stored->exit_status);
    }
    g_array_append_val(experiment->candidates, candidate);
    return true;
}

static char *describe_sets(const Recording *recording)
{
    GString *names = g_string_new("");
    FOR_EACH (SetSource, set, recording->sets)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", set->name);
    return g_string_free(names->len ? names : g_string_append(names, "none"), FALSE);
}

static void warn_unless_equal(Recording *recording, const char *argument, const char *what,
                              const char *theirs, const char *ours)
{
    if (!g_str_equal(theirs, ours))
        recording_warn(recording, "%s differs in its %s: %s, against %s", argument, what, theirs,
                       ours);
}

void warn_of_other_conditions(Recording *recording, const Recording *reference,
                              const Recording *stored, const char *argument)
{
    const Machine *ours = reference->machine, *theirs = stored->machine;
    g_autofree char *our_cpus = idlist_format(reference->cpus);
    g_autofree char *their_cpus = idlist_format(stored->cpus);
    g_autofree char *our_sets = describe_sets(reference), *their_sets = describe_sets(stored);
    bool is_real = !stored->plan->simulated;
    if (is_real) {
        warn_unless_equal(recording, argument, "machine", theirs->host, ours->host);
        warn_unless_equal(recording, argument, "processor", theirs->cpu_name, ours->cpu_name);
        warn_unless_equal(recording, argument, "kernel", theirs->kernel, ours->kernel);
    }
    /* A simulated program still sees how many there are, and may start as many threads. */
    if (is_real || reference->cpus->len != stored->cpus->len)
        warn_unless_equal(recording, argument, "CPUs", their_cpus, our_cpus);
    warn_unless_equal(recording, argument, "sets", their_sets, our_sets);
    FOR_EACH (SetSource, set, stored->sets)
        FOR_EACH (SetSource, own, reference->sets)
            if (set->name == own->name && set->text != own->text)
                recording_warn(recording, "%s has another version of the set %s", argument,
                               set->name);
    if (is_real && !stored->profile != !reference->profile)
        recording_warn(recording, "only one side was sampled while it was timed, which slows it");
}
