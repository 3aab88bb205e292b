/* Names the frames of stacks, and stores each distinct stack once in a profile. */
#pragma once

#include "tools/digest/source.h"

typedef struct Stacks Stacks;

Stacks *stacks_new(Profile *profile, RecordSource *source);
void stacks_free(Stacks *stacks);
/* Before the profile is written: takes in the names, and the notes on them, that have come late. */
void stacks_review(Stacks *stacks);

/* Each returns the stack's index. The sample may be a wait sample. */
unsigned stacks_of_sample(Stacks *stacks, const Record *sample, bool wants_callers);
/* The same callers, with another innermost address. */
unsigned stacks_with_leaf(Stacks *stacks, unsigned stack, Frame leaf);
/* For a source that knows its call paths: one frame more, and a start for a path that it has lost.
 */
unsigned stacks_push(Stacks *stacks, unsigned caller, Frame frame);
unsigned stacks_incomplete(Stacks *stacks);

/* The rows that are not marked may be used again; a stack may then come before its caller. */
void stacks_forget(Stacks *stacks, const bool *is_used);
