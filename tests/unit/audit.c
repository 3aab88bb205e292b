/* Counters against the kernel's accounting, from readings to values, on figures made up here. */
#include "events/count/account/audit.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "sets/evaluate/evaluate.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { CLOCK, FAULTS, SWITCHES, CYCLES, COUNTERS, MS = 1000000 };
static const ProcField fields[] = {PROC_CPU_NS, PROC_FAULTS, PROC_SWITCHES};

/* One run on two CPUs. */
typedef struct {
    Plan *plan;
    Machine *machine;
    GArray *cpus, *runs, *intervals, *threads, *readings;
    Audit *audit;
    Account account;
    Reading now;
    bool has_intervals;
} Rig;

static Rig rig_new(bool user_only, bool has_intervals)
{
    Rig rig = {
        plan_new(),         machine_new(),    idlist_new(),      ARRAY_OF(Run),
        ARRAY_OF(Interval), ARRAY_OF(Thread), ARRAY_OF(Reading), .has_intervals = has_intervals};
    static const uint64_t configs[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                       PERF_COUNT_SW_CONTEXT_SWITCHES, 0};
    for (unsigned i = 0; i < COUNTERS; i++) {
        Event event = {.kind = i == CYCLES ? EVENT_CORE : EVENT_SOFTWARE,
                       .type = i == CYCLES ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
                       .config = configs[i],
                       .scale = 1};
        event.exclude_kernel = event.user_only = user_only && i == FAULTS;
        plan_add_counter(rig.plan, &event, i, EVERY_PASS, NULL);
    }
    for (int cpu = 0; cpu < 2; cpu++) {
        g_array_append_val(rig.machine->places, ((CpuPlace){.id = {[LEVEL_CPU] = cpu}}));
        idlist_add(rig.cpus, cpu);
    }
    g_array_append_val(rig.runs, ((Run){.elapsed_ns = 1}));
    rig.audit = audit_new(rig.plan, true, has_intervals);
    return rig;
}

