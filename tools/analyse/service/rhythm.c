#include "tools/analyse/service/rhythm.h"

#include "events/base/each.h"
#include "tools/analyse/service/rests.h"
#include "tools/analyse/view/moment.h"

#include <string.h>

enum { TURNS_BEFORE = 10, TURNS_AFTER = 3 };
static const double MOST_OF_STALL = 0.6, UNUSUAL_SHARE = 0.02, MOST_OF_LIFE = 0.5;

typedef struct {
    const View *view;
    Paths paths;
    Habits habits;
} Search;

/* Fills in the parts of the turn. `next` is the first span that may reach into it. */
static void measure(const View *view, const Life *life, Stall *turn, unsigned *next)
{
    double longest_s = 0;
    for (unsigned i = *next; i < life->spans->len; i++) {
        const Span *span = life->spans->pdata[i];
        uint64_t end_ns = span->start_ns + span->length_ns;
        if (span->start_ns >= turn->end_ns)
            break;
        if (end_ns <= turn->start_ns) {
            *next = i + 1;
            continue;
        }
        double seconds =
            (double)(MIN(end_ns, turn->end_ns) - MAX(span->start_ns, turn->start_ns)) / 1e9;
        *(state_is_running(span->state) ? &turn->cpu_s
          : span_is_wait(span)          ? &turn->wait_s
                                        : &turn->runqueue_s) += seconds;
        if (span_is_wait(span) && seconds > longest_s) {
            longest_s = seconds;
            turn->wait = span->wait;
        }
    }
    /* While records are lost, a thread stays in its last state. */
    if (view->loss)
        turn->wait_s = turn->runqueue_s = 0;
}

/* A thread also seems to run while a hypervisor has its CPU, but then it has no samples. */
static void doubt_running(const View *view, const Life *life, Stall *turn)
{
    static const double SLACK = 2;
    if (!view->profile->sampling.sees_kernel && !view->loss)
        return;
    double sampled_s = 0;
    unsigned end = samples_after(life->samples, turn->end_ns);
    for (unsigned i = samples_after(life->samples, turn->start_ns); i < end; i++)
        sampled_s += view_sample_s(view, life->samples->pdata[i]);
    turn->cpu_s = MIN(turn->cpu_s, SLACK * sampled_s);
}

