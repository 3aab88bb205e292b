#include "tools/analyse/view/scripts.h"

#include "events/base/each.h"
#include "events/model/scripts.h"

static const CodeModule *module_of(const View *view, unsigned function)
{
    return AT(CodeModule, view->profile->modules,
              AT(Function, view->profile->functions, function)->module);
}

bool view_is_script(const View *view, unsigned function)
{
    return module_of(view, function)->kind == CODE_SCRIPT;
}

bool view_is_interpreter(const View *view, unsigned function)
{
    return module_is_interpreter(module_of(view, function));
}

bool view_has_scripts(const View *view)
{
    FOR_EACH (CodeModule, module, view->profile->modules)
        if (module->kind == CODE_SCRIPT)
            return true;
    return false;
}

static bool holds_dropped(const CodeModule *module)
{
    return module->kind == CODE_SCRIPT && g_str_equal(module->name, UNREAD_SCRIPT_MODULE);
}

double view_dropped_pct(const View *view)
{
    const Profile *profile = view->profile;
    if (!view_has_scripts(view) || !(view->cpu_s > 0))
        return 0;
    g_autofree bool *dropped = g_new0(bool, profile->stacks->len);
    double seconds = 0;
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        dropped[stack] = dropped[view_caller(view, stack)] ||
                         holds_dropped(module_of(view, view_location(view, stack)->function));
        seconds += dropped[stack] ? view->stack_s[stack] : 0;
    }
    return percent(seconds, view->cpu_s);
}
