#include "tools/experiment/rounds.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/host.h"
#include "events/kernel/perf.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/experiment/gate.h"
#include "tools/experiment/portions.h"
#include "tools/experiment/stored.h"
#include "tools/store/store.h"

#include <math.h>
#include <unistd.h>

typedef enum { PHASE_WARMUP, PHASE_TIMING, PHASE_PROFILE } Phase;

typedef struct {
    Recording *recording;
    const Stage *stage;
    Launcher *launcher;
    GArray *gauges; /* of the plan's metrics */
    uint64_t start_ns;
    Phase phase;
    uint64_t phase_start_ns;
    Regimen limits; /* of the phase */
} Contest;

static void keep_values(Contest *contest, unsigned trial, const Attempt *attempt)
{
    const GArray *values = attempt->values;
    Experiment *experiment = &contest->recording->experiment;
    int usual = (int)(values->len - contest->gauges->len);
    bool from_set[GAUGE_INSTRUCTIONS + 1] = {false};
    for (unsigned i = 0; i < contest->gauges->len; i++) {
        int gauge = *AT(int, contest->gauges, i);
        if (gauge >= 0)
            experiment_add_outcome(experiment, trial, gauge, *AT(Value, values, usual + i))
                ->divisor = *AT(double, attempt->divisors, i);
        if (gauge >= 0 && gauge < usual)
            from_set[gauge] = true;
    }
    for (int gauge = (int)experiment_headline(experiment); gauge < usual; gauge++)
        if (!from_set[gauge])
            experiment_add_outcome(experiment, trial, gauge, *AT(Value, values, gauge));
}

static void keep_timing(Contest *contest, Trial trial, const Attempt *attempt)
{
    Recording *recording = contest->recording;
    Candidate *candidate = AT(Candidate, recording->experiment.candidates, trial.candidate);
    unsigned index = experiment_add_trial(&recording->experiment, trial);
    keep_values(contest, index, attempt);
    FOR_EACH (Measure, measure, attempt->measures)
        experiment_add_measure(&recording->experiment, index, *measure);
    candidate->placement = attempt->placement;
    candidate->verified = attempt->verified && (candidate->verified || trial.round == 0);
    /* Later runs would say the same again with other numbers. */
    FOR_EACH_PTR (char, warning, attempt->warnings)
        if (trial.round == 0 || recording->warnings->len < 2 * contest->stage->lineup->len)
            recording_warn(recording, "%s: %s", candidate->name, warning);
    if (attempt->exit_status)
        recording_warn(recording, "%s failed with status %d, and such runs are counted",
                       candidate->name, attempt->exit_status);
}

static bool keep_profile(Contest *contest, Trial trial, GError **error)
{
    Experiment *experiment = &contest->recording->experiment;
    g_autoptr(Recording) profiled = store_load(contest->stage->profile_path, error);
    if (profiled)
        experiment_adopt_profile(experiment, experiment_add_trial(experiment, trial), profiled);
    return profiled != NULL;
}

/* Where the timers of its regions change what the whole command takes, that gets a run without. */
static Attempt run_timed(Contest *contest, unsigned entrant)
{
    const Stage *stage = contest->stage;
    if (!stage->compares_regions || contest->phase == PHASE_WARMUP)
        return launcher_run(contest->launcher, entrant, ATTEMPT_PLAIN);
    Attempt marked = launcher_run(contest->launcher, entrant, ATTEMPT_WITH_REGIONS);
    if (marked.error || launcher_signal(contest->launcher) ||
        (!marked.was_slowed && !stage->simulation))
        return marked;
    Attempt plain = launcher_run(contest->launcher, entrant, ATTEMPT_PLAIN);
    FOR_EACH (Measure, measure, marked.measures)
        if (measure->gauge.kind >= GAUGE_REGION)
            g_array_append_val(plain.measures, *measure);
    FOR_EACH_PTR (char, warning, marked.warnings)
        g_ptr_array_add(plain.warnings, g_strdup(warning));
    attempt_clear(&marked);
    return plain;
}

/* A run that was interrupted is dropped. */
static bool run_entrant(Contest *contest, unsigned entrant, unsigned round, GError **error)
{
    Trial trial = {.candidate = AT(Entrant, contest->stage->lineup, entrant)->candidate,
                   .round = round,
                   .start_ns = now_ns() - contest->start_ns,
                   .profiled = contest->phase == PHASE_PROFILE};
    g_auto(Attempt) attempt = trial.profiled
                                  ? launcher_run(contest->launcher, entrant, ATTEMPT_PROFILED)
                                  : run_timed(contest, entrant);
    trial.exit_status = attempt.exit_status;
    bool ok = true;
    if (launcher_signal(contest->launcher)) {
        g_clear_error(&attempt.error);
    } else if (attempt.error) {
        contest->recording->exit_status = attempt.exit_status;
        g_propagate_error(error, g_steal_pointer(&attempt.error));
        ok = false;
    } else if (contest->phase == PHASE_TIMING) {
        keep_timing(contest, trial, &attempt);
    } else if (trial.profiled) {
        ok = keep_profile(contest, trial, error);
    }
    if (trial.profiled)
        unlink(contest->stage->profile_path);
    return ok;
}

