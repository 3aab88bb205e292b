/* A perf ring buffer that any number of events write to. */
#pragma once

#include "events/base/error.h"
#include "events/kernel/spill.h"

#include <linux/perf_event.h>
#include <stdint.h>

typedef struct Ring Ring;

/*
 * For events on `cpu`. `pages` is a power of two. Fails with ERROR_UNAVAILABLE if that is more
 * memory than this user may lock.
 */
Ring *ring_open(int cpu, unsigned pages, GError **error);
/* The ring of one event that is not inherited. Takes the descriptor. */
Ring *ring_of_event(int fd, unsigned pages, GError **error);
void ring_close(Ring *ring);

/* Makes an attribute fit for ring_attach: the clocks must agree. */
void ring_prepare_attr(struct perf_event_attr *attr);
bool ring_attach(Ring *ring, int event_fd);
/* Readable when the ring is a quarter full. */
int ring_fd(const Ring *ring);

typedef void (*RingVisitor)(const struct perf_event_header *record, void *data);
/* Visits every waiting record. Returns how many bytes were still free at the fullest. */
size_t ring_drain(Ring *ring, RingVisitor visit, void *data);
/* For any thread: whether it is as full as makes its descriptor readable. */
bool ring_is_filling(const Ring *ring);
/* For any thread: visits the start of each record from *position on, cut to RING_GLANCE_BYTES, and
 * leaves them all in the ring. What may have been overwritten by now is skipped. */
enum { RING_GLANCE_BYTES = 64 };
void ring_glance(const Ring *ring, uint64_t *position, RingVisitor visit, void *data);

/*
 * Copies a record without its padding, and returns the size of the copy; 0 drops it. The record may
 * change meanwhile, so only `size` can be trusted.
 */
typedef size_t (*RingPacker)(const void *record, size_t size, void *packed, void *data);
/* From now on, other threads may relieve the ring. */
void ring_share(Ring *ring, RingPacker pack, void *data);
/*
 * If the ring is filling up, moves its records to the spill, where ring_drain finds them. It takes
 * no lock, so a thread that is held up holds up no other. The spill must outlive the ring.
 */
void ring_relieve(Ring *ring, Spill *spill);
size_t ring_size(const Ring *ring);
