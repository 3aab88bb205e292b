/* Looks at each process's memory, and samples page faults while one grows. */
#pragma once

#include "tools/run/session.h"

/* It takes the details of its samples, so it comes before the profiler. */
extern const Collector memory_collector;
