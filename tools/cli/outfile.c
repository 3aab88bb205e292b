#include "tools/cli/outfile.h"

#include "tools/cli/command.h"
#include "tools/cli/inputs.h"
#include "tools/cli/outname.h"
#include "tools/render/render.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

struct OutFile {
    char *path, *real; /* `real` is without links; NULL unless it is replaced */
    int fd;            /* holds the lock */
    struct stat status;
    bool created, followed, finished;
    FILE *stream, *log;
    char *earlier; /* the copy of what a followed file held */
    int cause;     /* the errno of the first failure, or 0 */
};

static const char *kind_to_spare(const OutFile *file)
{
    char start[16] = "";
    int fd = open(file->real, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        G_GNUC_UNUSED ssize_t length = read(fd, start, sizeof start - 1);
        close(fd);
    }
    if (g_str_equal(start, "SQLite format 3"))
        return "a recording or another database";
    /* Some file systems call every file executable. */
    bool executable = file->status.st_mode & S_IXUSR && !format_by_extension(file->real);
    return executable || g_str_has_prefix(start, "\177ELF") || g_str_has_prefix(start, "#!")
               ? "a program"
               : NULL;
}

/* Written through a copy of that descriptor, it neither overwrites nor is overwritten. */
static int inherited_descriptor(const char *path, const struct stat *status)
{
    const char *number =
        g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")
            ? strrchr(path, '/') + 1
            : "-1";
    const int fds[] = {(int)strtol(number, NULL, 10), STDOUT_FILENO, STDERR_FILENO};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        struct stat open;
        if (fstat(fds[i], &open) == 0 && is_same_file(&open, status) &&
            (fcntl(fds[i], F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fds[i];
    }
    return -1;
}

static OutFile *open_instead(const char *taken, GError **error)
{
    g_autofree char *own = outname_with_pid(taken);
    g_autofree char *message =
        g_strdup_printf("%s is being written already; writing %s", taken, own);
    complain("perfset: ", message);
    return outfile_open(own, error);
}

OutFile *outfile_open(const char *path, GError **error)
{
    g_autoptr(OutFile) file = g_new0(OutFile, 1);
    file->path = g_strdup(path);
    bool existed = stat(path, &file->status) == 0;
    int inherited = existed ? inherited_descriptor(path, &file->status) : -1;
    file->fd = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                              : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    if (inherited >= 0 || !S_ISREG(file->status.st_mode))
        return g_steal_pointer(&file);
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return open_instead(path, error);
    file->real = realpath(path, NULL) ?: g_strdup(path);
    file->created = !existed;
    const char *kind = file->status.st_size ? kind_to_spare(file) : NULL;
    if (!kind)
        return g_steal_pointer(&file);
    fail(error, ERROR_INPUT, "%s is %s, and would be destroyed; give the output another name", path,
         kind);
    return NULL;
}

const char *outfile_path(const OutFile *file)
{
    return file->path;
}

const struct stat *outfile_status(const OutFile *file)
{
    return &file->status;
}

bool outfile_is_replaced(const OutFile *file)
{
    return file->real != NULL;
}

/* By the command, or by a perfset that no lock could keep away. */
static bool was_written_meanwhile(const OutFile *file)
{
    struct stat now;
    return stat(file->real, &now) == 0 && now.st_size &&
           (!is_same_file(&now, &file->status) || now.st_size != file->status.st_size ||
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

static bool copy_content(int from, int to)
{
    char chunk[1 << 16];
    for (off_t at = 0;;) {
        ssize_t length = pread(from, chunk, sizeof chunk, at);
        if (length <= 0)
            return length == 0;
        if ((length = pwrite(to, chunk, length, at)) < 0)
            return false;
        at += length;
    }
}

/* A network file system tells of a full disk only as a descriptor is closed. */
static bool has_arrived(int fd)
{
    return close(dup(fd)) == 0 || errno == EBADF;
}

static bool copy_permissions(const OutFile *file, int to)
{
    static const char acl_name[] = "system.posix_acl_access";
    char acl[4096];
    ssize_t length = fgetxattr(file->fd, acl_name, acl, sizeof acl);
    if (length > 0)
        fsetxattr(to, acl_name, acl, length, 0);
    else
        fremovexattr(to, acl_name);
    fchmod(to, file->status.st_mode & ACCESSPERMS);
    return fchown(to, file->status.st_uid, file->status.st_gid) == 0;
}

/* Makes a new file of the content. If that fails, nothing is left of it. */
static bool save_as(const OutFile *file, int content, const char *name)
{
    g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", content);
    struct stat status;
    if (fstat(content, &status) == 0 && status.st_nlink == 0 &&
        linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0) {
        copy_permissions(file, content);
        return true;
    }
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    copy_permissions(file, fd);
    bool ok = copy_content(content, fd);
    ok &= close(fd) == 0;
    int cause = errno;
    if (!ok)
        unlink(name);
    errno = cause;
    return ok;
}

static bool lacks_room(int cause)
{
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

/* In a folder that takes no new file, there can be no copy. */
static bool copy_earlier(OutFile *file)
{
    struct stat status;
    int earlier = open(file->real, O_RDONLY | O_CLOEXEC);
    if (earlier < 0)
        return true;
    g_autofree char *tag = g_strdup_printf("earlier-%d", getpid());
    g_autofree char *name = outname_tagged(file->real, tag);
    errno = 0;
    if (fstat(earlier, &status) == 0 && status.st_size && save_as(file, earlier, name))
        file->earlier = g_steal_pointer(&name);
    bool ok = file->earlier || !lacks_room(errno);
    close(earlier);
    return ok;
}

/* Without a name, so that nothing is left of it however perfset ends. */
static int open_draft(const OutFile *file)
{
    g_autofree char *folder = g_path_get_dirname(file->real);
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : memfd_create("draft", MFD_CLOEXEC);
}

static int open_content(OutFile *file, bool followed)
{
    if (file->real && (!followed || was_written_meanwhile(file)))
        return open_draft(file);
    if (file->real && (!copy_earlier(file) || ftruncate(file->fd, 0) != 0))
        return -1;
    file->followed = file->real != NULL;
    return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

static bool refuse(OutFile *file, GError **error)
{
    errno = file->cause = file->cause ?: errno ?: EIO;
    return fail_errno(error, "cannot write %s", file->path);
}

FILE *outfile_begin(OutFile *file, bool followed, GError **error)
{
    int fd = file->stream || file->cause ? -1 : open_content(file, followed);
    if (fd >= 0)
        file->stream = fdopen(fd, "w");
    if (!file->stream)
        refuse(file, error);
    return file->stream;
}

void outfile_flush(OutFile *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        refuse(file, NULL);
}

static ssize_t write_log(void *cookie, const char *bytes, size_t size)
{
    FILE *stream = outfile_begin(cookie, true, NULL);
    if (stream && fwrite(bytes, 1, size, stream) == size && fflush(stream) == 0)
        return (ssize_t)size;
    return refuse(cookie, NULL);
}

FILE *outfile_log(OutFile *file)
{
    return file->log = fopencookie(file, "w", (cookie_io_functions_t){.write = write_log});
}

/* The room is taken first, so that a full disk cannot leave half of each. */
static bool overwrite(const OutFile *file, int draft)
{
    struct stat status;
    return fstat(draft, &status) == 0 &&
           (fallocate(file->fd, FALLOC_FL_KEEP_SIZE, 0, status.st_size) == 0 ||
            !lacks_room(errno)) &&
           copy_content(draft, file->fd) && ftruncate(file->fd, status.st_size) == 0 &&
           has_arrived(file->fd);
}

static void tell_of_other_name(const OutFile *file, const char *why, const char *name)
{
    g_autofree char *message = g_strdup_printf("%s %s %s", file->path, why, name);
    complain("perfset: ", message);
}

static bool put_in_place(const OutFile *file, int draft)
{
    if (was_written_meanwhile(file)) {
        g_autofree char *own = outname_with_pid(file->path);
        tell_of_other_name(file, "was written by another program meanwhile; writing", own);
        return save_as(file, draft, own);
    }
    g_autofree char *folder = g_path_get_dirname(file->real);
    g_autofree char *beside =
        g_strdup_printf("%s/.perfset-%s-%d", folder, g_get_host_name(), getpid());
    bool saved = save_as(file, draft, beside);
    if (!saved && lacks_room(errno))
        return false;
    struct stat status;
    if (saved && stat(beside, &status) == 0 && status.st_uid == file->status.st_uid &&
        status.st_gid == file->status.st_gid && rename(beside, file->real) == 0)
        return true;
    if (saved)
        unlink(beside);
    /* It is another user's, or a mount point, or in a folder that we may not write. */
    return overwrite(file, draft);
}

bool outfile_finish(OutFile *file, GError **error)
{
    if (file->log)
        fflush(file->log);
    FILE *stream = outfile_begin(file, false, error);
    if (!stream)
        return false;
    if (fflush(stream) != 0 || ferror(stream) || file->cause || !has_arrived(fileno(stream)) ||
        (file->real && !file->followed && !put_in_place(file, fileno(stream))))
        return refuse(file, error);
    if (file->earlier)
        unlink(file->earlier);
    return file->finished = true;
}

void outfile_renew(OutFile *file)
{
    struct stat status;
    g_clear_pointer(&file->stream, fclose);
    int fd = file->cause ? -1 : open(file->real, O_WRONLY | O_CLOEXEC);
    file->cause = 0;
    if (fd < 0)
        return;
    close(file->fd);
    file->fd = fd;
    flock(fd, LOCK_EX | LOCK_NB);
    if (fstat(fd, &status) == 0)
        file->status = status;
}

/* What the failed run wrote is kept too. */
static void bring_earlier_back(const OutFile *file)
{
    g_autofree char *own = outname_with_pid(file->real);
    struct stat status;
    bool wrote = fstat(file->fd, &status) == 0 && status.st_size;
    if ((wrote && rename(file->real, own) != 0) || rename(file->earlier, file->real) != 0)
        tell_of_other_name(file, "is incomplete; what it held before is in", file->earlier);
    else if (wrote)
        tell_of_other_name(file, "is as it was before; this run's incomplete output is in", own);
}

void outfile_abandon(const OutFile *file)
{
    struct stat now;
    if (file->created && !file->finished && stat(file->real, &now) == 0 &&
        is_same_file(&now, &file->status) && !now.st_size)
        unlink(file->real);
}

void outfile_free(OutFile *file)
{
    if (!file)
        return;
    g_clear_pointer(&file->log, fclose);
    g_clear_pointer(&file->stream, fclose);
    if (file->earlier && !file->finished)
        bring_earlier_back(file);
    outfile_abandon(file);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file->real);
    g_free(file->earlier);
    g_free(file);
}
