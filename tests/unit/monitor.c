/* The live monitor's parts: the sums, the layout and the following of the cursor. */
#include "tools/render/text/monitor.h"
#include "tools/digest/thread_load.h"
#include "tools/digest/timeline.h"

#include "events/base/each.h"
#include "tools/cli/terminal/cursor.h"
#include "tools/render/printable.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const uint64_t MS = 1000000;

static Profile *profile_with_a_lock(void)
{
    Profile *profile = profile_new();
    g_array_append_vals(profile->resources, (Resource[]){{0}, {.kind = RESOURCE_LOCK}}, 2);
    g_array_append_vals(profile->waits, (Wait[]){{0}, {.resource = 1}}, 2);
    return profile;
}

static void checkpoint(LoadMeter *meter, Profile *profile, Timeline *timeline, uint64_t now_ns)
{
    timeline_flush(timeline, now_ns, false);
    g_autoptr(GArray) open = timeline_open_waits(timeline, now_ns);
    load_meter_feed(meter, profile, open, now_ns);
    g_array_set_size(profile->spans, 0);
}

/* Long waits reach the profile late and in large pieces; the run also outlasts the slices. */
static void every_moment_is_counted_once(G_GNUC_UNUSED void **state)
{
    static Load load;
    Profile *profile = profile_with_a_lock();
    Timeline *timeline = timeline_new(profile);
    LoadMeter *meter = load_meter_new();
    timeline_enter(timeline, 0, 0, PHASE_BLOCKED, PHASE_RUNNING);
    timeline_seen_waiting(timeline, 0, 0, 1);
    uint64_t next_checkpoint = 0;
    for (uint64_t now = 0; now < 150000 * MS; now += 10 * MS) {
        timeline_enter(timeline, 1, now, PHASE_RUNNING, PHASE_RUNNABLE);
        if (now >= next_checkpoint) {
            checkpoint(meter, profile, timeline, now);
            next_checkpoint = now + 530 * MS;
        }
        timeline_enter(timeline, 1, now + 3 * MS, PHASE_RUNNABLE, PHASE_RUNNING);
    }
    load_meter_read(meter, &load);
    const float expected[LOAD_STATES] = {0.3F, 0.7F, 1, 0};
    for (LoadState each = 0; each < LOAD_STATES; each++) {
        assert_float_equal(load.mean[each], expected[each], 1e-4);
        for (unsigned age = 1; age < LOAD_SLICES; age++)
            assert_float_equal(load.slices[(load.slice_count - age) % LOAD_SLICES][each],
                               expected[each], 1e-4);
    }
    assert_int_equal(load.thread_count, 2);
    assert_int_equal(load.busiest[0].thread, 1);
    assert_false(load.waits_unexplained);

    timeline_seen_waiting(timeline, 0, 150000 * MS, 0);
    timeline_enter(timeline, 0, 150000 * MS, PHASE_GONE, PHASE_BLOCKED);
    timeline_enter(timeline, 1, 150000 * MS, PHASE_BLOCKED, PHASE_RUNNING);
    checkpoint(meter, profile, timeline, 160000 * MS);
    load_meter_read(meter, &load);
    assert_true(load.waits_unexplained);
    load_meter_free(meter);
    timeline_free(timeline);
    profile_free(profile);
}

static void fill(MonitorState *frame)
{
    *frame = (MonitorState){.target =
                                "\033[2J日本語のコマンド --with --many --more --words --than --fit",
                            .seconds = 98765.4,
                            .interval_s = 1,
                            .metric_count = FRAME_METRICS + 5,
                            .load = {.slice_count = 1000, .period_s = 0.5, .thread_count = 20000}};
    for (unsigned i = 0; i < LOAD_THREADS; i++) {
        frame->threads[i].tid = 4194303;
        g_strlcpy(frame->threads[i].name, "\033]0;x\a\n日本\xff", sizeof frame->threads[i].name);
    }
    for (unsigned i = 0; i < FRAME_METRICS; i++)
        frame->metrics[i] = (FrameMetric){"A rather long title\tof a metric", "~987,654,321 /s"};
    for (unsigned i = 0; i < LOAD_SLICES; i++)
        frame->load.slices[i][i % LOAD_STATES] = 20000;
}

