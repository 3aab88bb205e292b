/* Does to a scene's records what `record` does when threads switch fast: the real StormWatch says
 * when they are traced, and looks at random times stand in for the rest. */
#include "tests/replay/scene.h"

#include "events/base/each.h"
#include "events/sample/wait_sample.h"
#include "tools/run/sample/storm.h"

#include <string.h>

enum { TICK_NS = 4000000 };

/* A thread's time between two of its switches. */
typedef struct {
    Record start;
    uint64_t woken_ns;      /* of a wait: when it became one for a CPU; 0: at its end */
    const WaitSample *seen; /* of a wait, or NULL */
    Turns before;
} Stretch;

typedef struct {
    GArray *stretches;
    unsigned at;
    bool was_blocked;
    uint64_t turns_seen;
} Life;

static GRand *chance;

STATEMENT(adapt)
{
    chance = g_rand_new_with_seed(line_number(line, "seed", 0));
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const Record *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static bool runs(const Stretch *stretch)
{
    return stretch->start.kind == RECORD_SWITCH_IN || stretch->start.kind == RECORD_EXEC ||
           stretch->start.kind == RECORD_WAIT_SAMPLE;
}

static bool blocks(const Stretch *stretch)
{
    return stretch->start.kind == RECORD_SWITCH_OUT && !stretch->start.preempted;
}

static void add_to_life(GArray *stretches, const Record *record)
{
    Stretch *last = stretches->len ? AT(Stretch, stretches, stretches->len - 1) : NULL;
    const WaitSample *seen = record->kind == RECORD_WAIT_SAMPLE && last ? record->detail : NULL;
    if (seen && seen->blocked)
        last->seen = seen;
    /* The look after a wait tells how much of it was for a CPU. */
    if (seen && seen->has_runqueue && stretches->len > 1 && blocks(last - 1)) {
        last[-1].woken_ns = last->start.time - (seen->runqueue_ns - last->before.runqueue_ns);
        last->before.runqueue_ns = seen->runqueue_ns;
    }
    if (last && record->kind > RECORD_EXEC)
        return;
    Stretch next = {.start = *record, .before = last ? last->before : (Turns){0}};
    if (last && !blocks(last))
        *(runs(last) ? &next.before.running_ns : &next.before.runqueue_ns) +=
            record->time - last->start.time;
    next.before.count += record->kind == RECORD_SWITCH_IN;
    g_array_append_val(stretches, next);
}

static void look_at(Life *life, uint64_t time)
{
    GArray *stretches = life->stretches;
    while (life->at + 1 < stretches->len && AT(Stretch, stretches, life->at + 1)->start.time < time)
        life->at++;
    const Stretch *stretch = AT(Stretch, stretches, life->at);
    if (stretch->start.time >= time || stretch->start.kind == RECORD_EXIT)
        return;
    bool blocked = blocks(stretch) && (!stretch->woken_ns || time < stretch->woken_ns);
    bool is_still = blocked && life->was_blocked && life->turns_seen == stretch->before.count;
    WaitSample *seen = g_malloc0(sizeof *seen + 1);
    if (blocked && stretch->seen && !is_still)
        memcpy(seen, stretch->seen, sizeof *seen);
    seen->time = time;
    seen->runnable = !blocked;
    seen->is_still = is_still;
    seen->has_runqueue = true;
    seen->turns = life->turns_seen = stretch->before.count;
    seen->runqueue_ns = stretch->before.runqueue_ns;
    /* The kernel adds to it at its ticks. */
    uint64_t ticked_ns = MAX(time / TICK_NS * TICK_NS, stretch->start.time);
    seen->running_ns =
        stretch->before.running_ns + (runs(stretch) ? ticked_ns - stretch->start.time : 0);
    life->was_blocked = blocked;
    Record record = {.time = time,
                     .kind = RECORD_WAIT_SAMPLE,
                     .pid = stretch->start.pid,
                     .tid = stretch->start.tid,
                     .thread = stretch->start.thread,
                     .detail = seen};
    g_array_append_val(scene.batch.records, record);
}

static void pass_on(StormWatch *watch, Record record)
{
    bool is_cpu_sample = record.kind == RECORD_SAMPLE && record.sample.stream == STREAM_CPU;
    bool is_traced = is_cpu_sample || record.kind <= RECORD_SWITCH_OUT;
    double weight = storm_see(watch, &record, is_cpu_sample);
    if (is_cpu_sample)
        record.sample.period = (uint64_t)(weight * (double)record.sample.period);
    if (record.kind == RECORD_WAIT_SAMPLE ? storm_rages(watch) : is_traced && weight == 0)
        g_ptr_array_add(scene.kept, record.detail);
    else
        g_array_append_val(scene.batch.records, record);
}

ENDING(25, weather_storms)
{
    if (!chance)
        return;
    g_autoptr(GArray) all = scene.batch.records;
    scene.batch.records = ARRAY_OF(Record);
    g_array_sort(all, by_time);
    unsigned threads = scene.actors->len, next = 0;
    g_autofree Life *lives = g_new0(Life, threads);
    for (unsigned i = 0; i < threads; i++)
        lives[i].stretches = ARRAY_OF(Stretch);
    FOR_EACH (Record, record, all) {
        g_assert(lives[record->thread].stretches);
        add_to_life(lives[record->thread].stretches, record);
    }

    StormWatch *watch = storm_watch_new(1000000000 / scene.batch.sampling.frequency, chance);
    for (uint64_t now = 1;; now = MIN(storm_due(watch) ?: G_MAXUINT64,
                                      now + TICK_NS + g_rand_int_range(chance, 0, TICK_NS))) {
        while (next < all->len && AT(Record, all, next)->time < now)
            pass_on(watch, *AT(Record, all, next++));
        if (next == all->len)
            break;
        bool raged = storm_rages(watch);
        Record turn;
        StormOrder order = storm_next_order(watch, now, true);
        if (order != STORM_WAIT && storm_order_done(watch, now, now, 0, &turn))
            pass_on(watch, turn);
        if (raged != storm_rages(watch) || (raged && order != STORM_PAUSE))
            for (unsigned i = 0; i < threads; i++)
                look_at(&lives[i], now);
    }
    storm_watch_free(watch);
    for (unsigned i = 0; i < threads; i++)
        g_array_unref(lives[i].stretches);
}
