#include "tools/digest/window.h"

#include "events/base/each.h"
#include "events/base/quoting.h"
#include "events/kernel/clock.h"
#include "events/kernel/storage.h"

#include <string.h>
#include <unistd.h>

/* A write comes every tenth of the window, within these bounds, and takes 2% of a CPU at most. */
enum { LEAST_GAP_NS = 450000000, MOST_GAP_S = 5, WRITE_SHARE = 50 };

/* What has only a total for the run so far. */
typedef struct {
    uint64_t time_ns;
    Sampling sampling;
    GArray *devices;
} Totals;

struct Window {
    WindowOptions options;
    StoreSlot *slot;
    Profile *rows; /* only its streamed tables are used */
    GArray *totals;
    uint64_t start_ns, next_write_ns;
};

static void clear_totals(gpointer totals)
{
    g_array_unref(((Totals *)totals)->devices);
}

Window *window_new(const WindowOptions *options, StoreSlot *slot)
{
    Window window = {*options, slot, profile_new(), .totals = ARRAY_OF(Totals)};
    g_array_set_clear_func(window.totals, clear_totals);
    return g_memdup2(&window, sizeof window);
}

void window_free(Window *window)
{
    profile_free(window->rows);
    g_array_unref(window->totals);
    g_free(window);
}

/* The next table that is streamed, or 0 after the last. */
static TableId streamed_after(TableId table)
{
    while (++table < TABLE_COUNT)
        if (schemas[table].life == ROWS_STREAMED)
            return table;
    return 0;
}

void window_take(Window *window, Profile *profile, uint64_t now_ns)
{
    for (TableId table = 0; (table = streamed_after(table));) {
        GArray *fresh = schema_profile_array(profile, table);
        g_array_append_vals(schema_profile_array(window->rows, table), fresh->data, fresh->len);
        g_array_set_size(fresh, 0);
    }
    Totals totals = {now_ns, profile->sampling, g_array_copy(profile->devices)};
    g_array_append_val(window->totals, totals);
    g_array_set_size(profile->devices, 0);
}

bool window_is_due(const Window *window, uint64_t now_ns)
{
    return now_ns >= window->next_write_ns;
}

/* The window's rows with the profile's names. It borrows them all. */
static Profile joined(const Window *window, const Profile *profile)
{
    Profile both = *profile;
    for (TableId table = 0; (table = streamed_after(table));)
        G_STRUCT_MEMBER(GArray *, &both, schemas[table].array) =
            schema_profile_array(window->rows, table);
    return both;
}

/* Whole intervals, so that the counts are of the same time as the samples. */
static Interval stretch_of(const Window *window, const Snapshot *snapshot)
{
    const GArray *intervals = snapshot->rows[TABLE_INTERVALS];
    if (!intervals->len)
        return (Interval){0, AT(Run, snapshot->rows[TABLE_RUNS], 0)->elapsed_ns};
    Interval stretch = {AT(Interval, intervals, 0)->start_ns,
                        AT(Interval, intervals, intervals->len - 1)->end_ns};
    FOR_EACH (Interval, interval, intervals)
        if (interval->start_ns + window->options.keep_ns <= stretch.end_ns)
            stretch.start_ns = interval->start_ns;
    return stretch;
}

static void forget_before(Window *window, const GArray *threads, uint64_t start_ns)
{
    GArray *looks = window->rows->memory_looks;
    unsigned kept = 0, old = 0;
    FOR_EACH (MemoryLook, look, looks) {
        const Thread *thread = AT(Thread, threads, look->thread);
        if (look->time_ns >= thread->start_ns && (!thread->ended || thread->end_ns >= start_ns))
            *AT(MemoryLook, looks, kept++) = *look;
    }
    g_array_set_size(looks, kept);
    for (TableId table = 0; (table = streamed_after(table));)
        excerpt_cut(table, schema_profile_array(window->rows, table),
                    (Interval){start_ns, G_MAXINT64});
    while (old + 1 < window->totals->len && AT(Totals, window->totals, old)->time_ns < start_ns)
        old++;
    g_array_remove_range(window->totals, 0, old);
    window->start_ns = start_ns;
}

static void subtract_devices(GArray *devices, const GArray *before)
{
    for (unsigned i = devices->len; i-- > 0;) {
        DeviceUse *use = AT(DeviceUse, devices, i);
        FOR_EACH (DeviceUse, then, before)
            if (then->name == use->name)
                *use = device_use_since(use, then);
        if (!use->reads && !use->writes)
            g_array_remove_index(devices, i);
    }
}

static void subtract_overhead(Overhead *overhead, const Overhead *before)
{
    overhead->elapsed_ns -= before->elapsed_ns;
    overhead->own_ns -= before->own_ns;
    overhead->samples -= before->samples;
    overhead->switches -= before->switches;
    overhead->untraced_switches -= MIN(before->untraced_switches, overhead->untraced_switches);
    overhead->faults -= before->faults;
}

