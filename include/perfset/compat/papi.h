/* PAPI's high-level regions as perfset regions. Use `pkg-config --cflags --libs perfset-compat`. */
#ifndef PERFSET_COMPAT_PAPI_H
#define PERFSET_COMPAT_PAPI_H

#include <perfset/region.h>
#include <stdio.h>

#define PAPI_OK 0
/* What the error handling around those calls names, though none of them fails here. */
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ENOEVNT (-7)
#define PAPI_ENOTRUN (-9)
#define PAPI_EMISC (-14)
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024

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

static __inline__ char *PAPI_strerror(int code)
{
    static char none[] = "No error", unknown[] = "Unknown error";
    return code == PAPI_OK ? none : unknown;
}

static __inline__ void PAPI_perror(const char *context)
{
    const char *before = context ? context : "";
    fprintf(stderr, "%s%s%s\n", before, *before ? ": " : "", PAPI_strerror(PAPI_OK));
}

#endif
