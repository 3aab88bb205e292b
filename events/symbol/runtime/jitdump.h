/* The file jit-PID.dump, in which a JIT compiler tells its functions with their times, lines and
 * moves. Nothing in it is trusted. */
#pragma once

#include "events/symbol/runtime/codemap.h"

#include <stdio.h>

typedef struct JitDump JitDump;

bool jitdump_is_named(const char *path);
/* Borrows the map. */
/* Unless the samples are on its clock, CLOCK_MONOTONIC, its times are of no use. */
JitDump *jitdump_new(CodeMap *map, bool shares_clock);
void jitdump_free(JitDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitDump, jitdump_free)
/* As perf_map_read, from `offset` on. A record's own time is used if it fits `written`. */
uint64_t jitdump_read(JitDump *dump, FILE *file, uint64_t offset, uint64_t size, Moment written);
