/* Which code has the CPU time on the critical path, and what sparing it could save. */
#include "tools/analyse/view/path.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/model/openmp.h"

typedef struct {
    double running_s, loose_s;   /* by its spans: all, and beside a loose step or a hole */
    double sampled_s, on_path_s; /* by its samples */
} Effort;

static const Step *step_at(const GArray *steps, uint64_t time_ns)
{
    unsigned low = 0, high = steps->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (AT(Step, steps, middle)->end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const Step *step = low < steps->len ? AT(Step, steps, low) : NULL;
    return step && step->start_ns <= time_ns ? step : NULL;
}

/* Where the path does not say who is waited for, all CPU time counts alike. */
static double even_rate(const View *view)
{
    return view->cpu_s > 0 ? (view->run_s - view->wait_s) / view->cpu_s : 0;
}

static bool counts(const View *view, const Sample *sample)
{
    return sample->stream == STREAM_CPU && sample->stack &&
           view_shows(view, sample->thread, sample->time_ns);
}

static bool is_loose_for(const CriticalPath *path, const Step *step, unsigned thread)
{
    return path->demands[thread] != DEMAND_ABANDONED &&
           (!step || (step->is_loose && step->thread != thread));
}

static void add_samples(const View *view, Effort *efforts)
{
    CriticalPath *path = view->path;
    g_autoptr(GHashTable) rows = pair_table_new(NULL);
    FOR_EACH (Sample, sample, view->profile->samples) {
        if (!counts(view, sample))
            continue;
        double seconds = view_sample_s(view, sample);
        const Step *step = step_at(path->steps, sample->time_ns);
        efforts[sample->thread].sampled_s += seconds;
        if (is_loose_for(path, step, sample->thread))
            path->stack_stake_s[sample->stack] += seconds * even_rate(view);
        if (!step || step->thread != sample->thread)
            continue;
        gpointer key = pair_key(sample->thread, sample->stack);
        unsigned row = GPOINTER_TO_UINT(g_hash_table_lookup(rows, key));
        if (!row) {
            row =
                g_array_append_val(path->work, ((PathWork){sample->thread, sample->stack, 0}))->len;
            g_hash_table_insert(rows, key, GUINT_TO_POINTER(row));
        }
        AT(PathWork, path->work, row - 1)->seconds += seconds;
        efforts[sample->thread].on_path_s += seconds;
    }
}

static void add_spans(const View *view, Effort *efforts)
{
    FOR_EACH (Span, span, view->spans) {
        if (!state_is_running(span->state))
            continue;
        uint64_t middle = span->start_ns + span->length_ns / 2;
        bool is_exit =
            span->start_ns >= AT(Thread, view->recording->threads, span->thread)->end_ns &&
            AT(Thread, view->recording->threads, span->thread)->ended;
        efforts[span->thread].running_s += is_exit ? 0 : span->length_ns / 1e9;
        if (!is_exit && is_loose_for(view->path, step_at(view->path->steps, middle), span->thread))
            efforts[span->thread].loose_s += span->length_ns / 1e9;
    }
}

static double sampled_share(const Effort *effort)
{
    return effort->running_s > 0 ? effort->sampled_s / effort->running_s : 0;
}

/* The spans say how long a thread ran on the path, and its samples there say in what. */
static void scale_work(const View *view, const Effort *efforts)
{
    CriticalPath *path = view->path;
    bool sees_all = view->profile->sampling.sees_kernel;
    FOR_EACH (PathWork, work, path->work) {
        const Effort *effort = &efforts[work->thread];
        double seconds = effort->on_path_s > 0
                             ? path->running_s[work->thread] * work->seconds / effort->on_path_s
                             : 0;
        path->stack_stake_s[work->stack] += seconds * sampled_share(effort);
        work->seconds = seconds * (sees_all ? 1 : MIN(sampled_share(effort), 1));
    }
    double unsampled_s = 0, stake_s = 0;
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        const Effort *effort = &efforts[i];
        double unseen = MAX(1 - sampled_share(effort), 0);
        unsampled_s += effort->running_s * unseen;
        double busy_s = path->running_s[i] + effort->loose_s * even_rate(view);
        path->busy_s += busy_s;
        stake_s += busy_s * unseen;
        double rest_s = path->running_s[i] * (effort->on_path_s == 0 ? 1 : sees_all ? 0 : unseen);
        if (rest_s > 0 && view->threads[i].shown)
            g_array_append_val(path->work, ((PathWork){i, 0, rest_s}));
    }
    path->unsampled_rate = unsampled_s > 0 ? MIN(stake_s / unsampled_s, 1) : even_rate(view);
}

