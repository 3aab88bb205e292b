#include "events/symbol/unwind/rules.h"

#include "events/base/each.h"
#include "events/symbol/elf/code.h"
#include "events/symbol/elf/gotable.h"
#include "events/symbol/elf/lines.h"
#include "events/symbol/elf/plt.h"
#include "events/symbol/elf/registers.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/space/module-private.h"

#include <dwarf.h>
#include <stdlib.h>

enum { FIRST_CAPACITY_BITS = 6, MAX_CAPACITY_BITS = 17, MAX_ENTRY_CODE_BYTES = 128 };

typedef struct {
    uint64_t key; /* 0 if free */
    Rule rule;
} Slot;

struct Rules {
    Dwarf_CFI *eh_frame;
    GArray *expressions;
    Slot *slots; /* open addressing, at most half full */
    unsigned capacity_bits;
    size_t used;
};

static Rules *rules_new(const Image *image)
{
    Rules *rules = g_new0(Rules, 1);
    rules->expressions = ARRAY_OF(Expression);
    rules->capacity_bits = FIRST_CAPACITY_BITS;
    rules->slots = g_new0(Slot, (size_t)1 << rules->capacity_bits);
    if (image_is_intact(image))
        rules->eh_frame = dwarf_getcfi_elf(image_elf(image));
    if (rules->eh_frame && !image_is_intact(image))
        g_clear_pointer(&rules->eh_frame, dwarf_cfi_end);
    return rules;
}

static void rules_free(Rules *rules)
{
    g_clear_pointer(&rules->eh_frame, dwarf_cfi_end);
    g_array_unref(rules->expressions);
    g_free(rules->slots);
    g_free(rules);
}

const Rule *rule_at_function_start(void)
{
    static const Rule rule = {
        .kind = RULE_STEP,
        .cfa = {PLACE_REGISTER, REGISTER_SP, CALL_PUSHES_BYTES},
#if defined(__x86_64__)
        .return_address = {PLACE_SAVED, 0, -CALL_PUSHES_BYTES},
#else
        .return_address = {PLACE_REGISTER, REGISTER_LINK, 0},
#endif
    };
    return &rule;
}

static RegisterRule simple_place(PlaceKind kind, uint64_t number, int64_t offset)
{
    if (number >= REGISTER_COUNT || offset != (int32_t)offset)
        return (RegisterRule){.kind = PLACE_UNKNOWN};
    return (RegisterRule){kind, number, offset};
}

/* libdw keeps the operations for as long as the CFI. */
static RegisterRule expression_place(Rules *rules, const Dwarf_Op *operations, size_t count)
{
    Expression expression = {operations, count};
    g_array_append_val(rules->expressions, expression);
    return (RegisterRule){.kind = PLACE_EXPRESSION, .offset = rules->expressions->len - 1};
}

static RegisterRule compile_cfa(Rules *rules, Dwarf_Frame *row)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(row, &operations, &count) != 0 || !count)
        return (RegisterRule){.kind = PLACE_UNKNOWN};
    if (count == 1 && operations->atom == DW_OP_bregx)
        return simple_place(PLACE_REGISTER, operations->number, operations->number2);
    return expression_place(rules, operations, count);
}

static RegisterRule compile_register(Rules *rules, Dwarf_Frame *row, int number,
                                     PlaceKind if_undefined)
{
    Dwarf_Op scratch[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, scratch, &operations, &count) != 0)
        return (RegisterRule){.kind = PLACE_UNKNOWN};
    if (!count)
        return (RegisterRule){.kind = operations ? if_undefined : PLACE_UNCHANGED};
    if (operations != scratch)
        return expression_place(rules, operations, count);
    if (scratch[0].atom == DW_OP_regx)
        return simple_place(PLACE_REGISTER, scratch[0].number, 0);
    if (scratch[count - 1].atom == DW_OP_stack_value)
        return (RegisterRule){.kind = PLACE_UNKNOWN};
    return simple_place(PLACE_SAVED, 0, count > 1 ? scratch[1].number : 0);
}

static bool is_undefined(Dwarf_Frame *row, int number)
{
    Dwarf_Op scratch[3], *operations;
    size_t count;
    return dwarf_frame_register(row, number, scratch, &operations, &count) == 0 && !count &&
           operations;
}

