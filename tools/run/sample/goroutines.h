/* A goroutine that waits gives up its thread, which then has only the scheduler on its stack. If
 * the thread finds nothing else to do, it is idle because of that goroutine, for as long as that
 * waits.
 */
#pragma once

#include "events/sample/wait_sample.h"

typedef struct Goroutines Goroutines;

Goroutines *goroutines_new(void);
void goroutines_free(Goroutines *goroutines);
/* Takes a look at a thread. Returns it, or one that has the goroutine's place and stack instead. */
WaitSample *goroutines_refine(Goroutines *goroutines, int pid, int tid, WaitSample *look);
/* Adds the ids of the threads whose goroutines have gone on without them. Look at those again. */
void goroutines_find_resumed(Goroutines *goroutines, GArray *tids);
/* At its exit, or its process's exec. */
void goroutines_forget(Goroutines *goroutines, int tid);
