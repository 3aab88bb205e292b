/* Whole comparisons on simulated machines, where the truth is known. */
#include "events/base/each.h"
#include "tools/analyse/compare/comparison.h"

#include <math.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef struct {
    const char *name;
    double jitter;       /* of the logarithm of a run's time */
    double trend, steps; /* the machine's drift in each run: steady, and at random */
    double stall_share;  /* of runs that are held up, for a time with a Pareto tail */
    double switch_share; /* of runs at which the machine changes between two speeds */
} Noise;

static const Noise noises[] = {{"steady", .jitter = 0.03},
                               {"drifting", .jitter = 0.02, .trend = 0.003, .steps = 0.02},
                               {"heavy-tailed", .jitter = 0.02, .stall_share = 0.15},
                               {"two speeds", .jitter = 0.02, .switch_share = 0.2},
                               {"all at once", 0.03, 0.002, 0.02, 0.1, 0.05}};

typedef struct {
    const Noise *noise;
    GRand *random;
    double level;
    bool slow;
} Host;

static double gaussian(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static double time_of_run(Host *host)
{
    const Noise *noise = host->noise;
    host->level += noise->trend + noise->steps * gaussian(host->random);
    host->slow ^= g_rand_double(host->random) < noise->switch_share;
    double seconds = 0.04 * exp(host->level + noise->jitter * gaussian(host->random));
    if (g_rand_double(host->random) < noise->stall_share)
        seconds *= pow(1 - g_rand_double(host->random), -1 / 1.5);
    return seconds * (host->slow ? 1.4 : 1);
}

typedef struct {
    double factor; /* by which the second candidate is slower */
    unsigned rounds, extra_gauges;
    bool stored; /* all of the first candidate's runs come before the second's */
} Setting;

static void add_run(Experiment *experiment, Host *host, Setting setting, unsigned side,
                    unsigned round)
{
    unsigned trial = experiment_add_trial(experiment, (Trial){side, round, 0, 0, false});
    double seconds = time_of_run(host);
    experiment_add_outcome(experiment, trial, GAUGE_ELAPSED,
                           value_exact(seconds * (side ? setting.factor : 1)));
    /* In turn a measure that follows the time, a rare event, and a count. */
    for (unsigned i = 0; i < setting.extra_gauges; i++) {
        double noise = gaussian(host->random);
        double values[] = {seconds * exp(0.1 * noise), noise > 0.3, rint(50 + noise)};
        experiment_add_outcome(experiment, trial, GAUGE_PEAK_MEMORY + 1 + i,
                               value_exact(values[i % 3]));
    }
}

static Recording *begin(ExperimentKind kind, unsigned extra_gauges)
{
    Recording *recording = recording_new(machine_new(), plan_new());
    experiment_begin(&recording->experiment, kind, 1);
    for (unsigned i = 0; i < extra_gauges; i++) {
        g_autofree char *name = g_strdup_printf("m%u", i);
        experiment_need_gauge(&recording->experiment,
                              (Gauge){g_intern_string(name), "M", "", NULL, GAUGE_COMMAND});
    }
    return recording;
}

/* Stops as the real one does: at a look that suffices, or when the time is up. */
static Recording *simulate(const Noise *noise, Setting setting, GRand *random)
{
    Recording *recording = begin(EXPERIMENT_COMPARISON, setting.extra_gauges);
    Experiment *experiment = &recording->experiment;
    Candidate sides[] = {{"A", "a", .source = setting.stored ? "a.pset" : NULL},
                         {"B", "b", .source = NULL}};
    g_array_append_vals(experiment->candidates, sides, 2);
    Host host = {noise, random, 0, false};
    for (unsigned round = 0; setting.stored && round < setting.rounds; round++)
        add_run(experiment, &host, setting, 0, round);
    experiment_terms(experiment)->stop = STOP_TIME;
    for (unsigned round = 0; round < setting.rounds; round++) {
        unsigned first = setting.stored || g_rand_boolean(random);
        add_run(experiment, &host, setting, first, round);
        if (!setting.stored)
            add_run(experiment, &host, setting, !first, round);
        g_autoptr(Evidence) evidence =
            is_look(round + 1) ? evidence_new(experiment, STOP_DECIDED) : NULL;
        if (evidence && evidence_suffices(evidence)) {
            experiment_terms(experiment)->stop = STOP_DECIDED;
            break;
        }
    }
    return recording;
}

/* Each in percent of the comparisons. */
typedef struct {
    double moves[MOVE_UP + 1]; /* of elapsed time */
    double covered;            /* its interval held the truth */
    double any_moved;          /* some gauge was said to have changed */
    double rounds;             /* not a share, but the mean */
} Score;

static Score score(const Noise *noise, Setting setting, unsigned comparisons)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(setting.rounds + 1000 * (noise - noises));
    Score total = {0};
    double share = 100.0 / comparisons, truth = 100 * (setting.factor - 1);
    for (unsigned i = 0; i < comparisons; i++) {
        g_autoptr(Recording) recording = simulate(noise, setting, random);
        const Experiment *experiment = &recording->experiment;
        g_autoptr(Evidence) evidence = evidence_new(experiment, experiment_terms(experiment)->stop);
        Judgement elapsed = evidence_judge(evidence, 1, GAUGE_ELAPSED);
        bool moved = elapsed.move >= MOVE_DOWN;
        for (unsigned gauge = GAUGE_PEAK_MEMORY + 1; gauge < experiment->gauges->len; gauge++)
            moved |= evidence_judge(evidence, 1, gauge).move >= MOVE_DOWN;
        total.moves[elapsed.move] += share;
        total.covered += share * (elapsed.percent.low <= truth && truth <= elapsed.percent.high);
        total.any_moved += share * moved;
        total.rounds += (double)elapsed.percent.count / comparisons;
    }
    print_message(
        "# %-12s x%.2f, %3u rounds (used %3.0f): better %4.1f%%, worse %5.1f%%, same %5.1f%%, "
        "any metric %5.1f%%, covered %5.1f%%\n",
        noise->name, setting.factor, setting.rounds, total.rounds, total.moves[MOVE_DOWN],
        total.moves[MOVE_UP], total.moves[MOVE_NONE], total.any_moved, total.covered);
    return total;
}

