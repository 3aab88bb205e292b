/* What compare and numa share: from their options to runs, a report and an exit status. */
#pragma once

#include "tools/cli/entrants.h"
#include "tools/cli/measure.h"
#include "tools/experiment/rounds.h"

extern const Option trial_options[];

typedef struct {
    Measurement measurement; /* its recording holds the experiment */
    GArray *lineup;
    Regimen regimen;
    Stage stage;
    Launcher *launcher;
    GArray *figures;  /* these two are empty unless the caller adds to them before trials_start */
    GPtrArray *named; /* the metrics that options name */
    char *folder, *profile_path; /* for profiles, or NULL */
} Trials;

/* Takes the lineup. With an empty one, nothing is prepared but the outputs and the recording. */
bool trials_prepare(Trials *trials, ExperimentKind kind, GArray *lineup, GError **error);
void trials_clear(Trials *trials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trials, trials_clear)

/* Applies --threshold, if it was given. */
bool trials_set_threshold(Experiment *experiment, GError **error);

/* Starts the launcher: once the lineup is complete, and before anything large is loaded. */
bool trials_start(Trials *trials, bool profiles, GError **error);
/* Runs the lineup. Returns 0, or the exit status of a failure. */
int trials_run(Trials *trials, GError **error);
/* Writes the report, and returns the exit status. */
int trials_conclude(const Trials *trials, const Report *report, GError **error);
/* Takes runs enough for an interval, even if that overruns --max-time. */
void trials_need_verdict(Trials *trials);
