#include "tools/source/binaries.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/insn/routine.h"
#include "events/kernel/fingerprint.h"
#include "events/sample/wait_sample.h"
#include "events/symbol/space/contents.h"
#include "events/symbol/space/notes.h"
#include "events/symbol/space/scripts.h"
#include "events/symbol/unwind/goroutine.h"
#include "tools/digest/digest.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

enum { MAX_KERNEL_FRAMES = 128, MAX_ROUTINE_BYTES = 256 << 10, MAX_KEPT_INSNS = 200000 };

static Spaces *spaces_of(RecordSource *source)
{
    return ((Binaries *)source)->spaces;
}

static void follow(RecordSource *source, const Record *record)
{
    Spaces *spaces = spaces_of(source);
    const MapDetail *map = record->detail;
    Weaver *weaver = ((Binaries *)source)->weaver;
    areas_follow(((Binaries *)source)->areas, record);
    if (weaver && record->kind == RECORD_EXIT)
        weaver_forget(weaver, record->pid);
    if (record->kind == RECORD_FORK)
        spaces_fork(spaces, record->parent.pid, record->pid);
    else if (record->kind == RECORD_EXEC)
        spaces_exec(spaces, record->pid);
    else if (record->kind == RECORD_EXIT)
        spaces_exit(spaces, record->pid);
    else if (map->prot & PROT_EXEC)
        spaces_map(spaces, record->pid,
                   &(Mapping){.start = map->start,
                              .length = map->length,
                              .offset = map->offset,
                              .major = map->major,
                              .minor = map->minor,
                              .inode = map->inode,
                              .prot = map->prot,
                              .path = map->path,
                              .time_ns = record->time});
}

static bool registers_of(const Record *sample, Registers *registers)
{
    const SampleDetail *detail = sample->detail;
    return detail &&
           registers_from_perf(registers, detail->register_abi,
                               registers_mask_for(detail->register_count), detail->registers);
}

/* The call chain has the kernel's frames, then a mark, and then what the user's frame pointers
 * give. */
static unsigned user_mark(const SampleDetail *detail)
{
    unsigned at = 0;
    while (detail && at < detail->chain_length && detail->chain[at] != (uint64_t)PERF_CONTEXT_USER)
        at++;
    return at;
}

static size_t kernel_frames(Spaces *spaces, const Record *sample, Frame *frames)
{
    const SampleDetail *detail = sample->detail;
    Module *kernel = spaces_kernel(spaces);
    size_t count = 0;
    for (unsigned i = 0, end = user_mark(detail); i < end && count < MAX_KERNEL_FRAMES; i++) {
        if (detail->chain[i] >= PERF_CONTEXT_MAX)
            continue;
        /* A return address is just after its call. */
        frames[count] = (Frame){kernel, detail->chain[i] - (count > 0)};
        count++;
    }
    if (count == 0)
        frames[count++] = (Frame){kernel, sample->sample.ip};
    return count;
}

static void unwind_sample(Spaces *spaces, const Record *sample, CallChain *chain,
                          uint64_t *stack_pointers)
{
    const SampleDetail *detail = sample->detail;
    size_t count = sample->sample.in_kernel ? kernel_frames(spaces, sample, chain->frames) : 0;
    Registers registers;
    if (stack_pointers)
        memset(stack_pointers, 0, (count + 1) * sizeof *stack_pointers);
    if (!registers_of(sample, &registers)) {
        if (count == 0)
            chain->frames[count++] = spaces_locate(spaces, sample->pid, sample->sample.ip);
        chain->count = count;
        /* A thread that is exiting has only its kernel frames left. */
        chain->complete = detail && sample->sample.in_kernel;
        return;
    }
    Unwound unwound = unwind_stack_placed(
        spaces, sample->pid, &registers, detail->stack, detail->stack_size, chain->frames + count,
        stack_pointers ? stack_pointers + count : NULL, MAX_FRAMES - count);
    unsigned user = MIN(user_mark(detail) + 1, detail->chain_length);
    size_t copied = count + unwound.count;
    unwound = unwind_into_goroutine(spaces_process(spaces, sample->pid), detail->chain + user,
                                    detail->chain_length - user, unwound, chain->frames + count,
                                    MAX_FRAMES - count);
    for (size_t i = copied; stack_pointers && i < count + unwound.count; i++)
        stack_pointers[i] = stack_pointers[i - 1];
    /* In the middle of an exec, the registers point to code and a stack that are gone. */
    bool in_exec =
        count && unwound.count && !chain->frames[count].module && detail->stack_size == 0;
    chain->count = count + (in_exec ? 0 : unwound.count);
    chain->complete = in_exec || unwound.end == UNWIND_COMPLETE;
}

