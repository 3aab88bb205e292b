/* How much of the CPU time a language's runtime takes for itself. */
#pragma once

#include "tools/report/analysis.h"

#define RuntimeRow_COLUMNS(X)                                                                      \
    X(runtime, TEXT, 0, "`jvm`, `node`, `go` or `python`.")                                        \
    X(cpu_pct, PERCENT, 0, "The share of the CPU time with that runtime on the stack.")            \
    X(collector_pct, PERCENT, 0,                                                                   \
      "The share of the CPU time in its garbage collector; null where that cannot be told.")       \
    X(compiler_pct, PERCENT, 0,                                                                    \
      "The share of the CPU time in its compilers; null where it has none, or it cannot be told.") \
    X(named_by, TEXT, COLUMN_PROSE,                                                                \
      "Where the [names of the program's functions](languages.md) came from; null if from "        \
      "nowhere.")
DECLARE_ROW(RuntimeRow);

extern const TableType runtimes_table;
