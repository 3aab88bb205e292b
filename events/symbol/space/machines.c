#include "events/symbol/space/machines.h"

#include "events/base/each.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/space/module-private.h"

static const struct {
    const char *prefix;
    Vm *(*open)(Remote *memory, GHashTable *exports, uint64_t bias);
} kinds[] = {{0}};

Vm *machine_find(GArray *regions, pid_t pid, MemoryReader *read, const Module **module)
{
    FOR_EACH (MappedRange, region, regions) {
        Module *holder = region->module;
        if (!holder || holder->is_no_vm || !holder->image || !image_is_native(holder->image) ||
            !image_is_intact(holder->image))
            continue;
        for (size_t i = 0; kinds[i].prefix; i++) {
            g_autoptr(GHashTable) exports = symbols_exported_data(holder->image, kinds[i].prefix);
            if (g_hash_table_size(exports)) {
                *module = holder;
                return kinds[i].open(remote_new(pid, read), exports, region->bias);
            }
        }
        holder->is_no_vm = true;
    }
    return NULL;
}
