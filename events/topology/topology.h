/* The machine's structure, from hwloc. */
#pragma once

#include "events/model/error.h"
#include "events/model/machine.h"

#include <stdint.h>

typedef struct Topology Topology;

/* This machine's, with the CPUs that this process may not use. */
Topology *topology_load(GError **error);
void topology_free(Topology *topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Topology, topology_free)

/* Fills machine->places. */
void topology_place_cpus(const Topology *topology, Machine *machine);

/* A package, node, cache, core or CPU. */
typedef struct {
    const char *kind; /* a level's name, or "l2", "l1d", "l1i" */
    int id;
    unsigned depth; /* below the machine */
    GArray *cpus;
    uint64_t bytes; /* of a cache or a node's memory */
    int core_kind;  /* on a hybrid, a core's rank from the most efficient (0) on; else -1 */
} TopologyPart;

/* Every part, each before what it holds. Frees its own elements. */
GArray *topology_parts(const Topology *topology);
