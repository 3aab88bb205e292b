/* Finds the virtual machine among a process's files, by what it exports for debuggers. */
#pragma once

#include "events/symbol/elf/image.h"
#include "events/symbol/space/process.h"

#include <sys/types.h>

typedef void StashUse(Remote *memory, Stash *stash);

/* Whether a file of that name is usually one. */
bool machine_may_be_in(const char *name);
/* NULL unless the file holds one. `use` is remote_save_to or remote_fall_back_on. */
Vm *machine_open(const Image *image, uint64_t bias, pid_t pid, MemoryReader *read, Stash *stash,
                 StashUse *use);
/* NULL if there is none; else *module is the one that holds it. */
Vm *machine_find(GArray *regions, pid_t pid, MemoryReader *read, Stash *stash,
                 const Module **module);
/* The runtime that a file is a part of, or NULL. Its image must be intact. */
const char *machine_of_file(const Module *module);
