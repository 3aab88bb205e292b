/* The kernel splits CPU time into user and system by what it finds at each tick of its timer. */
#pragma once

#include "events/model/value.h"

#include <stdint.h>

uint64_t tick_period_ns(void);
/* Why that much CPU time, spent on this host, has no split worth showing; or NULL. */
const Reason *split_refusal(uint64_t cpu_ns);
/* Why even a split that is worth showing is an estimate. */
const Reason *split_doubt(void);
