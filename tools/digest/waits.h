/* Stores each distinct resource and wait once in a profile. */
#pragma once

#include "tools/digest/stacks.h"

typedef struct Waits Waits;

Waits *waits_new(Profile *profile, RecordSource *source, Stacks *stacks);
void waits_free(Waits *waits);

/* Each returns the index. */
unsigned waits_resource(Waits *waits, Resource resource);
unsigned waits_of_wait_sample(Waits *waits, const Record *record);

/* A page fault that blocked, and was not seen. */
enum { WAIT_UNSEEN_FAULT = 1 };
/* The rows that are not marked may be used again. */
void waits_forget(Waits *waits, const bool *used_waits, const bool *used_resources);
