/* Runs every entrant once a round, in random order, until there is an answer. */
#pragma once

#include "tools/experiment/launcher.h"

typedef struct {
    const char *phase;
    unsigned round;
    double share;  /* of the phase; it may end sooner */
    double left_s; /* at most; NaN while it is not known */
} Progress;

typedef struct {
    unsigned warmups, least, most;
    bool fixed;       /* exactly `most` rounds */
    uint64_t time_ns; /* 0: any */
    bool profiles;
    void (*on_progress)(const Experiment *experiment, Progress progress); /* or NULL */
} Regimen;

/*
 * Fills the recording's experiment, and finishes the launcher. After an interruption it succeeds
 * with what there is. If a command fails, recording->exit_status says how.
 */
bool run_rounds(Recording *recording, const Stage *stage, Launcher *launcher,
                const Regimen *regimen, GError **error);
