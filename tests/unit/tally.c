#include "events/count/tally.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define RAN(counted, running, enabled)                                       \
    {                                                                        \
        .count = (counted), .running_ns = (running), .enabled_ns = (enabled) \
    }
#define TALLY(event, ...) \
    tally_of(event, (Reading[]){__VA_ARGS__}, sizeof((Reading[]){__VA_ARGS__}) / sizeof(Reading))

static const Event plain = {.kind = EVENT_CORE, .scale = 1};

static Value tally_of(const Event *event, const Reading *readings, size_t count)
{
    Tally tally = {0};
    for (size_t i = 0; i < count; i++)
        tally_add(&tally, &readings[i]);
    return tally_value(&tally, event);
}

static void assert_value(Value value, double number, Quality quality)
{
    assert_int_equal(value.quality, quality);
    assert_true(quality == QUALITY_UNAVAILABLE ? isnan(value.number) : value.number == number);
    assert_true(!value.reason == (quality == QUALITY_EXACT));
}

static void counters_that_always_ran_are_exact(G_GNUC_UNUSED void **state)
{
    assert_value(TALLY(&plain, RAN(5, 10, 10), RAN(7, 20, 20), RAN(0, 0, 0)), 12, QUALITY_EXACT);
}

static void each_reading_is_scaled_by_its_own_times(G_GNUC_UNUSED void **state)
{
    assert_value(TALLY(&plain, RAN(100, 25, 100), RAN(10, 100, 100)), 410, QUALITY_SCALED);
}

static void a_reading_that_never_ran_takes_the_rate_of_the_others(G_GNUC_UNUSED void **state)
{
    assert_value(TALLY(&plain, RAN(100, 100, 100), RAN(0, 0, 50)), 150, QUALITY_SCALED);
}

static void a_counter_that_never_ran_is_not_zero(G_GNUC_UNUSED void **state)
{
    assert_value(TALLY(&plain, RAN(0, 0, 100)), NAN, QUALITY_UNAVAILABLE);
}

static void a_failed_cpu_spoils_a_total_and_a_failed_thread_lowers_it(G_GNUC_UNUSED void **state)
{
    Reading failed = {.quality = QUALITY_UNAVAILABLE, .reason = reason_new(NULL, "failed")};
    assert_value(TALLY(&plain, RAN(5, 1, 1), failed), NAN, QUALITY_UNAVAILABLE);
    failed.tid = 7;
    assert_value(TALLY(&plain, RAN(5, 1, 1), failed), 5, QUALITY_ESTIMATED);
    assert_value(TALLY(&plain, failed), NAN, QUALITY_UNAVAILABLE);
}

static void the_event_gives_the_unit_and_says_what_is_a_peak(G_GNUC_UNUSED void **state)
{
    Event halves = {.kind = EVENT_UNCORE, .scale = 0.5};
    Event peak = {.kind = EVENT_PROC, .config = PROC_PEAK_RSS, .scale = 1};
    assert_value(TALLY(&halves, RAN(6, 1, 1)), 3, QUALITY_EXACT);
    assert_value(TALLY(&peak, RAN(6, 0, 0), RAN(9, 0, 0), RAN(2, 0, 0)), 9, QUALITY_EXACT);
    Event resident = {.kind = EVENT_PAGES, .config = PAGES_RESIDENT, .scale = 1};
    assert_value(TALLY(&resident, RAN(6, 0, 0), RAN(9, 0, 0)), 9, QUALITY_EXACT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_that_always_ran_are_exact),
        cmocka_unit_test(each_reading_is_scaled_by_its_own_times),
        cmocka_unit_test(a_reading_that_never_ran_takes_the_rate_of_the_others),
        cmocka_unit_test(a_counter_that_never_ran_is_not_zero),
        cmocka_unit_test(a_failed_cpu_spoils_a_total_and_a_failed_thread_lowers_it),
        cmocka_unit_test(the_event_gives_the_unit_and_says_what_is_a_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
