/* The pieces of code in a JVM's code cache, and which methods run at a place in one. */
#pragma once

#include "events/symbol/elf/extent.h"
#include "events/symbol/jvm/methods.h"

typedef enum { BLOB_STUB, BLOB_INTERPRETER, BLOB_METHOD } BlobKind;

typedef struct {
    BlobKind kind;
    const char *name;
    Extent code;
    uint64_t frame_bytes; /* with the return address; 0 if it varies */
    uint64_t framed_from; /* before this address, the frame is not built yet */

    uint64_t method, compile_id, metadata;
    uint64_t original_pc_offset; /* in the frame, once it has been deoptimised */
    GArray *points;              /* where the compiler noted what runs */
    GBytes *scopes;
    int has_details; /* such notes between safepoints: 1, -1, or 0 if that has not been asked */
} Blob;

typedef struct Blobs Blobs;

/* Borrows the layout. */
Blobs *blobs_new(const JvmLayout *layout);
void blobs_free(Blobs *blobs);
/* NULL if no code is there. It is valid until the next call. */
Blob *blobs_find(Blobs *blobs, uint64_t pc);
/* Whether a call in a compiled method returns there. */
bool blob_returns_to(const Blob *blob, uint64_t pc);
/* Whether it has notes between safepoints. Only ask if DebugNonSafepoints is on. */
bool blob_has_details(Blobs *blobs, Blob *blob);

typedef enum {
    AT_RETURN,      /* the pc is a return address */
    AT_INSTRUCTION, /* it was interrupted, in a blob that has details */
    AT_ROUGHLY,     /* likewise without: only what the safepoints on both sides agree on is given */
} PcKind;

/* Fills up to MAX_SOURCE_FRAMES frames of a compiled method, innermost first, and counts them. */
size_t blob_frames_at(Blobs *blobs, const Blob *blob, uint64_t pc, PcKind kind,
                      SourceFrame *frames);
const JvmMethod *blobs_method_at(Blobs *blobs, uint64_t address);
