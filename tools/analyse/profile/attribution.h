/* A function's part of each count, from the counters' own samples. */
#pragma once

#include "sets/compiler/formula.h"
#include "tools/analyse/view/view.h"

typedef struct Attribution Attribution;

/* The function that a stack's last instruction belongs to. */
typedef unsigned (*FunctionOf)(const View *view, unsigned stack);

/* NULL if the counters took no samples. `self_s` is by function, and is borrowed. */
Attribution *attribution_new(const View *view, FunctionOf function_of, const double *self_s);
void attribution_free(Attribution *attribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attribution, attribution_free)

Value attribution_evaluate(Attribution *attribution, unsigned function, const Node *formula);
bool attribution_has_counts(const Attribution *attribution, unsigned function);
