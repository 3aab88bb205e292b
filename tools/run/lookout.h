/*
 * Finds the processes that ran a set-uid or unreadable program. The kernel reports the exec and
 * then an exit, before the program is mapped; any other program is mapped first.
 */
#pragma once

#include "tools/run/session.h"

typedef struct Lookout Lookout;

/* As a collector's start. Without the session's tracer, it tries for its own. */
Lookout *lookout_new(Session *session);
void lookout_free(Lookout *lookout);
/* As a collector's steps. */
void lookout_record(Lookout *lookout, const Record *record);
void lookout_tick(Lookout *lookout, uint64_t now);
/* The name of the first such program so far, interned; or NULL. */
const char *lookout_escapee(const Lookout *lookout);
