/* Measures this machine's ceilings, with neither privilege nor a PMU. */
#pragma once

#include "events/base/error.h"
#include "events/model/ceiling.h"
#include "events/model/machine.h"
#include "tools/probe/options.h"

/* A new array of Ceilings, for the machine's allowed CPUs. */
GArray *probe_run(Machine *machine, const ProbeOptions *options, GError **error);
