/* The frames of a stack, and where in it the user's code called the system. */
#include "tools/analyse/view/view.h"

#include "events/base/each.h"
#include "events/model/runtimes.h"
#include "events/model/scripts.h"
#include "tools/analyse/view/scripts.h"

#include <string.h>

const Location *view_location(const View *view, unsigned stack)
{
    return AT(Location, view->profile->locations,
              AT(Stack, view->profile->stacks, stack)->location);
}

const Function *view_function(const View *view, const Location *location)
{
    return AT(Function, view->profile->functions, location->function);
}

const char *view_module_name(const View *view, const Location *location)
{
    return AT(CodeModule, view->profile->modules, view_function(view, location)->module)->name;
}

unsigned view_caller(const View *view, unsigned stack)
{
    return AT(Stack, view->profile->stacks, stack)->caller;
}

bool view_is_in_kernel(const View *view, unsigned stack)
{
    unsigned module = view_function(view, view_location(view, stack))->module;
    return AT(CodeModule, view->profile->modules, module)->kind == CODE_KERNEL;
}

/* Templates, generics and intrinsics, which the compiler makes a part of the user's program. */
static bool is_library_source(const View *view, const Location *location)
{
    static const char *const folders[] = {"/include/c++/", "/lib/gcc/", "/lib/clang/",
                                          "/lib/rustlib/"};
    const Function *function = view_function(view, location);
    if (function_is_runtimes(AT(CodeModule, view->profile->modules, function->module), function))
        return true;
    const char *file = location->file;
    if (!file || view->is_system[view_function(view, location)->module])
        return false;
    if (view_is_script(view, location->function))
        return script_is_standard(file);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return g_str_has_prefix(file, "/usr/include/") || g_str_has_prefix(file, "/rustc/") ||
           g_str_has_prefix(file, "/rust/deps/");
}

/* The linker's stubs lie in the user's module too. */
static bool is_users(const View *view, const Location *location)
{
    const Function *function = view_function(view, location);
    return !view->is_system[function->module] && !g_str_has_suffix(function->name, "@plt") &&
           !is_library_source(view, location);
}

/* In a static program with lines of its own, the code without lines is the C library. */
static unsigned nearest_with_lines(const View *view, unsigned stack)
{
    unsigned module = view_function(view, view_location(view, stack))->module;
    if (AT(CodeModule, view->profile->modules, module)->kind == CODE_JIT)
        return stack;
    for (unsigned outer = stack; outer; outer = view_caller(view, outer)) {
        const Location *location = view_location(view, outer);
        if (view_function(view, location)->module != module)
            break;
        if (location->file && is_users(view, location))
            return outer;
    }
    return stack;
}

/* A script's line stands for the native libraries that it calls, unless they have lines of their
 * own. Returns the user's nearest such frame; failing that, the nearest script's; or else 0. */
static unsigned nearest_script(const View *view, unsigned stack)
{
    unsigned nearest = 0;
    for (; stack; stack = view_caller(view, stack)) {
        const Location *location = view_location(view, stack);
        bool is_script = view_is_script(view, location->function);
        if ((is_script || location->file) && is_users(view, location))
            return is_script ? stack : nearest;
        nearest = !nearest && is_script && !view->is_system[view_function(view, location)->module]
                      ? stack
                      : nearest;
    }
    return nearest;
}

/* The service is where the system begins, below the script and its libraries. */
static Site script_site(const View *view, unsigned stack, unsigned script)
{
    Site site = {.user = view_location(view, script)};
    for (bool in_system = true; stack != script; stack = view_caller(view, stack)) {
        site.callee = view_location(view, stack);
        in_system &= view->is_system[view_function(view, site.callee)->module];
        if (in_system)
            site.service = view_is_interpreter(view, site.callee->function) ? NULL : site.callee;
    }
    return site;
}

static bool is_wait_wrapper(const View *view, unsigned stack)
{
    static const char *const starts[] = {"WaitEventSetWait", "WaitLatch", "ProcSleep", "WaitOnLock",
                                         "LockAcquire"};
    for (size_t i = 0; stack && i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(view_function(view, view_location(view, stack))->name, starts[i]))
            return true;
    return false;
}

/* PostgreSQL makes all its waits through a few functions, of which one may have no symbol. */
static unsigned outside_wait_wrappers(const View *view, unsigned stack)
{
    if (!g_str_has_prefix(view_function(view, view_location(view, stack))->name,
                          "WaitEventSetWait"))
        return stack;
    while (view_caller(view, stack) &&
           (is_wait_wrapper(view, stack) || is_wait_wrapper(view, view_caller(view, stack))))
        stack = view_caller(view, stack);
    return stack;
}

Site view_site(const View *view, unsigned stack)
{
    unsigned user = stack, script = nearest_script(view, stack);
    if (script)
        return script_site(view, stack, script);
    while (user && !is_users(view, view_location(view, user)))
        user = view_caller(view, user);
    if (user && AT(Stack, view->profile->stacks, user)->location == LOCATION_INCOMPLETE)
        user = 0;
    const Location *leaf = stack ? view_location(view, stack) : NULL;
    /* An interpreter is no service that could be called less often. */
    bool in_system =
        leaf && !is_library_source(view, leaf) && !view_is_interpreter(view, leaf->function);
    if (!user)
        return (Site){.service = in_system ? leaf : NULL, .callee = leaf};
    user = nearest_with_lines(view, user == stack ? user : outside_wait_wrappers(view, user));
    Site site = {.user = view_location(view, user)};
    for (; stack != user; stack = view_caller(view, stack)) {
        site.callee = view_location(view, stack);
        if (in_system && !is_library_source(view, site.callee))
            site.service = site.callee;
    }
    return site;
}

const Location *view_own_line(const View *view, unsigned stack)
{
    const Location *leaf = view_location(view, stack);
    bool is_libraries = is_library_source(view, leaf) ||
                        (!leaf->file && !view->is_system[view_function(view, leaf)->module] &&
                         nearest_script(view, stack));
    const Location *user = is_libraries ? view_site(view, stack).user : NULL;
    return user && user->file ? user : leaf;
}

const char *view_service_name(const View *view, const Location *service)
{
    const char *name = view_function(view, service)->name;
    if (g_str_has_prefix(name, "__new_sem_wait_slow")) /* by a tail call */
        return g_intern_static_string("sem_wait");
    /* glibc picks a variant of each string function: __memmove_avx_unaligned_erms is memmove. */
    bool variant = g_str_has_prefix(name, "__mem") || g_str_has_prefix(name, "__str");
    g_autofree char *plain = variant ? g_strndup(name + 2, strcspn(name + 2, "_")) : g_strdup(name);
    if (g_str_has_suffix(plain, "@plt"))
        *strrchr(plain, '@') = '\0';
    return g_intern_string(plain);
}

const char *view_cpu_service(const View *view, unsigned stack, Site site)
{
    bool in_kernel = false;
    /* On arm64 all exceptions share their entry, so the handler is further in. */
    for (; stack; stack = view_caller(view, stack)) {
        const Function *function = view_function(view, view_location(view, stack));
        if (AT(CodeModule, view->profile->modules, function->module)->kind != CODE_KERNEL)
            break;
        if (strstr(function->name, "page_fault") || g_str_equal(function->name, "do_mem_abort"))
            return FAULT_SERVICE;
        in_kernel |= view_location(view, stack) == site.service;
    }
    return in_kernel ? "[kernel]" : view_service_name(view, site.service);
}
