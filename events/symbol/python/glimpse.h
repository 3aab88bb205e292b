/* Another process's memory at one moment. What was read is kept only as long as the glimpse, and
 * after one read has failed all give zeros, so a walk need only check at its end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Reads the pieces, one after the other, into the buffer. Returns how many bytes it could. */
typedef size_t PieceReader(int tid, const struct iovec *pieces, size_t count, void *buffer);

enum { GLIMPSE_PAGES = 128, GLIMPSE_PAGE_BYTES = 4096, GLIMPSE_BYTES = 128 << 10 };

typedef struct {
    uint64_t page;
    uint16_t from, to;
    uint16_t idle; /* how many glimpses in a row have not needed it */
} PagePart;

/* What a glimpse is likely to need. One call costs less than several. The kernel pins a page for
 * each piece, and each byte that it copies pushes one of the program's out of the cache. */
typedef struct {
    unsigned count;
    PagePart parts[GLIMPSE_PAGES];
} Forecast;

typedef struct {
    PagePart needed;
    uint16_t from, to; /* what is held of the page */
    uint32_t offset;   /* in `bytes` */
} PageCopy;

typedef struct {
    int tid;
    PieceReader *read;
    bool failed;
    unsigned count, latest, filled;
    PageCopy copies[GLIMPSE_PAGES];
    uint8_t bytes[GLIMPSE_BYTES];
} Glimpse;

void forecast_add(Forecast *forecast, uint64_t address, size_t size);

/* Reads at once what is forecast, which may be NULL. */
void glimpse_start(Glimpse *glimpse, int tid, PieceReader *read, const Forecast *forecast);
/* For the next glimpse: what this one and the few before it have needed. */
void glimpse_forecast(const Glimpse *glimpse, Forecast *forecast);

bool glimpse_read(Glimpse *glimpse, uint64_t address, void *buffer, size_t size);
/* Whether those bytes are there. Forgets a failure to read. */
bool glimpse_finds(Glimpse *glimpse, uint64_t address, const void *bytes, size_t size);
/* An unsigned number of up to 8 bytes. */
uint64_t glimpse_number(Glimpse *glimpse, uint64_t address, size_t size);
/* The same for an address that may well be none: a failure gives 0, and is forgotten. */
uint64_t glimpse_try(Glimpse *glimpse, uint64_t address, size_t size);

static inline uint64_t glimpse_word(Glimpse *glimpse, uint64_t address)
{
    return glimpse_number(glimpse, address, sizeof(uint64_t));
}
