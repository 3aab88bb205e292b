#include "tools/run/sample/storm.h"

#include <math.h>

/* Switches a second, for each CPU that is busy: a storm begins once there have been FREE_SWITCHES
 * more than STORM_HZ allows, and ends below CALM_HZ. Later ones begin sooner. */
enum { STORM_HZ = 4000, CALM_HZ = 1500, FREE_SWITCHES = 2000 };
enum { WINDOW_NS = 1000000, RECENT_WINDOWS = 4 };
/* A gap, in windows. It grows as the windows add up, since a long run needs fewer for its margins.
 * When the storm seems to be over, that is soon made sure of. */
enum { FIRST_GAP = 9, LAST_GAP = 19, WINDOWS_TO_LAST_GAP = 500, LULL_GAP = 2, LULL_WINDOWS = 2 };
/* Each thread has its own copy of an event for each CPU, and all are paused one by one. */
enum { WINDOW_PER_TOGGLE = 8, LONGEST_WINDOW_NS = 40000000 };
/* A thread takes its totals with it when it ends, so brief ones need their switches. */
enum { MOST_LIVES = 12, LIVES_FADE_NS = 100000000 };
/* A thread that is forked just then can miss a change, so the last one is made twice. */
enum { CONFIRM_NS = 5000000 };

typedef enum { SKY_CALM, SKY_GAP, SKY_WINDOW } Sky;

typedef struct {
    uint64_t length_ns, switches, samples;
} Tally;

struct StormWatch {
    uint64_t period_ns;
    GRand *chance;
    /* As it was ordered. */
    Sky sky;
    StormOrder order;
    bool is_ending;
    uint64_t due, judged_at;
    double credit, most_credit, lives, toggle_ns;
    /* As far as the records have come. */
    uint64_t window_until; /* or when the storm began */
    double weight;
    bool is_calm_after;
    Tally calm, recent[RECENT_WINDOWS];
    unsigned windows; /* of this storm */
    uint64_t all_windows;
    uint64_t traced, traced_in_storms;
};

StormWatch *storm_watch_new(uint64_t period_ns, GRand *chance)
{
    StormWatch watch = {.period_ns = period_ns,
                        .chance = chance,
                        .credit = FREE_SWITCHES,
                        .most_credit = FREE_SWITCHES,
                        .is_calm_after = true};
    return g_memdup2(&watch, sizeof watch);
}

void storm_watch_free(StormWatch *watch)
{
    g_free(watch);
}

static void see_turn(StormWatch *watch, const Record *record)
{
    uint64_t until = record->time + record->storm.window_ns;
    if (record->storm.turn == STORM_BEGINS) {
        watch->windows = 0;
    } else {
        watch->all_windows++;
        watch->weight = (double)(until - watch->window_until) / (double)record->storm.window_ns;
        watch->recent[++watch->windows % RECENT_WINDOWS] = (Tally){record->storm.window_ns, 0, 0};
    }
    watch->window_until = until;
    watch->is_calm_after = record->storm.turn == STORM_ENDS;
}

double storm_see(StormWatch *watch, const Record *record, bool is_cpu_sample)
{
    if (record->kind == RECORD_STORM)
        see_turn(watch, record);
    bool in_window = record->time < watch->window_until;
    double weight = in_window ? watch->weight : watch->is_calm_after;
    if (record->thread < 0)
        return weight;
    bool switches = record->kind == RECORD_SWITCH_OUT;
    watch->lives += (record->kind == RECORD_FORK && !record->joins) || record->kind == RECORD_EXIT;
    watch->traced += switches;
    watch->traced_in_storms += switches && !watch->is_calm_after;
    Tally *tally = in_window ? &watch->recent[watch->windows % RECENT_WINDOWS] : &watch->calm;
    tally->switches += switches && weight > 0;
    tally->samples += is_cpu_sample && weight > 0;
    return weight;
}

/* The time, counted once for each CPU that was busy. */
static double busy_s(const StormWatch *watch, Tally tally)
{
    return (double)MAX(tally.length_ns, tally.samples * watch->period_ns) / 1e9;
}