static void rig_clear(Rig *rig)
{
    audit_free(rig->audit);
    plan_free(rig->plan);
    machine_free(rig->machine);
    GArray *arrays[] = {rig->cpus, rig->runs, rig->intervals, rig->threads, rig->readings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

/* Each CPU counts half of `counted`, while the kernel charges `charged`. */
static void pass_time(Rig *rig, const double counted[COUNTERS], const double charged[CYCLES])
{
    unsigned first = rig->readings->len;
    for (unsigned i = 0; i < 2 * COUNTERS; i++) {
        Reading reading = rig->now;
        reading.counter = i / 2;
        reading.cpu = (int)i % 2;
        reading.count = (uint64_t)counted[i / 2] / 2;
        g_array_append_val(rig->readings, reading);
    }
    for (unsigned i = 0; i < CYCLES; i++)
        rig->account.of[fields[i]].number += charged[i];
    audit_interval(rig->audit, &rig->account, rig->now, rig->readings, first);
    if (rig->has_intervals) {
        g_array_append_val(rig->intervals, ((Interval){rig->now.interval, rig->now.interval + 1}));
        rig->now.interval++;
    }
}

#define FIGURES(...) ((const double[COUNTERS]){__VA_ARGS__})

static Value end_run(Rig *rig)
{
    return audit_whole_run(rig->audit, &rig->account, rig->now, rig->readings);
}

/* Row 0 is the total, and the CPUs follow. */
static Value value_of(const Rig *rig, int interval, unsigned row, const char *formula)
{
    g_autoptr(GPtrArray) arena = arena_new();
    Counts counts = {rig->plan, rig->machine,   rig->cpus,    1 << LEVEL_CPU,
                     rig->runs, rig->intervals, rig->threads, rig->readings};
    g_autoptr(Rollup) rollup = rollup_of(&counts, interval);
    return rollup_evaluate(rollup, rollup->scopes->pdata[row],
                           recorded_formula(arena, rig->plan, formula), false)
        .value;
}

#define assert_value(value, wanted, wanted_quality)              \
    do {                                                         \
        Value got = value;                                       \
        assert_int_equal(got.quality, QUALITY_##wanted_quality); \
        assert_true(got.number == (wanted));                     \
    } while (0)

static void time_in_switches_is_in_the_total_and_the_rows_say_so(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(false, false);
    pass_time(&rig, FIGURES(700 * MS, 1000, 100, 2100 * MS), FIGURES(1000 * MS, 1004, 101));
    assert_value(end_run(&rig), 1000 * MS, EXACT);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$0"), 1000 * MS, EXACT);
    assert_value(value_of(&rig, WHOLE_RUNS, 1, "$0"), 350 * MS, ESTIMATED);
    /* Counters that agree stand, so their rows add up. */
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$1"), 1000, EXACT);
    assert_value(value_of(&rig, WHOLE_RUNS, 1, "$1"), 500, EXACT);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$3 / $0"), 3, EXACT);
}

static void faults_in_the_kernel_are_in_the_total_and_void_the_rows(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(true, false);
    pass_time(&rig, FIGURES(MS, 74), FIGURES(MS, 51278));
    end_run(&rig);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$1"), 51278, EXACT);
    assert_false(value_of(&rig, WHOLE_RUNS, 0, "$1").user_only);
    assert_false(value_available(value_of(&rig, WHOLE_RUNS, 1, "$1")));
}

static void faults_in_user_mode_are_not_exact_without_an_account(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(true, false);
    rig.account = account_blank(hidden_figure_reason());
    pass_time(&rig, FIGURES(MS, 74), FIGURES(0));
    assert_false(value_available(end_run(&rig)));
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$1"), 74, ESTIMATED);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$0"), MS, EXACT);
}

static void stolen_time_is_left_out_and_signalled_faults_are_not(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(false, false);
    pass_time(&rig, FIGURES(1200 * MS, 9000), FIGURES(1000 * MS, 100));
    assert_value(end_run(&rig), 1000 * MS, EXACT);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$1"), 9000, ESTIMATED);
}

static void a_coarse_account_confirms_a_clock_or_replaces_it(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(false, true);
    rig.account.cpu_slack_ns = 4 * MS;
    pass_time(&rig, FIGURES(10 * MS), FIGURES(7 * MS));
    /* Each of these is within the slack, and together they are not. */
    for (int i = 0; i < 4; i++)
        pass_time(&rig, FIGURES(6 * MS), FIGURES(10 * MS));
    pass_time(&rig, FIGURES(2 * MS), FIGURES(50 * MS));
    assert_value(end_run(&rig), 97 * MS, ESTIMATED);
    assert_value(value_of(&rig, 0, 0, "$0"), 10 * MS, EXACT);
    assert_value(value_of(&rig, 4, 0, "$0"), 6 * MS, ESTIMATED);
    assert_value(value_of(&rig, 5, 0, "$0"), 50 * MS, ESTIMATED);
    assert_value(value_of(&rig, WHOLE_RUNS, 0, "$0"), 97 * MS, ESTIMATED);
}

static void a_short_run_is_not_confirmed_by_slack_alone(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new(false, false);
    rig.account.cpu_slack_ns = 20 * MS;
    pass_time(&rig, FIGURES(42 * MS), FIGURES(55 * MS));
    assert_value(end_run(&rig), 55 * MS, ESTIMATED);
}

/* Each reading of the counters comes a random while after that of the account. */
static void intervals_add_up_however_late_the_counters_are_read(G_GNUC_UNUSED void **state)
{
    enum { INTERVALS = 20, EACH = 1000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(21);
    for (int round = 0; round < 50; round++) {
        g_auto(Rig) rig = rig_new(false, true);
        double lead = 0, sum = 0;
        for (int interval = 0; interval < INTERVALS; interval++) {
            bool is_late = interval < INTERVALS - 2 && g_rand_boolean(random);
            double next = is_late ? 2 * g_rand_int_range(random, 0, EACH / 2) : 0;
            pass_time(&rig, FIGURES(MS, EACH + next - lead), FIGURES(MS, EACH));
            lead = next;
        }
        end_run(&rig);
        for (int interval = 0; interval < INTERVALS; interval++)
            sum += value_of(&rig, interval, 0, "$1").number;
        assert_true(fabs(sum - INTERVALS * EACH) <= account_tolerance(PROC_FAULTS, EACH));
    }
}

/* The kernel takes a few faults that a counter of user mode misses. */
static void intervals_add_up_to_the_total_exactly(G_GNUC_UNUSED void **state)
{
    enum { INTERVALS = 6 };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 200; round++) {
        g_auto(Rig) rig = rig_new(true, true);
        double lead = 0, sum = 0;
        for (int interval = 0; interval < INTERVALS; interval++) {
            bool is_last = interval == INTERVALS - 1;
            double next = is_last ? 0 : 2 * g_rand_int_range(random, 0, 30);
            pass_time(&rig, FIGURES(MS, 500 + next - lead),
                      FIGURES(MS, 500 + g_rand_int_range(random, 0, 5)));
            lead = next;
        }
        end_run(&rig);
        for (int interval = 0; interval < INTERVALS; interval++)
            sum += value_of(&rig, interval, 0, "$1").number;
        assert_value(value_of(&rig, WHOLE_RUNS, 0, "$1"), sum, EXACT);
    }
}

static void assert_exact_agrees(const Rig *rig, int interval, const double *charged)
{
    for (unsigned i = 0; i < CYCLES; i++) {
        char formula[] = {'$', (char)('0' + i), '\0'};
        Value total = value_of(rig, interval, 0, formula),
              half = value_of(rig, interval, 1, formula);
        double tolerance = account_tolerance(fields[i], charged[i]);
        assert_true(value_available(total));
        assert_true(total.quality != QUALITY_EXACT || fabs(total.number - charged[i]) <= tolerance);
        assert_true(total.quality == QUALITY_EXACT || total.reason);
        if (total.quality == QUALITY_EXACT && half.quality == QUALITY_EXACT)
            assert_true(fabs(2 * half.number - charged[i]) <= 2 * tolerance);
    }
}

static void nothing_exact_disagrees_with_the_account(G_GNUC_UNUSED void **state)
{
    enum { INTERVALS = 3 };
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    for (int round = 0; round < 300; round++) {
        g_auto(Rig) rig = rig_new(g_rand_boolean(random), true);
        double charged[INTERVALS][COUNTERS] = {0}, all[COUNTERS] = {0};
        for (int interval = 0; interval < INTERVALS; interval++) {
            double counted[COUNTERS] = {0};
            for (unsigned i = 0; i < CYCLES; i++) {
                counted[i] =
                    2 * floor(pow(10, g_rand_double_range(random, 0, 5)) * (i == CLOCK ? 1e4 : 1));
                double factor = g_rand_boolean(random) ? g_rand_double_range(random, 0.99, 1.02)
                                                       : g_rand_double_range(random, 0.5, 4);
                all[i] += charged[interval][i] = floor(counted[i] * factor);
            }
            pass_time(&rig, counted, charged[interval]);
        }
        assert_value(end_run(&rig), all[CLOCK], EXACT);
        for (int interval = 0; interval < INTERVALS; interval++)
            assert_exact_agrees(&rig, interval, charged[interval]);
        assert_exact_agrees(&rig, WHOLE_RUNS, all);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_in_switches_is_in_the_total_and_the_rows_say_so),
        cmocka_unit_test(faults_in_the_kernel_are_in_the_total_and_void_the_rows),
        cmocka_unit_test(faults_in_user_mode_are_not_exact_without_an_account),
        cmocka_unit_test(stolen_time_is_left_out_and_signalled_faults_are_not),
        cmocka_unit_test(a_coarse_account_confirms_a_clock_or_replaces_it),
        cmocka_unit_test(a_short_run_is_not_confirmed_by_slack_alone),
        cmocka_unit_test(intervals_add_up_however_late_the_counters_are_read),
        cmocka_unit_test(intervals_add_up_to_the_total_exactly),
        cmocka_unit_test(nothing_exact_disagrees_with_the_account)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
