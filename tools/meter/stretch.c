#include "tools/meter/stretch.h"

#include "events/base/each.h"
#include "events/count/account/own.h"
#include "events/count/source/counting.h"
#include "events/count/threadlist.h"
#include "events/kernel/family.h"
#include "events/kernel/perf.h"
#include "events/kernel/task.h"
#include "tools/meter/sums.h"

#include <unistd.h>

enum { DRAIN_NS = 50000000 };

struct Stretch {
    Metering *metering;
    CountRun run;
    Attachment *attachment;
    Tracer *tracer;
    Counting *counting;
    OwnAccount account;
    ThreadList threads;
    GHashTable *sums;
    uint64_t start_ns;
};

static void detach(Stretch *stretch)
{
    g_clear_pointer(&stretch->counting, counting_close);
    g_clear_pointer(&stretch->tracer, tracer_close);
    g_clear_pointer(&stretch->attachment, attachment_free);
}

void stretch_free(Stretch *stretch)
{
    if (!stretch)
        return;
    detach(stretch);
    g_array_unref(stretch->run.readings);
    g_array_unref(stretch->threads.threads);
    g_hash_table_unref(stretch->threads.index);
    g_hash_table_unref(stretch->sums);
    g_free(stretch);
}

static bool attach_once(Stretch *stretch, GError **error)
{
    enum { MOST_RINGS_PER_COUNTER = 256 };
    const Metering *metering = stretch->metering;
    CountRun *run = &stretch->run;
    Attachment *attachment = stretch->attachment = metering_attach(metering, own_tid());
    if (!attachment->tasks->len)
        return fail(error, ERROR_SYSTEM, "the process has ended, or /proc does not show it");
    run->attachment = attachment;
    run->reads_exits = attachment->threads_only &&
                       attachment->tasks->len * attachment->cpus->len <= MOST_RINGS_PER_COUNTER;
    TracerOptions tracing = {.ring_bytes = 64 << 10};
    if ((run->traced = counting_wants(run, &tracing)) &&
        !(stretch->tracer = tracer_open(attachment, &tracing, error)))
        return false;
    return (stretch->counting = counting_open(run, error)) != NULL;
}

static bool attach(Stretch *stretch, GError **error)
{
    Metering *metering = stretch->metering;
    if (metering->target.kind == TARGET_PIDS && !metering->is_own)
        stretch->run.denied_pid = family_find(&metering->target);
    for (int tries = 1; attach_once(stretch, error); tries++) {
        if (!metering_missed_threads(metering, stretch->attachment, own_tid()))
            return true;
        if (tries == ATTACH_TRIES) {
            metering_warn(metering, MISSED_THREADS);
            return true;
        }
        detach(stretch);
    }
    return false;
}

Stretch *stretch_start(Metering *metering, GError **error)
{
    Stretch *stretch = g_new0(Stretch, 1);
    stretch->metering = metering;
    stretch->threads = (ThreadList){ARRAY_OF(Thread), g_hash_table_new(NULL, NULL), 0, NULL};
    stretch->sums = sums_new();
    stretch->account = own_account(metering->tid, (1U << PROC_FIELD_COUNT) - 1);
    stretch->account.without_reader = !metering->tid;
    stretch->run = (CountRun){.plan = metering->plan,
                              .target = &metering->target,
                              .machine = metering->machine,
                              .levels = metering->levels,
                              .has_intervals = true,
                              .own = metering->is_own ? &stretch->account : NULL,
                              .readings = ARRAY_OF(Reading),
                              .on_warning = metering_warn,
                              .client = metering,
                              .now = {.cpu = -1},
                              .threads = stretch->threads.threads,
                              .thread_index = stretch->threads.index};
    if (attach(stretch, error)) {
        if (target_is_tasks(&metering->target))
            threadlist_add_running(stretch->threads, stretch->attachment->tasks);
        if (stretch->tracer) {
            tracer_enable(stretch->tracer);
            count_tick_every(&stretch->run, DRAIN_NS);
        }
        stretch->start_ns = now_ns();
        if (counting_start(stretch->counting, error))
            return stretch;
    }
    stretch_free(stretch);
    return NULL;
}

int stretch_fd(const Stretch *stretch)
{
    return stretch->tracer ? tracer_fd(stretch->tracer) : -1;
}

int stretch_tick_ms(const Stretch *stretch)
{
    return stretch->run.tick_ns ? (int)(stretch->run.tick_ns / 1000000) : -1;
}

