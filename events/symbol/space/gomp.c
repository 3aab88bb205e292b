/* The exported calls end in jumps and leave no frame, so barriers and locks would look alike. */
#include "events/symbol/space/gomp.h"

#include "events/symbol/elf/code.h"
#include "events/symbol/elf/image.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/space/module-private.h"

enum { LONGEST_CALL_BYTES = 512 };

/* Each name is of what the one before it jumps to. */
static const char *const chains[][4] = {
    {"GOMP_barrier", "gomp_team_barrier_wait", "gomp_team_barrier_wait_end"},
    {"GOMP_barrier_cancel", "gomp_team_barrier_wait_cancel", "gomp_team_barrier_wait_cancel_end"},
    {"GOMP_critical_start", "gomp_mutex_lock_slow"}};

static const char *follow(Module *module, Extent function, const char *const *names, uint64_t start)
{
    size_t size = MIN(function.end - function.start, LONGEST_CALL_BYTES);
    uint8_t code[LONGEST_CALL_BYTES];
    if (!*names || !image_read(module->image, function.start, code, size))
        return NULL;
    for (size_t at = 0; at < size; at += INSTRUCTION_ALIGNMENT) {
        uint64_t target;
        Extent next;
        /* The middle of an instruction may look like a jump to the exported function next door. */
        if (code_jump(code + at, size - at, function.start + at, &target) != BRANCH_DIRECT ||
            extent_holds(&function, target) || !module_function_extent(module, target, &next) ||
            next.start != target || symbols_function_at(module_symbols(module), target))
            continue;
        const char *name = target == start ? *names : follow(module, next, names + 1, start);
        if (name)
            return name;
    }
    return NULL;
}

const char *gomp_function_name(Module *module, uint64_t start)
{
    const char *name = NULL;
    if (!g_str_has_prefix(module->name, "libgomp") || !module->image ||
        !image_is_native(module->image))
        return NULL;
    for (size_t i = 0; !name && i < G_N_ELEMENTS(chains); i++) {
        const ElfSymbol *call = symbols_next_export(module_symbols(module), chains[i][0], NULL);
        name = call ? follow(module, call->extent, chains[i] + 1, start) : NULL;
    }
    return name;
}
