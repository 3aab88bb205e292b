/* The step from one position on a copied stack to the caller. */
#pragma once

#include "events/symbol/unwind/position.h"

void walk_start(Walk *walk, Process *process, const Registers *registers, const void *stack,
                size_t size);
/* Moves to the caller, which is always in mapped code. On failure it stays at the same frame. */
Step walk_step(Walk *walk);
/* The same through the saved frame pointer and return address at `record`, unchecked. */
Step walk_step_by_record(Walk *walk, uint64_t record);
bool walk_is_at_signal_return(const Walk *walk);
/* The frame to report for this position. */
Frame walk_frame(const Walk *walk);
/* Appends what is to be reported for this position, and steps on. There must be room for one frame.
 * Unlike walk_step(), it asks the process's virtual machine about the frames that it made. */
Step walk_on(Walk *walk, Frame *frames, size_t max, size_t *count);