static void a_command_seldom_beats_itself(G_GNUC_UNUSED void **state)
{
    static const unsigned lengths[] = {3, 6, 12, 80};
    for (const Noise *noise = noises; noise < noises + G_N_ELEMENTS(noises); noise++) {
        for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
            Score found = score(noise, (Setting){.factor = 1, .rounds = lengths[i]}, 400);
            assert_true(found.any_moved <= 2.5 && found.covered >= 97.5);
        }
    }
}

static void many_metrics_do_not_add_false_verdicts(G_GNUC_UNUSED void **state)
{
    for (const Noise *noise = noises; noise < noises + G_N_ELEMENTS(noises); noise++)
        for (unsigned rounds = 5; rounds < 50; rounds *= 3)
            assert_true(score(noise, (Setting){1, rounds, 15, false}, 200).any_moved <= 5);
}

static void a_real_change_is_found_early_and_covered(G_GNUC_UNUSED void **state)
{
    for (const Noise *noise = noises; noise < noises + G_N_ELEMENTS(noises); noise++) {
        Score found = score(noise, (Setting){.factor = 1.1, .rounds = 200}, 200);
        assert_true(found.moves[MOVE_UP] >= 99 && found.covered >= 95 && found.rounds < 120);
    }
}

static void same_is_said_only_within_the_threshold(G_GNUC_UNUSED void **state)
{
    assert_true(score(noises, (Setting){.factor = 1, .rounds = 600}, 50).moves[MOVE_NONE] >= 95);
    for (const Noise *noise = noises; noise < noises + G_N_ELEMENTS(noises); noise++)
        assert_true(score(noise, (Setting){.factor = 1.011, .rounds = 400}, 50).moves[MOVE_NONE] <=
                    2);
}

static void a_stored_baseline_allows_for_drift(G_GNUC_UNUSED void **state)
{
    for (const Noise *noise = noises; noise < noises + G_N_ELEMENTS(noises); noise++) {
        assert_true(score(noise, (Setting){1, 60, 0, true}, 200).any_moved <= 5);
        assert_true(noise->steps > 0 ||
                    score(noise, (Setting){2.5, 60, 0, true}, 100).moves[MOVE_UP] >= 90);
    }
}

