#include "events/count/source/counting.h"

#include "events/base/each.h"
#include "events/count/account/accounting.h"
#include "events/count/account/audit.h"
#include "events/count/source/escape.h"
#include "events/simulate/simulation.h"

static const CountSource *const source_of_kind[EVENT_KIND_COUNT] = {
    [EVENT_SOFTWARE] = &perf_source, [EVENT_CORE] = &perf_source,
    [EVENT_UNCORE] = &perf_source,   [EVENT_SWITCH] = &switch_source,
    [EVENT_PROC] = &proc_source,     [EVENT_SIMULATED] = &simulator_source,
    [EVENT_PAGES] = &pages_source};

typedef struct {
    const CountSource *source;
    void *state;
} Opened;

struct Counting {
    CountRun *run;
    GArray *opened;
    Accounting *accounting;
    Audit *audit;
    EscapeWatch *escapes; /* of a command or -p */
    Escape escape;
    bool in_storm; /* of switches, in which processes seldom come or go */
};

#define EACH_SOURCE(counting, step, ...)          \
    FOR_EACH (Opened, opened, (counting)->opened) \
        if (opened->source->step)                 \
    opened->source->step(__VA_ARGS__)

const CountSource *count_source_of(const Event *event)
{
    return source_of_kind[event->kind];
}

/* Perf events come last, so that they start after, and count none of, the others' work. */
static GPtrArray *sources_of(const Plan *plan)
{
    GPtrArray *sources = g_ptr_array_new();
    for (int kind = EVENT_KIND_COUNT - 1; kind >= 0; kind--)
        if (plan_has_kind(plan, kind) && !g_ptr_array_find(sources, source_of_kind[kind], NULL))
            g_ptr_array_add(sources, (gpointer)source_of_kind[kind]);
    return sources;
}

bool counting_wants(const CountRun *run, TracerOptions *options)
{
    /* If there is a tracer anyway, the escape watch uses it. */
    options->maps |= target_is_tasks(run->target);
    bool wanted = false;
    g_autoptr(GPtrArray) sources = sources_of(run->plan);
    FOR_EACH_PTR (CountSource, source, sources)
        wanted |= source->wants && source->wants(run, options);
    return wanted;
}

static void warn_of_absent_rows(const CountRun *run)
{
    bool by_task = false;
    FOR_EACH (Counter, counter, run->plan->counters)
        by_task |= event_traits(&counter->event)->follows_tasks;
    if (run->levels & TASK_LEVELS && !by_task)
        count_warn(run, "none of these events is counted by thread or process here");
    const GArray *cpus = run->target->cpus;
    for (Level level = LEVEL_PACKAGE; level < LEVEL_CPU; level++)
        if (run->levels & 1 << level && cpus->len &&
            machine_id_at(run->machine, level, *AT(int, cpus, 0)) < 0)
            count_warn(run, "this machine reports no %s, so there are no such rows",
                       level_names[level]);
}

Counting *counting_open(CountRun *run, GError **error)
{
    g_autoptr(Counting) counting = g_new0(Counting, 1);
    counting->run = run;
    counting->opened = ARRAY_OF(Opened);
    warn_of_absent_rows(run);
    g_autoptr(GPtrArray) sources = sources_of(run->plan);
    FOR_EACH_PTR (CountSource, source, sources) {
        GError *failure = NULL;
        Opened opened = {source, source->open(run, &failure)};
        if (opened.state)
            g_array_append_val(counting->opened, opened);
        if (failure) {
            g_propagate_error(error, failure);
            return NULL;
        }
    }
    return g_steal_pointer(&counting);
}

static bool counts_io(const Plan *plan)
{
    FOR_EACH (Counter, counter, plan->counters)
        for (ProcField field = PROC_READ_CHARS; field <= PROC_WRITE_BYTES; field++)
            if (event_is_proc(&counter->event, field))
                return true;
    return false;
}

bool counting_start(Counting *counting, GError **error)
{
    CountRun *run = counting->run;
    const Target *target = run->target;
    bool everywhere = !target_is_tasks(target) && target->cpus->len == run->machine->online->len;
    /* What the kernel knows of a simulated run is about the simulator. */
    if (!run->plan->simulated) {
        counting->escapes = target_is_tasks(target) && !run->own ? escape_watch_new(run) : NULL;
        counting->audit = audit_new(run->plan, run->levels, run->has_intervals);
        counting->accounting =
            run->own ? accounting_of_self(run->own)
                     : accounting_new(target, &run->command, everywhere, counts_io(run->plan));
    }
    if (target->kind == TARGET_PIDS)
        count_tick_every(run, ACCOUNTING_POLL_NS);
    FOR_EACH (Opened, opened, counting->opened)
        if (opened->source->start && !opened->source->start(opened->state, error))
            return false;
    return true;
}

void counting_record(Counting *counting, const Record *record)
{
    if (counting->escapes)
        escape_watch_record(counting->escapes, record);
    if (record->kind == RECORD_STORM)
        counting->in_storm = record->storm.turn != STORM_ENDS;
    EACH_SOURCE(counting, record, opened->state, record);
}

void counting_tick(Counting *counting, uint64_t now)
{
    if (counting->escapes)
        escape_watch_tick(counting->escapes, now);
    if (counting->accounting)
        accounting_poll(counting->accounting, now, counting->in_storm);
    EACH_SOURCE(counting, tick, opened->state, now);
}

static void read_sources(Counting *counting, bool last)
{
    CountRun *run = counting->run;
    unsigned first = run->readings->len;
    run->account = accounting_read(counting->accounting);
    EACH_SOURCE(counting, read, opened->state, last);
    if (counting->escapes)
        counting->escape =
            escape_watch_check(counting->escapes, accounting_command(counting->accounting));
    audit_interval(counting->audit, &run->account, run->now, run->readings, first);
}

void counting_read(Counting *counting)
{
    read_sources(counting, false);
}

void counting_stop(Counting *counting, Run *result)
{
    CountRun *run = counting->run;
    EACH_SOURCE(counting, stop, opened->state);
    if (!counting->accounting) {
        EACH_SOURCE(counting, read, opened->state, true);
        result->cpu_ns = result->peak_bytes = value_unavailable(simulated_run_reason());
        return;
    }
    read_sources(counting, true);
    Reading whole_run = run->now;
    whole_run.interval += run->has_intervals;
    result->cpu_ns = audit_whole_run(counting->audit, &run->account, whole_run, run->readings);
    result->peak_bytes = run->account.of[PROC_PEAK_RSS];
    result->escaped = counting->escape != ESCAPE_NONE;
}

bool counting_saw_nothing(const Counting *counting)
{
    return counting->escape == ESCAPE_WHOLE;
}

void counting_close(Counting *counting)
{
    if (!counting)
        return;
    EACH_SOURCE(counting, close, opened->state);
    g_array_unref(counting->opened);
    escape_watch_free(counting->escapes);
    accounting_free(counting->accounting);
    audit_free(counting->audit);
    g_free(counting);
}
