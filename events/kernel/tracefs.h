/* Tracepoints by name. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* False if tracefs is absent, or not this user's to read. */
bool tracefs_readable(void);
/* The id of "subsystem:name", or -1. */
long tracefs_id(const char *tracepoint);
/* Every "subsystem:name", in order. */
GPtrArray *tracefs_list(void);
