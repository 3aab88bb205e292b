/* Opens the very file that a process mapped, though its path may lead elsewhere by now. */
#pragma once

#include "events/symbol/elf/image.h"
#include "events/symbol/space/mapping.h"

#include <sys/types.h>

/* `path` is the mapping's, without " (deleted)". NULL if no file can be shown to be the one. */
Image *origin_open(pid_t pid, const Mapping *mapping, const char *path);

/* The root folder of a process that has other files than we do. It stays in reach after the
 * process has ended, since debug files are sought only when they are needed. */
typedef struct Root Root;
/* NULL if it has ours. `known` may be NULL, and is shared if it is the same. */
Root *root_acquire(pid_t pid, Root *known);
/* Both accept NULL, for which the path is "". */
void root_release(Root *root);
const char *root_path(const Root *root);

int64_t mapping_wall_time_ns(const Mapping *mapping);
