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

/* Where a path of the process is, if its root is `root`. */
static char *path_under(const char *root, const char *path)
{
    return !*root && g_str_has_prefix(path, SYSTEM_DEBUG_ROOT "/")
               ? g_strconcat(debug_root(), path + strlen(SYSTEM_DEBUG_ROOT), NULL)
               : g_strconcat(root, path, NULL);
}

static Image *open_build(const char *root, const char *path, const char *id)
{
    g_autofree char *whole = path_under(root, path);
    return keep_if_built_as(image_open(whole), id) ?: *root ? open_build("", path, id) : NULL;
}

static Image *find_by_build_id(const char *root, const char *id)
{
    if (!id || strlen(id) <= 2)
        return NULL;
    g_autofree char *path =
        g_strdup_printf(SYSTEM_DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    return open_build(root, path, id);
}

static Image *find_by_link(const Image *image, const char *root, const char *path)
{
    GElf_Word sum;
    const char *name = dwelf_elf_gnu_debuglink(image_elf(image), &sum);
    if (!name)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    const char *places[][2] = {{folder, "."}, {folder, ".debug"}, {SYSTEM_DEBUG_ROOT, folder}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], name, NULL);
        g_autofree char *whole = path_under(root, candidate);
        g_autoptr(Image) found = image_open(whole);
        /* The link may bear the binary's own name. */
        if (!found || (!image_has_dwarf(found) && !image_section(found, ".symtab")))
            continue;
        const char *id = image_build_id(image);
        Image *checked = id ? keep_if_built_as(g_steal_pointer(&found), id)
                            : keep_if_sums_to(g_steal_pointer(&found), sum);
        if (checked)
            return checked;
    }
    return *root ? find_by_link(image, "", path) : NULL;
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

Image *debug_file_find(const Image *image, const char *root, const char *path)
{
    return find_by_build_id(root, image_build_id(image))
               ?: find_by_link(image, root, path) ?: ask_debuginfod(image_build_id(image));
}

/* Of the file itself, not of its link under .build-id. realpath() would leave a container. */
static char *folder_of(const Image *image)
{
    g_autofree char *folder = g_path_get_dirname(image_path(image));
    g_autofree char *target = g_file_read_link(image_path(image), NULL);
    g_autofree char *way = g_path_get_dirname(target ?: ".");
    return g_build_filename(g_path_is_absolute(way) ? "/" : folder, way, NULL);
}

Image *debug_file_find_shared(const Image *referrer, const char *root, const char *name,
                              const char *build_id)
{
    g_autofree char *folder = folder_of(referrer);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    Image *found = g_path_is_absolute(name) ? open_build(root, name, build_id)
                                            : keep_if_built_as(image_open(beside), build_id);
    return found ?: find_by_build_id(root, build_id) ?: ask_debuginfod(build_id);
}
