/* Why files are slow: the requests, the syncs, the cache, or the device's other work. */
#include "tools/analyse/profile/files.h"

#include "events/base/each.h"
#include "events/kernel/syscalls.h"
#include "tools/analyse/findings/diagnosis.h"
#include "tools/analyse/findings/requests.h"
#include "tools/report/grouping.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>

static const double BUSY_PCT = 50, FOREIGN_PCT = 50, FOREIGN_WITH_SYNCS_PCT = 90;
static const double BUSY_FILE_PCT = 10, OVERLAP = 1.3;
static const double SYNC_PCT = 50, CACHED_PCT = 50;
static const double MANY_REQUESTS = 1000, SMALL_BYTES = 2048, COSTLIEST_REQUEST_US = 5;

static void check_devices(Report *report);
static void check_files(Report *report);

static const FindingRule device_busy = {
    .kind = "device-busy",
    .when = "The program waits for files on a device that is over {}% busy, and over {}% of whose "
            "bytes are not ours; over {}% if we sync, for the journal is not counted as ours.",
    .thresholds = {BUSY_PCT, FOREIGN_PCT, FOREIGN_WITH_SYNCS_PCT},
    .advice = "Move the other programs' I/O, or these files, to another device or time.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE,
    .check = check_devices};

static const FindingRule device_shared = {
    .kind = "device-shared",
    .when = "Two files on one device are each waited for {}% of the run, and their waits add up to "
            "{} times the time in which any is pending.",
    .thresholds = {BUSY_FILE_PCT, OVERLAP},
    .advice = "Put them on different devices, or use them at different times.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE};

/* A file gets only the first of these that fits. */
static const FindingRule too_many_syncs = {
    .kind = "too-many-syncs",
    .when = "{}% of a file's stake is in syncs, or in writes with `O_SYNC` or `O_DSYNC`. Here and "
            "below, the files that one line waits for count as one. The wait for a CPU after each "
            "sync is at stake too.",
    .thresholds = {SYNC_PCT},
    .advice = "Sync once for a batch of writes, not after each.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE,
    .check = check_files};

static const FindingRule small_requests = {
    .kind = "small-requests",
    .when =
        "Otherwise, a file gets {} requests or more, of under {} bytes on average. Up to {} µs "
        "of system time for each is at stake too. Requests and replies on sockets do not count.",
    .thresholds = {MANY_REQUESTS, SMALL_BYTES, COSTLIEST_REQUEST_US},
    .advice = "Read and write through a buffer of 64 KiB or more, and flush it less often.",
    .table = &files_table,
    .place = PLACE_BY_STAKE};

static const FindingRule direct_wait = {
    .kind = "file-wait",
    .when =
        "Otherwise, the program waits for a file that is open for direct I/O. The wait for a CPU "
        "after each request is at stake too.",
    .advice = "Have several requests under way at once, make them larger, or drop O_DIRECT.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE};

static const FindingRule cache_misses = {
    .kind = "cache-misses",
    .when = "Otherwise, it waits for a file of which under {}% comes from the cache.",
    .thresholds = {CACHED_PCT},
    .advice = "Read it in order or ahead (posix_fadvise), in larger requests, or keep it cached.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE};

static const FindingRule file_wait = {
    .kind = "file-wait",
    .when = "It waits for a file in any other way.",
    .advice = "Move less data, overlap the I/O with computing, or use a faster device.",
    .table = &wait_sites_table,
    .place = PLACE_BY_STAKE};

/* Files that are judged as one, such as the segments of a log. */
typedef struct {
    GHashTable *members;  /* path -> FileRow */
    const FileRow *first; /* with the most at stake */
    double stake_s, requests, writes, request_bytes, read_bytes, uncached_bytes;
} FileSet;

static FileSet file_set_new(void)
{
    return (FileSet){.members = g_hash_table_new(g_str_hash, g_str_equal)};
}

static void file_set_clear(FileSet *set)
{
    g_hash_table_unref(set->members);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileSet, file_set_clear)

static double stake_of(const FileRow *file)
{
    return g_str_equal(file->kind, "file") && file->at_stake_s > 0 ? file->at_stake_s : 0;
}

static void file_set_add(FileSet *set, const FileRow *file)
{
    g_hash_table_insert(set->members, (gpointer)file->path, (gpointer)file);
    if (!set->first || stake_of(file) > stake_of(set->first))
        set->first = file;
    set->stake_s += stake_of(file);
    if (file->requests > 0) {
        set->requests += file->requests;
        set->writes += isnan(file->writes) ? 0 : file->writes;
        set->request_bytes += file->requests * file->mean_request_bytes;
    }
    if (file->read_bytes > 0 && !isnan(file->cached_pct)) {
        set->read_bytes += file->read_bytes;
        set->uncached_bytes += file->read_bytes * (100 - file->cached_pct) / 100;
    }
}

static const char *file_set_name(Report *report, const FileSet *set)
{
    unsigned others = g_hash_table_size(set->members) - 1;
    return others ? report_printf(report, "%s (with %u other file%s)", set->first->path, others,
                                  others > 1 ? "s" : "")
                  : set->first->path;
}

static bool is_in_set(const WaitSiteRow *site, const void *set)
{
    return g_hash_table_contains(((const FileSet *)set)->members, site->resource);
}

static bool is_sync_of(const FileSet *set, const char *path, const char *call)
{
    const FileRow *file = path && call ? g_hash_table_lookup(set->members, path) : NULL;
    return file &&
           (is_sync_call(call) || (strstr(file->mode ?: "", "sync") && strstr(call, "write")));
}

static bool syncs_set(const WaitSiteRow *site, const void *set)
{
    return is_sync_of(set, site->resource, site->system_call);
}

static bool is_direct(const FileSet *set)
{
    return strstr(set->first->mode ?: "", "direct");
}

/* On a busy machine, each sync or direct request also sends its thread to the end of the queue for
 * a CPU. */
static double queued_after(const View *view, const FileSet *set, bool only_syncs)
{
    enum { LEAST_TIME_SLICE_NS = 750000 };
    g_autofree bool *counts = g_new(bool, view->profile->waits->len);
    for (unsigned i = 0; i < view->profile->waits->len; i++) {
        const char *path = view_resource_of(view, i)->name;
        counts[i] = only_syncs ? is_sync_of(set, path, AT(Wait, view->profile->waits, i)->call)
                               : path && g_hash_table_contains(set->members, path);
    }
    /* By thread: for how much more CPU time its last such wait explains a wait for a CPU. */
    g_autofree int64_t *left_ns = g_new0(int64_t, view->recording->threads->len);
    double after_s = 0, all_s = total_in(view, STATE_LAT);
    FOR_EACH (Span, span, view->spans) {
        if (span_is_wait(span))
            left_ns[span->thread] = counts[span->wait] ? LEAST_TIME_SLICE_NS : 0;
        else if (span->state != STATE_LAT)
            left_ns[span->thread] -= span->merged ? 0 : (int64_t)span->length_ns;
        else if (left_ns[span->thread] > 0)
            after_s += span->length_ns / 1e9;
    }
    return all_s > 0 ? view->runqueue_stake_s * MIN(after_s / all_s, 1) : 0;
}

static Citation busiest_call(const Diagnosis *diagnosis, bool writing)
{
    static const char *const words[2][4] = {{"read", "get", "scan", "recv"},
                                            {"write", "put", "print", "flush"}};
    const CpuSiteRow *busiest = NULL;
    double all_s = 0;
    FOR_EACH_ROW (CpuSiteRow, site, diagnosis->cpu_sites) {
        bool fits = false;
        for (size_t i = 0; i < G_N_ELEMENTS(*words); i++)
            fits = fits || strstr(site->service, words[writing][i]);
        if (!fits || strstr(site->service, "thread"))
            continue;
        busiest = busiest ?: site;
        all_s += site->cpu_s;
    }
    return cite_part(CITE(busiest), busiest ? busiest->cpu_s : 0, all_s);
}

/* Many files with a request or two each gain nothing from a buffer. */
static bool has_small_requests(double requests, double mean_bytes, unsigned files)
{
    return requests >= files * MANY_REQUESTS / 10 && mean_bytes < SMALL_BYTES;
}

/* Small requests cost CPU time in the kernel even when none of them waits. */
static bool diagnose_small(Diagnosis *diagnosis, const FileSet *set, Citation site, double queued_s)
{
    const FileRow *file = set->first;
    double mean_bytes = set->request_bytes / set->requests,
           stake = site.row ? set->stake_s + queued_s : 0;
    if (set->requests < MANY_REQUESTS ||
        !has_small_requests(set->requests, mean_bytes, g_hash_table_size(set->members)) ||
        holds_messages(diagnosis, file))
        return false;
    double cpu_s = MIN(diagnosis->system_s, set->requests * (COSTLIEST_REQUEST_US / 1e6));
    if (!is_significant(diagnosis, stake + cpu_s * system_worth(diagnosis)))
        return false;
    cpu_s = claim_system_time(diagnosis, cpu_s);
    Citation call = busiest_call(diagnosis, set->writes > set->requests / 2);
    g_autofree char *count = quantity_number(set->requests);
    bool mixed = g_str_equal(file->path, MIXED_FILES);
    const char *name = mixed ? "A group of files that are in use together"
                       : g_str_equal(file->path, "[other]")
                           ? "A file or pipe that could not be named"
                           : file_set_name(diagnosis->report, set);
    DIAGNOSE(diagnosis, &small_requests, stake + cpu_s, cpu_s > stake && call.row ? call : site,
             .evidence = {file},
             .advice = mixed ? "Buffer the small ones, or send several messages at a time. As "
                               "root, --trace-io tells which file gets them."
                             : NULL,
             .text = report_printf(diagnosis->report,
                                   "%s gets about %s requests of %.0f byte%s each", name, count,
                                   mean_bytes, mean_bytes >= 0.5 && mean_bytes < 1.5 ? "" : "s"));
    return true;
}

/* Whether that is enough for a closer look, as other time may belong with it. */
static bool may_add_up(const Diagnosis *diagnosis, double stake_s)
{
    return is_significant(diagnosis, 8 * stake_s);
}

/* Returns whether it gave a finding. */
static bool diagnose_set(Diagnosis *diagnosis, const FileSet *set)
{
    Report *report = diagnosis->report;
    const FileRow *file = set->first;
    double stake = set->stake_s, uncached_pct = percent(set->uncached_bytes, set->read_bytes);
    Citation site = {0}, sync_site = {0};
    bool syncs = may_add_up(diagnosis, stake) &&
                 waits_where(diagnosis, syncs_set, set, &sync_site) >= stake * SYNC_PCT / 100;
    double queued_s =
        syncs || (stake > 0 && is_direct(set)) ? queued_after(diagnosis->view, set, syncs) : 0;
    bool matters = is_significant(diagnosis, stake + queued_s);
    if (stake > 0 && (matters || set->requests >= MANY_REQUESTS))
        waits_where(diagnosis, is_in_set, set, &site);
    if (!site.row || !matters)
        return diagnose_small(diagnosis, set, site, queued_s);
    const char *name = file_set_name(report, set);
    if (syncs) {
        stake += claim_system_time(diagnosis, stake) + queued_s;
        DIAGNOSE(diagnosis, &too_many_syncs, stake, sync_site, .evidence = {file},
                 .text = report_printf(report, "The program waits for %s to be synced", name));
    } else if (diagnose_small(diagnosis, set, site, queued_s)) {
        return true;
    } else if (is_direct(set)) {
        stake += claim_system_time(diagnosis, stake + queued_s) + queued_s;
        DIAGNOSE(diagnosis, &direct_wait, stake, site, .evidence = {file},
                 .text = report_printf(report, "The program waits for %s, which bypasses the cache",
                                       name));
    } else if (100 - uncached_pct < CACHED_PCT) {
        DIAGNOSE(diagnosis, &cache_misses, stake + claim_system_time(diagnosis, stake), site,
                 .evidence = {file},
                 .text = report_printf(report,
                                       "%.0f%% of what is read from %s has to come from the device",
                                       uncached_pct, name));
    } else {
        DIAGNOSE(diagnosis, &file_wait, stake, site, .evidence = {file},
                 .text = report_printf(report, "The program waits for %s", name));
    }
    return true;
}

/* It stakes the time of all its files, so it comes before the finding on each. */
static void diagnose_device(Diagnosis *diagnosis, const DeviceRow *device)
{
    Report *report = diagnosis->report;
    const FileRow *busy[2] = {NULL};
    g_auto(FileSet) files = file_set_new();
    double pending_s = report->view->run_s * device->our_wait_pct / 100, waited_s = 0;
    FOR_EACH_ROW (FileRow, file, report_find(report, &files_table)) {
        if (file->device != device->device || !(file->wait_s > 0))
            continue;
        file_set_add(&files, file);
        if (file->wait_s < report->view->run_s * BUSY_FILE_PCT / 100)
            continue;
        waited_s += MIN(file->wait_s, pending_s);
        busy[busy[0] != NULL] = busy[1] ?: file;
    }
    if (!files.first || !is_significant(diagnosis, files.stake_s))
        return;
    Citation site;
    bool syncs = waits_where(diagnosis, syncs_set, &files, &site) > 0;
    waits_where(diagnosis, is_in_set, &files, &site);
    double stake = files.stake_s + MIN(diagnosis->system_s, files.stake_s);
    double all = device->read_bytes + device->write_bytes;
    double foreign_pct = percent(all - device->our_read_bytes - device->our_write_bytes, all);
    if (device->busy_pct > BUSY_PCT && foreign_pct > (syncs ? FOREIGN_WITH_SYNCS_PCT : FOREIGN_PCT))
        DIAGNOSE(diagnosis, &device_busy, stake, site, .evidence = {device, files.first},
                 .text = report_printf(
                     report,
                     "%.0f%% of the traffic on %s is other programs', and %s waits behind it",
                     foreign_pct, device->device, file_set_name(report, &files)));
    else if (busy[1] && waited_s > OVERLAP * pending_s)
        DIAGNOSE(diagnosis, &device_shared, stake, site, .evidence = {device, busy[0], busy[1]},
                 .text = report_printf(report, "%s and %s are busy on %s at the same time",
                                       busy[0]->path, busy[1]->path, device->device));
}

typedef struct {
    const WaitSiteRow *site; /* one of its rows */
    double stake_s;
} Call;

static int compare_calls(gconstpointer left, gconstpointer right)
{
    const Call *a = left, *b = right;
    return (a->stake_s < b->stake_s) - (a->stake_s > b->stake_s);
}

/* A wait that ended before its stack was copied may be of any line that makes its system call. */
static bool may_be_same_call(const WaitSiteRow *a, const WaitSiteRow *b)
{
    return a->system_call == b->system_call &&
           (!a->function || !b->function ||
            (a->function == b->function && a->file == b->file && a->line == b->line));
}

/* Judges together the files that have a quarter of their stake at this call, and takes them out of
 * `left`. */
static void diagnose_call(Diagnosis *diagnosis, const Call *call, GHashTable *left)
{
    g_auto(FileSet) set = file_set_new();
    g_auto(Grouping) stakes = grouping_new(sizeof(double));
    FOR_EACH_ROW (WaitSiteRow, site, diagnosis->wait_sites) {
        const FileRow *file = g_hash_table_lookup(left, site->resource);
        if (!file || !may_be_same_call(site, call->site) || is_in_set(site, &set))
            continue;
        double *stake_s = GROUPING_ROW(double, &stakes, "%s", file->path);
        *stake_s += site->at_stake_s;
        if (*stake_s > stake_of(file) / 4)
            file_set_add(&set, file);
    }
    if (!set.first || !may_add_up(diagnosis, set.stake_s) || !diagnose_set(diagnosis, &set))
        return;
    g_autoptr(GList) paths = g_hash_table_get_keys(set.members);
    for (const GList *path = paths; path; path = path->next)
        g_hash_table_remove(left, path->data);
}

static void diagnose_calls(Diagnosis *diagnosis, GHashTable *left)
{
    g_auto(Grouping) calls = grouping_new(sizeof(Call));
    FOR_EACH_ROW (WaitSiteRow, site, diagnosis->wait_sites) {
        if (!g_str_equal(site->kind, "file"))
            continue;
        Call *call = GROUPING_ROW(Call, &calls, "%s\n%s\n%d %s", site->function ?: "",
                                  site->file ?: "", (int)site->line, site->system_call ?: "");
        *call = (Call){site, call->stake_s + site->at_stake_s};
    }
    g_array_sort(calls.rows, compare_calls);
    FOR_EACH (Call, call, calls.rows)
        if (may_add_up(diagnosis, call->stake_s))
            diagnose_call(diagnosis, call, left);
}

static void check_devices(Report *report)
{
    Diagnosis diagnosis;
    if (diagnosis_begin(report, &diagnosis))
        FOR_EACH_ROW (DeviceRow, device, report_find(report, &devices_table))
            diagnose_device(&diagnosis, device);
}

/* By the line that waits, then by file, and last all the files with small requests that are left.
 */
static void check_files(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    const Table *files = report_find(report, &files_table);
    g_autoptr(GHashTable) left = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_ROW (FileRow, file, files)
        g_hash_table_insert(left, (gpointer)file->path, file);
    diagnose_calls(&diagnosis, left);
    g_auto(FileSet) small = file_set_new();
    FOR_EACH_ROW (FileRow, file, files) {
        if (!g_hash_table_contains(left, file->path))
            continue;
        g_auto(FileSet) alone = file_set_new();
        file_set_add(&alone, file);
        if (!diagnose_set(&diagnosis, &alone) && g_str_equal(file->kind, "file") &&
            has_small_requests(file->requests, file->mean_request_bytes, 1))
            file_set_add(&small, file);
    }
    if (g_hash_table_size(small.members) < 2)
        return;
    Citation site;
    waits_where(&diagnosis, is_in_set, &small, &site);
    diagnose_small(&diagnosis, &small, site, 0);
}

const Analysis file_rules_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                      .rules = RULES(&device_busy, &device_shared, &too_many_syncs,
                                                     &small_requests, &direct_wait, &cache_misses,
                                                     &file_wait)};
