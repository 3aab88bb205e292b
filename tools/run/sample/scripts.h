/* Reads the frames of interpreted programs: at each CPU sample, and at each look at a wait. */
#pragma once

#include "events/sample/wait_sample.h"
#include "tools/run/session.h"
#include "tools/source/script_looks.h"

typedef struct Scripts Scripts;

/* The streams are the tracer's: of the steady CPU samples, and of page faults, or -1. */
Scripts *scripts_new(Session *session, int stream, int fault_stream);
void scripts_free(Scripts *scripts);
ScriptLooks *scripts_looks(const Scripts *scripts);

/* Every record that is kept, in order of time; a sample's stream is its role. */
void scripts_see(Scripts *scripts, const Record *record);
/* After each drain of the rings: hands the stacks that were read meanwhile to the digest. */
void scripts_tick(Scripts *scripts);
/* Just after the wait sample was taken. May put a better resource into it. */
void scripts_look_at_wait(Scripts *scripts, Peek *peek, WaitSample *wait_sample);
/* Whether they have had most of the latest samples. */
bool scripts_prevail(const Scripts *scripts);
