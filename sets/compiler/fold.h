/* Rebuilds formulas so that nothing is counted for a result that is known to be unavailable. */
#pragma once

#include "sets/compiler/formula.h"

const Node *node_number(GPtrArray *arena, double number);
const Node *node_unavailable(GPtrArray *arena, const Reason *reason);
/* Like node_new, but simplified. */
const Node *node_fold(GPtrArray *arena, Node parts);

/* Gives a name's formula, or NULL if the name is at fault. */
typedef const Node *(*NameResolver)(const Node *name, void *data);
/* The formula with every name replaced. NULL if one was at fault; all are tried regardless. */
const Node *formula_substitute(GPtrArray *arena, const Node *node, NameResolver resolve,
                               void *data);

/* The distinct Events in a formula. */
GPtrArray *formula_events(const Node *node);
