#include "events/symbol/python/glimpse.h"

#include <glib.h>
#include <string.h>

void glimpse_start(Glimpse *glimpse, int tid, PieceReader *read)
{
    glimpse->tid = tid;
    glimpse->read = read;
    glimpse->failed = false;
    glimpse->pages_read = 0;
}

void glimpse_prefetch(Glimpse *glimpse, const PageList *list)
{
    size_t size =
        list->count ? glimpse->read(glimpse->tid, list->pages, list->count, glimpse->pages) : 0;
    glimpse->pages_read = size / GLIMPSE_PAGE_BYTES;
    for (unsigned i = 0; i < glimpse->pages_read; i++) {
        glimpse->starts[i] = (uint64_t)list->pages[i].iov_base;
        glimpse->is_used[i] = false;
    }
}

void glimpse_list_used(const Glimpse *glimpse, PageList *list)
{
    list->count = 0;
    for (unsigned i = 0; i < MIN(glimpse->pages_read, GLIMPSE_PAGES); i++)
        if (glimpse->is_used[i])
            list->pages[list->count++] = piece_at(glimpse->starts[i], GLIMPSE_PAGE_BYTES);
}

static const uint8_t *page_at(Glimpse *glimpse, uint64_t start)
{
    if (!start)
        return NULL;
    for (unsigned i = 0; i < MIN(glimpse->pages_read, GLIMPSE_PAGES); i++)
        if (glimpse->starts[i] == start) {
            glimpse->is_used[i] = true;
            return glimpse->pages[i];
        }
    unsigned slot = glimpse->pages_read++ % GLIMPSE_PAGES;
    struct iovec piece = piece_at(start, GLIMPSE_PAGE_BYTES);
    bool is_whole = glimpse->read(glimpse->tid, &piece, 1, glimpse->pages[slot]) == piece.iov_len;
    glimpse->starts[slot] = is_whole ? start : 0;
    glimpse->is_used[slot] = is_whole;
    return is_whole ? glimpse->pages[slot] : NULL;
}

bool glimpse_read(Glimpse *glimpse, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size && !glimpse->failed; done += part) {
        size_t within = (address + done) % GLIMPSE_PAGE_BYTES;
        const uint8_t *page = page_at(glimpse, address + done - within);
        part = MIN(size - done, GLIMPSE_PAGE_BYTES - within);
        if (page)
            memcpy((uint8_t *)buffer + done, page + within, part);
        glimpse->failed = !page;
    }
    return !glimpse->failed;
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
