/* A process's memory as /proc tells it without walking its page tables. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t anonymous, shared, reserved; /* as in a MemoryLook */
} MemorySizes;

/* False for a kernel thread, and once the thread has exited. */
bool memory_sizes(int pid, int tid, MemorySizes *sizes);

/* A page of a file or of shared memory counts as absent; one in swap does not. */
typedef enum { PAGE_UNKNOWN, PAGE_ABSENT, PAGE_SHARED, PAGE_OWN } PageState;

/* -1 if the process is gone, or is not ours to look into. */
int pagemap_open(int pid);
PageState pagemap_state(int fd, uint64_t address);
