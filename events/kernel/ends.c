#include "events/kernel/ends.h"

#include "events/base/each.h"
#include "events/kernel/clock.h"
#include "events/kernel/peek.h"
#include "events/kernel/procfs.h"
#include "events/kernel/socketpeer.h"
#include "events/kernel/sysfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Searching gets a hundredth of the time, which can be saved up. */
enum { REST_FACTOR = 100, MOST_SAVED_US = 2000000 };
enum { MOST_DESCRIPTORS = 1024, MOST_WATCHED = 32, MOST_REMEMBERED = 1 << 16, FRESH_US = 2000 };

typedef struct {
    int pid, fd;
} Opening;

struct Ends {
    GHashTable *pids;
    GHashTable *openings; /* what a descriptor's link says -> Openings */
    GHashTable *sockets;  /* for socket_peer */
    bool has_changed;     /* processes came or went since `openings` was made */
    gint64 listed_at_us, rested_at_us;
};

Ends *ends_new(void)
{
    Ends ends = {.pids = g_hash_table_new(NULL, NULL),
                 .openings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                   (GDestroyNotify)g_array_unref),
                 .sockets = g_hash_table_new(NULL, NULL),
                 .rested_at_us = G_MININT64};
    return g_memdup2(&ends, sizeof ends);
}

void ends_free(Ends *ends)
{
    g_hash_table_unref(ends->pids);
    g_hash_table_unref(ends->openings);
    g_hash_table_unref(ends->sockets);
    g_free(ends);
}

void ends_follow(Ends *ends, int pid, bool lives)
{
    if (lives)
        g_hash_table_add(ends->pids, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(ends->pids, GINT_TO_POINTER(pid));
    ends->has_changed = true;
}

bool ends_can_search(const Ends *ends)
{
    return g_get_monotonic_time() >= ends->rested_at_us;
}

static char *path_of(Opening opening, const char *folder)
{
    return g_strdup_printf("/proc/%d/%s/%d", proc_id(opening.pid), folder, opening.fd);
}

static char *target_of(Opening opening)
{
    g_autofree char *path = path_of(opening, "fd");
    return g_file_read_link(path, NULL);
}

static void list_openings(Ends *ends)
{
    g_hash_table_remove_all(ends->openings);
    GHashTableIter all;
    g_hash_table_iter_init(&all, ends->pids);
    for (gpointer pid; g_hash_table_iter_next(&all, &pid, NULL);) {
        g_autoptr(GArray) fds = peek_descriptors(GPOINTER_TO_INT(pid), MOST_DESCRIPTORS);
        FOR_EACH (int, fd, fds) {
            Opening opening = {GPOINTER_TO_INT(pid), *fd};
            g_autofree char *target = target_of(opening);
            GArray *openings = target ? g_hash_table_lookup(ends->openings, target) : NULL;
            if (target && !openings)
                g_hash_table_insert(ends->openings, g_steal_pointer(&target),
                                    openings = ARRAY_OF(Opening));
            if (openings)
                g_array_append_val(openings, opening);
        }
    }
    ends->has_changed = false;
    ends->listed_at_us = g_get_monotonic_time();
}

static void add_peer(Peers *peers, int pid)
{
    for (unsigned i = 0; i < peers->count; i++)
        if (peers->pids[i] == pid)
            return;
    if (peers->count < MOST_PEERS)
        peers->pids[peers->count++] = pid;
}

/* /proc/locks would say too, but reading it stops all locking of files for a grace period. */
static bool has_lock(Opening opening)
{
    g_autofree char *path = path_of(opening, "fdinfo");
    char text[512];
    return read_start(AT_FDCWD, path, text, sizeof text) && find_field(text, "lock");
}

/* The link's own mode says how the descriptor was opened. */
static bool can_end(Opening opening, EndUse use)
{
    if (use == END_LOCKS)
        return has_lock(opening);
    g_autofree char *path = path_of(opening, "fd");
    struct stat status;
    return lstat(path, &status) == 0 && status.st_mode & (use == END_READS ? S_IWUSR : S_IRUSR);
}

static bool add_listed(const Ends *ends, const char *target, EndUse use, Peers *peers)
{
    const GArray *openings = g_hash_table_lookup(ends->openings, target);
    unsigned found = 0;
    for (unsigned i = 0; openings && i < openings->len && found < MOST_PEERS; i++) {
        if (can_end(*AT(Opening, openings, i), use)) {
            add_peer(peers, AT(Opening, openings, i)->pid);
            found++;
        }
    }
    return found;
}

static void add_openers(Ends *ends, const char *target, EndUse use, Peers *peers)
{
    if (!ends->has_changed && add_listed(ends, target, use, peers))
        return;
    if (ends->has_changed || g_get_monotonic_time() - ends->listed_at_us > FRESH_US)
        list_openings(ends);
    peers->has_outsider |= !add_listed(ends, target, use, peers);
}

static void add_socket_peer(Ends *ends, int pid, uint64_t inode, Peers *peers)
{
    if (g_hash_table_size(ends->sockets) > MOST_REMEMBERED)
        g_hash_table_remove_all(ends->sockets);
    uint64_t peer = socket_peer(pid, inode, ends->sockets);
    g_autofree char *target = g_strdup_printf("socket:[%" PRIu64 "]", peer);
    if (!peer)
        peers->has_outsider = true;
    else if (peer != SOCKET_LISTENS)
        add_openers(ends, target, END_READS, peers);
}

static void add_other_end(Ends *ends, Opening own, EndUse use, Peers *peers)
{
    g_autofree char *path = path_of(own, "fd");
    g_autofree char *target = target_of(own);
    struct stat status;
    if (!target || stat(path, &status) != 0)
        return;
    if (use == END_LOCKS || S_ISFIFO(status.st_mode))
        add_openers(ends, target, use, peers);
    else if (S_ISSOCK(status.st_mode))
        add_socket_peer(ends, own.pid, status.st_ino, peers);
    else if (strstr(target, "[eventfd]"))
        add_peer(peers, own.pid);
}

static void add_watched(Ends *ends, Opening set, Peers *peers)
{
    g_autofree char *path = path_of(set, "fdinfo");
    char text[MOST_WATCHED * 100], *rest = NULL;
    if (!read_start(AT_FDCWD, path, text, sizeof text))
        return;
    /* One outsider is enough to leave the waker in doubt. */
    for (char *line = strtok_r(text, "\n", &rest); line && !peers->has_outsider;
         line = strtok_r(NULL, "\n", &rest)) {
        char fd[16], events[16];
        if (sscanf(line, "tfd: %15s events: %15s", fd, events) == 2)
            add_other_end(ends, (Opening){set.pid, (int)strtol(fd, NULL, 10)},
                          strtoul(events, NULL, 16) & EPOLLIN ? END_READS : END_WRITES, peers);
    }
}

void ends_find(Ends *ends, int pid, int fd, EndUse use, Peers *peers)
{
    uint64_t cpu_ns = own_cpu_ns();
    if (use == END_POLLS_SET)
        add_watched(ends, (Opening){pid, fd}, peers);
    else
        add_other_end(ends, (Opening){pid, fd}, use, peers);
    ends->rested_at_us = MAX(ends->rested_at_us, g_get_monotonic_time() - MOST_SAVED_US) +
                         (gint64)((own_cpu_ns() - cpu_ns) * REST_FACTOR / 1000);
}
