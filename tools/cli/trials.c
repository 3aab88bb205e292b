#include "tools/cli/trials.h"

#include "events/base/each.h"
#include "events/kernel/host.h"
#include "events/kernel/perf.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/cli/terminal/progress.h"
#include "tools/experiment/figures.h"
#include "tools/experiment/regions.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    EXPORT_JSON,
    EXPORT_CSV,
    EXPORT_MARKDOWN,
    EXPORT_BENCHER,
    EXPORT_GITHUB,
    EXPORT_GITHUB_BIGGER,
    EXPORT_COUNT
} Export;

static struct {
    const char *runs, *least, *most, *warmup, *max_time, *threshold;
    const char *exports[EXPORT_COUNT];
    bool ignores_failure;
} given;

/* With fewer, a machine with two speeds too often gives one command all the fast runs. */
enum { USUAL_LEAST = 5 };

const Option trial_options[] = {
    {"runs", 'r', "N", "run each exactly N times", .value = &given.runs},
    {"max-time", 0, "SECONDS", "stop after this long, if undecided (default: 30)",
     .value = &given.max_time},
    {"min-runs", 'm', "N", "at least N runs each (default: 5; 1 with just --max-time)",
     .value = &given.least},
    {"max-runs", 'M', "N", "at most N runs each", .value = &given.most},
    {"warmup", 'w', "N", "runs of each that are not counted (default: 1)", .value = &given.warmup},
    {"threshold", 0, "PERCENT", "changes within this are 'same' (default: 1)",
     .value = &given.threshold},
    {"ignore-failure", 'i', NULL, "carry on when a command fails", .flag = &given.ignores_failure},
    {"export-json", 0, "FILE", "also write JSON", .value = &given.exports[EXPORT_JSON]},
    {"export-csv", 0, "FILE", "also write CSV", .value = &given.exports[EXPORT_CSV]},
    {"export-markdown", 0, "FILE", "also write Markdown", .value = &given.exports[EXPORT_MARKDOWN]},
    {"export-bencher", 0, "FILE", "also write the medians for Bencher",
     .value = &given.exports[EXPORT_BENCHER]},
    {"export-github-benchmark", 0, "FILE", "likewise, for github-action-benchmark",
     .value = &given.exports[EXPORT_GITHUB]},
    {"export-github-benchmark-bigger", 0, "FILE", "the same, of what is better when bigger",
     .value = &given.exports[EXPORT_GITHUB_BIGGER]},
    {0}};

/* The first comparison so far. It is only a glimpse, so it comes without a verdict. */
static char *glimpse(const Experiment *experiment)
{
    g_autoptr(Evidence) evidence = evidence_new(experiment, STOP_TIME);
    FOR_EACH_COMPARED (candidate, experiment) {
        Estimate percent = evidence_judge(evidence, candidate, GAUGE_ELAPSED).percent;
        if (isnan(percent.low))
            continue;
        g_autofree char *change = change_text(percent.change);
        g_autofree char *shown = printable(candidate_name(experiment, candidate));
        g_autofree char *name = g_str_to_ascii(shown, "C");
        return g_strdup_printf("; %.8s %s", name, change);
    }
    return g_strdup("");
}

static void show_progress(const Experiment *experiment, Progress progress)
{
    enum { WIDTH = 16, PERIOD_NS = 200000000 };
    static uint64_t shown_at;
    if (shown_at && now_ns() - shown_at < PERIOD_NS)
        return;
    g_autofree char *bar = g_strnfill(lround(progress.share * WIDTH), '#');
    g_autofree char *so_far = glimpse(experiment);
    g_autofree char *left = isnan(progress.left_s)
                                ? g_strdup("")
                                : g_strdup_printf(", up to %.0f s left", ceil(progress.left_s));
    g_autofree char *text = g_strdup_printf("[%-*s] %s, round %u%s%s", WIDTH, bar, progress.phase,
                                            progress.round, left, so_far);
    progress_show(text);
    shown_at = now_ns();
}