void path_weigh(View *view)
{
    CriticalPath *path = view->path;
    unsigned threads = view->recording->threads->len;
    path->running_s = g_new0(double, threads);
    path->stack_stake_s = g_new0(double, view->profile->stacks->len);
    for (unsigned i = 0; i < threads; i++)
        view->threads[i].critical_s = 0;
    FOR_EACH (Step, step, path->steps) {
        double seconds =
            view->threads[step->thread].shown ? (step->end_ns - step->start_ns) / 1e9 : 0;
        view->threads[step->thread].critical_s += seconds;
        if (state_is_running(step->state) && !step->is_waking)
            path->running_s[step->thread] += seconds;
    }
    g_autofree Effort *efforts = g_new0(Effort, threads);
    add_samples(view, efforts);
    add_spans(view, efforts);
    scale_work(view, efforts);
}

/* By stack: the CPU time of those that pass. */
static double *passing_times(const View *view, StackFilter *passes, const void *data)
{
    double *seconds = g_new0(double, view->profile->stacks->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        if (view->stack_s[stack] > 0 && passes(view, stack, data))
            seconds[stack] = view->stack_s[stack];
    return seconds;
}

static double rate_of(const View *view, const double *passing_s, double *sampled_s)
{
    double stake_s = 0;
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        *sampled_s += passing_s[stack];
        stake_s += passing_s[stack] > 0 ? view->path->stack_stake_s[stack] : 0;
    }
    return *sampled_s > 0 ? stake_s / *sampled_s : view->path->unsampled_rate;
}

double view_stake_rate(const View *view, StackFilter *passes, const void *data)
{
    if (!view->path || !view->path->ranks_stakes)
        return even_rate(view);
    g_autofree double *passing_s = passing_times(view, passes, data);
    return rate_of(view, passing_s, &(double){0});
}

double path_most_saved(const View *view, const double *spared_s)
{
    unsigned threads = view->recording->threads->len;
    g_autofree double *spinning_s = g_new0(double, threads);
    FOR_EACH (Sample, sample, view->profile->samples)
        if (openmp_is_waiting(view->profile, sample->stack) && counts(view, sample))
            spinning_s[sample->thread] += view_sample_s(view, sample);
    double longest_s = 0, all_s = 0;
    for (unsigned i = 0; i < threads; i++) {
        double left_s = thread_running_s(&view->threads[i]) - spared_s[i] - spinning_s[i];
        if (view->path->demands[i] != DEMAND_AWAITED || left_s <= 0)
            continue;
        longest_s = MAX(longest_s, left_s);
        all_s += left_s;
    }
    return MAX(view->run_s - MAX(longest_s, all_s / MAX(view->recording->cpus->len, 1)), 0);
}

double view_cpu_stake(const View *view, StackFilter *passes, const void *data, double cpu_s)
{
    if (!view->path || !view->path->ranks_stakes)
        return cpu_s * even_rate(view);
    g_autofree double *passing_s = passing_times(view, passes, data);
    double sampled_s = 0, stake_s = cpu_s * rate_of(view, passing_s, &sampled_s);
    if (sampled_s == 0)
        return stake_s;
    g_autofree double *spared_s = g_new0(double, view->recording->threads->len);
    FOR_EACH (Sample, sample, view->profile->samples)
        if (counts(view, sample) && passing_s[sample->stack] > 0)
            spared_s[sample->thread] += view_sample_s(view, sample) * cpu_s / sampled_s;
    return MIN(stake_s, path_most_saved(view, spared_s));
}
