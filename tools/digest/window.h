/* The latest stretch of a run that may go on for ever. It is held in memory, and written whole. */
#pragma once

#include "tools/store/excerpt.h"
#include "tools/store/slot.h"

typedef struct {
    uint64_t keep_ns; /* 0: the whole run is kept, and there is no window */
    /* Called in the digest's thread, with the name of a copy or with why there is none. */
    void (*on_copy)(const char *path, const GError *error);
} WindowOptions;

typedef struct Window Window;

Window *window_new(const WindowOptions *options, StoreSlot *slot);
void window_free(Window *window);

/* Takes the profile's streamed rows and its devices, which are totals, at the end of an interval.
 */
void window_take(Window *window, Profile *profile, uint64_t now_ns);
/* Whether the file has gone without the latest rows for long enough. */
bool window_is_due(const Window *window, uint64_t now_ns);
/* Replaces the file, and may write a copy beside it. Changes the snapshot. `open_waits` are the
 * spans that are still held back. */
bool window_write(Window *window, Snapshot *snapshot, const Profile *profile,
                  const GArray *open_waits, bool copies, GError **error);
/* After a write: where the window begins, and so what is no longer needed. */
uint64_t window_start(const Window *window);
void window_mark(const Window *window, const Profile *profile, RowMarks *marks);
