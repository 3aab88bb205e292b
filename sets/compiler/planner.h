/* Puts a binding's events into counter groups, and compiles its formulas over them. */
#pragma once

#include "sets/compiler/bind.h"

/* With `exact`, hardware groups get a rerun of the command each, and do not take turns. */
Plan *plan_compile(const Binding *binding, const Expander *expander, bool exact);
