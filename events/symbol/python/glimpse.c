#include "events/symbol/python/glimpse.h"

#include <glib.h>
#include <string.h>

enum { LINE_BYTES = 64, MOST_IDLE = 4 };

/* As much of the range as lies in its first page. */
static PagePart first_part(uint64_t address, size_t size)
{
    size_t from = address % GLIMPSE_PAGE_BYTES;
    return (PagePart){address - from, from, from + MIN(size, GLIMPSE_PAGE_BYTES - from), 0};
}

static void widen(PagePart *part, PagePart by)
{
    *part = (PagePart){by.page, MIN(part->from, by.from & -LINE_BYTES),
                       MAX(part->to, (by.to + LINE_BYTES - 1) & -LINE_BYTES), 0};
}

static const PagePart NO_PART = {.from = GLIMPSE_PAGE_BYTES};

void forecast_add(Forecast *forecast, uint64_t address, size_t size)
{
    for (PagePart part; size; address += part.to - part.from, size -= part.to - part.from) {
        part = first_part(address, size);
        unsigned i = 0;
        while (i < forecast->count && forecast->parts[i].page != part.page)
            i++;
        if (i == GLIMPSE_PAGES)
            return;
        if (i == forecast->count)
            forecast->parts[forecast->count++] = NO_PART;
        widen(&forecast->parts[i], part);
    }
}

void glimpse_start(Glimpse *glimpse, int tid, PieceReader *read, const Forecast *forecast)
{
    struct iovec pieces[GLIMPSE_PAGES];
    unsigned count = 0, filled = 0;
    for (; forecast && count < forecast->count; count++) {
        PagePart part = forecast->parts[count];
        unsigned size = part.to - part.from;
        if (filled + size > GLIMPSE_BYTES)
            break;
        part.idle++;
        pieces[count] = (struct iovec){(void *)(part.page + part.from), size};
        glimpse->copies[count] = (PageCopy){part, part.from, part.to, filled};
        filled += size;
    }
    filled = count ? read(tid, pieces, count, glimpse->bytes) : 0;
    while (count && glimpse->copies[count - 1].offset + pieces[count - 1].iov_len > filled)
        count--;
    glimpse->tid = tid;
    glimpse->read = read;
    glimpse->failed = false;
    glimpse->count = count;
    glimpse->latest = 0;
    glimpse->filled = filled;
}

void glimpse_forecast(const Glimpse *glimpse, Forecast *forecast)
{
    forecast->count = 0;
    for (unsigned i = 0; i < glimpse->count; i++)
        if (glimpse->copies[i].needed.idle < MOST_IDLE)
            forecast->parts[forecast->count++] = glimpse->copies[i].needed;
}

/* Reads the whole page, as copy number `index`. */
static bool copy_page(Glimpse *glimpse, uint64_t page, unsigned index)
{
    if (glimpse->filled + GLIMPSE_PAGE_BYTES > GLIMPSE_BYTES) {
        for (unsigned i = 0; i < glimpse->count; i++)
            glimpse->copies[i].to = 0;
        glimpse->filled = 0;
    }
    struct iovec piece = {(void *)page, GLIMPSE_PAGE_BYTES};
    if (!page ||
        glimpse->read(glimpse->tid, &piece, 1, glimpse->bytes + glimpse->filled) != piece.iov_len)
        return false;
    PageCopy *copy = &glimpse->copies[index];
    bool is_known = index < glimpse->count && copy->needed.page == page;
    *copy = (PageCopy){is_known ? copy->needed : NO_PART, 0, GLIMPSE_PAGE_BYTES, glimpse->filled};
    glimpse->count = MAX(glimpse->count, index + 1);
    glimpse->filled += GLIMPSE_PAGE_BYTES;
    return true;
}

static const uint8_t *bytes_of(Glimpse *glimpse, PagePart part)
{
    unsigned i = glimpse->latest;
    if (i >= glimpse->count || glimpse->copies[i].needed.page != part.page)
        for (i = 0; i < glimpse->count && glimpse->copies[i].needed.page != part.page;)
            i++;
    bool is_held = i < glimpse->count && part.from >= glimpse->copies[i].from &&
                   part.to <= glimpse->copies[i].to;
    i = MIN(i, GLIMPSE_PAGES - 1);
    if (!is_held && !copy_page(glimpse, part.page, i))
        return NULL;
    PageCopy *copy = &glimpse->copies[glimpse->latest = i];
    widen(&copy->needed, part);
    return glimpse->bytes + copy->offset + (part.from - copy->from);
}

bool glimpse_read(Glimpse *glimpse, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size && !glimpse->failed;) {
        PagePart part = first_part(address + done, size - done);
        const uint8_t *found = bytes_of(glimpse, part);
        if (found)
            memcpy((uint8_t *)buffer + done, found, part.to - part.from);
        glimpse->failed = !found;
        done += part.to - part.from;
    }
    return !glimpse->failed;
}

bool glimpse_finds(Glimpse *glimpse, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        PagePart part = first_part(address + done, size - done);
        const uint8_t *found = bytes_of(glimpse, part);
        if (!found || memcmp((const uint8_t *)bytes + done, found, part.to - part.from) != 0)
            return false;
        done += part.to - part.from;
    }
    return true;
}

uint64_t glimpse_number(Glimpse *glimpse, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return glimpse_read(glimpse, address, &value, MIN(size, sizeof value)) ? value : 0;
}

uint64_t glimpse_try(Glimpse *glimpse, uint64_t address, size_t size)
{
    bool had_failed = glimpse->failed;
    uint64_t value = glimpse_number(glimpse, address, size);
    glimpse->failed = had_failed;
    return value;
}
