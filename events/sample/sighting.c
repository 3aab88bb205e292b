#include "events/sample/sighting.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>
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

static int descriptor_of(const Peek *peek, const Sighting *sighting)
{
    const uint64_t *args = sighting->blockage.args;
    CallShape shape = sighting->call->shape;
    if (shape >= CALL_READ && shape <= CALL_ON_DESCRIPTOR)
        return (int)args[0];
    struct pollfd only;
    if (shape == CALL_POLL && args[1] == 1 &&
        peek_memory(peek->tid, args[0], &only, sizeof only) == sizeof only)
        return only.fd;
    return -1;
}

static Resource resource_of(const Peek *peek, const Sighting *sighting)
{
    const Blockage *blockage = &sighting->blockage;
    const Syscall *call = sighting->call;
    if (blockage->stopped)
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
    int fd = descriptor_of(peek, sighting);
    return fd >= 0 && peek_descriptor(peek->tid, fd, &descriptor) ? descriptor.resource
                                                                  : (Resource){.kind = call->kind};
}

Sighting *sighting_take(Peek *peek, size_t stack_bytes, bool *denied)
{
    Blockage blockage = {0};
    PeekResult result = peek_blockage(peek, &blockage);
    *denied |= result == PEEK_DENIED;
    bool blocked = result == PEEK_BLOCKED;
    Sighting *sighting = g_malloc(sizeof *sighting + (blocked ? stack_bytes : 0));
    *sighting =
        (Sighting){.blocked = blocked, .runnable = result == PEEK_RUNNABLE, .blockage = blockage};
    if (blocked) {
        sighting->stack_size =
            stack_bytes ? peek_memory(peek->tid, blockage.sp, sighting->stack, stack_bytes) : 0;
        sighting = g_realloc(sighting, sizeof *sighting + sighting->stack_size);
        sighting->call = syscall_by_number(blockage.number);
        sighting->resource = resource_of(peek, sighting);
    }
    sighting->has_runqueue = peek_runqueue_ns(peek, &sighting->runqueue_ns);
    return sighting;
}
