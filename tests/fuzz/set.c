/* A set file, all the way to a plan. */
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Compiler) compiler = fuzz_compiler(fuzz_model(size));
    g_autoptr(GError) error = NULL;
    bool valid = compiler_add_set(compiler, fuzz_file("fuzzed.set", data, size), &error);
    g_assert_true(valid == !error);
    if (valid)
        fuzz_plan(compiler);
    return 0;
}
