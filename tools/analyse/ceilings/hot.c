#include "tools/analyse/ceilings/hot.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"

#include <math.h>

unsigned called_function(const View *view, unsigned stack)
{
    while (view_location(view, stack)->inlined && view_caller(view, stack))
        stack = view_caller(view, stack);
    return view_location(view, stack)->function;
}

static bool is_of_user_time(const Sample *sample)
{
    return sample->stream == STREAM_CPU && sample->stack && !sample->in_kernel;
}

double *called_seconds(const View *view)
{
    double *seconds = g_new0(double, view->profile->functions->len);
    FOR_EACH (Sample, sample, view->profile->samples)
        if (is_of_user_time(sample))
            seconds[called_function(view, sample->stack)] += view_sample_s(view, sample);
    return seconds;
}

/* A stretch of the run, long enough for each thread in it to have some samples. */
typedef struct {
    double all_s, own_s;
    unsigned threads; /* with a sample of the function */
} Moment;

/* Threads that were in it within one moment, but no more than had a CPU then. */
static double threads_in(const View *view, unsigned function)
{
    enum { PERIODS = 10 };
    uint64_t length_ns = MAX(PERIODS * 1000000000ULL / view->profile->sampling.frequency, 1);
    g_autoptr(GHashTable) moments = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) seen = pair_table_new(NULL);
    FOR_EACH (Sample, sample, view->profile->samples) {
        if (sample->stream != STREAM_CPU)
            continue;
        unsigned index = (unsigned)(sample->time_ns / length_ns);
        Moment *moment = g_hash_table_lookup(moments, GUINT_TO_POINTER(index));
        if (!moment)
            g_hash_table_insert(moments, GUINT_TO_POINTER(index), moment = g_new0(Moment, 1));
        moment->all_s += view_sample_s(view, sample);
        if (!is_of_user_time(sample) || called_function(view, sample->stack) != function)
            continue;
        moment->own_s += view_sample_s(view, sample);
        moment->threads += g_hash_table_add(seen, pair_key(index, sample->thread));
    }
    double cpu_s = 0, wall_s = 0;
    g_autoptr(GList) all = g_hash_table_get_values(moments);
    for (const GList *each = all; each; each = each->next) {
        const Moment *moment = each->data;
        cpu_s += moment->own_s;
        wall_s +=
            moment->own_s / fmax(fmin(moment->threads, moment->all_s * 1e9 / (double)length_ns), 1);
    }
    return cpu_s / wall_s;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
    double a = ((const HotFunction *)left)->cpu_s, b = ((const HotFunction *)right)->cpu_s;
    return (a < b) - (a > b);
}

GArray *hot_functions(const View *view, const double *seconds)
{
    GArray *hot = ARRAY_OF(HotFunction);
    for (unsigned i = 0; i < view->profile->functions->len; i++)
        if (percent(seconds[i], view->cpu_s) >= HOT_LEAST_PCT &&
            seconds[i] * view_sample_hz(view) >= HOT_LEAST_SAMPLES)
            g_array_append_val(hot, ((HotFunction){i, seconds[i], threads_in(view, i)}));
    g_array_sort(hot, compare_times);
    return hot;
}
