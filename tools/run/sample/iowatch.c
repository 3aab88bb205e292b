/* Polls the calls and bytes that the kernel counts for each thread, and stores them by file. */
#include "tools/run/sample/profiler.h"

#include "events/base/each.h"
#include "events/kernel/clock.h"
#include "events/kernel/perf.h"
#include "tools/run/sample/openfiles.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SCAN_NS = 10000000 };

typedef struct {
    int pid, tid; /* its busiest thread */
    TaskIo added, counted;
    /* The kernel's sum keeps what ended threads did, but takes in children too. -1: not used. */
    int sum_fd;
    bool has_children, ran, was_busy;
    uint64_t unread_ns; /* for how long threads ran between their last reading and their end */
    OpenFiles files;
} Process;

typedef struct {
    int pid, tid, fd;
    TaskIo last;
    bool running, ran;
    uint64_t exited_at; /* or 0 */
} Worker;

typedef struct {
    Session *session;
    GHashTable *workers, *processes;
    FileLedger *ledger;
    uint64_t next_scan, read_at, read_before; /* the last two: when the counts were read */
    TaskIo counted;
    int command_fd; /* for the sum of the command and all that it waited for; or -1 */
    bool missed_any;
    int64_t scan_began_ns;
    unsigned most_kept_open;
} IoWatch;

static void free_worker(gpointer data)
{
    if (((Worker *)data)->fd >= 0)
        close(((Worker *)data)->fd);
    g_free(data);
}

static void stop_summing(Process *process)
{
    if (process->sum_fd >= 0)
        close(process->sum_fd);
    process->sum_fd = -1;
}

static void free_process(gpointer data)
{
    stop_summing(data);
    open_files_clear(&((Process *)data)->files);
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
                     file_ledger_new(),
                     .read_at = now_ns(),
                     .command_fd = -1,
                     .scan_began_ns = file_clock_ns(),
                     .most_kept_open = peek_threads_kept_open()};
    return g_memdup2(&watch, sizeof watch);
}

