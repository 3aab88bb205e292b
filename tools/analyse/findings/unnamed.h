/* Where names or source lines are missing, why, and how to get them. */
#pragma once

#include "tools/report/analysis.h"

#define UnnamedRow_COLUMNS(X)                                                                 \
    X(module, TEXT, COLUMN_NAME, "The program or library; `[jit]` for generated code.")       \
    X(nameless_pct, PERCENT, 0, "The share of the CPU time in its code that has no name.")    \
    X(lineless_pct, PERCENT, 0, "The share in its code that has a name, but no source line.") \
    X(reason, TEXT, COLUMN_PROSE, "Why; null if that is not known.")                          \
    X(remedy, TEXT, COLUMN_PROSE, "What to install or pass.")                                 \
    X(path, TEXT, COLUMN_DETAIL, "Its file.")
DECLARE_ROW(UnnamedRow);

extern const TableType unnamed_table;
