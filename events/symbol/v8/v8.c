/*
 * All of V8's frames are chained by their frame pointers. That of a JavaScript function holds the
 * function, and its bytecodes unless it is optimized; any other holds a number in their place.
 */
#include "events/symbol/v8/v8.h"

#include "events/symbol/v8/compiled.h"

typedef struct {
    Vm vm;
    V8Heap heap;
    V8Functions *functions; /* both NULL if the heap is not understood */
    V8Compiled *compiled;
} V8;

static const NamingNotes LINELESS = {
    "node", "its memory",
    "V8 keeps no lines for it, or had ended when it was read, or it is WebAssembly",
    "Record a longer run. For WebAssembly, start node with --perf-basic-prof."};
static const NamingNotes MAGLEV = {
    .lack = "V8's Maglev compiler keeps no lines, so inlined functions count as their callers, too",
    .remedy = "Start node with --no-maglev, and record again."};

static bool is_in_javascript(const V8 *v8, const VmPosition *position)
{
    return v8_is_object(vm_stack_word(position, position->at.fp + v8->heap.frame_marker));
}

static uint64_t shared_of_frame(const V8 *v8, const VmPosition *position)
{
    const V8Heap *heap = &v8->heap;
    uint64_t closure = vm_stack_word(position, position->at.fp + heap->frame_function);
    return is_in_javascript(v8, position) ? v8_field(heap, closure, heap->function_shared) : 0;
}

static const V8Bytecodes *bytecodes_of_frame(V8 *v8, const VmPosition *position)
{
    uint64_t array = vm_stack_word(position, position->at.fp + v8->heap.frame_bytecodes);
    return is_in_javascript(v8, position)
               ? v8_bytecodes_at(v8->compiled, array, shared_of_frame(v8, position))
               : NULL;
}

static unsigned site_in(V8 *v8, const V8Function *function, uint64_t position)
{
    SourceFrame source = v8_function_frame(function, position);
    return vm_site(&v8->vm, &source, 1);
}

static bool are_one(const V8Function *a, const V8Function *b)
{
    return a->name == b->name && a->definition.file == b->definition.file &&
           a->definition.line == b->definition.line;
}

/* Whether the frame pointer is still, or again, that of the function's caller. */
static bool lacks_frame(V8 *v8, const VmPosition *position, const V8Function *function)
{
    if (position->is_call || position->at.fp + v8->heap.frame_function < position->at.sp)
        return false;
    const V8Function *owner = v8_function_of(v8->functions, shared_of_frame(v8, position));
    return owner ? !are_one(owner, function) : !is_in_javascript(v8, position);
}

static void read_compiled(V8 *v8, const V8Code *code, const VmPosition *position, VmFrame *frame)
{
    const V8Function *function = code->function;
    if (code->kind == V8_OPTIMIZED) {
        SourceFrame frames[MAX_SOURCE_FRAMES];
        size_t count = v8_code_frames(code, position->at.pc - position->is_call, frames);
        frame->site = vm_site(&v8->vm, frames, count);
    } else {
        const V8Bytecodes *bytecodes =
            v8_bytecodes_at(v8->compiled, code->data, shared_of_frame(v8, position));
        if (!bytecodes)
            return;
        function = bytecodes->function;
        uint64_t offset =
            v8_position_at(code->positions, position->at.pc - position->is_call - code->code.start);
        frame->site = site_in(
            v8, function, code->positions->len ? v8_position_at(bytecodes->positions, offset) : 0);
    }
    if (!lacks_frame(v8, position, function))
        return;
    VmPosition entry = *position;
    if (vm_stack_word(position, position->at.sp) == position->at.fp)
        entry.at.sp += V8_WORD;
    frame->caller = vm_frameless_caller(&entry);
}

/* Between calls, the interpreter keeps the current bytecode only in a register. */
static uint64_t position_of_call(const V8 *v8, const VmPosition *position,
                                 const V8Bytecodes *bytecodes)
{
    const V8Heap *heap = &v8->heap;
    int64_t offset =
        v8_integer(vm_stack_word(position, position->at.fp + heap->frame_bytecode_offset)) -
        (heap->bytecodes_data - 1);
    return position->is_call && offset >= 0 ? v8_position_at(bytecodes->positions, offset) : 0;
}

/* The pc is in the interpreter, or in a routine that runs in its caller's frame. */
static void read_builtin(V8 *v8, const VmPosition *position, VmFrame *frame)
{
    if (position->is_called_by_generated && !position->is_generated) {
        VmRegisters caller = vm_frameless_caller(position);
        const V8Code *code = v8_code_at(v8->compiled, caller.pc - 1);
        const V8Function *owner = v8_function_of(v8->functions, shared_of_frame(v8, position));
        if (code && code->function && owner && are_one(owner, code->function)) {
            frame->caller = caller;
            return;
        }
    }
    const V8Bytecodes *bytecodes = bytecodes_of_frame(v8, position);
    if (bytecodes) {
        frame->site = site_in(v8, bytecodes->function, position_of_call(v8, position, bytecodes));
    } else {
        const V8Function *owner = v8_function_of(v8->functions, shared_of_frame(v8, position));
        frame->site = owner && !position->is_call ? site_in(v8, owner, 0) : 0;
    }
    frame->is_helper = !position->is_call && !position->is_generated;
}

static bool read_frame(Vm *vm, const VmPosition *position, VmFrame *frame)
{
    V8 *v8 = (V8 *)vm;
    if (!v8->compiled || !position->at.fp)
        return false;
    frame->has_record = true;
    /* WebAssembly lies outside the heap, where it would be sought in vain. */
    bool is_other = position->is_call && !is_in_javascript(v8, position) &&
                    !vm_is_past_copy(position, position->at.fp);
    const V8Code *code = position->is_generated && !is_other
                             ? v8_code_at(v8->compiled, position->at.pc - position->is_call)
                             : NULL;
    bool is_compiled = code && (code->kind == V8_OPTIMIZED || code->kind == V8_BASELINE);
    if (!position->is_call && !(is_compiled && code->positions->len))
        vm_note_lack(vm, is_compiled && code->kind == V8_OPTIMIZED ? &MAGLEV : &LINELESS);
    if (code && code->kind == V8_REGEXP)
        frame->site = vm_stub_site(vm, "RegExp");
    else if (is_compiled)
        read_compiled(v8, code, position, frame);
    else
        read_builtin(v8, position, frame);
    return true;
}

static void clear(Vm *vm)
{
    V8 *v8 = (V8 *)vm;
    g_clear_pointer(&v8->compiled, v8_compiled_free);
    g_clear_pointer(&v8->functions, v8_functions_free);
}

Vm *v8_open(Remote *memory, GHashTable *exports, uint64_t bias)
{
    V8 *v8 = g_new0(V8, 1);
    v8->vm = (Vm){.read_frame = read_frame, .clear = clear, .notes.runtime = "node"};
    vm_init(&v8->vm, memory);
    if (!v8_heap_open(&v8->heap, memory, exports, bias)) {
        vm_note_failure(&v8->vm, "Start node with --perf-basic-prof "
                                 "--interpreted-frames-native-stack, and record again.");
        return &v8->vm;
    }
    v8->functions = v8_functions_new(&v8->heap);
    v8->compiled = v8_compiled_new(&v8->heap, v8->functions);
    v8->vm.notes = LINELESS;
    return &v8->vm;
}
