/* Pages of processes' memory that one thread saves for another, which may come to them only when
 * they have ended. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { REMOTE_PAGE_BYTES = 4096 };

typedef struct {
    uint64_t read_ns;
    uint8_t bytes[REMOTE_PAGE_BYTES];
} RemotePage;

typedef struct Stash Stash;

Stash *stash_new(void);
Stash *stash_ref(Stash *stash);
void stash_unref(Stash *stash);
/* Does nothing once it is full. */
void stash_put(Stash *stash, int pid, uint64_t address, const RemotePage *page);
/* Replaces the page if it has one that was read later. */
void stash_update(Stash *stash, int pid, uint64_t address, RemotePage *page);
void stash_forget(Stash *stash, int pid);
