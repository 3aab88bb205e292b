/* Everything that was collected: enough to write the report on another host. */
#pragma once

#include "events/model/experiment.h"
#include "events/model/locality.h"
#include "events/model/machine.h"
#include "events/model/plan.h"
#include "events/model/process.h"
#include "events/model/profile.h"
#include "events/model/reading.h"
#include "events/model/region.h"
#include "events/model/run.h"
#include "events/model/target.h"

typedef enum {
    END_EXITED,
    END_TIME_UP,
    END_SIZE_LIMIT,
    END_SIGNAL,
    END_CUT_SHORT,
    END_UNKNOWN
} EndCause;

/* NULL-terminated. */
extern const char *const end_cause_names[];

typedef struct {
    const char *name, *text; /* interned */
} SetSource;

typedef struct Recording {
    char **command;    /* NULL without one */
    char **invocation; /* perfset's own arguments */
    char *target;      /* in words */
    TargetKind target_kind;
    GArray *cpus; /* idlist: the target's */
    unsigned levels;
    int64_t started_at; /* Unix time */
    int exit_status;    /* -1 without a command */
    int rank;           /* in a parallel job, or -1 */
    unsigned job_size;  /* its number of ranks; 0: unknown */
    EndCause end_cause;
    char *failure; /* what ended collection early, or NULL */
    GPtrArray *warnings;

    Machine *machine;
    Plan *plan;
    GArray *sets; /* SetSource */
    GArray *runs;
    GArray *intervals; /* empty without -I */
    GArray *threads;
    GArray *processes; /* ProcessInfo; only `record` fills it */
    GArray *readings;
    Locality locality;
    Experiment experiment;
    GArray *regions, *region_totals, *region_readings;
    GArray *ceilings; /* those that were kept for the host */
    GArray *work;     /* of the same command on the simulator, for a roofline */
    Profile *profile; /* of a loaded recording that has samples; else NULL */
} Recording;

/* Takes the machine and the plan. */
Recording *recording_new(Machine *machine, Plan *plan);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* Adds a warning, unless the same one is there. */
void recording_warn(Recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* In its command lines, and in the names and warnings that may quote them. */
void recording_mask_secrets(Recording *recording);
