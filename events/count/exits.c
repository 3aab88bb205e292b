#include "events/count/exits.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/kernel/perf.h"
#include "events/kernel/ring.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MOST_PAGES = 16 };

/*
 * A ring each: the record is written from whichever CPU the thread exits on, and the kernel only
 * keeps such writers apart within one event.
 */
typedef struct {
    unsigned counter;
    int fd, cpu;
    Ring *ring;
} Source;

typedef struct {
    Reading reading;
    unsigned parts;
} Partial;

struct Exits {
    GArray *sources;
    GArray *sources_of;   /* by counter: on how many CPUs */
    GHashTable *partials; /* by counter and thread */
    Reading like;
    GArray *readings;
};

static void note_report(const struct perf_event_header *header, void *seen)
{
    *(bool *)seen |= header->type == PERF_RECORD_READ;
}

static void *tell_tid(void *tid)
{
    *(int *)tid = gettid();
    return NULL;
}

/* Not a process, since a meter's program would notice a fork. */
static bool outlive_a_thread(void)
{
    enum { NAP_US = 20, PATIENCE_NS = 1000000000 };
    pthread_t thread;
    int tid = 0;
    if (pthread_create(&thread, NULL, tell_tid, &tid) != 0)
        return false;
    pthread_join(thread, NULL);
    /* The kernel may not be done with it yet. */
    for (uint64_t end = now_ns() + PATIENCE_NS; sched_getscheduler(tid) >= 0 && now_ns() < end;)
        g_usleep(NAP_US);
    return true;
}

/* Many kernels, Debian's 6.1 among them, accept inherit_stat and then write no record. */
static bool kernel_reports_exits(void)
{
    int cpu = sched_getcpu();
    struct perf_event_attr attr = perf_dummy_attr();
    exits_prepare_attr(&attr);
    attr.inherit = 1;
    attr.disabled = 0;
    Ring *ring = ring_open(cpu, 1, NULL);
    int fd = ring ? perf->open(&attr, 0, cpu, -1, 0) : -1;
    bool seen = false;
    if (fd >= 0 && ring_attach(ring, fd) && outlive_a_thread())
        ring_drain(ring, note_report, &seen);
    if (fd >= 0)
        perf->close(fd);
    ring_close(ring);
    return seen;
}

Exits *exits_new(void)
{
    if (!kernel_reports_exits())
        return NULL;
    Exits *exits = g_new0(Exits, 1);
    exits->sources = ARRAY_OF(Source);
    exits->sources_of = ARRAY_OF(unsigned);
    exits->partials = pair_table_new(g_free);
    return exits;
}

static void close_rings(Exits *exits)
{
    FOR_EACH (Source, source, exits->sources)
        g_clear_pointer(&source->ring, ring_close);
}

void exits_free(Exits *exits)
{
    if (!exits)
        return;
    close_rings(exits);
    g_array_unref(exits->sources);
    g_array_unref(exits->sources_of);
    g_hash_table_unref(exits->partials);
    g_free(exits);
}

void exits_prepare_attr(struct perf_event_attr *attr)
{
    attr->inherit_stat = 1;
    ring_prepare_attr(attr);
}

void exits_add(Exits *exits, unsigned counter, int fd, int cpu)
{
    /* Of several tasks that were attached to, a thread inherits the counters of only one. */
    bool is_new = true;
    FOR_EACH (Source, other, exits->sources)
        is_new &= other->counter != counter || other->cpu != cpu;
    Source source = {counter, fd, cpu, NULL};
    g_array_append_val(exits->sources, source);
    g_array_set_size(exits->sources_of, MAX(exits->sources_of->len, counter + 1));
    *AT(unsigned, exits->sources_of, counter) += is_new;
}

static bool open_rings(Exits *exits, unsigned pages, GError **error)
{
    close_rings(exits);
    FOR_EACH (Source, source, exits->sources)
        if (!(source->ring = ring_open(source->cpu, pages, error)))
            return false;
    return true;
}

bool exits_connect(Exits *exits, GError **error)
{
    if (!exits)
        return true;
    for (unsigned pages = MOST_PAGES; !open_rings(exits, pages, pages == 1 ? error : NULL);
         pages /= 2)
        if (pages == 1)
            return false;
    FOR_EACH (Source, source, exits->sources)
        if (!ring_attach(source->ring, source->fd))
            return fail_errno(error, "cannot collect the threads' counts");
    return true;
}

static void take_part(const struct perf_event_header *header, void *data)
{
    Exits *exits = data;
    const struct {
        struct perf_event_header header;
        int pid, tid;
        uint64_t count, enabled, running;
    } *record = (const void *)header;
    if (header->type != PERF_RECORD_READ || header->size < sizeof *record)
        return;
    gpointer key = pair_key(exits->like.counter, record->tid);
    Partial *partial = g_hash_table_lookup(exits->partials, key);
    if (!partial) {
        partial = g_memdup2(&(Partial){.reading = exits->like}, sizeof *partial);
        g_hash_table_insert(exits->partials, key, partial);
    }
    Reading *reading = &partial->reading;
    reading->pid = record->pid;
    reading->tid = record->tid;
    reading->count += record->count;
    reading->running_ns += record->running;
    reading->enabled_ns = MAX(reading->enabled_ns, record->enabled); /* each CPU's is the whole */
    if (++partial->parts == *AT(unsigned, exits->sources_of, reading->counter)) {
        g_array_append_val(exits->readings, *reading);
        g_hash_table_remove(exits->partials, key);
    }
}

void exits_read(Exits *exits, Reading like, GArray *readings)
{
    exits->like = like;
    exits->readings = readings;
    FOR_EACH (Source, source, exits->sources) {
        exits->like.counter = source->counter;
        ring_drain(source->ring, take_part, exits);
    }
}
