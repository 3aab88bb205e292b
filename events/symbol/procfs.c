#include "events/symbol/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND INT64_C(1000000000)

struct ProcMaps {
    FILE *file;
    char *line;
    size_t capacity;
};

int64_t timespec_ns(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND + time.tv_nsec;
}

int64_t clock_now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

ProcMaps *proc_maps_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    ProcMaps *maps = g_new0(ProcMaps, 1);
    maps->file = file;
    return maps;
}

bool proc_maps_next(ProcMaps *maps, Mapping *mapping)
{
    while (getline(&maps->line, &maps->capacity, maps->file) > 0) {
        *mapping = (Mapping){0};
        maps->line[strcspn(maps->line, "\n")] = '\0';
        uint64_t end;
        char mode[5] = "";
        int path_at = 0;
        if (sscanf(maps->line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping->start, &end, mode, &mapping->offset, &mapping->major, &mapping->minor,
                   &mapping->inode, &path_at) < 7)
            continue;
        mapping->length = end - mapping->start;
        mapping->prot = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
                        (mode[2] == 'x' ? PROT_EXEC : 0);
        mapping->path = maps->line + path_at;
        return true;
    }
    return false;
}

void proc_maps_free(ProcMaps *maps)
{
    fclose(maps->file);
    free(maps->line);
    g_free(maps);
}

static char *read_proc_file(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int64_t proc_start_wall_time_ns(pid_t pid)
{
    enum { NAME_FIELD = 2, START_TIME_FIELD = 22 };
    g_autofree char *text = read_proc_file(pid, "stat");
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    int64_t since_boot = strtoll(at, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return clock_now_ns(CLOCK_REALTIME) - clock_now_ns(CLOCK_BOOTTIME) + since_boot;
}

pid_t proc_inner_pid(pid_t pid)
{
    g_autofree char *text = read_proc_file(pid, "status");
    char *at = text ? strstr(text, "\nNSpid:") : NULL;
    if (!at)
        return pid;
    for (at += strlen("\nNSpid:"); *at == '\t';)
        pid = strtol(at + 1, &at, 10);
    return pid;
}
