/* What a program asked of the machine: the counts that a roofline holds against the ceilings. */
#pragma once

#include "events/model/value.h"

#include <stdint.h>

typedef enum {
    WORK_INSTRUCTIONS,
    WORK_FLOPS,
    WORK_DOUBLE_FLOPS,
    WORK_SCALAR_FLOPS,
    /* Each of these has three: what comes from beyond L1, beyond L2, and from memory. */
    WORK_READ_BYTES,
    WORK_WRITE_BYTES = WORK_READ_BYTES + 3,
    WORK_LOAD_MISSES = WORK_WRITE_BYTES + 3, /* that no prefetcher foresaw */
    WORK_AMOUNTS = WORK_LOAD_MISSES + 3
} WorkAmount;

typedef enum { WORK_OF_RUN, WORK_OF_REGION, WORK_OF_FUNCTION, WORK_SCOPES } WorkScope;

/* Strings are interned. */
typedef struct {
    WorkScope scope;
    const char *name;                       /* a region's path, or a function's symbol; or "" */
    const char *module, *file, *parameters; /* as in a Function, with the module's path; or NULL */
    unsigned line;
    uint64_t calls;               /* of a region */
    Value trust;                  /* of the flops and of the bytes read from memory */
    double amounts[WORK_AMOUNTS]; /* negative: not known */
} Work;
