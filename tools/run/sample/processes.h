/* Keeps recording->processes: each one's parent, command line and peak memory. */
#pragma once

#include "tools/run/session.h"

extern const Collector process_collector;
