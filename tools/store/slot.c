#include "tools/store/slot.h"

#include "tools/store/lockless.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first byte, which SQLite never locks. A recording holds names and paths, so it is private. */
static int open_locked(const char *path, int flags, GError **error)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | flags, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_errno(error, "cannot write %s", path);
        return -1;
    }
    if (!S_ISREG(status.st_mode))
        fail(error, ERROR_INPUT, "cannot write %s: a recording needs a regular file", path);
    else if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) != 0 &&
             errno == EAGAIN)
        fail(error, ERROR_UNAVAILABLE, "%s is being written already", path);
    else
        return fd;
    close(fd);
    return -1;
}

StoreSlot *slot_claim(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (eaccess(folder, W_OK) != 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    struct stat status;
    bool existed = lstat(path, &status) == 0;
    int lock = open_locked(path, O_CREAT, error);
    if (lock < 0)
        return NULL;
    char *owner_link = NULL;
    if (!locks_work(lock) && !lockless_claim(path, &owner_link)) {
        close(lock);
        fail(error, ERROR_UNAVAILABLE, "%s is being written already (see %s-lock)", path, path);
        return NULL;
    }
    StoreSlot slot = {g_strdup(path), g_strconcat(path, ".old", NULL), lock, owner_link,
                      .created = !existed};
    return g_memdup2(&slot, sizeof slot);
}

void slot_abandon(const StoreSlot *slot)
{
    if (slot->created && !slot->replaced)
        unlink(slot->path);
    if (slot->owner_link)
        unlink(slot->owner_link);
}

void slot_release(StoreSlot *slot)
{
    if (!slot)
        return;
    slot_abandon(slot);
    close(slot->lock);
    g_free(slot->path);
    g_free(slot->old);
    g_free(slot->owner_link);
    g_free(slot);
}

static bool keep_old(const StoreSlot *slot, GError **error)
{
    struct stat status;
    const char *old = slot->old;
    g_autofree char *journal = g_strconcat(slot->path, "-journal", NULL);
    g_autofree char *old_journal = g_strconcat(old, "-journal", NULL);
    if (fstat(slot->lock, &status) != 0 || status.st_size == 0) {
        unlink(journal);
        return true;
    }
    /* A journal that a killed perfset left belongs to the old file, and would wreck the new. */
    if (rename(journal, old_journal) != 0)
        unlink(old_journal);
    return rename(slot->path, old) == 0 ||
           fail_errno(error, "cannot rename %s to %s", slot->path, old);
}

Store *slot_fill(StoreSlot *slot, const Snapshot *snapshot, Profile *profile, GError **error)
{
    g_autofree char *draft = g_strdup_printf("%s.%s.%d", slot->path, g_get_host_name(), getpid());
    /* A file that is there already would keep its owner and mode. */
    unlink(draft);
    int lock = open_locked(draft, O_CREAT | O_EXCL, error);
    if (lock < 0)
        return NULL;
    g_autoptr(Store) store = store_create(draft, error);
    if (!store || !store_write(store, snapshot, profile, error) ||
        (!slot->replaced && !keep_old(slot, error)) || !store_move(store, slot->path, error)) {
        unlink(draft);
        close(lock);
        return NULL;
    }
    close(slot->lock);
    slot->lock = lock;
    slot->replaced = true;
    return g_steal_pointer(&store);
}

uint64_t slot_bytes(const StoreSlot *slot)
{
    struct stat status;
    return fstat(slot->lock, &status) == 0 ? status.st_size : 0;
}

bool slot_replace(StoreSlot *slot, const char *draft, GError **error)
{
    slot->replaced = keep_old(slot, error) && (rename(draft, slot->path) == 0 ||
                                               fail_errno(error, "cannot write %s", slot->path));
    return slot->replaced;
}

bool slot_store(StoreSlot *slot, const Recording *recording, Profile *profile, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(recording, &(SnapshotCursor){0});
    g_autoptr(Store) store = slot_fill(slot, snapshot, profile, error);
    return store != NULL;
}
