/* Keeps the recording that a session holds in memory from growing with the length of the run. */
#pragma once

#include "tools/run/session.h"

/* It frees the rows of threads, so it comes before the collector of processes. */
extern const Collector forget_collector;
