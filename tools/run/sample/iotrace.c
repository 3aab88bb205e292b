/* With --trace-io, counts each file's reads and writes from the system call tracepoints. */
#include "tools/run/sample/profiler.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/kernel/peek.h"
#include "events/kernel/perf.h"
#include "events/kernel/syscalls.h"
#include "events/kernel/tracefs.h"

#include <string.h>
#include <sys/syscall.h>

enum { TICK_NS = 1000000, FLUSH_NS = 20000000 };
/* The kernel counts its own reads of a program's headers, and of its interpreters'. */
enum { EXEC_BYTES = 4096 };

/* raw_syscalls:sys_enter; in sys_exit, the result stands where the first argument does. */
typedef struct {
    uint64_t common;
    int64_t number;
    uint64_t args[6];
} Call;

/* One opening of a descriptor. */
typedef struct {
    int pid, tid, fd;
    bool is_handed; /* not opened under this number: inherited, or a duplicate */
    TransferDetail detail;
    uint64_t named_at; /* /proc was asked after the fact: a close before then voids the name */
    uint64_t position, next_offset;
    bool has_transferred;
} Opened;

/* What went through one descriptor number where it was handed over, in all processes. */
typedef struct {
    Transfer unnamed;
    GHashTable *files; /* name -> TransferDetail */
} Handed;

typedef struct {
    Session *session;
    int entries, exits; /* streams */
    GHashTable *calls;  /* tid -> the Call it is in */
    GHashTable *opened; /* pid and fd -> Opened */
    Transfer
        unnamed; /* all that went through descriptors that were closed before they had a name */
    GHashTable *named;    /* name -> `unnamed` as it was when the file was last opened */
    GHashTable *handed;   /* fd -> Handed */
    Transfer accountable; /* those calls that the kernel counts too */
    uint64_t execs, next_flush;
} IoTrace;

static int trace(Session *session, const char *tracepoint)
{
    long id = tracefs_id(tracepoint);
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .config = id,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_RAW};
    return id < 0 ? -1 : tracer_sample(session->tracer, attr);
}

static void free_handed(gpointer handed)
{
    g_hash_table_unref(((Handed *)handed)->files);
    g_free(handed);
}

static void *open_trace(Session *session, G_GNUC_UNUSED GError **error)
{
    Profiling *profiling = session->options->profiling;
    if (!profiling->trace_io)
        return NULL;
    IoTrace tracing = {.session = session, .entries = trace(session, "raw_syscalls:sys_enter")};
    if (tracing.entries < 0 || (tracing.exits = trace(session, "raw_syscalls:sys_exit")) < 0) {
        recording_warn(session->recording, "--trace-io needs the system call tracepoints, which "
                                           "take root; the files' figures are estimated instead");
        return NULL;
    }
    profiling->sampling.traces_io = true;
    session_tick_every(session, TICK_NS);
    tracing.calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tracing.named = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tracing.handed = g_hash_table_new_full(NULL, NULL, NULL, free_handed);
    tracing.opened = pair_table_new(g_free);
    return g_memdup2(&tracing, sizeof tracing);
}

static void note_handed(IoTrace *tracing, const Opened *opened)
{
    const TransferDetail *detail = &opened->detail;
    Handed *handed = g_hash_table_lookup(tracing->handed, GINT_TO_POINTER(opened->fd));
    if (!handed) {
        handed = g_new0(Handed, 1);
        handed->files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(tracing->handed, GINT_TO_POINTER(opened->fd), handed);
    }
    Transfer *sum = &handed->unnamed;
    if (detail->resource.name) {
        TransferDetail *file = g_hash_table_lookup(handed->files, detail->resource.name);
        if (!file)
            g_hash_table_insert(handed->files, (gpointer)detail->resource.name,
                                file = g_new0(TransferDetail, 1));
        file->resource = detail->resource;
        sum = &file->transfer;
    }
    sum->read_bytes += detail->transfer.read_bytes;
    sum->write_bytes += detail->transfer.write_bytes;
}

