#include "events/sample/awaited.h"

#include "events/kernel/clock.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>
#include <sys/wait.h>

static uint64_t time_at(int tid, uint64_t address, bool in_microseconds)
{
    struct timespec time;
    if (!address || peek_memory(tid, address, &time, sizeof time) != sizeof time)
        return 0;
    time.tv_nsec = CLAMP(time.tv_nsec, 0, 999999999) * (in_microseconds ? 1000 : 1);
    return timespec_ns(time);
}

static uint64_t milliseconds_ns(uint64_t argument)
{
    return (uint64_t)MAX((int)argument, 0) * 1000000;
}

/* By the layouts of glibc's pthread_mutex_t and pthread_rwlock_t, from the word that is waited on.
 */
static int owner_of(int tid, const Blockage *blockage)
{
    enum { CONTENDED = 2, WRITE_LOCKED = 3, MUTEX_KINDS = 0x400 };
    int operation = (int)blockage->args[1] & FUTEX_CMD_MASK;
    uint32_t expected = blockage->args[2], words[5];
    bool inherits_priority = operation == FUTEX_LOCK_PI;
    if (!inherits_priority && expected != CONTENDED && expected != WRITE_LOCKED)
        return expected & FUTEX_WAITERS ? (int)(expected & FUTEX_TID_MASK) : 0; /* robust */
    if (peek_memory(tid, blockage->args[0], words, sizeof words) != sizeof words)
        return 0;
    if (inherits_priority)
        return (int)(words[0] & FUTEX_TID_MASK);
    if (expected == WRITE_LOCKED)
        return (int)(words[3] ?: words[4]); /* writers wait one word further on than readers */
    return words[3] && words[4] < MUTEX_KINDS ? (int)words[2] : 0;
}

static void read_futex(int tid, const Blockage *blockage, ResourceKind kind, Awaited *awaited)
{
    const uint64_t *args = blockage->args;
    awaited->is_shared = !(args[1] & FUTEX_PRIVATE_FLAG) && kind != RESOURCE_JOIN;
    awaited->owner = kind == RESOURCE_JOIN ? (int)args[2] : owner_of(tid, blockage);
    int64_t time_ns = (int64_t)time_at(tid, args[3], false);
    if ((args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
        awaited->timeout_ns = time_ns;
    else if (time_ns && args[1] & FUTEX_CLOCK_REALTIME)
        awaited->deadline_ns =
            MAX(time_ns - clock_now_ns(CLOCK_REALTIME) + clock_now_ns(CLOCK_MONOTONIC), 1);
    else
        awaited->deadline_ns = time_ns;
}

static void add_descriptor(Awaited *awaited, int fd, bool writes)
{
    if (fd < 0 || awaited->fd_count == MOST_AWAITED_FDS)
        return;
    awaited->fds[awaited->fd_count].fd = fd;
    awaited->fds[awaited->fd_count++].writes = writes;
}

static void read_poll(int tid, const uint64_t *args, bool has_timespec, Awaited *awaited)
{
    struct pollfd polled[MOST_AWAITED_FDS];
    size_t size =
        peek_memory(tid, args[0], polled, MIN(args[1], MOST_AWAITED_FDS) * sizeof *polled);
    for (size_t i = 0; i < size / sizeof *polled; i++)
        add_descriptor(awaited, polled[i].fd, polled[i].events & POLLOUT);
    awaited->timeout_ns = has_timespec ? time_at(tid, args[2], false) : milliseconds_ns(args[2]);
}

static void read_select(int tid, const uint64_t *args, bool has_timespec, Awaited *awaited)
{
    int count = CLAMP((int)args[0], 0, FD_SETSIZE);
    for (int writes = 0; writes <= 1; writes++) {
        fd_set set;
        FD_ZERO(&set);
        if (args[1 + writes])
            peek_memory(tid, args[1 + writes], &set, (count + 7) / 8);
        for (int fd = 0; fd < count; fd++)
            if (FD_ISSET(fd, &set))
                add_descriptor(awaited, fd, writes);
    }
    awaited->timeout_ns = time_at(tid, args[4], !has_timespec);
}

static bool locks_file(const char *call, const uint64_t *args)
{
    return g_str_equal(call, "flock") ||
           (g_str_equal(call, "fcntl") && (args[1] == F_SETLKW || args[1] == F_OFD_SETLKW));
}

Awaited awaited_read(int tid, const Blockage *blockage, const Syscall *call, ResourceKind kind)
{
    Awaited awaited = {0};
    if (!call || kind == RESOURCE_STOP || kind == RESOURCE_FILE || kind == RESOURCE_TIMER)
        return awaited;
    const uint64_t *args = blockage->args;
    const char *name = call->name;
    if (call->shape == CALL_FUTEX) {
        read_futex(tid, blockage, kind, &awaited);
    } else if (call->shape == CALL_POLL) {
        read_poll(tid, args, g_str_equal(name, "ppoll"), &awaited);
    } else if (strstr(name, "select")) {
        read_select(tid, args, *name == 'p', &awaited);
    } else if (g_str_has_prefix(name, "epoll")) {
        awaited = (Awaited){.is_epoll = true, .timeout_ns = milliseconds_ns(args[3])};
        add_descriptor(&awaited, (int)args[0], false);
    } else if (call->shape != CALL_OTHER || (awaited.locks_file = locks_file(name, args))) {
        add_descriptor(&awaited, (int)args[0],
                       call->shape == CALL_WRITE || g_str_has_prefix(name, "send"));
    } else if (g_str_equal(name, "wait4")) {
        awaited.child = MAX((int)args[0], 0);
    } else if (g_str_equal(name, "waitid")) {
        awaited.child = args[0] == P_PID ? (int)args[1] : 0;
    } else if (g_str_equal(name, "rt_sigtimedwait")) {
        awaited.timeout_ns = time_at(tid, args[2], false);
    } else {
        awaited.is_shared = g_str_has_prefix(name, "sem");
    }
    return awaited;
}
