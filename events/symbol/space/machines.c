#include "events/symbol/space/machines.h"

#include "events/base/each.h"
#include "events/symbol/elf/symbols.h"
#include "events/symbol/jvm/jvm.h"
#include "events/symbol/jvm/layout.h"
#include "events/symbol/space/module-private.h"
#include "events/symbol/v8/heap.h"
#include "events/symbol/v8/v8.h"

static const struct {
    const char *prefix;
    Vm *(*open)(Remote *memory, GHashTable *exports, uint64_t bias);
} kinds[] = {{JVM_EXPORT_PREFIX, jvm_open}, {V8_EXPORT_PREFIX, v8_open}};

Vm *machine_open(const Image *image, uint64_t bias, pid_t pid, MemoryReader *read, Stash *stash,
                 StashUse *use)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(GHashTable) exports = symbols_exported_data(image, kinds[i].prefix);
        if (!g_hash_table_size(exports))
            continue;
        Remote *memory = remote_new(pid, read);
        use(memory, stash);
        if (kinds[i].open == v8_open)
            v8_add_bytecode_sizes(exports, symbols_exported_variable(image, V8_BYTECODE_SIZES));
        return kinds[i].open(memory, exports, bias);
    }
    return NULL;
}

bool machine_may_be_in(const char *name)
{
    return g_str_equal(name, "libjvm.so") || g_str_has_prefix(name, "libnode.so") ||
           (g_str_has_prefix(name, "node") && !strchr(name, '.'));
}

/* V8 maps a part of its own code a second time, which tells nothing of where its data is. */
static uint64_t bias_of(GArray *regions, const Module *module)
{
    MappedRange largest = {0};
    FOR_EACH (MappedRange, region, regions)
        if (region->module == module &&
            region->extent.end - region->extent.start > largest.extent.end - largest.extent.start)
            largest = *region;
    return largest.bias;
}

Vm *machine_find(GArray *regions, pid_t pid, MemoryReader *read, Stash *stash,
                 const Module **module)
{
    FOR_EACH (MappedRange, region, regions) {
        Module *holder = region->module;
        if (!holder || holder->is_no_vm || !holder->image || !image_is_native(holder->image) ||
            !image_is_intact(holder->image))
            continue;
        Vm *vm = machine_open(holder->image, bias_of(regions, holder), pid, read, stash,
                              remote_fall_back_on);
        if (vm) {
            *module = holder;
            return vm;
        }
        holder->is_no_vm = true;
    }
    return NULL;
}

/* These libraries lie around the folder that holds libjvm.so. */
static bool is_of_jdk(const Module *module)
{
    static const char *const names[] = {"libjli.so", "libjimage.so", "libjsvml.so", "libnet.so",
                                        "libnio.so", "libverify.so", "libzip.so",   NULL};
    static const char *const places[] = {"server", "../server"};
    g_autofree char *folder = g_path_get_dirname(image_path(module->image));
    for (size_t i = 0; i < G_N_ELEMENTS(places) && g_strv_contains(names, module->name); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], "libjvm.so", NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return g_str_equal(module->name, "libjvm.so");
}

/* Where the runtime is a library, its programs only call the function that starts it. */
static bool imports(const Module *module, const char *function)
{
    Elf_Data *names = elf_getdata(image_section(module->image, ".dynstr"), NULL);
    return names && names->d_buf &&
           memmem(names->d_buf, names->d_size, function, strlen(function) + 1);
}

const char *machine_of_file(const Module *module)
{
    if (is_of_jdk(module) || (module->name[0] == 'j' && imports(module, "JLI_Launch")))
        return "jvm";
    /* Other programs have such names, and a program that embeds V8 is the user's. */
    if (!machine_may_be_in(module->name))
        return NULL;
    g_autoptr(GHashTable) exports = symbols_exported_data(module->image, V8_EXPORT_PREFIX);
    return g_hash_table_size(exports) || imports(module, "_ZN4node5StartEiPPc") ? "node" : NULL;
}
