/* Deals groups to the runs of the command. A pass is a GPtrArray of the Groups of one run. */
#pragma once

#include "sets/compiler/groups.h"

/* With `exact`, a pass has at most one group of each PMU; otherwise one pass has them all. */
GPtrArray *passes_deal(const Binding *binding, GPtrArray *groups, bool exact);
/* The first pass that counts the formula's events together, or -1. */
int passes_find(const GPtrArray *passes, const Node *formula);
/* For each PMU that the formula uses, the group that holds all its events there, or else NULL. */
GPtrArray *homes_of(const Node *formula, const GPtrArray *groups);
