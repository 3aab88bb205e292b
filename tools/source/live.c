#include "tools/source/live.h"

#include "events/base/each.h"
#include "events/kernel/peek.h"
#include "events/kernel/perf.h"
#include "tools/source/binaries.h"

#include <unistd.h>

enum { MAPS_GAP_NS = 20000000 };

typedef struct {
    GArray *areas;
    uint64_t read_at;
} Layout;

typedef struct {
    Binaries binaries;
    void (*follow_code)(RecordSource *source, const Record *record);
    void (*unwind_code)(RecordSource *source, const Record *record, CallChain *chain);
    GHashTable *layouts;      /* pid -> Layout */
    int pagemap_pid, pagemap; /* the latest that was read; 0: none */
} LiveSource;

static void free_layout(gpointer layout)
{
    g_array_unref(((Layout *)layout)->areas);
    g_free(layout);
}

static void close_pagemap(LiveSource *live)
{
    if (live->pagemap_pid && live->pagemap >= 0)
        close(live->pagemap);
    live->pagemap_pid = 0;
}

static PageState page_state(RecordSource *source, int pid, uint64_t address)
{
    LiveSource *live = (LiveSource *)source;
    if (pid != live->pagemap_pid) {
        close_pagemap(live);
        live->pagemap = pagemap_open(live->pagemap_pid = pid);
    }
    return pagemap_state(live->pagemap, address);
}

static void follow(RecordSource *source, const Record *record)
{
    LiveSource *live = (LiveSource *)source;
    spaces_set_time(live->binaries.spaces, record->time);
    if (record->kind != RECORD_MAP && record->pid == live->pagemap_pid)
        close_pagemap(live);
    if (record->joins)
        spaces_load(live->binaries.spaces, record->pid, NULL);
    else
        live->follow_code(source, record);
    if (record->kind == RECORD_EXEC || record->kind == RECORD_EXIT)
        g_hash_table_remove(live->layouts, GINT_TO_POINTER(record->pid));
}

static void unwind(RecordSource *source, const Record *record, CallChain *chain)
{
    LiveSource *live = (LiveSource *)source;
    spaces_set_time(live->binaries.spaces, record->time);
    live->unwind_code(source, record, chain);
}

static const MemoryArea *area_in_proc(RecordSource *source, const Record *sample, uint64_t address)
{
    GHashTable *layouts = ((LiveSource *)source)->layouts;
    Layout *layout = g_hash_table_lookup(layouts, GINT_TO_POINTER(sample->pid));
    const MemoryArea *area = layout ? maps_find(layout->areas, address) : NULL;
    if (area || (layout && now_ns() - layout->read_at < MAPS_GAP_NS))
        return area;
    GArray *areas = maps_read(sample->tid);
    if (layout && areas->len == 0) { /* it has exited: what is known is all there will be */
        g_array_unref(areas);
        layout->read_at = now_ns();
        return NULL;
    }
    g_hash_table_insert(layouts, GINT_TO_POINTER(sample->pid),
                        g_memdup2(&(Layout){areas, now_ns()}, sizeof(Layout)));
    return maps_find(areas, address);
}

/* Records miss what was mapped before an attach, or moved; /proc misses what has ended by now. */
static const MemoryArea *area_at(RecordSource *source, const Record *sample, uint64_t address)
{
    return area_in_proc(source, sample, address)
               ?: areas_find(((Binaries *)source)->areas, sample->pid, address);
}

static bool watch(G_GNUC_UNUSED RecordSource *source, const Watched pair[2], Burst *burst)
{
    return watch_burst(pair, burst);
}

static uint64_t read_clock(G_GNUC_UNUSED RecordSource *source)
{
    return now_ns();
}

static void free_live(RecordSource *source)
{
    LiveSource *live = (LiveSource *)source;
    close_pagemap(live);
    binaries_clear(&live->binaries);
    g_hash_table_unref(live->layouts);
    g_free(live);
}

RecordSource *live_source_new(const GArray *pids, bool kernel_names_first, Stash *stash)
{
    LiveSource *live = g_new0(LiveSource, 1);
    Binaries *binaries = &live->binaries;
    RecordSource *source = &binaries->source;
    binaries_init(binaries);
    binaries->peek = peek_memory;
    live->layouts = g_hash_table_new_full(NULL, NULL, NULL, free_layout);
    live->follow_code = source->follow;
    live->unwind_code = source->unwind;
    if (stash)
        spaces_read_memory_with(binaries->spaces, peek_memory, stash);
    source->follow = follow;
    source->unwind = unwind;
    source->area_at = area_at;
    source->page_state = page_state;
    source->watch = watch;
    source->now_ns = read_clock;
    source->free = free_live;
    for (unsigned i = 0; pids && i < pids->len; i++)
        spaces_load(binaries->spaces, *AT(int, pids, i), NULL);
    if (kernel_names_first)
        symbolize_prepare(spaces_kernel(binaries->spaces), DETAIL_FUNCTION);
    return source;
}