static bool read_regimen(Regimen *regimen, GError **error)
{
    bool simulates = simulation_is_wanted();
    uint64_t warmups = !simulates, least = given.max_time || simulates ? 1 : USUAL_LEAST,
             most = MOST_ROUNDS, time_ns = 30000000000;
    if (given.runs && (given.least || given.most || given.max_time))
        return fail(error, ERROR_INPUT,
                    "-r fixes the count, so it does not go with --max-time, -m or -M");
    if (!option_integer("-r", given.runs, 1, MOST_ROUNDS, &most, error) ||
        !option_integer("--max-runs", given.most, 1, MOST_ROUNDS, &most, error) ||
        !option_integer("--min-runs", given.least, 1, most, &least, error) ||
        !option_integer("--warmup", given.warmup, 0, MOST_ROUNDS, &warmups, error) ||
        !option_seconds("--max-time", given.max_time, &time_ns, error))
        return false;
    *regimen = (Regimen){.warmups = warmups,
                         .least = MIN(least, most),
                         .most = most,
                         .fixed = given.runs != NULL,
                         .time_ns = given.runs ? 0 : time_ns};
    return time_ns || fail(error, ERROR_INPUT, "--max-time must be more than 0");
}

void trials_need_verdict(Trials *trials)
{
    if (!given.least && !simulation_is_wanted())
        trials->regimen.least = MIN(USUAL_LEAST, trials->regimen.most);
}

bool trials_set_threshold(Experiment *experiment, GError **error)
{
    if (!given.threshold)
        return true;
    char *end;
    double percent = g_ascii_strtod(given.threshold, &end);
    if (end == given.threshold || !(percent >= 0 && percent < 100) ||
        (*end && !g_str_equal(end + strspn(end, " "), "%")))
        return fail(error, ERROR_INPUT,
                    "--threshold takes a percentage such as 2 or 0.5%%, not '%s'", given.threshold);
    experiment_terms(experiment)->threshold_pct = percent;
    return true;
}

static bool prepare_without_runs(Measurement *measurement, GError **error)
{
    Recording *recording = measurement->recording = recording_new(host_describe(), plan_new());
    const GArray *allowed = recording->machine->allowed;
    g_array_append_vals(recording->cpus, allowed->data, allowed->len);
    recording->invocation = g_strdupv(invocation);
    return (measurement->outputs = outputs_open(stdout, NULL, error)) != NULL;
}

static bool add_exports(Outputs *outputs, GError **error)
{
    static const Format *const formats[] = {&json_format,           &csv_format,
                                            &markdown_format,       &bencher_format,
                                            &github_smaller_format, &github_bigger_format};
    bool piped = false;
    for (Export i = 0; i < EXPORT_COUNT; i++)
        piped |= g_strcmp0(given.exports[i], "-") == 0;
    /* A stored baseline is no report. */
    bool ok = piped || outputs_have_report(outputs) || outputs_add(outputs, "-", NULL, error);
    for (Export i = 0; ok && i < EXPORT_COUNT; i++)
        ok = !given.exports[i] || outputs_add(outputs, given.exports[i], formats[i], error);
    return ok;
}

bool trials_prepare(Trials *trials, ExperimentKind kind, GArray *lineup, GError **error)
{
    Measurement *measurement = &trials->measurement;
    trials->lineup = lineup;
    trials->figures = figures_new(NULL, NULL);
    trials->named = g_ptr_array_new_with_free_func(g_free);
    measurement->usual = stdout;
    if (!read_regimen(&trials->regimen, error) || !entrants_guard_files(lineup, error) ||
        !(lineup->len
              ? measurement_prepare(measurement, AT(Entrant, lineup, 0)->command, NULL, error)
              : prepare_without_runs(measurement, error)) ||
        !outputs_check_views(measurement->outputs, &compare_command, error) ||
        !add_exports(measurement->outputs, error))
        return false;
    Recording *recording = measurement->recording;
    g_free(recording->target);
    recording->target = g_strdup("Comparison");
    recording->levels = 0;
    recording->started_at = g_get_real_time() / G_USEC_PER_SEC;
    g_array_set_size(recording->runs, 1);
    experiment_begin(&recording->experiment, kind, 1);
    if (measurement->run.simulation) {
        measurement->run.simulation->on_progress = NULL; /* the rounds have their own */
        experiment_simulate(&recording->experiment);
    }
    return trials_set_threshold(&recording->experiment, error);
}

