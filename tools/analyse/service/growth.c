#include "tools/analyse/service/growth.h"

#include "events/base/each.h"
#include "tools/analyse/service/servers.h"

#include <math.h>
#include <stdlib.h>

enum { POINTS = 15, LEAST_SAMPLES = 200 };

static void free_usage(gpointer data)
{
    Usage *usage = data;
    g_array_unref(usage->threads);
    g_ptr_array_unref(usage->looks);
    g_ptr_array_unref(usage->samples);
    g_ptr_array_unref(usage->pages);
    g_free(usage);
}

const MemoryLook *usage_at(const Usage *usage, uint64_t time_ns)
{
    unsigned low = 0, high = usage->looks->len;
    while (high - low > 1) {
        unsigned middle = low + (high - low) / 2;
        *(((const MemoryLook *)usage->looks->pdata[middle])->time_ns <= time_ns ? &low : &high) =
            middle;
    }
    return usage->looks->pdata[low];
}

/* A way through a part of the process's life, from 0 to 1. */
typedef struct {
    const Usage *usage;
    Interval time;
    const GArray *work; /* to go by, in place of the clock; or NULL */
} Axis;

/* The CPU time up to a sample. In a storm or a long run, one may stand for many. */
typedef struct {
    uint64_t time_ns;
    double cpu_s;
} Work;

