/* Finds the virtual machine among a process's files, by what it exports for debuggers. */
#pragma once

#include "events/symbol/space/process.h"

#include <sys/types.h>

/* NULL if there is none; else *module is the one that holds it. */
Vm *machine_find(GArray *regions, pid_t pid, MemoryReader *read, const Module **module);