/* glibc's lazy-binding code on arm64 leaves the PLT's push out of its CFA, which shows as a return
 * address saved above the frame. */
static void include_return_address(Rule *rule)
{
    if (rule->cfa.kind != PLACE_REGISTER || rule->return_address.kind != PLACE_SAVED ||
        rule->return_address.offset != 8 || rule->frame_pointer.kind != PLACE_UNCHANGED ||
        rule->base.kind != PLACE_UNCHANGED)
        return;
    rule->cfa = simple_place(PLACE_REGISTER, rule->cfa.number, (int64_t)rule->cfa.offset + 16);
    rule->return_address.offset -= 16;
}

static Rule compile_row(Rules *rules, Dwarf_Frame *row, int return_register)
{
    if (is_undefined(row, return_register))
        return (Rule){.kind = RULE_ENTRY};
    /* libdw calls some callee-saved registers undefined when the CFI does not mention them. */
    Rule rule = {
        .cfa = compile_cfa(rules, row),
        .return_address = compile_register(rules, row, return_register, PLACE_UNKNOWN),
        .frame_pointer = compile_register(rules, row, REGISTER_FP, PLACE_UNCHANGED),
        .base = compile_register(rules, row, REGISTER_BASE, PLACE_UNCHANGED),
    };
    if (rule.return_address.kind == PLACE_UNCHANGED && return_register != REGISTER_PC)
        rule.return_address = simple_place(PLACE_REGISTER, return_register, 0);
    if (CALL_PUSHES_BYTES == 0)
        include_return_address(&rule);
    if (rule.cfa.kind == PLACE_UNKNOWN || rule.return_address.kind == PLACE_UNKNOWN ||
        rule.return_address.kind == PLACE_UNCHANGED)
        rule.kind = RULE_UNUSABLE;
    return rule;
}

static bool has_debug_frame(const Image *image)
{
    return image && (image_section(image, ".debug_frame") || image_section(image, ".zdebug_frame"));
}

static Dwarf_Frame *find_row(Module *module, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (module->rules->eh_frame && dwarf_cfi_addrframe(module->rules->eh_frame, address, &row) == 0)
        return row;
    /* Opening DWARF is slow, so first see whether it can help. */
    if (!has_debug_frame(module->image) && !has_debug_frame(module_debug_image(module)))
        return NULL;
    Dwarf_CFI *cfi = module_lines(module) ? lines_cfi(module->lines) : NULL;
    return cfi && dwarf_cfi_addrframe(cfi, address, &row) == 0 ? row : NULL;
}

/* The dynamic linker's _start, which runs on into the calls of constructors, has no CFI. */
static bool is_entry_code(Module *module, uint64_t address)
{
    uint64_t entry = image_entry(module->image);
    if (!entry || address - entry >= MAX_ENTRY_CODE_BYTES)
        return false;
    Extent fde;
    if (module_fde_before(module, address, &fde) && fde.end > entry)
        return false;
    const ElfSymbol *symbol = symbols_function_at(module_symbols(module), address);
    return !symbol || symbol->extent.start <= entry || symbol->extent.end == symbol->extent.start;
}

static bool is_frameless(Module *module, uint64_t address)
{
    Extent plt = plt_section_at(module->image, address);
    if (plt.end)
        return code_plt_is_frameless(module->image, plt, address);
    return code_is_frameless(module->image, address) ||
           address == image_section_extent(module->image, ".init").start ||
           address == image_section_extent(module->image, ".fini").start;
}

static Rule compile_go(const GoFunction *function)
{
    if (function->is_root || function->sp_offset < 0)
        return (Rule){.kind = function->is_root ? RULE_ENTRY : RULE_UNUSABLE};
    Rule rule = *rule_at_function_start();
    rule.frame_pointer.kind = rule.base.kind = PLACE_UNKNOWN;
    rule.cfa = simple_place(PLACE_REGISTER, REGISTER_SP, function->sp_offset + CALL_PUSHES_BYTES);
    /* The link register is saved at the bottom of the frame. */
    if (CALL_PUSHES_BYTES == 0 && function->sp_offset)
        rule.return_address = simple_place(PLACE_SAVED, 0, -function->sp_offset);
    return rule;
}

