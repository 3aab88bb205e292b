#include "tools/run/sample/openfiles.h"

#include "events/base/each.h"
#include "events/base/names.h"
#include "events/kernel/clock.h"
#include "events/kernel/filewatch.h"
#include "events/kernel/perf.h"
#include "events/kernel/procfs.h"
#include "tools/run/sample/fileshares.h"

#include <math.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

enum { HINT_NS = 300000000, CONTEST_NS = 1000000000, MAX_DESCRIPTORS = 256 };
/* In scans. */
enum { PROOF = 2, MONOTONIC = 4, SUSPICION_STEP = 3, MAX_SUSPICION = 30 };
enum { UNWATCHED = 0, UNWATCHABLE = -1 };
typedef enum { READING, WRITING } Direction;

/* A file that was open for writing. */
typedef struct {
    Resource resource; /* with the size that it had before the run's writes */
    double explained;  /* bytes that it was given, or may have had */
    const OpenFiles *writer;
    uint64_t written_at, contested_at; /* the second: by another process than the one before */
} Growth;

struct FileLedger {
    FileWatch *watches[2];
    GHashTable *growths; /* by name */
};

/* The reading or the writing of a descriptor. */
typedef struct {
    int watch, folder_watch;
    uint64_t seen_at;  /* when a thread was last blocked on it */
    unsigned balanced; /* scans in which its movement proved right, since it last leapt */
    bool was_used;
    double latest;       /* the most that it had between the last two scans */
    double unsure_doubt; /* from before it was known to be in use */
} Flow;

typedef struct {
    int fd;
    Descriptor now, before;
    unsigned scans;
    bool is_inherited; /* and not yet seen in this program */
    bool is_closed, is_modified;
    unsigned steady; /* scans in which it moved, since it last leapt */
    bool has_leapt;
    uint64_t last_offset; /* of a pread or pwrite that was seen */
    unsigned forward, backward;
    Flow flows[2];
} OpenFile;

FileLedger *file_ledger_new(void)
{
    FileLedger ledger = {{file_watch_new(), file_watch_new()},
                         g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&ledger, sizeof ledger);
}

void file_ledger_free(FileLedger *ledger)
{
    file_watch_free(ledger->watches[READING]);
    file_watch_free(ledger->watches[WRITING]);
    g_hash_table_unref(ledger->growths);
    g_free(ledger);
}

void file_ledger_update(FileLedger *ledger)
{
    file_watch_update(ledger->watches[READING]);
    file_watch_update(ledger->watches[WRITING]);
}

static void add_doubt(GArray *details, Resource resource, double read, double written)
{
    TransferDetail detail = {
        resource, {.read_doubt = llround(read), .write_doubt = llround(MAX(written, 0))}};
    if (detail.transfer.read_doubt || detail.transfer.write_doubt)
        g_array_append_val(details, detail);
}

GArray *file_ledger_unexplained(const FileLedger *ledger)
{
    GArray *details = ARRAY_OF(TransferDetail);
    GHashTableIter all;
    g_hash_table_iter_init(&all, ledger->growths);
    for (gpointer value; g_hash_table_iter_next(&all, NULL, &value);) {
        const Growth *growth = value;
        Resource resource = growth->resource;
        struct stat status;
        if (stat(resource.name, &status) != 0)
            continue;
        resource.size = status.st_size;
        add_doubt(details, resource, 0,
                  (double)resource.size - (double)growth->resource.size - growth->explained);
    }
    return details;
}

void file_ledger_forget(FileLedger *ledger, uint64_t keep_ns)
{
    uint64_t now = now_ns();
    GHashTableIter all;
    g_hash_table_iter_init(&all, ledger->growths);
    for (gpointer name, growth; g_hash_table_iter_next(&all, &name, &growth);) {
        if (now - ((const Growth *)growth)->written_at > MAX(keep_ns, CONTEST_NS))
            g_hash_table_iter_remove(&all);
        else
            name_renew(name);
    }
}

OpenFiles open_files_new(FileLedger *ledger, int64_t quiet_until_ns)
{
    /* The loader's files are closed before the first scan. */
    return (OpenFiles){ledger, ARRAY_OF(OpenFile), quiet_until_ns, .suspicion = {1, 1}};
}

