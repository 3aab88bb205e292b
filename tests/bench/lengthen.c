/* lengthen SHORT.pset LONG.pset SECONDS: writes what `record` would have stored, had the run gone
 * on like that. The rows are a real recording's, over and over, through the real compactor. */
#include "events/base/each.h"
#include "tools/digest/compactor.h"

#include <stdio.h>
#include <stdlib.h>

static const TableId timed[] = {TABLE_SPANS, TABLE_SAMPLES, TABLE_TRANSFERS, TABLE_STORMS,
                                TABLE_MEMORY_LOOKS};

/* Each of these rows begins with its time. */
static void append_later(GArray *rows, const GArray *original, uint64_t shift_ns)
{
    size_t size = g_array_get_element_size(rows);
    g_array_append_vals(g_array_set_size(rows, 0), original->data, original->len);
    for (unsigned i = 0; i < rows->len; i++)
        *(uint64_t *)(void *)(rows->data + i * size) += shift_ns;
}

static bool lengthen(Recording *recording, const char *path, double seconds, GError **error)
{
    Profile *profile = recording->profile;
    Run *run = AT(Run, recording->runs, 0);
    uint64_t round_ns = run->elapsed_ns;
    unsigned rounds = (unsigned)(seconds * 1e9 / (double)round_ns) + 1;
    run->elapsed_ns *= rounds;
    run->cpu_ns.number *= rounds;
    FOR_EACH (Thread, thread, recording->threads)
        thread->end_ns += (rounds - 1) * round_ns;
    g_autoptr(GPtrArray) originals = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(timed); i++)
        g_ptr_array_add(originals, g_array_copy(schema_profile_array(profile, timed[i])));

    g_autoptr(Store) store =
        g_file_set_contents(path, "", 0, error) ? store_create(path, error) : NULL;
    Compactor *compactor = compactor_new();
    SnapshotCursor cursor = {0};
    bool ok = store;
    for (unsigned round = 0; ok && round < rounds; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(timed); i++)
            append_later(schema_profile_array(profile, timed[i]), originals->pdata[i],
                         round * round_ns);
        compactor_prepare(compactor, profile, store, (round + 1) * round_ns, round + 1 == rounds);
        g_autoptr(Snapshot) snapshot = snapshot_new(recording, &cursor);
        ok = store_write(store, snapshot, profile, error);
    }
    compactor_free(compactor);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: lengthen SHORT.pset LONG.pset SECONDS\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = store_load(argv[1], &error);
    if (recording && recording->profile && lengthen(recording, argv[2], atof(argv[3]), &error))
        return 0;
    fprintf(stderr, "lengthen: %s\n", error ? error->message : "the recording has no profile");
    return 1;
}
