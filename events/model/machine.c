#include "events/model/machine.h"

#include "events/model/each.h"
#include "events/model/idlist.h"

#include <stdlib.h>

const char *const level_names[] = {"total", "process", "thread", "package", "numa",
                                   "l3",    "core",    "cpu",    NULL};

Machine *machine_new(void)
{
    Machine *machine = g_new0(Machine, 1);
    machine->online = idlist_new();
    machine->allowed = idlist_new();
    machine->places = ARRAY_OF(CpuPlace);
    return machine;
}

void machine_free(Machine *machine)
{
    if (!machine)
        return;
    g_array_unref(machine->online);
    g_array_unref(machine->allowed);
    g_array_unref(machine->places);
    g_free(machine);
}

static int compare_cpu(const void *cpu, const void *place)
{
    return *(const int *)cpu - ((const CpuPlace *)place)->id[LEVEL_CPU];
}

int machine_id_at(const Machine *machine, Level level, int cpu)
{
    if (level == LEVEL_CPU)
        return cpu;
    if (machine->places->len == 0)
        return -1;
    const CpuPlace *place =
        bsearch(&cpu, machine->places->data, machine->places->len, sizeof *place, compare_cpu);
    return place ? place->id[level] : -1;
}

GArray *machine_cpus_of(const Machine *machine, Level level, int id)
{
    GArray *cpus = idlist_new();
    FOR_EACH (CpuPlace, place, machine->places)
        if (place->id[level] == id)
            idlist_add(cpus, place->id[LEVEL_CPU]);
    return cpus;
}

unsigned machine_line_bytes(const Machine *machine)
{
    return CLAMP(machine->cache_line, 64, 256) / 64 * 64;
}
