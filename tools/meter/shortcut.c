#include "tools/meter/shortcut.h"

#include "events/base/each.h"
#include "sets/compiler/formula.h"

void shortcut_prepare(Shortcut *shortcut, const Evlist *evlist, const Plan *plan,
                      const GPtrArray *formulas, const GArray *totals)
{
    GroupCounts last;
    shortcut->is_open = false;
    if (plan->metrics->len > MAX_GROUP || (shortcut->fd = evlist_sole_group(evlist, &last)) < 0)
        return;
    for (unsigned i = 0; i < plan->metrics->len; i++) {
        const Node *formula = formulas->pdata[i];
        if (formula->kind != NODE_COUNTER)
            return;
        const Event *event = &AT(Counter, plan->counters, formula->counter)->event;
        const Reading *total = AT(Reading, totals, formula->counter);
        if (event->unproven || total->quality != QUALITY_EXACT)
            return;
        shortcut->metrics[i].counter = formula->counter;
        shortcut->metrics[i].origin = last.counts[formula->counter] - total->count;
        shortcut->metrics[i].scale = event->scale;
    }
    shortcut->is_open = true;
}
