/* A compiler moves the body of a parallel region into a function of its own. This moves it back. */
#include "events/model/openmp-private.h"

#include "events/base/pairkey.h"
#include "events/base/spelling.h"

enum { DEEPEST_NESTING = 8 };

bool openmp_starts_body(const Profile *profile, const Location *line, const Function *body)
{
    const Function *caller = AT(Function, profile->functions, line->function);
    const char *suffix = outlined_suffix(body->symbol);
    if (caller->module != body->module || !suffix)
        return !suffix;
    if (line->line && line->line == body->line && line->file == body->file)
        return true;
    /* The call may also have been the last thing that the function did, which leaves no frame. */
    if (suffix == body->symbol)
        return !line->line || !body->line;
    return !outlined_suffix(caller->symbol) && is_part_of_function(body->symbol, caller->symbol);
}

static bool is_body(const Profile *profile, unsigned function)
{
    return outlined_suffix(AT(Function, profile->functions, function)->symbol);
}

/* By the stacks that show who started a body, or who called the runtime at its directive. */
static void find_starters(const Profile *profile, const OmpFrame *frames, unsigned count,
                          unsigned *parents)
{
    g_autoptr(GHashTable) callers = pair_table_new(NULL); /* file and line -> function + 1 */
    for (unsigned stack = 1; stack < count; stack++) {
        const OmpFrame *frame = &frames[stack];
        unsigned caller = stack_at(profile, frame->entry)->caller;
        if (!frame->entry || !caller)
            continue;
        const Location *line = location_of(profile, caller);
        if (stack == frame->entry && line->line)
            g_hash_table_insert(callers, pair_key(g_quark_from_string(line->file), line->line),
                                GUINT_TO_POINTER(line->function + 1));
        if (stack != frame->last_body || !is_body(profile, frame->body_function))
            continue;
        unsigned own = location_of(profile, stack)->function;
        if (own != frame->body_function)
            parents[own] = frame->body_function;
        if (line->function != frame->body_function &&
            openmp_starts_body(profile, line,
                               AT(Function, profile->functions, frame->body_function)))
            parents[frame->body_function] = line->function;
    }
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *body = AT(Function, profile->functions, i);
        unsigned caller = GPOINTER_TO_UINT(
            parents[i] == i && is_body(profile, i)
                ? g_hash_table_lookup(callers, pair_key(g_quark_try_string(body->file), body->line))
                : NULL);
        parents[i] = caller ? caller - 1 : parents[i];
    }
}

/* Of those that have the name in the body's symbol, the last that begins before the body. Without
 * any, the body itself takes that name. */
static unsigned find_named_parent(const Profile *profile, unsigned index)
{
    Function *body = AT(Function, profile->functions, index);
    const char *suffix = outlined_suffix(body->symbol);
    const Function *best = NULL;
    FOR_EACH (Function, function, profile->functions) {
        bool is_main = g_str_has_prefix(body->symbol, "MAIN__");
        if (suffix == body->symbol || function->module != body->module ||
            (function->file != body->file && function->line && body->line) ||
            (function->line > body->line && body->line) || outlined_suffix(function->symbol) ||
            !is_part_of_function(body->symbol, function->symbol) ||
            (is_main && (g_str_equal(function->symbol, "main") ||
                         (!body->line && !g_str_equal(function->symbol, "MAIN__")))))
            continue;
        best = !best || function->line > best->line ? function : best;
    }
    if (best)
        return best - AT(Function, profile->functions, 0);
    g_autofree char *stem = g_strndup(body->symbol, suffix - body->symbol);
    body->name = body->symbol = g_intern_string(*stem ? stem : "omp region");
    return index;
}

static unsigned outermost(const unsigned *parents, unsigned function)
{
    for (int depth = 0; depth < DEEPEST_NESTING; depth++)
        function = parents[function];
    return function;
}

static void renumber(Profile *profile, const unsigned *parents)
{
    GArray *functions = profile->functions;
    g_autofree unsigned *rows = g_new(unsigned, functions->len);
    unsigned kept = 0;
    for (unsigned i = 0; i < functions->len; i++) {
        rows[i] = kept;
        if (parents[i] == i)
            *AT(Function, functions, kept++) = *AT(Function, functions, i);
    }
    g_array_set_size(functions, kept);
    FOR_EACH (Location, location, profile->locations)
        location->function = rows[parents[location->function]];
    for (unsigned i = 0; profile->openmp && i < profile->openmp->loops->len; i++) {
        ParallelLoop *loop = AT(ParallelLoop, profile->openmp->loops, i);
        loop->function = rows[parents[loop->function]];
    }
}

void openmp_merge_bodies(Profile *profile, const OmpFrame *frames, unsigned count)
{
    unsigned functions = profile->functions->len;
    g_autofree unsigned *parents = g_new(unsigned, functions);
    bool any = false;
    for (unsigned i = 0; i < functions; i++)
        any |= is_body(profile, parents[i] = i);
    if (!any)
        return;
    if (frames)
        find_starters(profile, frames, count, parents);
    for (unsigned i = 0; i < functions; i++) {
        unsigned top = outermost(parents, i);
        parents[top] = top; /* ends a circle */
        if (is_body(profile, top))
            parents[top] = find_named_parent(profile, top);
    }
    for (unsigned i = 0; i < functions; i++)
        while (parents[parents[i]] != parents[i] && parents[i] != i)
            parents[i] = parents[parents[i]];
    renumber(profile, parents);
}
