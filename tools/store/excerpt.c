#include "tools/store/excerpt.h"

#include "events/base/each.h"

#include <string.h>

/* A table refers only to those before it, but for the stacks, which also refer to each other. */
static const TableId CHOSEN[] = {TABLE_THREADS, TABLE_MODULES,   TABLE_FUNCTIONS, TABLE_LOCATIONS,
                                 TABLE_STACKS,  TABLE_RESOURCES, TABLE_WAITS};

static bool is_streamed(TableId table)
{
    return schemas[table].life == ROWS_STREAMED;
}

static char *row_at(TableId table, const GArray *rows, unsigned index)
{
    return rows->data + index * schemas[table].row_size;
}

static const Field *field_named(TableId table, const char *name)
{
    for (const Field *field = schemas[table].fields; field->name; field++)
        if (g_str_equal(field->name, name))
            return field;
    return NULL;
}

static uint64_t *time_in(char *row, const Field *field)
{
    return (uint64_t *)(void *)(row + field->offset);
}

static const Field *start_field(TableId table)
{
    return field_named(table, "time_ns") ?: field_named(table, "start_ns");
}

/* Its other times are parts of its length. */
static void shorten(TableId table, char *row, const Field *start, double part)
{
    for (const Field *field = schemas[table].fields; field->name; field++)
        if (field != start && field->type == FIELD_U64 && g_str_has_suffix(field->name, "_ns"))
            *time_in(row, field) = (uint64_t)((double)*time_in(row, field) * part);
}

static void carry_looks(GArray *looks, uint64_t from_ns)
{
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
    for (unsigned i = looks->len; i-- > 0;) {
        MemoryLook *look = AT(MemoryLook, looks, i);
        if (look->time_ns <= from_ns && g_hash_table_add(met, GUINT_TO_POINTER(look->thread)))
            look->time_ns = from_ns;
    }
}

void excerpt_cut(TableId table, GArray *rows, Interval stretch)
{
    const Field *start = start_field(table), *length = field_named(table, "length_ns");
    if (table == TABLE_MEMORY_LOOKS)
        carry_looks(rows, stretch.start_ns);
    unsigned kept = 0;
    for (unsigned i = 0; start && i < rows->len; i++) {
        char *row = row_at(table, rows, i);
        uint64_t begins = *time_in(row, start), whole = length ? *time_in(row, length) : 0;
        uint64_t from = MAX(begins, stretch.start_ns), to = MIN(begins + whole, stretch.end_ns);
        if (whole ? to <= from : to < from)
            continue;
        if (to - from < whole) {
            shorten(table, row, start, (double)(to - from) / (double)whole);
            *time_in(row, start) = from;
            *time_in(row, length) = to - from;
        }
        memmove(row_at(table, rows, kept++), row, schemas[table].row_size);
    }
    g_array_set_size(rows, kept);
}

RowMarks marks_new(const Snapshot *snapshot, const Profile *profile)
{
    RowMarks marks = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(CHOSEN); i++) {
        TableId table = CHOSEN[i];
        unsigned count =
            (schema_profile_array(profile, table) ?: snapshot->rows[TABLE_THREADS])->len;
        unsigned fixed = table == TABLE_THREADS ? 0 : table >= TABLE_RESOURCES ? 2 : 1;
        marks.rows[table] = g_new0(bool, count + 1);
        memset(marks.rows[table], true, MIN(fixed, count));
    }
    return marks;
}

void marks_clear(RowMarks *marks)
{
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_clear_pointer(&marks->rows[table], g_free);
}

static unsigned *reference_in(char *row, const Field *field)
{
    return field->type == FIELD_REFERENCE ? (unsigned *)(void *)(row + field->offset) : NULL;
}

static void mark_references(RowMarks *marks, const Profile *profile, TableId table)
{
    const GArray *rows = schema_profile_array(profile, table);
    for (const Field *field = schemas[table].fields; field->name; field++) {
        bool *targets = field->type == FIELD_REFERENCE ? marks->rows[field->limit] : NULL;
        for (unsigned i = 0; targets && field->limit != table && i < rows->len; i++)
            if (!marks->rows[table] || marks->rows[table][i])
                targets[*reference_in(row_at(table, rows, i), field)] = true;
    }
}

static unsigned caller_of(const Profile *profile, unsigned stack)
{
    return AT(Stack, profile->stacks, stack)->caller;
}

