/*
 * Estimates each file's reads and writes. The kernel counts a thread's calls and bytes exactly, but
 * not by file; they are shared out by how far each descriptor moved, and where threads were seen.
 */
#include "tools/run/profiler.h"

#include "events/kernel/clock.h"
#include "events/kernel/perf.h"
#include "events/model/each.h"
#include "events/sample/sighting.h"

#include <math.h>
#include <string.h>

#include <unistd.h>

enum { SCAN_NS = 10000000, HINT_NS = 300000000, MAX_DESCRIPTORS = 256 };
typedef enum { READING, WRITING } Direction;

typedef struct {
    int fd;
    Descriptor now, before;
    bool is_new, is_closed, is_modified;
    uint64_t seen_at[2];  /* when a thread was last blocked on it */
    uint64_t last_offset; /* of a pread or pwrite that was seen */
    unsigned forward, backward;
    double weight[2]; /* its share of the latest transfers */
    bool jumped;
} OpenFile;

typedef struct {
    int pid, tid; /* its busiest thread */
    TaskIo added;
    int64_t quiet_until_ns; /* on the files' clock: its transfers up to then are shared out */
    GArray *files;
} Process;

typedef struct {
    int pid, tid, fd;
    TaskIo last;
    bool running, ran, exited;
} Worker;

typedef struct {
    Session *session;
    GHashTable *workers, *processes;
    uint64_t next_scan;
    int64_t scan_began_ns;
    unsigned most_kept_open;
} IoWatch;

static void free_worker(gpointer data)
{
    if (((Worker *)data)->fd >= 0)
        close(((Worker *)data)->fd);
    g_free(data);
}

static void free_process(gpointer data)
{
    g_array_unref(((Process *)data)->files);
    g_free(data);
}

/* Files are stamped by a clock that lags by up to a tick. */
static int64_t file_clock_ns(void)
{
    return clock_now_ns(CLOCK_REALTIME_COARSE);
}

static void *open_watch(Session *session, G_GNUC_UNUSED GError **error)
{
    IoWatch watch = {session,
                     g_hash_table_new_full(NULL, NULL, NULL, free_worker),
                     g_hash_table_new_full(NULL, NULL, NULL, free_process),
                     0,
                     file_clock_ns(),
                     peek_threads_kept_open()};
    return g_memdup2(&watch, sizeof watch);
}

static Process *process_of(IoWatch *watch, int pid)
{
    Process *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
    if (!process) {
        process = g_memdup2(&(Process){.pid = pid,
                                       .tid = pid,
                                       .quiet_until_ns = watch->scan_began_ns,
                                       .files = ARRAY_OF(OpenFile)},
                            sizeof *process);
        g_hash_table_insert(watch->processes, GINT_TO_POINTER(pid), process);
    }
    return process;
}

static Worker *worker_of(IoWatch *watch, int pid, int tid)
{
    Worker *worker = g_hash_table_lookup(watch->workers, GINT_TO_POINTER(tid));
    if (!worker) {
        worker = g_memdup2(&(Worker){.pid = pid, .tid = tid, .fd = -1}, sizeof *worker);
        g_hash_table_insert(watch->workers, GINT_TO_POINTER(tid), worker);
    }
    return worker;
}

static OpenFile *file_at(const Process *process, int fd)
{
    FOR_EACH (OpenFile, file, process->files)
        if (file->fd == fd && !file->is_closed)
            return file;
    return NULL;
}

/* A file that was closed stays for one more scan: its last transfers are not yet shared out. */
static void scan_files(Process *process)
{
    for (unsigned i = process->files->len; i-- > 0;)
        if (AT(OpenFile, process->files, i)->is_closed)
            g_array_remove_index_fast(process->files, i);
    FOR_EACH (OpenFile, file, process->files) {
        file->before = file->now;
        file->is_new = false;
        file->is_closed = !peek_descriptor(process->tid, file->fd, &file->now) ||
                          file->now.resource.name != file->before.resource.name;
        if (file->is_closed)
            file->now = file->before;
        file->is_modified = file->now.modified_ns != file->before.modified_ns ||
                            file->now.resource.size != file->before.resource.size;
    }
    g_autoptr(GArray) fds = peek_descriptors(process->tid, MAX_DESCRIPTORS);
    FOR_EACH (int, fd, fds) {
        OpenFile file = {.fd = *fd, .is_new = true};
        if (file_at(process, *fd) || !peek_descriptor(process->tid, *fd, &file.now))
            continue;
        file.is_modified = file.now.resource.kind == RESOURCE_FILE && file.now.resource.size &&
                           file.now.modified_ns >= process->quiet_until_ns;
        g_array_append_val(process->files, file);
    }
}

static bool read_worker(const IoWatch *watch, Worker *worker, TaskIo *io)
{
    if (worker->fd < 0)
        worker->fd = peek_io_open(worker->pid, worker->tid);
    bool ok = task_io_read(worker->fd, io);
    if (worker->fd >= 0 && g_hash_table_size(watch->workers) > watch->most_kept_open) {
        close(worker->fd);
        worker->fd = -1;
    }
    return ok;
}