static void flush(IoTrace *tracing, Opened *opened)
{
    const Transfer *transfer = &opened->detail.transfer;
    if (opened->is_handed && transfer->reads + transfer->writes)
        note_handed(tracing, opened);
    if (transfer->reads + transfer->writes)
        profiling_add_transfer(tracing->session, opened->pid, opened->tid, &opened->detail);
    if (!opened->detail.resource.name) {
        tracing->unnamed.read_bytes += transfer->read_bytes;
        tracing->unnamed.write_bytes += transfer->write_bytes;
    } else if (!g_hash_table_contains(tracing->named, opened->detail.resource.name)) {
        g_hash_table_insert(tracing->named, (gpointer)opened->detail.resource.name,
                            g_memdup2(&tracing->unnamed, sizeof(Transfer)));
    }
    opened->detail.transfer = (Transfer){0};
}

/* Of a file that is opened again and again, the openings between may be among the unnamed. */
static void doubt_reopened(IoTrace *tracing, const Record *record, const Descriptor *descriptor)
{
    const Transfer *now = &tracing->unnamed;
    Transfer *then = g_hash_table_lookup(tracing->named, descriptor->resource.name);
    if (!then)
        return;
    TransferDetail doubt = {
        descriptor->resource,
        {.read_doubt = descriptor->readable ? now->read_bytes - then->read_bytes : 0,
         .write_doubt = descriptor->writable ? now->write_bytes - then->write_bytes : 0}};
    if (doubt.transfer.read_doubt || doubt.transfer.write_doubt)
        profiling_add_transfer(tracing->session, record->pid, record->tid, &doubt);
    *then = *now;
}

static Opened *name_descriptor(IoTrace *tracing, const Record *record, int fd, bool is_new)
{
    Opened *opened =
        g_memdup2(&(Opened){.pid = record->pid, .tid = record->tid, .fd = fd, .is_handed = !is_new},
                  sizeof *opened);
    Descriptor descriptor;
    if (peek_descriptor(record->tid, fd, &descriptor)) {
        /* It stays in `named` for the whole run. */
        descriptor.resource.name = g_intern_string(descriptor.resource.name);
        opened->detail.resource = descriptor.resource;
    }
    if (is_new && opened->detail.resource.kind == RESOURCE_FILE)
        doubt_reopened(tracing, record, &descriptor);
    opened->named_at = now_ns();
    Opened *earlier = g_hash_table_lookup(tracing->opened, pair_key(record->pid, fd));
    if (earlier)
        flush(tracing, earlier);
    g_hash_table_insert(tracing->opened, pair_key(record->pid, fd), opened);
    return opened;
}

static Opened *opened_at(IoTrace *tracing, const Record *record, int fd)
{
    return g_hash_table_lookup(tracing->opened, pair_key(record->pid, fd))
               ?: name_descriptor(tracing, record, fd, false);
}

static void retire(IoTrace *tracing, Opened *opened, uint64_t time)
{
    if (time < opened->named_at)
        opened->detail.resource = (Resource){0};
    flush(tracing, opened);
}

/* `at` is NULL for a transfer at the descriptor's own position. */
static void count_transfer(Opened *opened, CallShape shape, const uint64_t *at, uint64_t bytes)
{
    Transfer *transfer = &opened->detail.transfer;
    ++*(shape == CALL_READ ? &transfer->reads : &transfer->writes);
    *(shape == CALL_READ ? &transfer->read_bytes : &transfer->write_bytes) += bytes;
    uint64_t offset = at ? *at : opened->position;
    ++*(!opened->has_transferred || offset == opened->next_offset ? &transfer->sequential
                                                                  : &transfer->random);
    opened->has_transferred = true;
    opened->next_offset = offset + bytes;
    opened->position += at ? 0 : bytes;
    if (shape == CALL_WRITE && opened->detail.resource.kind == RESOURCE_FILE)
        opened->detail.resource.size = MAX(opened->detail.resource.size, opened->next_offset);
}

static int descriptor_closed_by(const Call *call)
{
#ifdef SYS_dup2
    if (call->number == SYS_dup2)
        return (int)call->args[1];
#endif
    if (call->number == SYS_dup3)
        return (int)call->args[1];
    return call->number == SYS_close ? (int)call->args[0] : -1;
}

