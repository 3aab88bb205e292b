/* OpenMP's parallel loops: work and waiting, in all and by thread. */
#pragma once

#include "tools/report/analysis.h"

#define LoopRow_COLUMNS(X)                                                                         \
    X(function, TEXT, COLUMN_NAME, "The function that has the directive.")                         \
    X(file, TEXT, COLUMN_PATH, "Its source file.")                                                 \
    X(line, ID, 0, "The line of `omp parallel`.")                                                  \
    X(pid, ID, COLUMN_DETAIL, "The process.")                                                      \
    X(tid, ID, COLUMN_DETAIL, "The thread that starts it.")                                        \
    X(threads, COUNT, 0, "How many threads it has, on average.")                                   \
    X(wall_s, SECONDS, COLUMN_TIMED, "The time from its start to its end, over all its runs.")     \
    X(work_s, SECONDS, COLUMN_TIMED,                                                               \
      "The time in its body. This and the next four are summed "                                   \
      "over threads.")                                                                             \
    X(barrier_s, SECONDS, COLUMN_TIMED, "The wait at its barriers, asleep or spinning.")           \
    X(lock_s, SECONDS, COLUMN_TIMED, "The wait for `critical`, `ordered` and OpenMP's locks.")     \
    X(runtime_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED,                                            \
      "The time that the runtime takes to start it, and to hand out work.")                        \
    X(queued_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED, "The wait for a CPU, with work to do.")     \
    X(imbalance_pct, PERCENT, COLUMN_TIMED,                                                        \
      "The share of `wall_s` that spreading the work evenly would save. Waiting that a shortage "  \
      "of CPUs explains is left out.")                                                             \
    X(uneven_pct, PERCENT, COLUMN_DETAIL | COLUMN_TIMED,                                           \
      "The part of that which the threads' totals show. In the rest, they take turns to be last.") \
    X(waits_long, TRUTH, COLUMN_DETAIL,                                                            \
      "Whether most of `barrier_s` is asleep, or in waits of several samples.")                    \
    X(barrier_line, ID, COLUMN_DETAIL,                                                             \
      "The line of a barrier inside the region, as that of an `omp for`, which has half of "       \
      "`barrier_s` or more.")
DECLARE_ROW(LoopRow);

#define LoopThreadRow_COLUMNS(X)                                          \
    X(function, TEXT, COLUMN_NAME, "As in `parallel_loops`.")             \
    X(file, TEXT, COLUMN_PATH, "Its source file.")                        \
    X(line, ID, 0, "The line of `omp parallel`.")                         \
    X(tid, ID, 0, "The thread.")                                          \
    X(leader_tid, ID, COLUMN_DETAIL, "The thread that starts the loop.")  \
    X(work_s, SECONDS, COLUMN_TIMED, "Its time in the body.")             \
    X(barrier_s, SECONDS, COLUMN_TIMED, "Its wait at barriers.")          \
    X(lock_s, SECONDS, COLUMN_TIMED, "Its wait for locks.")               \
    X(runtime_s, SECONDS, COLUMN_TIMED, "Its other time in the runtime.") \
    X(queued_s, SECONDS, COLUMN_TIMED, "Its wait for a CPU, with work to do.")
DECLARE_ROW(LoopThreadRow);

extern const TableType parallel_loops_table, loop_threads_table;
