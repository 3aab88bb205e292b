/* Wait time by the line that waited, and by what it waited for. */
#pragma once

#include "tools/report/analysis.h"

#define WaitSiteRow_COLUMNS(X)                                                                     \
    X(service, TEXT, COLUMN_NAME | COLUMN_KEY, "The function of the system that the line called.") \
    X(function, TEXT, COLUMN_NAME | COLUMN_KEY, "The innermost function of yours on the stack.")   \
    X(file, TEXT, COLUMN_PATH | COLUMN_KEY, "Its source file.")                                    \
    X(line, ID, COLUMN_KEY, "The line that waited.")                                               \
    X(resource, TEXT, COLUMN_NAME | COLUMN_KEY,                                                    \
      "A path; a lock's variable, or else its address; or `file management` for opening, "         \
      "closing, stat, renaming and file locks.")                                                   \
    X(wait_s, SECONDS, COLUMN_TIMED, "The wait time, summed over threads.")                        \
    X(wait_pct, PERCENT, COLUMN_TIMED | COLUMN_OF_RUN,                                             \
      "The share of run time with at least one such wait pending.")                                \
    X(matters, TRUTH, 0,                                                                           \
      "Whether it is pending for 1% of the run, and is a lock, file or fault, or has a fifth of "  \
      "that time or 5% of the run at stake. A line's waits for several files count together. "     \
      "These rows come first.")                                                                    \
    X(kind, TEXT, COLUMN_DETAIL, "The kind of resource.")                                          \
    X(system_call, TEXT, COLUMN_DETAIL, "The system call in which the thread waited.")             \
    X(at_stake_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED,                                           \
      "The [run time that ending the wait could save](waits.md#time-at-stake).")                   \
    X(module, TEXT, COLUMN_DETAIL, "The program or library that has the line.")                    \
    X(active, TRUTH, COLUMN_DETAIL,                                                                \
      "False if only [idle threads](waits.md#idle-servers) wait here. Such rows come last, and "   \
      "people get them only with `--view`.")                                                       \
    X(margin_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED,                                             \
      "The [margin](overhead.md#margins) of `wait_s`.")                                            \
    X(margin_pct, PERCENT, COLUMN_DETAIL | COLUMN_TIMED | COLUMN_OF_RUN,                           \
      "That of `wait_pct`, in points.")
DECLARE_ROW(WaitSiteRow);

#define ResourceRow_COLUMNS(X)                                                                     \
    X(resource, TEXT, COLUMN_NAME, "As in `wait_sites`, or a thread's name and id.")               \
    X(kind, TEXT, 0, "The kind of resource, or `thread`.")                                         \
    X(wait_s, SECONDS, 0, "The wait time, summed over threads. For a thread, its wait for a CPU.") \
    X(served_pct, PERCENT, COLUMN_BAR,                                                             \
      "The share of run time with at least one wait for it pending. For a thread, the share on a " \
      "CPU.")                                                                                      \
    X(caused_wait_pct, PERCENT, COLUMN_BAR, "The time at stake, as a share of run time.")          \
    X(matters, TRUTH, COLUMN_DETAIL, "As in `wait_sites`.")                                        \
    X(at_stake_s, SECONDS, COLUMN_DETAIL,                                                          \
      "The [run time that ending the waits could save](waits.md#time-at-stake).")                  \
    X(address, TEXT, 0, "The address of a lock or condition.")
DECLARE_ROW(ResourceRow);

extern const TableType wait_sites_table, resources_table;

void analyse_waits(Report *report);
