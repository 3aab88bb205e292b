#include "events/kernel/syscalls.h"

#include <string.h>
#include <sys/syscall.h>

#define CALL(name, shape, kind)                                 \
    {                                                           \
        SYS_##name, #name, CALL_##shape, RESOURCE_##kind, false \
    }
#define AT_OFFSET(name, shape)                               \
    {                                                        \
        SYS_##name, #name, CALL_##shape, RESOURCE_FILE, true \
    }
#define MANAGES(name) CALL(name, OTHER, MANAGEMENT)

static const Syscall calls[] = {
    CALL(read, READ, FILE),
    CALL(readv, READ, FILE),
    AT_OFFSET(pread64, READ),
    AT_OFFSET(preadv, READ),
    AT_OFFSET(preadv2, READ),
    CALL(write, WRITE, FILE),
    CALL(writev, WRITE, FILE),
    AT_OFFSET(pwrite64, WRITE),
    AT_OFFSET(pwritev, WRITE),
    AT_OFFSET(pwritev2, WRITE),
    CALL(recvfrom, READ, SOCKET),
    CALL(sendto, WRITE, SOCKET),
    CALL(recvmsg, ON_DESCRIPTOR, SOCKET),
    CALL(sendmsg, ON_DESCRIPTOR, SOCKET),
    CALL(recvmmsg, ON_DESCRIPTOR, SOCKET),
    CALL(sendmmsg, ON_DESCRIPTOR, SOCKET),
    CALL(accept, ON_DESCRIPTOR, SOCKET),
    CALL(accept4, ON_DESCRIPTOR, SOCKET),
    CALL(connect, ON_DESCRIPTOR, SOCKET),
    CALL(sendfile, ON_DESCRIPTOR, FILE),
    CALL(splice, ON_DESCRIPTOR, PIPE),
    CALL(copy_file_range, ON_DESCRIPTOR, FILE),
    CALL(ioctl, ON_DESCRIPTOR, DEVICE),
    CALL(readahead, ON_DESCRIPTOR, FILE),
    CALL(fadvise64, ON_DESCRIPTOR, FILE),
    CALL(fallocate, ON_DESCRIPTOR, FILE),
    CALL(fsync, SYNC, FILE),
    CALL(fdatasync, SYNC, FILE),
    CALL(sync_file_range, SYNC, FILE),
    CALL(syncfs, SYNC, FILE),
    CALL(sync, OTHER, FILE),
    CALL(msync, OTHER, FILE),
    CALL(io_getevents, OTHER, POLL),
    CALL(io_uring_enter, OTHER, POLL),
    MANAGES(openat),
    MANAGES(openat2),
    MANAGES(close),
    MANAGES(newfstatat),
    MANAGES(fstat),
    MANAGES(statx),
    MANAGES(faccessat),
    MANAGES(faccessat2),
    MANAGES(renameat),
    MANAGES(renameat2),
    MANAGES(unlinkat),
    MANAGES(mkdirat),
    MANAGES(linkat),
    MANAGES(symlinkat),
    MANAGES(readlinkat),
    MANAGES(getdents64),
    MANAGES(truncate),
    MANAGES(ftruncate),
    MANAGES(fchmod),
    MANAGES(fchmodat),
    MANAGES(fchownat),
    MANAGES(utimensat),
    MANAGES(flock),
    MANAGES(fcntl),
    CALL(ppoll, POLL, POLL),
    CALL(pselect6, OTHER, POLL),
    CALL(epoll_pwait, OTHER, POLL),
    CALL(futex, FUTEX, CONDITION),
    CALL(semop, OTHER, LOCK),
    CALL(semtimedop, OTHER, LOCK),
    CALL(nanosleep, OTHER, TIMER),
    CALL(clock_nanosleep, OTHER, TIMER),
    CALL(restart_syscall, OTHER, TIMER),
    CALL(wait4, OTHER, CHILD),
    CALL(waitid, OTHER, CHILD),
    CALL(clone, OTHER, CHILD),
    CALL(clone3, OTHER, CHILD),
    CALL(rt_sigsuspend, OTHER, SIGNAL),
    CALL(rt_sigtimedwait, OTHER, SIGNAL),
    CALL(mmap, OTHER, OTHER),
    CALL(munmap, OTHER, OTHER),
    CALL(mprotect, OTHER, OTHER),
    CALL(madvise, OTHER, OTHER),
    CALL(brk, OTHER, OTHER),
    CALL(execve, OTHER, OTHER),
    CALL(exit_group, OTHER, OTHER),
#ifdef SYS_open /* the calls that newer architectures leave out */
    MANAGES(open),
    MANAGES(creat),
    MANAGES(stat),
    MANAGES(lstat),
    MANAGES(access),
    MANAGES(rename),
    MANAGES(unlink),
    MANAGES(mkdir),
    MANAGES(rmdir),
    MANAGES(link),
    MANAGES(symlink),
    MANAGES(readlink),
    MANAGES(chmod),
    CALL(poll, POLL, POLL),
    CALL(select, OTHER, POLL),
    CALL(epoll_wait, OTHER, POLL),
    CALL(vfork, OTHER, CHILD),
    CALL(pause, OTHER, SIGNAL),
#endif
};

const Syscall *syscall_by_number(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

bool is_file_management(const char *name)
{
    static const char *const stems[] = {
        "open",  "creat",   "close",    "stat",     "access", "rename", "unlink", "remove", "mkdir",
        "rmdir", "readdir", "realpath", "readlink", "flock",  "lockf",  "fcntl",  "mkstemp"};
    for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
        const char *at = strstr(name, stems[i]);
        /* fopen and lstat64, but not pthread_create. */
        if (at && at - name <= 4 && strlen(at) <= strlen(stems[i]) + 4)
            return true;
    }
    return false;
}

bool is_sync_call(const char *name)
{
    return name && strstr(name, "sync");
}
