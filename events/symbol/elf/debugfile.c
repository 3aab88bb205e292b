#include "events/symbol/elf/debugfile.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

static const char *debug_root(void)
{
    const char *root = g_getenv("PERFSET_DEBUG_DIR");
    return root && *root ? root : SYSTEM_DEBUG_ROOT;
}

static Image *keep_if_built_as(Image *image, const char *build_id)
{
    if (image && g_strcmp0(image_build_id(image), build_id) != 0)
        g_clear_pointer(&image, image_free);
    return image;
}

static Image *keep_if_sums_to(Image *image, uint32_t expected)
{
    if (!image)
        return NULL;
    uint8_t block[16384];
    uLong sum = crc32(0, NULL, 0);
    ssize_t size;
    for (off_t at = 0; (size = pread(image_fd(image), block, sizeof block, at)) > 0; at += size)
        sum = crc32(sum, block, size);
    if (sum != expected)
        g_clear_pointer(&image, image_free);
    return image;
}

/* A program in a container was opened through its own root, where its debug files are too. */
static char *own_debug_root(const Image *image)
{
    const char *path = image_path(image), *root = strstr(path, "/root/");
    if (!root || !g_str_has_prefix(path, "/proc/"))
        return g_strdup(debug_root());
    return g_strdup_printf("%.*s/root" SYSTEM_DEBUG_ROOT, (int)(root - path), path);
}

static Image *find_by_build_id(const Image *referrer, const char *id)
{
    g_autofree char *own = own_debug_root(referrer);
    const char *roots[] = {debug_root(), own};
    Image *found = NULL;
    for (size_t i = 0; !found && id && strlen(id) > 2 && i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", roots[i], id, id + 2);
        found = keep_if_built_as(image_open(path), id);
    }
    return found;
}

static Image *find_by_link(const Image *image, const char *path)
{
    GElf_Word sum;
    const char *name = dwelf_elf_gnu_debuglink(image_elf(image), &sum);
    if (!name)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *opened_in = g_path_get_dirname(image_path(image));
    g_autofree char *own_root = own_debug_root(image);
    const char *places[][2] = {{folder, "."},      {folder, ".debug"}, {debug_root(), folder},
                               {own_root, folder}, {opened_in, "."},   {opened_in, ".debug"}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], name, NULL);
        g_autoptr(Image) found = image_open(candidate);
        /* The link may bear the binary's own name. */
        if (!found || (!image_has_dwarf(found) && !image_section(found, ".symtab")))
            continue;
        const char *id = image_build_id(image);
        Image *checked = id ? keep_if_built_as(g_steal_pointer(&found), id)
                            : keep_if_sums_to(g_steal_pointer(&found), sum);
        if (checked)
            return checked;
    }
    return NULL;
}

static Image *ask_debuginfod(const char *build_id)
{
    if (!build_id || g_strcmp0(g_getenv("PERFSET_DEBUGINFOD"), "1") != 0)
        return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    Image *image = NULL;
    if (client) {
        char *path = NULL;
        int fd = find(client, build_id, 0, &path);
        image = image_from_fd(fd, path);
        free(path);
        end(client);
    }
    dlclose(library);
    return keep_if_built_as(image, build_id);
}

Image *debug_file_find(const Image *image, const char *path)
{
    Image *found = find_by_build_id(image, image_build_id(image));
    if (!found)
        found = find_by_link(image, path);
    return found ? found : ask_debuginfod(image_build_id(image));
}

static char *shared_file_path(const Image *referrer, const char *name)
{
    if (g_str_has_prefix(name, SYSTEM_DEBUG_ROOT "/"))
        return g_build_filename(debug_root(), name + strlen(SYSTEM_DEBUG_ROOT), NULL);
    if (g_path_is_absolute(name))
        return g_strdup(name);
    /* Relative to the file itself, not to its link under .build-id. */
    g_autofree char *real = realpath(image_path(referrer), NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : image_path(referrer));
    return g_build_filename(folder, name, NULL);
}

Image *debug_file_find_shared(const Image *referrer, const char *name, const char *build_id)
{
    g_autofree char *path = shared_file_path(referrer, name);
    Image *found = keep_if_built_as(image_open(path), build_id);
    if (!found)
        found = find_by_build_id(referrer, build_id);
    return found ? found : ask_debuginfod(build_id);
}
