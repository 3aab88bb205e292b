/* What /proc says about a process's mappings and identity. */
#pragma once

#include "events/symbol/spaces.h"

typedef struct ProcMaps ProcMaps;

/* NULL with errno set on failure. */
ProcMaps *proc_maps_open(pid_t pid);
/* The mapping's path lasts until the next call. */
bool proc_maps_next(ProcMaps *maps, Mapping *mapping);
void proc_maps_free(ProcMaps *maps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcMaps, proc_maps_free)

/* 0 if unknown. */
int64_t proc_start_wall_time_ns(pid_t pid);
/* What getpid() returns inside the process's own namespace; `pid` if unknown. */
pid_t proc_inner_pid(pid_t pid);

int64_t timespec_ns(struct timespec time);
int64_t clock_now_ns(clockid_t clock);
