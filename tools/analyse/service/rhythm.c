#include "tools/analyse/service/rhythm.h"

#include "events/base/each.h"
#include "tools/analyse/view/moment.h"
#include "tools/analyse/view/storms.h"

#include <string.h>

enum { TURNS_BEFORE = 10, TURNS_AFTER = 3 };
static const double MOST_OF_STALL = 0.6, UNUSUAL_SHARE = 0.02, MOST_OF_LIFE = 0.5;

typedef struct {
    const View *view;
    const Paths *paths;
    const Habits *habits;
} Search;

/* Fills in the parts of the turn. `next` is the first span that may reach into it. */
static void measure(const Life *life, Stall *turn, unsigned *next)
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
}

/* The turn without what is in doubt. While records are lost, a thread stays in its last state. It
 * also seems to run while a hypervisor has its CPU, but then it has no samples. A storm has too few
 * of those, and its times are the kernel's. */
static Stall sure_part(const View *view, const Life *life, Stall turn)
{
    static const double SLACK = 2;
    if (view->loss)
        turn.wait_s = turn.runqueue_s = 0;
    else if (!view->profile->sampling.sees_kernel || view_is_in_storm(view, turn.start_ns))
        return turn;
    double sampled_s = 1.0 / view->profile->sampling.frequency / SLACK;
    unsigned end = samples_after(life->samples, turn.end_ns);
    for (unsigned i = samples_after(life->samples, turn.start_ns); i < end; i++)
        sampled_s += view_sample_s(view, life->samples->pdata[i]);
    turn.cpu_s = MIN(turn.cpu_s, SLACK * sampled_s);
    return turn;
}

/* Turns of one length, without their waits for a CPU. */
typedef struct {
    double seconds, turns;
} Length;

static int compare_lengths(gconstpointer left, gconstpointer right)
{
    const Length *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static double usual_length(GArray *lengths)
{
    double left = 0;
    g_array_sort(lengths, compare_lengths);
    FOR_EACH (Length, length, lengths)
        left += length->turns * 19 / 20;
    FOR_EACH (Length, length, lengths)
        if ((left -= length->turns) < 1)
            return length->seconds;
    return 0;
}

/* On a busy machine a long turn is preempted, and its clients wait for that too. */
static bool is_stall(const Stall *turn)
{
    double own_s = turn->cpu_s + turn->wait_s, all_s = own_s + turn->runqueue_s;
    double least_s = STALL_TIMES_USUAL * turn->usual_s;
    return (own_s >= MAX(OWN_STALL_MS / 1e3, least_s) && all_s >= STALL_MS / 1e3) ||
           all_s >= MAX(QUEUED_STALL_MS / 1e3, least_s);
}

static GArray *long_turns(const View *view, const Life *life, const GArray *rests)
{
    GArray *stalls = ARRAY_OF(Stall);
    g_autoptr(GArray) lengths = ARRAY_OF(Length);
    const Thread *thread = AT(Thread, view->recording->threads, life->thread);
    bool outlives = !thread->ended || thread->end_ns > view->options.to_ns;
    const Rest *before = AT(Rest, rests, 0);
    for (unsigned i = 0, next = 0; i < rests->len; i++) {
        const Rest *rest = AT(Rest, rests, i), *after = i + 1 < rests->len ? rest + 1 : NULL;
        before = rest->end_ns > before->end_ns ? rest : before;
        g_array_append_val(lengths, ((Length){rest->turn_s, rest->turns}));
        Stall turn = {life->thread, before->end_ns, after ? after->start_ns : view->options.to_ns,
                      .goes_on = !after};
        if (turn.end_ns <= turn.start_ns)
            continue;
        measure(life, &turn, &next);
        g_array_append_val(lengths, ((Length){turn.cpu_s + turn.wait_s, 1}));
        /* What a program does before it serves, and after, holds no request up. */
        bool is_amid = i + 1 >= TURNS_BEFORE && (outlives || i + TURNS_AFTER < rests->len);
        if (!is_amid || !is_stall(&turn))
            continue;
        turn.is_rough = before->is_sampled || (after && after->is_sampled) ||
                        view_is_in_storm(view, turn.start_ns) ||
                        view_is_in_storm(view, turn.end_ns);
        g_array_append_val(stalls, turn);
    }
    double usual_s = stalls->len ? usual_length(lengths) : 0, stalled_s = 0;
    unsigned kept = 0;
    FOR_EACH (Stall, stall, stalls) {
        stall->usual_s = usual_s;
        Stall sure = sure_part(view, life, *stall);
        if (!is_stall(&sure))
            continue;
        stalled_s += stall->goes_on ? 0 : (double)(stall->end_ns - stall->start_ns) / 1e9;
        *AT(Stall, stalls, kept++) = view->loss ? sure : *stall;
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
        g_hash_table_lookup(weights->seconds, GUINT_TO_POINTER(search->paths->of_stack[stack]));
    return seconds ? *seconds : 0;
}

static void weigh(const Search *search, Weights *weights, unsigned stack, double seconds)
{
    weights->total_s += stack ? seconds : 0;
    for (; stack; stack = view_caller(search->view, stack)) {
        gpointer path = GUINT_TO_POINTER(search->paths->of_stack[stack]);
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
        if (stall->cause && (!is_rare || rests_lie_under(search->habits, frame)))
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
    if (!stall_is_queueing(stall))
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

bool stall_is_queueing(const Stall *stall)
{
    return stall->cpu_s + stall->wait_s <
           MAX(OWN_STALL_MS / 1e3, STALL_TIMES_USUAL * stall->usual_s);
}

static void search_thread(const Search *search, const Server *server, GArray *all)
{
    g_autoptr(GArray) stalls = long_turns(search->view, &server->life, server->routine.rests);
    if (!stalls->len)
        return;
    Weights usual = usual_weights(search, &server->life, stalls);
    FOR_EACH (Stall, stall, stalls) {
        explain(search, &server->life, &usual, stall);
        if (!is_backlog(search, &usual, stall))
            g_array_append_val(all, *stall);
    }
    g_hash_table_unref(usual.seconds);
}

GArray *stalls_find(const View *view)
{
    GArray *stalls = ARRAY_OF(Stall);
    g_autoptr(Servers) servers = servers_find(view);
    FOR_EACH (Server, server, servers->list)
        search_thread(&(Search){view, &servers->paths, &servers->habits}, server, stalls);
    return stalls;
}