/* The calls that move data without being a plain read or write. */
static void count_other(IoTrace *tracing, const Record *record, const Call *call, uint64_t bytes)
{
    enum { NONE = -1 };
    static const struct {
        long number;
        int from, to; /* which arguments are the descriptors */
    } movers[] = {{SYS_sendfile, 1, 0},
                  {SYS_splice, 0, 2},
                  {SYS_copy_file_range, 0, 2},
                  {SYS_recvmsg, 0, NONE},
                  {SYS_sendmsg, NONE, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(movers); i++) {
        if (movers[i].number == call->number && movers[i].from != NONE)
            count_transfer(opened_at(tracing, record, (int)call->args[movers[i].from]), CALL_READ,
                           NULL, bytes);
        if (movers[i].number == call->number && movers[i].to != NONE)
            count_transfer(opened_at(tracing, record, (int)call->args[movers[i].to]), CALL_WRITE,
                           NULL, bytes);
    }
}

static void account(Transfer *sum, const Syscall *call, uint64_t bytes)
{
    bool copies = call->number == SYS_sendfile || call->number == SYS_copy_file_range;
    bool reads = copies || (call->shape == CALL_READ && call->number != SYS_recvfrom);
    bool writes = copies || (call->shape == CALL_WRITE && call->number != SYS_sendto);
    sum->reads += reads;
    sum->writes += writes;
    sum->read_bytes += reads * bytes;
    sum->write_bytes += writes * bytes;
}

static void finish_call(IoTrace *tracing, const Record *record, const Call *call, int64_t result)
{
    const Syscall *known = syscall_by_number(call->number);
    if (known)
        account(&tracing->accountable, known, MAX(result, 0));
    if (result < 0)
        return;
    if (known && (known->shape == CALL_READ || known->shape == CALL_WRITE))
        count_transfer(opened_at(tracing, record, (int)call->args[0]), known->shape,
                       known->has_offset ? &call->args[3] : NULL, result);
    else if (call->number == SYS_lseek)
        opened_at(tracing, record, (int)call->args[0])->position = result;
    else if (call->number == SYS_openat || call->number == SYS_openat2)
        name_descriptor(tracing, record, (int)result, true);
    else
        count_other(tracing, record, call, result);
}

static void close_many(IoTrace *tracing, const Record *record, unsigned first, unsigned last)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracing->opened);
    for (Opened *opened; g_hash_table_iter_next(&all, NULL, (gpointer *)&opened);) {
        if (opened->pid != record->pid || (unsigned)opened->fd < first ||
            (unsigned)opened->fd > last)
            continue;
        retire(tracing, opened, record->kind == RECORD_EXIT ? G_MAXUINT64 : record->time);
        g_hash_table_iter_remove(&all);
    }
}

static void begin_call(IoTrace *tracing, const Record *record, const Call *call)
{
    if (call->number == SYS_close_range)
        close_many(tracing, record, call->args[0], call->args[1]);
    gpointer key = pair_key(record->pid, descriptor_closed_by(call));
    Opened *closing = g_hash_table_lookup(tracing->opened, key);
    if (closing) {
        retire(tracing, closing, record->time);
        g_hash_table_remove(tracing->opened, key);
    }
    g_hash_table_insert(tracing->calls, GINT_TO_POINTER(record->tid),
                        g_memdup2(call, sizeof *call));
}

static void see_record(void *state, Record *record)
{
    IoTrace *tracing = state;
    if (record->kind == RECORD_EXEC || (record->kind == RECORD_EXIT && record->tid == record->pid))
        close_many(tracing, record, 0, G_MAXUINT);
    tracing->execs += record->kind == RECORD_EXEC;
    if (record->kind == RECORD_EXIT)
        g_hash_table_remove(tracing->calls, GINT_TO_POINTER(record->tid));
    const SampleDetail *detail = record->kind == RECORD_SAMPLE ? record->detail : NULL;
    if (!detail || !detail->raw_size)
        return;
    Call seen = {0};
    memcpy(&seen, detail->raw, MIN(sizeof seen, detail->raw_size));
    const Call *begun = g_hash_table_lookup(tracing->calls, GINT_TO_POINTER(record->tid));
    if (record->sample.stream == tracing->entries)
        begin_call(tracing, record, &seen);
    else if (record->sample.stream == tracing->exits && begun && begun->number == seen.number)
        finish_call(tracing, record, begun, (int64_t)seen.args[0]);
}

