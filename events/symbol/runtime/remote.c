#include "events/symbol/runtime/remote.h"

#include "events/base/pairkey.h"
#include "events/kernel/clock.h"

#include <errno.h>
#include <string.h>

enum { PAGE_BYTES = REMOTE_PAGE_BYTES, MAX_PAGES = 4096, MAX_KEPT_READ_BYTES = 16 * PAGE_BYTES };

typedef struct {
    uint64_t tried_ns;
    RemotePage copy; /* its time is 0 if there is none */
} Page;

struct Remote {
    int pid;
    MemoryReader *read;
    uint64_t time_ns;
    GHashTable *pages;
    Stash *saved_to, *fallback; /* each may be NULL */
    bool is_denied, was_read;
};

Remote *remote_new(int pid, MemoryReader *read)
{
    return g_memdup2(&(Remote){.pid = pid, .read = read, .pages = pair_table_new(g_free)},
                     sizeof(Remote));
}

void remote_free(Remote *memory)
{
    if (memory->fallback)
        stash_forget(memory->fallback, memory->pid);
    g_hash_table_unref(memory->pages);
    g_free(memory);
}

void remote_save_to(Remote *memory, Stash *stash)
{
    memory->saved_to = stash;
}

void remote_fall_back_on(Remote *memory, Stash *stash)
{
    memory->fallback = stash;
}

void remote_set_time(Remote *memory, uint64_t time_ns)
{
    memory->time_ns = time_ns;
}

bool remote_is_denied(const Remote *memory)
{
    return memory->is_denied;
}

bool remote_is_empty(const Remote *memory)
{
    return !memory->was_read;
}

static const Page *page_at(Remote *memory, uint64_t start)
{
    Page *page = g_hash_table_lookup(memory->pages, GSIZE_TO_POINTER(start));
    if (page && page->tried_ns >= memory->time_ns)
        return page;
    if (!page) {
        if (g_hash_table_size(memory->pages) == MAX_PAGES)
            g_hash_table_remove_all(memory->pages);
        page = g_new(Page, 1);
        page->copy.read_ns = 0;
        g_hash_table_insert(memory->pages, GSIZE_TO_POINTER(start), page);
    }
    page->tried_ns = clock_now_ns(CLOCK_MONOTONIC);
    errno = 0;
    bool is_read = memory->read(memory->pid, start, page->copy.bytes, PAGE_BYTES) == PAGE_BYTES;
    memory->is_denied |= errno == EPERM;
    if (is_read)
        page->copy.read_ns = page->tried_ns;
    if (is_read && memory->saved_to)
        stash_put(memory->saved_to, memory->pid, start, &page->copy);
    if (!is_read && memory->fallback)
        stash_update(memory->fallback, memory->pid, start, &page->copy);
    memory->was_read |= page->copy.read_ns > 0;
    return page;
}

bool remote_read(Remote *memory, uint64_t address, void *buffer, size_t size)
{
    if (address < PAGE_BYTES || address >> 56)
        return false;
    if (size > MAX_KEPT_READ_BYTES)
        return memory->read(memory->pid, address, buffer, size) == size;
    for (size_t done = 0, part; done < size; done += part) {
        size_t within = (address + done) % PAGE_BYTES;
        const Page *page = page_at(memory, address + done - within);
        if (!page->copy.read_ns)
            return false;
        part = MIN(size - done, PAGE_BYTES - within);
        memcpy((char *)buffer + done, page->copy.bytes + within, part);
    }
    return true;
}

uint64_t remote_number(Remote *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return remote_read(memory, address, &value, MIN(size, sizeof value)) ? value : 0;
}

void *remote_copy(Remote *memory, uint64_t address, size_t size)
{
    g_autofree char *copy = g_malloc(size + 1);
    copy[size] = '\0';
    return remote_read(memory, address, copy, size) ? g_steal_pointer(&copy) : NULL;
}

char *remote_string(Remote *memory, uint64_t address)
{
    char text[128];
    size_t near = MIN(sizeof text, PAGE_BYTES - address % PAGE_BYTES);
    bool is_whole =
        (remote_read(memory, address, text, near) && memchr(text, 0, near)) ||
        (remote_read(memory, address, text, sizeof text) && memchr(text, 0, sizeof text));
    return is_whole ? g_strdup(text) : NULL;
}
