/* Another process's memory, read a page at a time and kept. A page is read again when a later
 * moment is asked about; once the process has ended, what was kept is all there is.
 *
 * The process runs meanwhile, so anything that is read may be stale, torn or hostile. */
#pragma once

#include "events/symbol/runtime/stash.h"

#include <stdbool.h>

typedef struct Remote Remote;
/* Returns how many bytes it could read. */
typedef size_t MemoryReader(int pid, uint64_t address, void *buffer, size_t size);

Remote *remote_new(int pid, MemoryReader *read);
void remote_free(Remote *memory);
/* The stash gets each page that is read; or gives those that no longer can be, and forgets them in
 * the end. It must outlive the memory. */
void remote_save_to(Remote *memory, Stash *stash);
void remote_fall_back_on(Remote *memory, Stash *stash);
/* On CLOCK_MONOTONIC: what follows must have been read after this, if it can be. */
void remote_set_time(Remote *memory, uint64_t time_ns);
/* Whether this user may not read it. */
bool remote_is_denied(const Remote *memory);
/* Whether nothing of it has been read. */
bool remote_is_empty(const Remote *memory);

bool remote_read(Remote *memory, uint64_t address, void *buffer, size_t size);
/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t remote_number(Remote *memory, uint64_t address, size_t size);
static inline uint64_t remote_word(Remote *memory, uint64_t address)
{
    return remote_number(memory, address, sizeof(uint64_t));
}
/* A copy, with a NUL after it, or NULL. */
void *remote_copy(Remote *memory, uint64_t address, size_t size);
/* Of a short string that ends in a NUL; or NULL. */
char *remote_string(Remote *memory, uint64_t address);