/* A pipe's or socket's would never end. */
static void disarm(const OpenFiles *files, const OpenFile *file)
{
    for (Direction way = READING; way <= WRITING && *file->now.resource.name != '/'; way++)
        file_watch_disarm(files->ledger->watches[way], file->flows[way].watch);
}

void open_files_clear(OpenFiles *files)
{
    FOR_EACH (OpenFile, file, files->list)
        disarm(files, file);
    g_array_unref(files->list);
}

void open_files_renew_names(const OpenFiles *files)
{
    FOR_EACH (OpenFile, file, files->list) {
        name_renew(file->now.resource.name);
        name_renew(file->before.resource.name);
    }
}

void open_files_inherit(OpenFiles *child, const OpenFiles *parent)
{
    if (child->list->len)
        return;
    child->quiet_until_ns = parent->quiet_until_ns;
    FOR_EACH (OpenFile, file, parent->list) {
        OpenFile copy = {.fd = file->fd, .now = file->now, .scans = 1, .is_inherited = true};
        if (!file->is_closed)
            g_array_append_val(child->list, copy);
    }
}

void open_files_exec(OpenFiles *files)
{
    FOR_EACH (OpenFile, file, files->list)
        file->is_inherited = true;
    for (Direction way = READING; way <= WRITING; way++)
        files->suspicion[way] = MAX(files->suspicion[way], 1);
}

static OpenFile *file_at(const OpenFiles *files, int fd)
{
    FOR_EACH (OpenFile, file, files->list)
        if (file->fd == fd && !file->is_closed)
            return file;
    return NULL;
}

static bool is_regular(const OpenFile *file)
{
    return file->now.resource.kind == RESOURCE_FILE;
}

static bool can(const OpenFile *file, Direction way)
{
    return way == WRITING
               ? file->now.writable
               : file->now.readable && !g_str_equal(file->now.resource.name, "/dev/null");
}

/* One that was being streamed is taken to have reached its end, which the counts must bear out. */
static void take_closed(OpenFiles *files, OpenFile *file)
{
    file->now = file->before;
    file->flows[READING].balanced = file->flows[WRITING].balanced = file->steady = 0;
    if (file->is_inherited) {
        file->now.readable = file->now.writable = false;
        return;
    }
    struct stat status;
    if (is_regular(file) && file->now.writable && stat(file->now.resource.name, &status) == 0) {
        file->now.resource.size = status.st_size;
        file->now.modified_ns = timespec_ns(status.st_mtim);
    }
    if (is_regular(file) && file->now.position && !file->has_leapt)
        file->now.position = MAX(file->now.position, file->now.resource.size);
    /* Where one was open for a single scan, others were for none. */
    for (Direction way = READING; way <= WRITING; way++)
        if (file->scans == 1 && can(file, way))
            files->suspicion[way] = MIN(files->suspicion[way] + SUSPICION_STEP, MAX_SUSPICION);
}

/* A file that was closed stays for one more scan: its last transfers are not yet shared out. */
void open_files_scan(OpenFiles *files, int tid)
{
    for (unsigned i = files->list->len; i-- > 0;) {
        if (AT(OpenFile, files->list, i)->is_closed) {
            disarm(files, AT(OpenFile, files->list, i));
            g_array_remove_index_fast(files->list, i);
        }
    }
    FOR_EACH (OpenFile, file, files->list) {
        file->before = file->now;
        file->is_closed = !peek_descriptor(tid, file->fd, &file->now) ||
                          file->now.resource.name != file->before.resource.name ||
                          file->now.resource.mode != file->before.resource.mode;
        if (file->is_closed)
            take_closed(files, file);
        file->is_inherited = false;
        file->scans++;
        file->is_modified = file->now.modified_ns != file->before.modified_ns ||
                            file->now.resource.size != file->before.resource.size;
    }
    g_autoptr(GArray) fds = peek_descriptors(tid, MAX_DESCRIPTORS);
    FOR_EACH (int, fd, fds) {
        OpenFile file = {.fd = *fd, .scans = 1};
        if (file_at(files, *fd) || !peek_descriptor(tid, *fd, &file.now))
            continue;
        file.is_modified = is_regular(&file) && file.now.resource.size &&
                           file.now.modified_ns >= files->quiet_until_ns;
        g_array_append_val(files->list, file);
    }
    for (Direction way = READING; way <= WRITING && fds->len == MAX_DESCRIPTORS; way++)
        files->suspicion[way] = MAX(files->suspicion[way], 1);
}

