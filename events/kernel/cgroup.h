/* The hierarchy of cgroups that perf events can follow. Paths count from its root, as in /proc. */
#pragma once

#include <glib.h>

/* The folder on which it is mounted, or NULL. */
char *cgroup_root(void);
/* Interned; NULL once the thread is gone. */
const char *cgroup_of_thread(int pid, int tid);
/* From the id of each thread in the cgroup, or in one below it, to the interned path of its own. */
GHashTable *cgroup_threads(const char *root, const char *path);
