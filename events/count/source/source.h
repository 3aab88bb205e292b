/* Where counts come from. A new source is one file, one EventKind, and one row in counting.c. */
#pragma once

#include "events/count/account/command.h"
#include "events/count/account/own.h"
#include "events/count/evlist.h"
#include "events/model/run.h"
#include "events/model/target.h"
#include "events/sample/tracer.h"

/* One run, as a client and its sources share it. The client owns all that it points to. */
typedef struct {
    /* What to count. */
    const Plan *plan;
    int pass;
    const Target *target;
    const Machine *machine;
    const Attachment *attachment;
    unsigned levels; /* a bit for each Level that gets rows */
    bool has_intervals;
    struct Simulation *simulation; /* for a simulated plan */
    EvlistOptions sampling;        /* to have the counters take samples too */
    bool traced;                   /* the client passes on the records that were wanted */
    int denied_pid;   /* a descendant of the target that perf events may not follow, or 0 */
    OwnAccount *own;  /* if the target is this process or a thread of it; else NULL */
    bool reads_exits; /* of a running process's new threads, as is done for a command's */

    /* Where the results go. */
    GArray *readings;
    void (*on_warning)(void *client, const char *text);
    void *client;

    /* The client keeps these up to date. */
    Reading now;                /* the run and the interval */
    uint64_t interval_start_ns; /* from the start of the run */
    CommandState command;       /* its pid is 0 without one */
    GArray *threads; /* Thread, of all runs; a source that has no records may add its own */
    GHashTable *thread_index; /* tid -> index + 1 of this run's latest thread with that id */
    bool overflowed;          /* records were lost */
    bool looks_denied;        /* /proc did not say what some thread was waiting for */

    /* A source may change these as it opens: the command, or NULL, and what is added to its
     * environment. Both are string vectors that the client frees. */
    char ***arguments, ***environment;
    uint64_t tick_ns; /* how often sources want a tick; 0: never */

    /* What counting keeps for its sources. */
    Account account; /* as of the interval that is being read */
    unsigned forks;  /* of processes, where they are traced */
} CountRun;

/* Any step may be NULL, except open, read and close. */
typedef struct {
    /* Why it cannot count the event for such a target, or NULL. Perf events are also tried out. */
    const Reason *(*refuses)(const Event *event, const Target *target);
    /* Adds what it needs traced. Returns whether it needs records at all. */
    bool (*wants)(const CountRun *run, TracerOptions *options);
    /* Before a command is forked. NULL without an error: it has nothing to do in this run. */
    void *(*open)(CountRun *run, GError **error);
    /* A command is forked, and about to exec. */
    bool (*start)(void *state, GError **error);
    /* In order of time. */
    void (*record)(void *state, const Record *record);
    /* After the records before `now`. */
    void (*tick)(void *state, uint64_t now);
    /* Nothing after this is counted. The last read follows. */
    void (*stop)(void *state);
    /* Appends the readings of the interval that just ended. */
    void (*read)(void *state, bool last);
    void (*close)(void *state);
} CountSource;

extern const CountSource perf_source, switch_source, proc_source, pages_source, simulator_source;

void count_warn(const CountRun *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void count_tick_every(CountRun *run, uint64_t period_ns);
/* The latest thread with that id, or NULL. Valid until the next record. */
const Thread *count_thread(const CountRun *run, int tid);
