/* Names of generated code: by time, from dumps and maps, and across forks. */
#include "events/symbol/runtime/perfmap.h"
#include "events/symbol/space/notes.h"
#include "events/symbol/space/symbolize.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum { CODE = 0x10000, SLOT_BYTES = 0x1800, SLOTS = 8, NO_SUCH_PID = 0x7ffffff0 };
enum { LOAD, MOVE, LINES };

static char *folder, *path;
static FILE *dump;
static Spaces *spaces;

static void put(uint64_t number, size_t size)
{
    assert_int_equal(fwrite(&number, size, 1, dump), 1);
}

static void put_record(unsigned kind, uint64_t time, const uint64_t *words, size_t count,
                       const char *text)
{
    put(kind, 4);
    put(16 + 8 * count + strlen(text) + 1, 4);
    put(time, 8);
    for (size_t i = 0; i < count; i++)
        put(words[i], 8);
    assert_int_equal(fwrite(text, strlen(text) + 1, 1, dump), 1);
}

static void load(uint64_t time, uint64_t address, unsigned number, const char *name)
{
    put_record(LOAD, time, (uint64_t[]){0, address, address, SLOT_BYTES, number}, 5, name);
}

static void map(const char *name, uint64_t start, uint64_t length)
{
    spaces_map(
        spaces, getpid(),
        &(Mapping){
            .start = start, .length = length, .prot = PROT_EXEC, .path = name, .time_ns = 1});
}

static void announce(void)
{
    assert_int_equal(fflush(dump), 0);
    map(path, 0x1000, 0x1000);
}

