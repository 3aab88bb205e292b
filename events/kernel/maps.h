/* A process's mappings, data included. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end, offset, inode;
    uint32_t major, minor;
    uint64_t file; /* its device and inode, mixed */
    bool executable, shared, inaccessible;
    const char *name; /* interned; "" if it is anonymous */
} MemoryArea;

/* In order of address; empty, with errno set, if the task is gone or may not be looked at. */
GArray *maps_read(int tid);
const MemoryArea *maps_find(const GArray *areas, uint64_t address);
