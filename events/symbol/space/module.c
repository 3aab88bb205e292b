#include "events/symbol/space/module-private.h"

#include "events/symbol/elf/debugfile.h"
#include "events/symbol/elf/fde.h"
#include "events/symbol/elf/gotable.h"
#include "events/symbol/elf/lines.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/runtime/jit.h"
#include "events/symbol/runtime/kallsyms.h"
#include "events/symbol/space/origin.h"

Module *module_new(unsigned id, ModuleKind kind, const char *path, GStringChunk *strings)
{
    Module *module = g_new0(Module, 1);
    module->id = id;
    module->kind = kind;
    module->path = g_strdup(path);
    module->name = kind == MODULE_JIT ? g_strdup("[jit]") : g_path_get_basename(path);
    module->strings = strings;
    return module;
}

static void drop_tables(Module *module)
{
    /* Rules borrow from the lines' Dwarf, and both from the images. */
    g_clear_pointer(&module->rules, module->free_rules);
    g_clear_pointer(&module->lines, lines_free);
    g_clear_pointer(&module->debug_image, image_free);
    g_clear_pointer(&module->fde_extents, g_array_unref);
    g_clear_pointer(&module->call_verdicts, g_hash_table_unref);
    g_clear_pointer(&module->root, root_release);
    module->sought_debug_image = false;
    g_clear_pointer(&module->go_table, go_table_free);
    module->sought_lines = false;
    module->sought_go_table = false;
}

void module_close(Module *module)
{
    if (module->has_frames)
        module_symbols(module);
    drop_tables(module);
    image_close(module->image);
}

void module_free(Module *module)
{
    drop_tables(module);
    g_clear_pointer(&module->symbols, symbols_free);
    g_clear_pointer(&module->jit, jit_free);
    g_clear_pointer(&module->kallsyms, kallsyms_free);
    g_clear_pointer(&module->script_functions, g_array_unref);
    g_clear_pointer(&module->script_numbers, g_hash_table_unref);
    g_clear_pointer(&module->image, image_free);
    g_free(module->path);
    g_free(module->name);
    g_free(module);
}

unsigned module_id(const Module *module)
{
    return module->id;
}

ModuleKind module_kind(const Module *module)
{
    return module->kind;
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_name(const Module *module)
{
    return module->name;
}

const char *module_build_id(const Module *module)
{
    return module->image ? image_build_id(module->image) : NULL;
}

bool module_is_readable(const Module *module)
{
    return module->image || module->kind == MODULE_JIT || module->kind == MODULE_KERNEL;
}

static bool can_read(const Module *module)
{
    return module->image && image_is_intact(module->image);
}

Image *module_debug_image(Module *module)
{
    if (!module->sought_debug_image && can_read(module)) {
        module->sought_debug_image = true;
        if (!image_has_dwarf(module->image) || !image_section(module->image, ".symtab"))
            module->debug_image =
                debug_file_find(module->image, root_path(module->root), module->path);
    }
    return module->debug_image;
}

Symbols *module_symbols(Module *module)
{
    if (!module->symbols && can_read(module)) {
        module->symbols = symbols_load(module->image, module_debug_image(module));
        if (!can_read(module))
            g_clear_pointer(&module->symbols, symbols_free);
    }
    return module->symbols;
}

Lines *module_lines(Module *module)
{
    if (!module->sought_lines && can_read(module)) {
        module->sought_lines = true;
        Image *source = image_has_dwarf(module->image) ? module->image : module_debug_image(module);
        module->lines =
            source ? lines_open(source, root_path(module->root), module->path, &module->lines_lack)
                   : NULL;
    }
    return module->lines;
}

GoTable *module_go_table(Module *module)
{
    if (!module->sought_go_table && can_read(module)) {
        module->sought_go_table = true;
        module->go_table = image_is_native(module->image) ? go_table_open(module->image) : NULL;
        if (!can_read(module))
            g_clear_pointer(&module->go_table, go_table_free);
    }
    return module->go_table;
}

bool module_fde_before(Module *module, uint64_t address, Extent *extent)
{
    if (!module->fde_extents && can_read(module)) {
        module->fde_extents = fde_extents(module->image);
        if (!can_read(module))
            g_array_set_size(module->fde_extents, 0);
    }
    size_t count = module->fde_extents ? extents_up_to(module->fde_extents, address) : 0;
    if (count)
        *extent = *extent_at(module->fde_extents, count - 1);
    return count > 0;
}

bool module_function_extent(Module *module, uint64_t address, Extent *extent)
{
    if (module_fde_before(module, address, extent) && extent_holds(extent, address))
        return true;
    GoFunction function;
    if (go_function_at(module_go_table(module), address, &function)) {
        *extent = function.extent;
        return true;
    }
    const ElfSymbol *symbol = symbols_function_at(module_symbols(module), address);
    if (symbol)
        *extent = symbol->extent;
    return symbol != NULL;
}
