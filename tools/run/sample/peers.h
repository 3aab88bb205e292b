/* The collectors that tell the digest who ends waits. Both must come before the profiler. */
#pragma once

#include "tools/run/session.h"

extern const Collector peer_collector, waking_collector;
