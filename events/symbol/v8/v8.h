/* The frames of V8 in Node 18 and later, from its heap. It needs no option. */
#pragma once

#include "events/symbol/runtime/vm.h"

/* Takes the memory. `exports` has the variables that begin with V8_EXPORT_PREFIX. */
Vm *v8_open(Remote *memory, GHashTable *exports, uint64_t bias);
