#include "tools/analyse/findings/requests.h"

#include "events/base/each.h"
#include "tools/analyse/view/file_use.h"
#include "tools/analyse/view/idle.h"

#include <math.h>
#include <string.h>

static bool is_socket(const FileRow *file)
{
    return g_str_equal(file->kind, resource_kind_names[RESOURCE_SOCKET]);
}

static bool is_lumped(const FileRow *file)
{
    return g_str_equal(file->kind, resource_kind_names[RESOURCE_UNKNOWN]);
}

/* `[mixed]` and `[other]` have the requests of the rows that show none. */
static bool lumps_sockets(const Diagnosis *diagnosis, const FileRow *lump)
{
    bool any = view_has_clients(diagnosis->view);
    double other_bytes = 0;
    FOR_EACH_ROW (FileRow, file, report_find(diagnosis->report, &files_table)) {
        if (!isnan(file->requests) || is_lumped(file))
            continue;
        any |= is_socket(file);
        other_bytes += is_socket(file) || isnan(file->bytes) ? 0 : file->bytes;
    }
    return any && !(other_bytes > lump->requests * lump->mean_request_bytes / 2);
}

bool holds_messages(const Diagnosis *diagnosis, const FileRow *file)
{
    enum { ONE_WAY = 10 };
    if (is_lumped(file))
        return lumps_sockets(diagnosis, file);
    if (!is_socket(file) || file->writes > ONE_WAY * file->reads)
        return false;
    return !(file->reads > ONE_WAY * file->writes) || view_has_clients(diagnosis->view);
}

bool reads_or_writes(const char *service)
{
    static const char *const names[] = {"read",   "readv",  "pread",    "pread64", "fread", "write",
                                        "writev", "pwrite", "pwrite64", "fwrite",  NULL};
    return g_strv_contains(names, service);
}

bool carries_messages(const Diagnosis *diagnosis, const char *service)
{
    bool of_sockets = g_str_has_prefix(service, "send") || g_str_has_prefix(service, "recv") ||
                      strstr(service, "poll") || g_str_has_prefix(service, "accept");
    if (of_sockets && view_has_clients(diagnosis->view))
        return true;
    if (!of_sockets && !reads_or_writes(service))
        return false;
    double messages = 0, all = 0;
    FOR_EACH_ROW (FileRow, file, report_find(diagnosis->report, &files_table)) {
        if (!(file->requests > 0))
            continue;
        all += file->requests;
        messages += holds_messages(diagnosis, file) ? file->requests : 0;
    }
    return messages > all / 2;
}

bool makes_large_requests(const Diagnosis *diagnosis, const char *service)
{
    enum { LARGE_BYTES = 32 << 10 };
    if (!reads_or_writes(service))
        return false;
    bool writing = strstr(service, "write");
    uint64_t requests = 0, bytes = 0;
    FOR_EACH (Transfer, transfer, diagnosis->view->profile->transfers) {
        if (!view_shows_transfer(diagnosis->view, transfer))
            continue;
        requests += writing ? transfer->writes : transfer->reads;
        bytes += writing ? transfer->write_bytes : transfer->read_bytes;
    }
    return requests && bytes / requests >= LARGE_BYTES;
}
