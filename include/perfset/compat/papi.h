/* PAPI's high-level regions as perfset regions. Use `pkg-config --cflags --libs perfset-compat`. */
#ifndef PERFSET_COMPAT_PAPI_H
#define PERFSET_COMPAT_PAPI_H

#include <perfset/region.h>

#define PAPI_OK 0

static __inline__ int PAPI_hl_region_begin(const char *region)
{
    perfset_region_begin(region);
    return PAPI_OK;
}

static __inline__ int PAPI_hl_region_end(const char *region)
{
    perfset_region_end(region);
    return PAPI_OK;
}

/* Readings within a region are not kept; nest another region instead. */
static __inline__ int PAPI_hl_read(const char *region)
{
    (void)region;
    return PAPI_OK;
}

static __inline__ int PAPI_hl_stop(void)
{
    return PAPI_OK;
}

/* For the error handling that surrounds those calls, none of which fails here. */
static __inline__ char *PAPI_strerror(int code)
{
    static char none[] = "No error", unknown[] = "Unknown error";
    return code == PAPI_OK ? none : unknown;
}

#endif