void open_files_see(OpenFiles *files, const WaitSample *wait_sample)
{
    CallShape shape = wait_sample->call->shape;
    if (shape != CALL_READ && shape != CALL_WRITE)
        return;
    OpenFile *file = file_at(files, (int)wait_sample->blockage.args[0]);
    if (!file || file->now.resource.name != wait_sample->resource.name)
        return;
    file->flows[shape == CALL_WRITE].seen_at = wait_sample->time;
    if (wait_sample->call->has_offset) {
        file->forward += wait_sample->blockage.args[3] > file->last_offset;
        file->backward += wait_sample->blockage.args[3] < file->last_offset;
        file->last_offset = wait_sample->blockage.args[3];
    }
}

static bool is_duplicate(const OpenFiles *files, const OpenFile *file)
{
    for (const OpenFile *other = AT(OpenFile, files->list, 0); other < file; other++)
        if (other->now.resource.name == file->now.resource.name &&
            other->now.position == file->now.position &&
            other->before.position == file->before.position &&
            other->now.resource.mode == file->now.resource.mode &&
            other->is_closed == file->is_closed)
            return true;
    return false;
}

static double movement(const OpenFile *file)
{
    return (double)file->now.position - (double)file->before.position;
}

static bool has_fired(const OpenFiles *files, Direction way, int watch)
{
    return watch > 0 && file_watch_has_fired(files->ledger->watches[way], watch);
}

static FileUsed use_of(const OpenFiles *files, const OpenFile *file, Direction way)
{
    const Flow *flow = &file->flows[way];
    if (!can(file, way))
        return USE_NONE;
    if (flow->watch > 0)
        return has_fired(files, way, flow->watch) ? USE_SEEN : USE_NONE;
    if (flow->seen_at && now_ns() - flow->seen_at < HINT_NS)
        return USE_SEEN;
    if (!is_regular(file))
        return flow->watch == UNWATCHED || g_str_has_prefix(file->now.resource.name, "anon_inode:")
                   ? USE_UNKNOWN
                   : USE_NONE;
    if (way == WRITING)
        return file->is_modified ? USE_SEEN : file->is_closed ? USE_UNKNOWN : USE_NONE;
    return movement(file) != 0 && !file->is_closed && !file->is_modified ? USE_SEEN : USE_UNKNOWN;
}

static Growth *growth_of(const OpenFiles *files, const OpenFile *file)
{
    GHashTable *growths = files->ledger->growths;
    Growth *growth = g_hash_table_lookup(growths, file->now.resource.name);
    if (!growth) {
        growth = g_memdup2(&(Growth){.resource = file->now.resource, .written_at = now_ns()},
                           sizeof *growth);
        growth->resource.size =
            file->scans > 1 ? file->before.resource.size : growth->resource.size;
        g_hash_table_insert(growths, (gpointer)file->now.resource.name, growth);
    }
    return growth;
}

/* Whether it grew by just what the descriptor moved, and no other process is writing it. */
static bool is_appended_to(const OpenFiles *files, const OpenFile *file)
{
    Growth *growth = growth_of(files, file);
    uint64_t now = now_ns();
    if (growth->writer && growth->writer != files && now - growth->written_at < CONTEST_NS)
        growth->contested_at = now;
    growth->writer = files;
    growth->written_at = now;
    return (!growth->contested_at || now - growth->contested_at > CONTEST_NS) &&
           file->now.position == file->now.resource.size &&
           file->before.position == file->before.resource.size && file->scans > 1;
}

