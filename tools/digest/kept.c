#include "tools/digest/kept.h"

#include "events/base/each.h"

#include <unistd.h>

/* A page is looked at whenever its age has doubled, and is stored once it has lasted STAY_NS. */
enum { FIRST_CHECK_NS = 150000000, STAY_NS = 1200000000, LAST_STAY_NS = 300000000 };
enum { MOST_PAGES = 4096, CHUNK_SHIFT = 18 };

typedef struct {
    KeptPage row;
    uint64_t address, age_ns; /* at which it was last seen resident */
    int pid;
    bool is_stored, is_gone;
} Page;

struct Kept {
    Profile *profile;
    RecordSource *source;
    GArray *pages; /* the oldest first */
    uint64_t next_check;
};

Kept *kept_new(Profile *profile, RecordSource *source)
{
    return g_memdup2(&(Kept){profile, source, ARRAY_OF(Page), 0}, sizeof(Kept));
}

void kept_free(Kept *kept)
{
    g_array_unref(kept->pages);
    g_free(kept);
}

static void store(Kept *kept, Page *page)
{
    if (!page->is_stored)
        g_array_append_val(kept->profile->kept_pages, page->row);
    page->is_stored = true;
}

/* A buffer that is mapped again and again is resident at most looks. So one page that has gone
 * also discredits its young neighbours from the same call path. */
static void lose(Kept *kept, Page *lost)
{
    KeptPage retraction = lost->row;
    retraction.bytes = -retraction.bytes;
    if (lost->is_stored)
        g_array_append_val(kept->profile->kept_pages, retraction);
    lost->is_gone = true;
    FOR_EACH (Page, page, kept->pages)
        page->is_gone |= !page->is_stored && page->row.stack == lost->row.stack &&
                         page->pid == lost->pid &&
                         page->address >> CHUNK_SHIFT == lost->address >> CHUNK_SHIFT;
}

static void sweep(Kept *kept)
{
    unsigned count = 0;
    FOR_EACH (Page, page, kept->pages)
        if (!page->is_gone)
            *AT(Page, kept->pages, count++) = *page;
    g_array_set_size(kept->pages, count);
}

void kept_add(Kept *kept, const Record *sample, uint64_t time, unsigned stack)
{
    Page fresh = {{time, sample->thread, stack, sample->sample.period},
                  .address = sample->sample.address & -(uint64_t)getpagesize(),
                  .pid = sample->pid};
    FOR_EACH (Page, page, kept->pages) {
        if (page->address == fresh.address && page->pid == fresh.pid && !page->is_gone) {
            fresh.is_gone = page->row.stack == stack;
            lose(kept, page);
        }
    }
    if (kept->pages->len >= MOST_PAGES)
        g_array_remove_range(kept->pages, 0, MOST_PAGES / 8);
    g_array_append_val(kept->pages, fresh);
}

void kept_check(Kept *kept, uint64_t time)
{
    if (time < kept->next_check)
        return;
    kept->next_check = time + FIRST_CHECK_NS / 2;
    FOR_EACH (Page, page, kept->pages) {
        uint64_t age_ns = time - MIN(time, page->row.time_ns);
        if (page->is_gone || age_ns < MAX(2 * page->age_ns, FIRST_CHECK_NS))
            continue;
        PageState state = kept->source->page_state(kept->source, page->pid, page->address);
        /* The kernel's page of zeros costs nothing. Later, a fork may share any page. */
        if (state == PAGE_ABSENT || (state == PAGE_SHARED && !page->age_ns))
            lose(kept, page);
        else if (state != PAGE_UNKNOWN && (page->age_ns = age_ns) >= STAY_NS)
            store(kept, page);
        else
            page->is_gone = state == PAGE_UNKNOWN && age_ns > 4 * (uint64_t)STAY_NS;
    }
    sweep(kept);
}

void kept_end(Kept *kept, int pid)
{
    FOR_EACH (Page, page, kept->pages) {
        if (page->is_gone || (pid && page->pid != pid))
            continue;
        if (page->age_ns >= LAST_STAY_NS)
            store(kept, page);
        page->is_gone = true;
    }
}

void kept_mark(Kept *kept, uint64_t from_ns, bool *stacks)
{
    FOR_EACH (Page, page, kept->pages) {
        page->is_gone |= page->row.time_ns < from_ns;
        stacks[page->row.stack] |= !page->is_gone;
    }
}
