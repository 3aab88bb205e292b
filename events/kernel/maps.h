/* A process's mappings, data included. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end, offset;
    uint64_t file; /* its device and inode, mixed */
    bool shared;
    const char *name; /* interned; "" if it is anonymous */
} MemoryArea;

/* In order of address; empty once the task is gone. */
GArray *maps_read(int tid);
const MemoryArea *maps_find(const GArray *areas, uint64_t address);
