#include "events/symbol/runtime/feed.h"

#include "events/kernel/clock.h"
#include "events/kernel/procfs.h"
#include "events/symbol/elf/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* File times lag the clock by up to a tick. */
enum { FILE_TIME_SLACK_NS = 20 * 1000 * 1000 };

static bool is_written_by(const Author *author, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (status.st_uid == author->owner || status.st_uid == geteuid() || status.st_uid == 0) &&
           timespec_ns(status.st_mtim) >= author->started_ns - FILE_TIME_SLACK_NS &&
           timespec_ns(status.st_mtim) <= author->ended_ns;
}

static void open_file(Feed *feed, const Author *author)
{
    g_autofree char *in_its_root =
        g_strdup_printf("/proc/%d/root%s", proc_id(author->pid), feed->path);
    int fd = open_regular_file(in_its_root, O_NOFOLLOW);
    if (fd < 0 && author->shares_our_pids)
        fd = open_regular_file(feed->path, O_NOFOLLOW);
    if (fd < 0)
        return;
    feed->file = is_written_by(author, fd) ? fdopen(fd, "r") : NULL;
    if (!feed->file)
        close(fd);
}

static void read_tail(const Feed *feed, uint8_t *tail)
{
    size_t size = MIN(feed->used, sizeof feed->tail);
    memset(tail, 0, sizeof feed->tail);
    if (pread(fileno(feed->file), tail, size, (off_t)(feed->used - size)) < 0)
        *tail = 0;
}

bool feed_look(Feed *feed, const Author *author, Moment *written)
{
    written->earliest = feed->looked_ns;
    feed->looked_ns = clock_now_ns(CLOCK_MONOTONIC);
    if (feed->path && !feed->file)
        open_file(feed, author);
    struct stat status;
    if (!feed->file || fstat(fileno(feed->file), &status) != 0 ||
        ((uint64_t)status.st_size == feed->size &&
         timespec_ns(status.st_mtim) == feed->modified_ns))
        return false;
    feed->size = status.st_size;
    feed->modified_ns = timespec_ns(status.st_mtim);
    int64_t age_ns = MAX(clock_now_ns(CLOCK_REALTIME) - feed->modified_ns, 0);
    written->latest = MAX(clock_now_ns(CLOCK_MONOTONIC) - age_ns, (int64_t)written->earliest);

    uint8_t tail[sizeof feed->tail];
    read_tail(feed, tail);
    if (feed->size < feed->used || memcmp(tail, feed->tail, sizeof tail) != 0)
        feed->used = 0;
    fflush(feed->file);
    return fseeko(feed->file, (off_t)feed->used, SEEK_SET) == 0;
}

void feed_use(Feed *feed, uint64_t bytes)
{
    feed->used += bytes;
    read_tail(feed, feed->tail);
}

void feed_close(Feed *feed)
{
    g_clear_pointer(&feed->file, fclose);
    g_clear_pointer(&feed->path, g_free);
}
