/*
 * LIKWID's markers and PAPI's high-level regions, as Fortran calls them: by a lower-case name with
 * an underscore, and with each text's length at the end. Compilers pass that as 32 or 64 bits.
 */
#include "events/region/channel.h"
#include "include/perfset/compat/likwid.h"
#include "include/perfset/compat/papi.h"

#include <string.h>

/* Only Fortran calls these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef char Name[REGION_MAX_NAME + 1];

static const char *trimmed(Name name, const char *text, unsigned length)
{
    while (length && text[length - 1] == ' ')
        length--;
    length = length < REGION_MAX_NAME ? length : REGION_MAX_NAME;
    memcpy(name, text, length);
    name[length] = '\0';
    return name;
}

#define WITHOUT_ARGUMENTS(fortran, c) \
    void fortran(void)                \
    {                                 \
        c();                          \
    }

#define WITH_TEXT(fortran, c)                       \
    void fortran(const char *text, unsigned length) \
    {                                               \
        Name name;                                  \
        c(trimmed(name, text, length));             \
    }

#define WITH_TEXT_AND_STATUS(fortran, c)                         \
    void fortran(const char *text, int *status, unsigned length) \
    {                                                            \
        Name name;                                               \
        *status = c(trimmed(name, text, length));                \
    }

WITHOUT_ARGUMENTS(likwid_markerinit_, likwid_markerInit)
WITHOUT_ARGUMENTS(likwid_markerthreadinit_, likwid_markerThreadInit)
WITHOUT_ARGUMENTS(likwid_markernextgroup_, likwid_markerNextGroup)
WITHOUT_ARGUMENTS(likwid_markerclose_, likwid_markerClose)
WITH_TEXT(likwid_markerwritefile_, likwid_markerWriteFile)
WITH_TEXT(likwid_markerregisterregion_, likwid_markerRegisterRegion)
WITH_TEXT(likwid_markerstartregion_, likwid_markerStartRegion)
WITH_TEXT(likwid_markerstopregion_, likwid_markerStopRegion)
WITH_TEXT(likwid_markerresetregion_, likwid_markerResetRegion)
WITH_TEXT(papif_perror_, PAPI_perror)
WITH_TEXT_AND_STATUS(papif_hl_region_begin_, PAPI_hl_region_begin)
WITH_TEXT_AND_STATUS(papif_hl_region_end_, PAPI_hl_region_end)
WITH_TEXT_AND_STATUS(papif_hl_read_, PAPI_hl_read)

void likwid_markergetregion_(const char *tag, int *event_count, double *events, double *seconds,
                             int *calls, unsigned length)
{
    Name name;
    likwid_markerGetRegion(trimmed(name, tag, length), event_count, events, seconds, calls);
}

void papif_hl_stop_(int *status)
{
    *status = PAPI_hl_stop();
}
