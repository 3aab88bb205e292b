#include "tools/run/sample/pace.h"

#include "events/base/each.h"

#include <math.h>

/* In steady periods of CPU time. */
enum {
    BRIEF_PERIODS = 16, /* a life on one CPU, of which the steady stream misses 3% */
    SETTLED_PERIODS =
        8, /* on a CPU without a break; the steady stream then serves, with its deeper stacks */
    MEMORY_PERIODS = 200, /* how long a brief life is remembered */
    CALM_PERIODS = 60,    /* without a brief life, after which all are forgotten */
};
enum { LIVES_TO_START = 8, LIVES_TO_GO_ON = 3, BIRTHS_TO_SCATTER = 16, CROWD_PER_CPU = 64 };
enum { MOST_SPEED_UP = 24 }; /* a low rate was chosen for its low cost */
static const double FAST_PER_LIFE = 0.06, SCATTER = 0.3;

/* A thread's time on one CPU. */
typedef struct {
    int cpu;
    uint64_t ran_ns, period_ns;
} Visit;

typedef struct {
    GArray *visits; /* NULL unless it lives, and has been seen */
    int cpu;
    bool running;
    uint64_t since, accounted, ran_ns;
    uint64_t fast_ns; /* the level at its birth */
    uint64_t sampled_at;
} Life;

struct Pace {
    PaceOptions options;
    GArray *threads, *lives;
    GRand *chance;
    unsigned living, births, births_tuned;
    double brief_lives, cpu_ns, unfaded_ns; /* the first two fade as CPU time passes */
    uint64_t calm_ns;
    uint64_t fast_ns, first_fast_ns, fast_from, fast_until;
    bool fast, overflowed;
    double stratum_ns, pick_ns; /* of the fast samples in each period, the one at pick_ns is kept */
    double cycles_per_ns;
    uint64_t passed_on_ns; /* blind time that samples stand for after all, and no thread has yet */
};

static void clear_life(gpointer life)
{
    g_clear_pointer(&((Life *)life)->visits, g_array_unref);
}

Pace *pace_new(const PaceOptions *options, GArray *threads, GRand *chance)
{
    Pace pace = {
        .options = *options, .threads = threads, .lives = ARRAY_OF(Life), .chance = chance};
    g_array_set_clear_func(pace.lives, clear_life);
    pace.pick_ns = g_rand_double(chance) * (double)options->period_ns;
    return g_memdup2(&pace, sizeof pace);
}

void pace_free(Pace *pace)
{
    g_array_unref(pace->lives);
    g_rand_free(pace->chance);
    g_free(pace);
}

/* Between `least` and `most` of itself away, to either side that the kernel keeps up. */
static uint64_t near(Pace *pace, uint64_t period_ns, double least, double most)
{
    double away = g_rand_double_range(pace->chance, least, most) * (double)period_ns;
    bool shorter = g_rand_boolean(pace->chance) &&
                   (1 - most) * (double)period_ns >= (double)pace->options.shortest_ns;
    return (uint64_t)((double)period_ns + (shorter ? -away : away));
}

/* A steady loop is in step with every multiple of its length, and a thread keeps its period for
 * good. Only a wide range makes that rare enough for the margins, whatever the loop's length. A
 * period in cycles wanders by itself. */
PaceOrder pace_first_order(Pace *pace)
{
    const PaceOptions *options = &pace->options;
    uint64_t fastest_ns =
        MAX(options->fastest_ns, (uint64_t)((double)options->shortest_ns / (1 - SCATTER)));
    fastest_ns = MAX(fastest_ns, options->period_ns / MOST_SPEED_UP);
    if (options->fastest_ns && fastest_ns <= options->period_ns / 3)
        pace->fast_ns = pace->first_fast_ns = near(pace, fastest_ns * 2, 0, SCATTER / 3);
    pace->options.fastest_ns = fastest_ns;
    double most = options->on_cycles ? 0.06 : 0.2;
    return (PaceOrder){near(pace, options->period_ns, 0.02, most), pace->fast_ns, false};
}

