/* What a thread is doing, by the runtime's frames on its stack. Distributions strip both runtimes,
 * so little but their exported names can be relied on. */
#include "events/model/openmp-private.h"

#include "events/base/spelling.h"

#include <string.h>

typedef enum { RUNTIME_NONE, RUNTIME_GCC, RUNTIME_LLVM } Runtime;

static const CodeModule *module_of(const Profile *profile, const Function *function)
{
    return AT(CodeModule, profile->modules, function->module);
}

/* By its name too, for a static program. */
static Runtime runtime_of(const Profile *profile, const Function *function)
{
    const char *module = module_of(profile, function)->name, *name = function->symbol;
    if (g_str_has_prefix(module, "libomp.") || g_str_has_prefix(module, "libomp-") ||
        g_str_has_prefix(module, "libiomp") || g_str_has_prefix(name, "__kmp"))
        return RUNTIME_LLVM;
    return g_str_has_prefix(module, "libgomp") || g_str_has_prefix(name, "GOMP_") ||
                   g_str_has_prefix(name, "gomp_")
               ? RUNTIME_GCC
               : RUNTIME_NONE;
}

static OmpActivity activity_named(const char *name)
{
    static const struct {
        OmpActivity activity;
        const char *patterns[16];
    } kinds[] = {{OMP_RUNTIME, {"*_nowait", "*@plt", "gomp_barrier_handle_tasks"}},
                 {OMP_LOCK, /* letting a contended lock go costs as much as taking it */
                  {"GOMP_critical*", "__kmpc_*critical*", "gomp_mutex_*lock*", "*omp*set_lock*",
                   "*omp*set_nest_lock*", "__kmpc_*set*_lock", "GOMP_atomic_*", "GOMP_ordered_*",
                   "__kmpc_*ordered", "*_doacross*_wait"}},
                 {OMP_BARRIER,
                  {"gomp_team_barrier_wait*", "GOMP_barrier*", "__kmp*barrier*",
                   "GOMP_parallel_end", "__kmp_join_call", "GOMP_loop_end*", "GOMP_sections_end*",
                   "*_taskwait", "GOMP_taskgroup_end", "__kmpc_end_taskgroup", "__kmpc_reduce",
                   "__kmpc_end_reduce", "__kmpc_copyprivate", "GOMP_single_copy_start"}}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        for (const char *const *pattern = kinds[i].patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                return kinds[i].activity;
    return OMP_NONE;
}

typedef struct {
    Runtime runtime;
    OmpActivity named;
    OmpActivity waits_in; /* as seen on whole stacks */
    bool is_outlined, is_system;
} Traits;

typedef struct {
    Profile *profile;
    Traits *traits; /* by function */
    OmpFrame *frames;
} Reader;

static Traits *traits_of(const Reader *reader, unsigned stack)
{
    return &reader->traits[location_of(reader->profile, stack)->function];
}

static bool is_named(const Reader *reader, unsigned stack, const char *name)
{
    return stack && g_str_equal(function_of(reader->profile, stack)->symbol, name);
}

/* The C library's start of a thread is two frames, with or without names. */
static bool starts_thread(const Reader *reader, unsigned stack)
{
    const Profile *profile = reader->profile;
    if (!stack || is_named(reader, stack, "start_thread"))
        return stack;
    const char *module = module_of(profile, function_of(profile, stack))->name;
    return stack_at(profile, stack_at(profile, stack)->caller)->caller == 0 &&
           (g_str_has_prefix(module, "libc") || g_str_has_prefix(module, "libpthread") ||
            g_str_has_prefix(module, "ld-musl")) &&
           traits_of(reader, stack)->is_system;
}

static void enter_runtime(const Reader *reader, unsigned stack, OmpFrame *frame)
{
    unsigned caller = stack_at(reader->profile, stack)->caller;
    Traits *traits = traits_of(reader, stack);
    if (!frame->in_runtime) {
        bool is_root = !frame->entry && starts_thread(reader, caller);
        if (!frame->entry && !is_root && caller && !traits_of(reader, caller)->is_system)
            frame->site = caller;
        frame->of_worker |= is_root;
        frame->entry = stack;
        frame->in_runtime = true;
        frame->activity = !is_root                         ? OMP_RUNTIME
                          : traits->runtime == RUNTIME_GCC ? OMP_IDLE
                                                           : OMP_BARRIER;
    }
    /* All that it calls but the start of the team is the wait for its end. */
    if (is_named(reader, caller, "__kmpc_fork_call") && !is_named(reader, stack, "__kmp_fork_call"))
        frame->activity = OMP_BARRIER;
    frame->activity = traits->named ?: frame->activity;
    if (frame->activity >= OMP_LOCK)
        traits->waits_in = frame->activity;
}

/* A body that ends in a call of another function leaves only that one's frame. */
static bool is_body(const Reader *reader, unsigned stack, const OmpFrame *frame)
{
    const Traits *traits = traits_of(reader, stack);
    unsigned caller = stack_at(reader->profile, stack)->caller;
    if (traits->is_outlined || !traits_of(reader, caller)->runtime)
        return traits->is_outlined;
    if (!traits->is_system)
        return traits_of(reader, caller)->is_system &&
               stack_at(reader->profile, stack)->location != LOCATION_INCOMPLETE;
    bool invokes = is_named(reader, caller, "GOMP_parallel") ||
                   is_named(reader, caller, "__kmp_invoke_microtask") ||
                   (caller == frame->entry && frame->activity == OMP_IDLE);
    return invokes &&
           g_regex_match_simple("^_*mem(set|cpy|move)", function_of(reader->profile, stack)->symbol,
                                G_REGEX_RAW, 0);
}

/* Clang wraps a body in a second function, which says nothing. */
static void drop_wrapper(const Reader *reader, unsigned stack, OmpFrame *frame)
{
    Profile *profile = reader->profile;
    unsigned wrapper = stack_at(profile, stack)->caller;
    stack_at(profile, stack)->caller = stack_at(profile, wrapper)->caller;
    location_of(profile, stack)->inlined &= location_of(profile, wrapper)->inlined;
    frame->first_body = frame->first_body == wrapper ? stack : frame->first_body;
    frame->last_body = frame->last_body == wrapper ? stack : frame->last_body;
}

static void read_frame(const Reader *reader, unsigned stack)
{
    Profile *profile = reader->profile;
    unsigned caller = stack_at(profile, stack)->caller;
    OmpFrame *frame = &reader->frames[stack];
    *frame = reader->frames[caller];
    if (traits_of(reader, stack)->runtime) {
        enter_runtime(reader, stack, frame);
    } else if (frame->in_runtime && is_body(reader, stack, frame)) {
        stack_at(profile, stack)->caller = frame->entry;
        frame->in_runtime = false;
        frame->activity = OMP_WORK;
        frame->first_body = frame->first_body ?: stack;
        frame->last_body = stack;
        frame->body_function = location_of(profile, stack)->function;
    } else if (caller && caller == frame->last_body && traits_of(reader, stack)->is_outlined &&
               traits_of(reader, caller)->is_outlined) {
        drop_wrapper(reader, stack, frame);
    }
}

OmpFrame *openmp_read_frames(Profile *profile)
{
    g_autofree Traits *traits = g_new0(Traits, profile->functions->len);
    bool any = false;
    for (unsigned i = 0; i < profile->functions->len; i++)
        any |= (traits[i].runtime = runtime_of(profile, AT(Function, profile->functions, i))) != 0;
    if (!any || !profile->stacks->len)
        return NULL;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *function = AT(Function, profile->functions, i);
        traits[i].named = traits[i].runtime ? activity_named(function->symbol) : OMP_NONE;
        traits[i].is_outlined = outlined_suffix(function->symbol);
        traits[i].is_system = module_is_system(module_of(profile, function));
    }
    Reader reader = {profile, traits, g_new0(OmpFrame, profile->stacks->len)};
    for (unsigned stack = 1; stack < profile->stacks->len; stack++)
        read_frame(&reader, stack);
    /* A counter's sample has no callers. */
    for (unsigned stack = 1; stack < profile->stacks->len; stack++)
        if (!stack_at(profile, stack)->caller && traits_of(&reader, stack)->waits_in)
            reader.frames[stack].activity = traits_of(&reader, stack)->waits_in;
    return reader.frames;
}
