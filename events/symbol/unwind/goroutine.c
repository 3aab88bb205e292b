#include "events/symbol/unwind/goroutine.h"

#include "events/symbol/elf/code.h"
#include "events/symbol/elf/gotable.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/unwind/calls.h"

static bool function_at(Frame frame, GoFunction *function)
{
    return frame.module && go_function_at(module_go_table(frame.module), frame.address, function);
}

static Frame caller_at(Process *process, uint64_t return_address)
{
    return process_locate(process, code_plain_address(return_address) - 1);
}

static bool is_among(Frame frame, const Frame *frames, size_t count)
{
    while (count--)
        if (frames[count].module == frame.module && frames[count].address == frame.address)
            return true;
    return false;
}

/* The closures of `f` are named f.func1 and so on, and mostly lie just after it. */
static Frame parent_of_closure(Frame closure)
{
    enum { MAX_SIBLINGS = 8 };
    GoFunction function;
    if (!function_at(closure, &function))
        return (Frame){0};
    const char *name = function.name, *suffix = strstr(name, ".func");
    for (int i = 0; suffix && i < MAX_SIBLINGS &&
                    function_at((Frame){closure.module, function.extent.start - 1}, &function);
         i++)
        if (g_str_has_prefix(name, function.name) && name + strlen(function.name) == suffix)
            return (Frame){closure.module, function.extent.start};
    return (Frame){0};
}

/* Before Go 1.21 the switch has no frame, so the chain skips the function that called it. */
static Frame skipped_frame(Process *process, Frame caller, const Frame *frames, size_t count)
{
    Frame between;
    if (call_find_between(process, caller, frames[count - 1], &between) == CALL_CERTAIN)
        return between;
    return count > 1 ? parent_of_closure(frames[count - 2]) : (Frame){0};
}

Unwound unwind_into_goroutine(Process *process, const uint64_t *chain, size_t length,
                              Unwound so_far, Frame *frames, size_t max)
{
    size_t count = so_far.count, next = 1;
    GoFunction function;
    if (!process || so_far.end != UNWIND_LOST || !count || count == max ||
        !function_at(frames[count - 1], &function) || !function.switches_stacks)
        return so_far;
    while (next < length && is_among(caller_at(process, chain[next]), frames, count))
        next++;
    Frame caller = next < length ? caller_at(process, chain[next]) : (Frame){0};
    if (!function_at(caller, &function))
        return so_far;
    if (call_check(process, caller, frames[count - 1]) != CALL_CERTAIN) {
        frames[count] = skipped_frame(process, caller, frames, count);
        if (!frames[count++].module)
            return so_far;
    }
    for (; next < length && count < max; next++) {
        frames[count] = caller_at(process, chain[next]);
        if (!function_at(frames[count], &function))
            return (Unwound){count, UNWIND_LOST};
        count++;
        if (function.is_root)
            return (Unwound){count, UNWIND_COMPLETE};
    }
    return (Unwound){count, UNWIND_TRUNCATED};
}
