#include "tools/store/slot.h"

#include "tools/store/database.h"
#include "tools/store/lockless.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_name(const struct stat *file, const char *path)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/* The first byte, which SQLite never locks. A recording holds names and paths, so it is private.
 * Messages are about `shown`. */
static int open_locked(const char *path, int flags, const char *shown, GError **error)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | flags, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_errno(error, "cannot write %s", path);
        return -1;
    }
    if (!S_ISREG(status.st_mode)) {
        fail(error, ERROR_INPUT, "cannot write %s: a recording needs a regular file", path);
    } else if ((fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) != 0 &&
                errno == EAGAIN) ||
               !has_name(&status, path)) { /* its writer has just moved on to a newer file */
        fail(error, ERROR_UNAVAILABLE, "%s is being written already", shown);
    } else {
        return fd;
    }
    close(fd);
    return -1;
}

/* A writer locks the claim until it has locked a recording, so one of the two shows it. */
static bool is_free(StoreSlot *slot, GError **error)
{
    if (access(slot->path, F_OK) == 0) {
        int earlier = open_locked(slot->path, 0, slot->path, error);
        if (earlier < 0)
            return false;
        close(earlier);
    }
    return locks_work(slot->lock) || lockless_claim(slot->path, &slot->owner_link) ||
           fail(error, ERROR_UNAVAILABLE, "%s is being written already (see %s-lock)", slot->path,
                slot->path);
}

StoreSlot *slot_claim(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *claim = g_strconcat(path, "-claim", NULL);
    if (eaccess(folder, W_OK) != 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    int lock = open_locked(claim, O_CREAT | O_NOFOLLOW, path, error);
    if (lock < 0)
        return NULL;
    StoreSlot *slot = g_new(StoreSlot, 1);
    *slot = (StoreSlot){g_strdup(path), g_strconcat(path, ".old", NULL), lock,
                        .claim = g_steal_pointer(&claim)};
    if (!is_free(slot, error))
        g_clear_pointer(&slot, slot_release);
    return slot;
}

/* A file with content is not ours. */
static void remove_claim(const StoreSlot *slot)
{
    if (slot->claim && !slot_bytes(slot))
        unlink(slot->claim);
}

void slot_abandon(const StoreSlot *slot)
{
    remove_claim(slot);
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
    g_free(slot->claim);
    g_free(slot->owner_link);
    g_free(slot);
}

static bool keep_old(const StoreSlot *slot, GError **error)
{
    struct stat status;
    const char *old = slot->old;
    g_autofree char *journal = g_strconcat(slot->path, "-journal", NULL);
    g_autofree char *old_journal = g_strconcat(old, "-journal", NULL);
    if (stat(slot->path, &status) != 0 || status.st_size == 0) {
        unlink(journal);
        return true;
    }
    /* A journal that a killed perfset left belongs to the old file, and would wreck the new.
     * Opening undoes it if it can, so that no kill comes between the two renames. */
    if (lockless_has_journal(slot->path))
        sqlite3_close(database_open(slot->path, NULL));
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
    int lock = open_locked(draft, O_CREAT | O_EXCL, draft, error);
    if (lock < 0)
        return NULL;
    g_autoptr(Store) store = store_create(draft, error);
    if (!store || !store_write(store, snapshot, profile, error) ||
        (!slot->replaced && !keep_old(slot, error)) || !store_move(store, slot->path, error)) {
        unlink(draft);
        close(lock);
        return NULL;
    }
    remove_claim(slot);
    g_free(g_steal_pointer(&slot->claim));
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
