/* The tree of processes, with each one's time and memory. */
#pragma once

#include "tools/report/analysis.h"

#define ProcessRow_COLUMNS(X)                                                                      \
    X(name, TEXT, COLUMN_NAME | COLUMN_TREE,                                                       \
      "Its program, with the source file or script that its command names, or the title that it "  \
      "gave itself.")                                                                              \
    X(pid, ID, 0, "Its id.")                                                                       \
    X(ppid, ID, COLUMN_DETAIL, "Its parent's.")                                                    \
    X(start_s, SECONDS, 0, "When it started.")                                                     \
    X(life_s, SECONDS, 0, "The time from then to the end of its last thread.")                     \
    X(cpu_s, SECONDS, COLUMN_TIMED, "The CPU time of its own threads.")                            \
    X(tree_cpu_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED, "The same with that of its descendants.") \
    X(peak_memory, BYTES, 0,                                                                       \
      "The most that it had resident since its last `exec`; null if it was too brief to tell.")    \
    X(peak_quality, TEXT, COLUMN_DETAIL,                                                           \
      "`exact`, or `estimated` if it may have grown after the last look at it.")                   \
    X(critical_s, SECONDS, COLUMN_TIMED, "The time of its own threads on the critical path.")      \
    X(threads, COUNT, COLUMN_DETAIL, "How many threads it had.")                                   \
    X(command, TEXT, COLUMN_NAME,                                                                  \
      "Its command line, without secrets; its name in brackets if it ended before that was read.") \
    X(source, TEXT, COLUMN_DETAIL, "The source file or script in its command line.")               \
    X(depth, COUNT, COLUMN_DETAIL, "Its number of ancestors in the table.")
DECLARE_ROW(ProcessRow);

extern const TableType processes_table;
