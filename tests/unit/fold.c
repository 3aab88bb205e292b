#include "events/model/fold.h"

#include "events/base/each.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { THREADS = 5, WAITS = 3 };

typedef struct {
    uint64_t length_ns[THREADS][STATE_COUNT][WAITS], parts[THREADS], active_ns[THREADS];
} Totals;

/* Threads in turn, with stretches from 1 us to 2 ms. */
static GArray *random_spans(GRand *chance, unsigned count)
{
    static const State states[] = {STATE_USR, STATE_SLP, STATE_LAT, STATE_LCK};
    GArray *spans = ARRAY_OF(Span);
    uint64_t now[THREADS] = {0};
    while (spans->len < count) {
        Span span = {.thread = g_rand_int_range(chance, 0, THREADS),
                     .state = states[g_rand_int_range(chance, 0, G_N_ELEMENTS(states))],
                     .length_ns = 1000 << g_rand_int_range(chance, 0, 12)};
        span.start_ns = now[span.thread];
        span.active_ns = span.state == STATE_USR ? span.length_ns / 2 : 0;
        if (span.state == STATE_SLP || span.state == STATE_LCK) {
            span.wait = g_rand_int_range(chance, 0, WAITS);
            span.waker = (Waker){WAKER_SEEN, g_rand_int_range(chance, 0, THREADS), 0};
        }
        now[span.thread] += span.length_ns;
        g_array_append_val(spans, span);
    }
    return spans;
}

/* Each thread's spans must also follow each other without a gap. */
static Totals totals_of(const GArray *spans)
{
    Totals totals = {0};
    uint64_t now[THREADS] = {0};
    FOR_EACH (Span, span, spans) {
        assert_int_equal(span->start_ns, now[span->thread]);
        now[span->thread] += span->length_ns;
        totals.length_ns[span->thread][span->state][span->wait] += span->length_ns;
        totals.parts[span->thread] += span->merged ? span->parts : 1;
        totals.active_ns[span->thread] += span->active_ns;
    }
    return totals;
}

static void folding_keeps_every_total(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        g_autoptr(GArray) spans = random_spans(chance, 5000);
        Totals before = totals_of(spans);
        for (unsigned rows = 4000; rows > 200; rows /= 3) {
            spans_fold(spans, (FoldLimits){.rows = rows});
            Totals after = totals_of(spans);
            assert_in_range(spans->len, 1, rows);
            assert_memory_equal(&before, &after, sizeof before);
        }
    }
}

static bool has_span(const GArray *spans, const Span *wanted)
{
    FOR_EACH (Span, span, spans)
        if (span->thread == wanted->thread && span->start_ns == wanted->start_ns &&
            span->length_ns == wanted->length_ns && !span->merged)
            return true;
    return false;
}

static void an_unusual_stretch_and_the_focus_stay(G_GNUC_UNUSED void **state)
{
    enum { STALL_NS = 30000000, FROM_NS = 100000000, TO_NS = 102000000 };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GArray) spans = random_spans(chance, 20000);
    Span *stall = AT(Span, spans, spans->len / 2);
    for (Span *later = stall + 1; later < AT(Span, spans, 0) + spans->len; later++)
        later->start_ns += later->thread == stall->thread ? STALL_NS : 0;
    stall->length_ns += STALL_NS;
    g_autoptr(GArray) before = g_array_copy(spans);
    spans_fold(spans, (FoldLimits){.rows = 400, .spared = {FROM_NS, TO_NS}});
    assert_in_range(spans->len, 1, 400);
    unsigned kept = 0;
    FOR_EACH (Span, span, before) {
        if (span->length_ns < STALL_NS && (span->start_ns < FROM_NS || span->start_ns >= TO_NS))
            continue;
        assert_true(has_span(spans, span));
        kept++;
    }
    assert_true(kept > THREADS);
}

static void a_stretch_past_the_limit_is_never_summed(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    g_autoptr(GArray) spans = random_spans(chance, 2000);
    g_autoptr(GArray) before = g_array_copy(spans);
    spans_fold(spans, (FoldLimits){.rows = 1, .longest_ns = 1000000});
    assert_true(spans->len < before->len);
    FOR_EACH (Span, span, before)
        assert_true(span->length_ns < 1000000 || has_span(spans, span));
}

/* Stack 1 has every fourth sample, which keeping every fourth would find always or never. */
static void thinning_keeps_totals_and_favours_nothing(G_GNUC_UNUSED void **state)
{
    enum { SAMPLES = 80000, PERIOD_NS = 1000000 };
    g_autoptr(GArray) samples = ARRAY_OF(Sample);
    for (unsigned i = 0; i < SAMPLES; i++)
        g_array_append_val(samples,
                           ((Sample){.time_ns = i, .thread = i % 2, .stack = i / 2 % 4 ? 2 : 1}));
    Sampling sampling = {.event = "task-clock", .frequency = 1000};
    assert_false(samples_thin(samples, &sampling, (FoldLimits){.rows = SAMPLES}));
    assert_true(samples_thin(samples, &sampling, (FoldLimits){.rows = SAMPLES / 4}));
    assert_int_equal(samples->len, SAMPLES / 4);
    double by_thread[2] = {0}, first_ns = 0;
    FOR_EACH (Sample, sample, samples) {
        by_thread[sample->thread] += (double)sample->period;
        first_ns += sample->stack == 1 ? (double)sample->period : 0;
    }
    assert_true(by_thread[0] == SAMPLES / 2.0 * PERIOD_NS && by_thread[1] == by_thread[0]);
    assert_true(fabs(first_ns / (2 * by_thread[0]) - 0.25) < 0.01);
}

static void the_samples_of_counters_add_up_exactly(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) samples = ARRAY_OF(Sample);
    for (unsigned i = 0; i < 9000; i++)
        g_array_append_val(samples, ((Sample){.time_ns = i * 1000000ULL,
                                              .stack = i % 3,
                                              .stream = STREAM_COUNTERS,
                                              .period = 1 + i % 3}));
    samples_sum_counters(samples, (FoldLimits){.rows = 100});
    uint64_t events[3] = {0};
    FOR_EACH (Sample, sample, samples)
        events[sample->stack] += sample->period;
    assert_in_range(samples->len, 3, 100);
    assert_true(events[0] == 3000 && events[1] == 6000 && events[2] == 9000);
}

/* Were they put in one batch, it would be in doubt which of the two had the calls. */
static void files_that_were_used_apart_stay_apart(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) transfers = ARRAY_OF(Transfer);
    for (unsigned i = 0; i < 1000; i++)
        g_array_append_val(transfers, ((Transfer){.time_ns = i * 10000000ULL,
                                                  .resource = i % 2,
                                                  .reads = 1 + i % 2,
                                                  .read_bytes = 100}));
    transfers_fold(transfers, (FoldLimits){.rows = 50});
    assert_in_range(transfers->len, 2, 50);
    uint64_t reads[2] = {0}, last_ns = 0;
    FOR_EACH (Transfer, transfer, transfers) {
        assert_true(transfer->time_ns > last_ns);
        last_ns = transfer->time_ns;
        reads[transfer->resource] += transfer->reads;
    }
    assert_true(reads[0] == 500 && reads[1] == 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(folding_keeps_every_total),
                                       cmocka_unit_test(an_unusual_stretch_and_the_focus_stay),
                                       cmocka_unit_test(a_stretch_past_the_limit_is_never_summed),
                                       cmocka_unit_test(thinning_keeps_totals_and_favours_nothing),
                                       cmocka_unit_test(the_samples_of_counters_add_up_exactly),
                                       cmocka_unit_test(files_that_were_used_apart_stay_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
