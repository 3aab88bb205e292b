#include "tests/workloads/symbol_rig.h"

#include "events/base/each.h"
#include "events/kernel/headstart.h"
#include "events/kernel/maps.h"
#include "events/symbol/elf/demangle.h"
#include "events/symbol/runtime/kallsyms.h"
#include "events/symbol/space/contents.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *folder;

static int make_folder(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("perfset-symbolize-XXXXXX", NULL);
    return !folder;
}

static int remove_folder(void **state G_GNUC_UNUSED)
{
    g_unsetenv("PERFSET_DEBUG_DIR");
    rig_remove_folder(folder);
    g_free(folder);
    return 0;
}

static char *install(const char *build, const char *name)
{
    g_autofree char *source = rig_path(build);
    char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0755);
    rig_copy_file(source, path);
    return path;
}

static Rig *start_reading(const char *path)
{
    Rig *rig = rig_start(path, "read", NULL, false);
    rig_unwind_blocked(rig, rig->pid);
    return rig;
}

static Symbol lines_at(Frame frame)
{
    Symbol symbol;
    symbolize(frame.module, frame.address, DETAIL_LINES, &symbol);
    return symbol;
}

static void assert_lines(Rig *rig)
{
    Symbol symbol = lines_at(rig_frame_of(rig, "inner"));
    assert_int_equal(symbol.frame_count, 2);
    assert_string_equal(symbol.frames[0].function, "inlined_read");
    assert_int_equal(symbol.frames[0].line, rig_said(rig, "read"));
    assert_string_equal(symbol.frames[1].function, "inner");
    assert_int_equal(symbol.frames[1].line, rig_said(rig, "inlined"));
    assert_true(g_str_has_suffix(symbol.frames[1].file, "/symbol_target.c"));
    assert_int_equal(lines_at(rig_frame_of(rig, "middle")).frames[0].line, rig_said(rig, "inner"));
}

static void lines_and_inlined_calls(void **state G_GNUC_UNUSED)
{
    const char *builds[] = {"O0", "O2", "static"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *path = rig_path(builds[i]);
        g_autoptr(Rig) rig = start_reading(path);
        assert_lines(rig);
    }
}

static void stripped_code_has_extents_but_no_names(void **state G_GNUC_UNUSED)
{
    g_autofree char *whole_path = rig_path("O2"), *path = install("stripped", "app");
    /* Another build's debug file, under the name that the link gives. */
    g_free(install("O0", "symbol-O2.debug"));
    g_autoptr(Rig) whole = start_reading(whole_path);
    g_autoptr(Rig) rig = start_reading(path);
    rig_assert_stack_has(rig, " read ? ? ? ? ");
    Symbol named = lines_at(whole->frames[1]), unnamed = lines_at(rig->frames[1]);
    assert_null(unnamed.function);
    assert_null(unnamed.frames[0].file);
    assert_int_equal(unnamed.start, named.start);
    assert_int_equal(unnamed.size, named.size);
}

static void debug_file_by_link(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = install("stripped", "app");
    g_free(install("O2.debug", ".debug/symbol-O2.debug"));
    g_autoptr(Rig) rig = start_reading(path);
    assert_lines(rig);
}

static void debug_file_by_build_id(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = install("stripped", "app");
    g_autoptr(Rig) bare = start_reading(path);
    const char *id = module_build_id(bare->frames[1].module);
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", id, id + 2);
    g_free(install("O2.debug", name));
    g_setenv("PERFSET_DEBUG_DIR", folder, true);
    g_autoptr(Rig) rig = start_reading(path);
    assert_lines(rig);
}

static void a_replaced_program_keeps_its_names(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = install("O2", "app");
    g_autoptr(Rig) rig = rig_start(path, "read", NULL, false);
    unlink(path);
    g_free(install("O0", "app"));
    rig_unwind_blocked(rig, rig->pid);
    rig_kill(rig);
    spaces_exit(rig->spaces, rig->pid);
    assert_lines(rig);
    assert_string_equal(module_name(rig->frames[1].module), "app");
}

static uint64_t lowest_code_address(pid_t pid)
{
    g_autoptr(GArray) areas = maps_read(pid);
    FOR_EACH (MemoryArea, area, areas)
        if (area->executable)
            return area->start;
    return 0;
}

static void an_overwritten_program_has_none(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = install("O2", "app");
    g_autoptr(Rig) rig = start_reading(path);
    g_autoptr(Spaces) unasked = spaces_new();
    assert_true(spaces_load(unasked, rig->pid, NULL));
    Module *program = spaces_locate(unasked, rig->pid, lowest_code_address(rig->pid)).module;
    assert_string_equal(module_name(program), "app");
    rig_kill(rig);
    g_free(install("O0", "app"));
    Symbol symbol = lines_at((Frame){program, rig->frames[1].address});
    assert_null(symbol.function);
    assert_null(symbol.frames[0].file);
}

static void a_library_opened_at_run_time(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = rig_path("O2"), *library = rig_path("library.so");
    g_autoptr(Rig) rig = rig_start(path, "dlopen", library, false);
    rig_unwind_blocked(rig, rig->pid);
    rig_assert_stack_has(rig, " pause wait_in_library inner ");
}

static void variables(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = rig_path("O2");
    g_autoptr(Rig) rig = start_reading(path);
    Variable variable;
    assert_true(
        symbolize_variable(rig->spaces, rig->pid, rig_said(rig, "counters") + 30000, &variable));
    assert_string_equal(variable.name, "counters");
    assert_int_equal(variable.offset, 30000);
    g_autofree char *element = variable_field(&variable);
    assert_string_equal(element, "counters[3750]");
    assert_true(symbolize_variable(rig->spaces, rig->pid, rig_said(rig, "lock"), &variable));
    assert_string_equal(variable.name, "lock");
    assert_false(
        symbolize_variable(rig->spaces, rig->pid, rig->registers.value[REGISTER_SP], &variable));
}

