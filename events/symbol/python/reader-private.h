/* What the files of the reader share. */
#pragma once

#include "events/symbol/python/code.h"
#include "events/symbol/python/reader.h"

struct PythonReader {
    const PythonProcess *process;
    const PythonLayout *layout;
    GHashTable *states;    /* a thread's inner id -> the address of its PyThreadState */
    GHashTable *inner_ids; /* tid -> that id */
    uint64_t next_search_ns;
    GHashTable *codes; /* address -> PythonCode */
    size_t code_bytes;
    uint64_t checks;
    uint64_t changed_ns; /* when code was last found to be gone */
    int last_tid;
    PageList last_pages; /* that held its frames */
    GArray *pieces;
    GByteArray *answer;
    GHashTable *futexes; /* the hashes of an address and a line at which no lock was found */
};

/* The thread's state; 0 if it has none, or no frames. */
uint64_t python_thread_state(PythonReader *reader, Glimpse *glimpse, uint64_t now_ns);
/* The address of the pointer to a thread's innermost frame. */
uint64_t python_top_slot(const PythonLayout *layout, Glimpse *glimpse, uint64_t state);
