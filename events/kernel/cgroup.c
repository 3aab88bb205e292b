#include "events/kernel/cgroup.h"

#include "events/base/names.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A version 1 mount of the perf_event controller takes it away from the unified hierarchy. */
char *cgroup_root(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *root = NULL;
    for (struct mntent *entry; mounts && (entry = getmntent(mounts));) {
        bool version_1 = g_str_equal(entry->mnt_type, "cgroup") && hasmntopt(entry, "perf_event");
        if (version_1 || (!root && g_str_equal(entry->mnt_type, "cgroup2"))) {
            g_free(root);
            root = g_strdup(entry->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return root;
}

const char *cgroup_of_thread(int pid, int tid)
{
    g_autofree char *text = sysfile_read("/proc/%d/task/%d/cgroup", proc_id(pid), proc_id(tid));
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    const char *path = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (strstr(fields[1], "perf_event") || (!path && !*fields[1])))
            path = name_intern(fields[2]);
    }
    return path;
}

static void add_threads(GHashTable *threads, const char *root, const char *path)
{
    g_autofree char *folder = g_strconcat(root, path, NULL);
    g_autofree char *ids =
        sysfile_read("%s/cgroup.threads", folder) ?: sysfile_read("%s/tasks", folder);
    for (char *at = ids, *end; at; at = end > at ? end : NULL) {
        long tid = strtol(at, &end, 10);
        if (tid > 0) /* 0 is outside our PID namespace */
            g_hash_table_insert(threads, GINT_TO_POINTER(tid), (gpointer)name_intern(path));
    }
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || g_str_equal(entry->d_name, ".") ||
            g_str_equal(entry->d_name, ".."))
            continue;
        g_autofree char *below = g_build_filename(path, entry->d_name, NULL);
        add_threads(threads, root, below);
    }
    if (entries)
        closedir(entries);
}

GHashTable *cgroup_threads(const char *root, const char *path)
{
    GHashTable *threads = g_hash_table_new(NULL, NULL);
    add_threads(threads, root, path);
    return threads;
}
