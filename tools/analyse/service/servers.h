/* Which threads serve requests, and when they rest. */
#pragma once

#include "tools/analyse/service/rests.h"

enum { LEAST_TURNS = 30 };

typedef struct {
    Life life;
    Routine routine;
} Server;

typedef struct {
    Paths paths;
    Habits habits;
    GPtrArray *spans, *samples; /* by thread, for the lives */
    GArray *list;               /* Server, in order of thread */
} Servers;

Servers *servers_find(const View *view);
void servers_free(Servers *servers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Servers, servers_free)
