/* A .pset file as a list of whole recordings, read one at a time: a merged file has one for each
 * rank, any other just itself. */
#pragma once

#include "tools/store/store.h"

/* Strings here are interned. Of a file that is not merged, only `file` is known. */
typedef struct {
    int64_t id;
    int rank; /* -1: none */
    unsigned job_size;
    const char *host, *file;
} Part;

typedef enum { OMITTED_DAMAGED, OMITTED_DUPLICATE, OMITTED_CAUSE_COUNT } OmissionCause;

/* A file that was given to merge, and left out. */
typedef struct {
    int rank; /* -1: unknown */
    OmissionCause cause;
    const char *file, *detail;
} Omission;

typedef struct {
    bool merged;
    GArray *parts; /* by rank; those without one come last */
    GArray *omissions;
    const char *path;
    struct sqlite3 *db;
    Interval focus; /* the time of which a long recording is read in most detail; the caller's */
} Bundle;

Bundle *bundle_open(const char *path, GError **error);
void bundle_close(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_close)

/* With `image`, also gives the bytes of a file that has the part without secrets, if it can be
 * merged. The recording may then lack its samples and spans. */
Recording *bundle_load(const Bundle *bundle, const Part *part, GBytes **image, GError **error);
