/* LIKWID's marker functions as perfset regions. Use `pkg-config --cflags --libs perfset-compat`. */
#ifndef PERFSET_COMPAT_LIKWID_H
#define PERFSET_COMPAT_LIKWID_H

#include <limits.h>
#include <perfset/region.h>

/* perfset needs no setting up, and counts all its sets at once. */
static __inline__ void likwid_markerInit(void)
{
}

static __inline__ void likwid_markerThreadInit(void)
{
}

static __inline__ void likwid_markerNextGroup(void)
{
}

static __inline__ void likwid_markerClose(void)
{
}

/* Writes nothing: perfset has the totals after every call. */
static __inline__ int likwid_markerWriteFile(const char *path)
{
    (void)path;
    return 0;
}

static __inline__ int likwid_markerRegisterRegion(const char *tag)
{
    (void)tag;
    return 0;
}

static __inline__ int likwid_markerStartRegion(const char *tag)
{
    perfset_region_begin(tag);
    return 0;
}

static __inline__ int likwid_markerStopRegion(const char *tag)
{
    perfset_region_end_only(tag);
    return 0;
}

static __inline__ int likwid_markerResetRegion(const char *tag)
{
    perfset_region_reset(tag);
    return 0;
}

/* Gives the time and the calls, and no events: those are in perfset's report. */
static __inline__ void likwid_markerGetRegion(const char *tag, int *event_count, double *events,
                                              double *seconds, int *calls)
{
    uint64_t count = perfset_region_read(tag, seconds);
    (void)events;
    if (event_count)
        *event_count = 0;
    if (calls)
        *calls = count < INT_MAX ? (int)count : INT_MAX;
}

#include <perfset/compat/likwid-marker.h>

#endif
