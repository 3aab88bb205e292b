#include "tools/analyse/findings/nameless.h"

#include "events/base/each.h"

#include <string.h>

bool is_nameless(const char *function)
{
    return *function == '[' || strstr(function, "+0x");
}

bool is_entry_point(const char *function)
{
    static const char *const names[] = {"_start",       "main",           "MAIN__", "main.main",
                                        "runtime.main", "runtime.goexit", NULL};
    return g_strv_contains(names, function);
}

/* By stack: the nearest function on it that has a name, plus 1; 0 if the system comes first. */
static unsigned *nearest_names(const View *view)
{
    unsigned *named = g_new0(unsigned, view->profile->stacks->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        const Location *location = view_location(view, stack);
        const Function *function = view_function(view, location);
        if (!view->is_system[function->module] && !is_entry_point(function->name))
            named[stack] = is_nameless(function->name) ? named[view_caller(view, stack)]
                                                       : location->function + 1;
    }
    return named;
}

const char *named_caller(const View *view, const char *function)
{
    const Profile *profile = view->profile;
    g_autofree unsigned *named = nearest_names(view);
    g_autofree double *stack_s = g_memdup2(view->stack_s, profile->stacks->len * sizeof(double));
    for (unsigned wait = 0; wait < profile->waits->len; wait++)
        stack_s[AT(Wait, profile->waits, wait)->stack] += view->waits[wait].stake_s;
    g_autofree double *under_s = g_new0(double, profile->functions->len + 1);
    double all_s = 0;
    /* Callers come before their callees, so each stack's time moves outwards to the function. */
    for (unsigned stack = profile->stacks->len; stack-- > 1;) {
        if (g_str_equal(view_function(view, view_location(view, stack))->name, function)) {
            under_s[named[stack]] += stack_s[stack];
            all_s += stack_s[stack];
        } else {
            stack_s[view_caller(view, stack)] += stack_s[stack];
        }
    }
    for (unsigned i = 0; i < profile->functions->len; i++)
        if (under_s[i + 1] > all_s / 2)
            return AT(Function, profile->functions, i)->name;
    return NULL;
}
