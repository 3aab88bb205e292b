/* A CPU file: checked, and used to plan shipped sets whether or not it passed. */
#include "sets/compiler/quantity.h"
#include "tests/fuzz/harness.h"

#include <string.h>

/* `extends` may name any file of the machine, and the fuzzer is to read only its own. */
static bool extends_a_path(const uint8_t *data, size_t size)
{
    g_autoptr(IniFile) file = inifile_parse("", size ? (const char *)data : "", size, NULL);
    return file && strchr(ini_prose(inifile_find(file, "cpu", "", "extends"), ""), '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const sets[] = {"cpi", "tlb", "cache", "topdown"};
    if (extends_a_path(data, size))
        return 0;
    g_autoptr(GError) error = NULL;
    Catalog *catalog = catalog_for_model(fuzz_file("fuzzed.cpu", data, size), -1, &error);
    g_assert_true(!catalog != !error);
    if (!catalog)
        return 0;
    g_autoptr(Compiler) compiler = fuzz_compiler(catalog);
    if (compiler_add_set(compiler, sets[size % G_N_ELEMENTS(sets)], &error))
        fuzz_plan(compiler);
    g_clear_error(&error);
    bool valid = quantity_check_model(compiler->expander, &error);
    g_assert_true(valid == !error);
    return 0;
}
