#include "events/symbol/space/registry.h"

#include "events/symbol/space/module-private.h"
#include "events/symbol/space/origin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define DELETED_SUFFIX " (deleted)"

enum { MAX_IDLE_MODULES = 64 };

struct Registry {
    GPtrArray *modules;
    GHashTable *by_identity; /* text -> the latest Module */
    GHashTable *scripts;     /* interned path -> Module */
    GQueue idle;             /* open but unmapped, oldest first */
    GStringChunk *strings;
    Module *kernel;
    Module *vdso;
    Module *compat_vdso;
    Module *latest_rooted; /* whose root the next is likely to share; or NULL */
    ImageOpener open;      /* or NULL */
    void *open_data;
};

Registry *registry_new(void)
{
    Registry *registry = g_new0(Registry, 1);
    registry->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_free);
    registry->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    registry->scripts = g_hash_table_new(NULL, NULL);
    registry->strings = g_string_chunk_new(16384);
    return registry;
}

void registry_free(Registry *registry)
{
    g_hash_table_unref(registry->by_identity);
    g_hash_table_unref(registry->scripts);
    g_ptr_array_unref(registry->modules);
    g_string_chunk_free(registry->strings);
    g_free(registry);
}

void registry_open_with(Registry *registry, ImageOpener open, void *data)
{
    registry->open = open;
    registry->open_data = data;
}

Module *registry_add(Registry *registry, ModuleKind kind, const char *path)
{
    Module *module = module_new(registry->modules->len, kind, path, registry->strings);
    module->registry = registry;
    g_ptr_array_add(registry->modules, module);
    return module;
}

Module *registry_kernel(Registry *registry)
{
    if (!registry->kernel)
        registry->kernel = registry_add(registry, MODULE_KERNEL, "[kernel]");
    return registry->kernel;
}

Module *registry_script(Registry *registry, const char *path)
{
    Module *module = g_hash_table_lookup(registry->scripts, path);
    if (!module)
        g_hash_table_insert(registry->scripts, (gpointer)path,
                            module = registry_add(registry, MODULE_SCRIPT, path));
    return module;
}

static void close_oldest(Registry *registry)
{
    /* One that no frame points into will not be missed. */
    GList *link = registry->idle.head;
    while (link != registry->idle.tail && ((Module *)link->data)->has_frames)
        link = link->next;
    if (link == registry->idle.tail)
        link = registry->idle.head;
    g_queue_unlink(&registry->idle, link);
    module_close(g_steal_pointer(&link->data));
}

static void mark_idle(Registry *registry, Module *module)
{
    if (module->regions || module->idle_link.data || module->kind != MODULE_FILE || !module->image)
        return;
    module->idle_link.data = module;
    g_queue_push_tail_link(&registry->idle, &module->idle_link);
    if (registry->idle.length > MAX_IDLE_MODULES)
        close_oldest(registry);
}

void registry_hold(Registry *registry, Module *module)
{
    module->regions++;
    if (g_steal_pointer(&module->idle_link.data))
        g_queue_unlink(&registry->idle, &module->idle_link);
}

void registry_release(Registry *registry, Module *module)
{
    module->regions--;
    mark_idle(registry, module);
}

void registry_revive(Registry *registry, Module *module)
{
    if (module->image && !image_is_open(module->image) &&
        image_reopen(module->image, open_regular_file(module->path, 0)))
        mark_idle(registry, module);
}

static Module *vdso_module(Registry *registry, const Mapping *mapping)
{
    /* A 32-bit task has another vDSO than ours. */
    bool is_compat = mapping->start <= UINT32_MAX;
    Module **module = is_compat ? &registry->compat_vdso : &registry->vdso;
    if (!*module) {
        *module = registry_add(registry, MODULE_VDSO, "[vdso]");
        (*module)->image = is_compat ? NULL
                           : registry->open
                               ? registry->open(registry->open_data, 0, mapping, "[vdso]")
                               : image_of_vdso();
    }
    return *module;
}

static char *identity_of(const Mapping *mapping, const char *path)
{
    /* The path tells apart btrfs subvolumes, which share a device and repeat inode numbers. */
    return g_strdup_printf("%x:%x:%" PRIx64 "%s", mapping->major, mapping->minor, mapping->inode,
                           path);
}

static bool is_anonymous(const char *path)
{
    return path[0] != '/' || g_str_has_prefix(path, "//anon") ||
           g_str_has_prefix(path, "/dev/zero") || g_str_has_prefix(path, "/anon_hugepage") ||
           g_str_has_prefix(path, "/SYSV");
}

static bool can_reuse(Module *known, const Image *opened)
{
    if (!known->image || !opened)
        return !known->image && !opened;
    return !image_is_open(known->image) &&
           image_reopen(known->image, fcntl(image_fd(opened), F_DUPFD_CLOEXEC, 0));
}

static Module *file_module(Registry *registry, pid_t pid, const Mapping *mapping, const char *path)
{
    g_autofree char *identity = identity_of(mapping, path);
    Module *known = g_hash_table_lookup(registry->by_identity, identity);
    if (known && known->image && image_is_intact(known->image))
        return known;

    g_autoptr(Image) image = registry->open
                                 ? registry->open(registry->open_data, pid, mapping, path)
                                 : origin_open(pid, mapping, path);
    /* JITs that map their code twice keep it in a memfd. */
    if (!image && g_str_has_prefix(path, "/memfd:"))
        return NULL;
    Module *module = known;
    if (!known || !can_reuse(known, image)) {
        module = registry_add(registry, MODULE_FILE, path);
        module->image = g_steal_pointer(&image);
        g_hash_table_replace(registry->by_identity, g_steal_pointer(&identity), module);
    }
    if (module->image && !module->root && !registry->open) {
        module->root =
            root_acquire(pid, registry->latest_rooted ? registry->latest_rooted->root : NULL);
        registry->latest_rooted = module;
    }
    return module;
}

Module *registry_module_for(Registry *registry, pid_t pid, const Mapping *mapping)
{
    if (g_strcmp0(mapping->path, "[vdso]") == 0)
        return vdso_module(registry, mapping);
    if (!mapping->path || is_anonymous(mapping->path))
        return NULL;
    g_autofree char *path = g_strdup(mapping->path);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    Module *module = file_module(registry, pid, mapping, path);
    if (module)
        mark_idle(registry, module);
    return module;
}
