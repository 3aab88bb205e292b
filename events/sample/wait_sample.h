/* What a blocked thread is waiting for, from one look at it. */
#pragma once

#include "events/kernel/ends.h"
#include "events/sample/awaited.h"

/* The detail of a RECORD_WAIT_SAMPLE. */
typedef struct {
    uint64_t time;
    bool blocked, runnable; /* neither: it is gone, or may not be looked at */
    bool splits_wait; /* it has not woken since the last look, but now waits for something else */
    bool has_runqueue;
    bool is_still;                    /* it has not run since a look found it blocked */
    uint64_t turns;                   /* how often it has got a CPU */
    uint64_t runqueue_ns, running_ns; /* since the run began */
    Blockage blockage;
    const Syscall *call; /* NULL if it is in none, or in one that is not known */
    Resource resource;
    Awaited awaited;
    bool knows_peers; /* from an earlier search for the other ends of those descriptors */
    Peers peers;
    size_t stack_size; /* 0 if the thread moved on before it was copied */
    uint8_t stack[];
} WaitSample;

/* Never NULL. *denied is set if this user may not look. */
WaitSample *wait_sample_take(Peek *peek, size_t stack_bytes, bool *denied);
/* Far cheaper, for a thread that was blocked with those totals. NULL unless it still is. */
WaitSample *wait_sample_if_still(Peek *peek, Turns last);

/*
 * A wait that was too short to be seen is taken to be like the last one of about its length that
 * was seen. Waits of one length are equally likely to be seen, so this favours none of them.
 */
enum { WAIT_CLASSES = 12 };
unsigned wait_class(uint64_t length_ns);
/* A thread may block between the start of a look and its end. */
enum { WAIT_SAMPLE_SLACK_NS = 30000 };
