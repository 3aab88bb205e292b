#include "events/base/each.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/analyse/compare/event_differences.h"
#include "tools/cli/inputs.h"
#include "tools/cli/trials.h"
#include "tools/experiment/entries.h"
#include "tools/experiment/figures.h"
#include "tools/experiment/gate.h"
#include "tools/experiment/parameters.h"
#include "tools/experiment/simulated.h"
#include "tools/experiment/stored.h"

#include <string.h>

static struct {
    GPtrArray *names, *lists, *ranges, *rules, *figures;
    const char *step, *rank_by;
    bool profile, fail_undecided;
} given;

static const Option options[] = {
    {"fail-if", 0, "RULE", "exit with 1 if this is shown: 'elapsed > 5%'", .values = &given.rules},
    {"fail-undecided", 0, NULL, "exit with 1 also if a rule stays undecided",
     .flag = &given.fail_undecided},
    {"figure", 0, "NAME=REGEX", "also compare a number that the commands print",
     .values = &given.figures},
    {"rank-by", 0, "METRIC", "what makes a candidate the best (default: elapsed)",
     .value = &given.rank_by},
    {"profile", 0, NULL, "also find the functions and waits that changed", .flag = &given.profile},
    {"command-name", 'n', "NAME", "what to call the next command", .values = &given.names},
    {"parameter-list", 'L', "VAR LIST", "a command for each of a,b,c as {VAR}",
     .values = &given.lists},
    {"parameter-scan", 'P', "VAR MIN MAX", "a command for each number as {VAR}",
     .values = &given.ranges},
    {"parameter-step-size", 'D', "STEP", "between those numbers (default: 1)",
     .value = &given.step},
    {0}};

static bool read_parameters(GArray *parameters, GError **error)
{
    for (unsigned i = 0; given.lists && i < given.lists->len; i += 2)
        if (!parameters_add_list(parameters, given.lists->pdata[i], given.lists->pdata[i + 1],
                                 error))
            return false;
    for (unsigned i = 0; given.ranges && i < given.ranges->len; i += 3)
        if (!parameters_add_range(parameters, given.ranges->pdata[i], given.ranges->pdata[i + 1],
                                  given.ranges->pdata[i + 2], given.step, error))
            return false;
    return given.ranges || !given.step || fail(error, ERROR_INPUT, "-D needs a range from -P");
}

static unsigned count_commands(const GArray *entries, unsigned first)
{
    unsigned count = 0;
    for (unsigned i = 0; i < first; i++)
        count += !AT(Entry, entries, i)->stored;
    return count;
}

static Position position_of(const GArray *entries, unsigned index, const GArray *parameters)
{
    unsigned commands = count_commands(entries, entries->len);
    return (Position){count_commands(entries, index), commands,
                      commands / parameters_combinations(parameters), parameters,
                      AT(Entry, entries, index)->combination};
}

/* An entry's text becomes what the report shows of it. */
static GArray *line_up(GArray *entries, const GArray *parameters, GError **error)
{
    g_autoptr(GArray) lineup = lineup_new();
    for (unsigned i = 0; i < entries->len; i++) {
        Entry *entry = AT(Entry, entries, i);
        if (entry->stored) {
            g_autofree char *path = named_recording_path(entry->text);
            inputs_add(path);
            continue;
        }
        Position position = position_of(entries, i, parameters);
        g_array_append_vals(lineup, &(Entrant){.candidate = i}, 1);
        Entrant *entrant = AT(Entrant, lineup, position.index);
        if (!(entrant->command = entrant_words(entry->text, position, error)) ||
            !entrant_equip(entrant, position, error))
            return NULL;
        g_autofree char *line = entry->text;
        entry->text = entrant_describe(line, position);
    }
    return g_steal_pointer(&lineup);
}

static bool place_entrants(Trials *trials, GError **error)
{
    Machine *machine = trials->measurement.recording->machine;
    FOR_EACH (Entrant, entrant, trials->lineup)
        if (placement_is_requested(&placement_request) &&
            !(entrant->placement = placement_new(machine, &placement_request, error)))
            return false;
    return true;
}

