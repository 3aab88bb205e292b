/* Threads that keep rings from overflowing while the thread that drains them gets no CPU. */
#pragma once

#include "events/kernel/ring.h"

typedef struct Relief Relief;

/* `rings` may have NULLs, and must outlive it. `pack` is called from any thread. */
Relief *relief_new(GPtrArray *rings, RingPacker pack, void *data);
/* To that many threads, as far as they can be had. */
void relief_grow(Relief *relief, unsigned threads);
/* In a hurry, they visit the rings more often. Returns whether half of them do by now. */
bool relief_hurry(Relief *relief, bool hurry);
/* Also empties `rings`, whose last records may be in its memory. */
void relief_free(Relief *relief);

/* For the calling thread. Root gets a larger share of the CPU. From Linux 6.12, a short slice gets
 * anyone's share sooner. */
void ask_for_precedence(void);
