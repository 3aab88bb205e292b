/* Divides the view's CPU time among its samples, and the gaps that no sample stands for. */
#include "tools/analyse/view/view.h"

#include "events/base/each.h"
#include "tools/analyse/view/scripts.h"
#include "tools/analyse/view/storms.h"

#include <math.h>

static bool is_on_clock(const View *view)
{
    return !g_str_equal(view->profile->sampling.event, "cycles");
}

static double clock_period_ns(const View *view, const Sample *sample)
{
    return sample->period ? (double)sample->period : 1e9 / view->profile->sampling.frequency;
}

static double weight_of(const View *view, const Sample *sample)
{
    return sample->period      ? (double)sample->period
           : is_on_clock(view) ? clock_period_ns(view, sample)
                               : 1;
}

double view_sample_s(const View *view, const Sample *sample)
{
    return weight_of(view, sample) * view->seconds_per_weight;
}

double view_sample_hz(const View *view)
{
    double frequency = view->profile->sampling.frequency;
    bool is_sparse = view->profile->storms->len || view->profile->sampling.thinned;
    return is_sparse && view->sampled_s > 0
               ? MIN(((double)view->samples - view->wasted_samples) / view->sampled_s, frequency)
               : frequency;
}

double margin_pct(double samples)
{
    return samples >= 1 ? MIN(98 / sqrt(samples), 100) : 100;
}

/* With -p, all threads have one period, so they are also sampled at the same points of their lives.
 */
static double bias_pct(const View *view)
{
    double brief_pct = view->brief_s > 0 ? percent(view->brief_s, view->cpu_s) : 0;
    return view->recording->target_kind == TARGET_PIDS ? 2 * brief_pct : brief_pct;
}

double view_cpu_margin_pct(const View *view)
{
    return MIN(margin_pct((double)view->samples - view->wasted_samples) + bias_pct(view) +
                   view_dropped_pct(view),
               100);
}

/* The start of a few threads, or of those that live on, is no more than a sign of a short run. */
bool view_is_blind(const View *view)
{
    enum { LEAST_PERIODS = 5 };
    double of_ended_s = view->brief_s;
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        of_ended_s -= AT(Thread, view->recording->threads, i)->ended ? 0 : view->threads[i].blind_s;
    return view_cpu_margin_pct(view) > VALID_CPU_MARGIN_PCT && bias_pct(view) > BLIND_PCT &&
           of_ended_s * view->profile->sampling.frequency >= LEAST_PERIODS;
}

static void add_samples(View *view)
{
    const Profile *profile = view->profile;
    g_autofree bool *incomplete = g_new0(bool, profile->stacks->len);
    for (unsigned stack = 1; stack < profile->stacks->len; stack++)
        incomplete[stack] = incomplete[view_caller(view, stack)] ||
                            AT(Stack, profile->stacks, stack)->location == LOCATION_INCOMPLETE;
    unsigned clock = is_on_clock(view) ? STREAM_CPU : STREAM_USER_CLOCK;
    FOR_EACH (Sample, sample, profile->samples) {
        ThreadTimes *times = &view->threads[sample->thread];
        if (!view_shows(view, sample->thread, sample->time_ns))
            continue;
        if (sample->stream == clock)
            times->ticked_s += clock_period_ns(view, sample) / 1e9;
        if (sample->stream != STREAM_CPU || !sample->stack)
            continue;
        *(sample->in_kernel ? &times->kernel_weight : &times->user_weight) +=
            weight_of(view, sample);
        view->stack_s[sample->stack] += weight_of(view, sample);
        view->samples++;
        view->complete_samples += !incomplete[sample->stack];
    }
}

/* Between the records of its switches. */
static double recorded_s(const ThreadTimes *times)
{
    return times->state_s[STATE_USR] + times->state_s[STATE_TRP];
}

/* Of time that samples could see. NaN without any. */
static double user_share(const View *view, const ThreadTimes *times)
{
    if (view->profile->sampling.sees_kernel)
        return times->user_weight / (times->user_weight + times->kernel_weight);
    double visible_s = recorded_s(times) - times->blind_s;
    return visible_s > 0 ? MIN(times->ticked_s / visible_s, 1) : NAN;
}

