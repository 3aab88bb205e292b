#include "events/symbol/space/origin.h"

#include "events/kernel/clock.h"
#include "events/kernel/maps.h"
#include "events/kernel/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

int64_t mapping_wall_time_ns(const Mapping *mapping)
{
    int64_t age = mapping->time_ns ? clock_now_ns(CLOCK_MONOTONIC) - (int64_t)mapping->time_ns : 0;
    return clock_now_ns(CLOCK_REALTIME) - MAX(age, 0);
}

static bool is_mapped_at(pid_t pid, uint64_t address, const Mapping *file)
{
    g_autoptr(GArray) areas = maps_read(pid);
    const MemoryArea *area = maps_find(areas, address);
    return area && area->major == file->major && area->minor == file->minor &&
           area->inode == file->inode;
}

/* On overlayfs and btrfs, stat() and a mapping give one file different numbers. Mapping the
 * candidate here makes the kernel describe it as it describes mappings. */
static bool maps_as(int fd, const Mapping *mapping)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    bool same = is_mapped_at(getpid(), (uintptr_t)page, mapping);
    munmap(page, 1);
    return same;
}

static bool is_on_overlay(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool has_mapped_inode(int fd, const struct stat *status, const Mapping *mapping)
{
    if (status->st_ino == mapping->inode &&
        status->st_dev == makedev(mapping->major, mapping->minor))
        return true;
    /* Some kernels give perf the device under an overlay, and /proc the overlay's own. */
    return maps_as(fd, mapping) || (status->st_ino == mapping->inode && is_on_overlay(fd));
}

/* A time in the future comes from another clock, such as a file server's, and proves nothing. */
static bool is_since(struct timespec time, int64_t moment_ns)
{
    return timespec_ns(time) > moment_ns && timespec_ns(time) <= clock_now_ns(CLOCK_REALTIME);
}

static bool is_mapped_file(const Image *image, pid_t pid, const Mapping *mapping)
{
    int fd = image_fd(image);
    struct stat status;
    if (fstat(fd, &status) != 0 || !has_mapped_inode(fd, &status, mapping))
        return false;
    int64_t mapped_ns = mapping_wall_time_ns(mapping);
    if (is_since(status.st_mtim, mapped_ns))
        return false;
    /* A later ctime is a harmless unlink or rename, or a copy that kept its source's mtime. */
    return !is_since(status.st_ctim, mapped_ns) || is_mapped_at(pid, mapping->start, mapping);
}

Image *origin_open(pid_t pid, const Mapping *mapping, const char *path)
{
    g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", proc_id(pid), path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", proc_id(pid));
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, proc_id(pid), mapping->start,
                        mapping->start + mapping->length);
    const char *candidates[] = {path, in_its_root, mapped, program};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_autoptr(Image) image = image_open(candidates[i]);
        if (image && is_mapped_file(image, pid, mapping))
            return g_steal_pointer(&image);
    }
    return NULL;
}

struct Root {
    uint64_t identity[3];
    int fd;
    char path[32];
};

static bool identify_root(const char *process, uint64_t *identity)
{
    g_autofree char *folder_path = g_build_filename(process, "root", NULL);
    g_autofree char *mounts_path = g_build_filename(process, "ns/mnt", NULL);
    struct stat folder, mounts;
    if (stat(folder_path, &folder) != 0 || stat(mounts_path, &mounts) != 0)
        return false;
    identity[0] = folder.st_dev;
    identity[1] = folder.st_ino;
    identity[2] = mounts.st_ino;
    return true;
}

Root *root_acquire(pid_t pid, Root *known)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", proc_id(pid));
    Root root, ours;
    if (!identify_root(process, root.identity) || !identify_root("/proc/self", ours.identity) ||
        memcmp(root.identity, ours.identity, sizeof ours.identity) == 0)
        return NULL;
    if (known && memcmp(root.identity, known->identity, sizeof root.identity) == 0)
        return g_rc_box_acquire(known);
    g_autofree char *folder = g_build_filename(process, "root", NULL);
    root.fd = open(folder, O_PATH | O_CLOEXEC);
    g_snprintf(root.path, sizeof root.path, "/proc/self/fd/%d", root.fd);
    return root.fd < 0 ? NULL : g_rc_box_dup(sizeof root, &root);
}

static void close_root(gpointer root)
{
    close(((Root *)root)->fd);
}

void root_release(Root *root)
{
    if (root)
        g_rc_box_release_full(root, close_root);
}

const char *root_path(const Root *root)
{
    return root ? root->path : "";
}