static void deliver(Stretch *stretch, const Record *record)
{
    const Metering *metering = stretch->metering;
    /* A fork is reported though the child, or a lone thread's new thread, is not counted. */
    if (metering->is_own && record->kind == RECORD_FORK &&
        (metering->tid || record->pid != getpid()))
        return;
    if (target_is_tasks(&metering->target))
        threadlist_follow(stretch->threads, record,
                          MAX(record->time, stretch->start_ns + 1) - stretch->start_ns);
    counting_record(stretch->counting, record);
}

void stretch_tick(Stretch *stretch)
{
    uint64_t now = now_ns();
    g_autoptr(GArray) records = stretch->tracer ? tracer_drain(stretch->tracer, now) : NULL;
    for (unsigned i = 0; records && i < records->len; i++) {
        Record end, *record = AT(Record, records, i);
        stretch->run.overflowed |= record->kind == RECORD_LOST;
        if (threadlist_untold_exit(stretch->threads, record, &end))
            deliver(stretch, &end);
        deliver(stretch, record);
    }
    counting_tick(stretch->counting, now);
}

/* pthread_join returns before the kernel has reported the thread's counts. */
static void await_exits(const Stretch *stretch)
{
    enum { PF_EXITING = 4, NAP_US = 100, PATIENCE_NS = 500000000 };
    uint64_t give_up = now_ns() + PATIENCE_NS;
    TaskStat stat;
    FOR_EACH (Thread, thread, stretch->threads.threads)
        while (thread->start_ns && task_stat(thread->pid, thread->tid, &stat) &&
               stat.flags & PF_EXITING && now_ns() < give_up)
            g_usleep(NAP_US);
}

/* A new thread's own counters start late, but while it lives its account has all of its life. */
static void account_for_new_threads(Stretch *stretch)
{
    const Plan *plan = stretch->metering->plan;
    FOR_EACH (Thread, thread, stretch->threads.threads) {
        if (!thread->start_ns || thread->ended)
            continue;
        OwnAccount account = own_account(thread->tid, (1U << PROC_PEAK_RSS) - 1);
        OwnUsage usage;
        own_account_read(&account, true, &usage);
        Reading reading = {.cpu = -1, .pid = thread->pid, .tid = thread->tid};
        for (; reading.counter < plan->counters->len; reading.counter++) {
            const Event *event = &AT(Counter, plan->counters, reading.counter)->event;
            int field = event_is_software(event) ? event_account(event) : -1;
            if (field < 0 || !(usage.known & 1U << field))
                continue;
            reading.count = usage.of[field];
            sums_replace(stretch->sums, plan, reading);
        }
    }
}

static void add_up(Stretch *stretch)
{
    const CountRun *run = &stretch->run;
    FOR_EACH (Reading, reading, run->readings)
        if (reading->interval == run->now.interval)
            sums_add(stretch->sums, run->plan, *reading);
    /* Of threads, those for the whole run have only the ones that began and ended within it. */
    FOR_EACH (Reading, reading, run->readings)
        if (reading->interval > run->now.interval && !reading->tid)
            sums_replace(stretch->sums, run->plan, *reading);
    g_array_set_size(run->readings, 0);
}

static void name_threads(const Stretch *stretch)
{
    GArray *named = stretch->metering->threads;
    for (unsigned i = named->len; i-- > 0;)
        if (threadlist_find(stretch->threads, AT(Thread, named, i)->tid))
            g_array_remove_index_fast(named, i);
    g_array_append_vals(named, stretch->threads.threads->data, stretch->threads.threads->len);
}

uint64_t stretch_read(Stretch *stretch, bool last, GHashTable *sums)
{
    Metering *metering = stretch->metering;
    CountRun *run = &stretch->run;
    stretch_tick(stretch);
    if (run->reads_exits) {
        await_exits(stretch);
        stretch_tick(stretch);
    }
    uint64_t length_ns = now_ns() - stretch->start_ns;
    if (last)
        counting_stop(stretch->counting, &(Run){0});
    else
        counting_read(stretch->counting);
    add_up(stretch);
    if (metering->is_own && metering->levels & TASK_LEVELS)
        account_for_new_threads(stretch);
    run->now.interval++;
    run->interval_start_ns = length_ns;
    if (run->overflowed)
        metering_warn(metering, "a ring buffer overflowed, and records were lost; raise "
                                "'ulimit -l' if it is low, or leave the meter a CPU");
    name_threads(stretch);
    sums_add_all(sums, metering->plan, stretch->sums);
    return length_ns;
}
