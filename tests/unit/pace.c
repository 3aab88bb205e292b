/* The pace against a model of the kernel's timers: one CPU, and one thread after the other. */
#include "tools/run/sample/pace.h"

#include "events/base/each.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { PERIOD_NS = 1000000, TICK_NS = 2000000, CYCLES_PER_NS = 2 };
static const PaceOptions USUAL = {
    .period_ns = PERIOD_NS, .shortest_ns = 35000, .fastest_ns = 50000, .cpus = 1, .retunes = true};

typedef struct {
    Pace *pace;
    GArray *threads;
    PaceOrder now; /* what a new thread inherits */
    bool on_cycles, retunes;
    uint64_t time, next_tick;
    double weight[2]; /* of the samples in the first part of a cycle, and in the rest */
    unsigned kept, interrupts;
} Kernel;

static Kernel boot(PaceOptions options, guint32 seed)
{
    Kernel kernel = {.threads = ARRAY_OF(Thread),
                     .time = 1,
                     .on_cycles = options.on_cycles,
                     .retunes = options.retunes};
    kernel.pace = pace_new(&options, kernel.threads, g_rand_new_with_seed(seed));
    kernel.now = pace_first_order(kernel.pace);
    return kernel;
}

static void halt(Kernel *kernel)
{
    pace_free(kernel->pace);
    g_array_unref(kernel->threads);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Kernel, halt)

static void tick(Kernel *kernel)
{
    if (kernel->time < kernel->next_tick)
        return;
    kernel->next_tick = kernel->time + TICK_NS;
    PaceOrder order = pace_next_order(kernel->pace);
    if (order.fast != kernel->now.fast)
        pace_mark_fast(kernel->pace, order.fast, kernel->time);
    kernel->now = (PaceOrder){order.steady_ns ?: kernel->now.steady_ns,
                              order.fast_ns ?: kernel->now.fast_ns, order.fast};
}

static void tell(Kernel *kernel, RecordKind kind)
{
    pace_see(
        kernel->pace,
        &(Record){.time = kernel->time, .kind = kind, .thread = (int)kernel->threads->len - 1});
}

static void fork_thread(Kernel *kernel)
{
    g_array_set_size(kernel->threads, kernel->threads->len + 1);
    tell(kernel, RECORD_FORK);
}

/* A thread that spends `first_ns` of each `cycle_ns` in one place. */
static void live(Kernel *kernel, uint64_t life_ns, uint64_t cycle_ns, uint64_t first_ns)
{
    fork_thread(kernel);
    tell(kernel, RECORD_SWITCH_IN);
    uint64_t born = kernel->time,
             periods[] = {kernel->now.steady_ns, kernel->now.fast_ns ?: G_MAXINT64};
    uint64_t due[] = {periods[0], periods[1]};
    while (MIN(due[0], due[1]) < life_ns) {
        bool fast = due[1] < due[0];
        kernel->time = born + due[fast];
        Record sample = {
            .time = kernel->time, .kind = RECORD_SAMPLE, .thread = (int)kernel->threads->len - 1};
        sample.sample.period = periods[fast] * (kernel->on_cycles && !fast ? CYCLES_PER_NS : 1);
        bool fires = !fast || kernel->now.fast;
        kernel->interrupts += fires;
        if (fires && pace_keeps(kernel->pace, &sample, fast ? PACE_FAST : PACE_STEADY)) {
            kernel->weight[due[fast] % cycle_ns >= first_ns] += (double)sample.sample.period;
            kernel->kept++;
        }
        due[fast] += periods[fast];
        tick(kernel);
    }
    kernel->time = born + life_ns;
    tell(kernel, RECORD_EXIT);
    tick(kernel);
}

static void serve(Kernel *kernel, uint64_t life_ns, uint64_t total_ns)
{
    for (uint64_t i = 0; i < total_ns / life_ns; i++)
        live(kernel, life_ns, life_ns, life_ns / 2);
}

static double blind_ns(const Kernel *kernel)
{
    double sum = 0;
    FOR_EACH (Thread, thread, kernel->threads)
        sum += (double)thread->blind_ns;
    return sum;
}

/* As the report has them. */
static double first_pct(const Kernel *kernel)
{
    double visible = 1 - blind_ns(kernel) / (double)kernel->time;
    return kernel->kept
               ? 100 * visible * kernel->weight[0] / (kernel->weight[0] + kernel->weight[1])
               : 0;
}

static double margin_pct(const Kernel *kernel)
{
    return 98 / sqrt(MAX(kernel->kept, 1)) +
           (kernel->retunes ? 100 : 200) * blind_ns(kernel) / (double)kernel->time;
}

static void threads_of_about_one_period_come_out_right(G_GNUC_UNUSED void **state)
{
    static const uint64_t lives_ns[] = {700000,  1000000, 1100000, 1500000,
                                        2000000, 3300000, 12000000};
    for (unsigned i = 0; i < G_N_ELEMENTS(lives_ns); i++) {
        g_auto(Kernel) kernel = boot(USUAL, i);
        serve(&kernel, lives_ns[i], 4000000000);
        assert_true(margin_pct(&kernel) < 6.5);
        assert_true(fabs(first_pct(&kernel) - 50) < 6.5);
        assert_in_range(kernel.kept, 3700, 4100);
    }
}

