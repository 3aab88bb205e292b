#include "events/catalog/named_event.h"

static void named_event_free(void *data)
{
    NamedEvent *event = data;
    g_free(event->name);
    g_free(event->description);
    g_free(event);
}

GPtrArray *named_events_new(void)
{
    return g_ptr_array_new_with_free_func(named_event_free);
}

void named_events_add(GPtrArray *events, const char *name, const char *description)
{
    NamedEvent *event = g_new(NamedEvent, 1);
    event->name = g_strdup(name);
    event->description = g_strdup(description ? description : "");
    g_ptr_array_add(events, event);
}