static Process *process_of(IoWatch *watch, int pid)
{
    Process *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
    if (!process) {
        process =
            g_memdup2(&(Process){.pid = pid,
                                 .tid = pid,
                                 .sum_fd = -1,
                                 .files = open_files_new(watch->ledger, watch->scan_began_ns)},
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

static void start_process(Process *process, int tid)
{
    g_autoptr(GArray) children = ARRAY_OF(int);
    task_add_children(process->pid, children);
    process->has_children = children->len;
    process->tid = tid;
    process->sum_fd = task_io_open(process->pid);
    if (!task_io_read(process->sum_fd, &process->counted) || process->has_children)
        stop_summing(process);
    open_files_scan(&process->files, tid);
}

/* What it did before does not count. */
static void start_worker(IoWatch *watch, int pid, int tid)
{
    Worker *worker = worker_of(watch, pid, tid);
    read_worker(watch, worker, &worker->last);
    worker->running = true;
    if (!g_hash_table_contains(watch->processes, GINT_TO_POINTER(pid)))
        start_process(process_of(watch, pid), tid);
}

static bool start_watch(void *state, G_GNUC_UNUSED GError **error)
{
    IoWatch *watch = state;
    FOR_EACH (Thread, thread, watch->session->recording->threads)
        if (!thread->ended)
            start_worker(watch, thread->pid, thread->tid);
    if (watch->session->options->target->kind == TARGET_COMMAND) {
        open_files_exec(&process_of(watch, watch->session->child->pid)->files);
        watch->command_fd = task_io_open(watch->session->child->pid);
        task_io_read(watch->command_fd, &watch->counted);
    }
    return true;
}

/* The id may have been that of a main thread, which the exec has just ended. */
static void take_over(Worker *worker)
{
    worker->exited_at = 0;
    worker->running = true;
}

static void see_fork(IoWatch *watch, const Record *record)
{
    Process *parent = process_of(watch, record->parent.pid);
    if (record->pid == record->tid) {
        parent->has_children = true;
        stop_summing(parent);
        open_files_inherit(&process_of(watch, record->pid)->files, &parent->files);
        return;
    }
    Process *process = process_of(watch, record->pid);
    if (!process->has_children && process->sum_fd < 0 &&
        g_hash_table_size(watch->processes) < watch->most_kept_open)
        process->sum_fd = task_io_open(record->pid);
}

static void see_record(void *state, Record *record)
{
    IoWatch *watch = state;
    if (record->kind == RECORD_WAIT_SAMPLE && ((const WaitSample *)record->detail)->call)
        open_files_see(&process_of(watch, record->pid)->files, record->detail);
    /* In a storm of switches, only the looks tell who has run. */
    Worker *seen = record->kind == RECORD_WAIT_SAMPLE
                       ? g_hash_table_lookup(watch->workers, GINT_TO_POINTER(record->tid))
                       : NULL;
    if (seen) {
        seen->ran |= !((const WaitSample *)record->detail)->is_still;
        seen->running = ((const WaitSample *)record->detail)->runnable;
    }
    if (record->kind == RECORD_EXEC) {
        take_over(worker_of(watch, record->pid, record->tid));
        open_files_exec(&process_of(watch, record->pid)->files);
    }
    if (record->kind > RECORD_EXIT)
        return;
    if (record->joins)
        start_worker(watch, record->pid, record->tid);
    else if (record->kind == RECORD_FORK)
        see_fork(watch, record);
    Worker *worker = worker_of(watch, record->pid, record->tid);
    worker->running = record->kind == RECORD_SWITCH_IN;
    worker->exited_at = record->kind == RECORD_EXIT ? record->time : 0;
    worker->ran = true;
    if (record->takes_main_id)
        worker_of(watch, record->pid, record->pid)->last = worker->last;
}

/* Not if the id has just passed to a thread that ran exec. */
static bool has_grown(const TaskIo *now, const TaskIo *last)
{
    return memcmp(now, last, sizeof *now) != 0 && now->read_chars >= last->read_chars &&
           now->write_chars >= last->write_chars && now->read_calls >= last->read_calls &&
           now->write_calls >= last->write_calls && now->read_bytes >= last->read_bytes &&
           now->write_bytes >= last->write_bytes;
}

static gboolean poll_worker(G_GNUC_UNUSED gpointer tid, gpointer data, gpointer state)
{
    IoWatch *watch = state;
    Worker *worker = data;
    if (!worker->running && !worker->ran)
        return worker->exited_at != 0;
    Process *process = process_of(watch, worker->pid);
    process->ran = true;
    TaskIo io;
    if (!read_worker(watch, worker, &io)) {
        uint64_t until = worker->exited_at ?: watch->read_at;
        process->unread_ns += until - MIN(until, watch->read_before);
    } else if (has_grown(&io, &worker->last)) {
        task_io_add(&process->added, &io, &worker->last);
        process->tid = worker->tid;
        worker->last = io;
    }
    worker->ran = false;
    return worker->exited_at != 0;
}

static void read_sum(G_GNUC_UNUSED gpointer pid, gpointer data, G_GNUC_UNUSED gpointer state)
{
    Process *process = data;
    TaskIo sum;
    if (!process->ran || !task_io_read(process->sum_fd, &sum))
        return;
    process->added = (TaskIo){0};
    process->unread_ns = 0;
    if (has_grown(&sum, &process->counted))
        task_io_add(&process->added, &sum, &process->counted);
}

static void store(const IoWatch *watch, int pid, int tid, GArray *taken)
{
    g_autoptr(GArray) details = taken;
    Profiling *profiling = watch->session->options->profiling;
    FOR_EACH (TransferDetail, detail, details) {
        profiling->accounted.reads += detail->transfer.reads;
        profiling->accounted.writes += detail->transfer.writes;
        profiling->accounted.read_bytes += detail->transfer.read_bytes;
        profiling->accounted.write_bytes += detail->transfer.write_bytes;
        /* The tracepoints have the calls exactly, but not what reached the device. */
        if (profiling->sampling.traces_io)
            detail->transfer =
                (Transfer){.device_read_bytes = detail->transfer.device_read_bytes,
                           .device_write_bytes = detail->transfer.device_write_bytes};
        if (memcmp(&detail->transfer, &(Transfer){0}, sizeof(Transfer)) != 0)
            profiling_add_transfer(watch->session, pid, tid, detail);
    }
}

static gboolean settle_process(gpointer pid, gpointer data, gpointer state)
{
    IoWatch *watch = state;
    Process *process = data;
    double period_ns = (double)MAX(watch->read_at - watch->read_before, 1);
    bool busy = memcmp(&process->added, &(TaskIo){0}, sizeof(TaskIo)) != 0;
    if (!g_hash_table_contains(watch->workers, GINT_TO_POINTER(process->tid)))
        process->tid = process->pid;
    if (busy) {
        open_files_scan(&process->files, process->tid);
        double lag = (double)(now_ns() - watch->read_at) / period_ns;
        store(watch, process->pid, process->tid,
              open_files_share(&process->files, process->tid, &process->added, lag));
    }
    if (process->unread_ns && (busy || process->was_busy))
        store(watch, process->pid, process->tid,
              open_files_missed(&process->files, ceil((double)process->unread_ns / period_ns)));
    watch->missed_any |= process->unread_ns > 0;
    task_io_add(&process->counted, &process->added, &(TaskIo){0});
    task_io_add(&watch->counted, &process->added, &(TaskIo){0});
    process->added = (TaskIo){0};
    process->was_busy = busy;
    process->ran = false;
    process->unread_ns = 0;
    process->files.quiet_until_ns = watch->scan_began_ns;
    return !g_hash_table_contains(watch->workers, pid) &&
           !g_hash_table_contains(watch->workers, GINT_TO_POINTER(process->tid));
}

static void scan(IoWatch *watch)
{
    watch->scan_began_ns = file_clock_ns();
    watch->read_before = watch->read_at;
    watch->read_at = now_ns();
    g_hash_table_foreach_remove(watch->workers, poll_worker, watch);
    g_hash_table_foreach(watch->processes, read_sum, NULL);
    file_ledger_update(watch->ledger);
    g_hash_table_foreach_remove(watch->processes, settle_process, watch);
}

static void tick_watch(void *state, uint64_t now)
{
    IoWatch *watch = state;
    /* In a storm, as a window closes: not between the looks and the window that follows them. */
    if (now < watch->next_scan || watch->session->window_due)
        return;
    uint64_t start = own_cpu_ns();
    scan(watch);
    /* At most a fiftieth of a CPU, and less in a storm, but no long blind spell. */
    uint64_t slack = watch->session->storm_hz > 0 ? 5 : 1;
    uint64_t pause = 50 * slack * (own_cpu_ns() - start);
    watch->next_scan = now + CLAMP(pause, SCAN_NS, 10 * slack * SCAN_NS);
}

static uint64_t excess(uint64_t all, uint64_t counted)
{
    return all - MIN(all, counted);
}

/* What processes did after their last scan is known only in sum. */
static GArray *uncounted(const IoWatch *watch)
{
    GArray *details =
        watch->missed_any ? file_ledger_unexplained(watch->ledger) : ARRAY_OF(TransferDetail);
    const TaskIo *counted = &watch->counted;
    TaskIo all;
    if (!task_io_read(watch->command_fd, &all))
        return details;
    TransferDetail rest = {
        .transfer = {.reads = excess(all.read_calls, counted->read_calls),
                     .writes = excess(all.write_calls, counted->write_calls),
                     .read_bytes = excess(all.read_chars, counted->read_chars),
                     .write_bytes = excess(all.write_chars, counted->write_chars),
                     .device_read_bytes = excess(all.read_bytes, counted->read_bytes),
                     .device_write_bytes = excess(all.write_bytes, counted->write_bytes)}};
    return g_array_append_val(details, rest);
}

static void renew_names(G_GNUC_UNUSED gpointer pid, gpointer process, G_GNUC_UNUSED gpointer state)
{
    open_files_renew_names(&((const Process *)process)->files);
}

static void read_watch(void *state, bool last)
{
    IoWatch *watch = state;
    const GArray *threads = watch->session->recording->threads;
    uint64_t keep_ns = watch->session->options->keep_ns;
    if (keep_ns) {
        file_ledger_forget(watch->ledger, keep_ns);
        g_hash_table_foreach(watch->processes, renew_names, NULL);
    }
    if (!last)
        return;
    scan(watch);
    watch->session->options->profiling->accounted_all = !watch->missed_any;
    if (threads->len && profiling_has_all(watch->session))
        store(watch, AT(Thread, threads, 0)->pid, AT(Thread, threads, 0)->tid, uncounted(watch));
}

static void close_watch(void *state)
{
    IoWatch *watch = state;
    g_hash_table_unref(watch->workers);
    g_hash_table_unref(watch->processes);
    file_ledger_free(watch->ledger);
    if (watch->command_fd >= 0)
        close(watch->command_fd);
    g_free(watch);
}

const Collector io_collector = {NULL,       open_watch, start_watch, see_record,
                                tick_watch, read_watch, close_watch};