/* `rounds` may have a fraction. */
static void tell_progress(const Contest *contest, double rounds)
{
    static const char *const phases[] = {"warming up", "timing", "profiling"};
    const Regimen *limits = &contest->limits;
    if (!limits->on_progress)
        return;
    double spent = (double)(now_ns() - contest->phase_start_ns) / 1e9;
    double round_s = rounds > 0 ? spent / rounds : NAN, whole = limits->most * round_s;
    if (limits->time_ns)
        whole = fmax(fmin(whole, (double)limits->time_ns / 1e9), limits->least * round_s);
    limits->on_progress(
        &contest->recording->experiment,
        (Progress){contest->stage->simulation ? "simulating" : phases[contest->phase],
                   (unsigned)rounds + 1, whole > 0 ? MIN(spent / whole, 1) : 0,
                   whole < spent ? 0 : whole - spent});
}

/* Whether more simulated runs of the entrant would only give the same counts. */
static bool is_known(const Contest *contest, const Evidence *evidence, unsigned entrant)
{
    /* A program may take the time in whole seconds as a seed. */
    static const uint64_t APART_NS = 1000000000;
    unsigned candidate = AT(Entrant, contest->stage->lineup, entrant)->candidate;
    uint64_t first_ns = G_MAXUINT64, last_ns = 0;
    FOR_EACH (Trial, trial, evidence->experiment->trials) {
        if (trial->candidate != candidate)
            continue;
        first_ns = MIN(first_ns, trial->start_ns);
        last_ns = trial->start_ns;
    }
    return evidence->repeats[candidate] &&
           (!evidence_variation(evidence, candidate) || last_ns - first_ns >= APART_NS);
}

/* NULL unless entrants may be left out of this round. */
static Evidence *evidence_for_round(const Contest *contest, unsigned round)
{
    bool may_skip = contest->stage->simulation && contest->phase == PHASE_TIMING &&
                    !contest->limits.fixed && round >= contest->limits.least;
    return may_skip ? evidence_new(&contest->recording->experiment, STOP_DECIDED) : NULL;
}

