#include "events/symbol/unwind/unwind.h"

#include "events/symbol/elf/code.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/unwind/calls.h"
#include "events/symbol/unwind/walk.h"

/* Bounds the work on a stack full of plausible return addresses. */
enum { MAX_SEARCH_STEPS = 32768, MAX_NESTED_SEARCHES = 8 };

typedef struct {
    Frame *frames;
    size_t max;
    size_t steps_left;
    unsigned nesting;
} Search;

static Unwound ended(size_t count, Step step)
{
    if (step == STEP_AT_ENTRY)
        return (Unwound){count, UNWIND_COMPLETE};
    return (Unwound){count, step == STEP_PAST_COPY ? UNWIND_TRUNCATED : UNWIND_LOST};
}

static Step follow(Walk *walk, Frame *frames, size_t max, size_t *count)
{
    Step step;
    do {
        if (*count == max)
            return STEP_PAST_COPY;
        step = walk_on(walk, frames, max, count);
    } while (step == STEP_DONE);
    return step;
}

static Unwound leaf_only(Spaces *spaces, pid_t pid, uint64_t pc, Frame *frames, size_t max)
{
    if (max)
        frames[0] = spaces_locate(spaces, pid, pc);
    return (Unwound){MIN(max, 1), UNWIND_LOST};
}

Unwound unwind_stack_placed(Spaces *spaces, pid_t pid, const Registers *registers,
                            const void *stack, size_t size, Frame *frames, uint64_t *stack_pointers,
                            size_t max)
{
    if (!registers_has(registers, REGISTER_PC))
        return (Unwound){0, UNWIND_LOST};
    Process *process = spaces_process(spaces, pid);
    if (!process || registers->is_32_bit || !registers_has(registers, REGISTER_SP))
        return leaf_only(spaces, pid, registers->value[REGISTER_PC], frames, max);
    Walk walk;
    walk_start(&walk, process, registers, stack, size);
    walk.stack_pointers = stack_pointers;
    size_t count = 0;
    Step step = follow(&walk, frames, max, &count);
    return ended(count, step);
}

/* The search functions take the number of frames so far, and return the number at the thread's
 * entry, or 0 if they cannot get there. */
static size_t search_from(Search *search, const Walk *stuck, size_t count);

static bool fits_callee(const Walk *walk, Frame callee)
{
    return !walk->is_call || walk_is_at_signal_return(walk) ||
           call_check(walk->process, walk->frame, callee) != CALL_IMPOSSIBLE;
}

static size_t follow_checked(Search *search, Walk *walk, size_t count)
{
    while (count < search->max && search->steps_left) {
        search->steps_left--;
        if (!fits_callee(walk, search->frames[count - 1]))
            return 0;
        Step step = walk_on(walk, search->frames, search->max, &count);
        if (step == STEP_NEEDS_REGISTER)
            return search_from(search, walk, count);
        if (step != STEP_DONE)
            return step == STEP_AT_ENTRY ? count : 0;
    }
    return 0;
}

static size_t try_frame_register(Search *search, Walk *walk, size_t count, uint64_t guess)
{
    registers_set(&walk->registers, walk->missing, guess);
    return walk_step(walk) == STEP_DONE ? follow_checked(search, walk, count) : 0;
}

/* With the link register lost, the nearest frame record is the caller's own. */
static size_t try_callers_record(Search *search, Walk *walk, size_t count, uint64_t guess)
{
    Frame leaf = walk->frame;
    if (count == search->max)
        return 0;
    walk_report(walk, leaf, search->frames, count);
    if (walk_step_by_record(walk, guess) != STEP_DONE ||
        call_find_between(walk->process, walk->frame, leaf, &search->frames[count]) ==
            CALL_IMPOSSIBLE)
        return 0;
    return follow_checked(search, walk, count + 1);
}

/* Uninitialised locals are where stale return addresses lie, so the search starts above them. */
static uint64_t locals_size(const Walk *walk)
{
    Extent function;
    if (walk->missing != REGISTER_FP || !walk->frame.module->image ||
        !module_function_extent(walk->frame.module, walk->frame.address, &function))
        return 0;
    return code_locals_size(walk->frame.module->image, function.start);
}

static bool lacks_link_register(const Walk *walk)
{
#if defined(__aarch64__)
    return walk->missing == REGISTER_LINK && !walk->is_call;
#else
    (void)walk;
    return false;
#endif
}

static size_t search_from(Search *search, const Walk *stuck, size_t count)
{
    bool lacks_link = lacks_link_register(stuck);
    if (search->nesting == MAX_NESTED_SEARCHES ||
        (!lacks_link && stuck->missing != REGISTER_FP && stuck->missing != REGISTER_BASE))
        return 0;
    search->nesting++;
    size_t total = 0;
    uint64_t unused;
    for (uint64_t guess = stuck->registers.value[REGISTER_SP] + locals_size(stuck);
         !total && search->steps_left && walk_read(stuck, guess, &unused) == STEP_DONE;
         guess += sizeof guess) {
        search->steps_left--;
        Walk walk = *stuck;
        walk.is_guess = true;
        total = lacks_link ? try_callers_record(search, &walk, count, guess)
                           : try_frame_register(search, &walk, count, guess);
    }
    search->nesting--;
    return total;
}

Unwound unwind_blocked_placed(Spaces *spaces, pid_t pid, uint64_t sp, uint64_t pc,
                              const void *stack, size_t size, Frame *frames,
                              uint64_t *stack_pointers, size_t max)
{
    Process *process = spaces_process(spaces, pid);
    if (!process)
        return leaf_only(spaces, pid, pc, frames, max);
    Registers registers = {0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    Walk walk;
    walk_start(&walk, process, &registers, stack, size);
    walk.stack_pointers = stack_pointers;
    size_t count = 0;
    Step step = follow(&walk, frames, max, &count);
    if (step != STEP_NEEDS_REGISTER)
        return ended(count, step);
    Search search = {frames, max, MAX_SEARCH_STEPS, 0};
    size_t total = search_from(&search, &walk, count);
    return total ? ended(total, STEP_AT_ENTRY) : ended(count, step);
}