/* The commands are simulated as the first recording was. */
static bool expect_simulation(const GArray *entries, GError **error)
{
    FOR_EACH (Entry, entry, entries) {
        if (!entry->stored)
            continue;
        g_autoptr(Recording) stored = load_named_recording(entry->text, error);
        if (stored)
            simulation_expect_comparison(stored->plan);
        return stored != NULL;
    }
    simulation_expect_comparison(NULL);
    return true;
}

/* Where nothing is run, the first recording says what kind of comparison it is. */
static bool take_kind(Recording *recording, const Recording *first, GError **error)
{
    if (!first->plan->simulated)
        return true;
    recording->plan->simulated = first->plan->simulated;
    recording->plan->cpu_model = first->plan->cpu_model;
    experiment_simulate(&recording->experiment);
    return trials_set_threshold(&recording->experiment, error);
}

static void add_command(Experiment *experiment, const Entry *entry, const GArray *parameters)
{
    FOR_EACH (Parameter, parameter, parameters) {
        ParameterValue setting = {
            experiment->candidates->len, entry->argument, g_intern_string(parameter->name),
            g_intern_string(parameters_value(parameters, parameter, entry->combination))};
        g_array_append_val(experiment->settings, setting);
    }
    Candidate candidate = {.name = g_intern_string(entry->name),
                           .command = g_intern_string(entry->text)};
    g_array_append_val(experiment->candidates, candidate);
}

static bool add_candidates(Trials *trials, const GArray *entries, const GArray *parameters,
                           GError **error)
{
    Recording *recording = trials->measurement.recording;
    g_autoptr(Recording) first_stored = NULL;
    FOR_EACH (Entry, entry, entries) {
        if (!entry->stored) {
            add_command(&recording->experiment, entry, parameters);
            continue;
        }
        g_autoptr(Recording) stored = load_named_recording(entry->text, error);
        bool is_first = !trials->lineup->len && !recording->experiment.candidates->len;
        if (!stored || (is_first && !take_kind(recording, stored, error)) ||
            !admit_stored(recording, stored, entry->text, error) ||
            !experiment_adopt_recording(recording, stored, entry->text, entry->name, trials->named,
                                        error))
            return false;
        if (!recording->plan->simulated)
            recording_warn(recording,
                           "stored runs were not interleaved with the others, so a change "
                           "in the machine can pass for a change in the command");
        if (trials->lineup->len || first_stored)
            warn_of_other_conditions(recording, first_stored ?: recording, stored, entry->text);
        else
            first_stored = g_steal_pointer(&stored);
    }
    g_array_unref(experiment_adopt_metrics(&recording->experiment, recording->plan));
    return !trials->lineup->len || figures_declare(trials->figures, &recording->experiment, error);
}

/* One stored comparison is judged again, by the threshold and rules given now. */
static bool reopen(Trials *trials, const char *argument, GError **error)
{
    g_autoptr(Recording) stored = load_named_recording(argument, error);
    if (!stored)
        return false;
    if (chosen_candidate(argument) || !experiment_terms(&stored->experiment))
        return fail(error, ERROR_INPUT, "name a command or recording to compare with %s", argument);
    recording_free(trials->measurement.recording);
    Experiment *experiment = &stored->experiment;
    trials->measurement.recording = g_steal_pointer(&stored);
    if (given.rules)
        g_array_set_size(experiment->gates, 0);
    return trials_set_threshold(experiment, error);
}

static bool add_gates(Experiment *experiment, GError **error)
{
    if (given.rules && experiment->candidates->len < 2)
        return fail(error, ERROR_INPUT, "--fail-if needs a baseline and something to compare");
    for (unsigned i = 0; given.rules && i < given.rules->len; i++)
        if (!experiment_add_gate(experiment, given.rules->pdata[i], error))
            return false;
    return experiment->gates->len || !given.fail_undecided ||
           fail(error, ERROR_INPUT, "--fail-undecided needs a rule from --fail-if");
}

