/* Looks at each process's resident pages, now and then and as it exits, and keeps the fullest look.
 */
#pragma once

#include "tools/run/session.h"

typedef struct Census Census;

Census *census_new(Session *session);
void census_free(Census *census);

/* A process to look at from now on. */
void census_add(Census *census, int pid);
void census_see(Census *census, TaskEvent event, int pid, int tid);
void census_tick(Census *census, uint64_t now);
/* Adds the pages to the recording. Returns for how long the command was held at its exit. */
uint64_t census_finish(Census *census);
