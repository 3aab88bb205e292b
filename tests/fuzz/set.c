/* A set file, all the way to a plan. */
#include "tests/fuzz/harness.h"

static bool add_set(Compiler *compiler, const char *bytes, size_t size, GError **error)
{
    IniFile *file = inifile_parse("fuzzed.set", bytes, size, error);
    if (!file)
        return false;
    Set *set = set_new(file);
    g_ptr_array_add(compiler->sets, set);
    return bind_set(compiler->binding, compiler->expander, set, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_compile(add_set, data, size);
    return 0;
}
