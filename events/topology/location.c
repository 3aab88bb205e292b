#include "events/topology/location.h"

#include "events/model/each.h"
#include "events/model/idlist.h"
#include "events/model/suggest.h"
#include "events/topology/topology.h"

#include <string.h>

bool machine_need_places(Machine *machine, GError **error)
{
    if (machine->places->len)
        return true;
    g_autoptr(Topology) topology = topology_load(error);
    if (topology)
        topology_place_cpus(topology, machine);
    return topology != NULL;
}

static bool parse_level(const char *name, Level *level, GError **error)
{
    static const char *const names[] = {"package", "socket", "numa", "node", "numanode", "l3",
                                        "l3cache", "core",   "cpu",  "pu",   NULL};
    static const Level levels[] = {LEVEL_PACKAGE, LEVEL_PACKAGE, LEVEL_NUMA, LEVEL_NUMA, LEVEL_NUMA,
                                   LEVEL_L3,      LEVEL_L3,      LEVEL_CORE, LEVEL_CPU,  LEVEL_CPU};
    for (size_t i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0) {
            *level = levels[i];
            return true;
        }
    }
    return fail(error, ERROR_INPUT, "'%s' is not package, numa, l3, core or cpu%s", name,
                suggest_among(name, names));
}

static bool add_location(Machine *machine, const char *location, GArray *cpus, GError **error)
{
    const char *colon = strchr(location, ':');
    g_autoptr(GArray) ids = idlist_parse(colon ? colon + 1 : location, error);
    g_autofree char *name = colon ? g_strndup(location, colon - location) : g_strdup("cpu");
    Level level = LEVEL_CPU;
    if (!ids || !parse_level(name, &level, error))
        return false;
    if (level != LEVEL_CPU && !machine_need_places(machine, error))
        return false;

    g_autoptr(GArray) existing = idlist_new();
    FOR_EACH (int, cpu, machine->online) {
        int id = machine_id_at(machine, level, *cpu);
        if (id >= 0)
            idlist_add(existing, id);
        if (idlist_has(ids, id))
            idlist_add(cpus, *cpu);
    }
    g_autoptr(GArray) absent = idlist_subtract(ids, existing);
    if (absent->len == 0)
        return true;
    g_autofree char *absent_text = idlist_format(absent);
    g_autofree char *existing_text = idlist_format(existing);
    const char *fault = level == LEVEL_CPU ? "is offline or does not exist" : "has no online CPU";
    return fail(error, ERROR_INPUT, "%s %s %s; this machine has %s %s", level_names[level],
                absent_text, fault, level_names[level], existing->len ? existing_text : "none");
}

GArray *location_parse(Machine *machine, const char *text, GError **error)
{
    if (g_ascii_strcasecmp(text, "all") == 0)
        return g_array_copy(machine->online);

    /* A comma before a letter starts the next location: "numa:0,core:4,5". */
    g_autoptr(GArray) cpus = idlist_new();
    g_auto(GStrv) locations = g_regex_split_simple("[, ]\\s*(?=[A-Za-z])", text, 0, 0);
    for (char **location = locations; *location; location++)
        if (!add_location(machine, *location, cpus, error))
            return NULL;
    if (cpus->len == 0) {
        fail(error, ERROR_INPUT, "'%s' names no CPU", text);
        return NULL;
    }
    return g_steal_pointer(&cpus);
}
