/* Each thread's time in order, with the stack that stands for each part of it. */
#pragma once

#include "tools/analyse/view/view.h"

typedef struct {
    const Span *span; /* of which it is a part */
    uint64_t start_ns, length_ns;
    unsigned stack;
} Stretch;

/* Time without a stack of its own goes where the thread's next sample is. That covers the kernel
 * where it may not be sampled, and waiting for a CPU. Time after the last sample is left out. */
void view_walk(const View *view, void (*visit)(const Stretch *stretch, void *data), void *data);
