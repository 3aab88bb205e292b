/* A program is a process that ran exec, with the descendants that did not: a server and its
 * workers. A recording of CPUs or of a cgroup holds programs that may have nothing in common. */
#pragma once

#include "events/model/run.h"

#include <string.h>

/* Beside those of run.h: perfset itself. */
enum { PROGRAM_RECORDER = -2 };

/* Whether the cgroup `path` is `top` or lies below it. */
static inline bool cgroup_is_within(const char *path, const char *top)
{
    size_t length = strlen(top);
    return g_str_equal(top, "/") ||
           (g_str_has_prefix(path, top) && (!path[length] || path[length] == '/'));
}
