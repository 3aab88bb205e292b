/* Programs that copy their own code onto anonymous or huge pages, at the address that it had. */
#pragma once

#include "events/kernel/maps.h"
#include "events/symbol/space/process.h"
#include "events/symbol/space/registry.h"

/* Whether a new range only replaces the pages of code that `regions` has. `read` may be NULL. */
bool code_is_moved(GArray *regions, const MappedRange *range, pid_t pid, MemoryReader *read);
/* The mapping that an executable area of a running process is, or else has replaced. */
Mapping mapping_behind(Registry *registry, pid_t pid, const GArray *areas, const MemoryArea *area);
