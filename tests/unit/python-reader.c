/* What the reader of Python's frames takes on trust, and how little it reads. */
#include "tests/unit/python-memory.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RELEASES = 5, ENOUGH = 40 };

static PythonProcess process;
static PythonReader *reader, *snatcher;
static uint64_t now;
static size_t calls, bytes;
static bool has_ended;

static size_t read_pieces(G_GNUC_UNUSED int tid, const struct iovec *pieces, size_t count,
                          void *buffer)
{
    size_t size = has_ended ? 0 : read_memory(pieces, count, buffer);
    calls++;
    bytes += size;
    return size;
}

static int forget(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&reader, python_reader_free);
    g_clear_pointer(&snatcher, python_reader_free);
    return 0;
}

static ScriptStack *snatch(void)
{
    ScriptStack *stack = python_snatch_stack(snatcher, TID, ++now);
    assert_true(stack && stack->count == 2);
    return stack;
}

static bool confirms(const ScriptStack *stack)
{
    return python_confirm_stack(reader, snatcher, TID, stack, ++now);
}

static void sample(unsigned times, const char *innermost)
{
    for (unsigned i = 0; i < times; i++) {
        g_autofree ScriptStack *stack = snatch();
        assert_true(confirms(stack));
        assert_string_equal(stack->frames->function, innermost);
    }
}

static void start(unsigned release, unsigned samples)
{
    forget(NULL);
    process =
        (PythonProcess){layout_for(release), {at(RUNTIME), at(INTERPRETER)}, read_pieces, NULL};
    lay_out(&process.layout);
    has_ended = false;
    reader = python_reader_new(&process);
    snatcher = python_reader_new(&process);
    sample(samples, "inner");
}

static void a_settled_stack_takes_two_small_reads(void **state G_GNUC_UNUSED)
{
    for (unsigned release = 0; release < RELEASES; release++) {
        start(release, ENOUGH);
        calls = bytes = 0;
        g_free(snatch());
        assert_int_equal(calls, 2);
        assert_in_range(bytes, 1, 2 * GLIMPSE_PAGE_BYTES - 1);
    }
}

static void code_that_is_replaced_never_lends_its_name(void **state G_GNUC_UNUSED)
{
    for (unsigned samples = 1; samples < ENOUGH; samples++) {
        start(samples % RELEASES, samples);
        put_string(&process.layout, NAME, "other");
        g_autofree ScriptStack *stack = snatch();
        assert_int_equal(confirms(stack), g_str_equal(stack->frames->function, "other"));
        sample(1, "other");
    }
}

static void nor_its_lines(void **state G_GNUC_UNUSED)
{
    start(1, ENOUGH);
    put(SEMAPHORE, process.layout.bytes_size, 2, 8);
    put_text(SEMAPHORE, process.layout.bytes_data, "\xe9\x0e");
    put(CODE, process.layout.code_lines, at(SEMAPHORE), 8);
    g_autofree ScriptStack *stale = snatch();
    assert_false(confirms(stale));
    g_autofree ScriptStack *fresh = snatch();
    assert_int_equal(fresh->frames->line, FIRST_LINE + 7);
}

static void code_that_keeps_changing_loses_few_samples(void **state G_GNUC_UNUSED)
{
    unsigned lost = 0;
    start(1, 0);
    for (unsigned i = 0; i < 20 * ENOUGH; i++) {
        put_string(&process.layout, NAME, i / ENOUGH % 2 ? "other" : "inner");
        g_autofree ScriptStack *stack = snatch();
        lost += !confirms(stack);
    }
    assert_in_range(lost, 1, 2);
}

static void the_last_samples_outlive_the_code_and_the_process(void **state G_GNUC_UNUSED)
{
    start(1, ENOUGH);
    g_autofree ScriptStack *stack = snatch();
    assert_true(stack->frames->trusted_code);
    put(CODE, process.layout.object_type, 1, 8); /* as free() does */
    assert_true(confirms(stack));
    has_ended = true;
    assert_true(confirms(stack));
}

static void frames_that_lead_back_to_themselves_are_no_stack(void **state G_GNUC_UNUSED)
{
    for (unsigned release = 0; release < RELEASES; release++) {
        for (unsigned slot = FRAME; slot <= (release < 2 ? FRAME : ENTRY); slot++) {
            start(release, 1);
            put(slot, process.layout.frame_previous, at(slot), 8);
            assert_null(python_read_stack(reader, TID, ++now));
        }
    }
}

static size_t read_pattern(G_GNUC_UNUSED int tid, const struct iovec *pieces, size_t count,
                           void *buffer)
{
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = (uint64_t)pieces[i].iov_base;
        if (address / GLIMPSE_PAGE_BYTES % 50 == 0)
            break;
        for (size_t j = 0; j < pieces[i].iov_len; j++)
            ((uint8_t *)buffer)[done++] = (address + j + now) % 251;
    }
    return done;
}

/* With more pages than it holds, and some that cannot be read. */
static void
a_glimpse_gives_the_bytes_of_its_moment_whatever_was_forecast(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autofree Glimpse *glimpse = g_new(Glimpse, 1);
    Forecast forecast = {0};
    for (now = 0; now < 40; now++) {
        int span = g_rand_int_range(chance, 1, 2 * GLIMPSE_PAGES) * GLIMPSE_PAGE_BYTES;
        forecast_add(&forecast, g_rand_int_range(chance, 0, span),
                     g_rand_int_range(chance, 0, 9999));
        glimpse_start(glimpse, TID, read_pattern, &forecast);
        for (int i = 0; i < 300; i++) {
            uint64_t address = g_rand_int_range(chance, 0, span), expected = 0;
            size_t size = 0;
            for (size_t j = 0; j < sizeof expected; j++)
                size += read_pattern(TID, &(struct iovec){(void *)(address + j), 1}, 1,
                                     (uint8_t *)&expected + j);
            assert_int_equal(glimpse_try(glimpse, address, sizeof expected),
                             size == sizeof expected ? expected : 0);
        }
        glimpse_forecast(glimpse, &forecast);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settled_stack_takes_two_small_reads),
        cmocka_unit_test(code_that_is_replaced_never_lends_its_name),
        cmocka_unit_test(nor_its_lines),
        cmocka_unit_test(code_that_keeps_changing_loses_few_samples),
        cmocka_unit_test(the_last_samples_outlive_the_code_and_the_process),
        cmocka_unit_test(frames_that_lead_back_to_themselves_are_no_stack),
        cmocka_unit_test(a_glimpse_gives_the_bytes_of_its_moment_whatever_was_forecast)};
    return cmocka_run_group_tests(tests, NULL, forget);
}
