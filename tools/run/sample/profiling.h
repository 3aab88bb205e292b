/* What `record` was asked for, and what its collectors share. */
#pragma once

#include "tools/run/sample/digester.h"
#include "tools/run/session.h"

typedef struct Profiling {
    unsigned frequency;
    bool cycles_count, trace_io, sharing, attribute_counters;
    bool no_runtimes;   /* the memory of interpreters and virtual machines is left alone */
    bool every_switch;  /* nothing rests in a storm */
    bool prices;        /* what recording cost is measured afterwards */
    uint64_t max_bytes; /* 0: no limit */
    StoreSlot *slot;
    void (*on_progress)(double seconds, DigestStatus status); /* or NULL */

    /* Set by the collectors. */
    DigestOptions digest; /* as they open; the meter is the caller's */
    struct Stash *stash;  /* NULL with `no_runtimes` */
    Digester *digester;
    int kept_stream;         /* that samples faults for the pages that stay, or -1 */
    struct Scripts *scripts; /* or NULL */
    Sampling sampling;
    Transfer accounted; /* the kernel's totals, for --trace-io to be held against */
    bool accounted_all; /* else they may lack what a process did last */
    Batch batch;
    SnapshotCursor cursor;
    uint64_t next_checkpoint; /* the first tick from then on commits the recording */
} Profiling;
