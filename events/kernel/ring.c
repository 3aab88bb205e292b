#include "events/kernel/ring.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Records that were moved out of a ring, each after its position there. Copies may overlap. */
typedef struct Copy {
    struct Copy *next;
    uint64_t start;
    size_t size, room; /* room: what the ring had left */
    Spill *spill;      /* where it is; NULL: on the heap */
    uint64_t words[];
} Copy;

struct Ring {
    int fd;
    struct perf_event_mmap_page *control;
    size_t mapped, size;

    RingPacker pack; /* NULL unless it is shared */
    void *pack_data;
    Copy *copies;
    uint64_t unvisited; /* the position from which no record has been visited */
};

void ring_prepare_attr(struct perf_event_attr *attr)
{
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

/*
 * The ring belongs to an idle event of this process: one of another task would report a hang-up
 * for ever once that task had gone.
 */
Ring *ring_open(int cpu, unsigned pages, GError **error)
{
    struct perf_event_attr attr = perf_dummy_attr();
    ring_prepare_attr(&attr);
    attr.watermark = 1;
    attr.wakeup_watermark = pages * sysconf(_SC_PAGESIZE) / 4;
    int fd = perf->open(&attr, 0, cpu, -1, 0);
    if (fd < 0)
        perf_fail_open(error);
    return fd < 0 ? NULL : ring_of_event(fd, pages, error);
}

Ring *ring_of_event(int fd, unsigned pages, GError **error)
{
    size_t page = sysconf(_SC_PAGESIZE);
    Ring ring = {.fd = fd, .size = pages * page, .mapped = (pages + 1) * page};
    ring.control = perf->map(ring.fd, ring.mapped);
    if (ring.control)
        return g_memdup2(&ring, sizeof ring);

    if (errno == EPERM || errno == ENOMEM)
        fail(error, ERROR_UNAVAILABLE,
             "cannot lock memory for a ring buffer; raise 'ulimit -l' or "
             "kernel.perf_event_mlock_kb, or end this user's other profilers");
    else
        fail_errno(error, "cannot map a ring buffer");
    perf->close(ring.fd);
    return NULL;
}

static void free_copy(gpointer data)
{
    Copy *copy = data;
    if (copy->spill)
        spill_return(copy->spill);
    else
        g_free(copy);
}

void ring_close(Ring *ring)
{
    if (!ring)
        return;
    while (ring->copies) {
        Copy *copy = ring->copies;
        ring->copies = copy->next;
        free_copy(copy);
    }
    munmap(ring->control, ring->mapped);
    perf->close(ring->fd);
    g_free(ring);
}

bool ring_attach(Ring *ring, int event_fd)
{
    return perf->ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

int ring_fd(const Ring *ring)
{
    return ring->fd;
}

size_t ring_size(const Ring *ring)
{
    return ring->size;
}

static uint64_t head_of(const Ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static uint64_t tail_of(const Ring *ring)
{
    return __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}

typedef struct {
    uint64_t words[(G_MAXUINT16 + 1) / sizeof(uint64_t)];
} Spare;

/* NULL if there is none. One that wraps around is put together in *spare. */
static const void *record_at(const Ring *ring, uint64_t position, size_t *size, Spare *spare)
{
    const char *bytes = (const char *)ring->control + (ring->mapped - ring->size);
    size_t offset = position & (ring->size - 1), until_end = ring->size - offset;
    const struct perf_event_header *record = (const void *)(bytes + offset);
    *size = __atomic_load_n(&record->size, __ATOMIC_RELAXED);
    if (*size < sizeof *record || *size % sizeof(uint64_t) || *size > ring->size)
        return NULL;
    if (*size <= until_end)
        return record;
    memcpy(spare, record, until_end);
    memcpy((char *)spare + until_end, bytes, *size - until_end);
    return spare;
}

/* Little enough that a race for it wastes little. */
enum { STEP_BYTES = 32 << 10, STEP_ROOM = STEP_BYTES + sizeof(uint64_t) + sizeof(Spare) };

/* Packs records from *position on, and returns their size. */
static size_t pack_step(const Ring *ring, uint64_t *position, uint64_t *words)
{
    Spare spare;
    size_t used = 0, size;
    for (uint64_t head = head_of(ring); *position < head && used < STEP_BYTES; *position += size) {
        const void *record = record_at(ring, *position, &size, &spare);
        if (!record) {
            *position = head;
            break;
        }
        uint64_t *slot = words + used / sizeof *slot;
        *slot = *position;
        size_t packed = ring->pack(record, size, slot + 1, ring->pack_data);
        used += packed ? sizeof *slot + packed : 0;
    }
    return used;
}

/*
 * The kernel overwrites nothing from the tail on, so a copy is sound if the tail has not moved
 * meanwhile. It is listed before the tail moves, so whatever has left the ring is in the list.
 */
static bool move_out(Ring *ring, Spill *spill)
{
    uint64_t words[STEP_ROOM / sizeof(uint64_t)], tail = tail_of(ring), head = tail;
    size_t size = pack_step(ring, &head, words);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (tail_of(ring) != tail)
        return false;
    Copy *copy = spill ? spill_take(spill, sizeof *copy + size) : g_malloc(sizeof *copy + size);
    if (!copy)
        return false;
    *copy = (Copy){.start = tail, .size = size, .spill = spill};
    memcpy(copy->words, words, size);
    /* If the tail has moved since, the thread that moved it knows better. */
    uint64_t used = head_of(ring) - tail;
    copy->room = tail_of(ring) == tail ? ring->size - MIN(used, ring->size) : ring->size;
    do
        copy->next = g_atomic_pointer_get(&ring->copies);
    while (!g_atomic_pointer_compare_and_exchange(&ring->copies, copy->next, copy));
    for (__u64 seen = tail; seen < head;)
        if (__atomic_compare_exchange_n(&ring->control->data_tail, &seen, head, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            break;
    return true;
}

void ring_share(Ring *ring, RingPacker pack, void *data)
{
    ring->pack = pack;
    ring->pack_data = data;
}

void ring_relieve(Ring *ring, Spill *spill)
{
    uint64_t head = head_of(ring);
    if (tail_of(ring) + ring->size / 4 >= head)
        return;
    /* If another thread is at it, it is left to that. */
    while (tail_of(ring) < head && move_out(ring, spill))
        continue;
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Copy *a = *(Copy *const *)left, *b = *(Copy *const *)right;
    return (a->start > b->start) - (a->start < b->start);
}

static size_t drain_shared(Ring *ring, RingVisitor visit, void *data)
{
    for (uint64_t head = head_of(ring); tail_of(ring) < head;)
        move_out(ring, NULL);
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(free_copy);
    for (Copy *copy = __atomic_exchange_n(&ring->copies, NULL, __ATOMIC_ACQUIRE); copy;
         copy = copy->next)
        g_ptr_array_add(copies, copy);
    g_ptr_array_sort(copies, compare_starts);
    size_t room = ring->size;
    FOR_EACH_PTR (Copy, copy, copies) {
        for (const uint64_t *at = copy->words; at < copy->words + copy->size / sizeof *at;) {
            const struct perf_event_header *record = (const void *)(at + 1);
            if (*at >= ring->unvisited) {
                visit(record, data);
                ring->unvisited = *at + 1;
            }
            at += 1 + record->size / sizeof *at;
        }
        room = MIN(room, copy->room);
    }
    return room;
}

size_t ring_drain(Ring *ring, RingVisitor visit, void *data)
{
    if (ring->pack)
        return drain_shared(ring, visit, data);
    Spare spare;
    uint64_t head = head_of(ring), tail = tail_of(ring);
    size_t size;
    const void *record;
    for (uint64_t at = tail; at < head && (record = record_at(ring, at, &size, &spare)); at += size)
        visit(record, data);
    /* The kernel has written on meanwhile, and gains no room until the tail moves. */
    uint64_t used = head_of(ring) - tail;
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return ring->size - used;
}

bool ring_is_filling(const Ring *ring)
{
    uint64_t tail = tail_of(ring);
    return head_of(ring) - tail >= ring->size / 4;
}

void ring_glance(const Ring *ring, uint64_t *position, RingVisitor visit, void *data)
{
    const uint64_t *words = (const void *)((const char *)ring->control + ring->mapped - ring->size);
    uint64_t tail = tail_of(ring), head = head_of(ring);
    uint64_t at = head - *position > ring->size / 2 ? MAX(tail, *position) : *position;
    *position = head;
    while (at < head) {
        union {
            struct perf_event_header header;
            uint64_t words[RING_GLANCE_BYTES / sizeof(uint64_t)];
        } start;
        for (size_t i = 0; i < G_N_ELEMENTS(start.words); i++)
            start.words[i] = words[(at / sizeof at + i) & (ring->size / sizeof at - 1)];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        size_t size = start.header.size;
        bool is_intact = at >= tail_of(ring) || head_of(ring) - at <= ring->size / 2;
        if (!is_intact || size < sizeof start.header || size % sizeof at)
            return;
        start.header.size = MIN(size, sizeof start);
        visit(&start.header, data);
        at += size;
    }
}
