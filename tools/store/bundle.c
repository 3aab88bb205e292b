#include "tools/store/bundle.h"

#include "events/base/each.h"
#include "events/model/imported.h"
#include "tools/store/database.h"
#include "tools/store/guard.h"

/* SQLite holds 1e9 bytes in a row. */
enum { MAX_PART_MB = 950 };
/* Before it, a file holds its command line as it was typed. */
enum { FIRST_MASKED_VERSION = 3 };

static sqlite3_stmt *prepare(const Bundle *bundle, const char *table, const char *sql)
{
    sqlite3_stmt *query = NULL;
    if (guard_table(bundle->db, table))
        sqlite3_prepare_v2(bundle->db, sql, -1, &query, NULL);
    return query;
}

static const char *text_at(sqlite3_stmt *query, int column)
{
    return g_intern_string((const char *)sqlite3_column_text(query, column) ?: "");
}

static int count_at(sqlite3_stmt *query, int column, int least)
{
    return (int)CLAMP(sqlite3_column_int64(query, column), least, G_MAXINT);
}

static int compare_ranks(gconstpointer left, gconstpointer right)
{
    unsigned a = ((const Part *)left)->rank, b = ((const Part *)right)->rank;
    return (a > b) - (a < b);
}

static bool read_parts(Bundle *bundle)
{
    g_autoptr(sqlite3_stmt) query =
        prepare(bundle, "parts", "SELECT id, rank, job_size, host, file FROM parts ORDER BY id");
    int result = SQLITE_ERROR;
    while (query && (result = sqlite3_step(query)) == SQLITE_ROW) {
        Part part = {sqlite3_column_int64(query, 0), count_at(query, 1, -1), count_at(query, 2, 0),
                     text_at(query, 3), text_at(query, 4)};
        g_array_append_val(bundle->parts, part);
    }
    g_array_sort(bundle->parts, compare_ranks);
    return result == SQLITE_DONE && bundle->parts->len;
}

static bool read_omissions(Bundle *bundle)
{
    g_autoptr(sqlite3_stmt) query =
        prepare(bundle, "omissions", "SELECT rank, cause, file, detail FROM omissions ORDER BY id");
    int result = SQLITE_ERROR;
    while (query && (result = sqlite3_step(query)) == SQLITE_ROW) {
        Omission omission = {count_at(query, 0, -1), count_at(query, 1, 0), text_at(query, 2),
                             text_at(query, 3)};
        if (omission.cause >= OMITTED_CAUSE_COUNT)
            return false;
        g_array_append_val(bundle->omissions, omission);
    }
    return result == SQLITE_DONE;
}

Bundle *bundle_open(const char *path, GError **error)
{
    sqlite3 *db = database_open(path, error);
    if (!db)
        return NULL;
    g_autoptr(Bundle) bundle = g_new(Bundle, 1);
    *bundle = (Bundle){
        database_is_merged(db), ARRAY_OF(Part), ARRAY_OF(Omission), g_intern_string(path), db, {0}};
    if (!bundle->merged) {
        Part whole = {.rank = -1, .host = "", .file = bundle->path};
        g_array_append_val(bundle->parts, whole);
    } else if (!read_parts(bundle) || !read_omissions(bundle)) {
        fail(error, ERROR_INPUT, "%s is damaged: its list of ranks cannot be read", path);
        return NULL;
    }
    return g_steal_pointer(&bundle);
}

void bundle_close(Bundle *bundle)
{
    if (!bundle)
        return;
    sqlite3_close(bundle->db);
    g_array_unref(bundle->parts);
    g_array_unref(bundle->omissions);
    g_free(bundle);
}

/* Through SQLite, so that a journal or a writer cannot leave half a commit in the copy. */
static GBytes *image_of_file(const Bundle *bundle, GError **error)
{
    sqlite3_int64 size = 0;
    sqlite3_serialize(bundle->db, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    if (size > MAX_PART_MB * (sqlite3_int64)1000000) {
        fail(error, ERROR_INPUT, "%s is larger than the %d MB that a rank may have", bundle->path,
             MAX_PART_MB);
        return NULL;
    }
    void *bytes = sqlite3_serialize(bundle->db, "main", &size, 0);
    if (!bytes)
        fail(error, ERROR_SYSTEM, "cannot read %s: %s", bundle->path, database_error(bundle->db));
    return bytes ? g_bytes_new_with_free_func(bytes, size, sqlite3_free, bytes) : NULL;
}

static GBytes *image_of_part(const Bundle *bundle, const Part *part, const char *name,
                             GError **error)
{
    sqlite3_blob *blob = NULL;
    bool found = sqlite3_blob_open(bundle->db, "main", "parts", "recording", part->id, 0, &blob) ==
                 SQLITE_OK;
    int size = sqlite3_blob_bytes(blob);
    g_autofree void *bytes = g_try_malloc(size);
    bool whole = found && bytes && sqlite3_blob_read(blob, bytes, size, 0) == SQLITE_OK;
    sqlite3_blob_close(blob);
    if (!whole)
        fail(error, ERROR_INPUT, "%s is damaged: its bytes cannot be read", name);
    return whole ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

static Recording *read_image(GBytes *image, const char *name, const Interval *focus,
                             int64_t *version, GError **error)
{
    gsize size;
    unsigned char *bytes = (unsigned char *)g_bytes_get_data(image, &size);
    sqlite3 *opened = NULL;
    sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (opened)
        sqlite3_deserialize(opened, "main", bytes, (sqlite3_int64)size, (sqlite3_int64)size,
                            SQLITE_DESERIALIZE_READONLY);
    g_autoptr(sqlite3) db = database_admit(opened, name, error);
    *version = db ? database_version(db) : 0;
    /* An old one is written anew from what is read. */
    const Interval *bounded = focus ?: *version < FIRST_MASKED_VERSION ? NULL : &(Interval){0};
    return db ? database_read(db, name, bounded, error) : NULL;
}

Recording *bundle_load(const Bundle *bundle, const Part *part, GBytes **image, GError **error)
{
    if (!bundle->merged && !image)
        return database_read(bundle->db, bundle->path, &bundle->focus, error);
    g_autofree char *name = bundle->merged ? g_strdup_printf("%s in %s", part->file, bundle->path)
                                           : g_strdup(bundle->path);
    g_autoptr(GBytes) bytes =
        bundle->merged ? image_of_part(bundle, part, name, error) : image_of_file(bundle, error);
    int64_t version = 0;
    g_autoptr(Recording) recording =
        bytes ? read_image(bytes, name, image ? NULL : &bundle->focus, &version, error) : NULL;
    if (recording && experiment_terms(&recording->experiment)) {
        fail(error, ERROR_INPUT, "%s is a comparison, not the recording of a rank", name);
        return NULL;
    }
    if (recording && profile_is_imported(recording->profile)) {
        fail(error, ERROR_INPUT, "%s is from perf.data, which lacks the times that a merge adds up",
             name);
        return NULL;
    }
    if (recording && image)
        *image = version < FIRST_MASKED_VERSION ? store_image(recording, name, error)
                                                : g_steal_pointer(&bytes);
    return image && !*image ? NULL : g_steal_pointer(&recording);
}
