/* One row of an event listing. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    char *description;
} NamedEvent;

/* An empty array of NamedEvent that frees its elements. */
GPtrArray *named_events_new(void);
/* Copies both strings; a NULL description becomes empty. */
void named_events_add(GPtrArray *events, const char *name, const char *description);
