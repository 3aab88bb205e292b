/* What the arguments of a blocked thread's call say about who, or what, will end its wait. */
#pragma once

#include "events/kernel/peek.h"
#include "events/kernel/syscalls.h"

enum { MOST_AWAITED_FDS = 8 };

typedef struct {
    int owner;            /* the tid in the futex or beside it, if it is a lock or a join; else 0 */
    int child;            /* the one process to be reaped; else 0 */
    bool is_shared;       /* a futex that other processes can wake */
    bool is_epoll;        /* the one descriptor is a set of others */
    bool locks_file;      /* the one descriptor is being locked */
    uint64_t timeout_ns;  /* from the start of the wait; 0: none */
    uint64_t deadline_ns; /* on CLOCK_MONOTONIC; 0: none */
    unsigned fd_count;
    struct {
        int fd;
        bool writes;
    } fds[MOST_AWAITED_FDS];
} Awaited;

/* `call` may be NULL. Whatever the thread's memory holds is taken: check ids before using them. */
Awaited awaited_read(int tid, const Blockage *blockage, const Syscall *call, ResourceKind kind);
