/* One thread's begins and ends. */
#pragma once

#include "events/region/state.h"

/* Takes a lane, if there is room. Also for a child, whose timer is a copy of its parent's. */
INTERNAL void timer_start(Timer *timer, Channel *channel, int pid);
/* `in_child`: the lane and the clock's page are the parent's. */
INTERNAL void timer_stop(Timer *timer, bool in_child);

/* The timer must have a lane. These keep errno. */
INTERNAL void timer_begin(Timer *timer, const char *name);
INTERNAL void timer_end(Timer *timer, const char *name);
/* The regions inside it stay open. */
INTERNAL void timer_end_only(Timer *timer, const char *name);
/* The process has started threads, which bears on the regions that it ran before, too. */
INTERNAL void timer_note_threads(Timer *timer);
