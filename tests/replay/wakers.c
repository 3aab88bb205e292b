/* What looks and the kernel say about who ends a wait. */
#include "tests/replay/scene.h"

#include "events/base/each.h"

Clues clues_of(Line *line)
{
    int peer = (int)line_number(line, "peer", -1);
    return (Clues){.awaited = {.owner = (int)line_number(line, "owner", 0),
                               .child = (int)line_number(line, "child", 0),
                               .timeout_ns = line_number(line, "timeout", 0)},
                   .peers = {.pids = {peer}, .count = peer > 0, .has_outsider = peer == 0},
                   .woken_by = (int)line_number(line, "woken_by", -1)};
}

/* A waker may come later in the script, so its record holds a tid until now. */
ENDING(20, find_wakers)
{
    FOR_EACH (Record, record, scene.batch.records) {
        if (record->kind != RECORD_WAKING)
            continue;
        int tid = record->waker.thread;
        record->waker.thread = -1;
        FOR_EACH_PTR (Actor, actor, scene.actors)
            if (actor->tid == tid)
                record->waker.thread = (int)actor->thread;
    }
}
