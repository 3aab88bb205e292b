/* From a lane, written with made-up times, to the totals and the log. */
#include "events/base/each.h"
#include "events/region/overlap.h"
#include "tools/run/region/log.h"
#include "tools/run/region/totals.h"
#include "tools/store/store.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { BYTES = 1 << 20, RING_CALLS = 4 };

typedef struct {
    Channel channel;
    ChannelLane *lane;
    uint64_t now;
    Recording *recording;
    RegionReader *reader;
} Rig;

static Rig rig_new(void)
{
    ChannelHeader *header = memset(aligned_alloc(CHANNEL_UNIT, BYTES), 0, BYTES);
    *header = (ChannelHeader){.units = BYTES / CHANNEL_UNIT, .used_units = 2};
    Rig rig = {.channel = {header, header->units, 0, RING_CALLS, false, false},
               .now = 1,
               .recording = recording_new(machine_new(), plan_new())};
    rig.lane = lane_take(&rig.channel, 1, 1, false);
    rig.reader =
        region_reader_new(header, BYTES, (ChannelShape){0, RING_CALLS}, rig.recording->regions);
    return rig;
}

static void rig_clear(Rig *rig)
{
    lane_release(rig->lane);
    region_reader_free(rig->reader);
    recording_free(rig->recording);
    free(rig->channel.header);
}

static void begin(Rig *rig, const char *name)
{
    ChannelNode *parent = channel_at(&rig->channel, rig->lane->current);
    lane_open(&rig->channel, rig->lane, lane_child(&rig->channel, rig->lane, parent, name),
              rig->now, 0);
}

static void end_after(Rig *rig, uint64_t ns)
{
    ChannelNode *node = lane_innermost(&rig->channel, rig->lane);
    node_leave(&rig->channel, node, rig->now += ns);
    lane_close(&rig->channel, rig->lane, node, rig->now, 0);
}

static void call(Rig *rig, const char *name, uint64_t ns)
{
    begin(rig, name);
    end_after(rig, ns);
}

static ChannelTroubles add_up(Rig *rig)
{
    g_autoptr(RegionPlan) plan = region_plan_new(rig->recording->plan, 0, false);
    return region_totals_update(rig->recording, rig->reader, plan,
                                (RegionMoment){0, 1, rig->now, 0, true});
}

static const RegionTotal *totals(Rig *rig)
{
    add_up(rig);
    assert_int_equal(rig->recording->warnings->len, 0);
    return AT(RegionTotal, rig->recording->region_totals, 0);
}

static void what_children_leave_is_the_parents_own(G_GNUC_UNUSED void **state)
{
    Rig rig = rig_new();
    begin(&rig, "pause");
    rig.now += 2000000;
    call(&rig, "scan", 19000000);
    rig.now += 3000000;
    call(&rig, "copy", 8000000);
    end_after(&rig, 4000000);
    const RegionTotal *total = totals(&rig);
    assert_int_equal(total[0].real_ns, 36000000);
    assert_int_equal(total[0].self_ns, 9000000);
    assert_int_equal(total[2].self_ns, 8000000);
    rig_clear(&rig);
}

static void only_a_script_has_more_cpu_time_than_real_time(G_GNUC_UNUSED void **state)
{
    const uint64_t minute = 60000000000;
    Rig rig = rig_new();
    rig.lane->is_script = true;
    begin(&rig, "make -j64");
    lane_close(&rig.channel, rig.lane, lane_innermost(&rig.channel, rig.lane), rig.now += minute,
               64 * minute);
    assert_int_equal(totals(&rig)->cpu_ns, 64 * minute);
    rig.lane->is_script = false;
    assert_int_equal(add_up(&rig).damaged, 1);
    rig_clear(&rig);
}

static void write_checkpoint(Rig *rig, Store *store, SnapshotCursor *cursor)
{
    add_up(rig);
    g_autoptr(Snapshot) snapshot = snapshot_new(rig->recording, cursor);
    assert_true(store_write(store, snapshot, NULL, NULL));
}

