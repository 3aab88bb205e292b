#include "events/sample/preempter.h"

#include "events/base/each.h"
#include "events/kernel/perf.h"
#include "events/kernel/task.h"
#include "events/sample/decode.h"
#include "events/sample/relief.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MOST_CAUGHT = 16, THREAD_STACK_BYTES = 512 << 10 };
/* A switch takes some 15 us. On a slow or emulated machine the limit follows the fastest seen. */
enum { PROMPT_NS = 100000, SLOWEST_PROMPT_NS = 1000000, LEAST_SEEN = 8, SLACK = 3 };

typedef struct {
    const Preempter *preempter;
    int cpu;
    GArray *events; /* TracedEvent */
    Ring *ring;
    int bell, epoll, nudge; /* descriptors */
    uint64_t position;
    pthread_t thread;
    bool has_thread, is_muted;
    uint64_t fastest_ns, seen;
    CaughtSample caught[MOST_CAUGHT];
    unsigned count;
} Post;

struct Preempter {
    PreempterClient client;
    GPtrArray *posts; /* by CPU number */
    const Tracer *tracer;
    int is_engaged, ends;
};

static bool is_of_stream(const Post *post, uint64_t id)
{
    FOR_EACH (TracedEvent, event, post->events)
        if (event->id == id)
            return true;
    return false;
}

static CaughtSample *caught_of(Post *post, int tid)
{
    for (unsigned i = 0; i < post->count; i++)
        if (post->caught[i].tid == tid)
            return &post->caught[i];
    return NULL;
}

static void see_record(const struct perf_event_header *header, void *data)
{
    static const SampleLayout start = {DECODE_BASE_FIELDS | PERF_SAMPLE_IP, 0};
    Post *post = data;
    Record record = {0};
    bool matters = header->type == PERF_RECORD_SAMPLE
                       ? is_of_stream(post, decode_sample_id(header))
                       : post->count && (header->type == PERF_RECORD_SWITCH ||
                                         header->type == PERF_RECORD_SWITCH_CPU_WIDE);
    if (!matters || !decode_record(header, &start, &record))
        return;
    CaughtSample *caught = caught_of(post, record.tid);
    if (record.kind == RECORD_SAMPLE && (caught || post->count < MOST_CAUGHT)) {
        *(caught ?: &post->caught[post->count++]) = (CaughtSample){
            record.pid, record.tid, post->cpu, record.time, .in_kernel = record.sample.in_kernel};
    } else if (record.kind == RECORD_SWITCH_OUT && caught) {
        caught->left_at = record.time;
        caught->has_blocked = !record.preempted;
    } else if (record.kind == RECORD_SWITCH_IN && caught) {
        *caught = post->caught[--post->count];
    }
}

static void catch_samples(Post *post)
{
    const PreempterClient *client = &post->preempter->client;
    uint64_t now = now_ns();
    post->count = 0;
    ring_glance(post->ring, &post->position, see_record, post);
    for (CaughtSample *sample = post->caught; sample < post->caught + post->count; sample++) {
        if (sample->time < now)
            post->fastest_ns = MIN(post->fastest_ns, now - sample->time);
        sample->usual_ns =
            ++post->seen < LEAST_SEEN ? PROMPT_NS : MAX(SLACK * post->fastest_ns, PROMPT_NS);
        client->visit(client->data, sample);
    }
    client->pass(client->data, post->cpu, now);
}

bool sample_is_still(const CaughtSample *sample)
{
    /* In the kernel, the switch may have to wait for the end of what it is doing. */
    uint64_t limit = sample->time + (sample->in_kernel ? SLOWEST_PROMPT_NS : sample->usual_ns);
    if (sample->has_blocked && !sample->in_kernel)
        return false;
    if (now_ns() <= sample->time + sample->usual_ns)
        return true;
    /* Other work has had the CPU in between, and another CPU may have taken the thread over. */
    return (sample->left_at ?: now_ns()) <= limit &&
           task_cpu(sample->pid, sample->tid) == sample->cpu;
}

/* Each sample also wakes whoever waits for the ring, on another CPU and for nothing. So that thread
 * is kept from the ring until it fills, if it is large enough to last from one sample to the next.
 */
static void mute_ring(Post *post)
{
    enum { LEAST_BYTES = 1 << 20 };
    bool mutes = g_atomic_int_get(&post->preempter->is_engaged) &&
                 ring_size(post->ring) >= LEAST_BYTES && !ring_is_filling(post->ring);
    if (mutes != post->is_muted)
        tracer_listen(post->preempter->tracer, post->cpu, !mutes);
    post->is_muted = mutes;
}

static void *keep_post(void *data)
{
    Post *post = data;
    pthread_setname_np(pthread_self(), "preempter");
    ask_for_precedence();
    while (!g_atomic_int_get(&post->preempter->ends)) {
        epoll_wait(post->epoll, &(struct epoll_event){0}, 1, -1);
        catch_samples(post);
        mute_ring(post);
    }
    return NULL;
}

