/* What the kernel knows of nodes, memory policies and resident pages. */
#pragma once

#include "events/model/locality.h"

/* Costs one small read, unlike the topology. */
bool numa_has_several_nodes(void);

/* -1 if it is not known. */
int64_t numa_free_bytes(int node);

enum { NUMA_MAX_NODES = 1024 };

/* Plain bytes, so that a forked child can hand it to its parent. */
typedef struct {
    MemoryPolicy policy;
    unsigned long mask[NUMA_MAX_NODES / (8 * sizeof(unsigned long))];
} KernelPolicy;

/* Of the calling thread. */
KernelPolicy numa_own_policy(void);
/* An idlist. */
GArray *numa_policy_nodes(const KernelPolicy *policy);

/* Has the area's pages come from that node, and keeps NUMA balancing off them. Sets errno. */
bool numa_bind_area(void *start, size_t bytes, int node);
/* Of a page in every 64 KiB of the area, how many are not on that node; or -1, with errno set. */
int numa_pages_astray(const char *start, size_t bytes, int node);

/* Of the thread's process, roughly and quickly; 0 if it is gone. */
uint64_t numa_resident_bytes(int tid);
/*
 * The Pages of the thread's process, without `run`, `pid`, `process`, `seen_ns` and `at_exit`.
 * NULL, with errno set, if it is gone or may not be looked at.
 */
GArray *numa_pages(int tid);
/* The same from the text of numa_maps, and the MemoryAreas of maps. */
GArray *numa_parse_pages(const char *text, const GArray *areas);
