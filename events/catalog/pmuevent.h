/* Events of a named PMU: "cpu/event=0x24,umask=0x3f/", "power/energy-pkg/". */
#pragma once

#include "events/catalog/eventname.h"

bool pmuevent_resolve(Catalog *catalog, const char *name, Resolution *resolution, GError **error);
/* A name alone, from the CPU file's vendor names or a PMU's events in sysfs. False if in neither.
 */
bool pmuevent_resolve_bare(Catalog *catalog, const char *name, Resolution *resolution);
/* The event of a line of a CPU file's [events], with its leader; false if the line is at fault. */
bool pmuevent_from_file(const CorePmu *pmu, const Definition *definition, Event *event);