/* With or without the means to adapt. */
static void a_share_is_within_its_margin_95_times_in_100(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    unsigned valid = 0, outside = 0;
    for (guint32 seed = 0; seed < 600; seed++) {
        PaceOptions options = USUAL;
        options.retunes = seed % 3 != 1;
        options.fastest_ns *= seed % 3 != 2;
        g_auto(Kernel) kernel = boot(options, seed);
        uint64_t life_ns = (uint64_t)pow(10, g_rand_double_range(chance, 5, 9));
        double share = g_rand_double(chance);
        while (kernel.time < 1000000000)
            live(&kernel, life_ns, life_ns, (uint64_t)(share * (double)life_ns));
        valid += margin_pct(&kernel) <= 10;
        outside += margin_pct(&kernel) <= 10 &&
                   fabs(first_pct(&kernel) - 100 * share) > margin_pct(&kernel);
    }
    assert_in_range(valid, 350, 600);
    assert_in_range(outside, 0, valid / 20);
}

static void what_cannot_be_seen_is_blind(G_GNUC_UNUSED void **state)
{
    g_auto(Kernel) tiny = boot(USUAL, 1);
    serve(&tiny, 30000, 100000000);
    assert_true(blind_ns(&tiny) > 0.99 * (double)tiny.time);

    PaceOptions slow = USUAL;
    slow.shortest_ns = PERIOD_NS / 2;
    g_auto(Kernel) limited = boot(slow, 1);
    serve(&limited, 1500000, 100000000);
    assert_int_equal(limited.now.fast_ns, 0);
    assert_true(margin_pct(&limited) > 33);
}

static void threads_through_which_one_timer_runs_on_are_not_blind(G_GNUC_UNUSED void **state)
{
    PaceOptions options = USUAL;
    options.fastest_ns = 0;
    g_auto(Kernel) kernel = boot(options, 1);
    for (uint64_t due = PERIOD_NS; kernel.time < 1000000000;) {
        fork_thread(&kernel);
        tell(&kernel, RECORD_SWITCH_IN);
        kernel.time += 370000;
        Record sample = {.time = due,
                         .kind = RECORD_SAMPLE,
                         .thread = (int)kernel.threads->len - 1,
                         .sample.period = PERIOD_NS};
        if (due < kernel.time && pace_keeps(kernel.pace, &sample, PACE_STEADY))
            due += PERIOD_NS;
        tell(&kernel, RECORD_EXIT);
    }
    assert_true(blind_ns(&kernel) < 2 * PERIOD_NS);
}

static void work_in_step_with_the_rate_comes_out_right(G_GNUC_UNUSED void **state)
{
    static const uint64_t cycles_ns[] = {PERIOD_NS,     1001001, PERIOD_NS / 2,
                                         PERIOD_NS / 4, 2000000, 10000000};
    unsigned outside = 0;
    for (guint32 seed = 0; seed < 600; seed++) {
        g_auto(Kernel) kernel = boot(USUAL, seed);
        uint64_t cycle_ns = cycles_ns[seed % G_N_ELEMENTS(cycles_ns)];
        live(&kernel, 1000000000, cycle_ns, cycle_ns * 3 / 10);
        outside += fabs(first_pct(&kernel) - 30) > margin_pct(&kernel);
        assert_in_range(kernel.kept, 830, 1250);
    }
    assert_in_range(outside, 0, 600 / 50);
}

/* The worst lengths are those of which a multiple lies among the periods that are drawn. */
static void a_steady_loop_of_any_length_is_seldom_outside_its_margin(G_GNUC_UNUSED void **state)
{
    enum { RUNS = 500, RUN_NS = 400000000 };
    static const uint64_t cycles_ns[] = {190000, 520000, 960000, 1040000, 1100000, 2080000};
    for (unsigned i = 0; i < G_N_ELEMENTS(cycles_ns); i++) {
        unsigned outside = 0;
        for (guint32 seed = 0; seed < RUNS; seed++) {
            g_auto(Kernel) kernel = boot(USUAL, seed);
            live(&kernel, RUN_NS, cycles_ns[i], cycles_ns[i] * 6 / 10);
            outside += fabs(first_pct(&kernel) - 60) > margin_pct(&kernel);
        }
        /* 1 in 20, and two standard deviations. */
        assert_in_range(outside, 0, RUNS / 20 + 10);
    }
}

static void the_fast_stream_runs_only_while_it_is_needed(G_GNUC_UNUSED void **state)
{
    g_auto(Kernel) kernel = boot(USUAL, 1);
    serve(&kernel, 100000000, 3000000000);
    assert_int_equal(kernel.interrupts, kernel.kept);
    serve(&kernel, 1000000, 30000000);
    assert_true(kernel.now.fast);
    live(&kernel, 100000000, 1, 0);
    assert_false(kernel.now.fast);

    serve(&kernel, 1000000, 30000000);
    for (int i = 0; i < 100; i++)
        fork_thread(&kernel);
    serve(&kernel, 1000000, 5000000);
    assert_false(kernel.now.fast);
}

static void fast_samples_weigh_cycles_beside_those_on_cycles(G_GNUC_UNUSED void **state)
{
    PaceOptions options = USUAL;
    options.on_cycles = true;
    g_auto(Kernel) kernel = boot(options, 1);
    live(&kernel, 1000000000, 1, 1);
    for (int i = 0; i < 500; i++)
        live(&kernel, 2000000, 1, 0);
    assert_true(fabs(first_pct(&kernel) - 50) < 1.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_of_about_one_period_come_out_right),
        cmocka_unit_test(a_share_is_within_its_margin_95_times_in_100),
        cmocka_unit_test(what_cannot_be_seen_is_blind),
        cmocka_unit_test(threads_through_which_one_timer_runs_on_are_not_blind),
        cmocka_unit_test(work_in_step_with_the_rate_comes_out_right),
        cmocka_unit_test(a_steady_loop_of_any_length_is_seldom_outside_its_margin),
        cmocka_unit_test(the_fast_stream_runs_only_while_it_is_needed),
        cmocka_unit_test(fast_samples_weigh_cycles_beside_those_on_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
