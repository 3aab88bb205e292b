#include "events/symbol/space/spaces.h"

#include "events/base/each.h"
#include "events/base/error.h"
#include "events/kernel/life.h"
#include "events/kernel/maps.h"
#include "events/kernel/task.h"
#include "events/symbol/runtime/jitdump.h"
#include "events/symbol/space/machines.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/space/moved.h"
#include "events/symbol/space/origin.h"
#include "events/symbol/space/registry.h"

#include <sys/mman.h>

struct Spaces {
    Registry *registry;
    GHashTable *processes; /* pid -> Process */
    uint64_t mappings_seen;
    uint64_t time_ns;
    MemoryReader *read_memory; /* or NULL */
    Stash *stash;              /* or NULL */
    PastRun *past;             /* or NULL */
};

struct Process {
    const Spaces *spaces;
    Registry *registry;
    pid_t pid;
    int64_t started_ns; /* wall clock; 0 until its first mapping */
    GArray *regions;
    MappedRange last_hit;
    Module *jit;    /* made when the first frame falls in anonymous code */
    Jit *inherited; /* its parent's generated code, or NULL */
    uint64_t forked_ns;
    const Module *vm_module;
    bool sought_vm;
};

static void hold_modules(const Process *process, GArray *regions)
{
    FOR_EACH (MappedRange, region, regions)
        if (region->module)
            registry_hold(process->registry, region->module);
}

static void release_modules(const Process *process, GArray *regions)
{
    FOR_EACH (MappedRange, region, regions)
        if (region->module)
            registry_release(process->registry, region->module);
}

static void process_free(void *data)
{
    Process *process = data;
    if (process->jit)
        jit_finish(process->jit->jit);
    release_modules(process, process->regions);
    g_array_unref(process->regions);
    g_free(process);
}

static Process *start_process(Spaces *spaces, pid_t pid)
{
    Process *process = g_new0(Process, 1);
    process->spaces = spaces;
    process->registry = spaces->registry;
    process->pid = pid;
    process->regions = ARRAY_OF(MappedRange);
    g_hash_table_replace(spaces->processes, GINT_TO_POINTER(pid), process);
    return process;
}

Spaces *spaces_new(void)
{
    Spaces *spaces = g_new0(Spaces, 1);
    spaces->registry = registry_new();
    spaces->time_ns = UINT64_MAX;
    spaces->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    return spaces;
}

void spaces_free(Spaces *spaces)
{
    if (!spaces)
        return;
    g_hash_table_unref(spaces->processes);
    registry_free(spaces->registry);
    g_clear_pointer(&spaces->stash, stash_unref);
    g_free(spaces->past);
    g_free(spaces);
}

void spaces_open_with(Spaces *spaces, ImageOpener open, void *data, PastRun past)
{
    spaces->past = g_memdup2(&past, sizeof past);
    registry_open_with(spaces->registry, open, data);
}

void spaces_read_memory_with(Spaces *spaces, MemoryReader *read, Stash *stash)
{
    spaces->stash = stash_ref(stash);
    spaces->read_memory = read;
}

void spaces_set_time(Spaces *spaces, uint64_t time_ns)
{
    spaces->time_ns = time_ns;
}

static Module *jit_module(Process *process)
{
    if (!process->jit) {
        Jit *jit = jit_new(process->pid, process->started_ns, process->inherited,
                           process->forked_ns, process->spaces->past);
        process->jit = registry_add(process->registry, MODULE_JIT, jit_map_path(jit));
        process->jit->jit = jit;
    }
    return process->jit;
}

Process *spaces_process(Spaces *spaces, pid_t pid)
{
    return g_hash_table_lookup(spaces->processes, GINT_TO_POINTER(pid));
}

static bool fill_region(Spaces *spaces, pid_t pid, const Mapping *mapping, MappedRange *region)
{
    region->serial = ++spaces->mappings_seen;
    region->module = registry_module_for(spaces->registry, pid, mapping);
    if (!region->module)
        return true;
    uint64_t shift = 0;
    const Image *image = region->module->image;
    bool fits = !image || image_code_shift(image, mapping->offset, mapping->length, &shift);
    region->bias = mapping->start - mapping->offset - shift;
    return fits;
}

/* The regions that a change to `extent` can trim, split or drop, and their neighbours. */
static GArray *copy_neighbourhood(GArray *regions, Extent extent)
{
    size_t first = extent.start ? extents_up_to(regions, extent.start - 1) : 0;
    size_t end = extents_up_to(regions, extent.end);
    first -= first > 0;
    GArray *copy = ARRAY_OF(MappedRange);
    return end > first ? g_array_append_vals(copy, AT(MappedRange, regions, first), end - first)
                       : copy;
}

