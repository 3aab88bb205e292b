/* The events that one compilation has asked for, each probed once, as parts of formulas. */
#pragma once

#include "events/catalog/eventname.h"
#include "events/count/source/probe.h"
#include "events/simulate/simulation.h"
#include "sets/compiler/verified.h"

typedef struct {
    Catalog *catalog;
    const Machine *machine;
    const Target *target;
    Prober *prober;               /* NULL: every event is taken to work */
    const Simulation *simulation; /* or NULL */
    GPtrArray *arena;
    GPtrArray *events;  /* each distinct Event once */
    GArray *verdicts;   /* what the prober said of each event asked about */
    Verified *verified; /* NULL until a quantity is expanded */
    bool trusts_all;    /* whatever `perfset verify` found */
    unsigned depth;
    bool prefers_fallbacks;  /* to perf events, each of which makes a thread slower to switch */
    bool prefers_accounting; /* to any event whose whole count the kernel's accounting has */
    const Reason *(*refuses)(const Event *event); /* what the client cannot count; or NULL */
} Expander;

/* Borrows all four. */
Expander *expander_new(Catalog *catalog, const Machine *machine, const Target *target,
                       Prober *prober);
void expander_free(Expander *expander);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expander, expander_free)

/* `elapsed`, `cpus`, `cache_line` or `threads_per_core`; else NULL. */
const Node *expand_constant(Expander *expander, const char *name);
/* NULL-terminated. */
extern const char *const constant_names[];

/* The probed, shared Event, or why it cannot be counted. */
const Node *expand_admit(Expander *expander, Event event, Modifiers modifiers);
/* An event name. With `only`, just what is to be counted on that core PMU. */
const Node *expand_plain(Expander *expander, const char *name, Modifiers modifiers,
                         const CorePmu *only, GError **error);
/* A hybrid's cores that lack an event add nothing to it, as long as nothing ran on them. */
const Node *expand_zero_unless_used(Expander *expander, const CorePmu *pmu, const Reason *lack);
