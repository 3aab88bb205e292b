/* How often to sample, where the user has not said. */
#pragma once

#include "events/model/target.h"

enum { USUAL_HZ = 999, SCRIPT_HZ = 249 };

/* A sample of a script costs several times as much, as its frames are read meanwhile. `command` is
 * only looked at if it is the target. */
unsigned default_rate(const Target *target, char **command);
