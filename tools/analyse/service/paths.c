#include "tools/analyse/service/paths.h"

#include "tools/analyse/view/calltree.h"

Paths paths_new(const View *view)
{
    Paths paths = {view, g_new0(unsigned, view->profile->stacks->len), 0};
    g_auto(CallTree) tree = calltree_new();
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        paths.of_stack[stack] = calltree_descend(&tree, paths.of_stack[view_caller(view, stack)],
                                                 view_location(view, stack)->function, 0);
    paths.count = tree.branches->len;
    return paths;
}

void paths_clear(Paths *paths)
{
    g_clear_pointer(&paths->of_stack, g_free);
}

unsigned stack_up_to(const View *view, unsigned stack, const Location *frame)
{
    while (stack && view_location(view, stack) != frame)
        stack = view_caller(view, stack);
    return stack;
}

const char *stack_runtime(const View *view, unsigned stack)
{
    const char *runtime = NULL;
    for (; stack && !runtime; stack = view_caller(view, stack)) {
        const Function *function = view_function(view, view_location(view, stack));
        runtime = AT(CodeModule, view->profile->modules, function->module)->runtime;
    }
    return runtime;
}

char *stack_text(const View *view, unsigned stack, unsigned focus)
{
    enum { CALLERS = 3, CALLEES = 4 };
    g_autoptr(GPtrArray) names = g_ptr_array_new(); /* innermost first */
    unsigned at = 0;
    for (; stack; stack = view_caller(view, stack)) {
        const Function *function = view_function(view, view_location(view, stack));
        at = stack == focus ? names->len : at;
        if (AT(CodeModule, view->profile->modules, function->module)->kind != CODE_KERNEL)
            g_ptr_array_add(names, (gpointer)function->name);
    }
    GString *text = g_string_new("");
    bool skips = false;
    for (unsigned i = names->len; i-- > 0;) {
        bool shown = i == 0 || (i <= at + CALLERS && i + CALLEES >= at);
        if (shown || !skips)
            g_string_append_printf(text, "%s%s", text->len ? " > " : "",
                                   shown ? (const char *)names->pdata[i] : "...");
        skips = !shown;
    }
    return g_string_free(text, !text->len);
}
