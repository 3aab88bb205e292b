/* Portable quantities and perf's generic events, in terms of the simulator's counters. */
#pragma once

#include "sets/compiler/expander.h"

/* NULL if the simulator has nothing of that name. */
const Node *simulated_expand(Expander *expander, const char *name, Modifiers modifiers);
/* The simulation in words, for a plan with those counts. Each probe gives slightly other latencies,
 * so they are named only where they matter; or no two runs could be compared. */
const char *simulated_conditions(const Expander *expander, const GArray *counts);
/* Why it has no event or quantity of that name. */
const Reason *simulated_gap(const char *name);
