#include "tools/run/service/memorywatch.h"

#include "events/base/each.h"
#include "events/kernel/pagemap.h"
#include "events/kernel/perf.h"
#include "events/symbol/elf/registers.h"
#include "tools/run/sample/profiling.h"
#include "tools/run/sample/scripts.h"

#include <unistd.h>

enum { LOOK_NS = 50000000, SLOWEST_LOOK_NS = 1000000000, LOOKS_A_LIFE = 200, ROUND_NS = 1000000 };
/* Every program grows as it starts. Sampling begins once one goes on, and lasts while it does. */
enum { START_NS = 300000000, FIRST_RISE = 1 << 20, NEXT_RISE = 128 << 10, GROWN_FOR_S = 20 };
/* A prime, so as not to fall into step with a loop. */
enum { FAULT_PERIOD = 61, FAULT_STACK_BYTES = 16 << 10, SLOT_NS = 100000000, SAMPLES_A_SLOT = 25 };

typedef struct {
    int tid; /* that ran last */
    uint64_t born_at, next_look;
    uint64_t alarm_bytes; /* at which it counts as growing; 0 until it has started up */
    MemorySizes stored;
    bool is_due;
} Watched;

typedef struct {
    Session *session;
    GHashTable *watched; /* pid -> Watched */
    GQueue due;          /* the pids of those that ran since their last look */
    uint64_t next_round;
    int stream; /* or -1 */
    bool is_sampling;
    uint64_t sample_until, slot_start;
    unsigned slot_samples;
    double stands_for; /* how many faults a sample stands for, pauses included */
} MemoryWatch;

static int open_faults(const Session *session)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                   .sample_period = FAULT_PERIOD,
                                   .sample_regs_user = registers_perf_mask(),
                                   .sample_stack_user = FAULT_STACK_BYTES};
    /* The kernel's faults need privilege, and the size of a page needs Linux 5.11. */
    int stream = -1;
    for (int lacks = 0; lacks < 4 && stream < 0; lacks++) {
        attr.exclude_kernel = attr.exclude_hv = lacks & 1;
        attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER |
                           PERF_SAMPLE_STACK_USER | (lacks & 2 ? 0 : PERF_SAMPLE_DATA_PAGE_SIZE);
        stream = tracer_sample_where(session->tracer, attr, (SampleWhere){.paused = true});
    }
    return stream;
}

static void *open_watch(Session *session, G_GNUC_UNUSED GError **error)
{
    MemoryWatch watch = {.session = session,
                         .watched = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .stream = open_faults(session),
                         .stands_for = FAULT_PERIOD};
    session->options->profiling->kept_stream = watch.stream;
    return g_memdup2(&watch, sizeof watch);
}

static void make_due(MemoryWatch *watch, int pid, int tid, uint64_t born_at)
{
    Watched *watched = g_hash_table_lookup(watch->watched, GINT_TO_POINTER(pid));
    if (!watched) {
        watched = g_memdup2(&(Watched){.born_at = born_at, .next_look = born_at + LOOK_NS},
                            sizeof *watched);
        g_hash_table_insert(watch->watched, GINT_TO_POINTER(pid), watched);
    }
    if (!watched->is_due)
        g_queue_push_tail(&watch->due, GINT_TO_POINTER(pid));
    watched->is_due = true;
    watched->tid = tid;
}

static bool start_watch(void *state, G_GNUC_UNUSED GError **error)
{
    MemoryWatch *watch = state;
    const Session *session = watch->session;
    FOR_EACH (Thread, thread, session->recording->threads)
        if (!thread->ended && session->options->target->kind != TARGET_COMMAND)
            make_due(watch, thread->pid, thread->tid, session->start_ns - LOOK_NS);
    return true;
}

static void take_fault(MemoryWatch *watch, Record *record)
{
    Batch *batch = &watch->session->options->profiling->batch;
    if (++watch->slot_samples > 2 * SAMPLES_A_SLOT)
        return;
    Record copy = *record;
    copy.detail = g_steal_pointer(&record->detail);
    copy.sample.stream = ROLE_KEPT_PAGE;
    copy.sample.period =
        (uint64_t)(watch->stands_for * (record->sample.page_bytes ?: (unsigned)getpagesize()));
    batch->bytes += sizeof copy + (copy.detail ? ((SampleDetail *)copy.detail)->stack_size : 0);
    g_array_append_val(batch->records, copy);
}

