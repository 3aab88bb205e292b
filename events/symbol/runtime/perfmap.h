/* The names that a JIT compiler writes to /tmp/perf-PID.map, as "START SIZE name" lines. */
#pragma once

#include "events/symbol/runtime/codemap.h"

#include <stdio.h>

/* Adds the whole lines in the next `size` bytes, which were written within `written`. Returns how
 * many bytes they have. */
uint64_t perf_map_read(FILE *file, uint64_t size, Moment written, CodeMap *map);
