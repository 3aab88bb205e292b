/* A perf.data file, through the parser, the digest, the analyses and the renderers. An input is a
 * whole file, so `perfset report` repeats a failure. */
#include "tests/fuzz/harness.h"

#include "tools/analyse/analyses.h"
#include "tools/experiment/stored.h"
#include "tools/source/perfdata/import.h"

static void compare_with_itself(const Recording *imported, unsigned choice)
{
    g_autoptr(Recording) recording = fuzz_recording();
    experiment_begin(&recording->experiment, EXPERIMENT_COMPARISON, 1);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    g_assert_true(experiment_adopt_recording(recording, imported, "x.pset", "A", named, NULL));
    g_assert_true(experiment_adopt_recording(recording, imported, "x.pset", "B", named, NULL));
    g_autoptr(Report) report = analyse_recording(recording, NULL);
    fuzz_render(report, choice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { WAYS = 4 };
    unsigned choice = fuzz_choice(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = perfdata_import(fuzz_file("fuzzed.data", data, size), &error);
    g_assert_true(!recording != !error);
    /* The rest only parse, which is many times as fast. */
    if (recording && fuzz_takes(0, WAYS, choice)) {
        g_autoptr(View) view =
            view_new(recording, &(ViewOptions){.block_bytes = DEFAULT_BLOCK_BYTES}, NULL);
        g_autoptr(Report) report = analyse_recording(recording, view);
        fuzz_render(report, choice / WAYS);
    }
    if (recording && fuzz_takes(1, WAYS, choice))
        compare_with_itself(recording, choice / WAYS);
    return 0;
}
