/* hwloc, which is loaded on first need: with libudev, it would be a tenth of a short run. */
#pragma once

#include "events/base/error.h"

#include <hwloc.h>

#define LIBHWLOC_FUNCTIONS(X)           \
    X(bitmap_alloc)                     \
    X(bitmap_first)                     \
    X(bitmap_free)                      \
    X(bitmap_isset)                     \
    X(bitmap_next)                      \
    X(bitmap_set)                       \
    X(bitmap_weight)                    \
    X(cpukinds_get_by_cpuset)           \
    X(cpukinds_get_nr)                  \
    X(distances_get_by_type)            \
    X(distances_release)                \
    X(get_obj_by_depth)                 \
    X(get_type_depth)                   \
    X(obj_type_is_cache)                \
    X(set_membind)                      \
    X(topology_destroy)                 \
    X(topology_get_allowed_cpuset)      \
    X(topology_get_allowed_nodeset)     \
    X(topology_init)                    \
    X(topology_is_thissystem)           \
    X(topology_load)                    \
    X(topology_set_components)          \
    X(topology_set_flags)               \
    X(topology_set_icache_types_filter) \
    X(topology_set_xmlbuffer)

typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator. */
#define DECLARE(name) __typeof__(hwloc_##name) *name;
    LIBHWLOC_FUNCTIONS(DECLARE)
#undef DECLARE
} LibHwloc;

/* Filled by the first call to libhwloc_load that succeeds. */
extern LibHwloc libhwloc;

bool libhwloc_load(GError **error);