/* A sample of what the tests above measure in full. */
static void verdicts_are_mostly_right_on_the_noisiest_machine(G_GNUC_UNUSED void **state)
{
    const Noise *noise = &noises[G_N_ELEMENTS(noises) - 1];
    assert_true(score(noise, (Setting){1, 15, 6, false}, 200).any_moved <= 5);
    Score found = score(noise, (Setting){.factor = 1.1, .rounds = 200}, 50);
    assert_true(found.moves[MOVE_UP] >= 99 && found.covered >= 95);
}

/* Rare and erratic counts, in few runs. */
static Recording *erratic_counts(GRand *random)
{
    Recording *recording = begin(EXPERIMENT_COMPARISON, 1);
    Experiment *experiment = &recording->experiment;
    Candidate sides[] = {{"A", "a", .source = g_rand_boolean(random) ? "a.pset" : NULL},
                         {"B", "b", .source = NULL}};
    g_array_append_vals(experiment->candidates, sides, 2);
    double scales[] = {exp(3 * gaussian(random)), exp(3 * gaussian(random))};
    for (unsigned run = 0, runs = 2 * g_rand_int_range(random, 3, 25); run < runs; run++)
        experiment_add_outcome(
            experiment, experiment_add_trial(experiment, (Trial){run % 2, run / 2, 0, 0, false}),
            GAUGE_PEAK_MEMORY + 1, value_exact(floor(scales[run % 2] * exp(gaussian(random)))));
    return recording;
}

static void every_figure_is_possible_and_agrees_with_the_others(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 1000; i++) {
        g_autoptr(Recording) recording = erratic_counts(random);
        g_autoptr(Evidence) evidence = evidence_new(&recording->experiment, STOP_TIME);
        Judgement judged = evidence_judge(evidence, 1, GAUGE_PEAK_MEMORY + 1);
        Estimate percent = judged.percent;
        double before = judged.baseline.number, after = judged.value.number;
        assert_true(-100 <= percent.low && percent.low <= percent.change &&
                    percent.change <= percent.high);
        assert_true(before == 0 || fabs(before * (1 + percent.change / 100) - after) < 1e-6);
        assert_true(judged.move != MOVE_UP || after > before);
        assert_true(judged.move != MOVE_DOWN || after < before);
    }
}

static bool warns_of(const Noise *noise, const char *word)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Recording) recording = simulate(noise, (Setting){.factor = 1, .rounds = 90}, random);
    warn_of_unsteady_runs(recording);
    FOR_EACH_PTR (char, warning, recording->warnings)
        if (g_str_has_prefix(warning, word))
            return true;
    return false;
}

static void drift_and_outliers_are_named(G_GNUC_UNUSED void **state)
{
    assert_false(warns_of(&noises[0], "drift") || warns_of(&noises[0], "outliers"));
    assert_true(warns_of(&noises[1], "drift"));
    assert_true(warns_of(&noises[2], "outliers"));
}

/* The last finding on a default and two placements that take so many times as long. */
static const char *advice_on(NodesKind nodes, double second, double third, bool verified)
{
    g_autoptr(Recording) recording = begin(EXPERIMENT_PLACEMENTS, 0);
    Experiment *experiment = &recording->experiment;
    experiment_terms(experiment)->nodes = nodes;
    Candidate cells[] = {
        {"default", "a", .verified = true, .cpus = "all", .memory = "default"},
        {"near", "a", .verified = verified, .cpus = "numa:0", .memory = "numa:0", .numactl = "NEAR",
         .placement = "CPU 0"},
        {"far", "a", .verified = true, .cpus = "numa:0", .memory = "numa:1", .numactl = "FAR"}};
    g_array_append_vals(experiment->candidates, cells, G_N_ELEMENTS(cells));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Host host = {&(Noise){"quiet", .jitter = 0.003}, random, 0, false};
    for (unsigned run = 0; run < 90; run++)
        add_run(experiment, &host, (Setting){.factor = run % 3 == 1 ? second : third}, run % 3,
                run / 3);
    g_autoptr(Report) report = analyse_experiment(recording);
    const Finding *last = AT(Finding, report->findings, report->findings->len - 1);
    return g_intern_string(report_printf(report, "%s %s", last->text, last->advice));
}

