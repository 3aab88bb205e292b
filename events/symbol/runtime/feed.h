/* A file of names that a process writes while it runs, and when each part of it was written. */
#pragma once

#include "events/symbol/runtime/codemap.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    uid_t owner;
    /* On the wall clock. A file that was last written outside them is another process's. */
    int64_t started_ns, ended_ns;
    bool shares_our_pids;
} Author;

typedef struct {
    char *path; /* as its author sees it; NULL for a feed that does not exist */
    FILE *file;
    uint64_t used, size, looked_ns;
    int64_t modified_ns;
    uint8_t tail[64]; /* the last bytes that were used, to tell if it has been written anew */
} Feed;

/* Whether there is something new. If so, `file` is at `used`, and holds `size` bytes in all. */
bool feed_look(Feed *feed, const Author *author, Moment *written);
void feed_use(Feed *feed, uint64_t bytes);
/* For good: the name may now pass to another process. */
void feed_close(Feed *feed);
