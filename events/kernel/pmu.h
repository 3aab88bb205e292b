/* The PMUs that the kernel lists in sysfs. */
#pragma once

#include "events/model/event.h"

typedef struct {
    const char *name;
    uint32_t type;
    EventKind kind;
    GArray *cpus; /* idlist: an uncore PMU's readers, or a hybrid's cores of this kind; else NULL */
} Pmu;

/* Read once and kept. */
const GPtrArray *pmu_all(void);
const GPtrArray *pmu_cores(void);
const Pmu *pmu_by_type(uint32_t type);
/* "uncore_imc" names every uncore_imc_N. `name` may hold `*`, and alternatives between `|`. */
bool pmu_is_named(const Pmu *pmu, const char *name);
/* An Arm PMU lists the common events that it has; the others open all the same, and read 0. */
bool pmu_lacks_code(const Pmu *pmu, uint64_t code);
/* A file of the PMU, such as "format" and "event", or NULL. */
char *pmu_read(const Pmu *pmu, const char *folder, const char *file);
/* The names in "format" or "events". */
GPtrArray *pmu_list(const Pmu *pmu, const char *folder);
