#include "events/kernel/fingerprint.h"

#include <glib.h>
#include <sys/stat.h>

char *file_fingerprint(const char *path)
{
    struct stat status;
    g_autofree char *bytes = NULL;
    gsize size;
    /* The size also keeps out the files of /proc, some of which block or never end. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > 64 << 20 || !g_file_get_contents(path, &bytes, &size, NULL))
        return NULL;
    return g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)bytes, size);
}
