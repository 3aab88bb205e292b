/* Scripts' stacks on their way to the digest, from the threads that read them at each sample. Any
 * thread may make any call. */
#pragma once

#include "events/model/record.h"
#include "events/symbol/python/reader.h"

typedef struct ScriptLooks ScriptLooks;

ScriptLooks *script_looks_new(void);
ScriptLooks *script_looks_ref(ScriptLooks *looks);
void script_looks_unref(ScriptLooks *looks);

/* Whether the process's scripts are read, so that a sample without a look has lost them. */
void script_looks_follow(ScriptLooks *looks, int pid, bool followed);
bool script_looks_follows(ScriptLooks *looks, int pid);

/* Takes the stack, which may be NULL. The time is that of the thread's sample or wait sample. */
void script_looks_put(ScriptLooks *looks, int tid, uint64_t time, ScriptStack *stack);
/* Looks may come for the samples after this time; UINT64_MAX: for none. */
void script_looks_expect(ScriptLooks *looks, uint64_t time);
/* None will come any more for those on that CPU from before this time. */
void script_looks_pass(ScriptLooks *looks, int cpu, uint64_t time);
/* In order of time. Waits a little for a look that is under way. NULL if there is none. */
ScriptStack *script_looks_take(ScriptLooks *looks, const Record *sample);
