/* The source of records that come from the running kernel: binaries, /proc and watchpoints. */
#pragma once

#include "tools/digest/source.h"

/* `pids` are processes that are running already, or NULL. The kernel's names take 0.1 s to read,
 * during which samples queue up unless they are read first. Without a stash, the memory of virtual
 * machines is not read. */
RecordSource *live_source_new(const GArray *pids, bool kernel_names_first, Stash *stash);
