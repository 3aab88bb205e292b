/* Block devices, the file systems on them, and CPU quotas: the machine's side of a wait. */
#pragma once

#include "events/model/profile.h"

#include <sys/types.h>

/* Interned names for a file's st_dev, among the thread's mounts; either may be NULL. */
void storage_identify(int tid, dev_t device, const char **file_system, const char **disk);
/* A DeviceUse for each whole disk, counted since boot. */
GArray *storage_use(void);
DeviceUse device_use_since(const DeviceUse *now, const DeviceUse *then);
/* For how long the CPU quotas of the process's cgroup and its ancestors have held it back.
 * That is the cgroup it had at the first call, so that two answers can be subtracted. */
uint64_t quota_throttled_ns(int pid);