/* In a crowd, perfset gets too little of a CPU for so many samples. */
static bool wants_fast(Pace *pace)
{
    if (pace->calm_ns > CALM_PERIODS * pace->options.period_ns ||
        pace->living > CROWD_PER_CPU * pace->options.cpus)
        pace->brief_lives = pace->cpu_ns = 0;
    return pace->fast_ns && pace->brief_lives >= (pace->fast ? LIVES_TO_GO_ON : LIVES_TO_START);
}

/* Threads that all had one period would all be sampled at the same points of their lives. */
PaceOrder pace_next_order(Pace *pace)
{
    const PaceOptions *options = &pace->options;
    double kept = exp(-pace->unfaded_ns / (double)(MEMORY_PERIODS * options->period_ns));
    pace->brief_lives *= kept;
    pace->cpu_ns = pace->cpu_ns * kept + pace->unfaded_ns;
    pace->unfaded_ns = 0;
    if (pace->overflowed)
        pace->options.fastest_ns = MIN(options->fastest_ns * 5 / 4, options->period_ns / 3);
    pace->overflowed = false;
    PaceOrder order = {.fast = wants_fast(pace)};
    if (!options->retunes || pace->births == pace->births_tuned)
        return order;
    pace->births_tuned = pace->births;
    if (pace->births >= BIRTHS_TO_SCATTER && !options->on_cycles)
        order.steady_ns = near(pace, options->period_ns, 0.02, SCATTER);
    if (order.fast) {
        uint64_t wanted_ns = (uint64_t)(FAST_PER_LIFE * pace->cpu_ns / pace->brief_lives);
        pace->fast_ns = MAX(MIN(wanted_ns, options->period_ns / 3), options->fastest_ns);
        order.fast_ns = near(pace, pace->fast_ns, 0, SCATTER);
    }
    return order;
}

void pace_mark_fast(Pace *pace, bool fast, uint64_t time)
{
    pace->fast = fast;
    pace->fast_from = fast ? time : pace->fast_from;
    pace->fast_until = fast ? G_MAXUINT64 : time;
}

static bool is_fast_at(const Pace *pace, uint64_t time)
{
    return time >= pace->fast_from && time < pace->fast_until;
}

static Life *life_of(Pace *pace, const Record *record)
{
    if ((unsigned)record->thread >= pace->lives->len)
        g_array_set_size(pace->lives, record->thread + 1);
    Life *life = AT(Life, pace->lives, record->thread);
    if (!life->visits) {
        *life =
            (Life){.visits = ARRAY_OF(Visit),
                   .fast_ns = record->kind == RECORD_FORK ? pace->fast_ns : pace->first_fast_ns};
        pace->living++;
    }
    return life;
}

static Visit *visit_of(const Pace *pace, Life *life)
{
    FOR_EACH (Visit, visit, life->visits)
        if (visit->cpu == life->cpu)
            return visit;
    Visit first = {life->cpu, 0,
                   is_fast_at(pace, life->accounted) ? life->fast_ns : pace->options.period_ns};
    g_array_append_val(life->visits, first);
    return AT(Visit, life->visits, life->visits->len - 1);
}

/* Brings a running thread up to the record's time. */
static void account(Pace *pace, Life *life, const Record *record)
{
    if (!life->running || record->time <= life->accounted)
        return;
    uint64_t ran_ns = record->time - life->accounted;
    Visit *visit = visit_of(pace, life);
    Thread *thread = AT(Thread, pace->threads, record->thread);
    thread->blind_ns -= blind_time(visit->ran_ns, visit->period_ns);
    visit->ran_ns += ran_ns;
    thread->blind_ns += blind_time(visit->ran_ns, visit->period_ns);
    if (pace->options.on_cpus)
        thread->blind_ns = 1; /* 0 would mean that it is not known */
    life->accounted = record->time;
    life->ran_ns += ran_ns;
    pace->unfaded_ns += (double)ran_ns;
    pace->calm_ns += ran_ns;
}

