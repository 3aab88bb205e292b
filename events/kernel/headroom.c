#include "events/kernel/headroom.h"

#include "events/kernel/sysfile.h"

#include <string.h>
#include <sys/resource.h>

static uint64_t left_of(uint64_t limit, uint64_t used)
{
    return limit > used ? limit - used : 0;
}

/* Of a line "key number", with or without a colon. */
static uint64_t field_in(const char *text, const char *key, uint64_t otherwise)
{
    g_autofree char *lines = g_strconcat("\n", text, NULL), *start = g_strconcat("\n", key, NULL);
    const char *at = strstr(lines, start);
    return at ? g_ascii_strtoull(at + strlen(start), NULL, 10) : otherwise;
}

/* The page cache counts against the limit too, but gives way. */
static uint64_t left_in_cgroup(const char *group, bool unified)
{
    static const char *const limits[] = {"memory.limit_in_bytes", "memory.max", "memory.high"};
    const char *mount = unified ? "" : "/memory";
    g_autofree char *stat = sysfile_read("/sys/fs/cgroup%s%s/memory.stat", mount, group);
    uint64_t used = field_in(stat, unified ? "anon " : "total_rss ", 0) +
                    field_in(stat, unified ? "shmem " : "total_shmem ", 0);
    uint64_t left = G_MAXUINT64;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *limit = sysfile_read("/sys/fs/cgroup%s%s/%s", mount, group, limits[i]);
        if (limit && g_ascii_isdigit(*limit))
            left = MIN(left, left_of(g_ascii_strtoull(limit, NULL, 10), used));
    }
    return left;
}

static uint64_t left_in_cgroups(void)
{
    g_autofree char *text = sysfile_read("/proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    uint64_t left = G_MAXUINT64;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3 || (*fields[1] && !strstr(fields[1], "memory")))
            continue;
        /* Up to the root, which in a container is the container's own. */
        for (char *slash = strchr(fields[2], '\0'); slash; slash = strrchr(fields[2], '/')) {
            *slash = '\0';
            uint64_t own = left_in_cgroup(fields[2], !*fields[1]);
            left = MIN(left, own);
        }
    }
    return left;
}

static uint64_t left_under(int resource, const char *status, const char *key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return G_MAXUINT64;
    return left_of(limit.rlim_cur, field_in(status, key, 0) << 10);
}

uint64_t memory_headroom(void)
{
    enum { GUESS_KIB = 1 << 20 };
    g_autofree char *machine = sysfile_read("/proc/meminfo");
    g_autofree char *status = sysfile_read("/proc/self/status");
    const uint64_t bounds[] = {field_in(machine, "MemAvailable:", GUESS_KIB) << 10,
                               left_in_cgroups(), left_under(RLIMIT_AS, status, "VmSize:"),
                               left_under(RLIMIT_DATA, status, "VmData:")};
    return MIN(MIN(bounds[0], bounds[1]), MIN(bounds[2], bounds[3]));
}