static void a_total_that_is_damaged_later_leaves_the_file(G_GNUC_UNUSED void **state)
{
    Rig rig = rig_new();
    Machine *machine = rig.recording->machine;
    machine->host = machine->kernel = machine->cpu_name = "any";
    g_array_append_val(machine->online, (int){0});
    g_array_append_val(machine->allowed, (int){0});
    g_array_append_val(rig.recording->cpus, (int){0});
    g_array_append_val(rig.recording->runs, ((Run){.elapsed_ns = 30}));
    rig.recording->target = g_strdup("the command");
    rig.recording->plan->passes = 1;
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_autoptr(Store) store = store_create(path, NULL);
    SnapshotCursor cursor = {0};

    call(&rig, "first", 10);
    call(&rig, "second", 20);
    write_checkpoint(&rig, store, &cursor);
    lane_find(&rig.channel, lane_innermost(&rig.channel, rig.lane), "first")->totals.calls = 1000;
    write_checkpoint(&rig, store, &cursor);
    g_autoptr(Recording) stored = store_load(path, NULL);
    unlink(path);
    assert_non_null(stored);
    assert_int_equal(stored->region_totals->len, 1);
    assert_int_equal(AT(RegionTotal, stored->region_totals, 0)->real_ns, 20);
    rig_clear(&rig);
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void the_percentile_is_within_a_bucket(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 200; round++) {
        Rig rig = rig_new();
        int count = g_rand_int_range(random, 1, round % 2 ? 120 : 3000);
        g_autofree uint64_t *lengths = g_new(uint64_t, count);
        for (int i = 0; i < count; i++) {
            lengths[i] =
                1 + ((uint64_t)g_rand_int(random) >> g_rand_int_range(random, round % 24, 25));
            call(&rig, "x", lengths[i]);
        }
        qsort(lengths, count, sizeof *lengths, compare);
        uint64_t wanted = lengths[(count * 99 + 99) / 100 - 1],
                 slack = count < 100 ? 0 : wanted / 8 + 1;
        const RegionTotal *total = totals(&rig);
        assert_int_equal(total->min_ns, lengths[0]);
        assert_int_equal(total->max_ns, lengths[count - 1]);
        assert_in_range(total->p99_ns, wanted - slack, wanted + slack);
        rig_clear(&rig);
    }
}

static void take_call(const RegionCall *taken, void *log)
{
    region_log_add(log, taken);
}

static void a_full_ring_never_mixes_two_lines(G_GNUC_UNUSED void **state)
{
    Rig rig = rig_new();
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    RegionLog *log = region_log_new(file, rig.recording->regions, 1, -1);
    /* Dropped, with its last children; whole; and kept because it is long. */
    const struct {
        int children;
        uint64_t rest_ns;
    } lines[] = {{5, 10}, {2, 10}, {5, 1000000}};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        begin(&rig, "outer");
        for (int child = 0; child < lines[i].children; child++)
            call(&rig, "inner", 10);
        end_after(&rig, lines[i].rest_ns);
        region_reader_drain(rig.reader, 1, rig.now, take_call, log);
    }
    region_log_free(log);
    fclose(file);
    assert_true(
        g_pattern_match_simple("{*\"calls\":2,*\"unexplained_s\":0.000000010,*\"tid\":1}\n"
                               "{*\"real_s\":0.001000050,*\"calls\":3,*\"incomplete\":true}\n",
                               text));
    assert_ptr_equal(strchr(strchr(text, '\n') + 1, '\n'), text + size - 1);
    assert_int_equal(totals(&rig)[1].calls, 12);
    rig_clear(&rig);
}

static void end_only(Rig *rig, const char *name)
{
    Channel *channel = &rig->channel;
    ChannelNode *node = node_enclosing(channel, lane_innermost(channel, rig->lane), name);
    Overlap overlap;
    overlap_note(&overlap, channel, rig->lane, node);
    node_leave(channel, node, rig->now);
    lane_close(channel, rig->lane, node, rig->now, 0);
    overlap_make_room(&overlap, channel, rig->lane);
    overlap_move(&overlap, channel, rig->lane, rig->now);
}

