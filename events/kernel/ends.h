/* Which processes have the other end of a pipe or a local socket, or the lock on a file. */
#pragma once

#include <stdbool.h>

enum { MOST_PEERS = 16 };

typedef struct {
    int pids[MOST_PEERS];
    unsigned count;
    bool has_outsider; /* some end is with none of the processes that are searched */
} Peers;

typedef struct Ends Ends;

Ends *ends_new(void);
void ends_free(Ends *ends);
/* A process to search has begun or run exec, or else it has ended. */
void ends_follow(Ends *ends, int pid, bool lives);
/* Searching gets only a small part of the time. Whether some of that is left. */
bool ends_can_search(const Ends *ends);

typedef enum { END_READS, END_WRITES, END_POLLS_SET, END_LOCKS } EndUse;

/* Adds those who can end the wait of process `pid` on its descriptor. */
void ends_find(Ends *ends, int pid, int fd, EndUse use, Peers *peers);
