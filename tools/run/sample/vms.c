/*
 * At first the digest is busy reading symbols. Meanwhile a JVM compiles its first hot loop, and a
 * short program ends, along with the memory that names its functions. So the JVM is asked for
 * details from here, and the pages that the first samples will need are saved.
 */
#include "tools/run/sample/vms.h"

#include "events/base/each.h"
#include "events/kernel/peek.h"
#include "events/kernel/procfs.h"
#include "events/sample/wait_sample.h"
#include "events/symbol/elf/registers.h"
#include "events/symbol/jvm/flags.h"
#include "events/symbol/space/machines.h"
#include "tools/run/sample/profiling.h"

#include <sys/mman.h>

/* libjvm.so is of no use until the dynamic linker has relocated it. */
enum { MAX_ASKS = 100, MAX_STACKS = 1000, MAX_FRAMES_SAVED = 128 };
/* Samples of page faults have less, and come in floods. */
enum { LEAST_STACK_BYTES = 512 };

typedef struct {
    Image *image;
    uint64_t inode, bias;
    Extent own_code, copied_code, generated; /* each may have gaps */
    int asks_left, stacks_left;
    bool sought_vm;
    Vm *vm;
} Young;

typedef struct {
    Profiling *profiling;
    bool may_ask;
    GHashTable *young; /* by pid */
} Vms;

static void free_young(gpointer data)
{
    Young *young = data;
    g_clear_pointer(&young->vm, vm_free);
    image_free(young->image);
    g_free(young);
}

static void *open_vms(Session *session, G_GNUC_UNUSED GError **error)
{
    Profiling *profiling = session->options->profiling;
    if (!profiling || profiling->no_runtimes)
        return NULL;
    profiling->stash = stash_new();
    Vms vms = {profiling, session->options->target->kind == TARGET_COMMAND,
               g_hash_table_new_full(NULL, NULL, NULL, free_young)};
    return g_memdup2(&vms, sizeof vms);
}

static void see_file(Vms *vms, int pid, const MapDetail *map)
{
    const char *name = strrchr(map->path, '/') + 1;
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", proc_id(pid), map->path);
    g_autoptr(Image) image = machine_may_be_in(name) ? image_open(path) : NULL;
    uint64_t shift;
    if (!image || !image_is_native(image) ||
        !image_code_shift(image, map->offset, map->length, &shift))
        return;
    Young young = {.image = g_steal_pointer(&image),
                   .inode = map->inode,
                   .bias = map->start - map->offset - shift,
                   .own_code = {map->start, map->start + map->length},
                   .asks_left = vms->may_ask && g_str_equal(name, "libjvm.so") ? MAX_ASKS : 0,
                   .stacks_left = MAX_STACKS};
    g_hash_table_insert(vms->young, GINT_TO_POINTER(pid), g_memdup2(&young, sizeof young));
}

static void widen(Extent *extent, const MapDetail *map)
{
    *extent = (Extent){MIN(extent->start ?: map->start, map->start),
                       MAX(extent->end, map->start + map->length)};
}

static void see_code(Vms *vms, Young *young, int pid, const MapDetail *map)
{
    uint64_t shift;
    if (young && young->inode == map->inode) {
        /* V8 maps a part of its own code a second time. */
        bool is_in_place = image_code_shift(young->image, map->offset, map->length, &shift) &&
                           map->start - map->offset - shift == young->bias;
        widen(is_in_place ? &young->own_code : &young->copied_code, map);
    } else if (map->path[0] == '/' && map->inode) {
        see_file(vms, pid, map);
    } else if (young && !g_str_has_prefix(map->path, "[v")) {
        widen(&young->generated, map);
    }
}

static bool touch_frame(Young *young, VmPosition *position)
{
    bool is_own = extent_holds(&young->own_code, position->at.pc) ||
                  extent_holds(&young->copied_code, position->at.pc);
    position->is_generated = !is_own && extent_holds(&young->generated, position->at.pc);
    return (is_own || position->is_generated) &&
           young->vm->read_frame(young->vm, position, &(VmFrame){0});
}

/* Unwinding needs symbols too. But a return address lies just above its frame's frame pointer, and
 * it does no harm to try words that only look like one. */
static void touch_stack(Vms *vms, Young *young, const Record *record, VmPosition position)
{
    if (!young->sought_vm && young->generated.end && image_is_intact(young->image)) {
        young->sought_vm = true;
        young->vm = machine_open(young->image, young->bias, record->pid, peek_memory,
                                 vms->profiling->stash, remote_save_to);
    }
    if (!young->vm)
        return;
    young->stacks_left--;
    remote_set_time(young->vm->memory, record->time);
    touch_frame(young, &position);
    position.is_call = true;
    Bytes words = position.stack;
    for (int frames = 0; bytes_left(&words) && frames < MAX_FRAMES_SAVED;) {
        position.at = (VmRegisters){
            .fp = position.at.pc, .pc = bytes_u64(&words), .sp = position.at.sp + sizeof(uint64_t)};
        frames += touch_frame(young, &position);
    }
}

static void see_stack(Vms *vms, Young *young, const Record *record)
{
    const SampleDetail *sample = record->detail;
    const WaitSample *wait = record->detail;
    Registers registers;
    if (record->kind == RECORD_WAIT_SAMPLE && wait->stack_size)
        touch_stack(vms, young, record,
                    (VmPosition){bytes_over(wait->stack, wait->stack_size), wait->blockage.sp,
                                 .at = {wait->blockage.pc, wait->blockage.sp, 0}});
    else if (record->kind == RECORD_SAMPLE && sample->stack_size >= LEAST_STACK_BYTES &&
             registers_from_perf(&registers, sample->register_abi,
                                 registers_mask_for(sample->register_count), sample->registers))
        touch_stack(vms, young, record,
                    (VmPosition){bytes_over(sample->stack, sample->stack_size),
                                 registers.value[REGISTER_SP],
                                 .at = {registers.value[REGISTER_PC], registers.value[REGISTER_SP],
                                        registers.value[REGISTER_FP]}});
}

static void see_record(void *state, Record *record)
{
    Vms *vms = state;
    Young *young = g_hash_table_lookup(vms->young, GINT_TO_POINTER(record->pid));
    const MapDetail *map = record->kind == RECORD_MAP ? record->detail : NULL;
    if (map && map->prot & PROT_EXEC)
        see_code(vms, young, record->pid, map);
    else if (young && (young->stacks_left <= 0 || record->kind == RECORD_EXEC ||
                       (record->kind == RECORD_EXIT && record->tid == record->pid)))
        g_hash_table_remove(vms->young, GINT_TO_POINTER(record->pid));
    else if (young && record->detail)
        see_stack(vms, young, record);
}

static void ask_for_details(void *state, G_GNUC_UNUSED uint64_t now)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, ((Vms *)state)->young);
    for (gpointer pid, data; g_hash_table_iter_next(&all, &pid, &data);) {
        Young *young = data;
        if (young->asks_left > 0 && young->asks_left-- &&
            jvm_ask_for_details(GPOINTER_TO_INT(pid), young->image, young->bias))
            young->asks_left = 0;
    }
}

static void close_vms(void *state)
{
    Vms *vms = state;
    g_hash_table_unref(vms->young);
    g_clear_pointer(&vms->profiling->stash, stash_unref);
    g_free(vms);
}

const Collector vm_collector = {
    .open = open_vms, .record = see_record, .tick = ask_for_details, .close = close_vms};