void trials_clear(Trials *trials)
{
    launcher_free(trials->launcher);
    if (trials->folder)
        rmdir(trials->folder);
    g_free(trials->folder);
    g_free(trials->profile_path);
    g_clear_pointer(&trials->lineup, g_array_unref);
    g_clear_pointer(&trials->figures, g_array_unref);
    g_clear_pointer(&trials->named, g_ptr_array_unref);
    measurement_clear(&trials->measurement);
}

/* A simulation takes a run of its own for them, so there they must be asked for. */
static void plan_regions(Stage *stage, const Measurement *measurement)
{
    stage->compares_regions =
        experiment_terms(&stage->model->experiment)->kind == EXPERIMENT_COMPARISON;
    stage->counts_regions = measurement->named_events || stage->simulation;
    FOR_EACH_PTR (char, name, stage->named) {
        stage->compares_regions |= g_str_has_prefix(name, REGION_GAUGE_PREFIX);
        stage->counts_regions |= may_need_region_counts(name);
    }
}

bool trials_start(Trials *trials, bool profiles, GError **error)
{
    if (trials->lineup->len == 0)
        return true;
    if (profiles && !(trials->folder = g_dir_make_tmp("perfset-XXXXXX", error)))
        return false;
    trials->regimen.profiles = profiles;
    trials->profile_path = profiles ? g_build_filename(trials->folder, "run.pset", NULL) : NULL;
    trials->stage = (Stage){.lineup = trials->lineup,
                            .model = trials->measurement.recording,
                            .target = &trials->measurement.target,
                            .collectors = stat_collectors,
                            .profile_collectors = record_collectors,
                            .profile_path = trials->profile_path,
                            .simulation = trials->measurement.run.simulation,
                            .figures = trials->figures,
                            .named = trials->named,
                            .shows_output = entrants_show_output(),
                            .ignores_failure = given.ignores_failure};
    plan_regions(&trials->stage, &trials->measurement);
    return (trials->launcher = launcher_new(&trials->stage, error)) != NULL;
}

int trials_run(Trials *trials, GError **error)
{
    Recording *recording = trials->measurement.recording;
    recording_mask_secrets(recording);
    if (!trials->launcher)
        return 0;
    trials->regimen.on_progress = !entrants_show_output() && progress_open() ? show_progress : NULL;
    bool ok = run_rounds(recording, &trials->stage, trials->launcher, &trials->regimen, error);
    if (trials->regimen.on_progress)
        progress_close();
    if (!ok)
        return recording->exit_status > 0 ? recording->exit_status : EXIT_PERFSET;
    if (entrants_missed_input())
        recording_warn(recording, "the pipe on stdin was silent at the start, so the runs had an "
                                  "empty input; to wait for it, add --input -");
    FOR_EACH (Entrant, entrant, trials->lineup)
        if (experiment_rounds(&recording->experiment, entrant->candidate, false))
            return 0;
    /* An empty experiment must not take the place of a stored one. */
    fail(error, ERROR_UNAVAILABLE, "interrupted before any run had been timed");
    return recording->exit_status;
}

int trials_conclude(const Trials *trials, const Report *report, GError **error)
{
    const Measurement *measurement = &trials->measurement;
    if (!outputs_write(measurement->outputs, report, error))
        return EXIT_PERFSET;
    FOR_EACH_ROW (ComparisonRow, row, report_find(report, &comparison_table)) {
        if (!measurement_is_strict() || g_str_has_prefix(row->metric, REGION_GAUGE_PREFIX) ||
            !g_str_equal(row->quality, "unavailable"))
            continue;
        fail(error, ERROR_UNAVAILABLE, "--strict: %s is unavailable: %s", row->metric, row->reason);
        return EXIT_PERFSET;
    }
    return trials->launcher ? measurement->recording->exit_status : 0;
}
