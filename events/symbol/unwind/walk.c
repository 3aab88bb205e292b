#include "events/symbol/unwind/walk.h"

#include "events/symbol/elf/code.h"
#include "events/symbol/elf/plt.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/unwind/calls.h"
#include "events/symbol/unwind/expression.h"

/* A frame pointer further off than any stack is long is just a register in other use. */
enum { MAX_FRAME_BYTES = 8 << 20, FRAME_RECORD_BYTES = 16 };

void walk_start(Walk *walk, Process *process, const Registers *registers, const void *stack,
                size_t size)
{
    *walk = (Walk){.process = process,
                   .stack = stack,
                   .stack_start = registers->value[REGISTER_SP],
                   .stack_size = size,
                   .registers = *registers,
                   .frame = process_locate(process, registers->value[REGISTER_PC])};
}

/* The result is a slot's address if is_slot(), and else the value itself. */
static inline Step evaluate(Walk *walk, RegisterRule place, const uint64_t *cfa, uint64_t *result)
{
    if (place.kind == PLACE_SAVED && cfa) {
        *result = *cfa + place.offset;
        return STEP_DONE;
    }
    if (place.kind == PLACE_EXPRESSION)
        return expression_evaluate(rules_expression(walk->frame.module, place), walk, cfa, result);
    if (place.kind != PLACE_REGISTER)
        return STEP_LOST;
    Step step = walk_register(walk, place.number, result);
    *result += place.offset;
    return step;
}

static inline bool is_slot(const Walk *walk, RegisterRule place)
{
    return place.kind == PLACE_SAVED ||
           (place.kind == PLACE_EXPRESSION &&
            !expression_gives_value(rules_expression(walk->frame.module, place)));
}

static inline bool recover(Walk *walk, RegisterRule place, unsigned number, uint64_t cfa,
                           uint64_t *value)
{
    if (place.kind != PLACE_UNCHANGED) {
        if (evaluate(walk, place, &cfa, value) != STEP_DONE)
            return false;
        if (!is_slot(walk, place))
            return true;
        /* Epilogues restore registers without saying so, leaving a slot outside the frame. */
        if (*value >= walk->registers.value[REGISTER_SP] &&
            (*value < cfa || place.kind == PLACE_SAVED))
            return walk_read(walk, *value, value) == STEP_DONE;
    }
    return walk_register(walk, number, value) == STEP_DONE;
}

static inline Step return_to(Walk *walk, uint64_t pc, uint64_t sp)
{
    pc = code_plain_address(pc);
    Frame caller = process_locate(walk->process, pc - 1);
    if (!caller.module)
        return STEP_LOST;
    walk->frame = caller;
    walk->is_call = true;
    walk->sp_is_minimum = false;
    walk->registers.known = 0;
    registers_set(&walk->registers, REGISTER_PC, pc);
    registers_set(&walk->registers, REGISTER_SP, sp);
    return STEP_DONE;
}

static Step find_cfa(Walk *walk, const Rule *rule, uint64_t *cfa)
{
    if (!walk->sp_is_minimum || rule->cfa.number != REGISTER_SP)
        return evaluate(walk, rule->cfa, NULL, cfa);
    /* The frame pointer points to the slot that holds the previous one. */
    if (rule->frame_pointer.kind != PLACE_SAVED)
        return STEP_LOST;
    *cfa = walk->registers.value[REGISTER_FP] - rule->frame_pointer.offset;
    return STEP_DONE;
}

static Step step_by_rule(Walk *walk, const Rule *rule)
{
    uint64_t cfa = 0, pc = 0, frame_pointer = 0, base = 0;
    Step step = find_cfa(walk, rule, &cfa);
    if (step != STEP_DONE)
        return step;
    /* Every caller's frame lies higher, which is also what ends the walk. */
    uint64_t sp = walk->registers.value[REGISTER_SP];
    if (cfa < sp || (cfa == sp && walk->is_call) || cfa - sp > MAX_FRAME_BYTES)
        return STEP_LOST;
    step = evaluate(walk, rule->return_address, &cfa, &pc);
    if (step == STEP_DONE && is_slot(walk, rule->return_address))
        step = walk_read(walk, pc, &pc);
    if (step != STEP_DONE)
        return step;
    /* Many coroutines end their chain so. */
    if (!pc && walk->is_call && !walk->is_guess)
        return STEP_AT_ENTRY;
    bool has_frame_pointer = recover(walk, rule->frame_pointer, REGISTER_FP, cfa, &frame_pointer);
    bool has_base = recover(walk, rule->base, REGISTER_BASE, cfa, &base);
    step = return_to(walk, pc, cfa);
    if (step == STEP_DONE && has_frame_pointer)
        registers_set(&walk->registers, REGISTER_FP, frame_pointer);
    if (step == STEP_DONE && has_base)
        registers_set(&walk->registers, REGISTER_BASE, base);
    return step;
}

