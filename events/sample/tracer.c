#include "events/sample/tracer.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/perf.h"
#include "events/kernel/release.h"
#include "events/kernel/ring.h"
#include "events/sample/decode.h"
#include "events/sample/relief.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { LONGEST_SIDE_RECORD = 128, TASKS_PER_READER = 48, FLOOD_READERS = 3 };

typedef struct {
    int fd, stream, cpu;
    bool needs_enabling;
    int task;
    bool is_tracepoint;
} Opened;

struct Tracer {
    const Attachment *attachment;
    const GArray *cpus; /* that have a ring */
    GPtrArray *rings;   /* by CPU number */

    int epoll;
    GArray *opened;
    GArray *layouts;        /* by stream */
    GHashTable *stream_ids; /* the kernel's event id -> stream + 1 */
    GArray *pending;
    int draining_cpu;
    uint64_t lost;
    bool *has_untold_loss; /* by CPU number */
    Relief *relief;        /* NULL until it is needed */
    int tasks;             /* that live */
    int own_pid; /* a command's events are opened on it, so a stream that resumes samples it too; or
                    -1 */
    bool flooded;
};

static void free_detail(gpointer record)
{
    g_free(((Record *)record)->detail);
}

static bool open_rings_of(Tracer *tracer, size_t bytes, GError **error)
{
    const GArray *cpus = tracer->cpus;
    g_ptr_array_set_size(tracer->rings, 0);
    g_ptr_array_set_size(tracer->rings, *AT(int, cpus, cpus->len - 1) + 1);

    FOR_EACH (int, cpu, cpus) {
        Ring *ring = tracer->rings->pdata[*cpu] =
            ring_open(*cpu, bytes / sysconf(_SC_PAGESIZE), error);
        if (!ring)
            return false;
        epoll_ctl(tracer->epoll, EPOLL_CTL_ADD, ring_fd(ring),
                  &(struct epoll_event){.events = EPOLLIN});
    }
    return true;
}

static bool open_rings(Tracer *tracer, const TracerOptions *options, GError **error)
{
    size_t least = MAX(options->least_ring_bytes, (size_t)sysconf(_SC_PAGESIZE));
    for (size_t bytes = options->ring_bytes; bytes > least; bytes /= 2)
        if (open_rings_of(tracer, bytes, NULL))
            return true;
    return open_rings_of(tracer, least, error);
}

int tracer_new_stream(Tracer *tracer, struct perf_event_attr *attr)
{
    ring_prepare_attr(attr);
    attr->sample_type |= DECODE_BASE_FIELDS;
    attr->sample_id_all = 1;
    SampleLayout layout = {attr->sample_type, __builtin_popcountll(attr->sample_regs_user)};
    g_array_append_val(tracer->layouts, layout);
    return (int)tracer->layouts->len - 1;
}

bool tracer_join(Tracer *tracer, int stream, int fd, int cpu)
{
    uint64_t id;
    if (perf->ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&id) != 0)
        return false;
    g_hash_table_insert(tracer->stream_ids, GSIZE_TO_POINTER(id), GINT_TO_POINTER(stream + 1));
    return ring_attach(tracer->rings->pdata[cpu], fd);
}

static void close_from(Tracer *tracer, unsigned first)
{
    int cause = errno;
    for (unsigned i = first; i < tracer->opened->len; i++)
        perf->close(AT(Opened, tracer->opened, i)->fd);
    g_array_set_size(tracer->opened, first);
    errno = cause;
}

static int open_kept(Tracer *tracer, struct perf_event_attr attr, const SampleWhere *where,
                     int task, int cpu, int group)
{
    ring_prepare_attr(&attr);
    Attachment attachment = where->any_task ? (Attachment){0} : *tracer->attachment;
    attachment.on_exec &= !where->paused;
    attachment.starts_members = where->follows_first;
    Opened opened = {attachment_open(&attachment, attr, task, cpu, group),
                     (int)tracer->layouts->len - 1,
                     cpu,
                     !attachment.on_exec && !where->paused,
                     task,
                     attr.type == PERF_TYPE_TRACEPOINT};
    if (opened.fd >= 0)
        g_array_append_val(tracer->opened, opened);
    return opened.fd;
}

int tracer_sample(Tracer *tracer, struct perf_event_attr attr)
{
    return tracer_sample_where(tracer, attr, (SampleWhere){0});
}

/* The first stream's event there, or -1 if the task had gone. `next` is the first not yet asked
 * for. */
static int next_leader(const Tracer *tracer, unsigned *next, int task, int cpu)
{
    const Opened *opened = *next < tracer->opened->len ? AT(Opened, tracer->opened, *next) : NULL;
    if (!opened || opened->stream != 0 || opened->task != task || opened->cpu != cpu)
        return -1;
    ++*next;
    return opened->fd;
}

