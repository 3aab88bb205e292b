/* The collectors that only `record` has. */
#pragma once

#include "tools/run/sample/profiling.h"

/* The profiler takes the records' details, so it must come after those that read them. */
extern const Collector profile_collector, io_collector, io_trace_collector;

/* After the session: completes the file. If the command never ran, writes nothing. */
bool profiling_finish(Profiling *profiling, const Recording *recording, GError **error);
/* Has a thread's reads and writes stored. */
void profiling_add_transfer(Session *session, int pid, int tid, const TransferDetail *detail);
/* False once --keep may have dropped something. A sum over the whole run then has no place. */
bool profiling_has_all(const Session *session);
