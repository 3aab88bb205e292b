/* perfset-replay RECORDING <SCRIPT: plays a script through the digest. */
#include "tests/replay/scene.h"

#include "events/base/each.h"

#include <stdio.h>

typedef struct {
    int order;
    void (*function)(void);
} Ending;

Scene scene;
static GArray *endings;

void scene_add_ending(int order, void (*function)(void))
{
    endings = endings ?: ARRAY_OF(Ending);
    g_array_append_val(endings, ((Ending){order, function}));
}

void *scene_keep(const void *data, size_t size)
{
    void *copy = g_memdup2(data, size);
    g_ptr_array_add(scene.kept, copy);
    return copy;
}

static void begin(void)
{
    Recording *recording = recording_new(machine_new(), plan_new());
    recording->invocation = g_strdupv((char *[]){(char *)"record", NULL});
    recording->target = g_strdup("the command");
    recording->exit_status = 0;
    recording->started_at = 1700000000;
    Run run = run_new(0, 0);
    g_array_append_val(recording->runs, run);
    scene = (Scene){.recording = recording,
                    .batch = {.records = ARRAY_OF(Record),
                              .region_spans = ARRAY_OF(RegionSpan),
                              .devices = ARRAY_OF(DeviceUse),
                              .sampling = {.event = "task-clock",
                                           .frequency = 1000,
                                           .sees_kernel = true,
                                           .sees_faults = true},
                              .last = true},
                    .actors = g_ptr_array_new(),
                    .kept = g_ptr_array_new()};
    g_autoptr(GPtrArray) no_words = g_ptr_array_new();
    machine_describe(&(Line){0, no_words});
}

static int by_order(gconstpointer a, gconstpointer b)
{
    return ((const Ending *)a)->order - ((const Ending *)b)->order;
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const Record *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void follow(G_GNUC_UNUSED RecordSource *source, G_GNUC_UNUSED const Record *record)
{
}

static void keep_source(G_GNUC_UNUSED RecordSource *source)
{
}

static bool play(const char *path, GError **error)
{
    StoreSlot *slot = slot_claim(path, error);
    if (!slot)
        return false;
    RecordSource source = {
        .follow = follow, .page_state = services_page_state, .free = keep_source};
    code_serve(&source);
    memory_serve(&source);
    Batch *batch = &scene.batch;
    g_array_sort(batch->records, by_time);
    batch->now_ns = AT(Run, scene.recording->runs, 0)->elapsed_ns;
    batch->snapshot = snapshot_new(scene.recording, &(SnapshotCursor){0});
    task_amend(AT(TaskRow, batch->snapshot->rows[TABLE_TASK], 0));
    scene.options.cache_line = machine_line_bytes(scene.recording->machine);
    Digest *digest = digest_new(&source, &batch->sampling, &scene.options, slot);
    digest_take(digest, batch);
    bool written = digest_finish(digest, error);
    slot_release(slot);
    return written;
}

int main(int argc, char **argv)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (argc != 2) {
        fputs("usage: perfset-replay RECORDING <SCRIPT\n", stderr);
        return 2;
    }
    if (g_file_get_contents("/dev/stdin", &text, NULL, &error)) {
        begin();
        script_run(text);
        g_array_sort(endings, by_order);
        FOR_EACH (Ending, ending, endings)
            ending->function();
        if (play(argv[1], &error))
            return 0;
    }
    fprintf(stderr, "perfset-replay: %s\n", error->message);
    return 1;
}
