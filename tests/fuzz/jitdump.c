/* A jitdump, and the same bytes as a perf map. Each is read as a file that grows. */
#include "events/symbol/runtime/jitdump.h"
#include "events/symbol/runtime/perfmap.h"
#include "tests/fuzz/harness.h"

static void look_up(const CodeMap *map, uint64_t address)
{
    const uint64_t times[] = {0, 7, UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        const Code *code = code_map_find(map, address, times[i]).code;
        if (!code || !code->name)
            continue;
        g_assert_true(extent_holds(&code->extent, address));
        SourceFrame frame = code_frame_at(code, address);
        g_assert_true(g_utf8_validate(frame.function, -1, NULL));
        g_assert_true(!frame.line || *frame.file);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    g_autoptr(CodeMap) map = code_map_new();
    g_autoptr(JitDump) dump = jitdump_new(map, true);
    const size_t ends[] = {fuzz_choice(data, size) % size, size};
    uint64_t dumped = 0, mapped = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        Moment written = {10 * i, 10 * i + 10};
        dumped += jitdump_read(dump, file, dumped, ends[i] - dumped, written);
        g_assert_cmpint(fseeko(file, (off_t)mapped, SEEK_SET), ==, 0);
        mapped += perf_map_read(file, ends[i] - mapped, written, map);
        g_assert_cmpuint(MAX(dumped, mapped), <=, ends[i]);
    }
    fclose(file);
    for (uint64_t address = 0xfe0; address < 0x1300; address += 0x20)
        look_up(map, address);
    look_up(map, UINT64_MAX);
    return 0;
}
