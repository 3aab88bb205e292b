/*
 * If each metric is a counter of one perf group, a running meter's values need only a subtraction.
 * The general way would add a tenth to the cost of the system call.
 */
#pragma once

#include "events/count/evlist.h"
#include "events/kernel/perf.h"
#include "include/perfset/meter.h"

typedef struct {
    bool is_open;
    int fd;
    struct {
        unsigned counter;
        uint64_t origin; /* its raw count for a total of 0 */
        double scale;
    } metrics[MAX_GROUP];
} Shortcut;

/* Before each start. `formulas` are the plan's metrics', and `totals` has a Reading by counter. */
void shortcut_prepare(Shortcut *shortcut, const Evlist *evlist, const Plan *plan,
                      const GPtrArray *formulas, const GArray *totals);

/* Closes it if the values would not be exact. It is inline, as each return after a system call is
 * mispredicted. */
static inline bool shortcut_read(Shortcut *shortcut, double *values, perfset_quality *qualities,
                                 size_t count)
{
    GroupCounts now;
    if (perf->read(shortcut->fd, &now, sizeof now) <= 0 || now.running != now.enabled)
        return shortcut->is_open = false;
    for (size_t i = 0; i < count; i++) {
        values[i] =
            (double)(now.counts[shortcut->metrics[i].counter] - shortcut->metrics[i].origin) *
            shortcut->metrics[i].scale;
        if (qualities)
            qualities[i] = PERFSET_EXACT;
    }
    return true;
}
