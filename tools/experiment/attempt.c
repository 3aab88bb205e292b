#include "tools/experiment/attempt.h"

#include "events/base/each.h"
#include "events/simulate/simulation.h"
#include "tools/analyse/counts/rollup.h"
#include "tools/experiment/figures.h"
#include "tools/experiment/redirection.h"
#include "tools/experiment/regions.h"
#include "tools/report/quantity_text.h"
#include "tools/run/sample/profiler.h"
#include "tools/source/simulated.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PROFILE_HZ = 1999 };

static sigset_t usual_mask;
static volatile sig_atomic_t interrupted;
static const Entrant *set_up; /* whose --setup is in force */

Attempt attempt_new(void)
{
    return (Attempt){.exit_status = -1,
                     .values = ARRAY_OF(Value),
                     .divisors = ARRAY_OF(double),
                     .measures = ARRAY_OF(Measure),
                     .warnings = g_ptr_array_new_with_free_func(g_free)};
}

void attempt_clear(Attempt *attempt)
{
    g_clear_error(&attempt->error);
    g_array_unref(attempt->values);
    g_array_unref(attempt->divisors);
    g_array_unref(attempt->measures);
    g_ptr_array_unref(attempt->warnings);
}

static void note_interruption(G_GNUC_UNUSED int signal)
{
    interrupted = true;
}

void attempts_begin(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
    sigprocmask(SIG_SETMASK, NULL, &usual_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++) {
        struct sigaction action;
        sigaction(caught[i], NULL, &action);
        if (action.sa_handler != SIG_IGN)
            sigaction(caught[i],
                      &(struct sigaction){.sa_handler = note_interruption, .sa_flags = SA_RESTART},
                      NULL);
    }
}

/* A recording for one run, which borrows the model's machine and plan. */
typedef Recording Scratch;

static Scratch *scratch_new(const Stage *stage, const Entrant *entrant, Plan *plan)
{
    const GArray *cpus = entrant->placement ? entrant->placement->cpus : NULL;
    Scratch *scratch = recording_new(stage->model->machine, plan);
    cpus = cpus ?: stage->model->cpus;
    g_array_append_vals(scratch->cpus, cpus->data, cpus->len);
    scratch->target = g_strdup("the command");
    return scratch;
}

