/* --roofline: the ceilings, and flops and bytes from the PMU or from a second, simulated run. */
#pragma once

#include "sets/compiler/compiler.h"
#include "tools/run/session.h"

typedef enum { ROOFLINE_NONE, ROOFLINE_COUNTED, ROOFLINE_SIMULATED } RooflineSource;

/* Before the first set: chooses the source, and probes the machine if that is still to be done. */
bool roofline_prepare(Compiler *compiler, Machine *machine, const RunOptions *run,
                      RooflineSource *source, GError **error);
/* Those that this compiler can count. */
bool roofline_add_events(Compiler *compiler, GError **error);
/* As session_run_all. Then the command runs on the simulator, which fills recording->work. */
bool roofline_run_twice(const RunOptions *run, Recording *recording, GError **error);
