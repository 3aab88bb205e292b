/* The measured machine, as far as a report needs it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What a row of a table covers. */
typedef enum {
    LEVEL_TOTAL,
    LEVEL_PROCESS,
    LEVEL_THREAD,
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_L3,
    LEVEL_CORE,
    LEVEL_CPU,
    LEVEL_COUNT
} Level;

enum {
    TASK_LEVELS = 1 << LEVEL_PROCESS | 1 << LEVEL_THREAD,
    CPU_LEVELS = (1 << LEVEL_COUNT) - (1 << LEVEL_PACKAGE),
};

/* NULL-terminated. */
extern const char *const level_names[];

/* An online CPU and the ids of what holds it: -1 where the machine has no such level. */
typedef struct {
    int id[LEVEL_COUNT];
} CpuPlace;

/* Strings are interned. */
typedef struct {
    const char *host;
    const char *kernel;
    const char *cpu_name;
    GArray *online;  /* idlist */
    GArray *allowed; /* idlist: where this process may run */
    GArray *places;  /* CpuPlace by rising CPU number; empty until the topology is loaded */
    unsigned cache_line;
    unsigned threads_per_core;
} Machine;

Machine *machine_new(void);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* The id of the core, node... that holds `cpu`, or -1. */
int machine_id_at(const Machine *machine, Level level, int cpu);
/* An idlist of the CPUs in that core, node... */
GArray *machine_cpus_of(const Machine *machine, Level level, int id);
/* An idlist of the cores, nodes... that hold any of those CPUs. */
GArray *machine_ids_among(const Machine *machine, Level level, const GArray *cpus);
/* The CPUs as an idlist for each core, node..., by lowest CPU. */
GPtrArray *machine_split(const Machine *machine, Level level, const GArray *cpus);
/* The levels that the machine has, from the widest to LEVEL_CPU. A cache may hold several nodes. */
void machine_nesting(const Machine *machine, Level nesting[LEVEL_COUNT]);
/* The cache line, within what the search for sharing handles. */
unsigned machine_line_bytes(const Machine *machine);
