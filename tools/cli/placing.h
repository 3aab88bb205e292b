/* --pin, --spread, --membind and --interleave, for any command that starts a program. */
#pragma once

#include "events/topology/placement.h"
#include "tools/cli/command.h"

extern const Option placement_options[];
/* What those options were given. */
extern PlacementRequest placement_request;
