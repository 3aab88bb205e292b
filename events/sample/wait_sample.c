#include "events/sample/wait_sample.h"

#include "events/base/names.h"
#include "events/kernel/perf.h"
#include "events/kernel/sockets.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>

unsigned wait_class(uint64_t length_ns)
{
    enum { SHORTEST_SHIFT = 13 }; /* 8 us; the last class starts at 8 ms */
    return length_ns >> SHORTEST_SHIFT
               ? MIN(g_bit_storage(length_ns >> SHORTEST_SHIFT), WAIT_CLASSES - 1)
               : 0;
}

/* By glibc's and musl's use of futexes. The stack, where there is one, may know better. */
static ResourceKind futex_kind(const Peek *peek, const Blockage *blockage)
{
    enum { CONTENDED = 2 };
    int operation = (int)blockage->args[1] & FUTEX_CMD_MASK;
    uint32_t expected = blockage->args[2];
    if (operation == FUTEX_LOCK_PI || (operation == FUTEX_WAIT && expected == CONTENDED))
        return RESOURCE_LOCK;
    bool shared = !(blockage->args[1] & FUTEX_PRIVATE_FLAG);
    char name[16];
    if (shared && expected > CONTENDED && task_name(peek->pid, (int)expected, name))
        return RESOURCE_JOIN;
    return RESOURCE_CONDITION;
}

static int descriptor_of(const Peek *peek, const WaitSample *wait_sample)
{
    const uint64_t *args = wait_sample->blockage.args;
    CallShape shape = wait_sample->call->shape;
    if (shape >= CALL_READ && shape <= CALL_ON_DESCRIPTOR)
        return (int)args[0];
    struct pollfd only;
    if (shape == CALL_POLL && args[1] == 1 &&
        peek_memory(peek->tid, args[0], &only, sizeof only) == sizeof only)
        return only.fd;
    return -1;
}

enum { MOST_POLLED = 64 };

static bool polls_clients(int tid, const uint64_t *args)
{
    struct pollfd polled[MOST_POLLED];
    size_t size = peek_memory(tid, args[0], polled, MIN(args[1], MOST_POLLED) * sizeof *polled);
    for (size_t i = 0; i < size / sizeof *polled; i++)
        if (polled[i].events & (POLLIN | POLLRDNORM) && socket_has_clients(tid, polled[i].fd))
            return true;
    return false;
}

static bool selects_clients(int tid, const uint64_t *args)
{
    fd_set readable;
    FD_ZERO(&readable);
    int count = CLAMP((int)args[0], 0, FD_SETSIZE);
    peek_memory(tid, args[1], &readable, (count + 7) / 8);
    for (int fd = 0, tried = 0; fd < count && tried < MOST_POLLED; fd++) {
        if (!FD_ISSET(fd, &readable))
            continue;
        if (socket_has_clients(tid, fd))
            return true;
        tried++;
    }
    return false;
}

/* For a connection, or for the next request on one. */
static bool awaits_clients(int tid, const WaitSample *wait_sample)
{
    const Syscall *call = wait_sample->call;
    const uint64_t *args = wait_sample->blockage.args;
    ResourceKind kind = wait_sample->resource.kind;
    if (!call || (kind != RESOURCE_SOCKET && kind != RESOURCE_POLL))
        return false;
    if (call->shape == CALL_POLL)
        return polls_clients(tid, args);
    if (strstr(call->name, "select"))
        return selects_clients(tid, args);
    if (g_str_has_prefix(call->name, "epoll"))
        return epoll_has_clients(tid, (int)args[0]);
    bool reads = call->shape == CALL_READ || g_str_has_prefix(call->name, "recv");
    return g_str_has_prefix(call->name, "accept") ||
           (reads && socket_has_clients(tid, (int)args[0]));
}

static Resource resource_of(Peek *peek, const WaitSample *wait_sample)
{
    const Blockage *blockage = &wait_sample->blockage;
    const Syscall *call = wait_sample->call;
    if (peek_is_stopped(peek))
        return (Resource){.kind = RESOURCE_STOP};
    if (!call)
        return (Resource){.kind = blockage->number < 0 ? RESOURCE_FAULT : RESOURCE_OTHER};
    if (call->shape == CALL_FUTEX)
        return (Resource){.kind = futex_kind(peek, blockage), .address = blockage->args[0]};
    /* Waiting for no descriptor is sleeping. */
    if ((call->shape == CALL_POLL && blockage->args[1] == 0) ||
        (strstr(call->name, "select") && blockage->args[0] == 0))
        return (Resource){.kind = call->number == SYS_ppoll && !blockage->args[2] ? RESOURCE_SIGNAL
                                                                                  : RESOURCE_TIMER};
    Descriptor descriptor;
    int fd = descriptor_of(peek, wait_sample);
    return fd >= 0 && peek_descriptor(peek->tid, fd, &descriptor) ? descriptor.resource
                                                                  : (Resource){.kind = call->kind};
}

