/* One run of an entrant with its hooks, as the launcher's process does it. */
#pragma once

#include "tools/experiment/lineup.h"
#include "tools/run/session.h"

typedef struct {
    const GArray *lineup;
    const Recording *model; /* has the machine, the plan and the CPUs */
    const Target *target;
    const Collector *const *collectors;         /* for a timed run */
    const Collector *const *profile_collectors; /* for a profiled one */
    const char *profile_path;                   /* where that is recorded */
    struct Simulation *simulation;              /* for a simulated plan */
    const GArray *figures;                      /* Figure */
    const GPtrArray *named;                     /* the metrics that options name */
    bool shows_output, ignores_failure;
    bool compares_regions, counts_regions;
} Stage;

typedef enum { ATTEMPT_PLAIN, ATTEMPT_WITH_REGIONS, ATTEMPT_PROFILED } AttemptKind;

typedef struct {
    GError *error;   /* why the experiment cannot go on, or NULL */
    int exit_status; /* the command's; -1 if it did not run, or a hook failed */
    GArray *values;  /* Value: the gauges that the experiment began with, then the plan's metrics */
    GArray *divisors; /* double: of each of those metrics, as in an Outcome */
    GArray *measures; /* Measure: its regions and figures */
    bool was_slowed;  /* by the measuring of its regions, enough to matter */
    GPtrArray *warnings;
    const char *placement; /* what applied, or NULL; interned */
    bool verified;
} Attempt;

Attempt attempt_new(void);
void attempt_clear(Attempt *attempt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

/* Takes over this process's signals. Call it before the others. */
void attempts_begin(void);
/* `pipe` is for the output of an entrant that has no file for it, unless output is shown. */
Attempt attempt_run(const Stage *stage, const Entrant *entrant, AttemptKind kind, int pipe);
/* Runs the clean-up that is still owed. */
Attempt attempts_end(const Stage *stage);
