#include "tools/store/store.h"

#include "events/model/each.h"
#include "events/model/idlist.h"
#include "tools/store/schema.h"

#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct Snapshot {
    GArray *rows[TABLE_SAMPLING];
};

struct Store {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *inserts[TABLE_COUNT];
    unsigned written[TABLE_COUNT];
    GArray *shadows[TABLE_COUNT]; /* the rows as last written, of tables whose rows may change */
};

static void add_words(GArray *rows, WordKind kind, char *const *words, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        WordRow row = {kind, g_intern_string(words[i])};
        g_array_append_val(rows, row);
    }
}

static TaskRow task_row(const Recording *recording)
{
    const Machine *machine = recording->machine;
    return (TaskRow){.target = recording->target,
                     .failure = g_intern_string(recording->failure),
                     .host = machine->host,
                     .kernel = machine->kernel,
                     .cpu_name = machine->cpu_name,
                     .cpu_model = recording->plan->cpu_model,
                     .cpus = recording->cpus,
                     .online = machine->online,
                     .allowed = machine->allowed,
                     .target_kind = recording->target_kind,
                     .levels = recording->levels,
                     .end_cause = recording->end_cause,
                     .passes = recording->plan->passes,
                     .cache_line = machine->cache_line,
                     .threads_per_core = machine->threads_per_core,
                     .exit_status = recording->exit_status,
                     .rank = recording->rank,
                     .job_size = recording->job_size,
                     .started_at = recording->started_at};
}

Snapshot *snapshot_new(const Recording *recording, SnapshotCursor *cursor)
{
    Snapshot *snapshot = g_new(Snapshot, 1);
    for (TableId table = 0; table < TABLE_SAMPLING; table++) {
        size_t size = schemas[table].row_size;
        const GArray *source = schema_array(recording, table);
        unsigned first = cursor->rows[table];
        snapshot->rows[table] = g_array_new(FALSE, TRUE, size);
        if (source && source->len > first)
            g_array_append_vals(snapshot->rows[table], source->data + first * size,
                                source->len - first);
        if (source && schemas[table].life == ROWS_GROWING)
            cursor->rows[table] = source->len;
    }

    TaskRow task = task_row(recording);
    g_array_append_val(snapshot->rows[TABLE_TASK], task);
    FOR_EACH_PTR (Reason, reason, recording->plan->reasons)
        g_array_append_val(snapshot->rows[TABLE_REASONS], *reason);
    GArray *words = snapshot->rows[TABLE_WORDS];
    add_words(words, WORD_COMMAND, recording->command,
              recording->command ? g_strv_length(recording->command) : 0);
    add_words(words, WORD_OPTION, recording->invocation,
              recording->invocation ? g_strv_length(recording->invocation) : 0);
    add_words(words, WORD_WARNING, (char **)recording->warnings->pdata, recording->warnings->len);
    return snapshot;
}

void snapshot_cut_short(Snapshot *snapshot, uint64_t elapsed_ns)
{
    AT(TaskRow, snapshot->rows[TABLE_TASK], 0)->end_cause = END_CUT_SHORT;
    AT(Run, snapshot->rows[TABLE_RUNS], snapshot->rows[TABLE_RUNS]->len - 1)->elapsed_ns =
        elapsed_ns;
}

void snapshot_free(Snapshot *snapshot)
{
    for (TableId table = 0; snapshot && table < TABLE_SAMPLING; table++)
        g_array_unref(snapshot->rows[table]);
    g_free(snapshot);
}

static bool refuse(const Store *store, GError **error)
{
    int cause = sqlite3_system_errno(store->db);
    bool plain = sqlite3_errcode(store->db) != SQLITE_IOERR || !cause;
    return fail(error, ERROR_SYSTEM, "cannot write %s: %s", store->path,
                plain ? sqlite3_errmsg(store->db) : strerror(cause));
}

static bool execute(Store *store, const char *sql)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool create_table(Store *store, const Schema *schema)
{
    g_autoptr(GString) sql = g_string_new("");
    g_string_printf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", schema->name);
    for (const Field *field = schema->fields; field->name; field++) {
        const char *type = field->type < FIELD_DOUBLE    ? "INTEGER"
                           : field->type == FIELD_DOUBLE ? "REAL"
                                                         : "TEXT";
        g_string_append_printf(sql, ", %s %s", field->name, type);
        if (field->type == FIELD_REFERENCE)
            g_string_append_printf(sql, " REFERENCES %s", schemas[field->limit].name);
    }
    return execute(store, g_string_append_c(sql, ')')->str);
}

static sqlite3_stmt *insert_for(Store *store, TableId table)
{
    if (store->inserts[table])
        return store->inserts[table];
    g_autoptr(GString) sql = g_string_new("");
    g_string_printf(sql, "INSERT OR REPLACE INTO %s VALUES (?", schemas[table].name);
    for (const Field *field = schemas[table].fields; field->name; field++)
        g_string_append(sql, ", ?");
    sqlite3_prepare_v2(store->db, g_string_append_c(sql, ')')->str, -1, &store->inserts[table],
                       NULL);
    return store->inserts[table];
}

static bool connect_to(Store *store, const char *path)
{
    enum { READER_PATIENCE_MS = 30000 };
    store->path = g_strdup(path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL); /* never a "file:" URI */
    /* Syncing would only guard against a power cut, and would disturb the I/O being measured. */
    return sqlite3_open_v2(absolute, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                           NULL) == SQLITE_OK &&
           sqlite3_busy_timeout(store->db, READER_PATIENCE_MS) == SQLITE_OK &&
           execute(store, "PRAGMA synchronous = OFF");
}

