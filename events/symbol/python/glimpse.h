/* Another process's memory at one moment. Pages are kept only as long as the glimpse, and after one
 * read has failed all give zeros, so a walk need only check at its end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Reads the pieces, one after the other, into the buffer. Returns how many bytes it could. */
typedef size_t PieceReader(int tid, const struct iovec *pieces, size_t count, void *buffer);

enum { GLIMPSE_PAGES = 32, GLIMPSE_PAGE_BYTES = 4096 };

typedef struct {
    int tid;
    PieceReader *read;
    bool failed;
    unsigned pages_read;
    uint64_t starts[GLIMPSE_PAGES];
    bool is_used[GLIMPSE_PAGES];
    uint8_t pages[GLIMPSE_PAGES][GLIMPSE_PAGE_BYTES];
} Glimpse;

void glimpse_start(Glimpse *glimpse, int tid, PieceReader *read);

typedef struct {
    unsigned count;
    struct iovec pages[GLIMPSE_PAGES];
} PageList;

/* At the start: reads pages that are likely to be needed, as one call costs less than several. */
void glimpse_prefetch(Glimpse *glimpse, const PageList *list);
void glimpse_list_used(const Glimpse *glimpse, PageList *list);

bool glimpse_read(Glimpse *glimpse, uint64_t address, void *buffer, size_t size);
/* An unsigned number of up to 8 bytes. */
uint64_t glimpse_number(Glimpse *glimpse, uint64_t address, size_t size);
/* The same for an address that may well be none: a failure gives 0, and is forgotten. */
uint64_t glimpse_try(Glimpse *glimpse, uint64_t address, size_t size);

static inline uint64_t glimpse_word(Glimpse *glimpse, uint64_t address)
{
    return glimpse_number(glimpse, address, sizeof(uint64_t));
}

static inline struct iovec piece_at(uint64_t address, size_t size)
{
    return (struct iovec){(void *)address, size};
}
