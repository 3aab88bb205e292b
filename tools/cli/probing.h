/* Measuring the ceilings, for any command that does. */
#pragma once

#include "tools/probe/probe.h"

/* As probe_run, with a progress bar if stderr is a terminal. */
GArray *probe_with_progress(Machine *machine, ProbeOptions options, GError **error);