static void the_best_real_and_verified_placement_is_recommended(G_GNUC_UNUSED void **state)
{
    assert_true(g_str_has_suffix(advice_on(NODES_REAL, 0.8, 0.9, true), " NEAR"));
    assert_true(g_str_has_suffix(advice_on(NODES_VIRTUAL, 0.9, 0.8, true), " FAR"));
    assert_true(g_str_has_suffix(advice_on(NODES_REAL, 0.8, 0.9, false), " FAR"));
    assert_non_null(strstr(advice_on(NODES_REAL, 1, 1, true), "None differs: every"));
    assert_non_null(strstr(advice_on(NODES_REAL, 1, 1.3, true), "No placement was shown"));
    assert_non_null(strstr(advice_on(NODES_REAL, 0.8, 1, false), "No placement that applied"));
    assert_non_null(strstr(advice_on(NODES_EMULATED, 0.8, 0.9, true), "not NUMA effects"));
}

static const char *verdict_on_ratio(const char *unit, const char *better, const double parts[2][2])
{
    g_autoptr(Recording) recording = begin(EXPERIMENT_COMPARISON, 0);
    Experiment *experiment = &recording->experiment;
    g_array_append_vals(experiment->candidates, (Candidate[]){{.name = "A"}, {.name = "B"}}, 2);
    Gauge gauge = {"ratio", "Ratio", unit, better, GAUGE_COMMAND};
    for (unsigned run = 0; run < 20; run++) {
        const double *own = parts[run % 2];
        unsigned trial = experiment_add_trial(experiment, (Trial){run % 2, run / 2, 0, 0, false});
        double ratio = (*unit ? 100 : 1) * own[0] / own[1] * 0.9999;
        experiment_add_measure(experiment, trial, (Measure){gauge, value_exact(ratio), own[1]});
    }
    g_autoptr(Evidence) evidence = evidence_new(experiment, STOP_COUNT);
    Judgement judged = evidence_judge(evidence, 1, experiment_find_gauge(experiment, "ratio"));
    return verdict_name(judged.move, judged.better);
}

static void a_ratio_is_better_or_worse_only_by_its_cost(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *unit, *better;
        double parts[2][2]; /* each side's dividend and divisor */
        const char *verdict;
    } cases[] = {/* Misses and loads. */
                 {"%", "lower", {{10, 100}, {5, 100}}, "better"},
                 {"%", "lower", {{10, 100}, {0, 300}}, "better"},
                 {"%", "lower", {{10, 100}, {30, 150}}, "worse"},
                 {"%", "lower", {{10, 100}, {10, 200}}, "lower"},
                 {"%", "lower", {{10, 100}, {12, 300}}, "lower"},
                 {"%", "lower", {{10, 100}, {8, 40}}, "higher"},
                 /* Instructions and cycles. */
                 {"", "higher", {{100, 100}, {100, 50}}, "better"},
                 {"", "higher", {{100, 100}, {100, 200}}, "worse"},
                 {"", "higher", {{100, 100}, {200, 100}}, "higher"},
                 {"", "higher", {{100, 100}, {40, 80}}, "lower"},
                 /* Bytes on huge pages, and all bytes. */
                 {"%", "higher", {{10, 100}, {90, 100}}, "better"},
                 {"%", "higher", {{10, 100}, {110, 200}}, "higher"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(verdict_on_ratio(cases[i].unit, cases[i].better, cases[i].parts),
                            cases[i].verdict);
}

/* With an argument, as from tests/slow, it measures the rates. */
int main(int argc, G_GNUC_UNUSED char **argv)
{
    const struct CMUnitTest rates[] = {
        cmocka_unit_test(a_command_seldom_beats_itself),
        cmocka_unit_test(many_metrics_do_not_add_false_verdicts),
        cmocka_unit_test(a_real_change_is_found_early_and_covered),
        cmocka_unit_test(same_is_said_only_within_the_threshold),
        cmocka_unit_test(a_stored_baseline_allows_for_drift),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_are_mostly_right_on_the_noisiest_machine),
        cmocka_unit_test(every_figure_is_possible_and_agrees_with_the_others),
        cmocka_unit_test(a_ratio_is_better_or_worse_only_by_its_cost),
        cmocka_unit_test(drift_and_outliers_are_named),
        cmocka_unit_test(the_best_real_and_verified_placement_is_recommended),
    };
    return argc > 1 ? cmocka_run_group_tests(rates, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}
