#include "events/kernel/filewatch.h"

#include <glib.h>
#include <sys/inotify.h>
#include <unistd.h>

struct FileWatch {
    int fd; /* 0: not yet */
    GHashTable *armed;
};

FileWatch *file_watch_new(void)
{
    return g_memdup2(&(FileWatch){.armed = g_hash_table_new(NULL, NULL)}, sizeof(FileWatch));
}

void file_watch_free(FileWatch *watch)
{
    if (watch->fd > 0)
        close(watch->fd);
    g_hash_table_unref(watch->armed);
    g_free(watch);
}

static gboolean remove_watch(gpointer number, G_GNUC_UNUSED gpointer value, gpointer watch)
{
    inotify_rm_watch(((const FileWatch *)watch)->fd, GPOINTER_TO_INT(number));
    return TRUE;
}

int file_watch_arm(FileWatch *watch, const char *path, uint32_t events)
{
    /* Those of files that are not used again would add up, and the user's programs share a limit.
     */
    enum { MOST_WATCHES = 2048 };
    if (g_hash_table_size(watch->armed) >= MOST_WATCHES)
        g_hash_table_foreach_remove(watch->armed, remove_watch, watch);
    watch->fd = watch->fd ?: inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int number = inotify_add_watch(watch->fd, path, events | IN_ONESHOT);
    if (number >= 0)
        g_hash_table_add(watch->armed, GINT_TO_POINTER(number));
    return number;
}

void file_watch_update(FileWatch *watch)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t length; watch->fd > 0 && (length = read(watch->fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;
            if (event->mask & IN_Q_OVERFLOW)
                g_hash_table_remove_all(watch->armed);
            g_hash_table_remove(watch->armed, GINT_TO_POINTER(event->wd));
            at += sizeof *event + event->len;
        }
    }
}

bool file_watch_has_fired(const FileWatch *watch, int number)
{
    return !g_hash_table_contains(watch->armed, GINT_TO_POINTER(number));
}

void file_watch_disarm(FileWatch *watch, int number)
{
    if (g_hash_table_remove(watch->armed, GINT_TO_POINTER(number)))
        inotify_rm_watch(watch->fd, number);
}
