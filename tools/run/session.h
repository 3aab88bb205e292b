/* One run: the target, and the collectors around it. */
#pragma once

#include "events/count/evlist.h"
#include "events/model/recording.h"
#include "events/sample/tracer.h"
#include "tools/run/child.h"

#include <stdio.h>

typedef struct Session Session;

/* How closely threads and pages are followed across NUMA nodes. */
typedef enum {
    STUDY_NONE,
    STUDY_QUIET, /* without stopping the program */
    STUDY_FULL,  /* each process is also held as it exits */
} NumaStudy;

typedef struct {
    const Target *target;
    char **command; /* the target, or what to run meanwhile; or NULL */
    ChildOptions child;
    Placement *placement; /* or NULL; this and the next two need the locality_collector */
    NumaStudy study;
    bool times_nodes;              /* a study may trace context switches */
    bool counts_regions;           /* they read the counters too, and not only the clock */
    FILE *region_log;              /* or NULL */
    struct Simulation *simulation; /* for a simulated plan */
    unsigned repeats;
    bool is_only_session;              /* no other one runs the command, before or after */
    uint64_t interval_ns, duration_ns; /* 0: none */
    /* For the forget_collector: */
    uint64_t keep_ns;    /* only that much of the end of the run is needed; 0: all */
    bool sums_intervals; /* past intervals are needed only for their totals */
    const struct Collector *const *collectors; /* NULL-terminated; with none, nothing is counted */
    struct Profiling *profiling;               /* for `record`; else NULL */
    /* Called as each interval ends. */
    void (*on_interval)(const Recording *recording, void *data);
    void *data;
} RunOptions;

struct Session {
    const RunOptions *options;
    Recording *recording;
    Reading now; /* has the current run and interval */
    int pass;
    Attachment *attachment;
    Tracer *tracer;         /* NULL unless a collector asked for it */
    bool unseen;            /* the command is set-uid or unreadable; known before the last read */
    EvlistOptions sampling; /* set by a collector that has the counters take samples */
    ChildOptions child_options; /* a copy, which collectors may change as they open */
    Child *child;
    uint64_t start_ns;
    uint64_t tick_ns;        /* how often collectors want to be woken; 0: never */
    uint64_t wake_at;        /* a further wake-up, if it is in the future */
    GHashTable *threads;     /* tid -> index + 1 in recording->threads */
    struct Members *members; /* where the threads of CPUs or of a cgroup are followed; else NULL */
    GArray *unused_threads;  /* with keep_ns, the rows of threads that are forgotten; else NULL */
    uint64_t forgotten_threads; /* how many have been */
    bool wants_copy;            /* of what is kept, as SIGUSR2 asks; the profiler clears it */
    uint64_t lost;              /* records; 0 also if the kernel has not told all */
    double storm_hz;      /* switches a second, while they are recorded only in windows; else 0 */
    uint64_t window_due;  /* when the next of those opens; 0 while one is open */
    uint64_t storm_turns; /* how often threads have got a CPU in such storms */
    bool overflowed;
    bool looks_denied;    /* /proc did not say what some thread was waiting for */
    bool stop_collecting; /* set by a collector, with the recording's end_cause */
};

/* Any step may be NULL, except open and close. */
typedef struct Collector {
    /* What it needs traced. Returns whether it needs a tracer at all. */
    bool (*wants)(const Session *session, TracerOptions *options);
    /* Before the fork. NULL without an error: it has nothing to do in this run. */
    void *(*open)(Session *session, GError **error);
    /* The command is forked, and about to exec. */
    bool (*start)(void *state, GError **error);
    /* In order of time. It may take the record's detail. */
    void (*record)(void *state, Record *record);
    /* After the records before `now`. */
    void (*tick)(void *state, uint64_t now);
    /* Adds the readings of the interval that just ended. */
    void (*read)(void *state, bool last);
    void (*close)(void *state);
} Collector;

extern const Collector member_collector, poll_collector, locality_collector, region_collector;

/* The options' study, or the one that their placement calls for. */
NumaStudy study_of(const RunOptions *options);

/* How much of a stack is copied for unwinding. */
enum { STACK_BYTES = 32 << 10 };

/* Does every repeat and pass. If the command could not start, recording->exit_status says how. */
bool session_run_all(const RunOptions *options, Recording *recording, GError **error);

void session_tick_every(Session *session, uint64_t period_ns);
/* Asks for a tick by that time, unless it is 0. Each tick forgets what was asked before it. */
void session_wake_by(Session *session, uint64_t time);
/* The latest thread with that id, or NULL. Valid until the next record. */
Thread *session_thread(const Session *session, int tid);
/* Nanoseconds into the run. */
uint64_t session_time(const Session *session, uint64_t time);

/* Gives the collectors a record that the kernel did not write, and that is not counted. */
void session_tell(Session *session, Record *record);

/* For session.c: tells of a newcomer first. False if the record is of no thread that is followed.
 */
bool members_admit(struct Members *members, Record *record);
/* For session.c: keep recording->threads. */
Thread *threads_add(Session *session, int pid, int tid, uint64_t start_ns);
void threads_add_present(Session *session);
void threads_follow(Session *session, Record *record);
/* A thread that execs goes on under the main thread's id, and no record ends its own. This does. */
bool threads_untold_exit(const Session *session, const Record *next, Record *end);
