/* The frames of HotSpot, the JVM of OpenJDK 8 and later, from its own tables. It needs no option.
 */
#pragma once

#include "events/symbol/runtime/vm.h"

/* Takes the memory. `exports` has the variables that begin with JVM_EXPORT_PREFIX. */
Vm *jvm_open(Remote *memory, GHashTable *exports, uint64_t bias);
