/* The processes of a recording, and which threads are theirs. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    unsigned thread;     /* its first row among the threads; rows are in that order */
    int pid, ppid;       /* ppid 0: not known */
    int parent_thread;   /* the row of the thread that forked it, or -1 */
    const char *command; /* for a shell, without secrets; NULL if it ended before it was read */
    /* The most that it had resident until that time; 0: never seen. */
    uint64_t peak_bytes, peak_seen_ns;
} ProcessInfo;

/* A copy of `stored`, with a bare row for each process that only `threads` know of, as in an old
 * recording. Sets `*of_thread` to each thread's row in it, since pids may be reused; free both. */
GArray *processes_of_threads(const GArray *threads, const GArray *stored, unsigned **of_thread);
