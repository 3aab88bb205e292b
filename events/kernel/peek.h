/* Looks into a thread that we may trace, without stopping it. */
#pragma once

#include "events/kernel/task.h"
#include "events/model/profile.h"

#include <sys/uio.h>

/* Keeps the thread's files in /proc open, which makes each look a few microseconds. */
typedef struct {
    int pid, tid;
    int syscall_fd, stat_fd, schedstat_fd; /* 0: not open yet */
} Peek;

void peek_close(Peek *peek);
/* For how many threads the limit on descriptors allows that. */
unsigned peek_threads_kept_open(void);

typedef struct {
    long number; /* -1: in no system call */
    uint64_t args[6], sp, pc;
} Blockage;

typedef enum { PEEK_BLOCKED, PEEK_RUNNABLE, PEEK_GONE, PEEK_DENIED } PeekResult;

PeekResult peek_blockage(Peek *peek, Blockage *blockage);
bool peek_is_stopped(Peek *peek);

/* How often the thread has got a CPU, and for how long it has had one and waited for one. */
typedef struct {
    uint64_t count, running_ns, runqueue_ns;
} Turns;

bool peek_turns(Peek *peek, Turns *turns);
/* Returns how many bytes could be read. */
size_t peek_memory(int tid, uint64_t address, void *buffer, size_t size);
/* The same for many pieces, which it puts one after the other. */
size_t peek_pieces(int tid, const struct iovec *pieces, size_t count, void *buffer);

typedef struct {
    Resource resource;
    uint64_t position;
    bool readable, writable;
    int64_t modified_ns;
} Descriptor;

bool peek_descriptor(int tid, int fd, Descriptor *descriptor);
/* The open descriptors, as ints; no more than `limit`. */
GArray *peek_descriptors(int tid, unsigned limit);
/* For task_io_read: of this thread alone. */
int peek_io_open(int pid, int tid);
