/* Whom each wait was for, and what that thread was doing meanwhile. */
#pragma once

#include "tools/report/analysis.h"

#define BlockerRow_COLUMNS(X)                                                                    \
    X(function, TEXT, COLUMN_NAME, "The innermost function of yours that waited.")               \
    X(file, TEXT, COLUMN_PATH, "Its source file.")                                               \
    X(line, ID, 0, "The line that waited.")                                                      \
    X(resource, TEXT, COLUMN_NAME, "What it waited for, as in `wait_sites`.")                    \
    X(holder, TEXT, COLUMN_NAME,                                                                 \
      "The thread that held the lock or ended the wait: its name, or its outermost function if " \
      "the waiter has the same name.")                                                           \
    X(holder_tid, ID, 0, "Its id.")                                                              \
    X(holder_function, TEXT, COLUMN_NAME,                                                        \
      "The innermost function of yours that it was in meanwhile; null if no sample or look "     \
      "tells.")                                                                                  \
    X(holder_file, TEXT, COLUMN_PATH, "That function's source file.")                            \
    X(holder_line, ID, 0, "The line in it.")                                                     \
    X(holder_state, TEXT, 0, "The holder's [state](waits.md#states) meanwhile.")                 \
    X(wait_s, SECONDS, COLUMN_TIMED, "The wait time, summed over threads.")                      \
    X(quality, TEXT, 0,                                                                          \
      "`exact` if the holder is [known](waits.md#how-the-holder-is-known) for nine tenths of "   \
      "that time, `unavailable` if there is none, and else `estimated`. Its function and line "  \
      "are always sampled.")                                                                     \
    X(basis, TEXT, COLUMN_DETAIL,                                                                \
      "What mostly tells the holder: the `kernel`, a `look`, or `timing`.")                      \
    X(known_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED,                                            \
      "The part of `wait_s` for which the holder is no guess.")                                  \
    X(active, TRUTH, COLUMN_DETAIL, "False if the waiter is [idle](waits.md#idle-servers).")     \
    X(kind, TEXT, COLUMN_DETAIL, "The kind of resource.")                                        \
    X(holder_pid, ID, COLUMN_DETAIL, "The holder's process.")                                    \
    X(same_process, TRUTH, COLUMN_DETAIL, "Whether that is the waiter's too.")                   \
    X(holder_service, TEXT, COLUMN_DETAIL,                                                       \
      "The function of the system that the holder's line called.")                               \
    X(holder_resource, TEXT, COLUMN_DETAIL, "What the holder was itself waiting for.")           \
    X(holder_kind, TEXT, COLUMN_DETAIL, "The kind of that.")
DECLARE_ROW(BlockerRow);

extern const TableType blockers_table;