void marks_spread(RowMarks *marks, const Profile *profile)
{
    for (TableId table = TABLE_SAMPLING + 1; table < TABLE_COUNT; table++)
        if (is_streamed(table))
            mark_references(marks, profile, table);
    bool *stacks = marks->rows[TABLE_STACKS];
    for (size_t i = G_N_ELEMENTS(CHOSEN); i-- > 1;) {
        for (unsigned row = 0; CHOSEN[i] == TABLE_STACKS && row < profile->stacks->len; row++)
            for (unsigned up = caller_of(profile, row); stacks[row] && !stacks[up];
                 up = caller_of(profile, up))
                stacks[up] = true;
        mark_references(marks, profile, CHOSEN[i]);
    }
}

typedef struct {
    const Profile *whole;
    Profile *part;
    RowMarks marks;
    unsigned *numbers[TABLE_COUNT]; /* each marked row's new index, + 1 */
} Excerpt;

static void renumber(const Excerpt *excerpt, TableId table, GArray *rows)
{
    for (const Field *field = schemas[table].fields; field->name; field++) {
        const unsigned *numbers =
            field->type == FIELD_REFERENCE ? excerpt->numbers[field->limit] : NULL;
        for (unsigned i = 0; numbers && i < rows->len; i++) {
            unsigned *reference = reference_in(row_at(table, rows, i), field);
            *reference = MAX(numbers[*reference], 1) - 1;
        }
    }
}

/* A stack must come after its caller. */
static void copy_marked(Excerpt *excerpt, TableId table)
{
    const GArray *from = schema_profile_array(excerpt->whole, table);
    GArray *to = schema_profile_array(excerpt->part, table);
    unsigned *numbers = excerpt->numbers[table] = g_new0(unsigned, from->len);
    g_autoptr(GArray) pending = ARRAY_OF(unsigned);
    for (unsigned i = 0; i < from->len; i++) {
        for (unsigned row = i; excerpt->marks.rows[table][row] && !numbers[row];) {
            g_array_append_val(pending, row);
            if (table != TABLE_STACKS || row == 0)
                break;
            row = caller_of(excerpt->whole, row);
        }
        for (; pending->len; g_array_set_size(pending, pending->len - 1)) {
            unsigned row = *AT(unsigned, pending, pending->len - 1);
            numbers[row] = g_array_append_vals(to, row_at(table, from, row), 1)->len;
        }
    }
    renumber(excerpt, table, to);
}

static uint64_t time_within(Interval stretch, uint64_t time_ns)
{
    return CLAMP(time_ns, stretch.start_ns, stretch.end_ns) - stretch.start_ns;
}

typedef struct {
    Thread thread;
    unsigned row;
    bool is_first; /* of its process */
} Birth;

static int compare_births(gconstpointer left, gconstpointer right)
{
    const Birth *a = left, *b = right;
    return (a->thread.start_ns > b->thread.start_ns) - (a->thread.start_ns < b->thread.start_ns)
               ?: b->is_first - a->is_first;
}

static bool lives_in(const Thread *thread, Interval stretch)
{
    return thread->tid && thread->start_ns <= stretch.end_ns &&
           (!thread->ended || thread->end_ns >= stretch.start_ns);
}

/* A process keeps its first thread for as long as it has any. */
static void choose_threads(Excerpt *excerpt, Snapshot *snapshot, Interval stretch)
{
    GArray *threads = snapshot->rows[TABLE_THREADS];
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) chosen = ARRAY_OF(Birth);
    g_autofree bool *is_first = g_new0(bool, threads->len + 1);
    FOR_EACH (ProcessInfo, process, snapshot->rows[TABLE_PROCESSES])
        is_first[process->thread] = true;
    FOR_EACH (Thread, thread, threads)
        if (lives_in(thread, stretch))
            g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        if (lives_in(thread, stretch) ||
            (is_first[i] && g_hash_table_contains(pids, GINT_TO_POINTER(thread->pid))))
            g_array_append_val(chosen, ((Birth){*thread, i, is_first[i]}));
    }
    g_array_sort(chosen, compare_births);
    excerpt->numbers[TABLE_THREADS] = g_new0(unsigned, threads->len + 1);
    g_array_set_size(threads, 0);
    FOR_EACH (Birth, birth, chosen) {
        Thread thread = birth->thread;
        thread.blind_ns = thread.start_ns < stretch.start_ns ? 1 : thread.blind_ns;
        thread.ended &= thread.end_ns <= stretch.end_ns;
        thread.start_ns = time_within(stretch, thread.start_ns);
        thread.end_ns = time_within(stretch, thread.ended ? thread.end_ns : stretch.end_ns);
        excerpt->numbers[TABLE_THREADS][birth->row] = g_array_append_val(threads, thread)->len;
    }
}

