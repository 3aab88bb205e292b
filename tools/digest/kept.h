/* Of the sampled page faults, finds those whose pages stay resident. */
#pragma once

#include "tools/digest/source.h"

typedef struct Kept Kept;

Kept *kept_new(Profile *profile, RecordSource *source);
void kept_free(Kept *kept);

/* The sample's period is in bytes. */
void kept_add(Kept *kept, const Record *sample, uint64_t time, unsigned stack);
/* Looks at the pages that are due. A page that has gone since it was stored is taken back. */
void kept_check(Kept *kept, uint64_t time);
/* The process has ended or run exec, so what has stayed so far counts. With 0, all have. */
void kept_end(Kept *kept, int pid);
/* Forgets the pages from before that time, and marks the stacks of the others. */
void kept_mark(Kept *kept, uint64_t from_ns, bool *stacks);