static Tally recent_windows(const StormWatch *watch, unsigned count)
{
    Tally sum = {0};
    for (unsigned i = 0; i < MIN(watch->windows, count); i++) {
        const Tally *window = &watch->recent[(watch->windows - i) % RECENT_WINDOWS];
        sum.length_ns += window->length_ns;
        sum.switches += window->switches;
        sum.samples += window->samples;
    }
    return sum;
}

static uint64_t window_ns(const StormWatch *watch)
{
    return (uint64_t)CLAMP(WINDOW_PER_TOGGLE * watch->toggle_ns, WINDOW_NS, LONGEST_WINDOW_NS);
}

static bool are_calm(const StormWatch *watch, unsigned windows)
{
    Tally recent = recent_windows(watch, windows);
    return watch->windows >= windows && (double)recent.switches < CALM_HZ * busy_s(watch, recent);
}

static uint64_t next_gap_ns(const StormWatch *watch)
{
    double age = MIN((double)watch->all_windows / WINDOWS_TO_LAST_GAP, 1);
    double windows = watch->sky == SKY_WINDOW && are_calm(watch, LULL_WINDOWS)
                         ? LULL_GAP
                         : FIRST_GAP + age * (LAST_GAP - FIRST_GAP);
    return (uint64_t)(g_rand_double_range(watch->chance, 0.5, 1.5) * windows *
                      (double)window_ns(watch));
}

static StormOrder judge(StormWatch *watch, uint64_t now, bool allowed)
{
    if (watch->sky == SKY_CALM) {
        watch->credit += STORM_HZ * busy_s(watch, watch->calm) - (double)watch->calm.switches;
        watch->credit = CLAMP(watch->credit, -1, watch->most_credit);
        if (now < watch->due)
            return STORM_WAIT;
        return watch->credit < 0 && allowed ? STORM_PAUSE : watch->due ? STORM_RESUME : STORM_WAIT;
    }
    if (now < watch->due)
        return STORM_WAIT;
    if (watch->sky == SKY_WINDOW)
        return STORM_PAUSE;
    watch->is_ending = !allowed || are_calm(watch, RECENT_WINDOWS);
    return STORM_RESUME;
}

StormOrder storm_next_order(StormWatch *watch, uint64_t now, bool allowed)
{
    watch->calm.length_ns = watch->judged_at ? now - watch->judged_at : 0;
    watch->judged_at = now;
    allowed &= watch->lives < MOST_LIVES;
    watch->order = judge(watch, now, allowed);
    watch->lives *= exp(-(double)watch->calm.length_ns / LIVES_FADE_NS);
    watch->calm = (Tally){0};
    return watch->order;
}

/* A window is what lies for sure between the two changes. */
bool storm_order_done(StormWatch *watch, uint64_t began, uint64_t ended, uint64_t cpu_ns,
                      Record *record)
{
    Sky was = watch->sky;
    watch->toggle_ns += ((double)cpu_ns - watch->toggle_ns) / 16;
    *record = (Record){.time = began, .kind = RECORD_STORM, .cpu = -1, .thread = -1};
    if (watch->order == STORM_PAUSE) {
        watch->due = ended + next_gap_ns(watch);
        watch->sky = SKY_GAP;
        record->storm.turn = STORM_BEGINS;
        return was == SKY_CALM;
    }
    if (was == SKY_CALM) {
        watch->due = 0;
        return false;
    }
    record->time = ended;
    record->storm.turn = watch->is_ending ? STORM_ENDS : STORM_WINDOW;
    record->storm.window_ns = window_ns(watch);
    watch->sky = watch->is_ending ? SKY_CALM : SKY_WINDOW;
    watch->due = ended + record->storm.window_ns + (watch->is_ending ? CONFIRM_NS : 0);
    watch->credit = watch->most_credit = FREE_SWITCHES / 8.0;
    return true;
}

bool storm_rages(const StormWatch *watch)
{
    return watch->sky != SKY_CALM;
}

uint64_t storm_due(const StormWatch *watch)
{
    return watch->due;
}

double storm_rate(const StormWatch *watch)
{
    Tally recent = recent_windows(watch, RECENT_WINDOWS);
    return recent.length_ns ? 1e9 * (double)recent.switches / (double)recent.length_ns : STORM_HZ;
}

void storm_totals(const StormWatch *watch, uint64_t *traced, uint64_t *in_storms)
{
    *traced = watch->traced;
    *in_storms = watch->traced_in_storms;
}
