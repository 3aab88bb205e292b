/* Recordings on disk: one SQLite file. */
#pragma once

#include "events/base/error.h"
#include "tools/store/snapshot.h"

/* Fails with a plain message if the file is no recording, a newer one or a damaged one. */
Recording *store_load(const char *path, GError **error);

typedef struct Store Store;

/* Makes a recording of the empty file at `path`. A store is for one thread at a time. */
Store *store_create(const char *path, GError **error);
/* Renames the file, between writes. */
bool store_move(Store *store, const char *path, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/*
 * Writes what is new or changed, all or nothing, and empties the profile's streamed tables.
 * `profile` may be NULL. After a failure the file stays as the last call left it.
 */
bool store_write(Store *store, const Snapshot *snapshot, Profile *profile, GError **error);
/* Has the next write take back the last rows that were written to a streamed table. */
void store_retract(Store *store, TableId table, unsigned rows);
/* The bytes of a whole file of today's version. Empties the streamed tables, as a write does. */
GBytes *store_image(Recording *recording, const char *name, GError **error);
/* Tries to note why the recording ends here. */
void store_note_failure(Store *store, const char *failure);
uint64_t store_bytes(const Store *store);