static int begin(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("perfset-jit-XXXXXX", NULL);
    path = g_strdup_printf("%s/jit-%d.dump", folder, getpid());
    dump = fopen(path, "w");
    const uint64_t header[] = {0x14a695444, 40, 0, 0, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        put(header[i], 8);
    spaces = spaces_new();
    map("//anon", CODE, (uint64_t)SLOTS * SLOT_BYTES);
    return 0;
}

static int end(void **state G_GNUC_UNUSED)
{
    spaces_free(spaces);
    int failed = fclose(dump) | unlink(path) | rmdir(folder);
    g_free(path);
    g_free(folder);
    return failed;
}

static Frame sample(int pid, uint64_t time, uint64_t address)
{
    spaces_set_time(spaces, time);
    return spaces_locate(spaces, pid, address);
}

static SourceFrame source_of(Frame frame)
{
    Symbol symbol;
    symbolize(frame.module, frame.address, DETAIL_LINES, &symbol);
    return symbol.frames[0];
}

static const char *name_at(int pid, uint64_t time, uint64_t address)
{
    return source_of(sample(pid, time, address)).function ?: "?";
}

static void any_loads_and_moves_are_named_by_their_time(void **state G_GNUC_UNUSED)
{
    enum { STEPS = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(22);
    static unsigned held[STEPS + 1][SLOTS];
    for (unsigned step = 1; step <= STEPS; step++) {
        unsigned *now = memcpy(held[step], held[step - 1], sizeof held[0]);
        uint64_t to = step <= SLOTS ? step - 1 : g_rand_int(random) % SLOTS,
                 from = g_rand_int(random) % SLOTS;
        g_autofree char *name = g_strdup_printf("%u", step);
        if (step > SLOTS && from != to && now[from] && g_rand_boolean(random)) {
            put_record(MOVE, UINT64_C(10) * step,
                       (uint64_t[]){0, 0, CODE + from * SLOT_BYTES, CODE + to * SLOT_BYTES,
                                    SLOT_BYTES, now[from]},
                       6, "");
            now[to] = now[from];
            now[from] = 0;
        } else {
            load(UINT64_C(10) * step, CODE + to * SLOT_BYTES, now[to] = step, name);
        }
    }
    announce();
    for (unsigned step = SLOTS; step <= STEPS; step++)
        for (uint64_t slot = 0; slot < SLOTS; slot++) {
            const char *name = name_at(getpid(), 10 * step + 5,
                                       CODE + slot * SLOT_BYTES + g_rand_int(random) % SLOT_BYTES);
            assert_int_equal(g_ascii_strtoull(name, NULL, 10), held[step][slot]);
        }
}

static void lines_move_with_their_code(void **state G_GNUC_UNUSED)
{
    put_record(LINES, 10, (uint64_t[]){CODE, 1, CODE, 7}, 4, "a.wat");
    load(10, CODE, 1, "f");
    put_record(MOVE, 20, (uint64_t[]){0, 0, CODE, CODE + SLOT_BYTES, SLOT_BYTES, 1}, 6, "");
    announce();
    SourceFrame source = source_of(sample(getpid(), 30, CODE + SLOT_BYTES + 4));
    assert_string_equal(source.file, "a.wat");
    assert_int_equal(source.line, 7);
}

/* Two rows, for lines 7 and 8, whose names have their first 16 bytes overwritten as in Node 20. */
static SourceFrame second_of_damaged_rows(uint64_t start, const char *label)
{
    static const char name[] = "id\2\0\0\0\0\0abcdefghwork.js";
    put(LINES, 4);
    put(32 + 2 * (16 + sizeof name), 4);
    put(10, 8);
    put(start, 8);
    put(2, 8);
    for (uint64_t row = 0; row < 2; row++) {
        put(start + 64 + 16 * row, 8);
        put(7 + row, 8);
        assert_int_equal(fwrite(name, sizeof name, 1, dump), 1);
    }
    load(10, start, 1, label);
    announce();
    return source_of(sample(getpid(), UINT64_MAX, start + 20));
}

static void damaged_rows_give_the_right_line_or_none(void **state G_GNUC_UNUSED)
{
    SourceFrame source = second_of_damaged_rows(CODE, "JS:*f /home/ann/shops/work.js:7:1");
    assert_string_equal(source.file, "/home/ann/shops/work.js");
    assert_int_equal(source.line, 8);
    source = second_of_damaged_rows(CODE + SLOT_BYTES, "JS:*g /home/ann/shops/main.js:7:1");
    assert_string_equal(source.function, "g");
    assert_int_equal(source.line, 0);
}

static void a_child_has_what_its_parent_had_at_the_fork(void **state G_GNUC_UNUSED)
{
    load(10, CODE, 1, "before");
    load(30, CODE, 2, "after");
    announce();
    spaces_set_time(spaces, 20);
    spaces_fork(spaces, getpid(), NO_SUCH_PID);
    assert_string_equal(name_at(NO_SUCH_PID, 40, CODE), "before");
    assert_string_equal(name_at(getpid(), 40, CODE), "after");
}

static void a_dump_that_is_flushed_late_names_earlier_samples(void **state G_GNUC_UNUSED)
{
    const uint64_t second = 1000000000;
    announce();
    Frame first = sample(getpid(), 1 * second, CODE), last = sample(getpid(), 3 * second, CODE);
    assert_null(source_of(first).function);
    load(10, CODE, 1, "first");
    load(2 * second, CODE, 2, "last");
    assert_int_equal(fflush(dump), 0);
    assert_true(module_has_new_names(first.module));
    assert_string_equal(source_of(first).function, "first");
    assert_string_equal(source_of(last).function, "last");
}

static void read_map(CodeMap *names, const char *text, Moment written)
{
    FILE *file = fmemopen((void *)text, strlen(text), "r");
    assert_int_equal(perf_map_read(file, strlen(text), written, names), strlen(text));
    fclose(file);
}

static void a_map_has_the_times_of_its_writes_or_gives_no_name(void **state G_GNUC_UNUSED)
{
    g_autoptr(CodeMap) names = code_map_new();
    read_map(names, "100 10 one\r\n", (Moment){0, 10});
    read_map(names, "0x100\t0x10\ttwo\n", (Moment){10, 20});
    read_map(names, "100 10 three\n100 10 four\n", (Moment){30, 40});
    assert_string_equal(code_map_find(names, 0x108, 15).code->name, "one");
    assert_string_equal(code_map_find(names, 0x108, 25).code->name, "two");
    assert_true(code_map_find(names, 0x108, 35).is_doubtful);
    assert_string_equal(code_map_find(names, 0x108, 45).code->name, "four");
}

static void labels_lose_their_decorations(void **state G_GNUC_UNUSED)
{
    const char *cases[][3] = {{"JS:*parse /my app/a.js:12:5", "parse", "/my app/a.js"},
                              {"LazyCompile:~get size file:///a.mjs:12:1", "get size", "/a.mjs"},
                              {"JS:^ node:fs:12:9", "(anonymous)", "node:fs"},
                              {"int shop.Till.queue(int)", "shop.Till.queue", ""},
                              {"StubRoutines (1)", "StubRoutines (1)", ""}};
    g_autoptr(CodeMap) names = code_map_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Code code = {0};
        code_map_name(names, cases[i][0], &code);
        assert_string_equal(code.name, cases[i][1]);
        assert_string_equal(code.definition.file ?: "", cases[i][2]);
        assert_int_equal(code.definition.line, *cases[i][2] ? 12 : 0);
    }
}

#define WITH_DUMP(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_DUMP(any_loads_and_moves_are_named_by_their_time),
        WITH_DUMP(lines_move_with_their_code),
        WITH_DUMP(damaged_rows_give_the_right_line_or_none),
        WITH_DUMP(a_child_has_what_its_parent_had_at_the_fork),
        WITH_DUMP(a_dump_that_is_flushed_late_names_earlier_samples),
        cmocka_unit_test(a_map_has_the_times_of_its_writes_or_gives_no_name),
        cmocka_unit_test(labels_lose_their_decorations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