int tracer_sample_where(Tracer *tracer, struct perf_event_attr attr, SampleWhere where)
{
    int stream = tracer_new_stream(tracer, &attr);
    unsigned first = tracer->opened->len, leaders = 0;
    g_autoptr(GArray) any = g_array_append_val(ARRAY_OF(int), (int){-1});
    const GArray *tasks = where.any_task ? any : tracer->attachment->tasks;
    FOR_EACH (int, task, tasks) {
        FOR_EACH (int, cpu, where.beside ? tracer->cpus : tracer->attachment->cpus) {
            if ((where.cpus && !idlist_has(where.cpus, *cpu)) ||
                (where.beside && idlist_has(tracer->attachment->cpus, *cpu)))
                continue;
            int group = where.leader ? open_kept(tracer, *where.leader, &where, *task, *cpu, -1)
                        : where.follows_first ? next_leader(tracer, &leaders, *task, *cpu)
                                              : -1;
            int fd = where.leader && group < 0
                         ? -1
                         : open_kept(tracer, attr, &where, *task, *cpu, group);
            if (fd < 0 && errno == ESRCH)
                continue;
            if (fd < 0 || !tracer_join(tracer, stream, fd, *cpu)) {
                close_from(tracer, first);
                return -1;
            }
        }
    }
    return stream;
}

Tracer *tracer_open(const Attachment *attachment, const TracerOptions *options, GError **error)
{
    g_autoptr(Tracer) tracer = g_new0(Tracer, 1);
    tracer->attachment = attachment;
    tracer->cpus = options->side_cpus ?: attachment->cpus;
    tracer->rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_close);
    tracer->epoll = epoll_create1(EPOLL_CLOEXEC);
    tracer->tasks = (int)attachment->tasks->len;
    tracer->own_pid = attachment->on_exec ? getpid() : -1;
    tracer->opened = ARRAY_OF(Opened);
    tracer->layouts = ARRAY_OF(SampleLayout);
    tracer->stream_ids = g_hash_table_new(NULL, NULL);
    tracer->pending = ARRAY_OF(Record);
    if (!open_rings(tracer, options, error))
        return NULL;
    tracer->has_untold_loss = g_new0(bool, tracer->rings->len);

    struct perf_event_attr attr = perf_dummy_attr();
    attr.context_switch = 1;
    if (options->switches_apart && tracer_sample(tracer, attr) < 0) {
        perf_fail_open(error);
        return NULL;
    }
    attr.task = attr.comm = attr.comm_exec = 1;
    attr.context_switch = options->switches && !options->switches_apart;
    attr.mmap = attr.mmap2 = options->maps;
    attr.mmap_data = options->data_maps;
    struct perf_event_attr side = attr;
    side.context_switch = 0;
    /* While its leader is paused, the kernel does not load it at each switch, but still writes
     * these records for it. */
    if (tracer_sample_where(tracer, attr, (SampleWhere){.follows_first = options->switches_apart}) <
            0 ||
        (options->side_cpus &&
         tracer_sample_where(tracer, side, (SampleWhere){.beside = true}) < 0)) {
        perf_fail_open(error);
        return NULL;
    }
    return g_steal_pointer(&tracer);
}

/* The kernel takes 50 ms to release the last event of a tracepoint, so one of each is kept back. */
static void close_all(Tracer *tracer)
{
    g_autoptr(GArray) kept = ARRAY_OF(int);
    int stream = -1;
    FOR_EACH (Opened, opened, tracer->opened) {
        if (!opened->is_tracepoint || opened->stream == stream)
            continue;
        stream = opened->stream;
        perf->ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
        int copy = fcntl(opened->fd, F_DUPFD_CLOEXEC, 0);
        if (copy >= 0)
            g_array_append_val(kept, copy);
    }
    close_from(tracer, 0);
    FOR_EACH (int, fd, kept)
        close_without_waiting(*fd);
}

void tracer_close(Tracer *tracer)
{
    if (!tracer)
        return;
    relief_free(tracer->relief);
    close_all(tracer);
    close(tracer->epoll);
    g_ptr_array_unref(tracer->rings);
    g_array_unref(tracer->opened);
    g_array_unref(tracer->layouts);
    g_hash_table_unref(tracer->stream_ids);
    g_array_set_clear_func(tracer->pending, free_detail);
    g_array_unref(tracer->pending);
    g_free(tracer->has_untold_loss);
    g_free(tracer);
}

