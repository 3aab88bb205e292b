/* What a machine can do at best, as `perfset probe` measured it. */
#pragma once

#include "events/model/machine.h"
#include "events/model/value.h"

#include <stdint.h>

typedef enum {
    CEILING_LATENCY,
    CEILING_BANDWIDTH,
    CEILING_FLOPS,
    CEILING_TLB,
    CEILING_CORE_TO_CORE,
    CEILING_SIZE,
    CEILING_CLOCK,
    CEILING_CURVE, /* one point of latency against the working set */
    CEILING_KIND_COUNT
} CeilingKind;

/* A level of the memory hierarchy. */
typedef enum { TIER_NONE, TIER_L1, TIER_L2, TIER_L3, TIER_MEMORY, TIER_COUNT } Tier;

/* The first two are NULL-terminated. */
extern const char *const ceiling_kind_names[], *const tier_names[];
extern const char *const ceiling_units[CEILING_KIND_COUNT];

/* Strings are interned. */
typedef struct {
    /* What was measured. A node or CPU that does not apply is -1. */
    CeilingKind kind;
    Tier tier;
    const char *kernel; /* or NULL */
    unsigned threads;
    int cpu_node, memory_node;
    int cpu, other_cpu;
    uint64_t bytes; /* the working set; of a size, what the system states; of a TLB, the page */

    Value value;    /* only an exact one is ever held against a program */
    double traffic; /* of a bandwidth: with ordinary stores, and the lines that they read first */
    double spread_pct;       /* 0: not known */
    const char *code;        /* the fastest of the kernel's variants, in words; or NULL */
    const char *cpus;        /* those that the probe could use */
    uint64_t probed_at;      /* Unix time */
    bool verified, emulated; /* of a pair of nodes */
} Ceiling;

/* Of one thread, and without a value. */
Ceiling ceiling_new(CeilingKind kind, Tier tier, const char *kernel);
bool ceiling_is_sound(const Ceiling *ceiling);
bool ceiling_is_of_nodes(const Ceiling *ceiling);
/* Whether they are two measurements of one thing. */
bool ceilings_are_alike(const Ceiling *a, const Ceiling *b);
/* The latency or bandwidth between two nodes, or NULL. */
const Ceiling *ceiling_between(const GArray *ceilings, CeilingKind kind, int cpu_node,
                               int memory_node);
/* Its number, if that is sound; else NaN. It may be NULL. */
double ceiling_number(const Ceiling *ceiling);

/* The ceilings, as far as they hold for a program on those CPUs. */
typedef struct {
    const GArray *ceilings;
    const GArray *cpus; /* idlist; NULL: any */
    /* With its places, CPUs that share a core or a node get no more than that has; or NULL. */
    const Machine *machine;
} Roofs;

/* Each is exact or unavailable. `threads` may be a mean, and a NULL kernel stands for the best. */
Value roof_value(Roofs roofs, CeilingKind kind, Tier tier, const char *kernel, double threads);
Value roof_traffic(Roofs roofs, Tier tier, const char *kernel, double threads);
/* How the reason starts for one that other work disturbed. */
#define BUSY_MACHINE "the machine was busy"
/* The remedy for a ceiling that is not there. Interned. */
const char *probe_remedy(void);
