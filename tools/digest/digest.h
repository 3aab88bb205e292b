/* Makes a recording of the records of any source: it unwinds, names, sums and stores. */
#pragma once

#include "events/model/record.h"
#include "tools/digest/thread_load.h"
#include "tools/digest/window.h"

/* What the samples of one of the tracer's streams are. Others are a Sample's `stream`. */
enum {
    ROLE_NONE = -1,
    ROLE_FAULT_BEGINS = -2,
    ROLE_FAULT_ENDS = -3,
    ROLE_MEMORY = -4,
    ROLE_KEPT_PAGE = -5,   /* a page fault; its period is in bytes */
    ROLE_FAULT_COUNT = -6, /* its period is in faults that were not timed */
};

/* The detail of a RECORD_TRANSFER. */
typedef struct {
    Resource resource;
    Transfer transfer;
} TransferDetail;

/* What holds for the whole recording. */
typedef struct {
    unsigned cache_line;
    bool finds_touches; /* the faults have page sizes */
    bool finds_users;   /* the samples have all registers, to tell from where pages are used */
    const GArray *pids; /* the processes that were running already, or NULL */
    LoadMeter *meter;   /* or NULL; fed at each snapshot */
    bool keeps_all;     /* a long recording is not made compact */
    bool is_import;     /* every sample is kept as it is, with its callers */
    WindowOptions window;
} DigestOptions;

/* What a source has learnt since its last batch. Records are in order of time, which counts from
 * start_ns; each has its thread's index, and a sample's stream is its role. */
typedef struct {
    GArray *records;
    size_t bytes; /* of those and their details */
    uint64_t start_ns, now_ns;
    GArray *region_spans; /* or NULL */
    GArray *devices;      /* or NULL */
    Snapshot *snapshot;   /* if set, all so far is written */
    Sampling sampling;    /* the row to write, with the losses so far */
    unsigned age;         /* of names; those in the batch are of about that one */
    bool last;
    bool copies; /* the window is to be saved under a name of its own too */
} Batch;

typedef struct Digest Digest;
typedef struct RecordSource RecordSource;

/* Takes the source. `sampling` says how its samples are taken. */
Digest *digest_new(RecordSource *source, const Sampling *sampling, const DigestOptions *options,
                   StoreSlot *slot);
/* Takes the batch's contents. */
void digest_take(Digest *digest, Batch *batch);
/* Frees the digest. Fails if the recording could not be written whole. */
bool digest_finish(Digest *digest, GError **error);
/* Frees a digest that has no slot and got no snapshot, and returns all that it made. */
Profile *digest_into_profile(Digest *digest, uint64_t end_ns);

typedef struct {
    size_t queued_bytes; /* of batches that wait for the digest; whoever queues them sets it */
    uint64_t file_bytes, samples;
    bool failed;
} DigestStatus;

DigestStatus digest_status(const Digest *digest);
