/* Where tracepoints may be read, and while threads switch seldom, has the kernel say who wakes
 * whom. */
#include "tools/run/sample/peers.h"

#include "events/kernel/tracefs.h"
#include "tools/run/sample/profiling.h"

#include <string.h>

/* Above MOST_A_SECOND wake-ups the stream pauses, until they have been half as many for a while. */
enum { MOST_A_SECOND = 10000, STRETCH_NS = 50000000, CALM_STRETCHES = 4 };
enum { FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10, FLAG_NMI = 0x40 };

/* sched:sched_waking. Its ids are those of the first PID namespace. */
typedef struct {
    uint16_t type;
    uint8_t flags, preempt_count;
    int32_t waker;
    char name[16];
    int32_t woken;
} Waking;

typedef struct {
    Session *session;
    int stream;
    GHashTable *own_ids; /* the kernel's id -> ours, where they differ */
    uint64_t stretch_ends;
    unsigned blocks, calm_stretches;
    bool is_paused;
} WakingTrace;

static void *open_trace(Session *session, G_GNUC_UNUSED GError **error)
{
    long id = tracefs_id("sched:sched_waking");
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .config = id,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_RAW};
    WakingTrace tracing = {.session = session,
                           .stream = id < 0 ? -1 : tracer_sample(session->tracer, attr)};
    if (tracing.stream < 0)
        return NULL;
    tracing.own_ids = g_hash_table_new(NULL, NULL);
    return g_memdup2(&tracing, sizeof tracing);
}

static void see_waking(WakingTrace *tracing, const Record *record, const Waking *waking)
{
    Session *session = tracing->session;
    if (record->thread >= 0 && waking->waker != record->tid)
        g_hash_table_insert(tracing->own_ids, GINT_TO_POINTER(waking->waker),
                            GINT_TO_POINTER(record->tid));
    /* In a namespace, a thread's id is learnt when it first wakes another. */
    Record woken = {.time = record->time,
                    .kind = RECORD_WAKING,
                    .cpu = record->cpu,
                    .tid = waking->waker == record->tid && !g_hash_table_size(tracing->own_ids)
                               ? waking->woken
                               : GPOINTER_TO_INT(g_hash_table_lookup(
                                     tracing->own_ids, GINT_TO_POINTER(waking->woken))),
                    .waker = {waking->flags & (FLAG_HARDIRQ | FLAG_NMI) ? -1 : record->thread,
                              waking->flags & FLAG_SOFTIRQ}};
    threads_follow(session, &woken);
    if (woken.thread >= 0)
        g_array_append_val(session->options->profiling->batch.records, woken);
}

static void see_record(void *state, Record *record)
{
    WakingTrace *tracing = state;
    tracing->blocks += record->kind == RECORD_SWITCH_OUT && !record->preempted;
    const SampleDetail *detail = record->detail;
    if (record->kind != RECORD_SAMPLE || record->sample.stream != tracing->stream || !detail ||
        detail->raw_size < sizeof(Waking))
        return;
    /* A thread may wake threads that are not recorded, and whose blocks are not counted. */
    Waking waking;
    memcpy(&waking, detail->raw, sizeof waking);
    tracing->blocks += !session_thread(tracing->session, waking.woken);
    see_waking(tracing, record, &waking);
}

static void tick_trace(void *state, uint64_t now)
{
    enum { MOST = MOST_A_SECOND / (1000000000 / STRETCH_NS) };
    WakingTrace *tracing = state;
    bool pauses = tracing->is_paused || tracing->blocks > MOST;
    if (now >= tracing->stretch_ends) {
        tracing->calm_stretches = tracing->blocks <= MOST / 2 ? tracing->calm_stretches + 1 : 0;
        pauses &= tracing->calm_stretches < CALM_STRETCHES;
        tracing->blocks = 0;
        tracing->stretch_ends = now + STRETCH_NS;
    }
    pauses |= tracing->session->storm_hz > 0;
    if (pauses != tracing->is_paused) {
        tracer_pause(tracing->session->tracer, tracing->stream, tracing->is_paused = pauses);
        tracing->calm_stretches = 0;
    }
}

static void close_trace(void *state)
{
    WakingTrace *tracing = state;
    g_hash_table_unref(tracing->own_ids);
    g_free(tracing);
}

const Collector waking_collector = {NULL,       open_trace, NULL,       see_record,
                                    tick_trace, NULL,       close_trace};
