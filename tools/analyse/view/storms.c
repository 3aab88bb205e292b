#include "tools/analyse/view/storms.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/model/fold.h"

#include <math.h>

static const double Z_95 = 1.96;

StormTimes view_storms(const View *view)
{
    StormTimes times = {0};
    double windows = 0;
    FOR_EACH (Storm, storm, view->profile->storms) {
        uint64_t from = MAX(storm->start_ns, view->options.from_ns);
        uint64_t to = MIN(storm->start_ns + storm->length_ns, view->options.to_ns);
        if (to <= from)
            continue;
        double part = (double)(to - from) / (double)storm->length_ns;
        times.storm_s += (double)(to - from) / 1e9;
        times.traced_s += part * (double)MIN(storm->traced_ns, storm->length_ns) / 1e9;
        times.look_s += (double)(to - from) / 1e9 * (double)storm->look_ns / 1e9;
        windows += part * storm->windows;
    }
    times.look_s = times.storm_s > 0 ? times.look_s / times.storm_s : 0;
    times.window_s = windows > 0 ? times.traced_s / windows : 0;
    return times;
}

/* Storms are in order of time. */
bool view_is_in_storm(const View *view, uint64_t time_ns)
{
    const GArray *storms = view->profile->storms;
    unsigned low = 0, high = storms->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (AT(Storm, storms, middle)->start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low &&
           time_ns - AT(Storm, storms, low - 1)->start_ns <= AT(Storm, storms, low - 1)->length_ns;
}

/* Kish's effective size. The samples of one window may all be of the same thing. */
double view_sample_worth(const View *view)
{
    const Profile *profile = view->profile;
    if (!profile->storms->len && !profile->sampling.thinned)
        return (double)view->samples;
    double sum = 0, squares[2] = {0}, in_windows = 0;
    FOR_EACH (Sample, sample, profile->samples) {
        if (sample->stream != STREAM_CPU || !sample->stack ||
            !view_shows(view, sample->thread, sample->time_ns))
            continue;
        double weight = view_sample_s(view, sample);
        sum += weight;
        bool in_window = view_is_in_storm(view, sample->time_ns);
        squares[in_window] += weight * weight;
        in_windows += in_window;
    }
    StormTimes storms = view_storms(view);
    double others = storms.traced_s > 0 ? in_windows * storms.window_s / storms.traced_s : 0;
    double cluster = MAX(MIN(storms.window_s * profile->sampling.frequency, others + 1), 1);
    return sum > 0 ? sum * sum / (squares[false] + cluster * squares[true]) : (double)view->samples;
}

/* A thread's merged spans. */
typedef struct {
    double life_s, blocked_s; /* in storms */
    double most_s;            /* of that, in one group of waits */
    double wait_s, woken_s;   /* as in a Share, of all groups */
} Blur;

/* A thread's waits of one group. */
typedef struct {
    unsigned thread, key;
    double wait_s, merged_s, polled_s;
    double woken_s; /* the waits for a CPU after them, where no record says when those began */
} Share;

static GHashTable *find_shares(const View *view, const int *key_of, Blur *blurs)
{
    GHashTable *shares = pair_table_new(g_free);
    g_autofree Share **woken_from = g_new0(Share *, view->recording->threads->len);
    FOR_EACH (Span, span, view->spans) {
        double seconds = (double)span->length_ns / 1e9;
        double polled_s =
            span->merged && view_is_in_storm(view, span->start_ns + span->length_ns / 2) ? seconds
                                                                                         : 0;
        Blur *blur = &blurs[span->thread];
        blur->life_s += polled_s;
        Share **last = &woken_from[span->thread];
        if (span->state == STATE_LAT && *last) {
            (*last)->woken_s += seconds - polled_s;
            blur->woken_s += seconds - polled_s;
        }
        *last = span->merged ? *last : NULL;
        if (!span_is_wait(span))
            continue;
        unsigned key = key_of ? (unsigned)key_of[span->wait] : span->wait;
        Share *share = g_hash_table_lookup(shares, pair_key(span->thread, key));
        if (!share) {
            share = g_memdup2(&(Share){.thread = span->thread, .key = key}, sizeof *share);
            g_hash_table_insert(shares, pair_key(span->thread, key), share);
        }
        *last = span->waker.basis == WAKER_TRACED ? NULL : share;
        blur->wait_s += seconds;
        share->wait_s += seconds;
        share->merged_s += span->merged ? seconds : 0;
        share->polled_s += polled_s;
        blur->blocked_s += polled_s;
        blur->most_s = MAX(blur->most_s, share->polled_s);
    }
    return shares;
}

/* The variance of a part of a thread's blocked time, for looks a second apart. The whole is exact,
 * so a part that is nearly all or nothing of it is nearly exact too; but a brief wait gets what the
 * others leave over, and with it some of their error. */
static double variance_of(const Blur *blur, double part_s)
{
    enum { SMALL_PART_FACTOR = 6 };
    return MIN(MIN(blur->life_s / 4, blur->blocked_s),
               SMALL_PART_FACTOR * MAX(MIN(part_s, blur->blocked_s - part_s), 0));
}

/* The kernel tells only the sum of a thread's waits for a CPU. What one group was given of that may
 * have been the others', or the other way round. */
static double misplaced_s(const Blur *blur, const Share *share)
{
    return MAX(MIN(share->woken_s, blur->wait_s - share->wait_s),
               MIN(blur->woken_s - share->woken_s, share->wait_s));
}

/* What no look found may still have had the time of three. */
static double margin_of(double variance, double look_s)
{
    return Z_95 * sqrt(variance * look_s) + 3 * look_s;
}

WaitMargin *view_wait_margins(const View *view, unsigned keys, const int *key_of,
                              const double *covered_s)
{
    typedef struct {
        double variance, wait_s, merged_s, most_s, misplaced_s;
        unsigned threads;
        bool is_polled;
    } Group;
    g_autofree Blur *blurs = g_new0(Blur, view->recording->threads->len);
    g_autofree Group *groups = g_new0(Group, keys);
    g_autoptr(GHashTable) shares = find_shares(view, key_of, blurs);
    GHashTableIter all;
    g_hash_table_iter_init(&all, shares);
    for (const Share *share; g_hash_table_iter_next(&all, NULL, (gpointer *)&share);) {
        if (share->key >= keys)
            continue;
        Group *group = &groups[share->key];
        group->variance += variance_of(&blurs[share->thread], share->polled_s);
        group->misplaced_s += misplaced_s(&blurs[share->thread], share);
        group->is_polled |= blurs[share->thread].life_s > 0;
        group->wait_s += share->wait_s;
        group->merged_s += share->merged_s;
        group->most_s = MAX(group->most_s, share->wait_s);
        group->threads++;
    }
    double look_s = view_storms(view).look_s;
    double least_s =
        margin_pct(view->run_s * view->profile->sampling.frequency) / 100 * view->run_s;
    WaitMargin *margins = g_new0(WaitMargin, keys);
    for (unsigned key = 0; key < keys; key++) {
        const Group *group = &groups[key];
        double polled_s = group->is_polled ? margin_of(group->variance, look_s) : 0;
        double sampled_s = MAX(polled_s + group->misplaced_s, least_s);
        /* Sums do not tell how far the waits of several threads overlap. */
        double apart_s =
            MAX(MIN(group->wait_s, view->run_s) - covered_s[key], covered_s[key] - group->most_s);
        double unknown_s = group->threads > 1 ? CLAMP(apart_s, 0, group->merged_s) : 0;
        /* An error in a thread's waits is one in the pending time only where no other thread waits.
         */
        double alone = group->wait_s > 0 ? MIN(covered_s[key] / group->wait_s, 1) : 1;
        margins[key] =
            (WaitMargin){sampled_s, MIN(MAX(alone * sampled_s, least_s) + unknown_s, view->run_s)};
    }
    return margins;
}

double view_storm_margin_pct(const View *view)
{
    StormTimes storms = view_storms(view);
    if (storms.storm_s == 0)
        return 0;
    g_autofree Blur *blurs = g_new0(Blur, view->recording->threads->len);
    g_hash_table_unref(find_shares(view, NULL, blurs));
    double variance = 0, life_s = 0;
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        variance += variance_of(&blurs[i], MAX(blurs[i].most_s, blurs[i].blocked_s / 2));
        life_s += blurs[i].life_s;
    }
    return percent(margin_of(variance, storms.look_s), MAX(life_s, view->run_s));
}

uint64_t view_window_ns(const View *view)
{
    enum { USUAL_NS = 2 * FOLD_WINDOW_NS };
    uint64_t widest_ns = 0;
    const GArray *spans = view->profile->spans;
    const Span *span = (const Span *)(const void *)spans->data, *end = span + spans->len;
    /* By time, so that a few wide windows do not blur a whole run. */
    double weighted = 0, merged = 0;
    for (unsigned size; span < end; span += size) {
        size = span_window_size(span, end);
        uint64_t width_ns = span[size - 1].start_ns + span[size - 1].length_ns - span->start_ns;
        if (!span->merged || !view->threads[span->thread].shown ||
            span->start_ns > view->options.to_ns ||
            span->start_ns + width_ns < view->options.from_ns)
            continue;
        for (unsigned i = 0; i < size; i++) {
            double busy = span_is_wait(&span[i]) ? 0 : (double)span[i].length_ns;
            weighted += busy * (double)width_ns;
            merged += busy;
        }
    }
    if (merged > view->cpu_s * 1e9 / 20)
        widest_ns = (uint64_t)(weighted / merged);
    return widest_ns > USUAL_NS ? widest_ns : 0;
}