static void unwind_wait(Spaces *spaces, const Record *record, CallChain *chain,
                        uint64_t *stack_pointers)
{
    const WaitSample *seen = record->detail;
    Unwound unwound = unwind_blocked_placed(spaces, record->pid, seen->blockage.sp,
                                            seen->blockage.pc, seen->stack, seen->stack_size,
                                            chain->frames, stack_pointers, MAX_FRAMES);
    chain->count = unwound.count;
    chain->complete = unwound.end == UNWIND_COMPLETE;
}

static void unwind(RecordSource *source, const Record *record, CallChain *chain)
{
    bool is_sample = record->kind == RECORD_SAMPLE;
    bool has_callers = !is_sample || record->sample.stream == STREAM_CPU ||
                       record->sample.stream == ROLE_KEPT_PAGE;
    Weaver *weaver = has_callers ? ((Binaries *)source)->weaver : NULL;
    (is_sample ? unwind_sample : unwind_wait)(spaces_of(source), record, chain,
                                              weaver ? weaver_stack_pointers(weaver) : NULL);
    if (weaver)
        weaver_weave(weaver, record, chain);
}

static CodeModule describe(G_GNUC_UNUSED RecordSource *source, Module *module)
{
    static const CodeKind kinds[] = {[MODULE_FILE] = CODE_FILE,
                                     [MODULE_VDSO] = CODE_VDSO,
                                     [MODULE_JIT] = CODE_JIT,
                                     [MODULE_KERNEL] = CODE_KERNEL,
                                     [MODULE_SCRIPT] = CODE_SCRIPT};
    return (CodeModule){.name = g_intern_string(module_name(module)),
                        .path = g_intern_string(module_path(module)),
                        .build_id = g_intern_string(module_build_id(module)),
                        .kind = kinds[module_kind(module)],
                        .runtime = g_intern_string(module_runtime(module))};
}

/* What was known stays, after the module's files have been closed. */
static void explain(G_GNUC_UNUSED RecordSource *source, Module *module, CodeModule *row)
{
    NamingNotes notes = module_notes(module);
    row->runtime = g_intern_string(notes.runtime) ?: row->runtime;
    row->named_by = g_intern_string(notes.named_by) ?: row->named_by;
    row->lack = g_intern_string(notes.lack) ?: row->lack;
    row->remedy = g_intern_string(notes.remedy) ?: row->remedy;
}

static bool has_new_names(G_GNUC_UNUSED RecordSource *source, Module *module)
{
    return module_has_new_names(module);
}

static void name_frame(G_GNUC_UNUSED RecordSource *source, Frame frame, Detail detail,
                       Symbol *symbol)
{
    if (frame.module && module_kind(frame.module) == MODULE_SCRIPT)
        script_symbolize(frame, symbol);
    else
        symbolize(frame.module, frame.address, detail, symbol);
}

static char *fingerprint(G_GNUC_UNUSED RecordSource *source, const char *path, Module *module)
{
    return !module || module_is_readable(module) ? file_fingerprint(path) : NULL;
}

static bool variable_at(RecordSource *source, int pid, uint64_t address, Variable *variable)
{
    return symbolize_variable(spaces_of(source), pid, address, variable);
}

static char *field_of(G_GNUC_UNUSED RecordSource *source, const Variable *variable)
{
    return variable_field(variable);
}

