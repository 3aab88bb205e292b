/* The program's files, pipes and sockets, and the block devices under them. */
#pragma once

#include "tools/report/analysis.h"

#define FileRow_COLUMNS(X)                                                                        \
    X(path, TEXT, COLUMN_NAME,                                                                    \
      "The file's path or the pipe's or socket's name, or [`[other]` or "                         \
      "`[mixed]`](waits.md#files-estimated-or-exact).")                                           \
    X(mode, TEXT, 0,                                                                              \
      "`r`, `w` or `rw`, with `append`, `sync` or `direct`; several if it was opened in several " \
      "ways.")                                                                                    \
    X(requests, COUNT, 0, "Its reads and writes.")                                                \
    X(bytes, BYTES, 0, "What they moved.")                                                        \
    X(mean_request_bytes, BYTES, 0, "The bytes of a request, on average.")                        \
    X(access, TEXT, 0,                                                                            \
      "`random` if over a fifth of the requests did not follow on the last, else `sequential`.")  \
    X(cached_pct, PERCENT, 0,                                                                     \
      "The bytes read that did not come from the device. Read-ahead counts as the device's.")     \
    X(wait_s, SECONDS, COLUMN_TIMED,                                                              \
      "The wait for it, summed over threads; null if none was seen, but it may be among the "     \
      "`[unknown]` waits.")                                                                       \
    X(kind, TEXT, COLUMN_DETAIL, "The kind of resource.")                                         \
    X(size, BYTES, COLUMN_DETAIL | COLUMN_IN_FULL, "The file's size.")                            \
    X(file_system, TEXT, COLUMN_DETAIL, "Its file system.")                                       \
    X(device, TEXT, COLUMN_DETAIL, "The block device under that.")                                \
    X(reads, COUNT, COLUMN_DETAIL, "The requests that read.")                                     \
    X(writes, COUNT, COLUMN_DETAIL, "The requests that wrote.")                                   \
    X(read_bytes, BYTES, COLUMN_DETAIL | COLUMN_IN_FULL, "What was read.")                        \
    X(write_bytes, BYTES, COLUMN_DETAIL | COLUMN_IN_FULL, "What was written.")                    \
    X(cache_read_bytes, BYTES, COLUMN_DETAIL | COLUMN_IN_FULL, "What was read from the cache.")   \
    X(device_read_bytes, BYTES, COLUMN_DETAIL | COLUMN_IN_FULL, "What the device had to read.")   \
    X(at_stake_s, SECONDS, COLUMN_DETAIL | COLUMN_TIMED,                                          \
      "The [run time that ending the waits could save](waits.md#time-at-stake).")                 \
    X(quality, TEXT, COLUMN_DETAIL,                                                               \
      "Whether requests and bytes are `exact`, `estimated` or `unavailable`.")                    \
    X(reason, TEXT, COLUMN_DETAIL,                                                                \
      "Why its bytes or its requests are not given, or not exact. As root, `--trace-io` gives "   \
      "them.")
DECLARE_ROW(FileRow);
#define MIXED_FILES "[mixed]" /* one of their paths */
#define UNSEEN_WAITS_NOTE                                                                      \
    "Where a wait is missing, none was seen, but some waits are [unknown]. A longer run sees " \
    "more."

#define DeviceRow_COLUMNS(X)                                                                       \
    X(device, TEXT, 0, "The device's name.")                                                       \
    X(busy_pct, PERCENT, COLUMN_BAR,                                                               \
      "The share of the whole run in which it had anyone's request pending.")                      \
    X(read_bytes, BYTES, 0, "What all programs read from it.")                                     \
    X(write_bytes, BYTES, 0, "What all programs wrote to it.")                                     \
    X(our_read_bytes, BYTES, 0,                                                                    \
      "The part that this program read; an estimate, and null if much of it may have come from "   \
      "another device.")                                                                           \
    X(our_write_bytes, BYTES, 0,                                                                   \
      "The part that this program wrote; an estimate, counted when the writes are made, and null " \
      "likewise.")                                                                                 \
    X(our_wait_pct, PERCENT, COLUMN_TIMED,                                                         \
      "The share of run time in which this program waited for a file on it; null as for a file's " \
      "`wait_s`.")                                                                                 \
    X(reads, COUNT, COLUMN_DETAIL, "The read requests of all programs.")                           \
    X(writes, COUNT, COLUMN_DETAIL, "Their write requests.")
DECLARE_ROW(DeviceRow);

extern const TableType files_table, devices_table;
