#include "events/symbol/space/symbolize.h"

#include "events/base/each.h"
#include "events/base/spelling.h"
#include "events/symbol/elf/demangle.h"
#include "events/symbol/elf/gotable.h"
#include "events/symbol/elf/lines.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/runtime/jit.h"
#include "events/symbol/runtime/kallsyms.h"
#include "events/symbol/space/gomp.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/space/registry.h"

#include <stdlib.h>
#include <string.h>

static const char *readable_name(Module *module, const char *name)
{
    if (!name)
        return NULL;
    g_autofree char *plain = demangle(name);
    return g_string_chunk_insert_const(module->strings, plain);
}

static const char *find_in_elf(Module *module, uint64_t address, Extent *extent)
{
    const Symbols *symbols = module_symbols(module);
    const ElfSymbol *symbol = symbols_function_at(symbols, address);
    if (symbol && symbol->extent.end > symbol->extent.start) {
        *extent = symbol->extent;
        return symbol->name;
    }
    Extent fde;
    if (module_fde_before(module, address, &fde) && extent_holds(&fde, address)) {
        *extent = fde;
        /* A label without a size names the unwind entry that starts with it. */
        const ElfSymbol *label = symbols_function_at(symbols, fde.start);
        if (!symbol && label && label->extent.end == label->extent.start)
            symbol = label;
        if (!symbol)
            return gomp_function_name(module, fde.start);
    }
    return symbol ? symbol->name : NULL;
}

static const char *keep(Module *module, char *text)
{
    const char *kept = text ? g_string_chunk_insert_const(module->strings, text) : NULL;
    g_free(text);
    return kept;
}

/* What stands for a function's file where there is no DWARF. */
static const char *unit_at(Module *module, uint64_t address)
{
    if (module->kind == MODULE_KERNEL) {
        unsigned before = kallsyms_namesakes_before(module->kallsyms, address);
        return before ? keep(module, g_strdup_printf("#%u", before + 1)) : NULL;
    }
    const ElfSymbol *symbol = symbols_function_at(module_symbols(module), address);
    if (!symbol || !name_is_private(symbol->name))
        return NULL;
    /* Link-time optimization mixes the units, and numbers their functions.
     */
    const char *number = strstr(symbol->name, ".lto_priv.");
    if (number)
        return keep(module, g_strdup_printf("#%d", atoi(number + strlen(".lto_priv.")) + 1));
    return keep(module, g_strdup(symbol->unit));
}

void symbolize_prepare(Module *module, Detail detail)
{
    if (module->kind == MODULE_KERNEL && !module->kallsyms)
        module->kallsyms = kallsyms_load_running();
    registry_revive(module->registry, module);
    module_symbols(module);
    if (detail == DETAIL_LINES && !module_go_table(module))
        module_lines(module);
}

/* Returns how many frames the tables of a language's runtime give the address. */
static size_t ask_runtime(Module *module, uint64_t address, Extent *extent, SourceFrame *frames)
{
    if (module->jit)
        return jit_frames_at(module->jit, address, extent, frames);
    GoFunction function;
    if (!go_function_at(module_go_table(module), address, &function))
        return 0;
    *extent = function.extent;
    return go_frames_at(module->go_table, address, frames);
}

static bool symbolize_by_runtime(Module *module, uint64_t address, Detail detail, Symbol *symbol)
{
    Extent extent = {address, address};
    size_t count = ask_runtime(module, address, &extent, symbol->frames);
    if (!count)
        return module->jit;
    if (detail == DETAIL_FUNCTION) {
        SourceFrame outermost = symbol->frames[count - 1];
        symbol->frames[0] = (SourceFrame){outermost.function, NULL, 0, outermost.definition};
        count = 1;
    }
    for (SourceFrame *frame = symbol->frames; frame < symbol->frames + count; frame++) {
        symbol->function = frame->function = readable_name(module, frame->function);
        frame->file = keep(module, g_strdup(frame->file));
        frame->definition.file = keep(module, g_strdup(frame->definition.file));
    }
    symbol->frame_count = count;
    symbol->start = extent.start;
    symbol->size = extent.end - extent.start;
    return true;
}

void symbolize(Module *module, uint64_t address, Detail detail, Symbol *symbol)
{
    *symbol = (Symbol){.start = address, .frame_count = 1};
    if (!module)
        return;
    symbolize_prepare(module, detail);
    if (symbolize_by_runtime(module, address, detail, symbol))
        return;
    Extent extent = {address, address};
    const char *name = module->kind == MODULE_KERNEL
                           ? kallsyms_find(module->kallsyms, address, &extent)
                           : find_in_elf(module, address, &extent);
    symbol->start = extent.start;
    symbol->size = extent.end - extent.start;

    if (detail == DETAIL_LINES && module_lines(module)) {
        size_t count = lines_find(module->lines, address, module->strings, symbol->frames);
        symbol->frame_count = MAX(count, 1);
        /* Without its place of definition, a function belongs to the file in which it starts. */
        DefinitionSite *definition = &symbol->frames[symbol->frame_count - 1].definition;
        SourceFrame first[MAX_SOURCE_FRAMES];
        if (count && !definition->line &&
            (count = lines_find(module->lines, extent.start, module->strings, first)))
            *definition = first[count - 1].definition;
        /* GCC gives the body of an OpenMP region none, and its first instruction the directive's.
         */
        if (name && outlined_suffix(name) && !definition->line &&
            (count = lines_find(module->lines, extent.start, module->strings, first))) {
            definition->file = first[count - 1].file;
            definition->line = first[count - 1].line;
        }
    }
    SourceFrame *outermost = &symbol->frames[symbol->frame_count - 1];
    /* Of Fortran's "f_" and "MAIN__", DWARF has the names that the user wrote. */
    if (name && !(outermost->function && is_fortran_spelling(name, outermost->function)))
        outermost->function = name;
    if (name && !outermost->definition.file)
        outermost->definition.file = unit_at(module, address);
    for (SourceFrame *frame = symbol->frames; frame <= outermost; frame++) {
        frame->definition.parameters = keep(module, demangle_parameters(frame->function ?: ""));
        frame->function = readable_name(module, frame->function);
    }
    symbol->function = outermost->function;
}

bool symbolize_variable(Spaces *spaces, pid_t pid, uint64_t address, Variable *variable)
{
    const Process *process = spaces_process(spaces, pid);
    if (!process)
        return false;
    /* A module's data lies at a fixed distance from its code. Unmapping leaves no record, so of
     * two modules that claim the address the later one is there. */
    const MappedRange *owner = NULL;
    FOR_EACH (MappedRange, region, process_regions(process))
        if (region->module && region->module->image &&
            image_holds(region->module->image, address - region->bias) &&
            (!owner || region->serial > owner->serial))
            owner = region;
    if (!owner)
        return false;
    address -= owner->bias;
    const ElfSymbol *symbol = symbols_variable_at(module_symbols(owner->module), address);
    if (!symbol)
        return false;
    *variable = (Variable){.name = readable_name(owner->module, symbol->name),
                           .module = owner->module,
                           .address = symbol->extent.start,
                           .offset = address - symbol->extent.start,
                           .size = symbol->extent.end - symbol->extent.start};
    return true;
}
