/* The name that a new recording will have. What is there stays until the new one has content, and
 * the name is never that of an empty file. */
#pragma once

#include "tools/store/store.h"

typedef struct {
    char *path;
    char *old;        /* what the earlier file becomes: PATH.old */
    int lock;         /* of the recording; until there is one, of `claim` */
    char *claim;      /* an empty file that holds the name until then; or NULL */
    char *owner_link; /* stands for the lock on a file system without any; or NULL */
    bool replaced;
} StoreSlot;

/* Fails with ERROR_UNAVAILABLE if another perfset is recording under that name. */
StoreSlot *slot_claim(const char *path, GError **error);
/* Removes the files that only held the name. */
void slot_release(StoreSlot *slot);
/* The part of that which is on disk. It allocates nothing. */
void slot_abandon(const StoreSlot *slot);

/* Starts the new recording; the one that was there becomes `old`. Later calls replace the new. */
Store *slot_fill(StoreSlot *slot, const Snapshot *snapshot, Profile *profile, GError **error);
/* Likewise, for one that is whole already. */
bool slot_store(StoreSlot *slot, const Recording *recording, Profile *profile, GError **error);
/* Likewise, for a finished file in the same folder. */
bool slot_replace(StoreSlot *slot, const char *draft, GError **error);
uint64_t slot_bytes(const StoreSlot *slot);