static uint64_t time_at(Axis axis, double position)
{
    if (!axis.work)
        return axis.time.start_ns +
               (uint64_t)(position * (double)(axis.time.end_ns - axis.time.start_ns));
    const Work *low = AT(Work, axis.work, 0), *high = low + axis.work->len - 1;
    for (double cpu_s = position * high->cpu_s; low < high;) {
        const Work *middle = low + (high - low) / 2;
        if (middle->cpu_s < cpu_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low->time_ns;
}

static int compare_bytes(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median, which neither a burst nor the freeing at an exit moves. */
static double level_in(Axis axis, unsigned part)
{
    double bytes[POINTS];
    for (unsigned i = 0; i < POINTS; i++) {
        const MemoryLook *look =
            usage_at(axis.usage, time_at(axis, (part + (i + 0.5) / POINTS) / GROWTH_PARTS));
        bytes[i] = (double)look->anonymous_bytes;
    }
    qsort(bytes, POINTS, sizeof *bytes, compare_bytes);
    return bytes[POINTS / 2];
}

static Trend trend_along(Axis axis)
{
    enum { LAST = GROWTH_PARTS - 1, STEPS = LAST - 1 };
    if (time_at(axis, 1) < time_at(axis, 0) + GROWTH_SECONDS * (uint64_t)1000000000)
        return TREND_BRIEF;
    double levels[GROWTH_PARTS], least = INFINITY, most = 0;
    for (unsigned part = 1; part <= LAST; part++) {
        levels[part] = level_in(axis, part);
        least = MIN(least, levels[part]);
        most = MAX(most, levels[part]);
    }
    /* The levels are of the parts' middles, so they span one part less than is judged. */
    double step = (levels[LAST] - levels[1]) / STEPS;
    double notable = MAX(GROWTH_MIB << 20, least * GROWTH_PCT / 100) * STEPS / LAST;
    if (most - least < notable)
        return TREND_STEADY;
    if (step * STEPS < notable)
        return TREND_UNEVEN;
    for (unsigned part = 2; part <= LAST; part++)
        if (levels[part] - levels[part - 1] < step * (part == LAST ? 0.6 : 0.25))
            return TREND_UNEVEN;
    /* To fill a buffer or a heap of a fixed size comes to an end. */
    double reserved =
        (double)usage_at(axis.usage, time_at(axis, 0.98))->reserved_bytes -
        (double)usage_at(axis.usage, time_at(axis, 1.0 / GROWTH_PARTS))->reserved_bytes;
    return reserved < step * STEPS / 4 ? TREND_FILLING : TREND_GROWING;
}

/* A leak follows the load, which may stop; and it may begin late. */
static void judge(const View *view, Usage *usage, Interval time)
{
    g_autoptr(GArray) work = ARRAY_OF(Work);
    double cpu_s = 0;
    FOR_EACH_PTR (Sample, sample, usage->samples)
        if (sample->time_ns >= time.start_ns)
            g_array_append_val(work,
                               ((Work){sample->time_ns, cpu_s += view_sample_s(view, sample)}));
    Interval late = {time.start_ns / 2 + time.end_ns / 2, time.end_ns};
    const Axis axes[] = {{usage, time, NULL}, {usage, time, work}, {usage, late, NULL}};
    usage->trend = TREND_BRIEF;
    for (size_t i = 0; i < G_N_ELEMENTS(axes) && usage->trend != TREND_GROWING; i++) {
        if (axes[i].work && work->len < LEAST_SAMPLES)
            continue;
        Trend trend = trend_along(axes[i]);
        if (i > 0 && trend <= MAX(usage->trend, TREND_UNEVEN))
            continue;
        usage->trend = trend;
        /* The last moments may be those of its exit. */
        usage->judged = (Interval){time_at(axes[i], 1.0 / GROWTH_PARTS), time_at(axes[i], 0.98)};
    }
}

static const char *runtime_of(const View *view, const Usage *usage)
{
    enum { ENOUGH = 50 };
    const char *runtime = NULL;
    for (unsigned i = 0; i < usage->samples->len && !runtime; i += 1 + usage->samples->len / ENOUGH)
        runtime = stack_runtime(view, ((const Sample *)usage->samples->pdata[i])->stack);
    return runtime;
}

/* When it began to serve; never, if that is only a job's thread that shows progress or the like. */
static uint64_t start_of_service(const View *view, const Usage *usage, const Servers *servers)
{
    enum { LEAST_PART = 4 };
    uint64_t start_ns = G_MAXUINT64;
    double cpu_s = 0, serving_s = 0;
    bool has_clients = false;
    FOR_EACH (unsigned, row, usage->threads)
        cpu_s += thread_running_s(&view->threads[*row]);
    FOR_EACH (Server, server, servers->list) {
        if (AT(Thread, view->recording->threads, server->life.thread)->pid != usage->thread->pid)
            continue;
        start_ns = MIN(start_ns, AT(Rest, server->routine.rests, 0)->start_ns);
        serving_s += thread_running_s(&view->threads[server->life.thread]);
        has_clients |= server->routine.meets_clients;
    }
    return has_clients || serving_s >= cpu_s / LEAST_PART ? start_ns : G_MAXUINT64;
}

static void judge_service(const View *view, Usage *usage, const Servers *servers)
{
    uint64_t start_ns = start_of_service(view, usage, servers);
    usage->runtime = runtime_of(view, usage);
    usage->serves = start_ns < usage->life.end_ns;
    /* To load its data first is no leak. */
    if (usage->serves && start_ns > usage->judged.start_ns)
        judge(view, usage, (Interval){start_ns, usage->life.end_ns});
    /* An allocator may reserve in steps so large that none falls into the recording. It then holds
     * less in reserve than it uses, while a heap of a fixed size is at first nearly all reserve. */
    const MemoryLook *look = usage_at(usage, usage->judged.start_ns);
    if (usage->serves && usage->trend == TREND_FILLING &&
        look->reserved_bytes / 2 < look->anonymous_bytes)
        usage->trend = TREND_GROWING;
}

static int compare_looks(gconstpointer left, gconstpointer right)
{
    const MemoryLook *a = *(MemoryLook *const *)left, *b = *(MemoryLook *const *)right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static int compare_samples(gconstpointer left, gconstpointer right)
{
    const Sample *a = *(Sample *const *)left, *b = *(Sample *const *)right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Returns whether any of it lies in the view. */
static bool find_life(const View *view, Usage *usage)
{
    uint64_t end_ns = 0;
    bool shown = false;
    FOR_EACH (unsigned, row, usage->threads) {
        const Thread *thread = AT(Thread, view->recording->threads, *row);
        end_ns = MAX(end_ns, thread->ended ? thread->end_ns : G_MAXUINT64);
        shown |= view->threads[*row].shown;
    }
    const Recording *recording = view->recording;
    usage->has_ended = end_ns != G_MAXUINT64 && (recording->target_kind != TARGET_COMMAND ||
                                                 recording->end_cause == END_EXITED);
    g_ptr_array_sort(usage->looks, compare_looks);
    const MemoryLook *first = usage->looks->pdata[0];
    usage->life =
        (Interval){MAX(first->time_ns, view->options.from_ns), MIN(end_ns, view->options.to_ns)};
    return shown && usage->life.end_ns > usage->life.start_ns;
}

GPtrArray *usages_new(const View *view)
{
    const Recording *recording = view->recording;
    GPtrArray *usages = g_ptr_array_new_with_free_func(free_usage);
    if (!view->profile->memory_looks->len)
        return usages;
    g_autofree unsigned *of_thread = NULL;
    g_autoptr(GArray) processes =
        processes_of_threads(recording->threads, recording->processes, &of_thread);
    g_autofree Usage **of_process = g_new0(Usage *, processes->len);
    FOR_EACH (MemoryLook, look, view->profile->memory_looks) {
        unsigned process = of_thread[look->thread];
        if (!of_process[process]) {
            Usage usage = {
                AT(Thread, recording->threads, AT(ProcessInfo, processes, process)->thread),
                ARRAY_OF(unsigned), g_ptr_array_new(), .samples = g_ptr_array_new(),
                .pages = g_ptr_array_new()};
            of_process[process] = g_memdup2(&usage, sizeof usage);
        }
        g_ptr_array_add(of_process[process]->looks, look);
    }
    for (unsigned i = 0; i < recording->threads->len; i++)
        if (of_process[of_thread[i]])
            g_array_append_val(of_process[of_thread[i]]->threads, i);
    for (unsigned i = 0; i < processes->len; i++) {
        if (of_process[i] && find_life(view, of_process[i]))
            g_ptr_array_add(usages, of_process[i]);
        else
            g_clear_pointer(&of_process[i], free_usage);
    }
    FOR_EACH (Sample, sample, view->profile->samples) {
        Usage *usage = of_process[of_thread[sample->thread]];
        if (usage && sample->stream == STREAM_CPU && sample->stack &&
            sample->time_ns >= usage->life.start_ns && sample->time_ns <= usage->life.end_ns)
            g_ptr_array_add(usage->samples, sample);
    }
    FOR_EACH (KeptPage, page, view->profile->kept_pages)
        if (of_process[of_thread[page->thread]])
            g_ptr_array_add(of_process[of_thread[page->thread]]->pages, page);
    g_autoptr(Servers) servers = NULL;
    FOR_EACH_PTR (Usage, usage, usages) {
        g_ptr_array_sort(usage->samples, compare_samples);
        judge(view, usage, usage->life);
        if (usage->trend >= TREND_FILLING)
            judge_service(view, usage, servers = servers ?: servers_find(view));
    }
    return usages;
}

bool usage_works_evenly(const View *view, const Usage *usage)
{
    static const double LEAST_OVERLAP = 0.75;
    typedef struct {
        double halves[2];
    } Share;
    g_autofree Share *shares = g_new0(Share, view->profile->functions->len + 1);
    Share all = {0};
    unsigned samples[2] = {0};
    uint64_t middle_ns = usage->judged.start_ns / 2 + usage->judged.end_ns / 2;
    FOR_EACH_PTR (Sample, sample, usage->samples) {
        const Location *user = view_site(view, sample->stack).user;
        if (sample->time_ns < usage->judged.start_ns)
            continue;
        bool is_late = sample->time_ns >= middle_ns;
        shares[user ? user->function + 1 : 0].halves[is_late] += view_sample_s(view, sample);
        all.halves[is_late] += view_sample_s(view, sample);
        samples[is_late]++;
    }
    if (MIN(samples[0], samples[1]) < LEAST_SAMPLES / 4)
        return true;
    double overlap = 0;
    for (const Share *share = shares; share <= shares + view->profile->functions->len; share++)
        overlap += MIN(share->halves[0] / all.halves[0], share->halves[1] / all.halves[1]);
    return overlap >= LEAST_OVERLAP;
}

double usage_line_pct(const View *view, const Usage *usage, const char *file, unsigned line)
{
    double all_s = 0, inside_s = 0;
    FOR_EACH_PTR (Sample, sample, usage->samples) {
        if (sample->time_ns < usage->judged.start_ns)
            continue;
        unsigned stack = sample->stack;
        while (stack && (view_location(view, stack)->line != line ||
                         g_strcmp0(view_location(view, stack)->file, file) != 0))
            stack = view_caller(view, stack);
        all_s += view_sample_s(view, sample);
        inside_s += stack ? view_sample_s(view, sample) : 0;
    }
    return percent(inside_s, all_s);
}
