/*
 * A reader that sleeps on a pipe is woken by each write, at the writer's cost. So once output has
 * begun, the pipe is emptied by the clock instead, often enough that the writer finds room.
 */
#include "tools/experiment/drain.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"

#include <fcntl.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, USUAL_PIPE_BYTES = 64 << 10, MOST_PIPES = 16 };

struct Drain {
    int sink;
    GArray *pipes; /* struct pollfd; any but the last is held by a process that outlived its run */
    int capacity;  /* of the last */
    int newest;    /* its descriptor, or -1 once that is closed */
    size_t kept_bytes;
    GString *kept;
};

Drain *drain_new(size_t kept_bytes, GError **error)
{
    Drain drain = {.sink = open("/dev/null", O_WRONLY | O_CLOEXEC), .kept_bytes = kept_bytes};
    if (drain.sink < 0) {
        fail_errno(error, "cannot open /dev/null");
        return NULL;
    }
    drain.pipes = ARRAY_OF(struct pollfd);
    drain.kept = g_string_new("");
    return g_memdup2(&drain, sizeof drain);
}

static void close_pipe(Drain *drain, unsigned index)
{
    int fd = AT(struct pollfd, drain->pipes, index)->fd;
    drain->newest = fd == drain->newest ? -1 : drain->newest;
    close(fd);
    g_array_remove_index(drain->pipes, index);
}

void drain_free(Drain *drain)
{
    while (drain->pipes->len)
        close_pipe(drain, 0);
    g_array_unref(drain->pipes);
    g_string_free(drain->kept, TRUE);
    close(drain->sink);
    g_free(drain);
}

int drain_add_pipe(Drain *drain, GError **error)
{
    int ends[2];
    /* Large pipes count against a user's quota. */
    if (drain->pipes->len == MOST_PIPES)
        close_pipe(drain, 0);
    if (pipe2(ends, O_CLOEXEC) != 0) {
        fail_errno(error, "cannot make a pipe for the command's output");
        return -1;
    }
    drain->capacity = fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES) < 0 ? USUAL_PIPE_BYTES : PIPE_BYTES;
    g_array_append_vals(drain->pipes, &(struct pollfd){ends[0], POLLIN, 0}, 1);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    drain->newest = ends[0];
    g_string_truncate(drain->kept, 0);
    return ends[1];
}

const GString *drain_kept(const Drain *drain)
{
    return drain->kept;
}

static ssize_t keep(Drain *drain)
{
    GString *kept = drain->kept;
    if (kept->len > 2 * drain->kept_bytes)
        g_string_erase(kept, 0, (gssize)(kept->len - drain->kept_bytes));
    size_t length = kept->len;
    g_string_set_size(kept, length + PIPE_BYTES);
    ssize_t got = read(drain->newest, kept->str + length, PIPE_BYTES);
    g_string_truncate(kept, length + MAX(got, 0));
    return got;
}

/* Returns the bytes that there were. */
static size_t empty_pipes(Drain *drain)
{
    size_t bytes = 0;
    for (unsigned i = drain->pipes->len; i-- > 0;) {
        int fd = AT(struct pollfd, drain->pipes, i)->fd;
        ssize_t moved = drain->kept_bytes && fd == drain->newest
                            ? keep(drain)
                            : splice(fd, NULL, drain->sink, NULL, G_MAXINT, SPLICE_F_NONBLOCK);
        bytes += MAX(moved, 0);
        if (moved == 0)
            close_pipe(drain, i);
    }
    return bytes;
}

/* Until the pipe would be a quarter full. A sudden burst may have to wait for that long, so it is
 * also no more than a small part of the time for which output has flowed. */
static uint64_t nap_ns(const Drain *drain, size_t bytes, uint64_t gathered_ns, uint64_t flowed_ns)
{
    enum { SHORT_NS = 200000, LONG_NS = 10000000, PARTS = 200 };
    uint64_t filling_ns = gathered_ns / 4 * drain->capacity / bytes;
    return MIN(filling_ns, CLAMP(flowed_ns / PARTS, SHORT_NS, LONG_NS));
}

/* Returns whether it was one of `waits` that ended the sleep. */
static bool sleep_on_pipes(const Drain *drain, struct pollfd *waits, unsigned count)
{
    g_autoptr(GArray) all = g_array_copy(drain->pipes);
    g_array_append_vals(all, waits, count);
    poll(AT(struct pollfd, all, 0), all->len, -1);
    return poll(waits, count, 0) > 0;
}

void drain_await(Drain *drain, struct pollfd *waits, unsigned count)
{
    uint64_t emptied_at = now_ns(), began_at = 0;
    for (bool ready = false; !ready;) {
        size_t bytes = empty_pipes(drain);
        uint64_t now = now_ns();
        if (bytes) {
            began_at = began_at ?: now;
            struct timespec nap = {0, (long)nap_ns(drain, bytes, now - emptied_at, now - began_at)};
            ready = ppoll(waits, count, &nap, NULL) > 0;
        } else {
            ready = sleep_on_pipes(drain, waits, count);
        }
        emptied_at = now;
    }
    empty_pipes(drain);
}
