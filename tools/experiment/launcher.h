/*
 * A process that starts every run. A command inherits its parent's size as its least peak memory,
 * so the parent must not be the process that grows with the results.
 */
#pragma once

#include "tools/experiment/attempt.h"

typedef struct Launcher Launcher;

/* Forks it, so call this while perfset is small. From then on, signals only interrupt the
 * experiment. */
Launcher *launcher_new(const Stage *stage, GError **error);
void launcher_free(Launcher *launcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launcher, launcher_free)

Attempt launcher_run(Launcher *launcher, unsigned entrant, AttemptKind kind);
/* Has it clean up and end. */
bool launcher_finish(Launcher *launcher, GError **error);
/* The signal that interrupted the experiment, or 0. */
int launcher_signal(Launcher *launcher);