static bool run_round(Contest *contest, unsigned round, GError **error)
{
    unsigned count = contest->stage->lineup->len;
    g_autofree unsigned *order = g_new0(unsigned, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned other = g_random_int_range(0, (int)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    g_autoptr(Evidence) evidence = evidence_for_round(contest, round);
    for (unsigned i = 0; i < count && !launcher_signal(contest->launcher); i++) {
        if (evidence && is_known(contest, evidence, order[i]))
            continue;
        tell_progress(contest, round + (double)i / count);
        if (!run_entrant(contest, order[i], round, error))
            return false;
    }
    return contest->phase != PHASE_TIMING || round > 0 || launcher_signal(contest->launcher) ||
           experiment_check_named(&contest->recording->experiment, error);
}

static bool is_out_of_time(const Contest *contest)
{
    return contest->limits.time_ns && now_ns() - contest->phase_start_ns >= contest->limits.time_ns;
}

/* Counts that vary still vary far less than times, so they get an early look. */
static bool is_simulation_over(const Contest *contest, const Evidence *evidence, unsigned rounds,
                               StopCause *cause)
{
    enum { FIRST_LOOK = 5 };
    bool all_known = true, may_repeat = false;
    for (unsigned i = 0; i < contest->stage->lineup->len; i++) {
        bool known = is_known(contest, evidence, i);
        all_known &= known;
        may_repeat |=
            !known && evidence->repeats[AT(Entrant, contest->stage->lineup, i)->candidate];
    }
    *cause = all_known || !is_out_of_time(contest) ? STOP_DECIDED : STOP_TIME;
    if (all_known || rounds < LEAST_RUNS)
        return all_known;
    return *cause == STOP_TIME || (!may_repeat && (rounds == FIRST_LOOK || is_look(rounds)) &&
                                   evidence_suffices(evidence));
}

static bool is_over(const Contest *contest, unsigned rounds, StopCause *cause)
{
    const Regimen *limits = &contest->limits;
    *cause = STOP_INTERRUPTED;
    if (launcher_signal(contest->launcher))
        return true;
    *cause = limits->fixed ? STOP_COUNT : STOP_MOST_RUNS;
    if (rounds >= limits->most)
        return true;
    if (limits->fixed || rounds < limits->least)
        return false;
    g_autoptr(Evidence) simulated = evidence_for_round(contest, rounds);
    if (simulated)
        return is_simulation_over(contest, simulated, rounds, cause);
    *cause = STOP_TIME;
    if (is_out_of_time(contest))
        return true;
    *cause = STOP_DECIDED;
    g_autoptr(Evidence) evidence = contest->phase == PHASE_TIMING && is_look(rounds)
                                       ? evidence_new(&contest->recording->experiment, STOP_DECIDED)
                                       : NULL;
    return evidence && evidence_suffices(evidence);
}

static bool run_phase(Contest *contest, Phase phase, Regimen limits, GError **error)
{
    contest->phase = phase;
    contest->limits = limits;
    contest->phase_start_ns = now_ns();
    StopCause cause;
    for (unsigned round = 0; !is_over(contest, round, &cause); round++)
        if (!run_round(contest, round, error))
            return false;
    if (phase == PHASE_TIMING)
        experiment_terms(&contest->recording->experiment)->stop = cause;
    return true;
}

/* The timings stand without profiles, so a failure here is only a warning. */
static void run_profiles(Contest *contest, Regimen limits)
{
    enum { LEAST = 5, MOST = 20, TIME_DIVISOR = 3 };
    limits.most = MIN(limits.most, contest->stage->simulation ? 1 : MOST);
    limits.least = LEAST;
    limits.time_ns /= TIME_DIVISOR;
    g_autoptr(GError) error = NULL;
    if (!run_phase(contest, PHASE_PROFILE, limits, &error))
        recording_warn(contest->recording, "profiling stopped: %s", error->message);
}

/* CPU time that others have used on our CPUs, since some moment in the past. */
static double others_cpu_s(const Recording *recording)
{
    g_autoptr(GArray) times = host_cpu_times();
    double seconds = 0;
    FOR_EACH (CpuTime, time, times)
        if (idlist_has(recording->cpus, time->cpu))
            seconds += (double)(time->user_ns + time->system_ns) / 1e9;
    for (int who = 0; who < 2; who++) {
        struct rusage own;
        getrusage(who ? RUSAGE_CHILDREN : RUSAGE_SELF, &own);
        seconds -= (double)(own.ru_utime.tv_sec + own.ru_stime.tv_sec) +
                   (double)(own.ru_utime.tv_usec + own.ru_stime.tv_usec) / 1e6;
    }
    return seconds;
}

static void warn_if_busy(Recording *recording, double others_s, double spent_s)
{
    static const double LEAST_S = 0.5, BUSY_PCT = 25;
    double share = 100 * others_s / spent_s / recording->cpus->len;
    if (spent_s >= LEAST_S && share >= BUSY_PCT)
        recording_warn(recording,
                       BUSY_WARNING ": other work took %.0f%% of its CPUs, which widens "
                                    "the intervals",
                       MIN(share, 100));
}

bool run_rounds(Recording *recording, const Stage *stage, Launcher *launcher,
                const Regimen *regimen, GError **error)
{
    g_autoptr(GArray) gauges = experiment_adopt_metrics(&recording->experiment, recording->plan);
    Contest contest = {recording, stage, launcher, gauges, .start_ns = now_ns()};
    double others_before = others_cpu_s(recording);
    Regimen warmup = {.most = regimen->warmups, .fixed = true, .on_progress = regimen->on_progress};
    if (!run_phase(&contest, PHASE_WARMUP, warmup, error))
        return false;
    Regimen timing = *regimen;
    if (timing.time_ns)
        timing.time_ns -= MIN(now_ns() - contest.start_ns, timing.time_ns - 1);
    if (!run_phase(&contest, PHASE_TIMING, timing, error))
        return false;
    uint64_t timed_ns = now_ns() - contest.start_ns;
    if (regimen->profiles)
        run_profiles(&contest, *regimen);
    g_autoptr(GError) untidy = NULL;
    if (!launcher_finish(launcher, &untidy))
        recording_warn(recording, "%s", untidy->message);
    AT(Run, recording->runs, 0)->elapsed_ns = timed_ns;
    recording->exit_status = launcher_signal(launcher) ? 128 + launcher_signal(launcher) : 0;
    recording->end_cause = launcher_signal(launcher) ? END_SIGNAL : END_EXITED;
    if (stage->simulation)
        return true;
    warn_if_busy(recording, others_cpu_s(recording) - others_before,
                 (double)(now_ns() - contest.start_ns) / 1e9);
    warn_of_unsteady_runs(recording);
    return true;
}