static void public_aliases_and_the_vdso(void **state G_GNUC_UNUSED)
{
    g_autoptr(Spaces) spaces = spaces_new();
    assert_true(spaces_load(spaces, getpid(), NULL));
    void *libc = dlopen("libc.so.6", RTLD_LAZY), *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY);
    const char *names[] = {"malloc", "free", "write", "pthread_mutex_lock", "nanosleep"};
    Symbol symbol;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Frame frame = spaces_locate(spaces, getpid(), (uintptr_t)dlsym(libc, names[i]) + 4);
        symbolize(frame.module, frame.address, DETAIL_FUNCTION, &symbol);
        assert_string_equal(symbol.function, names[i]);
    }
    if (!vdso) {
        puts("# this machine lacks a vDSO");
        skip();
    }
    void *code = dlsym(vdso, "__vdso_clock_getres");
    code = code ? code : dlsym(vdso, "__kernel_clock_getres");
    symbol = lines_at(spaces_locate(spaces, getpid(), (uintptr_t)code));
    assert_true(g_str_has_suffix(symbol.function, "clock_getres"));
}

static void cxx_and_rust_names(void **state G_GNUC_UNUSED)
{
    const char *cases[][2] = {{"_ZN4shop4Till5queueEb", "shop::Till::queue"},
                              {"_Znwm@plt", "operator new@plt"},
                              {"_ZN4shop4till5queue17h0123456789abcdefE", "shop::till::queue"},
                              {"_RNvNtCs1234_4shop4till5queue", "shop::till::queue"},
                              {"_Zbroken", "_Zbroken"},
                              {"f", "f"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void perf_maps(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    g_autoptr(Spaces) spaces = spaces_new();
    spaces_map(spaces, getpid(),
               &(Mapping){.start = 0x1000, .length = 0x1000, .prot = PROT_EXEC, .path = "//anon"});
    Module *jit = spaces_locate(spaces, getpid(), 0x1000).module;
    assert_null(lines_at((Frame){jit, 0x1010}).function);
    FILE *map = fopen(path, "w");
    setbuf(map, NULL);
    fputs("1000 100 old one\nnonsense\n1040 10 ne", map);
    assert_string_equal(lines_at((Frame){jit, 0x1044}).function, "old one");
    fputs("w\n", map);
    fclose(map);
    spaces_exit(spaces, getpid());
    unlink(path);
    assert_string_equal(lines_at((Frame){jit, 0x1044}).function, "new");
    assert_string_equal(lines_at((Frame){jit, 0x1050}).function, "old one");
    assert_null(lines_at((Frame){jit, 0x1100}).function);
}

static void kernel_names(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = g_build_filename(folder, "kallsyms", NULL);
    g_file_set_contents(path,
                        "1000 T first\n1100 t second\n1200 T _etext\n"
                        "3100 t last\t[disk]\n3000 t probe\t[disk]\n5000 t probe\t[net]\n",
                        -1, NULL);
    Kallsyms *kallsyms = kallsyms_load(path);
    Extent extent;
    assert_string_equal(kallsyms_find(kallsyms, 0x11ff, &extent), "second");
    assert_string_equal(kallsyms_find(kallsyms, 0x3004, &extent), "probe");
    assert_int_equal(kallsyms_namesakes_before(kallsyms, 0x3004), 0);
    assert_int_equal(kallsyms_namesakes_before(kallsyms, 0x5000), 1);
    const uint64_t unknown[] = {0xfff, 0x1200, 0x4000, 0x6000};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        assert_null(kallsyms_find(kallsyms, unknown[i], &extent));
    kallsyms_free(kallsyms);

    g_file_set_contents(path, "0000 T first\n0000 t second\n", -1, NULL);
    kallsyms = kallsyms_load(path);
    assert_null(kallsyms_find(kallsyms, 0x1000, &extent));
    kallsyms_free(kallsyms);
}

/* However far the thread has come; the larger file is more than it has room for. */
static void a_head_start_gives_the_whole_file(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = g_build_filename(folder, "numbers", NULL);
    assert_null(head_start_new(path));
    const size_t counts[] = {0, 1000, 1200000};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(counts); i++) {
        size_t count = counts[i / 2];
        g_autofree uint32_t *written = g_new(uint32_t, count + 1),
                            *got = g_new(uint32_t, count + 1);
        for (size_t at = 0; at < count; at++)
            written[at] = at;
        g_file_set_contents_full(path, (char *)written, (gssize)(count * sizeof *written), 0, 0600,
                                 NULL);
        HeadStart *start = head_start_new(path);
        g_usleep(i % 2 * 10000);
        FILE *file = head_start_finish(start);
        assert_int_equal(fread(got, sizeof *got, count + 1, file), count);
        assert_memory_equal(got, written, count * sizeof *got);
        fclose(file);
    }
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_and_inlined_calls),
        IN_FOLDER(stripped_code_has_extents_but_no_names),
        IN_FOLDER(debug_file_by_link),
        IN_FOLDER(debug_file_by_build_id),
        IN_FOLDER(a_replaced_program_keeps_its_names),
        IN_FOLDER(an_overwritten_program_has_none),
        cmocka_unit_test(a_library_opened_at_run_time),
        cmocka_unit_test(variables),
        cmocka_unit_test(public_aliases_and_the_vdso),
        cmocka_unit_test(cxx_and_rust_names),
        cmocka_unit_test(perf_maps),
        IN_FOLDER(kernel_names),
        IN_FOLDER(a_head_start_gives_the_whole_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