static const Routine *routine_at(Binaries *binaries, Frame frame)
{
    Symbol symbol;
    symbolize(frame.module, frame.address, DETAIL_FUNCTION, &symbol);
    if (symbol.size == 0 || symbol.size > MAX_ROUTINE_BYTES)
        return NULL;
    gpointer key = pair_key(module_id(frame.module), symbol.start);
    Routine *routine = g_hash_table_lookup(binaries->routines, key);
    if (routine)
        return routine;
    if (binaries->kept_insns > MAX_KEPT_INSNS) {
        g_hash_table_remove_all(binaries->routines);
        binaries->kept_insns = 0;
    }
    g_autofree uint8_t *code = module_read(frame.module, symbol.start, symbol.size);
    routine = routine_new(NATIVE_ISA, code, code ? symbol.size : 0, symbol.start);
    binaries->kept_insns += routine->insns->len;
    g_hash_table_insert(binaries->routines, key, routine);
    return routine;
}

static bool recover_operand(Binaries *binaries, const Record *sample, MemoryOperand *operand)
{
    const SampleDetail *detail = sample->detail;
    Registers registers;
    if (!registers_of(sample, &registers))
        return false;
    Frame frame = spaces_locate(binaries->spaces, sample->pid, registers.value[REGISTER_PC]);
    const Routine *routine = routine_at(binaries, frame);
    Interrupted thread = {.pc = frame.address,
                          .bias = registers.value[REGISTER_PC] - frame.address,
                          .registers = registers.value,
                          .known = registers.known,
                          .stack_start = registers.value[REGISTER_SP],
                          .stack = detail->stack,
                          .stack_size = detail->stack_size,
                          .peek = binaries->peek,
                          .tid = sample->tid};
    Touch touch;
    if (!routine || !routine_recover(routine, &thread, &touch))
        return false;
    *operand = (MemoryOperand){.code = {frame.module, touch.code_address},
                               .address = touch.address,
                               .stack_pointer = thread.stack_start,
                               .width = touch.width,
                               .reads = touch.reads,
                               .writes = touch.writes};
    return true;
}

static bool operand_of(RecordSource *source, const Record *sample, bool precise,
                       MemoryOperand *operand)
{
    Binaries *binaries = (Binaries *)source;
    if (!precise)
        return recover_operand(binaries, sample, operand);
    Frame frame = spaces_locate(binaries->spaces, sample->pid, sample->sample.ip);
    const Routine *routine = routine_at(binaries, frame);
    int index = routine ? routine_find(routine, frame.address) : -1;
    const Insn *insn = index < 0 ? &(Insn){0} : AT(Insn, routine->insns, index);
    *operand = (MemoryOperand){.code = frame, .width = insn->width, .writes = insn->writes};
    return true;
}

static const MemoryArea *area_at(RecordSource *source, const Record *sample, uint64_t address)
{
    return areas_find(((Binaries *)source)->areas, sample->pid, address);
}

void binaries_init(Binaries *binaries)
{
    *binaries = (Binaries){.source = {.follow = follow,
                                      .unwind = unwind,
                                      .describe = describe,
                                      .explain = explain,
                                      .has_new_names = has_new_names,
                                      .symbolize = name_frame,
                                      .fingerprint = fingerprint,
                                      .variable_at = variable_at,
                                      .field_of = field_of,
                                      .operand_of = operand_of,
                                      .area_at = area_at},
                           .spaces = spaces_new(),
                           .areas = areas_new(),
                           .routines = pair_table_new((GDestroyNotify)routine_free)};
}

void binaries_weave(RecordSource *source, ScriptLooks *looks)
{
    ((Binaries *)source)->weaver = weaver_new(spaces_of(source), looks);
}

void binaries_clear(Binaries *binaries)
{
    g_clear_pointer(&binaries->weaver, weaver_free);
    g_hash_table_unref(binaries->routines);
    areas_free(binaries->areas);
    spaces_free(binaries->spaces);
}