/* As makecontext() leaves one, which leads to the start of a function, or Boost.Context. */
static bool is_planted(Module *module, uint64_t return_address)
{
    const ElfSymbol *symbol = symbols_function_at(module_symbols(module), return_address);
    if (symbol && g_str_equal(symbol->name, "make_fcontext"))
        return true;
    Extent function;
    uint64_t target;
    return module_function_extent(module, return_address, &function) &&
           function.start == return_address &&
           code_call_before(module->image, return_address, &target) == BRANCH_NONE &&
           !code_is_signal_return(module->image, return_address);
}

static Rule compile(Module *module, uint64_t address, bool is_call)
{
    GoFunction function;
    if (go_function_at(module_go_table(module), address, &function))
        return compile_go(&function);
    if (is_call && image_is_intact(module->image)) {
        if (code_is_thread_start(module->image, address + 1))
            return (Rule){.kind = RULE_ENTRY};
        if (is_planted(module, address + 1))
            return (Rule){.kind = RULE_PLANTED};
    }
    g_autofree Dwarf_Frame *row = find_row(module, address);
    bool is_signal = false;
    int return_register = row ? dwarf_frame_info(row, NULL, NULL, &is_signal) : -1;
    if (row && !is_signal)
        return return_register < 0 ? (Rule){.kind = RULE_UNUSABLE}
                                   : compile_row(module->rules, row, return_register);

    /* The kernel's layout is fixed, and is followed directly: arm64 and musl have no CFI for it. */
    if (!image_is_intact(module->image))
        return (Rule){.kind = RULE_UNUSABLE};
    if (code_is_signal_return(module->image, address + is_call))
        return (Rule){.kind = RULE_SIGNAL};
    if (row)
        return (Rule){.kind = RULE_UNUSABLE};
    if (is_entry_code(module, address))
        return (Rule){.kind = RULE_ENTRY};
    if (!is_call && is_frameless(module, address))
        return *rule_at_function_start();
    return (Rule){.kind = RULE_NO_CFI};
}

static Slot *find_slot(const Rules *rules, uint64_t key)
{
    size_t mask = ((size_t)1 << rules->capacity_bits) - 1;
    size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - rules->capacity_bits);
    while (rules->slots[index].key && rules->slots[index].key != key)
        index = (index + 1) & mask;
    return &rules->slots[index];
}

static void make_room(Rules *rules)
{
    size_t capacity = (size_t)1 << rules->capacity_bits;
    if (rules->used < capacity / 2)
        return;
    g_autofree Slot *old = rules->slots;
    /* At the limit, starting afresh bounds memory, and the hot rules soon come back. */
    bool keeps_rules = rules->capacity_bits < MAX_CAPACITY_BITS;
    rules->capacity_bits += keeps_rules;
    rules->slots = g_new0(Slot, (size_t)1 << rules->capacity_bits);
    for (size_t i = 0; keeps_rules && i < capacity; i++)
        if (old[i].key)
            *find_slot(rules, old[i].key) = old[i];
    if (!keeps_rules) {
        rules->used = 0;
        g_array_set_size(rules->expressions, 0);
    }
}

const Rule *rules_find(Frame frame, bool is_call)
{
    static const Rule no_cfi = {.kind = RULE_NO_CFI}, unusable = {.kind = RULE_UNUSABLE};
    Module *module = frame.module;
    if (!module->rules) {
        if (module->kind == MODULE_JIT)
            return &no_cfi;
        /* In a file we cannot read, the frame pointer may be an ancestor's, and skip callers. */
        if (!module->image || !image_is_native(module->image))
            return &unusable;
        module->rules = rules_new(module->image);
        module->free_rules = rules_free;
    }
    uint64_t key = frame.address << 2 | (uint64_t)is_call << 1 | 1;
    Slot *slot = find_slot(module->rules, key);
    if (!slot->key) {
        make_room(module->rules);
        slot = find_slot(module->rules, key);
        *slot = (Slot){key, compile(module, frame.address, is_call)};
        module->rules->used++;
    }
    return &slot->rule;
}

Expression rules_expression(const Module *module, RegisterRule place)
{
    return *AT(Expression, module->rules->expressions, place.offset);
}
