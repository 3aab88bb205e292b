/* The runs of a measurement, and what was counted in them. */
#pragma once

#include "events/model/machine.h"
#include "events/model/plan.h"
#include "events/model/reading.h"

/* One execution of the command, or one stretch of watching. */
typedef struct {
    unsigned repeat, pass;
    uint64_t elapsed_ns;
    /* From the kernel's accounting, for a command or -p. This is the report's one CPU time. */
    Value cpu_ns;
    Value peak_bytes; /* of the largest process; it is not stored */
    bool escaped;     /* a process ran a set-uid or unreadable program, unseen by perf events */
} Run;

/* A run whose accounting has not been read. */
Run run_new(unsigned repeat, unsigned pass);

/* Times here and below count from the start of the run. */
typedef struct {
    uint64_t start_ns, end_ns;
} Interval;

typedef struct {
    unsigned run;
    int pid, tid;
    char name[16];
    uint64_t start_ns, end_ns;
    bool ended;        /* if not, it outlived the run */
    uint64_t blind_ns; /* CPU time at its start that no sample can stand for; 0: not known */
    int creator;       /* the tid that started it; 0: not known */
    /* These two are only for CPUs and cgroups, which hold programs that have nothing in common. */
    int program; /* the pid that ran the exec from which its process descends; or one of those below
                  */
    const char *cgroup; /* interned, or NULL */
} Thread;

enum { PROGRAM_UNKNOWN = 0, PROGRAM_KERNEL = -1 };

/* All that formulas are evaluated on. Everything is borrowed. */
typedef struct {
    const Plan *plan;
    const Machine *machine;
    const GArray *cpus; /* idlist: the target's */
    unsigned levels;    /* a bit for each Level that gets rows */
    const GArray *runs, *intervals, *threads, *readings;
} Counts;
