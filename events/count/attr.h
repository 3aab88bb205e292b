#pragma once

#include "events/model/event.h"

#include <linux/perf_event.h>

/* The kernel's description of a software, core or uncore event, read with its two times. */
struct perf_event_attr event_attr(const Event *event);
