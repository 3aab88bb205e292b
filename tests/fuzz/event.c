/* What -e takes, for a described machine: no event is opened. */
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(Compiler) compiler = fuzz_compiler(fuzz_model(size));
    g_autoptr(GError) error = NULL;
    bool valid = compiler_add_events(compiler, text, &error);
    g_assert_true(valid == !error);
    if (valid)
        fuzz_plan(compiler);
    return 0;
}
