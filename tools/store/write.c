#include "tools/store/store.h"

#include "events/base/idlist.h"
#include "tools/store/database.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct Store {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *inserts[TABLE_COUNT];
    unsigned written[TABLE_COUNT];
    bool retracts[TABLE_COUNT];   /* the file has more rows than that */
    GArray *shadows[TABLE_COUNT]; /* the rows as last written, of tables whose rows may change */
};

static bool refuse(const Store *store, GError **error)
{
    return fail(error, ERROR_SYSTEM, "cannot write %s: %s", store->path, database_error(store->db));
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
    return database_execute(store->db, g_string_append_c(sql, ')')->str);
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
    /* Syncing would only guard against a power cut, and would disturb the I/O being measured. */
    return database_connect(path, &store->db) &&
           sqlite3_busy_timeout(store->db, READER_PATIENCE_MS) == SQLITE_OK &&
           database_execute(store->db, "PRAGMA synchronous = OFF");
}

static void disconnect(Store *store)
{
    for (TableId table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(g_steal_pointer(&store->inserts[table]));
    sqlite3_close(g_steal_pointer(&store->db));
    g_free(g_steal_pointer(&store->path));
}

static bool create_tables(Store *store)
{
    bool ok =
        database_execute(store->db, "PRAGMA page_size = 1024") && database_begin_new(store->db);
    for (TableId table = 0; ok && table < TABLE_COUNT; table++)
        ok = create_table(store, &schemas[table]);
    return ok;
}

Store *store_create(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    bool ok = connect_to(store, path) && create_tables(store);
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
    else if (type == FIELD_QUALITY)
        sqlite3_bind_int64(insert, column, quality_swap(*(const unsigned *)at));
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

static bool delete_rows(Store *store, TableId table, unsigned first)
{
    g_autofree char *sql =
        g_strdup_printf("DELETE FROM %s WHERE id >= %u", schemas[table].name, first);
    return database_execute(store->db, sql);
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
    return !before || before->len <= rows->len || delete_rows(store, table, rows->len);
}

static bool write_profile_table(Store *store, Profile *profile, TableId table)
{
    GArray *rows = schema_profile_array(profile, table);
    if (table == TABLE_SAMPLING)
        return write_row(store, table, 0, (const char *)&profile->sampling);
    if (schemas[table].life == ROWS_CHANGING)
        return update_rows(store, table, rows);
    bool streamed = schemas[table].life == ROWS_STREAMED;
    bool ok = (!store->retracts[table] || delete_rows(store, table, store->written[table])) &&
              append_rows(store, table, rows, streamed ? 0 : store->written[table]);
    store->retracts[table] = false;
    if (streamed)
        g_array_set_size(rows, 0);
    return ok;
}

bool store_write(Store *store, const Snapshot *snapshot, Profile *profile, GError **error)
{
    /* The first write shares a transaction with the creation of the tables. */
    bool ok = !sqlite3_get_autocommit(store->db) || database_execute(store->db, "BEGIN IMMEDIATE");
    for (TableId table = 0; ok && table < TABLE_SAMPLING; table++)
        ok = schemas[table].life == ROWS_GROWING
                 ? append_rows(store, table, snapshot->rows[table], 0)
                 : update_rows(store, table, snapshot->rows[table]);
    for (TableId table = TABLE_SAMPLING; ok && profile && table < TABLE_COUNT; table++)
        ok = write_profile_table(store, profile, table);
    if (ok && database_execute(store->db, "COMMIT"))
        return true;
    refuse(store, error);
    database_execute(store->db, "ROLLBACK");
    return false;
}

void store_retract(Store *store, TableId table, unsigned rows)
{
    store->written[table] -= rows;
    store->retracts[table] = true;
}

GBytes *store_image(Recording *recording, const char *name, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup_printf("a copy of %s", name);
    if (sqlite3_open(":memory:", &store->db) != SQLITE_OK || !create_tables(store)) {
        refuse(store, error);
        return NULL;
    }
    g_autoptr(Snapshot) snapshot = snapshot_new(recording, &(SnapshotCursor){0});
    if (!store_write(store, snapshot, recording->profile, error))
        return NULL;
    sqlite3_int64 size = 0;
    void *bytes = sqlite3_serialize(store->db, "main", &size, 0);
    if (!bytes)
        refuse(store, error);
    return bytes ? g_bytes_new_with_free_func(bytes, size, sqlite3_free, bytes) : NULL;
}

void store_note_failure(Store *store, const char *failure)
{
    char *update = sqlite3_mprintf("UPDATE task SET failure = %Q", failure);
    database_execute(store->db, update);
    sqlite3_free(update);
}

uint64_t store_bytes(const Store *store)
{
    struct stat status;
    return stat(store->path, &status) == 0 ? status.st_size : 0;
}