static bool start_watch(void *state, G_GNUC_UNUSED GError **error)
{
    IoWatch *watch = state;
    FOR_EACH (Thread, thread, watch->session->recording->threads) {
        Worker *worker = worker_of(watch, thread->pid, thread->tid);
        read_worker(watch, worker, &worker->last);
        worker->running = true;
        if (thread->tid == thread->pid)
            scan_files(process_of(watch, thread->pid));
    }
    return true;
}

static void take_hint(IoWatch *watch, const Record *record)
{
    const Sighting *sighting = record->detail;
    if (!sighting->call ||
        (sighting->call->shape != CALL_READ && sighting->call->shape != CALL_WRITE))
        return;
    OpenFile *file = file_at(process_of(watch, record->pid), (int)sighting->blockage.args[0]);
    if (!file || file->now.resource.name != sighting->resource.name)
        return;
    file->seen_at[sighting->call->shape == CALL_WRITE] = record->time;
    if (sighting->call->has_offset) {
        file->forward += sighting->blockage.args[3] > file->last_offset;
        file->backward += sighting->blockage.args[3] < file->last_offset;
        file->last_offset = sighting->blockage.args[3];
    }
}

/* A child's descriptors start from where its parent's are, not from the start of their files. */
static void inherit_files(IoWatch *watch, int parent_pid, int pid)
{
    const Process *parent = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(parent_pid));
    Process *child = process_of(watch, pid);
    if (!parent || child->files->len)
        return;
    child->quiet_until_ns = parent->quiet_until_ns;
    FOR_EACH (OpenFile, file, parent->files) {
        OpenFile copy = {.fd = file->fd, .now = file->now};
        if (!file->is_closed)
            g_array_append_val(child->files, copy);
    }
}

static void see_record(void *state, Record *record)
{
    IoWatch *watch = state;
    if (record->kind == RECORD_SIGHTING)
        take_hint(watch, record);
    if (record->kind > RECORD_EXIT)
        return;
    if (record->kind == RECORD_FORK && record->pid == record->tid)
        inherit_files(watch, record->parent.pid, record->pid);
    Worker *worker = worker_of(watch, record->pid, record->tid);
    worker->running = record->kind == RECORD_SWITCH_IN;
    worker->exited = record->kind == RECORD_EXIT;
    worker->ran = true;
}

static bool was_modified(const OpenFile *file)
{
    return file->now.writable && file->is_modified;
}

static bool is_duplicate(const Process *process, const OpenFile *file)
{
    for (const OpenFile *other = AT(OpenFile, process->files, 0); other < file; other++)
        if (other->now.resource.name == file->now.resource.name &&
            other->now.position == file->now.position &&
            other->now.resource.mode == file->now.resource.mode &&
            other->is_closed == file->is_closed)
            return true;
    return false;
}

/* How surely the file had bytes that no descriptor's movement explains; 0: it cannot have. */
static int suspicion(const OpenFile *file, Direction direction, uint64_t now)
{
    if (direction == READING ? !file->now.readable : !file->now.writable)
        return 0;
    if (file->seen_at[direction] && now - file->seen_at[direction] < HINT_NS)
        return 3;
    if (file->is_closed)
        return file->weight[direction] > 0 ? 3 : 0;
    if (file->now.resource.kind != RESOURCE_FILE)
        return 0;
    if (direction == WRITING)
        return was_modified(file) ? 3 : 0;
    return file->is_new || file->now.position != file->before.position ? 0 : 1;
}

/* Sets each file's weight in bytes. Returns those that went somewhere unknown. */
static double weigh(Process *process, Direction direction, double bytes, uint64_t now)
{
    double explained = 0;
    int surest = 1;
    unsigned suspects = 0;
    g_autofree int *suspicions = g_new(int, process->files->len);
    for (unsigned i = 0; i < process->files->len; i++) {
        OpenFile *file = AT(OpenFile, process->files, i);
        bool duplicate = is_duplicate(process, file);
        suspicions[i] = duplicate ? 0 : suspicion(file, direction, now);
        suspects = suspicions[i] > surest ? 1 : suspects + (suspicions[i] == surest);
        surest = MAX(surest, suspicions[i]);

        double moved = (double)file->now.position - (double)file->before.position;
        bool writes = was_modified(file);
        /* A new descriptor that is far into its file was inherited there. */
        bool jumped = moved < 0 || moved > 2 * bytes;
        bool fits = direction == READING ? file->now.readable && !writes
                                         : writes || (!file->now.readable && !file->is_new);
        bool counts = !duplicate && fits && moved != 0 && !(jumped && file->is_new);
        file->weight[direction] = !counts ? 0 : jumped ? bytes : moved;
        file->jumped = counts && jumped;
        explained += file->weight[direction];
    }
    if (explained >= bytes * 0.8)
        return 0;
    /* A file that is merely open is only believed when there is no other. */
    if (suspects == 0 || (surest == 1 && suspects > 1))
        return bytes - explained;
    for (unsigned i = 0; i < process->files->len; i++)
        if (suspicions[i] == surest)
            AT(OpenFile, process->files, i)->weight[direction] += (bytes - explained) / suspects;
    return 0;
}