static void scratch_free(Scratch *scratch)
{
    scratch->machine = NULL;
    scratch->plan = NULL;
    recording_free(scratch);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

static void find_figures(const Stage *stage, const Redirection *streams, GArray *measures)
{
    figures_find_in_file(stage->figures, streams->fds[2], measures);
    int written = streams->output ? open(streams->output, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (written < 0)
        return;
    figures_find_in_file(stage->figures, written, measures);
    close(written);
}

/* `hook` names the option that the command came from, or is NULL for the measured one. `figures`
 * gets those in any output but the pipe; it may be NULL. */
static bool execute(const Stage *stage, RunOptions *run, Recording *recording, const char *hook,
                    Redirection streams, GArray *figures, GError **error)
{
    streams.shows_output = stage->shows_output;
    run->repeats = 1;
    run->target = stage->target;
    bool ok = (!interrupted || fail(error, ERROR_SYSTEM, "interrupted")) &&
              redirection_open(&streams, error);
    memcpy(run->child.streams, streams.fds, sizeof streams.fds);
    ok = ok && session_run_all(run, recording, error);
    const Reason *failure = ok && run->simulation ? run->simulation->failure : NULL;
    if (failure) {
        recording->exit_status = -1;
        ok = fail(error, ERROR_UNAVAILABLE, "%s. %s", failure->cause, failure->remedy ?: "");
    }
    if (!ok && hook)
        g_prefix_error(error, "%s: ", hook);
    /* A shell that a signal ends leaves its pipeline running. */
    if (ok && !hook && recording->end_cause == END_SIGNAL)
        child_end_orphans();
    /* A session leaves signals blocked, and would hand that on to the next command. */
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    if (ok && recording->exit_status && (hook || !stage->ignores_failure)) {
        g_autofree char *command = command_text(run->command);
        g_autofree char *words = redirection_last_words(&streams);
        ok = fail(error, ERROR_INPUT, "%s%s\"%s\" failed with status %d%s%s", hook ?: "",
                  hook ? " " : "", command, recording->exit_status,
                  hook ? "" : " (-i would carry on)", words);
    }
    if (ok && figures && stage->figures->len)
        find_figures(stage, &streams, figures);
    return redirection_close(&streams, ok ? error : NULL) && ok;
}

static bool run_hook(const Stage *stage, const Entrant *entrant, Hook hook, GError **error)
{
    if (!entrant->hooks[hook])
        return true;
    g_autoptr(Scratch) scratch = scratch_new(stage, entrant, stage->model->plan);
    RunOptions run = {.command = entrant->hooks[hook],
                      .collectors = (const Collector *const[]){NULL}};
    return execute(stage, &run, scratch, hook_names[hook],
                   (Redirection){.input = "/dev/null", .output = "/dev/null"}, NULL, error);
}

static bool same_hook(const Entrant *first, const Entrant *second, Hook hook)
{
    const char *const *a = (const char *const *)first->hooks[hook];
    const char *const *b = (const char *const *)second->hooks[hook];
    return a && b ? g_strv_equal(a, b) : a == b;
}

/* One set-up may undo another, as two builds of one program do, so it is redone at each change. */
static bool switch_to(const Stage *stage, const Entrant *entrant, GError **error)
{
    if (set_up && same_hook(set_up, entrant, HOOK_SETUP))
        return true;
    if (set_up && !run_hook(stage, g_steal_pointer(&set_up), HOOK_CLEANUP, error))
        return false;
    set_up = entrant;
    return run_hook(stage, entrant, HOOK_SETUP, error);
}

static void take_values(Attempt *attempt, const Recording *recording, const Simulation *simulation)
{
    const Run *run = AT(Run, recording->runs, 0);
    Value usual[] = {value_exact((double)run->elapsed_ns / 1e9), run->cpu_ns, run->peak_bytes};
    usual[GAUGE_CPU_TIME].number /= 1e9;
    g_array_append_vals(attempt->values, usual, G_N_ELEMENTS(usual));
    if (simulation)
        g_array_append_val(attempt->values, simulation->instructions);
    g_autoptr(Rollup) rollup = rollup_new(recording, WHOLE_RUNS);
    g_autoptr(GPtrArray) nodes = arena_new();
    FOR_EACH (PlannedMetric, metric, recording->plan->metrics) {
        const Node *formula = recorded_formula(nodes, recording->plan, metric->formula);
        Value value = rollup_evaluate_repeat(rollup, formula, metric->can_be_negative, 0);
        double divisor = rollup_divisor(rollup, formula, 0);
        g_array_append_val(attempt->values, value);
        g_array_append_val(attempt->divisors, divisor);
    }
}

static const char *describe_applied(const Recording *recording)
{
    const GArray *rows = recording->locality.applied;
    if (rows->len == 0)
        return NULL;
    const Applied *applied = AT(Applied, rows, 0);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "CPU %s", applied->cpus);
    if (applied->spread)
        g_string_append_printf(text, " (%s)", spreading_names[applied->spread]);
    g_string_append_printf(text, ", memory policy %s%s%s", policy_names[applied->policy],
                           *applied->nodes ? " on node " : "", applied->nodes);
    return g_intern_string(text->str);
}

/* Following pages costs a command a little, so if one entrant needs that, all get it. */
static NumaStudy common_study(const Stage *stage)
{
    NumaStudy study = STUDY_NONE;
    FOR_EACH (Entrant, entrant, stage->lineup) {
        NumaStudy own =
            study_of(&(RunOptions){.target = stage->target, .placement = entrant->placement});
        study = MAX(study, own);
    }
    return study;
}

static void take_regions(Attempt *attempt, const Stage *stage, Recording *recording)
{
    static const double TOLERATED = 0.005;
    measure_regions(recording, 0, stage->named, attempt->measures);
    attempt->was_slowed = regions_overhead_s(recording) >
                          TOLERATED * (double)AT(Run, recording->runs, 0)->elapsed_ns / 1e9;
    if (recording->regions->len > MOST_COMPARED_REGIONS)
        recording_warn(recording,
                       "only its first %d regions are compared, and those that an option names",
                       MOST_COMPARED_REGIONS);
}

static bool time_run(const Stage *stage, const Entrant *entrant, RunOptions *run,
                     Redirection streams, bool with_regions, Attempt *attempt)
{
    g_autoptr(GPtrArray) collectors = g_ptr_array_new();
    for (const Collector *const *collector = stage->collectors; *collector; collector++)
        if (with_regions || *collector != &region_collector)
            g_ptr_array_add(collectors, (gpointer)*collector);
    g_ptr_array_add(collectors, NULL);
    run->collectors = (const Collector *const *)collectors->pdata;
    run->study = common_study(stage);
    run->counts_regions = with_regions && stage->counts_regions;
    g_autoptr(Scratch) scratch = scratch_new(stage, entrant, stage->model->plan);
    bool ok = execute(stage, run, scratch, NULL, streams, attempt->measures, &attempt->error);
    attempt->exit_status = scratch->exit_status;
    if (!ok)
        return false;
    take_values(attempt, scratch, stage->simulation);
    take_regions(attempt, stage, scratch);
    g_autoptr(GError) deviation = NULL;
    attempt->verified =
        !entrant->placement || placement_verify(entrant->placement, scratch, 0, &deviation);
    if (deviation)
        recording_warn(scratch, "%s", deviation->message);
    attempt->placement = entrant->placement ? describe_applied(scratch) : NULL;
    FOR_EACH_PTR (char, warning, scratch->warnings)
        g_ptr_array_add(attempt->warnings, g_strdup(warning));
    return true;
}

static bool profile_run(const Stage *stage, const Entrant *entrant, RunOptions *run,
                        Redirection streams, Attempt *attempt)
{
    g_autoptr(Plan) no_counters = plan_new();
    g_autoptr(Scratch) scratch = scratch_new(stage, entrant, no_counters);
    Profiling profiling = {.frequency = PROFILE_HZ,
                           .slot = slot_claim(stage->profile_path, &attempt->error)};
    if (!profiling.slot)
        return false;
    run->collectors = stage->profile_collectors;
    run->profiling = &profiling;
    bool ok = execute(stage, run, scratch, NULL, streams, NULL, &attempt->error);
    ok &= profiling_finish(&profiling, scratch, ok ? &attempt->error : NULL);
    slot_release(profiling.slot);
    attempt->exit_status = scratch->exit_status;
    return ok;
}

static bool simulate_profile(const Stage *stage, const Entrant *entrant, RunOptions *run,
                             Redirection streams, Attempt *attempt)
{
    g_autoptr(Scratch) scratch = scratch_new(stage, entrant, stage->model->plan);
    StoreSlot *slot = slot_claim(stage->profile_path, &attempt->error);
    if (!slot)
        return false;
    Simulation simulation = *stage->simulation;
    simulation_profile_into(&simulation, scratch);
    run->simulation = &simulation;
    run->collectors = stage->collectors;
    if (execute(stage, run, scratch, NULL, streams, NULL, &attempt->error))
        slot_store(slot, scratch, scratch->profile, &attempt->error);
    run->simulation = stage->simulation;
    slot_release(slot);
    attempt->exit_status = scratch->exit_status;
    return !attempt->error;
}

Attempt attempt_run(const Stage *stage, const Entrant *entrant, AttemptKind kind, int pipe)
{
    Redirection streams = {.input = entrant->input, .output = entrant->output, .pipe = pipe};
    Attempt attempt = attempt_new();
    RunOptions run = {.command = entrant->command,
                      .placement = entrant->placement,
                      .simulation = stage->simulation};
    g_autofree char *threads = g_strdup_printf("%u", entrant->threads);
    if (entrant->threads)
        child_options_setenv(&run.child, "OMP_NUM_THREADS", threads);
    if (switch_to(stage, entrant, &attempt.error) &&
        run_hook(stage, entrant, HOOK_PREPARE, &attempt.error) &&
        (kind == ATTEMPT_PROFILED
             ? (stage->simulation ? simulate_profile : profile_run)(stage, entrant, &run, streams,
                                                                    &attempt)
             : time_run(stage, entrant, &run, streams, kind == ATTEMPT_WITH_REGIONS, &attempt)) &&
        !run_hook(stage, entrant, HOOK_CONCLUDE, &attempt.error))
        attempt.exit_status = -1;
    g_strfreev(run.child.environment);
    return attempt;
}

Attempt attempts_end(const Stage *stage)
{
    Attempt attempt = attempt_new();
    const Entrant *entrants = AT(Entrant, stage->lineup, 0);
    interrupted = false;
    for (unsigned i = 0; set_up && !attempt.error && i < stage->lineup->len; i++) {
        bool owed = same_hook(&entrants[i], set_up, HOOK_SETUP);
        for (unsigned earlier = 0; earlier < i; earlier++)
            owed &= !same_hook(&entrants[earlier], set_up, HOOK_SETUP) ||
                    !same_hook(&entrants[earlier], &entrants[i], HOOK_CLEANUP);
        if (owed)
            run_hook(stage, &entrants[i], HOOK_CLEANUP, &attempt.error);
    }
    return attempt;
}