Step walk_step_by_record(Walk *walk, uint64_t record)
{
    if (record % 8 || record - walk->registers.value[REGISTER_SP] > MAX_FRAME_BYTES)
        return STEP_LOST;
    uint64_t frame_pointer = 0, pc = 0;
    Step step = walk_read(walk, record, &frame_pointer);
    if (step == STEP_DONE)
        step = walk_read(walk, record + 8, &pc);
    if (step == STEP_DONE)
        step = return_to(walk, pc, record + FRAME_RECORD_BYTES);
    if (step == STEP_DONE) {
        registers_set(&walk->registers, REGISTER_FP, frame_pointer);
        walk->sp_is_minimum = CALL_PUSHES_BYTES == 0;
    }
    return step;
}

#if defined(__aarch64__)
/* The vDSO has no CFI here, and a leaf need not push a frame record. */
static bool step_by_link_register(Walk *walk)
{
    uint64_t link = 0, record = 0, saved_link = 0;
    if (walk->is_call || walk_register(walk, REGISTER_LINK, &link) != STEP_DONE ||
        walk_register(walk, REGISTER_FP, &record) != STEP_DONE)
        return false;
    if (walk_read(walk, record + 8, &saved_link) == STEP_DONE &&
        code_plain_address(saved_link) == code_plain_address(link))
        return false;
    Walk next = *walk;
    if (return_to(&next, link, walk->registers.value[REGISTER_SP]) != STEP_DONE)
        return false;
    /* Once the function has made a call, the link register points into the function itself. */
    const Module *module = walk->frame.module;
    CallVerdict verdict = call_check(walk->process, next.frame, walk->frame);
    bool is_live = verdict == CALL_CERTAIN ||
                   (verdict == CALL_POSSIBLE && next.frame.module != module) ||
                   (module->image && plt_section_at(module->image, walk->frame.address).end);
    if (is_live) {
        registers_set(&next.registers, REGISTER_FP, record);
        next.sp_is_minimum = true;
        *walk = next;
    }
    return is_live;
}
#endif

/* musl has no CFI for the function that calls main() or a thread's own. Its frame is small, and
 * its return address leads to the entry. */
static bool step_to_entry(Walk *walk)
{
    enum { MAX_WORDS = 16 };
    uint64_t slot = walk->registers.value[REGISTER_SP], pc, target;
    if (!walk->is_call || walk->is_guess || !walk->frame.module->image)
        return false;
    for (int i = 0; i < MAX_WORDS && walk_read(walk, slot, &pc) == STEP_DONE; i++) {
        Walk next = *walk;
        slot += sizeof pc;
        if (return_to(&next, pc, slot) != STEP_DONE)
            continue;
        const Module *module = next.frame.module;
        if (module->image &&
            code_call_before(module->image, next.frame.address + 1, &target) == BRANCH_NONE)
            continue;
        /* The dynamic linker's entry has returned long ago. */
        bool is_entry = rules_find(next.frame, true)->kind == RULE_ENTRY &&
                        (module == walk->frame.module || !g_str_has_prefix(module->name, "ld-"));
        if (is_entry)
            *walk = next;
        return is_entry;
    }
    return false;
}

static Step step_without_cfi(Walk *walk)
{
#if defined(__aarch64__)
    if (step_by_link_register(walk))
        return STEP_DONE;
#endif
    /* Assembly that has pushed nothing, such as clone() around its system call. */
    Walk next = *walk;
    if (!walk->is_call && step_by_rule(&next, rule_at_function_start()) == STEP_DONE &&
        call_lands_just_before(next.frame, walk->frame)) {
        *walk = next;
        return STEP_DONE;
    }

    uint64_t record = 0;
    Step step = walk_register(walk, REGISTER_FP, &record);
    next = *walk;
    if (step == STEP_DONE)
        step = walk_step_by_record(&next, record);
    if (step != STEP_DONE)
        return step;
    /* Code that keeps no frame pointer leaves an ancestor's in place, which would skip callers. */
    if (!walk_is_at_signal_return(&next) &&
        call_check(walk->process, next.frame, walk->frame) == CALL_IMPOSSIBLE)
        return STEP_LOST;
    *walk = next;
    return STEP_DONE;
}

