/* One ring for each CPU, and the records of all of them in order of time. */
#pragma once

#include "events/base/error.h"
#include "events/kernel/attach.h"
#include "events/kernel/ring.h"
#include "events/model/record.h"

typedef struct Tracer Tracer;

enum { TRACER_SWITCHES }; /* the first stream */

typedef struct {
    bool switches, maps, data_maps;
    bool switches_apart;     /* so that they can be paused, as TRACER_SWITCHES */
    size_t ring_bytes;       /* wanted; rings shrink to what may be locked */
    size_t least_ring_bytes; /* but no further than this */
    /* If set, these CPUs include the attachment's, and the others give all but switches. */
    const GArray *side_cpus;
} TracerOptions;

/* Forks, exits and names are always traced. The attachment must outlive the tracer. */
Tracer *tracer_open(const Attachment *attachment, const TracerOptions *options, GError **error);
void tracer_close(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_close)

/* Completes a sampling event's attribute, and returns the stream number of its samples. */
int tracer_new_stream(Tracer *tracer, struct perf_event_attr *attr);
/* Has an event with that attribute, which the caller opened on `cpu`, write to the ring. */
bool tracer_join(Tracer *tracer, int stream, int fd, int cpu);
/* Both steps, on every task and CPU. Returns the stream, or -1 with errno set. */
int tracer_sample(Tracer *tracer, struct perf_event_attr attr);

typedef struct {
    const struct perf_event_attr *leader; /* only counts, and heads each event's group; or NULL */
    const GArray *cpus;                   /* only these, or NULL */
    bool paused;                          /* until tracer_pause says otherwise */
    bool beside;                          /* on the side CPUs, in place of the attachment's */
    bool any_task; /* for a PMU that cannot follow a task: whatever runs on the CPUs, from now on */
    bool follows_first; /* each event is in the group of the first stream's, and starts by itself */
} SampleWhere;

int tracer_sample_where(Tracer *tracer, struct perf_event_attr attr, SampleWhere where);

typedef struct {
    int fd, cpu;
    uint64_t id;
    Ring *ring;
} TracedEvent;

/* Those that tracer_sample opened for the stream. */
GArray *tracer_events(const Tracer *tracer, int stream);

/* For any thread: whether that CPU's ring may make tracer_fd readable, as it does at first. */
void tracer_listen(const Tracer *tracer, int cpu, bool listens);

/* Adds a record of our own, taking its detail, to be drained in its turn. */
void tracer_inject(Tracer *tracer, const Record *record);

/* Starts the events that an exec does not start. */
void tracer_enable(Tracer *tracer);

/* Stops or resumes a stream that tracer_sample opened. */
void tracer_pause(Tracer *tracer, int stream, bool paused);
/* For a command's threads that start from now on; those that run keep the period that they have. */
void tracer_set_period(Tracer *tracer, int stream, uint64_t period);
/* As it is, which may be less than was wanted. */
size_t tracer_ring_bytes(const Tracer *tracer);
/* Says whether the rings are about to fill within milliseconds. Returns whether the tracer is ready
 * for that; if not, ask again. */
bool tracer_expect_flood(Tracer *tracer, bool expected);
/* Readable when a ring is filling up. */
int tracer_fd(const Tracer *tracer);

/*
 * The Records before `until`, a time that has passed; later ones wait for the next call. The array
 * frees their details. A ring that was found full adds a RECORD_LOST of 0, since the kernel only
 * reports a loss with its next record.
 */
GArray *tracer_drain(Tracer *tracer, uint64_t until);
/* How many records the drains so far have missed; 0 also while the kernel has not told all. */
uint64_t tracer_lost(const Tracer *tracer);
