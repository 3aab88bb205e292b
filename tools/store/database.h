/* For this folder: reading a recording from an SQLite connection. `path` names it in messages. */
#pragma once

#include "tools/store/store.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

sqlite3 *database_open(const char *path, GError **error);
/* Takes a connection, or NULL. Gives it back, safe to query, if it has a version that we read. */
sqlite3 *database_admit(sqlite3 *opened, const char *path, GError **error);
bool database_is_merged(sqlite3 *db);
Recording *database_read(sqlite3 *db, const char *path, GError **error);
