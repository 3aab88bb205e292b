#include "events/kernel/storage.h"

#include "events/base/each.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { SECTOR = 512 };

static const char *disk_of(dev_t device)
{
    g_autofree char *link = g_strdup_printf("/sys/dev/block/%u:%u", major(device), minor(device));
    g_autofree char *partition = g_strconcat(link, "/partition", NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (target && g_file_test(partition, G_FILE_TEST_EXISTS))
        *strrchr(target, '/') = '\0';
    return target ? g_intern_string(strrchr(target, '/') + 1) : NULL;
}

static char **lines_of(int pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", proc_id(pid), file);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

typedef struct {
    const char *file_system, *disk;
} Volume;

static Volume look_up(int tid, dev_t device)
{
    Volume volume = {NULL, disk_of(device)};
    g_auto(GStrv) mounts = lines_of(tid, "mountinfo");
    for (char **line = mounts; *line; line++) {
        unsigned high, low;
        char type[64], source[256];
        const char *tail = strstr(*line, " - ");
        if (!tail || sscanf(*line, "%*u %*u %u:%u", &high, &low) != 2 ||
            makedev(high, low) != device || sscanf(tail, " - %63s %255s", type, source) != 2)
            continue;
        volume.file_system = g_intern_string(type);
        /* btrfs and the like number their volumes apart from the disk. */
        struct stat status;
        if (!volume.disk && g_str_has_prefix(source, "/dev/") && stat(source, &status) == 0)
            volume.disk = disk_of(status.st_rdev);
    }
    return volume;
}

void storage_identify(int tid, dev_t device, const char **file_system, const char **disk)
{
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(NULL, NULL);
    Volume *volume = g_hash_table_lookup(known, GSIZE_TO_POINTER(device));
    if (!volume) {
        volume = g_new(Volume, 1);
        *volume = look_up(tid, device);
        g_hash_table_insert(known, GSIZE_TO_POINTER(device), volume);
    }
    *file_system = volume->file_system;
    *disk = volume->disk;
}

GArray *storage_use(void)
{
    GArray *disks = ARRAY_OF(DeviceUse);
    g_autoptr(GPtrArray) names = sysfile_list("/sys/block");
    FOR_EACH_PTR (char, name, names) {
        g_autofree char *text = sysfile_read("/sys/block/%s/stat", name);
        DeviceUse use = {.name = g_intern_string(name)};
        if (!text ||
            sscanf(text,
                   "%" SCNu64 " %*u %" SCNu64 " %*u %" SCNu64 " %*u %" SCNu64 " %*u %*u %" SCNu64,
                   &use.reads, &use.read_bytes, &use.writes, &use.write_bytes, &use.busy_ns) != 5)
            continue;
        use.read_bytes *= SECTOR;
        use.write_bytes *= SECTOR;
        use.busy_ns *= 1000000;
        g_array_append_val(disks, use);
    }
    return disks;
}

DeviceUse device_use_since(const DeviceUse *now, const DeviceUse *then)
{
    return (DeviceUse){now->name,
                       now->reads - then->reads,
                       now->writes - then->writes,
                       now->read_bytes - then->read_bytes,
                       now->write_bytes - then->write_bytes,
                       now->busy_ns - then->busy_ns};
}

static uint64_t throttled_in(const char *mount, const char *group)
{
    g_autofree char *text = sysfile_read("/sys/fs/cgroup%s%s/cpu.stat", mount, group);
    const char *microseconds = text ? strstr(text, "throttled_usec ") : NULL;
    const char *nanoseconds = text ? strstr(text, "throttled_time ") : NULL;
    if (!microseconds && !nanoseconds)
        return 0;
    return strtoull(strchr(microseconds ?: nanoseconds, ' '), NULL, 10) * (microseconds ? 1000 : 1);
}

/* Kept, because a process that has exited no longer says. */
static char **cgroups_of(int pid)
{
    static char **groups;
    static int owner;
    if (pid != owner) {
        g_strfreev(groups);
        groups = lines_of(pid, "cgroup");
        owner = pid;
    }
    return groups;
}

uint64_t quota_throttled_ns(int pid)
{
    uint64_t total = 0;
    for (char **line = cgroups_of(pid); *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (*controllers && !g_strv_contains((const char *const *)controllers, "cpu"))
            continue;
        const char *mount = *controllers ? "/cpu" : "";
        for (char *slash = fields[2] + (g_str_equal(fields[2], "/") ? 0 : strlen(fields[2])); slash;
             slash = strrchr(fields[2], '/')) {
            *slash = '\0';
            total += throttled_in(mount, fields[2]);
        }
    }
    return total;
}
