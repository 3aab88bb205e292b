#include "events/kernel/headstart.h"

#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { ROOM = 4 << 20, STACK_BYTES = 256 << 10 };

struct HeadStart {
    int fd;
    pthread_t reader;
    atomic_bool stops;
    size_t filled, taken;
    char text[ROOM];
};

static void *read_on(void *data)
{
    HeadStart *start = data;
    for (ssize_t size; !start->stops && (size = read(start->fd, start->text + start->filled,
                                                     ROOM - start->filled)) > 0;)
        start->filled += size;
    return NULL;
}

static bool start_reader(HeadStart *start)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&start->reader, &attributes, read_on, start) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static int close_file(void *data)
{
    HeadStart *start = data;
    if (start->fd >= 0)
        close(start->fd);
    g_free(start);
    return 0;
}

HeadStart *head_start_new(const char *path)
{
    HeadStart *start = g_new0(HeadStart, 1);
    start->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (start->fd >= 0 && start_reader(start))
        return start;
    close_file(start);
    return NULL;
}

static ssize_t read_file(void *data, char *buffer, size_t size)
{
    HeadStart *start = data;
    if (start->taken == start->filled)
        return read(start->fd, buffer, size);
    size = MIN(size, start->filled - start->taken);
    memcpy(buffer, start->text + start->taken, size);
    start->taken += size;
    return (ssize_t)size;
}

FILE *head_start_finish(HeadStart *start)
{
    start->stops = true;
    pthread_join(start->reader, NULL);
    return fopencookie(start, "r", (cookie_io_functions_t){.read = read_file, .close = close_file});
}
