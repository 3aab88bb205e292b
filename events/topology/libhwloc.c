#include "events/topology/libhwloc.h"

#include <dlfcn.h>

#define SONAME "libhwloc.so.15"
G_STATIC_ASSERT(HWLOC_API_VERSION >> 16 == 2);

LibHwloc libhwloc;

static void *find(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    *missing = function ? *missing : name;
    return function;
}

bool libhwloc_load(GError **error)
{
    if (libhwloc.topology_init)
        return true;
    /* Its plug-ins look for its functions among the global ones. */
    void *library = dlopen(SONAME, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return fail(error, ERROR_UNAVAILABLE, "reading a topology needs hwloc: %s", dlerror());
    const char *missing = NULL;
#define FIND(name) .name = find(library, "hwloc_" #name, &missing),
    LibHwloc found = {LIBHWLOC_FUNCTIONS(FIND)};
    if (missing)
        return fail(error, ERROR_UNAVAILABLE,
                    "reading a topology needs hwloc 2.4 or later, but " SONAME " lacks %s",
                    missing);
    libhwloc = found;
    return true;
}
