/* Recordings, taken into an experiment. */
#pragma once

#include "events/base/error.h"
#include "events/model/recording.h"

/* How the one warning starts that is about every command that was run. */
#define BUSY_WARNING "the machine was busy"

/* For each of the plan's metrics, its gauge as an int; -1 for one that repeats another. */
GArray *experiment_adopt_metrics(Experiment *experiment, const Plan *plan);

/* Whether an argument names a recording: FILE.pset, FILE.pset.old or FILE.pset:NAME. */
bool names_recording(const char *argument);
/* The NAME of FILE.pset:NAME, or NULL. */
const char *chosen_candidate(const char *argument);
/* The FILE.pset of an argument that names a recording. */
char *named_recording_path(const char *argument);
Recording *load_named_recording(const char *argument, GError **error);
/* Whether the argument names a recording, and that is the file at `path`. */
bool names_recording_at(const char *argument, const char *path);
/*
 * Adds the runs of `stored`, which came from `argument`, as one candidate. Of a stored experiment
 * that is the chosen candidate, or without a name the only one that was run for it. `named` has
 * the metrics that options name.
 */
bool experiment_adopt_recording(Recording *recording, const Recording *stored, const char *argument,
                                const char *name, const GPtrArray *named, GError **error);
/* Warns in `recording` where the other two were not measured alike. */
void warn_of_other_conditions(Recording *recording, const Recording *reference,
                              const Recording *stored, const char *argument);
