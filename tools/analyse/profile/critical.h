/* The critical path, by thread and line. */
#pragma once

#include "tools/report/analysis.h"

#define CriticalRow_COLUMNS(X)                                                                    \
    X(thread, TEXT, COLUMN_NAME, "The thread's name.")                                            \
    X(pid, ID, COLUMN_DETAIL, "Its process.")                                                     \
    X(tid, ID, 0, "Its id.")                                                                      \
    X(function, TEXT, COLUMN_NAME,                                                                \
      "The innermost function of yours on its stack; null if no sample or look tells.")           \
    X(file, TEXT, COLUMN_PATH, "Its source file.")                                                \
    X(line, ID, 0, "The line in it.")                                                             \
    X(service, TEXT, COLUMN_NAME, "The function of the system that the line called.")             \
    X(state, TEXT, 0, "The thread's [state](waits.md#states).")                                   \
    X(resource, TEXT, COLUMN_NAME, "What it waited for, as in `wait_sites`.")                     \
    X(critical_s, SECONDS, COLUMN_TIMED,                                                          \
      "Its time on the path. All rows add up to the time until the program's last thread ended.") \
    X(critical_pct, PERCENT, COLUMN_TIMED | COLUMN_BAR, "The same, as a share of run time.")      \
    X(module, TEXT, COLUMN_DETAIL, "The program or library that has the line.")
DECLARE_ROW(CriticalRow);

extern const TableType critical_path_table;