static void disconnect(Store *store)
{
    for (TableId table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(g_steal_pointer(&store->inserts[table]));
    sqlite3_close(g_steal_pointer(&store->db));
    g_free(g_steal_pointer(&store->path));
}

Store *store_create(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    g_autofree char *prologue = g_strdup_printf(
        "PRAGMA page_size = 1024; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
        APPLICATION_ID, FORMAT_VERSION);
    bool ok = connect_to(store, path) && execute(store, prologue);
    for (TableId table = 0; ok && table < TABLE_COUNT; table++)
        ok = create_table(store, &schemas[table]);
    return ok || refuse(store, error) ? g_steal_pointer(&store) : NULL;
}

bool store_move(Store *store, const char *path, GError **error)
{
    if (rename(store->path, path) != 0)
        return fail_errno(error, "cannot write %s", path);
    disconnect(store);
    return connect_to(store, path) || refuse(store, error);
}

void store_close(Store *store)
{
    if (!store)
        return;
    disconnect(store);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        g_clear_pointer(&store->shadows[table], g_array_unref);
    g_free(store);
}

static void bind_field(sqlite3_stmt *insert, int column, FieldType type, const void *at)
{
    const Reason *reason =
        type == FIELD_CAUSE || type == FIELD_REMEDY ? *(const Reason *const *)at : NULL;
    const GArray *list = type == FIELD_IDLIST ? *(GArray *const *)at : NULL;
    if (type == FIELD_INT)
        sqlite3_bind_int(insert, column, *(const int *)at);
    else if (type == FIELD_U64)
        sqlite3_bind_int64(insert, column, *(const int64_t *)at);
    else if (type == FIELD_BOOL)
        sqlite3_bind_int(insert, column, *(const bool *)at);
    else if (type < FIELD_DOUBLE)
        sqlite3_bind_int64(insert, column, *(const unsigned *)at);
    else if (type == FIELD_DOUBLE)
        sqlite3_bind_double(insert, column, *(const double *)at);
    else if (type <= FIELD_NAME)
        sqlite3_bind_text(insert, column, type == FIELD_NAME ? at : *(const char *const *)at, -1,
                          SQLITE_STATIC);
    else if (list)
        sqlite3_bind_text(insert, column, idlist_format(list), -1, g_free);
    else if (reason)
        sqlite3_bind_text(insert, column, type == FIELD_CAUSE ? reason->cause : reason->remedy, -1,
                          SQLITE_STATIC);
    else
        sqlite3_bind_null(insert, column);
}

static bool write_row(Store *store, TableId table, unsigned id, const char *row)
{
    sqlite3_stmt *insert = insert_for(store, table);
    if (!insert)
        return false;
    sqlite3_bind_int64(insert, 1, id);
    int column = 2;
    for (const Field *field = schemas[table].fields; field->name; field++)
        bind_field(insert, column++, field->type, row + field->offset);
    sqlite3_step(insert);
    return sqlite3_reset(insert) == SQLITE_OK;
}

/* Rows from `first` on go after those already written. */
static bool append_rows(Store *store, TableId table, const GArray *rows, unsigned first)
{
    for (unsigned i = first; i < rows->len; i++)
        if (!write_row(store, table, store->written[table]++,
                       rows->data + i * schemas[table].row_size))
            return false;
    return true;
}

static bool update_rows(Store *store, TableId table, GArray *rows)
{
    size_t size = schemas[table].row_size;
    g_autoptr(GArray) before = store->shadows[table];
    store->shadows[table] = g_array_copy(rows);
    for (unsigned i = 0; i < rows->len; i++) {
        bool same = before && i < before->len &&
                    memcmp(before->data + i * size, rows->data + i * size, size) == 0;
        if (!same && !write_row(store, table, i, rows->data + i * size))
            return false;
    }
    return true;
}

static bool write_profile_table(Store *store, Profile *profile, TableId table)
{
    GArray *rows = schema_profile_array(profile, table);
    if (table == TABLE_SAMPLING)
        return write_row(store, table, 0, (const char *)&profile->sampling);
    if (schemas[table].life == ROWS_CHANGING)
        return update_rows(store, table, rows);
    bool streamed = schemas[table].life == ROWS_STREAMED;
    bool ok = append_rows(store, table, rows, streamed ? 0 : store->written[table]);
    if (streamed)
        g_array_set_size(rows, 0);
    return ok;
}

bool store_write(Store *store, const Snapshot *snapshot, Profile *profile, GError **error)
{
    /* The first write shares a transaction with the creation of the tables. */
    bool ok = !sqlite3_get_autocommit(store->db) || execute(store, "BEGIN IMMEDIATE");
    for (TableId table = 0; ok && table < TABLE_SAMPLING; table++)
        ok = schemas[table].life == ROWS_GROWING
                 ? append_rows(store, table, snapshot->rows[table], 0)
                 : update_rows(store, table, snapshot->rows[table]);
    for (TableId table = TABLE_SAMPLING; ok && profile && table < TABLE_COUNT; table++)
        ok = write_profile_table(store, profile, table);
    if (ok && execute(store, "COMMIT"))
        return true;
    refuse(store, error);
    execute(store, "ROLLBACK");
    return false;
}

void store_note_failure(Store *store, const char *failure)
{
    char *update = sqlite3_mprintf("UPDATE task SET failure = %Q", failure);
    execute(store, update);
    sqlite3_free(update);
}

uint64_t store_bytes(const Store *store)
{
    struct stat status;
    return stat(store->path, &status) == 0 ? status.st_size : 0;
}
