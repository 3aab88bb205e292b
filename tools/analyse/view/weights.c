#include "tools/analyse/view/weights.h"

#include "events/base/each.h"
#include "events/model/openmp.h"

const char *const weight_names[WEIGHT_COUNT] = {"cpu", "wait", "wall"};

static void add_gap(Weighing *weighing, const char *name, double seconds)
{
    Gap gap = {.name = name, .seconds = seconds};
    if (seconds > 0)
        g_array_append_val(weighing->gaps, gap);
    weighing->total_s += seconds;
}

Weighing view_weigh(const View *view)
{
    const Profile *profile = view->profile;
    StackWeight weight = view->options.weight;
    Weighing weighing = {.stack_s = g_new0(double, profile->stacks->len), .gaps = ARRAY_OF(Gap)};
    if (weight != WEIGHT_WAIT) {
        for (unsigned stack = 1; stack < profile->stacks->len; stack++)
            weighing.stack_s[stack] = view->stack_s[stack];
        g_array_append_vals(weighing.gaps, view->gaps->data, view->gaps->len);
        weighing.total_s = view->cpu_s;
    }
    if (weight == WEIGHT_CPU)
        return weighing;
    for (unsigned stack = 1; weight == WEIGHT_WAIT && stack < profile->stacks->len; stack++)
        if (openmp_is_waiting(profile, stack))
            weighing.total_s += weighing.stack_s[stack] = view->stack_s[stack];
    double unseen_s = 0;
    for (unsigned wait = 0; wait < profile->waits->len; wait++) {
        unsigned stack = AT(Wait, profile->waits, wait)->stack;
        *(stack ? &weighing.stack_s[stack] : &unseen_s) += view->waits[wait].wait_s;
        weighing.total_s += stack ? view->waits[wait].wait_s : 0;
    }
    add_gap(&weighing, UNSEEN_WAIT_NAME, unseen_s);
    if (weight == WEIGHT_WALL)
        add_gap(&weighing, RUNQUEUE_NAME, view->runqueue_s);
    return weighing;
}

void weighing_clear(Weighing *weighing)
{
    g_free(weighing->stack_s);
    g_array_unref(weighing->gaps);
}
