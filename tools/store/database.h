/* For this folder: connections to SQLite. `path` names the file in messages. */
#pragma once

#include "tools/store/store.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* To a file that exists. `*db` is set even on failure, and then says why. */
bool database_connect(const char *path, sqlite3 **db);
bool database_execute(sqlite3 *db, const char *sql);
/* Why the last call failed: in the system's words if the system refused, as SQLite's are vague. */
const char *database_error(sqlite3 *db);
/* Opens a transaction that makes an empty database a recording of today's version. */
bool database_begin_new(sqlite3 *db);

/* For reading. */
sqlite3 *database_open(const char *path, GError **error);
/* Takes a connection, or NULL. Gives it back, safe to query, if it has a version that we read. */
sqlite3 *database_admit(sqlite3 *opened, const char *path, GError **error);
int64_t database_version(sqlite3 *db);
bool database_is_merged(sqlite3 *db);
/* However long the run, what is read is bounded: past a limit, rows are made fewer, and those in
 * `focus` last. With a NULL `focus`, every row stays as it is. */
Recording *database_read(sqlite3 *db, const char *path, const Interval *focus, GError **error);
