/* How the calling thread shares a CPU with others. Its share stays the same. Slices are of use from
 * Linux 6.12 on, and a thread with another policy than the usual is left as it is. */
#pragma once

#include <stdbool.h>

/* It gets a CPU as soon as it wakes, and its timers are not put off to fire with others. */
void slice_be_prompt(bool prompt);
/* It takes no CPU from another as it wakes, and gives its own up to any that wakes. */
void slice_give_way(void);
