#include "events/kernel/ring.h"

#include "events/kernel/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct Ring {
    int fd;
    struct perf_event_mmap_page *control;
    size_t mapped, size;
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

void ring_close(Ring *ring)
{
    if (!ring)
        return;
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

size_t ring_drain(Ring *ring, RingVisitor visit, void *data)
{
    const char *bytes = (const char *)ring->control + (ring->mapped - ring->size);
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;

    while (tail < head) {
        size_t offset = tail & (ring->size - 1), until_end = ring->size - offset;
        const struct perf_event_header *record = (const void *)(bytes + offset);
        if (record->size < sizeof *record)
            break;
        if (record->size <= until_end) {
            visit(record, data);
        } else {
            g_autofree char *whole = g_malloc(record->size);
            memcpy(whole, record, until_end);
            memcpy(whole + until_end, bytes, record->size - until_end);
            visit((const void *)whole, data);
        }
        tail += record->size;
    }
    /* The kernel has written on meanwhile, and gains no room until the tail moves. */
    uint64_t used =
        __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->control->data_tail;
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return ring->size - used;
}