static void add_share(const IoWatch *watch, const Process *process, OpenFile *file,
                      Direction direction, double share)
{
    const TaskIo *added = &process->added;
    TransferDetail detail = {.resource = file ? file->now.resource : (Resource){0}};
    Transfer *transfer = &detail.transfer;
    if (direction == READING)
        *transfer = (Transfer){.reads = llround(share * added->read_calls),
                               .read_bytes = llround(share * added->read_chars),
                               .device_read_bytes = llround(share * added->read_bytes)};
    else
        *transfer = (Transfer){.writes = llround(share * added->write_calls),
                               .write_bytes = llround(share * added->write_chars),
                               .device_write_bytes = llround(share * added->write_bytes)};
    uint64_t requests = transfer->reads + transfer->writes;
    if (file && (file->jumped || 4 * file->backward > file->forward + 1))
        transfer->random = requests;
    else if (file && (file->now.position != file->before.position || file->forward > 4))
        transfer->sequential = requests;
    if (watch->session->options->profiling->batch.sampling.traces_io)
        *transfer = (Transfer){.device_read_bytes = transfer->device_read_bytes,
                               .device_write_bytes = transfer->device_write_bytes};
    profiling_add_transfer(watch->session, process->pid, process->tid, &detail);
}

static void share_out(const IoWatch *watch, Process *process, Direction direction, uint64_t now)
{
    const TaskIo *added = &process->added;
    bool reading = direction == READING;
    if (!(reading ? added->read_calls + added->read_bytes
                  : added->write_calls + added->write_bytes))
        return;
    uint64_t bytes = reading ? added->read_chars : added->write_chars;
    /* Storage traffic without calls is for mapped files. */
    double unknown = bytes ? weigh(process, direction, (double)bytes, now) : 1, total = unknown;
    FOR_EACH (OpenFile, file, process->files)
        total += bytes ? file->weight[direction] : 0;
    FOR_EACH (OpenFile, file, process->files)
        if (bytes && file->weight[direction] > 0)
            add_share(watch, process, file, direction, file->weight[direction] / total);
    if (unknown > 0)
        add_share(watch, process, NULL, direction, unknown / total);
}

static gboolean poll_worker(G_GNUC_UNUSED gpointer tid, gpointer data, gpointer state)
{
    IoWatch *watch = state;
    Worker *worker = data;
    TaskIo io;
    if ((worker->running || worker->ran) && read_worker(watch, worker, &io) &&
        memcmp(&io, &worker->last, sizeof io) != 0) {
        Process *process = process_of(watch, worker->pid);
        TaskIo *sum = &process->added;
        sum->read_chars += io.read_chars - worker->last.read_chars;
        sum->write_chars += io.write_chars - worker->last.write_chars;
        sum->read_calls += io.read_calls - worker->last.read_calls;
        sum->write_calls += io.write_calls - worker->last.write_calls;
        sum->read_bytes += io.read_bytes - worker->last.read_bytes;
        sum->write_bytes += io.write_bytes - worker->last.write_bytes;
        process->tid = worker->tid;
        worker->last = io;
    }
    worker->ran = false;
    return worker->exited;
}

static gboolean settle_process(gpointer pid, gpointer data, gpointer state)
{
    const IoWatch *watch = state;
    Process *process = data;
    if (memcmp(&process->added, &(TaskIo){0}, sizeof(TaskIo)) != 0) {
        scan_files(process);
        share_out(watch, process, READING, now_ns());
        share_out(watch, process, WRITING, now_ns());
        process->added = (TaskIo){0};
    }
    process->quiet_until_ns = watch->scan_began_ns;
    return !g_hash_table_contains(watch->workers, pid) &&
           !g_hash_table_contains(watch->workers, GINT_TO_POINTER(process->tid));
}

static void scan(IoWatch *watch)
{
    watch->scan_began_ns = file_clock_ns();
    g_hash_table_foreach_remove(watch->workers, poll_worker, watch);
    g_hash_table_foreach_remove(watch->processes, settle_process, watch);
}

static void tick_watch(void *state, uint64_t now)
{
    IoWatch *watch = state;
    if (now < watch->next_scan)
        return;
    uint64_t start = now_ns();
    scan(watch);
    /* At most a fiftieth of a CPU, but no blind spell when perfset was merely preempted. */
    uint64_t pause = 50 * (now_ns() - start);
    watch->next_scan = now + CLAMP(pause, SCAN_NS, 10 * (uint64_t)SCAN_NS);
}

static void read_watch(void *state, bool last)
{
    if (last)
        scan(state);
}

static void close_watch(void *state)
{
    IoWatch *watch = state;
    g_hash_table_unref(watch->workers);
    g_hash_table_unref(watch->processes);
    g_free(watch);
}

const Collector io_collector = {NULL,       open_watch, start_watch, see_record,
                                tick_watch, read_watch, close_watch};