static int compare_first_threads(gconstpointer left, gconstpointer right)
{
    const ProcessInfo *a = left, *b = right;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static void choose_processes(const Excerpt *excerpt, GArray *processes, Interval stretch)
{
    const unsigned *numbers = excerpt->numbers[TABLE_THREADS];
    unsigned kept = 0;
    FOR_EACH (ProcessInfo, process, processes) {
        if (!numbers[process->thread])
            continue;
        process->thread = numbers[process->thread] - 1;
        process->parent_thread =
            process->parent_thread < 0 ? -1 : (int)numbers[process->parent_thread] - 1;
        process->peak_seen_ns = time_within(stretch, process->peak_seen_ns);
        *AT(ProcessInfo, processes, kept++) = *process;
    }
    g_array_sort(g_array_set_size(processes, kept), compare_first_threads);
}

/* What was counted over the whole run says nothing of a part of it. */
static void choose_counts(Snapshot *snapshot, Interval stretch)
{
    GArray *intervals = snapshot->rows[TABLE_INTERVALS], *readings = snapshot->rows[TABLE_READINGS];
    unsigned first = 0, end = intervals->len + (stretch.start_ns == 0), kept = 0;
    while (first < intervals->len && AT(Interval, intervals, first)->start_ns < stretch.start_ns)
        first++;
    FOR_EACH (Reading, reading, readings) {
        if (reading->interval < first || reading->interval >= end)
            continue;
        reading->interval -= first;
        *AT(Reading, readings, kept++) = *reading;
    }
    g_array_set_size(readings, kept);
    g_array_remove_range(intervals, 0, first);
    FOR_EACH (Interval, interval, intervals)
        *interval = (Interval){time_within(stretch, interval->start_ns),
                               time_within(stretch, interval->end_ns)};
    Run *run = AT(Run, snapshot->rows[TABLE_RUNS], 0);
    run->elapsed_ns = stretch.end_ns - stretch.start_ns;
    if (stretch.start_ns == 0)
        return;
    run->cpu_ns = value_unavailable(reason_new(NULL, "only the end of the run was kept"));
    g_array_set_size(snapshot->rows[TABLE_REGION_TOTALS], 0);
    g_array_set_size(snapshot->rows[TABLE_REGION_READINGS], 0);
}

static void drop_strays(const Excerpt *excerpt, TableId table, GArray *rows)
{
    const Field *thread = field_named(table, "thread");
    unsigned kept = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        char *row = row_at(table, rows, i);
        if (!thread || excerpt->numbers[TABLE_THREADS][*reference_in(row, thread)])
            memmove(row_at(table, rows, kept++), row, schemas[table].row_size);
    }
    g_array_set_size(rows, kept);
}

static void copy_streamed(const Excerpt *excerpt, TableId table, Interval stretch)
{
    const GArray *whole = schema_profile_array(excerpt->whole, table);
    GArray *rows = schema_profile_array(excerpt->part, table);
    g_array_append_vals(rows, whole->data, whole->len);
    if (!is_streamed(table))
        return;
    excerpt_cut(table, rows, stretch);
    drop_strays(excerpt, table, rows);
    const Field *start = start_field(table);
    for (unsigned i = 0; i < rows->len; i++)
        *time_in(row_at(table, rows, i), start) -= stretch.start_ns;
    for (unsigned i = 0; table == TABLE_SPANS && i < rows->len; i++) {
        Waker *waker = &AT(Span, rows, i)->waker;
        if (waker->basis >= WAKER_GUESSED && !excerpt->numbers[TABLE_THREADS][waker->thread])
            *waker = (Waker){0};
    }
    renumber(excerpt, table, rows);
}

Profile *excerpt_make(Snapshot *snapshot, const Profile *profile, Interval stretch)
{
    Excerpt excerpt = {profile, profile_new(), .marks = marks_new(snapshot, profile)};
    excerpt.part->sampling = profile->sampling;
    marks_spread(&excerpt.marks, profile);
    choose_threads(&excerpt, snapshot, stretch);
    choose_processes(&excerpt, snapshot->rows[TABLE_PROCESSES], stretch);
    choose_counts(snapshot, stretch);
    for (size_t i = 1; i < G_N_ELEMENTS(CHOSEN); i++)
        copy_marked(&excerpt, CHOSEN[i]);
    for (TableId table = TABLE_SAMPLING + 1; table < TABLE_COUNT; table++)
        if (!excerpt.numbers[table])
            copy_streamed(&excerpt, table, stretch);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_free(excerpt.numbers[table]);
    marks_clear(&excerpt.marks);
    return excerpt.part;
}