void tracer_enable(Tracer *tracer)
{
    FOR_EACH (Opened, opened, tracer->opened)
        if (opened->needs_enabling)
            perf->ioctl(opened->fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void control(Tracer *tracer, int stream, unsigned long request, unsigned long argument)
{
    FOR_EACH (Opened, opened, tracer->opened)
        if (opened->stream == stream)
            perf->ioctl(opened->fd, request, argument);
}

void tracer_pause(Tracer *tracer, int stream, bool paused)
{
    control(tracer, stream, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

/* A new thread copies the event that was opened, not its parent's. */
void tracer_set_period(Tracer *tracer, int stream, uint64_t period)
{
    control(tracer, stream, PERF_EVENT_IOC_PERIOD, (unsigned long)&period);
}

GArray *tracer_events(const Tracer *tracer, int stream)
{
    GArray *events = ARRAY_OF(TracedEvent);
    FOR_EACH (Opened, opened, tracer->opened) {
        TracedEvent event = {opened->fd, opened->cpu, .ring = tracer->rings->pdata[opened->cpu]};
        if (opened->stream == stream &&
            perf->ioctl(opened->fd, PERF_EVENT_IOC_ID, (unsigned long)&event.id) == 0)
            g_array_append_val(events, event);
    }
    return events;
}

void tracer_listen(const Tracer *tracer, int cpu, bool listens)
{
    epoll_ctl(tracer->epoll, listens ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
              ring_fd(tracer->rings->pdata[cpu]), &(struct epoll_event){.events = EPOLLIN});
}

size_t tracer_ring_bytes(const Tracer *tracer)
{
    return ring_size(tracer->rings->pdata[tracer->rings->len - 1]);
}

void tracer_inject(Tracer *tracer, const Record *record)
{
    g_array_append_val(tracer->pending, *record);
}

int tracer_fd(const Tracer *tracer)
{
    return tracer->epoll;
}

static int stream_of(const Tracer *tracer, uint64_t id)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(tracer->stream_ids, GSIZE_TO_POINTER(id))) - 1;
}

static const SampleLayout *layout_of(const Tracer *tracer, int stream)
{
    return stream >= 0 ? AT(SampleLayout, tracer->layouts, stream) : NULL;
}

static size_t pack_record(const void *record, size_t size, void *packed, void *data)
{
    const Tracer *tracer = data;
    const struct {
        struct perf_event_header header;
        uint64_t id;
    } *sample = record;
    bool is_sample = size >= sizeof *sample && sample->header.type == PERF_RECORD_SAMPLE;
    return decode_pack(record, size,
                       is_sample ? layout_of(tracer, stream_of(tracer, sample->id)) : NULL,
                       tracer->own_pid, packed);
}

static void queue_record(const struct perf_event_header *header, void *data)
{
    Tracer *tracer = data;
    Record record = {.cpu = tracer->draining_cpu};
    uint64_t id = decode_sample_id(header);
    if (id)
        record.sample.stream = stream_of(tracer, id);
    if (!decode_record(header, id ? layout_of(tracer, record.sample.stream) : NULL, &record))
        return;
    if (record.kind <= RECORD_SWITCH_OUT && record.pid == tracer->own_pid && record.pid > 0)
        return;
    g_array_append_val(tracer->pending, record);
    tracer->tasks += (record.kind == RECORD_FORK) - (record.kind == RECORD_EXIT);
    if (record.kind == RECORD_LOST) {
        tracer->lost += record.lost;
        tracer->has_untold_loss[tracer->draining_cpu] = false;
    }
}

/* Among a thousand runnable threads, one reader gets a thousandth of a CPU. */
static void call_for_relief(Tracer *tracer)
{
    unsigned readers =
        MAX(MAX(tracer->tasks, 0) / TASKS_PER_READER, tracer->flooded ? FLOOD_READERS : 0);
    if (readers && !tracer->relief)
        tracer->relief = relief_new(tracer->rings, pack_record, tracer);
    if (readers)
        relief_grow(tracer->relief, readers);
}

bool tracer_expect_flood(Tracer *tracer, bool expected)
{
    tracer->flooded |= expected;
    call_for_relief(tracer);
    return tracer->relief && relief_hurry(tracer->relief, expected);
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    const Record *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/*
 * No slack is needed: whatever caused a record from before `until` was written before that record
 * was stamped, so it is in its ring by now.
 */
GArray *tracer_drain(Tracer *tracer, uint64_t until)
{
    FOR_EACH (int, cpu, tracer->cpus) {
        tracer->draining_cpu = *cpu;
        Ring *ring = tracer->rings->pdata[*cpu];
        size_t room = ring_drain(ring, queue_record, tracer);
        tracer->flooded |= room < ring_size(ring) / 2;
        if (room < LONGEST_SIDE_RECORD) {
            Record full = {.time = until - 1, .kind = RECORD_LOST, .cpu = *cpu};
            g_array_append_val(tracer->pending, full);
            tracer->has_untold_loss[*cpu] = true;
        }
    }
    call_for_relief(tracer);
    GArray *ready = tracer->pending;
    g_array_sort(ready, compare_times);
    unsigned count = ready->len;
    while (count && AT(Record, ready, count - 1)->time >= until)
        count--;
    tracer->pending = ARRAY_OF(Record);
    if (count < ready->len)
        g_array_append_vals(tracer->pending, AT(Record, ready, count), ready->len - count);
    g_array_set_size(ready, count);
    g_array_set_clear_func(ready, free_detail);
    return ready;
}

uint64_t tracer_lost(const Tracer *tracer)
{
    FOR_EACH (int, cpu, tracer->cpus)
        if (tracer->has_untold_loss[*cpu])
            return 0;
    return tracer->lost;
}
