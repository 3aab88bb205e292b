/* Threads, each bound to a CPU, that are timed together. */
#pragma once

#include "events/base/error.h"
#include "events/model/ceiling.h"

typedef struct Crew Crew;

/* Over all the timings of some crews. */
typedef struct {
    uint64_t timed_ns, lost_ns;  /* lost: a member had no CPU */
    unsigned timings, disturbed; /* the second: those in which a member lost more than a little */
    bool strayed;                /* a member was seen on another CPU than its own */
    bool miscounted;             /* a step's result was wrong */
} CrewLog;

/* On the first `count` of those CPUs. */
Crew *crew_new(const int *cpus, unsigned count, CrewLog *log, GError **error);
void crew_free(Crew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crew, crew_free)

/* Returns once each member has done it. */
void crew_do(Crew *crew, void (*job)(void *data, unsigned member), void *data);

#define STEP_WRONG UINT64_MAX
typedef struct {
    /* Works for some tens of microseconds, and returns how much it did, or STEP_WRONG. */
    uint64_t (*step)(void *data, unsigned member);
    void *data;
    uint64_t warm_work; /* that each member does before the timing starts */
    uint64_t window_ns;
} Drill;

enum { DRILL_WINDOWS = 3, MOST_RATES = 48 };

/* Work a second, of all members together, each in one window of time. */
typedef struct {
    double of[MOST_RATES];
    unsigned count;
} Rates;

/* Adds DRILL_WINDOWS rates. */
void crew_time(Crew *crew, const Drill *drill, Rates *rates);

/* Others only ever slow a kernel down, so this is the best but for an eighth, which may be luck. */
double rates_best(const Rates *rates);
double rates_median(const Rates *rates);
/* Between their quartiles, as a share of their median. */
double rates_spread_pct(const Rates *rates);
/* Gives it the value and spread: the best rate or, if its unit is seconds, the inverse. */
void ceiling_take(Ceiling *ceiling, const Rates *rates);
