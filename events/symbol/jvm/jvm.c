#include "events/symbol/jvm/jvm.h"

#include "events/base/pairkey.h"
#include "events/symbol/elf/code.h"
#include "events/symbol/jvm/blobs.h"
#include "events/symbol/jvm/flags.h"

/* Of an interpreted frame, in bytes below its frame pointer. */
enum {
    CALLERS_SP = 8,
    METHOD = 24,
    BYTECODE_IN_JAVA_8 = 56,
    BYTECODE = CALL_PUSHES_BYTES ? 64 : 72,
};
enum { WORD = 8, MAX_TRIES = 8, MAX_PLACES = 1 << 18 };

/* What was found at a pc of a compiled method. */
typedef struct {
    uint64_t compile_id;
    unsigned site;
    bool is_rough;
} Place;

typedef struct {
    Vm vm;
    GHashTable *exports;
    uint64_t bias, details_flag;
    unsigned tries;
    JvmLayout layout;
    Blobs *blobs; /* once the layout is known */
    GHashTable *places;
} Jvm;

static const NamingNotes INTERPRETED = {
    .lack =
        "the JVM was interpreting it, or had ended when it was read, or its classes have no lines",
    .remedy = "Record a longer run, of classes not built with -g:none."};
static const NamingNotes ROUGH = {
    .lack = "the JVM compiled it without notes between safepoints, so inlined methods may count as "
            "their callers, too",
    .remedy = "Start java with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints, and record "
              "again."};

static bool has_details_on(const Jvm *jvm)
{
    return remote_number(jvm->vm.memory, jvm->details_flag, 1);
}

static void note_success(Jvm *jvm)
{
    jvm->vm.notes.named_by =
        has_details_on(jvm) ? "its memory, with DebugNonSafepoints on" : "its memory";
}

static bool is_ready(Jvm *jvm)
{
    if (jvm->blobs || jvm->tries++ >= MAX_TRIES)
        return jvm->blobs;
    if (!jvm_layout_read(&jvm->layout, jvm->vm.memory, jvm->exports, jvm->bias)) {
        vm_note_failure(&jvm->vm,
                        "Run 'jcmd PID Compiler.perfmap' while perfset records, or start "
                        "java with -XX:+UnlockDiagnosticVMOptions "
                        "-XX:+DumpPerfMapAtExit; -XX:+PreserveFramePointer adds callers.");
        return false;
    }
    jvm->blobs = blobs_new(&jvm->layout);
    jvm->details_flag = jvm_details_flag(&jvm->layout);
    note_success(jvm);
    vm_note_lack(&jvm->vm, &INTERPRETED);
    return true;
}

static bool is_call_stub(const Jvm *jvm, uint64_t pc)
{
    return pc == jvm_get(&jvm->layout, 0, jvm->layout.call_stub_return);
}

static bool is_return_address(Jvm *jvm, uint64_t pc)
{
    const Blob *blob = blobs_find(jvm->blobs, pc);
    return blob &&
           (blob->kind == BLOB_METHOD ? blob_returns_to(blob, pc)
                                      : blob->kind == BLOB_INTERPRETER || is_call_stub(jvm, pc));
}

/* The interpreter steps past `monitorenter` before it waits there. */
static uint64_t current_bytecode(const Jvm *jvm, uint64_t saved)
{
    enum { MONITORENTER = 0xc2, FIRST_CALL = 0xb6, LAST_CALL = 0xbd, FIRST_REWRITTEN_CALL = 0xe3 };
    uint8_t around[2];
    bool is_entering = remote_read(jvm->vm.memory, saved - 1, around, sizeof around) &&
                       around[0] == MONITORENTER && around[1] < FIRST_REWRITTEN_CALL &&
                       (around[1] < FIRST_CALL || around[1] > LAST_CALL);
    return saved - is_entering;
}

static void read_interpreted(Jvm *jvm, const VmPosition *position, VmFrame *frame)
{
    uint64_t fp = position->at.fp;
    const JvmMethod *method = blobs_method_at(jvm->blobs, vm_stack_word(position, fp - METHOD));
    frame->is_past_copy = vm_is_past_copy(position, fp + WORD);
    if (!method) {
        frame->site = vm_stub_site(&jvm->vm, "Interpreter");
        return;
    }
    if (!position->is_call)
        vm_note_lack(&jvm->vm, &INTERPRETED);
    /* Between calls, the current bytecode is only in a register. */
    uint64_t slot = fp - (jvm->layout.heaps.size ? BYTECODE : BYTECODE_IN_JAVA_8);
    SourceFrame source = jvm_method_frame(
        method, position->is_call
                    ? current_bytecode(jvm, vm_stack_word(position, slot)) - method->bytecodes
                    : UINT64_MAX);
    frame->site = vm_site(&jvm->vm, &source, 1);
    frame->caller = (VmRegisters){.pc = vm_stack_word(position, fp + WORD),
                                  .sp = vm_stack_word(position, fp - CALLERS_SP),
                                  .fp = vm_stack_word(position, fp)};
    if (frame->caller.sp <= fp)
        frame->caller.sp = fp + WORD + WORD;
}

