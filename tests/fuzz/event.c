/* What -e takes. */
#include "tests/fuzz/harness.h"

static bool add_events(Compiler *compiler, const char *bytes, size_t size, GError **error)
{
    g_autofree char *text = g_strndup(bytes, size);
    return compiler_add_events(compiler, text, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_compile(add_events, data, size);
    return 0;
}