/* Against one stopwatch for each name, as LIKWID has. */
static void regions_that_overlap_at_random_lose_nothing(G_GNUC_UNUSED void **state)
{
    enum { NAMES = 4, STEPS = 300 };
    static const char *const names[NAMES] = {"a", "b", "c", "d"};
    for (unsigned seed = 0; seed < 50; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Rig rig = rig_new();
        uint64_t calls[NAMES] = {0}, real_ns[NAMES] = {0}, idle_ns = 0;
        unsigned open = 0;
        begin(&rig, "whole");
        for (unsigned step = 0; step < STEPS || open; step++) {
            unsigned i = g_rand_int_range(random, 0, NAMES), ns = g_rand_int_range(random, 1, 100);
            if (!(open & 1U << i) && step >= STEPS)
                continue;
            (open & 1U << i ? end_only : begin)(&rig, names[i]);
            calls[i] += open >> i & 1;
            open ^= 1U << i;
            rig.now += ns;
            idle_ns += open ? 0 : ns;
            for (i = 0; i < NAMES; i++)
                real_ns[i] += open & 1U << i ? ns : 0;
        }
        end_after(&rig, 0);
        assert_int_equal(totals(&rig)->self_ns, idle_ns);
        FOR_EACH (RegionTotal, total, rig.recording->region_totals) {
            unsigned i = *AT(Region, rig.recording->regions, total->region)->name - 'a';
            assert_true(total->self_ns <= total->real_ns && !total->unfinished);
            if (i < NAMES) {
                calls[i] -= total->calls;
                real_ns[i] -= total->real_ns;
            }
        }
        for (unsigned i = 0; i < NAMES; i++)
            assert_int_equal(calls[i] | real_ns[i], 0);
        rig_clear(&rig);
    }
}

static void the_log_counts_once_what_two_calls_cover(G_GNUC_UNUSED void **state)
{
    Rig rig = rig_new();
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    RegionLog *log = region_log_new(file, rig.recording->regions, 1, -1);
    begin(&rig, "whole");
    begin(&rig, "a");
    begin(&rig, "b");
    rig.now += 30;
    end_only(&rig, "a");
    end_after(&rig, 20);
    end_after(&rig, 7);
    region_reader_drain(rig.reader, 1, rig.now, take_call, log);
    region_log_free(log);
    fclose(file);
    assert_non_null(strstr(text, "\"unexplained_s\":0.000000007"));
    rig_clear(&rig);
}

#define LIES_AT(type, field, offset) assert_int_equal(offsetof(type, field), offset)

/* Statically linked programs hold it, so a change to any but the first three needs a new version.
 */
static void the_layout_is_that_of_its_version(G_GNUC_UNUSED void **state)
{
    LIES_AT(ChannelHeader, greeting, 0);
    LIES_AT(Greeting, version, 8);
    LIES_AT(Greeting, unserved, 12);
    assert_int_equal(CHANNEL_VERSION, 2);
    assert_int_equal(CHANNEL_UNIT, 64);
    assert_int_equal(histogram_bucket(1000000), 143);
    assert_int_equal(sizeof(ChannelHeader), 72);
    assert_int_equal(sizeof(ChannelCounter), 32);
    assert_int_equal(sizeof(Occupancy), 56);
    assert_int_equal(node_name_offset(1), 3528);
    assert_int_equal(sizeof(ChannelCall), 32);
    assert_int_equal(sizeof(ChannelLane), 176);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_children_leave_is_the_parents_own),
        cmocka_unit_test(only_a_script_has_more_cpu_time_than_real_time),
        cmocka_unit_test(a_total_that_is_damaged_later_leaves_the_file),
        cmocka_unit_test(the_percentile_is_within_a_bucket),
        cmocka_unit_test(a_full_ring_never_mixes_two_lines),
        cmocka_unit_test(regions_that_overlap_at_random_lose_nothing),
        cmocka_unit_test(the_log_counts_once_what_two_calls_cover),
        cmocka_unit_test(the_layout_is_that_of_its_version)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
