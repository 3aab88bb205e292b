/* Each thread's life by state. */
#pragma once

#include "tools/report/analysis.h"

#define ThreadRow_COLUMNS(X)                                                                    \
    X(pid, ID, 0, "Its process.")                                                               \
    X(tid, ID, 0, "Its id.")                                                                    \
    X(name, TEXT, COLUMN_NAME, "Its name.")                                                     \
    X(life_s, SECONDS, 0, "The time from its start to its end.")                                \
    X(running_s, SECONDS, 0, "The time on a CPU: USR, SYS and TRP.")                            \
    X(spinning_s, SECONDS, 0,                                                                   \
      "The part of that in which it only [waits in OpenMP](languages.md#openmp).")              \
    X(waiting_s, SECONDS, 0, "The wait for a CPU: LAT.")                                        \
    X(blocked_s, SECONDS, 0, "The wait for locks and in faults: TFL, DFL, KFL and LCK.")        \
    X(sleeping_s, SECONDS, 0, "All other waits: SLP and STP.")                                  \
    X(start_s, SECONDS, COLUMN_DETAIL, "When it started.")                                      \
    X(end_s, SECONDS, COLUMN_DETAIL, "When it ended.")                                          \
    X(switch_s, SECONDS, COLUMN_DETAIL, "The part of SYS inside context switches.")             \
    X(exit_s, SECONDS, COLUMN_DETAIL, "The part of SYS inside its exit.")                       \
    X(active, TRUTH, COLUMN_DETAIL,                                                             \
      "False for an [idle thread](waits.md#idle-servers). Such rows come last, and people get " \
      "them only with `--view`.")
DECLARE_ROW(ThreadRow);

extern const TableType threads_table;