static Place compiled_place(Jvm *jvm, Blob *blob, const VmPosition *position)
{
    uint64_t pc = position->at.pc;
    /* Deoptimising a frame sends its return address to a handler. */
    if (position->is_call && !blob_returns_to(blob, pc)) {
        uint64_t original = vm_stack_word(position, position->at.sp + blob->original_pc_offset);
        pc = blob_returns_to(blob, original) ? original : pc;
    }
    gpointer key = GSIZE_TO_POINTER(pc << 1 | position->is_call);
    const Place *place = g_hash_table_lookup(jvm->places, key);
    if (place && place->compile_id == blob->compile_id)
        return *place;

    PcKind kind = position->is_call                                           ? AT_RETURN
                  : has_details_on(jvm) && blob_has_details(jvm->blobs, blob) ? AT_INSTRUCTION
                                                                              : AT_ROUGHLY;
    note_success(jvm);
    SourceFrame frames[MAX_SOURCE_FRAMES];
    Place found = {blob->compile_id,
                   vm_site(&jvm->vm, frames, blob_frames_at(jvm->blobs, blob, pc, kind, frames)),
                   kind == AT_ROUGHLY && blob->points->len};
    if (g_hash_table_size(jvm->places) == MAX_PLACES)
        g_hash_table_remove_all(jvm->places);
    g_hash_table_insert(jvm->places, key, g_memdup2(&found, sizeof found));
    return found;
}

/* On x86-64 a method ends with `add rsp, N; pop rbp`, a poll for safepoints, and `ret`. */
static bool is_leaving(const Jvm *jvm, uint64_t pc)
{
    enum { LONGEST_POLL = 14, LONGEST_ADD = 7, BEFORE = LONGEST_POLL + LONGEST_ADD };
    uint8_t code[BEFORE + LONGEST_POLL + 1];
    if (!CALL_PUSHES_BYTES || !remote_read(jvm->vm.memory, pc - BEFORE, code, sizeof code))
        return false;
    for (const uint8_t *pop = code + BEFORE; pop >= code + LONGEST_ADD; pop--)
        if (*pop == 0x5d && (memcmp(pop - 4, "\x48\x83\xc4", 3) == 0 ||
                             memcmp(pop - LONGEST_ADD, "\x48\x81\xc4", 3) == 0))
            return !memchr(pop, 0xc3, code + BEFORE - pop);
    return false;
}

static VmRegisters caller_above(const VmPosition *position, uint64_t frame_bytes)
{
    uint64_t sp = position->at.sp + frame_bytes;
    return (VmRegisters){.pc = code_plain_address(vm_stack_word(position, sp - WORD)),
                         .sp = sp,
                         .fp = vm_stack_word(position, sp - WORD - WORD)};
}

/* The frame may be absent or half built, so each place is tried until a return address is found. */
static void find_caller_of_leaf(Jvm *jvm, const VmPosition *position, uint64_t frame_bytes,
                                bool is_framed, VmFrame *frame)
{
    const VmRegisters *at = &position->at;
    VmRegisters whole = caller_above(position, frame_bytes), unsaved = whole;
    unsaved.fp = at->fp;
    VmRegisters candidates[] = {is_framed ? whole : (VmRegisters){0}, vm_frameless_caller(position),
                                caller_above(position, CALL_PUSHES_BYTES ? WORD + WORD : 0),
                                unsaved};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && !frame->caller.pc; i++)
        if (candidates[i].pc && is_return_address(jvm, candidates[i].pc))
            frame->caller = candidates[i];
}

static bool read_frame(Vm *vm, const VmPosition *position, VmFrame *frame)
{
    Jvm *jvm = (Jvm *)vm;
    uint64_t pc = position->at.pc;
    Blob *blob = position->is_generated && is_ready(jvm) ? blobs_find(jvm->blobs, pc) : NULL;
    if (!blob)
        return false;
    if (blob->kind == BLOB_INTERPRETER) {
        read_interpreted(jvm, position, frame);
        return true;
    }
    if (blob->kind == BLOB_METHOD) {
        Place place = compiled_place(jvm, blob, position);
        frame->site = place.site;
        if (place.is_rough)
            vm_note_lack(vm, &ROUGH);
    } else {
        frame->site = vm_stub_site(vm, is_call_stub(jvm, pc) ? "call_stub" : blob->name);
    }
    uint64_t frame_bytes = blob->frame_bytes;
    frame->has_record = !frame_bytes;
    frame->is_past_copy = vm_is_past_copy(position, position->at.sp + frame_bytes - WORD);
    if (position->is_call && frame_bytes)
        frame->caller = caller_above(position, frame_bytes);
    else if (!position->is_call)
        find_caller_of_leaf(jvm, position, frame_bytes,
                            pc >= blob->framed_from && !is_leaving(jvm, pc), frame);
    return true;
}

static void clear(Vm *vm)
{
    Jvm *jvm = (Jvm *)vm;
    g_clear_pointer(&jvm->blobs, blobs_free);
    g_hash_table_unref(jvm->places);
    g_hash_table_unref(jvm->exports);
}

Vm *jvm_open(Remote *memory, GHashTable *exports, uint64_t bias)
{
    Jvm jvm = {.vm = {.read_frame = read_frame, .clear = clear, .notes.runtime = "jvm"},
               .exports = g_hash_table_ref(exports),
               .bias = bias,
               .places = pair_table_new(g_free)};
    vm_init(&jvm.vm, memory);
    return g_memdup2(&jvm, sizeof jvm);
}
