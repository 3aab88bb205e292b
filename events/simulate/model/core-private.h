/* What the passes over a batch share. Each is a loop of its own, so that it has the registers to
 * itself. */
#pragma once

#include "events/simulate/model/core.h"
#include "events/simulate/model/tuning.h"

HOT void count_by(SimCore *core, SimCounter counter, int change)
{
    core->counts[counter] += change;
    if (unlikely(core->uncore->observer))
        core->uncore->observer(counter, change, &core->cause);
}

HOT void count(SimCore *core, SimCounter counter)
{
    count_by(core, counter, 1);
}

/* In a switch on `models`: each mix gets a loop without the tests for those that it lacks. */
#define SPECIALISE(loop, models, ...) \
    case models:                      \
        loop(models, __VA_ARGS__);    \
        break

/* In flow.c: what the blocks count for themselves, and their branches. */
void follow_blocks(SimCore *core, const TraceBatch *batch);
/* In memory.c. */
void fetch_blocks(SimCore *core, const TraceBatch *batch);
void access_memory(SimCore *core, const TraceBatch *batch);