static FileShare evidence_of(const OpenFiles *files, const OpenFile *file, Direction way,
                             uint64_t calls)
{
    FileShare share = {.name = file->now.resource.name,
                       .use = is_duplicate(files, file) ? USE_NONE : use_of(files, file, way)};
    /* An eventfd, a timerfd or the like. */
    if (g_str_has_prefix(share.name, "anon_inode:"))
        share.limit = 8.0 * (double)calls;
    bool both_ways = use_of(files, file, !way) == USE_SEEN;
    bool appended =
        way == WRITING && share.use == USE_SEEN && is_regular(file) && is_appended_to(files, file);
    if (share.use == USE_NONE || both_ways || (file->has_leapt && file->steady < MONOTONIC))
        return share;
    share.moved = MAX(movement(file), 0);
    share.trusted = appended || file->flows[way].balanced >= PROOF;
    share.monotonic = file->steady >= MONOTONIC;
    return share;
}

static void follow_movement(OpenFile *file, const TaskIo *added)
{
    double moved = movement(file);
    bool leaps = moved < 0 || moved > 2.0 * (double)(added->read_chars + added->write_chars);
    file->steady = leaps ? 0 : file->steady + (moved > 0 && !file->is_closed);
    /* A new descriptor that is far into its file was inherited there, or appends. */
    if (leaps && (file->scans == 1 || file->is_closed || !file->before.position))
        file->before.position = file->now.position;
    else if (leaps)
        file->has_leapt = true;
    if (leaps)
        file->flows[READING].balanced = file->flows[WRITING].balanced = 0;
}

static bool may_use_unseen_files(const OpenFiles *files, Direction way)
{
    bool closed_any = has_fired(files, way, files->cwd_watch[way]);
    FOR_EACH (OpenFile, file, files->list)
        closed_any |= has_fired(files, way, file->flows[way].folder_watch);
    return closed_any || files->suspicion[way];
}

static Transfer part_of(const TaskIo *added, Direction way, double part, double device_part)
{
    if (way == READING)
        return (Transfer){.reads = llround(part * added->read_calls),
                          .read_bytes = llround(part * added->read_chars),
                          .device_read_bytes = llround(device_part * added->read_bytes)};
    return (Transfer){.writes = llround(part * added->write_calls),
                      .write_bytes = llround(part * added->write_chars),
                      .device_write_bytes = llround(device_part * added->write_bytes)};
}

static void note_order(Transfer *transfer, const OpenFile *file, const FileShare *share)
{
    uint64_t requests = MAX(transfer->reads + transfer->writes, 1);
    if ((file->has_leapt && file->steady < MONOTONIC) || 4 * file->backward > file->forward + 1)
        transfer->random = requests;
    else if ((share->trusted && share->moved > 0) || file->forward > 4)
        transfer->sequential = requests;
}

/* What reached a device can only be from the files that were in use. */
static double device_weight(const OpenFile *file, const FileShare *share)
{
    return is_regular(file) && file->now.resource.device &&
                   (share->use == USE_SEEN || share->bytes > 0)
               ? share->bytes + share->doubt
               : 0;
}

/* A file that is merely open gets no row, until it is seen in use. */
static double doubt_to_store(Flow *flow, const FileShare *share)
{
    flow->was_used |= share->use == USE_SEEN || share->bytes > 0;
    flow->latest = flow->was_used ? share->bytes + share->doubt : 0;
    double doubt = flow->unsure_doubt + share->doubt;
    flow->unsure_doubt = flow->was_used ? 0 : doubt;
    return flow->was_used ? doubt : 0;
}

static void add_details(OpenFiles *files, const FileShare *shares, const TaskIo *added,
                        Direction way, GArray *details)
{
    double bytes = (double)(way == READING ? added->read_chars : added->write_chars);
    double rest = 1, weights = 0;
    for (unsigned i = 0; i < files->list->len; i++)
        weights += device_weight(AT(OpenFile, files->list, i), &shares[i]);
    for (unsigned i = 0; i < files->list->len; i++) {
        OpenFile *file = AT(OpenFile, files->list, i);
        const FileShare *share = &shares[i];
        double doubt = doubt_to_store(&file->flows[way], share);
        if (share->bytes + doubt <= 0)
            continue;
        TransferDetail detail = {file->now.resource,
                                 part_of(added, way, share->bytes / bytes,
                                         weights ? device_weight(file, share) / weights : 0)};
        *(way == READING ? &detail.transfer.read_doubt : &detail.transfer.write_doubt) =
            llround(doubt);
        note_order(&detail.transfer, file, share);
        g_array_append_val(details, detail);
        rest -= share->bytes / bytes;
        if (way == WRITING && is_regular(file) && file->scans > 1)
            growth_of(files, file)->explained += share->bytes + doubt;
    }
    TransferDetail other = {.transfer = part_of(added, way, MAX(rest, 0), weights == 0)};
    if (memcmp(&other.transfer, &(Transfer){0}, sizeof(Transfer)) != 0)
        g_array_append_val(details, other);
}

