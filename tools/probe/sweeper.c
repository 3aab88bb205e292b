#include "tools/probe/sweeper.h"

enum { STEP_BYTES = 2 << 20 };

Sweeper sweeper_new(char *area, size_t bytes)
{
    sweep_fill(area, 3 * bytes);
    return (Sweeper){.a = area + 2 * bytes, .b = area, .c = area + bytes};
}

static uint64_t sweep_once(void *data, unsigned member)
{
    const SweepPlan *plan = data;
    Sweeper *own = &plan->sweepers[member];
    size_t at = own->at < plan->bytes && plan->bytes > STEP_BYTES ? own->at : 0;
    size_t bytes = MIN(plan->bytes - at, STEP_BYTES);
    unsigned arrays = sweep_arrays(plan->kind, plan->other_form);
    Sweep sweep = {own->a + at, own->b + at, own->c + at, bytes,
                   .passes = MAX(2 * STEP_BYTES / arrays / plan->bytes, 1)};
    /* A second pass over only a part would find it in a cache. */
    if (bytes < plan->bytes)
        sweep.passes = 1;
    own->at = at + bytes;
    return sweep_run(plan->unit, plan->kind, plan->other_form, sweep)
               ? sweep.passes * bytes * arrays
               : STEP_WRONG;
}

Drill sweep_drill(SweepPlan *plan, uint64_t warm_bytes, uint64_t window_ns)
{
    return (Drill){sweep_once, plan, warm_bytes, window_ns};
}

unsigned widest_units(const VectorUnit *units[2])
{
    units[0] = units[1] = NULL;
    for (const VectorUnit *unit = vector_units; unit->name; unit++) {
        if (vector_unit_works(unit)) {
            units[1] = units[0];
            units[0] = unit;
        }
    }
    return units[1] ? 2 : 1;
}
