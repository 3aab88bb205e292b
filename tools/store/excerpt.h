/* A stretch of a run as a recording of its own, which begins at time 0 and holds only the threads,
 * stacks and names that the stretch needs. */
#pragma once

#include "tools/store/snapshot.h"

/* Of a table that the profile streams: drops the rows outside the stretch, and cuts those that
 * reach beyond it. Of the memory looks before it, each thread's last is moved to its start. */
void excerpt_cut(TableId table, GArray *rows, Interval stretch);

/* By table, a mark for each row; NULL for a table whose rows are not chosen one by one. */
typedef struct {
    bool *rows[TABLE_COUNT];
} RowMarks;

/* None is set, but for the first rows, whose meanings are fixed. */
RowMarks marks_new(const Snapshot *snapshot, const Profile *profile);
void marks_clear(RowMarks *marks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowMarks, marks_clear)
/* Marks all that the profile's streamed rows, and the rows that are marked, refer to. */
void marks_spread(RowMarks *marks, const Profile *profile);

/*
 * Both the snapshot, which must be whole, and the profile are of the run so far, but their rows may
 * be in any order, and a thread's row whose tid is 0 is unused. Changes the snapshot, and returns
 * the profile that goes with it.
 */
Profile *excerpt_make(Snapshot *snapshot, const Profile *profile, Interval stretch);
