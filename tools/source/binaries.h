/* The part of a record source that needs only files: it unwinds and names by the mapped binaries.
 */
#pragma once

#include "tools/digest/source.h"
#include "tools/source/areas.h"
#include "tools/source/weave.h"

/* A fuller source begins with one of these. */
typedef struct {
    RecordSource source;
    Spaces *spaces;
    Areas *areas;
    Weaver *weaver;       /* or NULL */
    GHashTable *routines; /* module and start -> Routine */
    unsigned kept_insns;
    /* Reads a thread's memory as it is now; may be NULL. */
    size_t (*peek)(int tid, uint64_t address, void *buffer, size_t size);
} Binaries;

/* Fills in all of the source but `free` and what needs running processes. */
void binaries_init(Binaries *binaries);
/* Has such a source put the frames of scripts into its stacks. */
void binaries_weave(RecordSource *source, ScriptLooks *looks);
void binaries_clear(Binaries *binaries);