static void any_size_holds_whole_numbers_and_no_controls(G_GNUC_UNUSED void **state)
{
    static MonitorState frame;
    fill(&frame);
    g_autoptr(GRegex) part =
        g_regex_new("~9(?!87,654,321 /s)|98(?!765.4 s|7,)|41(?!94303)|[\\x00-\\x1f]", 0, 0, NULL);
    for (unsigned columns = 0; columns < 600; columns += columns < 90 ? 1 : 101) {
        for (unsigned rows = 0; rows < 100; rows += rows < 16 ? 1 : 27) {
            frame.prints = (columns + rows) % 2;
            g_autoptr(GPtrArray) lines =
                monitor_lines(&frame, &(Display){columns, rows, false, columns % 3});
            assert_true(lines->len == 0 ? rows < 3 || columns < 12 : lines->len + 2 <= rows);
            FOR_EACH_PTR (char, line, lines)
                if (!g_utf8_validate(line, -1, NULL) || text_width(line) >= columns ||
                    g_regex_match(part, line, 0, NULL))
                    fail_msg("%u by %u: %s", columns, rows, line);
        }
    }
}

static void unseen_waits_are_not_zero(G_GNUC_UNUSED void **state)
{
    static MonitorState frame = {.load = {.period_s = 0.5, .waits_unexplained = true}};
    g_autoptr(GPtrArray) lines = monitor_lines(&frame, &(Display){80, 24, false, false});
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    assert_non_null(strstr(text, "L blocked -"));
    assert_non_null(strstr(text, "causes of waits were not seen"));
}

/* Each pair is output that must not be interrupted, and what ends that. */
static void the_cursor_stays_where_a_move_would_spoil_output(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {{"0123456789", "a"},
                                           {"\033[1m01234\033[m56789", "\r"},
                                           {"日本語日本", "\n"},
                                           {"\t89", "\b"},
                                           {"\xe6\x97", "\xa5"},
                                           {"\033", "[m"},
                                           {"\033(", "B"},
                                           {"\033[38;5;1;38;5;1;38;5;1;38;5;1;38;5;1;38;5;1", "m"},
                                           {"\033]8;;link", "\033\\"},
                                           {"\033]0;title", "\a"},
                                           {"a\nb\n\033[2Aa\n", "b\n"},
                                           {"\033[H", "\033[2J"},
                                           {"\0337", "\0338"},
                                           {"\033[1;4r", "\033[r"},
                                           {"\033[?1049h\033[3;3Hx", "\033[?1049l"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Cursor cursor = {.columns = 10, .rows = 5};
        for (const char *byte = cases[i][0]; *byte; byte++)
            cursor_follow(&cursor, byte, 1);
        bool early = cursor_may_leave(&cursor);
        cursor_follow(&cursor, cases[i][1], strlen(cases[i][1]));
        if (early || !cursor_may_leave(&cursor))
            fail_msg("case %zu", i);
    }
}

static void a_reset_ends_any_binary_data(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Cursor cursor = {.columns = 80, .rows = 24};
    for (int round = 0; round < 1000; round++) {
        for (int i = 0; i < 300; i++) {
            static const char likely[] = "\033\033[[;?9AH";
            int pick = g_rand_int_range(random, 0, 512);
            char byte = (char)(pick < 256 ? pick : likely[pick % sizeof likely]);
            cursor_follow(&cursor, &byte, 1);
        }
        cursor_follow(&cursor, "\033c", 2);
        assert_true(cursor_may_leave(&cursor));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_moment_is_counted_once),
        cmocka_unit_test(any_size_holds_whole_numbers_and_no_controls),
        cmocka_unit_test(unseen_waits_are_not_zero),
        cmocka_unit_test(the_cursor_stays_where_a_move_would_spoil_output),
        cmocka_unit_test(a_reset_ends_any_binary_data)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