static const char *name_file_lock(int tid, int fd)
{
    Descriptor descriptor;
    if (!peek_descriptor(tid, fd, &descriptor))
        return NULL;
    g_autofree char *name = g_strconcat("the lock on ", descriptor.resource.name, NULL);
    return name_intern(name);
}

/* Whether a thread that ran while its stack was copied is back where the copy says. */
static bool is_back(Peek *peek, const WaitSample *wait_sample)
{
    uint8_t top[256];
    size_t size = MIN(sizeof top, wait_sample->stack_size);
    Blockage again;
    return peek_memory(peek->tid, wait_sample->blockage.sp, top, size) == size &&
           memcmp(top, wait_sample->stack, size) == 0 &&
           peek_blockage(peek, &again) == PEEK_BLOCKED && again.sp == wait_sample->blockage.sp &&
           again.pc == wait_sample->blockage.pc;
}

static void set_totals(WaitSample *wait_sample, Turns turns)
{
    wait_sample->turns = turns.count;
    wait_sample->runqueue_ns = turns.runqueue_ns;
    wait_sample->running_ns = turns.running_ns;
}

WaitSample *wait_sample_if_still(Peek *peek, Turns last)
{
    WaitSample seen = {.time = now_ns(), .has_runqueue = true, .is_still = true};
    Turns turns;
    if (!peek_turns(peek, &turns) || turns.count != last.count ||
        turns.running_ns != last.running_ns || peek_blockage(peek, &seen.blockage) == PEEK_RUNNABLE)
        return NULL;
    set_totals(&seen, turns);
    return g_memdup2(&seen, sizeof seen);
}

WaitSample *wait_sample_take(Peek *peek, size_t stack_bytes, bool *denied)
{
    WaitSample seen = {0};
    Turns before = {0}, after;
    seen.has_runqueue = peek_turns(peek, &before);
    set_totals(&seen, before);
    seen.time = now_ns();
    PeekResult result = peek_blockage(peek, &seen.blockage);
    uint64_t answered = now_ns();
    *denied |= result == PEEK_DENIED;
    seen.runnable = result == PEEK_RUNNABLE;
    if (result != PEEK_BLOCKED)
        return g_memdup2(&seen, sizeof seen);

    WaitSample *wait_sample = g_malloc(sizeof seen + stack_bytes);
    *wait_sample = seen;
    if (stack_bytes)
        wait_sample->stack_size =
            peek_memory(peek->tid, seen.blockage.sp, wait_sample->stack, stack_bytes);
    if (peek_turns(peek, &after) && after.count == before.count) {
        wait_sample->time = answered;
        set_totals(wait_sample, after);
    } else if (answered - seen.time > 2 * (uint64_t)WAIT_SAMPLE_SLACK_NS) {
        /* There is no telling which of its waits this was. */
        wait_sample->runnable = true;
        wait_sample->stack_size = 0;
    } else if (stack_bytes && !is_back(peek, wait_sample)) {
        wait_sample->stack_size = 0;
    }
    wait_sample->blocked = !wait_sample->runnable;
    if (wait_sample->blocked) {
        wait_sample->call = syscall_by_number(seen.blockage.number);
        wait_sample->resource = resource_of(peek, wait_sample);
        if (stack_bytes)
            wait_sample->awaited = awaited_read(peek->tid, &seen.blockage, wait_sample->call,
                                                wait_sample->resource.kind);
        if (wait_sample->awaited.locks_file)
            wait_sample->resource.name = name_file_lock(peek->tid, wait_sample->awaited.fds[0].fd);
        if (awaits_clients(peek->tid, wait_sample))
            wait_sample->resource = (Resource){.kind = wait_sample->resource.kind,
                                               .name = g_intern_static_string(CLIENTS_NAME)};
    }
    return g_realloc(wait_sample, sizeof seen + wait_sample->stack_size);
}
