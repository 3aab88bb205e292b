/* Go does some of a goroutine's work on the thread's own stack, and a sample copies only that one.
 * But the frame pointers, which the kernel follows too, lead back into the goroutine. */
#pragma once

#include "events/symbol/unwind/unwind.h"

/* Adds the goroutine's frames to a stack that ends at such a switch. `chain` is the kernel's, from
 * the user's instruction on. */
Unwound unwind_into_goroutine(Process *process, const uint64_t *chain, size_t length,
                              Unwound so_far, Frame *frames, size_t max);
