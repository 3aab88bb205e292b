#include "tools/store/database.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/model/imported.h"
#include "events/model/naming.h"
#include "events/model/openmp.h"
#include "tools/store/bound.h"
#include "tools/store/guard.h"

typedef struct {
    sqlite3 *db;
    int version;
    unsigned rows[TABLE_COUNT];
    TableId table; /* which is being read */
    GArray *into;
    Bound *bound; /* or NULL */
} Reader;

static bool read_text(sqlite3_value **value, FieldType type, void *at)
{
    const char *text = (const char *)sqlite3_value_text(*value);
    if (type == FIELD_NAME)
        g_strlcpy(at, text ?: "", 16);
    else if (type == FIELD_IDLIST)
        return !text || (*(GArray **)at = idlist_parse(text, NULL));
    else if (type == FIELD_CAUSE && text)
        *(const Reason **)at = reason_new((const char *)sqlite3_value_text(value[1]), "%s", text);
    else if (type < FIELD_NAME)
        *(const char **)at = g_intern_string(text);
    return text || type != FIELD_TEXT;
}

/* The file may come from anyone, so whatever is later used as an index is checked here. */
static bool read_field(const Reader *reader, sqlite3_value **value, const Field *field, char *row)
{
    void *at = row + field->offset;
    if (field->type > FIELD_DOUBLE)
        return read_text(value, field->type, at);
    if (field->type == FIELD_DOUBLE) {
        *(double *)at = sqlite3_value_double(*value);
        return true;
    }
    int64_t number = sqlite3_value_int64(*value);
    if (field->type == FIELD_U64)
        *(int64_t *)at = number;
    else if (field->type == FIELD_BOOL)
        *(bool *)at = number;
    else
        *(unsigned *)at = field->type == FIELD_QUALITY ? quality_swap(number) : number;
    /* A stack's caller is an earlier row of its own table, except that stack 0 names itself. */
    if (field->type == FIELD_REFERENCE)
        return (uint64_t)number <
               MAX(reader->rows[field->limit], field->limit == TABLE_STACKS && field->offset == 0);
    return (field->type != FIELD_ENUM && field->type != FIELD_QUALITY) ||
           (uint64_t)number < field->limit;
}

static bool read_row(Reader *reader, sqlite3_value **values)
{
    const Schema *schema = &schemas[reader->table];
    GArray *rows = reader->into;
    if (sqlite3_value_int64(*values++) != reader->rows[reader->table])
        return false;
    if (reader->bound)
        bound_make_room(reader->bound, reader->table, rows);
    size_t index = rows->len;
    char *row = g_array_set_size(rows, index + 1)->data + index * schema->row_size;
    for (const Field *field = schema->fields; field->name; field++)
        if (!read_field(reader, values++, field, row))
            return false;
    reader->rows[reader->table]++;
    return true;
}

static void step_rows(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    if (!read_row(sqlite3_user_data(context), values))
        sqlite3_result_error_code(context, SQLITE_CORRUPT);
}

/* An aggregate gets the rows without SQLite's machine having to stop for each. */
static bool read_table(Reader *reader, TableId table, GArray *rows)
{
    const Schema *schema = &schemas[table];
    if (schema->since > reader->version)
        return true;
    g_autoptr(GString) sql = g_string_new("SELECT read_rows(id");
    for (const Field *field = schema->fields; field->name; field++)
        g_string_append_printf(sql, ", %s",
                               field->since > reader->version ? field->before : field->name);
    g_string_append_printf(sql, ") FROM %s NOT INDEXED", schema->name);
    reader->table = table;
    reader->into = rows;
    return guard_table(reader->db, schema->name) &&
           sqlite3_create_function(reader->db, "read_rows", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   reader, NULL, step_rows, sqlite3_result_null) == SQLITE_OK &&
           sqlite3_exec(reader->db, sql->str, NULL, NULL, NULL) == SQLITE_OK;
}

static void clear_task(gpointer row)
{
    TaskRow *task = row;
    g_clear_pointer(&task->cpus, g_array_unref);
    g_clear_pointer(&task->online, g_array_unref);
    g_clear_pointer(&task->allowed, g_array_unref);
}

static bool take_list(GArray **list, GArray *read)
{
    if (read) {
        g_array_unref(*list);
        *list = g_array_ref(read);
    }
    return read && read->len;
}

static bool take_task(Recording *recording, const TaskRow *task)
{
    Machine *machine = recording->machine;
    recording->target = g_strdup(task->target);
    recording->target_kind = task->target_kind;
    recording->levels = task->levels;
    recording->started_at = (int64_t)task->started_at;
    recording->exit_status = task->exit_status;
    recording->rank = MAX(task->rank, -1);
    recording->job_size = task->job_size;
    recording->end_cause = task->end_cause;
    recording->failure = g_strdup(task->failure);
    recording->plan->passes = task->passes;
    recording->plan->cpu_model = task->cpu_model;
    recording->plan->simulated = task->simulated;
    machine->host = task->host;
    machine->kernel = task->kernel;
    machine->cpu_name = task->cpu_name;
    machine->cache_line = task->cache_line;
    machine->threads_per_core = task->threads_per_core;
    bool complete = take_list(&recording->cpus, task->cpus);
    complete &= take_list(&machine->online, task->online);
    complete &= take_list(&machine->allowed, task->allowed);
    return complete && task->passes > 0 && task->passes <= G_MAXUINT16;
}