/*
 * With O_ASYNC, each sample wakes whoever polls an event of its ring, but makes none readable. An
 * event of a thread that has ended is always ready, so edge-triggered epoll reports each wake-up.
 * The signal that O_ASYNC is meant for would also wake the thread that polls a signalfd.
 */
static gpointer open_bells(gpointer posts)
{
    struct perf_event_attr attr = perf_dummy_attr();
    ring_prepare_attr(&attr);
    FOR_EACH_PTR (Post, post, (GPtrArray *)posts)
        if (post)
            post->bell = perf->open(&attr, 0, post->cpu, -1, 0);
    return NULL;
}

static bool hang_bell(Post *post)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    post->epoll = epoll_create1(EPOLL_CLOEXEC);
    post->nudge = eventfd(0, EFD_CLOEXEC);
    return post->bell >= 0 && ring_attach(post->ring, post->bell) &&
           epoll_ctl(post->epoll, EPOLL_CTL_ADD, post->bell, &edge) == 0 &&
           epoll_ctl(post->epoll, EPOLL_CTL_ADD, post->nudge, &edge) == 0;
}

static void free_post(Post *post)
{
    if (post->has_thread)
        pthread_join(post->thread, NULL);
    if (post->bell >= 0)
        perf->close(post->bell);
    close(post->epoll);
    close(post->nudge);
    g_array_unref(post->events);
    g_free(post);
}

static void start_post(Post *post)
{
    size_t size = CPU_ALLOC_SIZE(post->cpu + 1);
    g_autofree cpu_set_t *only = g_malloc0(size);
    CPU_SET_S(post->cpu, size, only);
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, THREAD_STACK_BYTES);
    pthread_attr_setaffinity_np(&attr, size, only);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    post->has_thread =
        hang_bell(post) && pthread_create(&post->thread, &attr, keep_post, post) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attr);
    if (!post->has_thread)
        post->preempter->client.pass(post->preempter->client.data, post->cpu, UINT64_MAX);
}

Preempter *preempter_new(Tracer *tracer, const GArray *streams, PreempterClient client)
{
    Preempter *preempter = g_new0(Preempter, 1);
    preempter->client = client;
    preempter->tracer = tracer;
    preempter->posts = g_ptr_array_new();
    g_autoptr(GArray) events = ARRAY_OF(TracedEvent);
    FOR_EACH (int, stream, streams) {
        g_autoptr(GArray) own = tracer_events(tracer, *stream);
        g_array_append_vals(events, own->data, own->len);
    }
    FOR_EACH (TracedEvent, event, events) {
        g_ptr_array_set_size(preempter->posts, MAX((int)preempter->posts->len, event->cpu + 1));
        Post **post = (Post **)&preempter->posts->pdata[event->cpu];
        if (!*post)
            *post = g_memdup2(&(Post){.preempter = preempter,
                                      .cpu = event->cpu,
                                      .events = ARRAY_OF(TracedEvent),
                                      .ring = event->ring,
                                      .bell = -1,
                                      .fastest_ns = SLOWEST_PROMPT_NS / SLACK},
                              sizeof **post);
        g_array_append_val((*post)->events, *event);
    }
    GThread *opener = g_thread_try_new("bells", open_bells, preempter->posts, NULL);
    if (opener)
        g_thread_join(opener);
    FOR_EACH_PTR (Post, post, preempter->posts)
        if (post)
            start_post(post);
    return preempter;
}

void preempter_engage(Preempter *preempter, bool engaged)
{
    g_atomic_int_set(&preempter->is_engaged, engaged);
    FOR_EACH_PTR (Post, post, preempter->posts) {
        if (!post || !post->has_thread)
            continue;
        FOR_EACH (TracedEvent, event, post->events)
            fcntl(event->fd, F_SETFL, engaged ? O_ASYNC : 0);
        if (!engaged)
            eventfd_write(post->nudge, 1);
    }
}

void preempter_free(Preempter *preempter)
{
    if (!preempter)
        return;
    preempter_engage(preempter, false);
    g_atomic_int_set(&preempter->ends, true);
    cpu_set_t own;
    bool knows_own = sched_getaffinity(0, sizeof own, &own) == 0;
    FOR_EACH_PTR (Post, post, preempter->posts) {
        if (!post || !post->has_thread)
            continue;
        /* A real-time thread may never leave it its own CPU. */
        if (knows_own)
            pthread_setaffinity_np(post->thread, sizeof own, &own);
        eventfd_write(post->nudge, 1);
    }
    FOR_EACH_PTR (Post, post, preempter->posts)
        if (post)
            free_post(post);
    g_ptr_array_unref(preempter->posts);
    g_free(preempter);
}
