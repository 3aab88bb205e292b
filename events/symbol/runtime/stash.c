#include "events/symbol/runtime/stash.h"

#include "events/base/pairkey.h"

enum { MAX_PAGES = 8192 };

struct Stash {
    GMutex lock;
    GHashTable *processes; /* pid -> address -> RemotePage */
    unsigned pages;
};

Stash *stash_new(void)
{
    Stash *stash = g_atomic_rc_box_new0(Stash);
    g_mutex_init(&stash->lock);
    stash->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return stash;
}

Stash *stash_ref(Stash *stash)
{
    return g_atomic_rc_box_acquire(stash);
}

static void clear(gpointer data)
{
    Stash *stash = data;
    g_hash_table_unref(stash->processes);
    g_mutex_clear(&stash->lock);
}

void stash_unref(Stash *stash)
{
    g_atomic_rc_box_release_full(stash, clear);
}

void stash_put(Stash *stash, int pid, uint64_t address, const RemotePage *page)
{
    g_mutex_lock(&stash->lock);
    GHashTable *pages = g_hash_table_lookup(stash->processes, GINT_TO_POINTER(pid));
    if (!pages)
        g_hash_table_insert(stash->processes, GINT_TO_POINTER(pid), pages = pair_table_new(g_free));
    if (stash->pages < MAX_PAGES)
        stash->pages +=
            g_hash_table_insert(pages, GSIZE_TO_POINTER(address), g_memdup2(page, sizeof *page));
    g_mutex_unlock(&stash->lock);
}

void stash_update(Stash *stash, int pid, uint64_t address, RemotePage *page)
{
    g_mutex_lock(&stash->lock);
    GHashTable *pages = g_hash_table_lookup(stash->processes, GINT_TO_POINTER(pid));
    const RemotePage *saved = pages ? g_hash_table_lookup(pages, GSIZE_TO_POINTER(address)) : NULL;
    if (saved && saved->read_ns > page->read_ns)
        *page = *saved;
    g_mutex_unlock(&stash->lock);
}

void stash_forget(Stash *stash, int pid)
{
    g_mutex_lock(&stash->lock);
    GHashTable *pages = g_hash_table_lookup(stash->processes, GINT_TO_POINTER(pid));
    stash->pages -= pages ? g_hash_table_size(pages) : 0;
    g_hash_table_remove(stash->processes, GINT_TO_POINTER(pid));
    g_mutex_unlock(&stash->lock);
}
