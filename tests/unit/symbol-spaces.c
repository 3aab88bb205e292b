#include "tests/workloads/symbol_rig.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Above any real pid, so that /proc has nothing to add. */
enum { PID = 5000000, PAGE = 4096, BASE = 0x400000 };

static char *folder;

static int make_folder(void **state G_GNUC_UNUSED)
{
    folder = g_dir_make_tmp("perfset-spaces-XXXXXX", NULL);
    return !folder;
}

static int remove_folder(void **state G_GNUC_UNUSED)
{
    rig_remove_folder(folder);
    g_free(folder);
    return 0;
}

static Mapping mapping_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (Mapping){.start = BASE,
                     .length = 1 << 20,
                     .major = major(status.st_dev),
                     .minor = minor(status.st_dev),
                     .inode = status.st_ino,
                     .prot = PROT_EXEC,
                     .path = path};
}

static size_t open_descriptors(void)
{
    g_autoptr(GDir) all = g_dir_open("/proc/self/fd", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(all))
        count++;
    return count;
}

/* Ids are dense, so that of a new module counts those before it. */
static unsigned count_modules(Spaces *spaces)
{
    return module_id(spaces_kernel(spaces));
}

static void mappings_agree_with_a_table_of_pages(void **state G_GNUC_UNUSED)
{
    enum { PROCESSES = 3, PAGES = 48 };
    static const char *const paths[] = {"/absent/a", "/absent/b", "/absent/c"};
    struct {
        const char *path;
        uint64_t offset;
    } model[PROCESSES][PAGES] = {0};
    g_autoptr(Spaces) spaces = spaces_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        int process = g_rand_int_range(random, 0, PROCESSES),
            action = g_rand_int_range(random, 0, 30);
        if (action == 0) {
            int parent = g_rand_int_range(random, 0, PROCESSES);
            spaces_fork(spaces, PID + parent, PID + process);
            memmove(model[process], model[parent], sizeof model[0]);
        } else if (action < 3) {
            (action == 1 ? spaces_exec : spaces_exit)(spaces, PID + process);
            memset(model[process], 0, sizeof model[0]);
        } else {
            int first = g_rand_int_range(random, 0, PAGES);
            int count = g_rand_int_range(random, 0, MIN(PAGES - first, 12) + 1);
            Mapping mapping = {.start = first * PAGE,
                               .length = count * PAGE,
                               .offset = g_rand_int_range(random, 0, 9) * PAGE,
                               .prot = action % 4 ? PROT_EXEC : PROT_READ,
                               .path = paths[action % 3]};
            spaces_map(spaces, PID + process, &mapping);
            for (int i = 0; i < count; i++) {
                model[process][first + i].path = action % 4 ? mapping.path : NULL;
                model[process][first + i].offset = mapping.offset + i * PAGE;
            }
        }
        for (int page = 0; page < PAGES; page++) {
            uint64_t within = round % 2 ? PAGE - 1 : 0;
            Frame frame = spaces_locate(spaces, PID + process, page * PAGE + within);
            assert_int_equal(g_strcmp0(frame.module ? module_path(frame.module) : NULL,
                                       model[process][page].path),
                             0);
            if (frame.module)
                assert_int_equal(frame.address, model[process][page].offset + within);
        }
    }
    assert_int_equal(count_modules(spaces), G_N_ELEMENTS(paths));
}

static void short_processes_leave_nothing_behind(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = rig_path("O2");
    g_autoptr(Spaces) spaces = spaces_new();
    Mapping mapping = mapping_of(path);
    size_t before = open_descriptors();
    for (pid_t pid = PID; pid < PID + 10000; pid++) {
        spaces_map(spaces, pid, &mapping);
        spaces_exit(spaces, pid);
    }
    assert_int_equal(count_modules(spaces), 1);
    assert_int_equal(open_descriptors(), before + 1);
}

static bool has_any_name(Module *module)
{
    Symbol symbol = {0};
    for (uint64_t address = 0; address < 4 * PAGE && !symbol.function; address += 4)
        symbolize(module, address, DETAIL_LINES, &symbol);
    return symbol.function != NULL;
}

static void many_programs_need_few_descriptors(void **state G_GNUC_UNUSED)
{
    g_autofree char *source = rig_path("library.so");
    g_autoptr(Spaces) spaces = spaces_new();
    size_t before = open_descriptors();
    Module *first = NULL;
    for (int i = 0; i < 200; i++) {
        g_autofree char *path = g_strdup_printf("%s/%d", folder, i);
        rig_copy_file(source, path);
        Mapping mapping = mapping_of(path);
        spaces_map(spaces, PID, &mapping);
        Module *module = spaces_locate(spaces, PID, BASE).module;
        first = first ?: module;
        unlink(path);
    }
    assert_true(open_descriptors() < before + 100);
    assert_true(has_any_name(first));
}

static void a_late_record_never_gets_the_new_file(void **state G_GNUC_UNUSED)
{
    g_autofree char *old = rig_path("O0"), *new = rig_path("O2");
    g_autofree char *path = g_build_filename(folder, "app", NULL);
    for (int is_unlinked = 0; is_unlinked < 2; is_unlinked++) {
        rig_copy_file(old, path);
        Mapping mapping = mapping_of(path);
        mapping.time_ns = g_get_monotonic_time() * 1000;
        g_usleep(25000); /* File times advance by ticks. */
        if (is_unlinked)
            unlink(path);
        rig_copy_file(new, path);
        g_autoptr(Spaces) spaces = spaces_new();
        spaces_map(spaces, PID, &mapping);
        assert_false(module_is_readable(spaces_locate(spaces, PID, BASE).module));
        assert_false(has_any_name(spaces_locate(spaces, PID, BASE).module));

        mapping = mapping_of(path);
        spaces_map(spaces, PID, &mapping);
        assert_true(has_any_name(spaces_locate(spaces, PID, BASE).module));
    }
}

static void damaged_files_are_harmless(void **state G_GNUC_UNUSED)
{
    g_autofree char *source = rig_path("O2"), *original = NULL;
    g_autofree char *path = g_build_filename(folder, "damaged", NULL);
    gsize size;
    assert_true(g_file_get_contents(source, &original, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 300; round++) {
        g_autofree char *bytes = g_memdup2(original, size);
        for (int i = 0; i < round; i++)
            bytes[g_rand_int(random) % size] = g_rand_int(random);
        g_file_set_contents_full(path, bytes, round % 8 ? size : g_rand_int(random) % size,
                                 G_FILE_SET_CONTENTS_NONE, 0644, NULL);
        g_autoptr(Spaces) spaces = spaces_new();
        Mapping mapping = mapping_of(path);
        spaces_map(spaces, PID, &mapping);
        for (uint64_t pc = BASE + 0x800; pc < BASE + 0x1800; pc += 52) {
            Frame frames[8];
            uint64_t stack[] = {pc + 20, pc + 40, 0x7020, pc + 60, pc, pc};
            unwind_blocked(spaces, PID, 0x7000, pc, stack, sizeof stack, frames, 8);
            Symbol symbol;
            Variable variable;
            symbolize(frames[0].module, frames[0].address, DETAIL_LINES, &symbol);
            symbolize_variable(spaces, PID, pc + 0x3000, &variable);
        }
    }
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

/* Of some damaged files, elf_end leaves the sections' data behind. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_agree_with_a_table_of_pages),
        cmocka_unit_test(short_processes_leave_nothing_behind),
        IN_FOLDER(many_programs_need_few_descriptors),
        IN_FOLDER(a_late_record_never_gets_the_new_file),
        IN_FOLDER(damaged_files_are_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
