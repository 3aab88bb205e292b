/* Names and lines as they are read from a running interpreter, against what it says of them itself.
 * PYTHON chooses the interpreter. */
#include "events/kernel/peek.h"
#include "events/symbol/python/build.h"
#include "events/symbol/python/code.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Prints the file that holds the interpreter; then each code object, and each run of its lines. */
static char script[] =
    "import argparse, ctypes, sys\n"
    "at = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, '_PyRuntime'))\n"
    "maps = [line.split() for line in open('/proc/self/maps') if '/' in line]\n"
    "print([words[5] for words in maps if int(words[0].split('-')[0], 16) <= at][-1])\n"
    "def show(code):\n"
    "    name = getattr(code, 'co_qualname', code.co_name)\n"
    "    print('code', id(code), code.co_firstlineno, name, code.co_filename)\n"
    "    for start, end, line in code.co_lines():\n"
    "        if line and end > start: print('line', start // 2, end // 2, line)\n"
    "    for inner in code.co_consts:\n"
    "        if hasattr(inner, 'co_lines'): show(inner)\n"
    "class Path(str): pass\n"
    "far = 'def \\xe9():\\n' + '\\n' * 70000 + ' return (a\\n' + '\\n' * 300 + '(b))\\n'\n"
    "wide = 'def \\u5f85(): pass\\ndef \\U00020000(): pass\\n'\n"
    "codes = [compile(open(argparse.__file__).read(), 'argparse.py', 'exec'),\n"
    "         compile(far, 'not-utf-8-\\udcff.py', 'exec'),\n"
    "         compile(wide, 'a.py', 'exec').replace(co_filename=Path('subclass.py'))]\n"
    "sys.stdout.reconfigure(encoding='utf-8', errors='surrogateescape')\n"
    "for code in codes: show(code)\n"
    "print('end', flush=True)\n"
    "sys.stdin.read()\n";

static void every_instruction_has_the_interpreters_own_line(void **state G_GNUC_UNUSED)
{
    g_autofree char *python = g_strdup(g_getenv("PYTHON") ?: "/usr/bin/python3");
    GPid pid;
    int input, output;
    assert_true(g_spawn_async_with_pipes(NULL, (char *[]){python, (char[]){"-c"}, script, NULL},
                                         NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, &input,
                                         &output, NULL, NULL));
    FILE *answers = fdopen(output, "r");
    char text[4096], name[1024], file[1024];
    assert_non_null(fgets(text, sizeof text, answers));
    g_autoptr(Image) image = image_open(g_strchomp(text));
    PythonBuild build;
    assert_true(image && python_build_of(image, &build) && build.has_layout);

    PythonCode *code = NULL;
    g_autofree Glimpse *glimpse = g_new(Glimpse, 1);
    unsigned codes = 0, units = 0;
    while (fgets(text, sizeof text, answers) && !g_str_equal(text, "end\n")) {
        unsigned long address;
        unsigned start, end, line;
        if (sscanf(text, "code %lu %u %1023s %1023s", &address, &line, name, file) == 4) {
            g_clear_pointer(&code, python_code_free);
            glimpse_start(glimpse, pid, peek_pieces, NULL);
            assert_non_null(code = python_code_read(glimpse, &build.layout, address));
            assert_string_equal(code->name, name);
            assert_string_equal(code->file, file);
            assert_int_equal(code->first_line, line);
            codes++;
            continue;
        }
        assert_int_equal(sscanf(text, "line %u %u %u", &start, &end, &line), 3);
        for (unsigned unit = start; unit < end; unit++, units++)
            assert_int_equal(python_code_line(code, unit), line);
    }
    assert_true(codes > 100 && units > 5000);
    python_code_free(code);
    close(input);
    fclose(answers);
    waitpid(pid, NULL, 0);
}

static void only_known_releases_have_a_layout(void **state G_GNUC_UNUSED)
{
    PythonLayout layout;
    static const uint32_t unknown[] = {0,          0x020712f0, 0x030912f0, 0x030c00a3,
                                       0x030f00f0, 0x040a00f0, 0x030d01f0 /* without its table */};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++)
        assert_false(python_layout(&layout, unknown[i], (const uint8_t *)"", 0));
    assert_true(python_layout(&layout, 0x030c00c1, (const uint8_t *)"", 0) && layout.minor == 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_the_interpreters_own_line),
        cmocka_unit_test(only_known_releases_have_a_layout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