static void add_totals(const Window *window, Profile *part)
{
    const Totals *then = AT(Totals, window->totals, 0), *now = then + window->totals->len - 1;
    g_array_append_vals(part->devices, now->devices->data, now->devices->len);
    if (!window->start_ns)
        return;
    subtract_devices(part->devices, then->devices);
    Sampling *sampling = &part->sampling;
    /* With `overflowed`, 0 stands for a number that is not known. */
    bool knows_lost = sampling->lost && (then->sampling.lost || !then->sampling.overflowed);
    sampling->lost = knows_lost ? sampling->lost - MIN(then->sampling.lost, sampling->lost) : 0;
    sampling->overflowed &= !knows_lost || sampling->lost > 0;
    sampling->throttles -= then->sampling.throttles;
    subtract_overhead(&sampling->overhead, &then->sampling.overhead);
    sampling->quota_throttled_ns -=
        MIN(then->sampling.quota_throttled_ns, sampling->quota_throttled_ns);
}

/* What began before the window is like a process that perfset attached to. Returns the
 * text that the snapshot now borrows. */
static char *describe_part(Snapshot *snapshot, Interval stretch)
{
    TaskRow *task = AT(TaskRow, snapshot->rows[TABLE_TASK], 0);
    task->started_at += stretch.start_ns / 1000000000;
    char *warning =
        g_strdup_printf("--keep has dropped the first %.1f s of the run; times count from there",
                        (double)stretch.start_ns / 1e9);
    g_array_append_val(snapshot->rows[TABLE_WORDS], ((WordRow){WORD_WARNING, warning}));
    if (task->target_kind != TARGET_COMMAND)
        return warning;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    FOR_EACH (WordRow, word, snapshot->rows[TABLE_WORDS])
        if (word->kind == WORD_COMMAND)
            g_ptr_array_add(words, (gpointer)word->text);
    g_ptr_array_add(words, NULL);
    g_autofree char *command = command_text((char **)words->pdata);
    task->target = g_intern_string(command);
    task->target_kind = TARGET_PIDS;
    return warning;
}

/* PATH.DATE-TIME.pset, with a number if that is taken. */
static char *name_of_copy(const char *path)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    int stem = (int)(strlen(path) - strlen(".pset"));
    char *name = g_strdup_printf("%.*s.%s.pset", stem, path, stamp);
    for (unsigned number = 2; access(name, F_OK) == 0; number++) {
        g_free(name);
        name = g_strdup_printf("%.*s.%s-%u.pset", stem, path, stamp, number);
    }
    return name;
}

static bool write_into(StoreSlot *slot, const Snapshot *snapshot, Profile *part, GError **error)
{
    g_autoptr(Store) store = slot_fill(slot, snapshot, part, error);
    return store != NULL;
}

/* A copy that fails is no reason to stop recording. */
static void write_copy(const Window *window, Snapshot *snapshot, const Profile *part)
{
    TaskRow *task = AT(TaskRow, snapshot->rows[TABLE_TASK], 0);
    unsigned cause = task->end_cause;
    task->end_cause = cause == END_CUT_SHORT ? END_SIGNAL : cause;
    Profile copy = *part; /* a write empties the streamed tables */
    for (TableId table = 0; (table = streamed_after(table));)
        G_STRUCT_MEMBER(GArray *, &copy, schemas[table].array) =
            g_array_copy(schema_profile_array(part, table));
    g_autoptr(GError) error = NULL;
    g_autofree char *name = name_of_copy(window->slot->path);
    /* The name is not claimed first, or a kill could leave an empty file under it. */
    StoreSlot slot = {.path = name, .lock = -1, .replaced = true};
    if (write_into(&slot, snapshot, &copy, &error))
        close(slot.lock);
    window->options.on_copy(name, error);
    for (TableId table = 0; (table = streamed_after(table));)
        g_array_unref(schema_profile_array(&copy, table));
    task->end_cause = cause;
}

bool window_write(Window *window, Snapshot *snapshot, const Profile *profile,
                  const GArray *open_waits, bool copies, GError **error)
{
    uint64_t cpu_ns = own_cpu_ns();
    Interval stretch = stretch_of(window, snapshot);
    forget_before(window, snapshot->rows[TABLE_THREADS], stretch.start_ns);
    Profile whole = joined(window, profile);
    unsigned closed = whole.spans->len;
    g_array_append_vals(whole.spans, open_waits->data, open_waits->len);
    Profile *part = excerpt_make(snapshot, &whole, stretch);
    g_array_set_size(whole.spans, closed);
    add_totals(window, part);
    char *warning = stretch.start_ns ? describe_part(snapshot, stretch) : NULL;
    if (copies)
        write_copy(window, snapshot, part);
    bool ok = write_into(window->slot, snapshot, part, error);
    profile_free(part);
    g_free(warning);
    uint64_t gap_ns =
        CLAMP(window->options.keep_ns / 11, LEAST_GAP_NS, MOST_GAP_S * (uint64_t)1000000000);
    window->next_write_ns = stretch.end_ns + MAX(gap_ns, WRITE_SHARE * (own_cpu_ns() - cpu_ns));
    return ok;
}

uint64_t window_start(const Window *window)
{
    return window->start_ns;
}

void window_mark(const Window *window, const Profile *profile, RowMarks *marks)
{
    Profile whole = joined(window, profile);
    marks_spread(marks, &whole);
}