static void add_thread(ThreadTimes *sum, const ThreadTimes *times)
{
    sum->state_s[STATE_USR] += times->state_s[STATE_USR];
    sum->state_s[STATE_TRP] += times->state_s[STATE_TRP];
    sum->blind_s += times->blind_s;
    sum->ticked_s += times->ticked_s;
    sum->user_weight += times->user_weight;
    sum->kernel_weight += times->kernel_weight;
}

static bool is_brief(const View *view, const ThreadTimes *times)
{
    enum { LEAST_PERIODS = 8 };
    return recorded_s(times) * view->profile->sampling.frequency < LEAST_PERIODS;
}

/* The spans say how long a thread ran, and its samples how much of that was user code. Brief
 * threads have too few, so they share theirs. Returns the user time of all. */
static double split_running(View *view, const ThreadTimes *all)
{
    ThreadTimes brief = {0}, *end = view->threads + view->recording->threads->len;
    for (const ThreadTimes *times = view->threads; times < end; times++)
        if (is_brief(view, times))
            add_thread(&brief, times);
    double user_s = 0;
    for (ThreadTimes *times = view->threads; times < end; times++) {
        double share = user_share(view, is_brief(view, times) ? &brief : times);
        share = isnan(share) ? user_share(view, all) : share;
        double *state_s = times->state_s;
        double own_s =
            isnan(share) ? state_s[STATE_USR] : MIN(share * recorded_s(times), state_s[STATE_USR]);
        state_s[STATE_SYS] = state_s[STATE_USR] - own_s + times->switch_s + times->exit_s;
        state_s[STATE_USR] = own_s;
        user_s += own_s;
    }
    return user_s;
}

/* What is far below the margin needs no row. */
static bool needs_row(const View *view, double seconds)
{
    return view->samples && percent(seconds, view->cpu_s) > margin_pct((double)view->samples) / 10;
}

static void add_gaps(View *view)
{
    bool inside = needs_row(view, view->switch_s + view->exit_s);
    const Gap gaps[] = {view->samples
                            ? (Gap){"[kernel, not sampled]", "[kernel]", view->unsampled_s, true}
                            : (Gap){"[not sampled]", NULL, view->unsampled_s, false},
                        {"[too brief to sample]", NULL, view->brief_s, false},
                        {"[inside switches]", "[kernel]", inside ? view->switch_s : 0, true},
                        {"[inside exits]", "[kernel]", inside ? view->exit_s : 0, true},
                        {UNFOLLOWED_NAME, NULL, view->unfollowed_s, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        if (gaps[i].seconds > 0)
            g_array_append_val(view->gaps, gaps[i]);
}

void view_add_shares(View *view)
{
    const Sampling *sampling = &view->profile->sampling;
    add_samples(view);
    ThreadTimes all = {0};
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        add_thread(&all, &view->threads[i]);
    double recorded = recorded_s(&all), user_s = split_running(view, &all);
    double weight = all.user_weight + all.kernel_weight;
    if (needs_row(view, all.blind_s))
        view->brief_s = MIN(all.blind_s, recorded);
    double inside_s = view->switch_s + view->exit_s, visible_s = recorded - view->brief_s;
    double rest_s = visible_s + (needs_row(view, inside_s) ? 0 : inside_s);
    if (view->samples)
        view->sampled_s =
            sampling->sees_kernel || recorded == 0 ? rest_s : visible_s * user_s / recorded;
    view->unsampled_s = rest_s - view->sampled_s;
    if (view->loss == LOSS_GRAVE)
        view->cpu_s = view->sampled_s = (double)view->samples / sampling->frequency;
    view->seconds_per_weight = weight > 0 ? view->sampled_s / weight : 0;
    for (unsigned stack = 0; stack < view->profile->stacks->len; stack++)
        view->stack_s[stack] *= view->seconds_per_weight;
    view->wasted_samples = (double)view->samples - view_sample_worth(view);
    add_gaps(view);
}