static void begin_running(Life *life, const Record *record)
{
    life->running = true;
    life->cpu = record->cpu;
    life->since = life->accounted = record->time;
    life->sampled_at = 0;
}

static void end_life(Pace *pace, Life *life, Thread *thread)
{
    uint64_t seen_ns = MIN(pace->passed_on_ns, MAX(thread->blind_ns, 1) - 1);
    thread->blind_ns -= seen_ns;
    pace->passed_on_ns -= seen_ns;
    if (life->ran_ns < life->visits->len * (BRIEF_PERIODS * pace->options.period_ns)) {
        pace->brief_lives += life->visits->len;
        pace->calm_ns = 0;
    }
    clear_life(life);
    pace->living--;
}

void pace_see(Pace *pace, const Record *record)
{
    pace->overflowed |=
        record->kind == RECORD_LOST && !record->lost && is_fast_at(pace, record->time);
    if (record->thread < 0 || record->kind > RECORD_EXEC)
        return;
    Life *life = life_of(pace, record);
    account(pace, life, record);
    pace->births += record->kind == RECORD_FORK;
    if (record->kind == RECORD_SWITCH_IN || (record->kind == RECORD_EXEC && !life->running))
        begin_running(life, record);
    else if (record->kind == RECORD_SWITCH_OUT)
        life->running = false;
    else if (record->kind == RECORD_EXIT)
        end_life(pace, life, AT(Thread, pace->threads, record->thread));
}

/* From two samples with no switch between them. Cycles in the kernel may not count, so high
 * readings weigh more. */
static void learn_clock_rate(Pace *pace, Life *life, const Record *sample)
{
    uint64_t apart_ns = sample->time - life->sampled_at;
    if (life->sampled_at && apart_ns > pace->options.period_ns / 4) {
        double error = (double)sample->sample.period / (double)apart_ns - pace->cycles_per_ns;
        pace->cycles_per_ns += error * (pace->cycles_per_ns == 0 ? 1 : error > 0 ? 0.25 : 0.02);
    }
    life->sampled_at = sample->time;
}

/* One from each period's worth, at random: their number is sure, and their phase is not. */
static bool is_picked(Pace *pace, uint64_t weight_ns)
{
    double period_ns = (double)pace->options.period_ns;
    pace->stratum_ns += (double)weight_ns;
    if (pace->stratum_ns < pace->pick_ns)
        return false;
    pace->stratum_ns -= period_ns;
    pace->pick_ns = g_rand_double(pace->chance) * period_ns;
    return true;
}

bool pace_keeps(Pace *pace, Record *sample, PaceStream stream)
{
    static const double TYPICAL_CYCLES_PER_NS = 3;
    const PaceOptions *options = &pace->options;
    Life *life = life_of(pace, sample);
    if (!life->running)
        begin_running(life, sample);
    account(pace, life, sample);
    if (stream == PACE_STEADY && options->on_cycles)
        learn_clock_rate(pace, life, sample);
    /* At a switch between two threads, the kernel may swap their timers. So an old thread, too, can
     * hold a timer that is far from due. */
    bool fast = is_fast_at(pace, sample->time) &&
                sample->time - life->since < SETTLED_PERIODS * options->period_ns;
    /* So early, it came from a timer that was passed on, and that ran on through other brief
     * threads. */
    if (stream == PACE_STEADY && !fast && !options->on_cycles &&
        visit_of(pace, life)->ran_ns < sample->sample.period * 9 / 10 &&
        life->ran_ns < options->period_ns)
        pace->passed_on_ns += sample->sample.period;
    if (stream != PACE_FAST)
        return !fast;
    if (!fast || !is_picked(pace, sample->sample.period))
        return false;
    double per_ns = options->on_cycles
                        ? pace->cycles_per_ns > 0 ? pace->cycles_per_ns : TYPICAL_CYCLES_PER_NS
                        : 1;
    sample->sample.period = (uint64_t)((double)options->period_ns * per_ns);
    return true;
}