static void share_out(OpenFiles *files, const TaskIo *added, Direction way, double lag,
                      GArray *details)
{
    double bytes = (double)(way == READING ? added->read_chars : added->write_chars);
    unsigned count = files->list->len;
    g_autofree FileShare *shares = g_new0(FileShare, count);
    for (unsigned i = 0; bytes && i < count; i++)
        shares[i] = evidence_of(files, AT(OpenFile, files->list, i), way,
                                way == READING ? added->read_calls : added->write_calls);
    bool balanced = bytes && file_shares_settle(shares, count,
                                                (Transferred){bytes, lag * bytes,
                                                              may_use_unseen_files(files, way)});
    double moved = 0;
    for (unsigned i = 0; i < count; i++)
        moved += shares[i].moved;
    files->unbalanced += moved != bytes;
    files->suspicion[way] -= files->suspicion[way] > 0;
    for (unsigned i = 0; i < count; i++)
        AT(OpenFile, files->list, i)->flows[way].balanced += balanced && shares[i].moved > 0;
    /* Storage traffic without calls is for mapped files. */
    add_details(files, shares, added, way, details);
}

static void rearm(const OpenFiles *files, Direction way, int *watch, const char *path,
                  uint32_t events)
{
    if (*watch == UNWATCHED || has_fired(files, way, *watch))
        *watch = file_watch_arm(files->ledger->watches[way], path, events);
}

/* Files that come and go between two scans, such as a journal, mostly lie beside the others. */
static void arm(OpenFiles *files, int tid, Direction way)
{
    uint32_t closes = way == READING ? IN_CLOSE : IN_CLOSE_WRITE;
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/cwd", proc_id(tid));
    rearm(files, way, &files->cwd_watch[way], path, closes);
    FOR_EACH (OpenFile, file, files->list) {
        Flow *flow = &file->flows[way];
        const char *name = file->now.resource.name;
        if (file->is_closed || !can(file, way))
            continue;
        /* The kernel need not tell of these. */
        if (g_str_has_prefix(name, "anon_inode:") || g_str_has_prefix(name, "/memfd:"))
            flow->watch = UNWATCHABLE;
        g_snprintf(path, sizeof path, "/proc/%d/fd/%d", proc_id(tid), file->fd);
        rearm(files, way, &flow->watch, path, way == READING ? IN_ACCESS : IN_MODIFY);
        g_autofree char *folder =
            is_regular(file) && flow->was_used ? g_path_get_dirname(name) : NULL;
        if (folder)
            rearm(files, way, &flow->folder_watch, folder, closes);
    }
}

static bool needs_watches(const OpenFiles *files)
{
    FOR_EACH (OpenFile, file, files->list)
        if (files->unbalanced && is_regular(file) && !file->is_closed)
            return true;
    return files->unbalanced > 2;
}

GArray *open_files_share(OpenFiles *files, int tid, const TaskIo *added, double lag)
{
    GArray *details = ARRAY_OF(TransferDetail);
    FOR_EACH (OpenFile, file, files->list)
        follow_movement(file, added);
    share_out(files, added, READING, lag, details);
    share_out(files, added, WRITING, lag, details);
    for (Direction way = READING; way <= WRITING && needs_watches(files); way++)
        arm(files, tid, way);
    return details;
}

GArray *open_files_missed(const OpenFiles *files, double periods)
{
    GArray *details = ARRAY_OF(TransferDetail);
    FOR_EACH (OpenFile, file, files->list)
        if (!file->is_closed)
            add_doubt(details, file->now.resource, periods * file->flows[READING].latest,
                      periods * file->flows[WRITING].latest);
    return details;
}
