/* The address spaces of all measured processes, fed in time order from perf records.
 *
 * A Spaces and its modules are for one thread at a time. A `pid` is a process id, never a
 * thread's. Memory and descriptors grow with the number of distinct binaries, not of processes. */
#pragma once

#include "events/symbol/runtime/jit.h"
#include "events/symbol/space/mapping.h"
#include "events/symbol/space/process.h"

#include <glib.h>
#include <sys/types.h>

typedef struct Spaces Spaces;

Spaces *spaces_new(void);
void spaces_free(Spaces *spaces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spaces, spaces_free)
/* For the records of another time or host: has `open` find every file. */
void spaces_open_with(Spaces *spaces, ImageOpener open, void *data, PastRun past);

/* For running processes: lets virtual machines be read, and code that has moved be recognised. */
void spaces_read_memory_with(Spaces *spaces, MemoryReader *read, Stash *stash);
/* On CLOCK_MONOTONIC: the time of the forks and frames that follow. At first it is the present. */
void spaces_set_time(Spaces *spaces, uint64_t time_ns);

/* Replaces whatever it overlaps, unless it is a copy of that code. Only executable mappings are
 * needed. The file is opened now, and only if it is still the one that was mapped; otherwise its
 * module is not readable. */
void spaces_map(Spaces *spaces, pid_t pid, const Mapping *mapping);
/* Does nothing for a new thread, where the two are equal. */
void spaces_fork(Spaces *spaces, pid_t parent, pid_t child);
void spaces_exec(Spaces *spaces, pid_t pid);
/* For when the process's last thread has ended. Its frames can still be symbolized. */
void spaces_exit(Spaces *spaces, pid_t pid);
/* Reads the mappings of a running process, replacing those known. */
bool spaces_load(Spaces *spaces, pid_t pid, GError **error);

/* NULL if unknown. */
Process *spaces_process(Spaces *spaces, pid_t pid);
/* The frame for a runtime address in user space. */
Frame spaces_locate(Spaces *spaces, pid_t pid, uint64_t address);
/* The module for the addresses in a kernel call chain. */
Module *spaces_kernel(Spaces *spaces);
