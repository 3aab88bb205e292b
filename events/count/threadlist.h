/* Which threads a run had, with their names and lives, as its records tell. */
#pragma once

#include "events/model/record.h"
#include "events/model/run.h"

/* The containers are borrowed. */
typedef struct {
    GArray *threads;   /* Thread, of all runs */
    GHashTable *index; /* tid -> index + 1 of this run's latest thread with that id */
    unsigned run;
    GArray *unused; /* the indices of rows that may be used again, or NULL */
} ThreadList;

/* The latest thread with that id, or NULL. Valid until the next is added. */
Thread *threadlist_find(ThreadList list, int tid);
Thread *threadlist_add(ThreadList list, int pid, int tid, uint64_t start_ns);
/* Adds those of these ints that still exist. */
void threadlist_add_running(ThreadList list, const GArray *tids);
/* For any record, at `time_ns` into the run. */
void threadlist_follow(ThreadList list, const Record *record, uint64_t time_ns);
/* A thread that execs goes on under the main thread's id, and no record ends its own. This does. */
bool threadlist_untold_exit(ThreadList list, const Record *next, Record *end);