static bool is_unpassed_gate(const Finding *finding)
{
    return g_str_has_prefix(finding->kind, "gate-") && !finding->is_note;
}

static int gates_status(const Report *report)
{
    int status = 0;
    FOR_EACH (Finding, finding, report->findings) {
        if (!is_unpassed_gate(finding))
            continue;
        if (g_str_equal(finding->kind, "gate-unavailable"))
            status = EXIT_PERFSET;
        else if (given.fail_undecided || g_str_equal(finding->kind, "gate-tripped"))
            status = MAX(status, EXIT_CHECK_FAILED);
    }
    return status;
}

/* Whether storing at `path` would replace an argument, or the PATH.old that is one. */
static bool replaces_argument(const char *path, char **arguments)
{
    g_autofree char *old = g_strconcat(path, ".old", NULL);
    for (char **argument = arguments; *argument; argument++)
        if (names_recording_at(*argument, path) || names_recording_at(*argument, old))
            return true;
    return false;
}

static int conclude(const Trials *trials, char **arguments, GError **error)
{
    g_autoptr(Report) report = analyse_experiment(trials->measurement.recording);
    Outputs *outputs = trials->measurement.outputs;
    const char *path = outputs_recording_path(outputs);
    int gates = gates_status(report);
    /* Or else the regression would become the baseline, and pass at the next try. */
    if (gates && path && replaces_argument(path, arguments)) {
        outputs_slot(outputs); /* taken, so that nothing writes it */
        g_autofree char *message =
            g_strdup_printf("%s is kept as it was, since a rule did not pass", path);
        complain("perfset: ", message);
    }
    int status = trials_conclude(trials, report, error);
    /* On stderr too, as the report may have gone to a file. */
    FOR_EACH (Finding, finding, report->findings)
        if (!status && is_unpassed_gate(finding))
            complain("perfset: ", finding->text);
    return status ?: gates;
}

/* A script may pass the same options whatever the arguments, so this is no error. */
static void warn_of_idle_options(bool alone)
{
    static const char *const needing_no_run[] = {"fail-if", "fail-undecided", "threshold",
                                                 "strict",  "rank-by",        NULL};
    const Command running = {.options = {set_options, options, trial_options, entrant_options,
                                         placement_options, simulation_options}};
    g_autoptr(GPtrArray) all = command_options(&running);
    g_autoptr(GString) idle = g_string_new("");
    const Option *named = NULL;
    FOR_EACH_PTR (Option, option, all) {
        /* Two options may fill one list. */
        if (named && option->values && option->values == named->values)
            continue;
        named = option;
        bool is_given = option->flag    ? *option->flag
                        : option->value ? *option->value != NULL
                                        : option->values && *option->values;
        bool applies = g_strv_contains(needing_no_run, option->name) ||
                       g_str_has_prefix(option->name, "export-") ||
                       (option->values == &given.names && !alone);
        if (is_given && !applies)
            g_string_append_printf(idle, "%s--%s", idle->len ? ", " : "", option->name);
    }
    if (idle->len)
        complain("perfset: warning: every argument is a recording, so nothing is run; ignored: ",
                 idle->str);
}

/* The launcher must know these before it starts. */
static bool read_named(Trials *trials, GError **error)
{
    for (unsigned i = 0; given.rules && i < given.rules->len; i++)
        g_ptr_array_add(trials->named, gate_metric(given.rules->pdata[i]));
    if (given.rank_by)
        g_ptr_array_add(trials->named, g_strstrip(g_strdup(given.rank_by)));
    if (given.figures && entrants_show_output())
        return fail(error, ERROR_INPUT,
                    "--figure reads the output, so it does not go with --show-output");
    if (given.figures && simulation_is_wanted())
        return fail(error, ERROR_INPUT,
                    "--figure does not go with --simulate, under which a program's own timings "
                    "mean nothing");
    g_array_unref(trials->figures);
    return (trials->figures = figures_new(given.figures, error)) != NULL;
}