static void see_record(void *state, Record *record)
{
    MemoryWatch *watch = state;
    if (record->thread < 0 || record->kind == RECORD_MEMORY_LOOK || record->kind == RECORD_LOST)
        return;
    if (record->kind == RECORD_SAMPLE && record->sample.stream == watch->stream)
        take_fault(watch, record);
    if (record->kind != RECORD_EXIT)
        make_due(watch, record->pid, record->tid, record->time);
    else if (record->tid == record->pid)
        g_hash_table_remove(watch->watched, GINT_TO_POINTER(record->pid));
}

static bool differs(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) > a / 1000;
}

/* False if the thread has exited. */
static bool look_at(MemoryWatch *watch, int pid, Watched *watched, uint64_t now)
{
    uint64_t age = now - MIN(now, watched->born_at);
    MemorySizes sizes;
    watched->is_due = false;
    watched->next_look = now + CLAMP(age / LOOKS_A_LIFE, LOOK_NS, SLOWEST_LOOK_NS);
    if (!memory_sizes(pid, watched->tid, &sizes) && !memory_sizes(pid, watched->tid = pid, &sizes))
        return false;
    if (age >= START_NS && sizes.anonymous >= watched->alarm_bytes) {
        if (watched->alarm_bytes && pid != getpid())
            watch->sample_until = now + GROWN_FOR_S * (uint64_t)1000000000;
        watched->alarm_bytes = sizes.anonymous + (watched->alarm_bytes ? NEXT_RISE : FIRST_RISE);
    }
    if (differs(sizes.anonymous, watched->stored.anonymous) ||
        differs(sizes.shared, watched->stored.shared) ||
        differs(sizes.reserved, watched->stored.reserved)) {
        /* The look stands until the next, so it must not go with a brief thread. */
        const Thread *main = session_thread(watch->session, pid);
        int tid = main && !main->ended ? pid : watched->tid;
        watched->stored = sizes;
        tracer_inject(watch->session->tracer,
                      &(Record){now, RECORD_MEMORY_LOOK, pid, tid, .cpu = -1,
                                .memory = {sizes.anonymous, sizes.shared, sizes.reserved}});
    }
    return true;
}

static void look_around(MemoryWatch *watch, uint64_t now)
{
    uint64_t start = now_ns();
    for (unsigned left = watch->due.length; left && now_ns() - start < ROUND_NS; left--) {
        gpointer pid = g_queue_pop_head(&watch->due);
        Watched *watched = g_hash_table_lookup(watch->watched, pid);
        if (watched && watched->is_due && now < watched->next_look)
            g_queue_push_tail(&watch->due, pid);
        else if (watched && watched->is_due && !look_at(watch, GPOINTER_TO_INT(pid), watched, now))
            g_hash_table_remove(watch->watched, pid);
    }
    watch->next_round = now + LOOK_NS / 2;
}

/* However fast pages fault, each slot of time has only so many samples. */
static void pace_faults(MemoryWatch *watch, uint64_t now)
{
    enum { SCRIPTED_SAMPLES_A_SLOT = 5 }; /* to read a script's frames holds its thread up */
    const Scripts *scripts = watch->session->options->profiling->scripts;
    unsigned quota = scripts && scripts_prevail(scripts) ? SCRIPTED_SAMPLES_A_SLOT : SAMPLES_A_SLOT;
    uint64_t passed = now - watch->slot_start;
    if (watch->is_sampling && (watch->slot_samples >= quota || passed >= SLOT_NS)) {
        double rate = watch->slot_samples * (double)SLOT_NS / (double)MAX(passed, 1);
        watch->stands_for =
            FAULT_PERIOD * MAX(rate / CLAMP(watch->slot_samples, 1, 2 * SAMPLES_A_SLOT), 1);
    }
    if (passed >= SLOT_NS) {
        watch->slot_start = now;
        watch->slot_samples = 0;
    }
    bool wanted = now < watch->sample_until && watch->slot_samples < quota;
    if (watch->stream >= 0 && wanted != watch->is_sampling)
        tracer_pause(watch->session->tracer, watch->stream, !wanted);
    watch->is_sampling = wanted;
}

static void tick_watch(void *state, uint64_t now)
{
    MemoryWatch *watch = state;
    if (now >= watch->next_round)
        look_around(watch, now);
    pace_faults(watch, now);
}

static void close_watch(void *state)
{
    MemoryWatch *watch = state;
    g_hash_table_unref(watch->watched);
    g_queue_clear(&watch->due);
    g_free(watch);
}

const Collector memory_collector = {.open = open_watch,
                                    .start = start_watch,
                                    .record = see_record,
                                    .tick = tick_watch,
                                    .close = close_watch};
