/* From the name of an event, a portable quantity or a PAPI preset to a formula over Events. */
#pragma once

#include "events/catalog/eventname.h"
#include "events/count/probe.h"
#include "sets/compiler/formula.h"

typedef struct {
    Catalog *catalog;
    const Machine *machine;
    const Target *target;
    Prober *prober; /* NULL: every event is taken to work */
    GPtrArray *arena;
    GPtrArray *events; /* each distinct Event once */
    GArray *verdicts;  /* what the prober said of each event asked about */
    unsigned depth;
    bool prefers_fallbacks; /* to perf events, each of which makes a thread slower to switch */
} Expander;

/* Borrows all four. */
Expander *expander_new(Catalog *catalog, const Machine *machine, const Target *target,
                       Prober *prober);
void expander_free(Expander *expander);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expander, expander_free)

/* What -e takes. What cannot be counted here expands to NODE_UNAVAILABLE; bad input fails. */
const Node *expand_event(Expander *expander, const char *spelled, GError **error);
/* The first available of "a | b"; `chosen` gets its spelling. */
const Node *expand_alternatives(Expander *expander, const char *text, const char **chosen,
                                GError **error);
/* `elapsed`, `cpus`, `cache_line` or `threads_per_core`; else NULL. */
const Node *expand_constant(Expander *expander, const char *name);
/* NULL-terminated. */
extern const char *const constant_names[];

/* For quantity.c: the probed, shared Event, or why it cannot be counted. */
const Node *expand_admit(Expander *expander, Event event, Modifiers modifiers);
/* For quantity.c: an event name. With `only`, just what is to be counted on that core PMU. */
const Node *expand_plain(Expander *expander, const char *name, Modifiers modifiers,
                         const CorePmu *only, GError **error);
