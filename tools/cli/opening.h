/* The one recording that `report` or `annotate` is about: a .pset file, or perf's. */
#pragma once

#include "events/model/recording.h"
#include "tools/cli/command.h"
#include "tools/store/bundle.h"

extern const Option event_options[];

/* Sets *recording, or for a merged file of which several ranks are wanted, *many if that is not
 * NULL. Applies --node and --event. */
bool open_recording(const char *path, Interval focus, Recording **recording, Bundle **many,
                    GError **error);
/* What --event names, or NULL. */
const char *chosen_event(void);