static int compare_seconds(gconstpointer left, gconstpointer right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool is_stall(const Stall *turn)
{
    double own_s = turn->cpu_s + turn->wait_s, least_s = STALL_TIMES_USUAL * turn->usual_s;
    return own_s >= MAX(STALL_MS / 1e3, least_s) ||
           own_s + turn->runqueue_s >= MAX(QUEUED_STALL_MS / 1e3, least_s);
}

static GArray *long_turns(const View *view, const Life *life, const GArray *rests)
{
    GArray *stalls = ARRAY_OF(Stall);
    g_autoptr(GArray) lengths = ARRAY_OF(double);
    const Thread *thread = AT(Thread, view->recording->threads, life->thread);
    bool outlives = !thread->ended || thread->end_ns > view->options.to_ns;
    uint64_t rested_ns = 0;
    for (unsigned i = 0, next = 0; i < rests->len; i++) {
        bool is_last = i + 1 == rests->len;
        rested_ns = MAX(rested_ns, AT(Interval, rests, i)->end_ns);
        Stall turn = {life->thread, rested_ns,
                      is_last ? view->options.to_ns : AT(Interval, rests, i + 1)->start_ns,
                      .goes_on = is_last};
        measure(view, life, &turn, &next);
        g_array_append_val(lengths, (double){turn.cpu_s + turn.wait_s});
        /* What a program does before it serves, and after, holds no request up. */
        bool is_amid = i + 1 >= TURNS_BEFORE && (outlives || i + TURNS_AFTER < rests->len);
        if (is_amid && turn.end_ns > turn.start_ns && is_stall(&turn))
            g_array_append_val(stalls, turn);
    }
    g_array_sort(lengths, compare_seconds);
    double stalled_s = 0;
    unsigned kept = 0;
    FOR_EACH (Stall, stall, stalls) {
        stall->usual_s = *AT(double, lengths, (size_t)(lengths->len - 1) * 19 / 20);
        doubt_running(view, life, stall);
        if (!is_stall(stall))
            continue;
        stalled_s += stall->goes_on ? 0 : (double)(stall->end_ns - stall->start_ns) / 1e9;
        *AT(Stall, stalls, kept++) = *stall;
    }
    bool is_its_work = stalled_s > MOST_OF_LIFE * view->threads[life->thread].life_s;
    return g_array_set_size(stalls, is_its_work ? 0 : kept);
}

/* Seconds by path, each with those of its callees. */
typedef struct {
    GHashTable *seconds;
    double total_s;
} Weights;

static double weight_at(const Search *search, const Weights *weights, unsigned stack)
{
    const double *seconds =
        g_hash_table_lookup(weights->seconds, GUINT_TO_POINTER(search->paths.of_stack[stack]));
    return seconds ? *seconds : 0;
}

static void weigh(const Search *search, Weights *weights, unsigned stack, double seconds)
{
    weights->total_s += stack ? seconds : 0;
    for (; stack; stack = view_caller(search->view, stack)) {
        gpointer path = GUINT_TO_POINTER(search->paths.of_stack[stack]);
        double *sum = g_hash_table_lookup(weights->seconds, path);
        if (!sum)
            g_hash_table_insert(weights->seconds, path, sum = g_new0(double, 1));
        *sum += seconds;
    }
}

static Weights weights_new(void)
{
    return (Weights){g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
}

/* What the thread's turns are made of, if they are no stalls. */
static Weights usual_weights(const Search *search, const Life *life, const GArray *stalls)
{
    enum { ENOUGH = 20000 };
    Weights usual = weights_new();
    const Stall *stall = AT(Stall, stalls, 0), *end = stall + stalls->len;
    unsigned step = 1 + life->samples->len / ENOUGH;
    for (unsigned i = 0; i < life->samples->len; i += step) {
        const Sample *sample = life->samples->pdata[i];
        while (stall < end && stall->end_ns < sample->time_ns)
            stall++;
        if (stall == end || sample->time_ns < stall->start_ns)
            weigh(search, &usual, sample->stack, view_sample_s(search->view, sample));
    }
    return usual;
}

static bool has_name(const View *view, unsigned stack)
{
    const char *name = view_function(view, view_location(view, stack))->name;
    return *name != '[' && !strstr(name, "+0x");
}

/* Of the program's own calls that hold most of the stall, the outermost that is rare otherwise. */
static void name_cause(const Search *search, const Weights *inside, const Weights *usual,
                       Stall *stall)
{
    const View *view = search->view;
    unsigned own = stack_up_to(view, stall->stack, view_site(view, stall->stack).user);
    for (unsigned frame = own; frame; frame = view_caller(view, frame)) {
        if (weight_at(search, inside, frame) < MOST_OF_STALL * inside->total_s ||
            !has_name(view, frame))
            continue;
        /* Too few samples make everything rare. A wait is best known by its own line. */
        bool is_rare = stall->cpu_s >= stall->wait_s &&
                       weight_at(search, usual, frame) <= UNUSUAL_SHARE * usual->total_s;
        if (stall->cause && (!is_rare || rests_lie_under(&search->habits, frame)))
            break;
        stall->cause = frame;
    }
}

/* The stack whose frames have most time, so one that leads through the busiest calls. */
static void explain(const Search *search, const Life *life, const Weights *usual, Stall *stall)
{
    const View *view = search->view;
    Weights inside = weights_new();
    if (stall->wait_s > stall->cpu_s) {
        stall->stack = AT(Wait, view->profile->waits, stall->wait)->stack;
        weigh(search, &inside, stall->stack, 1);
    }
    unsigned first = samples_after(life->samples, stall->start_ns);
    unsigned end =
        stall->wait_s > stall->cpu_s ? first : samples_after(life->samples, stall->end_ns);
    for (unsigned i = first; i < end; i++) {
        const Sample *sample = life->samples->pdata[i];
        weigh(search, &inside, sample->stack, view_sample_s(view, sample));
    }
    double best = 0;
    for (unsigned i = first; i < end; i++) {
        unsigned stack = ((const Sample *)life->samples->pdata[i])->stack;
        double score = 0;
        for (unsigned frame = stack; frame; frame = view_caller(view, frame)) {
            double share = weight_at(search, &inside, frame) / inside.total_s;
            score += share >= MOST_OF_STALL ? 1 : share * share * share;
        }
        stall->stack = score > best ? stack : stall->stack;
        best = MAX(best, score);
    }
    if (stall->runqueue_s < stall->cpu_s + stall->wait_s ||
        stall->cpu_s + stall->wait_s >= STALL_MS / 1e3)
        name_cause(search, &inside, usual, stall);
    g_hash_table_unref(inside.seconds);
}

/* A saturated thread may find each request waiting, and so do its usual work without a rest. */
static bool is_backlog(const Search *search, const Weights *usual, const Stall *stall)
{
    static const double SATURATED = 0.8;
    const ThreadTimes *times = &search->view->threads[stall->thread];
    const double *state_s = times->state_s;
    return stall->cause && stall->cpu_s > stall->wait_s &&
           state_s[STATE_USR] + state_s[STATE_SYS] + state_s[STATE_LAT] >=
               SATURATED * times->life_s &&
           weight_at(search, usual, stall->cause) > MOST_OF_STALL * usual->total_s;
}

static void search_thread(Search *search, const Life *life, GArray *all, bool *serves)
{
    g_autoptr(GArray) rests = rests_of(&search->habits, life);
    if (rests->len < LEAST_TURNS)
        return;
    if (serves) {
        serves[life->thread] = true;
        return;
    }
    g_autoptr(GArray) stalls = long_turns(search->view, life, rests);
    if (!stalls->len)
        return;
    Weights usual = usual_weights(search, life, stalls);
    FOR_EACH (Stall, stall, stalls) {
        explain(search, life, &usual, stall);
        if (!is_backlog(search, &usual, stall))
            g_array_append_val(all, *stall);
    }
    g_hash_table_unref(usual.seconds);
}

static void free_spans(gpointer spans)
{
    if (spans)
        g_ptr_array_unref(spans);
}

static GArray *search_all(const View *view, bool *serves)
{
    static const double LEAST_LIFE_S = 0.3;
    GArray *stalls = ARRAY_OF(Stall);
    g_autoptr(GPtrArray) spans = g_ptr_array_new_with_free_func(free_spans);
    g_ptr_array_set_size(spans, (int)view->recording->threads->len);
    bool any = false;
    FOR_EACH (Span, span, view->spans) {
        if (view->threads[span->thread].life_s < LEAST_LIFE_S)
            continue;
        spans->pdata[span->thread] = spans->pdata[span->thread] ?: g_ptr_array_new();
        g_ptr_array_add(spans->pdata[span->thread], span);
        any = true;
    }
    if (!any)
        return stalls;
    g_autoptr(GPtrArray) samples = samples_by_thread(view);
    Search search = {view, paths_new(view), {0}};
    search.habits = habits_new(&search.paths);
    for (unsigned i = 0; i < spans->len; i++)
        if (spans->pdata[i])
            search_thread(&search, &(Life){i, spans->pdata[i], samples->pdata[i]}, stalls, serves);
    habits_clear(&search.habits);
    paths_clear(&search.paths);
    return stalls;
}

GArray *stalls_find(const View *view)
{
    return search_all(view, NULL);
}

bool *serving_threads(const View *view)
{
    bool *serves = g_new0(bool, view->recording->threads->len + 1);
    g_array_unref(search_all(view, serves));
    return serves;
}