static bool prepare(Trials *trials, char **arguments, GError **error)
{
    g_autoptr(GArray) parameters = parameters_new(), entries = NULL;
    g_autoptr(GArray) lineup = NULL;
    if (!expect_arguments(arguments, 1, G_MAXUINT, "the commands to compare, each in quotes",
                          error) ||
        !read_parameters(parameters, error) ||
        !(entries = entries_new(arguments, parameters, given.names, error)) ||
        !(lineup = line_up(entries, parameters, error)) ||
        (simulation_is_wanted() && lineup->len && !expect_simulation(entries, error)) ||
        !trials_prepare(trials, EXPERIMENT_COMPARISON, g_array_ref(lineup), error) ||
        !place_entrants(trials, error) || !read_named(trials, error) ||
        !trials_start(trials, given.profile, error))
        return false;
    /* Or else a regression that is bad enough would use up the time, and so pass. */
    if (given.rules)
        trials_need_verdict(trials);
    bool alone = entries->len == 1 && lineup->len == 0;
    if (lineup->len == 0)
        warn_of_idle_options(alone);
    if (!(alone ? reopen(trials, *arguments, error)
                : add_candidates(trials, entries, parameters, error)))
        return false;
    Experiment *experiment = &trials->measurement.recording->experiment;
    return add_gates(experiment, error) && experiment_rank_by(experiment, given.rank_by, error) &&
           (lineup->len || experiment_check_named(experiment, error));
}

/* Why an argument was probably not meant as a command, or NULL. */
static const char *guess_mistake(char **arguments, int status)
{
    for (char **argument = arguments; *argument; argument++)
        if (g_str_has_suffix(*argument, ".json") || g_str_has_suffix(*argument, ".csv"))
            if (g_file_test(*argument, G_FILE_TEST_IS_REGULAR))
                return "only runs stored with -o FILE.pset can be compared";
    /* As after `perfset compare -- sleep 1`, which is how the other commands are typed. */
    g_autofree char *all = g_strjoinv("", arguments);
    return status == 127 && arguments[1] && !strchr(all, ' ')
               ? "each argument is a whole command; put one that has arguments in quotes"
               : NULL;
}

static void add_hint(const char *hint, GError **error)
{
    if (!hint || !*error || !g_str_has_prefix((*error)->message, "cannot run"))
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, cause->code, "%s\n    %s", cause->message, hint);
}

static int run_compare(char **arguments, GError **error)
{
    g_auto(Trials) trials = {0};
    int status = prepare(&trials, arguments, error) ? trials_run(&trials, error) : EXIT_PERFSET;
    if (status == 126 || status == 127)
        add_hint(guess_mistake(arguments, status), error);
    /* The status is the command's own, but also that of a rule that tripped. */
    if (status == EXIT_CHECK_FAILED && given.rules)
        g_prefix_error(error, "no rule of --fail-if was judged, as ");
    return status ?: conclude(&trials, arguments, error);
}

const Command compare_command = {
    .name = "compare",
    .usage = "[OPTION...] 'COMMAND'|FILE.pset|FILE.data...",
    .summary = "Tell whether commands or recordings differ, by how much, and why.\n"
               "The first is the baseline. Commands take turns in random order until their "
               "elapsed time is decided.",
    .examples = "  perfset compare './old input' './new input'\n"
                "  perfset compare --profile -s tlb ./old ./new\n"
                "  perfset compare --fail-if 'elapsed > 5%' -o report.md ./old ./new\n"
                "  perfset compare --fail-if 'region:solve/kernel > 5%' ./old ./new\n"
                "  perfset compare --figure 'rate:higher=([0-9.]+) ops/s' ./old ./new\n"
                "  perfset compare -L level 1,6,9 'gzip -c -{level} data'\n"
                "  perfset compare -o base.pset ./app && perfset compare base.pset ./app\n"
                "  perfset compare --simulate --fail-if 'instructions > 0.1%' ./old ./new\n"
                "  perfset compare before.pset after.pset\n",
    .options = {set_options, options, trial_options, entrant_options, placement_options,
                simulation_options, output_options},
    .own = &event_differences_analysis,
    .analyses = experiment_analyses,
    .run = run_compare};
