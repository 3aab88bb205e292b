/* How much more memory this process can use. */
#pragma once

#include <stdint.h>

/* Without swapping, and within its resource limits and those of its cgroups. */
uint64_t memory_headroom(void);