void spaces_map(Spaces *spaces, pid_t pid, const Mapping *mapping)
{
    MappedRange region = {.extent = {mapping->start, mapping->start + mapping->length}};
    if (region.extent.end <= region.extent.start)
        return;
    Process *process = spaces_process(spaces, pid);
    if (!process)
        process = start_process(spaces, pid);
    if (!process->started_ns)
        process->started_ns = mapping_wall_time_ns(mapping);
    process->last_hit = (MappedRange){0};

    /* A runtime announces its dump by mapping it as code. */
    if (mapping->path && jitdump_is_named(mapping->path)) {
        jit_follow_dump(jit_module(process)->jit, mapping->path);
        return;
    }
    bool is_code = (mapping->prot & PROT_EXEC) && fill_region(spaces, pid, mapping, &region);
    if (is_code && code_is_moved(process->regions, &region, pid, spaces->read_memory))
        return;
    process->sought_vm &= !region.module;

    g_autoptr(GArray) before = copy_neighbourhood(process->regions, region.extent);
    size_t index = extents_cut(process->regions, region.extent);
    if (is_code)
        g_array_insert_val(process->regions, index, region);
    g_autoptr(GArray) after = copy_neighbourhood(process->regions, region.extent);
    hold_modules(process, after);
    release_modules(process, before);
}

void spaces_fork(Spaces *spaces, pid_t parent, pid_t child)
{
    if (parent == child)
        return;
    Process *original = spaces_process(spaces, parent);
    Process *copy = start_process(spaces, child);
    if (!original)
        return;
    /* A map with its id that was written while only its parent lived is another's. */
    copy->started_ns = spaces->past || spaces->time_ns == UINT64_MAX
                           ? original->started_ns
                           : mapping_wall_time_ns(&(Mapping){.time_ns = spaces->time_ns});
    g_array_append_vals(copy->regions, original->regions->data, original->regions->len);
    hold_modules(copy, copy->regions);
    copy->forked_ns = spaces->time_ns;
    FOR_EACH (MappedRange, region, original->regions)
        if (!region->module)
            copy->inherited = jit_module(original)->jit;
}

void spaces_exec(Spaces *spaces, pid_t pid)
{
    start_process(spaces, pid);
}

void spaces_exit(Spaces *spaces, pid_t pid)
{
    g_hash_table_remove(spaces->processes, GINT_TO_POINTER(pid));
}

bool spaces_load(Spaces *spaces, pid_t pid, GError **error)
{
    g_autoptr(GArray) areas = maps_read(process_living_thread(pid));
    if (!areas->len)
        return fail_errno(error, "cannot read the mappings of process %d", pid);
    start_process(spaces, pid)->started_ns = task_started_at_ns(pid);
    FOR_EACH (MemoryArea, area, areas)
        if (area->executable) {
            Mapping mapping = mapping_behind(spaces->registry, pid, areas, area);
            spaces_map(spaces, pid, &mapping);
        }
    return true;
}

GArray *process_regions(const Process *process)
{
    return process->regions;
}

Frame process_locate(Process *process, uint64_t address)
{
    MappedRange *hit = &process->last_hit;
    if (!extent_holds(&hit->extent, address)) {
        const MappedRange *region = extents_find(process->regions, address);
        if (!region)
            return (Frame){NULL, address};
        *hit = *region;
        if (!hit->module)
            hit->module = jit_module(process);
        hit->module->has_frames = true;
    }
    return (Frame){hit->module, address - hit->bias};
}

Frame process_pin(Process *process, Frame frame)
{
    if (frame.module && frame.module->jit)
        frame.address = jit_site(frame.module->jit, frame.address, process->spaces->time_ns);
    return frame;
}

Vm *process_vm(Process *process, const Module *module)
{
    if (!process->sought_vm && !process->vm_module && process->spaces->read_memory) {
        process->sought_vm = true;
        Vm *vm = machine_find(process->regions, process->pid, process->spaces->read_memory,
                              process->spaces->stash, &process->vm_module);
        if (vm)
            jit_adopt(jit_module(process)->jit, vm);
    }
    if (!process->vm_module || (module != process->vm_module && module != process->jit))
        return NULL;
    Vm *vm = jit_vm(process->jit->jit);
    remote_set_time(vm->memory, process->spaces->time_ns);
    return vm;
}

Frame process_vm_frame(Process *process, unsigned site)
{
    return (Frame){process->jit, JIT_SITE_OF_VM + site};
}

Frame spaces_locate(Spaces *spaces, pid_t pid, uint64_t address)
{
    Process *process = spaces_process(spaces, pid);
    return process ? process_pin(process, process_locate(process, address))
                   : (Frame){NULL, address};
}

Module *spaces_kernel(Spaces *spaces)
{
    return registry_kernel(spaces->registry);
}
