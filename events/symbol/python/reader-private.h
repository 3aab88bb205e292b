/* What the files of the reader share. */
#pragma once

#include "events/symbol/python/code.h"
#include "events/symbol/python/reader.h"

/* Where a thread's frames have lately been. */
typedef struct {
    int tid;
    Forecast forecast;
} Habit;

struct PythonReader {
    const PythonProcess *process;
    const PythonLayout *layout;
    GHashTable *states;    /* a thread's inner id -> the address of its PyThreadState */
    GHashTable *inner_ids; /* tid -> that id */
    uint64_t next_search_ns;
    GHashTable *codes; /* address -> PythonCode */
    size_t code_bytes;
    int was_refuted;     /* since it last read; set by another thread */
    unsigned doublings;  /* of the proofs after which code is trusted */
    Habit *habits[16];   /* by tid, as far as they differ; or NULL */
    GHashTable *futexes; /* the hashes of an address and a line at which no lock was found */
};

/* The thread's state; 0 if it has none, or no frames. */
uint64_t python_thread_state(PythonReader *reader, Glimpse *glimpse, uint64_t now_ns);