static Step step_over_signal(Walk *walk)
{
    Registers saved = {0};
    uint64_t sp = walk->registers.value[REGISTER_SP];
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value = 0;
        Step step = walk_read(walk, sp + code_signal_slot(number), &value);
        if (step != STEP_DONE)
            return step;
        registers_set(&saved, number, value);
    }
    Frame interrupted = process_locate(walk->process, saved.value[REGISTER_PC]);
    if (!interrupted.module || walk->sp_is_minimum)
        return STEP_LOST;
    /* After a handler on an alternate stack, the rest is not in the copy. */
    if (saved.value[REGISTER_SP] <= sp)
        walk->stack_size = 0;
    walk->registers = saved;
    walk->frame = interrupted;
    walk->is_call = false;
    return STEP_DONE;
}

Step walk_step(Walk *walk)
{
    if (!walk->frame.module)
        return STEP_LOST;
    const Rule *rule = rules_find(walk->frame, walk->is_call);
    switch (rule->kind) {
    case RULE_STEP:
        return step_by_rule(walk, rule);
    case RULE_NO_CFI: {
        Step step = step_without_cfi(walk);
        return step != STEP_DONE && step_to_entry(walk) ? STEP_DONE : step;
    }
    case RULE_SIGNAL:
        return step_over_signal(walk);
    case RULE_ENTRY:
    case RULE_PLANTED:
        return STEP_AT_ENTRY;
    default:
        return STEP_LOST;
    }
}

bool walk_is_at_signal_return(const Walk *walk)
{
    return walk->is_call && rules_find(walk->frame, true)->kind == RULE_SIGNAL;
}

Frame walk_frame(const Walk *walk)
{
    /* No call precedes the code that a handler or a coroutine returns to. */
    RuleKind kind = walk->is_call ? rules_find(walk->frame, true)->kind : RULE_STEP;
    return process_pin(walk->process,
                       (Frame){walk->frame.module, walk->frame.address + (kind == RULE_SIGNAL ||
                                                                          kind == RULE_PLANTED)});
}

static Vm *vm_for(const Walk *walk)
{
    if (!walk->frame.module || rules_find(walk->frame, walk->is_call)->kind != RULE_NO_CFI)
        return NULL;
    return process_vm(walk->process, walk->frame.module);
}

static bool is_generated(const Process *process, uint64_t address)
{
    const MappedRange *region = extents_find(process_regions(process), address);
    return region && !region->module;
}

static Step step_by_vm(Walk *walk, const VmFrame *frame)
{
    uint64_t record = walk->registers.value[REGISTER_FP];
    if (frame->caller.pc &&
        frame->caller.sp >= walk->registers.value[REGISTER_SP] + walk->is_call &&
        return_to(walk, frame->caller.pc, frame->caller.sp) == STEP_DONE) {
        if (frame->caller.fp)
            registers_set(&walk->registers, REGISTER_FP, frame->caller.fp);
        return STEP_DONE;
    }
    if (frame->has_record && registers_has(&walk->registers, REGISTER_FP))
        return walk_step_by_record(walk, record);
    return frame->is_past_copy ? STEP_PAST_COPY : STEP_LOST;
}

Step walk_on(Walk *walk, Frame *frames, size_t max, size_t *count)
{
    const Registers *registers = &walk->registers;
    Vm *vm = vm_for(walk);
    VmFrame frame = {0};
    VmPosition position = {
        .stack = bytes_over(walk->stack, walk->stack_size),
        .stack_start = walk->stack_start,
        .at = {registers->value[REGISTER_PC], registers->value[REGISTER_SP],
               registers_has(registers, REGISTER_FP) ? registers->value[REGISTER_FP] : 0},
        .is_call = walk->is_call,
        .is_generated = walk->frame.module && walk->frame.module->kind == MODULE_JIT};
#if defined(__aarch64__)
    position.link = registers_has(registers, REGISTER_LINK) ? registers->value[REGISTER_LINK] : 0;
#endif
    position.is_called_by_generated =
        vm && !walk->is_call && is_generated(walk->process, vm_frameless_caller(&position).pc);
    bool is_known = vm && vm->read_frame(vm, &position, &frame);
    if (!is_known || !frame.site || frame.is_helper)
        walk_report(walk, walk_frame(walk), frames, (*count)++);
    if (!is_known)
        return walk_step(walk);
    if (frame.site && *count < max)
        walk_report(walk, process_vm_frame(walk->process, frame.site), frames, (*count)++);
    return step_by_vm(walk, &frame);
}
