#include "tools/store/guard.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Such a journal ends with a path and this mark. SQLite deletes that file after the rollback. */
static bool names_super_journal(const char *path, off_t size)
{
    static const uint8_t mark[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
    uint8_t end[sizeof mark];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return false;
    bool marked = pread(fd, end, sizeof end, size - (off_t)sizeof end) == sizeof end &&
                  memcmp(end, mark, sizeof mark) == 0;
    close(fd);
    return marked;
}

bool guard_companions(const char *path, GError **error)
{
    static const char *const endings[] = {"-journal", "-wal", "-shm"};
    /* SQLite looks beside the file itself, not beside a link to it. */
    g_autofree char *real = realpath(path, NULL);
    for (size_t i = 0; real && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *companion = g_strconcat(real, endings[i], NULL);
        struct stat status;
        if (lstat(companion, &status) == 0 &&
            (!S_ISREG(status.st_mode) || names_super_journal(companion, status.st_size)))
            return fail(error, ERROR_INPUT,
                        "cannot read %s: %s is not a journal that perfset wrote; remove it", path,
                        companion);
    }
    return true;
}

void guard_connection(sqlite3 *db)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_drop_modules(db, NULL);
}

static int is_generated(G_GNUC_UNUSED void *data, G_GNUC_UNUSED int count, char **values,
                        G_GNUC_UNUSED char **names)
{
    enum { HIDDEN_COLUMN = 6 };
    return g_strcmp0(values[HIDDEN_COLUMN], "0") != 0;
}

bool guard_table(sqlite3 *db, const char *table)
{
    g_autofree char *sql = g_strdup_printf("PRAGMA table_xinfo(%s)", table);
    return sqlite3_exec(db, sql, is_generated, NULL, NULL) == SQLITE_OK;
}