static void take_words(Recording *recording, const GArray *words)
{
    GPtrArray *lists[] = {g_ptr_array_new(), g_ptr_array_new(), recording->warnings};
    FOR_EACH (WordRow, word, words)
        g_ptr_array_add(lists[word->kind], g_strdup(word->text));
    g_ptr_array_add(lists[WORD_COMMAND], NULL);
    g_ptr_array_add(lists[WORD_OPTION], NULL);
    recording->command = (char **)g_ptr_array_free(lists[WORD_COMMAND], FALSE);
    recording->invocation = (char **)g_ptr_array_free(lists[WORD_OPTION], FALSE);
}

static bool take_rows(Recording *recording, TableId table, const GArray *rows)
{
    if (table == TABLE_TASK)
        return rows->len == 1 && take_task(recording, AT(TaskRow, rows, 0));
    if (table == TABLE_WORDS)
        take_words(recording, rows);
    for (unsigned i = 0; table == TABLE_REASONS && i < rows->len; i++)
        g_ptr_array_add(
            recording->plan->reasons,
            (gpointer)reason_new(AT(Reason, rows, i)->remedy, "%s", AT(Reason, rows, i)->cause));
    if (table == TABLE_SAMPLING && rows->len) {
        recording->profile = profile_new();
        recording->profile->sampling = *AT(Sampling, rows, 0);
        return recording->profile->sampling.frequency > 0;
    }
    return true;
}

static bool has_known_streams(const Recording *recording)
{
    const Profile *profile = recording->profile;
    bool imported = profile_is_imported(profile);
    unsigned end = STREAM_COUNTERS + (imported ? profile->events : recording->plan->counters)->len;
    FOR_EACH (Sample, sample, profile->samples)
        if (sample->stream >= end || (imported && sample->stream < STREAM_COUNTERS))
            return false;
    return imported ? !profile->sampling.overflowed && !profile->sampling.attributes_counters
                    : profile->memory_samples->len == 0;
}

static bool is_consistent(const Recording *recording)
{
    const Profile *profile = recording->profile;
    if (!regions_are_consistent(recording->regions, recording->region_readings,
                                profile ? profile->region_spans : NULL))
        return false;
    FOR_EACH (Run, run, recording->runs)
        if (run->cpu_ns.quality != QUALITY_EXACT && !run->cpu_ns.reason)
            return false;
    unsigned interval = 0, last = MAX(recording->intervals->len, 1) - 1;
    FOR_EACH (Reading, reading, recording->readings) {
        if (reading->interval < interval || reading->cpu > IDLIST_MAX_ID ||
            (reading->quality != QUALITY_EXACT && !reading->reason))
            return false;
        /* The whole run's readings lie among those of the last interval. */
        interval = MIN(reading->interval, last);
    }
    if (recording->runs->len == 0 || !profile)
        return recording->runs->len > 0;
    if (!has_known_streams(recording))
        return false;
    FOR_EACH (Span, span, profile->spans)
        if (span->start_ns > G_MAXINT64 / 2 || span->length_ns > G_MAXINT64 / 2 ||
            span->trap_ns > span->length_ns)
            return false;
    FOR_EACH (Cost, cost, profile->costs)
        if (cost->stack == 0)
            return false;
    FOR_EACH (Access, access, profile->accesses)
        if (access->stack == 0)
            return false;
    return profile->stacks->len && profile->waits->len;
}

/* Its other tables refer to its samples. */
static bool is_imported(const Reader *reader)
{
    g_autoptr(sqlite3_stmt) query = NULL;
    return schemas[TABLE_EVENTS].since <= reader->version && guard_table(reader->db, "events") &&
           sqlite3_prepare_v2(reader->db, "SELECT 1 FROM events", -1, &query, NULL) == SQLITE_OK &&
           sqlite3_step(query) == SQLITE_ROW;
}

Recording *database_read(sqlite3 *db, const char *path, const Interval *focus, GError **error)
{
    if (database_is_merged(db)) {
        fail(error, ERROR_INPUT, "%s holds many ranks; this needs the recording of one", path);
        return NULL;
    }
    Reader reader = {.db = db, .version = (int)database_version(db)};
    g_autoptr(Recording) recording = recording_new(machine_new(), plan_new());
    Bound bound = {0};
    for (TableId table = 0; table < (recording->profile ? TABLE_COUNT : TABLE_SAMPLING + 1);
         table++) {
        if (table == TABLE_SAMPLES && focus && !is_imported(&reader))
            reader.bound = bound_init(&bound, &recording->profile->sampling, *focus);
        GArray *own = schema_array(recording, table);
        g_autoptr(GArray) rows =
            own ? g_array_ref(own) : g_array_new(FALSE, TRUE, schemas[table].row_size);
        if (table == TABLE_TASK)
            g_array_set_clear_func(rows, clear_task);
        if (!read_table(&reader, table, rows) || !take_rows(recording, table, rows)) {
            fail(error, ERROR_INPUT, "%s is damaged: its table '%s' cannot be read", path,
                 schemas[table].name);
            return NULL;
        }
    }
    /* An older perfset stored them. */
    recording_mask_secrets(recording);
    if (is_consistent(recording) && experiment_is_consistent(&recording->experiment)) {
        if (recording->profile) {
            profile_join_openmp(recording);
            profile_name_apart(recording->profile);
        }
        if (profile_is_imported(recording->profile))
            profile_choose_event(recording->profile, NULL, NULL);
        return g_steal_pointer(&recording);
    }
    fail(error, ERROR_INPUT, "%s is damaged: its tables contradict each other", path);
    return NULL;
}

Recording *store_load(const char *path, GError **error)
{
    g_autoptr(sqlite3) db = database_open(path, error);
    return db ? database_read(db, path, &(Interval){0}, error) : NULL;
}
