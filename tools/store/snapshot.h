/* The rows of a recording but for its profile's, copied so that another thread can write them. */
#pragma once

#include "tools/store/schema.h"

typedef struct {
    GArray *rows[TABLE_SAMPLING];
} Snapshot;

typedef struct {
    unsigned rows[TABLE_SAMPLING];
} SnapshotCursor;

/* The rows of growing tables are those from `*cursor` on; it is moved to their end. */
Snapshot *snapshot_new(const Recording *recording, SnapshotCursor *cursor);
/* As if the run ended now, with nobody to say so. */
void snapshot_cut_short(Snapshot *snapshot, uint64_t elapsed_ns);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
