/* Reading a counter through its page, on a made-up PMU. */
#include "events/kernel/userpage.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static struct perf_event_mmap_page page;
static uint64_t on_pmu[4], count, time_ns;
static bool switches;

static uint64_t read_counter(uint32_t counter)
{
    uint64_t value = on_pmu[counter];
    if (switches) {
        page.lock += 2;
        page.index = 1;
        page.offset = 5000;
        switches = false;
    }
    return value;
}

static int set_up(__attribute__((unused)) void **state)
{
    page = (struct perf_event_mmap_page){
        .index = 3, .offset = 1000, .pmc_width = 48, .time_enabled = 9, .time_running = 9};
    page.cap_user_rdpmc = 1;
    on_pmu[0] = 7;
    on_pmu[2] = (1ULL << 48) - 100;
    return 0;
}

static void the_register_is_signed_at_its_own_width(__attribute__((unused)) void **state)
{
    assert_true(userpage_read(&page, read_counter, &count, &time_ns));
    assert_int_equal(count, 900);
    assert_int_equal(time_ns, 9);
}

static void a_switch_within_the_read_starts_it_over(__attribute__((unused)) void **state)
{
    switches = true;
    assert_true(userpage_read(&page, read_counter, &count, &time_ns));
    assert_int_equal(count, 5007);
}

static void what_is_forbidden_absent_or_multiplexed_is_left_to_the_kernel(void **state)
{
    page.cap_user_rdpmc = 0;
    assert_false(userpage_read(&page, NULL, &count, &time_ns));
    set_up(state);
    page.index = 0;
    assert_false(userpage_read(&page, NULL, &count, &time_ns));
    set_up(state);
    page.time_enabled++;
    assert_false(userpage_read(&page, NULL, &count, &time_ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_register_is_signed_at_its_own_width, set_up),
        cmocka_unit_test_setup(a_switch_within_the_read_starts_it_over, set_up),
        cmocka_unit_test_setup(what_is_forbidden_absent_or_multiplexed_is_left_to_the_kernel,
                               set_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