static void flush_named(IoTrace *tracing, uint64_t before)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracing->opened);
    for (gpointer opened; g_hash_table_iter_next(&all, NULL, &opened);)
        if (((Opened *)opened)->named_at < before)
            flush(tracing, opened);
}

static void tick_trace(void *state, uint64_t now)
{
    IoTrace *tracing = state;
    if (now >= tracing->next_flush) {
        tracing->next_flush = now + FLUSH_NS;
        flush_named(tracing, now);
    }
}

static uint64_t excess(uint64_t amount, uint64_t other, uint64_t slack)
{
    return amount > other + slack ? amount - other : 0;
}

/* The kernel's totals also have what was not traced, as in a set-uid or 32-bit program. */
static Transfer audit(const IoTrace *tracing)
{
    const RunOptions *options = tracing->session->options;
    const Transfer *kernel = &options->profiling->accounted, *traced = &tracing->accountable;
    /* A process of -p runs on while the two begin and end. */
    uint64_t skew = options->target->kind == TARGET_COMMAND
                        ? 0
                        : (traced->read_bytes + traced->write_bytes) / 100;
    Transfer rest = {.read_bytes = excess(kernel->read_bytes, traced->read_bytes,
                                          skew + tracing->execs * EXEC_BYTES),
                     .write_bytes = excess(kernel->write_bytes, traced->write_bytes, skew)};
    bool whole = options->profiling->accounted_all;
    rest.reads = rest.read_bytes ? excess(kernel->reads, traced->reads, 0) : 0;
    rest.writes = rest.write_bytes ? excess(kernel->writes, traced->writes, 0) : 0;
    rest.read_doubt = rest.read_bytes
                          ? skew + tracing->execs * EXEC_BYTES
                          : whole * excess(traced->read_bytes, kernel->read_bytes, skew);
    rest.write_doubt =
        rest.write_bytes ? skew : whole * excess(traced->write_bytes, kernel->write_bytes, skew);
    return rest;
}

/* A process that was gone before its descriptor had a name may have had the same file there. */
static void doubt_handed(const IoTrace *tracing, const Thread *thread, const Handed *handed,
                         const Transfer *rest)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, handed->files);
    for (TransferDetail *file; g_hash_table_iter_next(&all, NULL, (gpointer *)&file);) {
        TransferDetail doubt = {file->resource,
                                {.read_doubt = file->transfer.read_bytes
                                                   ? handed->unnamed.read_bytes +
                                                         MAX(rest->read_bytes, rest->read_doubt)
                                                   : 0,
                                 .write_doubt = file->transfer.write_bytes
                                                    ? handed->unnamed.write_bytes +
                                                          MAX(rest->write_bytes, rest->write_doubt)
                                                    : 0}};
        if (doubt.transfer.read_doubt || doubt.transfer.write_doubt)
            profiling_add_transfer(tracing->session, thread->pid, thread->tid, &doubt);
    }
}

static void read_trace(void *state, bool last)
{
    IoTrace *tracing = state;
    const GArray *threads = tracing->session->recording->threads;
    if (!last || !threads->len)
        return;
    flush_named(tracing, G_MAXUINT64);
    if (!profiling_has_all(tracing->session))
        return;
    Thread first = *AT(Thread, threads, 0);
    TransferDetail rest = {.transfer = audit(tracing)};
    if (memcmp(&rest.transfer, &(Transfer){0}, sizeof(Transfer)) != 0)
        profiling_add_transfer(tracing->session, first.pid, first.tid, &rest);
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracing->handed);
    for (gpointer handed; g_hash_table_iter_next(&all, NULL, &handed);)
        doubt_handed(tracing, &first, handed, &rest.transfer);
}

static void close_trace(void *state)
{
    IoTrace *tracing = state;
    g_hash_table_unref(tracing->calls);
    g_hash_table_unref(tracing->opened);
    g_hash_table_unref(tracing->named);
    g_hash_table_unref(tracing->handed);
    g_free(tracing);
}

const Collector io_trace_collector = {NULL,       open_trace, NULL,       see_record,
                                      tick_trace, read_trace, close_trace};
