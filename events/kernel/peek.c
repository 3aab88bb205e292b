#include "events/kernel/peek.h"

#include "events/base/names.h"
#include "events/kernel/clock.h"
#include "events/kernel/procfs.h"
#include "events/kernel/rlimits.h"
#include "events/kernel/storage.h"
#include "events/kernel/sysfile.h"
#include "events/kernel/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int open_file(int pid, int tid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", proc_id(pid), proc_id(tid), file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_kept(const Peek *peek, int *fd, const char *file, char *text, size_t size)
{
    if (*fd <= 0)
        *fd = open_file(peek->pid, peek->tid, file);
    ssize_t length = *fd < 0 ? -1 : pread(*fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

void peek_close(Peek *peek)
{
    int *fds[] = {&peek->syscall_fd, &peek->stat_fd, &peek->schedstat_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (*fds[i] > 0)
            close(*fds[i]);
        *fds[i] = 0;
    }
}

static char state_of(Peek *peek)
{
    char text[TASK_STAT_BYTES];
    TaskStat stat;
    if (read_kept(peek, &peek->stat_fd, "stat", text, sizeof text) && task_stat_parse(text, &stat))
        return stat.state;
    return 'X';
}

PeekResult peek_blockage(Peek *peek, Blockage *blockage)
{
    char text[256], *at = text;
    if (!read_kept(peek, &peek->syscall_fd, "syscall", text, sizeof text)) {
        if (errno != EPERM && errno != EACCES)
            return PEEK_GONE;
        /* A zombie's files belong to root. */
        char state = state_of(peek);
        return state == 'R'                   ? PEEK_RUNNABLE
               : state == 'Z' || state == 'X' ? PEEK_GONE
                                              : PEEK_DENIED;
    }
    if (*text == 'r')
        return PEEK_RUNNABLE;
    *blockage = (Blockage){.number = strtol(at, &at, 10)};
    for (int i = 0; i < 6 && blockage->number >= 0; i++)
        blockage->args[i] = strtoull(at, &at, 16);
    blockage->sp = strtoull(at, &at, 16);
    blockage->pc = strtoull(at, &at, 16);
    return blockage->pc ? PEEK_BLOCKED : PEEK_GONE;
}

bool peek_is_stopped(Peek *peek)
{
    return g_ascii_toupper(state_of(peek)) == 'T';
}

bool peek_turns(Peek *peek, Turns *turns)
{
    char text[96];
    char *at = read_kept(peek, &peek->schedstat_fd, "schedstat", text, sizeof text)
                   ? strchr(text, ' ')
                   : NULL;
    if (!at)
        return false;
    turns->running_ns = strtoull(text, NULL, 10);
    turns->runqueue_ns = strtoull(at, &at, 10);
    turns->count = strtoull(at, NULL, 10);
    return true;
}

unsigned peek_threads_kept_open(void)
{
    enum { MOST = 2048, FILES_EACH = 4 };
    /* Half of the descriptors are left for everything else. */
    return MIN(limits_descriptors() / 2 / FILES_EACH, MOST);
}

size_t peek_memory(int tid, uint64_t address, void *buffer, size_t size)
{
    ssize_t length = process_vm_readv(tid, &(struct iovec){buffer, size}, 1,
                                      &(struct iovec){(void *)address, size}, 1, 0);
    return MAX(length, 0);
}

size_t peek_pieces(int tid, const struct iovec *pieces, size_t count, void *buffer)
{
    size_t done = 0;
    for (size_t first = 0; first < count; first += IOV_MAX) {
        struct iovec room = {(char *)buffer + done, 0};
        size_t some = MIN(count - first, IOV_MAX);
        for (size_t i = 0; i < some; i++)
            room.iov_len += pieces[first + i].iov_len;
        ssize_t length = process_vm_readv(tid, &room, 1, pieces + first, some, 0);
        done += MAX(length, 0);
        if (length != (ssize_t)room.iov_len)
            break;
    }
    return done;
}

static ResourceKind kind_of(mode_t mode)
{
    if (S_ISREG(mode) || S_ISBLK(mode) || S_ISDIR(mode))
        return RESOURCE_FILE;
    if (S_ISFIFO(mode))
        return RESOURCE_PIPE;
    return S_ISSOCK(mode) ? RESOURCE_SOCKET : RESOURCE_DEVICE;
}

static bool read_info(int tid, int fd, uint64_t *position, unsigned *flags)
{
    char path[64], text[128];
    snprintf(path, sizeof path, "/proc/%d/fdinfo/%d", proc_id(tid), fd);
    if (!read_start(AT_FDCWD, path, text, sizeof text) || !find_field(text, "pos") ||
        !find_field(text, "flags"))
        return false;
    *position = strtoull(find_field(text, "pos"), NULL, 10);
    *flags = strtoul(find_field(text, "flags"), NULL, 8);
    return true;
}

bool peek_descriptor(int tid, int fd, Descriptor *descriptor)
{
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", proc_id(tid), fd);
    ssize_t length = readlink(path, target, sizeof target - 1);
    struct stat status;
    unsigned flags;
    if (length <= 0)
        return false;
    target[length] = '\0';
    /* A service has many of these, and there is no more to learn of them. */
    if (g_str_has_prefix(target, "socket:[")) {
        *descriptor = (Descriptor){.resource = {.kind = RESOURCE_SOCKET,
                                                .name = name_intern(target),
                                                .mode = g_intern_static_string("rw")},
                                   .readable = true,
                                   .writable = true};
        return true;
    }
    if (stat(path, &status) != 0 || !read_info(tid, fd, &descriptor->position, &flags))
        return false;
    if (status.st_nlink == 0 && g_str_has_suffix(target, " (deleted)"))
        target[length - strlen(" (deleted)")] = '\0';

    Resource *resource = &descriptor->resource;
    *resource = (Resource){.kind = kind_of(status.st_mode), .name = name_intern(target)};
    if (*target != '/' && resource->kind == RESOURCE_FILE)
        resource->kind = RESOURCE_DEVICE; /* an eventfd or the like */
    descriptor->readable = (flags & O_ACCMODE) != O_WRONLY && !S_ISDIR(status.st_mode);
    descriptor->writable = (flags & O_ACCMODE) != O_RDONLY;
    descriptor->modified_ns = timespec_ns(status.st_mtim);
    char mode[48];
    snprintf(mode, sizeof mode, "%s%s%s%s%s", descriptor->readable ? "r" : "",
             descriptor->writable ? "w" : "", flags & O_APPEND ? ",append" : "",
             flags & O_DSYNC ? ",sync" : "", flags & O_DIRECT ? ",direct" : "");
    resource->mode = g_intern_string(mode);
    if (resource->kind == RESOURCE_FILE) {
        resource->size = status.st_size;
        storage_identify(tid, S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev,
                         &resource->file_system, &resource->device);
    }
    return true;
}

GArray *peek_descriptors(int tid, unsigned limit)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", proc_id(tid));
    return numbered_entries(path, limit);
}

int peek_io_open(int pid, int tid)
{
    return open_file(pid, tid, "io");
}
