#include "events/catalog/datapath.h"

#include "events/base/each.h"
#include "events/base/suggest.h"
#include "events/kernel/sysfile.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static void add_each(GPtrArray *folders, const char *const *parents)
{
    for (; *parents; parents++)
        g_ptr_array_add(folders, g_build_filename(*parents, "perfset", NULL));
}

/* The file of the shared library that holds this code; NULL in a program. */
static char *own_library(void)
{
    Dl_info about;
    struct link_map *module;
    char folder[PATH_MAX];
    /* Its name may be relative to a folder that the program has left since. */
    if (!dladdr1(own_library, &about, (void **)&module, RTLD_DL_LINKMAP) || !*module->l_name ||
        dlinfo(module, RTLD_DI_ORIGIN, folder) != 0)
        return NULL;
    g_autofree char *name = g_path_get_basename(module->l_name);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return realpath(path, NULL);
}

static gpointer find_shipped(G_GNUC_UNUSED gpointer unused)
{
    static const char *in_source[] = {PERFSET_SOURCE_DIR "/sets",
                                      PERFSET_SOURCE_DIR "/events/catalog/cpus",
                                      PERFSET_SOURCE_DIR "/events/catalog/tables", NULL};
    static const char *installed[] = {NULL, PERFSET_DATA_DIR, NULL};
    g_autofree char *library = own_library();
    g_autofree char *program = library ? NULL : g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *here = g_path_get_dirname(library ?: program ?: "/");
    if (g_str_equal(here, PERFSET_BUILD_DIR) || g_str_equal(here, PERFSET_BUILD_DIR "/tests/bin"))
        return in_source;
    /* Beside the program first, so that an installed tree can be moved. */
    g_autofree char *above = g_path_get_dirname(here);
    bool is_multiarch =
        library && g_str_has_suffix(above, "/lib") && strstr(here + strlen(above), "-linux");
    installed[0] = g_canonicalize_filename("../share/perfset", is_multiarch ? above : here);
    return installed;
}

static const char *const *shipped_folders(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_shipped, NULL);
}

/* The default XDG data folders come last: they may hold another installation. */
static GPtrArray *search_folders(void)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) listed = g_strsplit(g_getenv("PERFSET_PATH") ?: "", ":", -1);
    for (char **folder = listed; *folder; folder++)
        if (**folder)
            g_ptr_array_add(folders, g_strdup(*folder));
    add_each(folders, (const char *const[]){g_get_user_config_dir(), g_get_user_data_dir(), NULL});
    add_each(folders, g_get_system_config_dirs());
    if (g_getenv("XDG_DATA_DIRS"))
        add_each(folders, g_get_system_data_dirs());
    for (const char *const *folder = shipped_folders(); *folder; folder++)
        g_ptr_array_add(folders, g_strdup(*folder));
    add_each(folders, g_get_system_data_dirs());
    return folders;
}

bool datapath_is_shipped(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strv_contains(shipped_folders(), folder);
}

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

GPtrArray *datapath_list(const char *extension)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) folders = search_folders();
    FOR_EACH_PTR (char, folder, folders) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        for (const char *name; listing && (name = g_dir_read_name(listing));)
            if (has_extension(name, extension) && *name != '.')
                g_ptr_array_add(names, g_strdup(name));
        g_ptr_array_sort(names, compare_strings);
        FOR_EACH_PTR (char, name, names)
            if (g_hash_table_add(seen, g_ascii_strdown(name, -1)))
                g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    return paths;
}

/* Lists no more folders than it must: every file that a CPU file extends is sought this way. */
static char *first_named(const char *name)
{
    g_autoptr(GPtrArray) folders = search_folders();
    FOR_EACH_PTR (char, folder, folders) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        for (const char *other; listing && (other = g_dir_read_name(listing));)
            if (g_ascii_strcasecmp(other, name) == 0)
                return g_build_filename(folder, other, NULL);
    }
    return NULL;
}

char *datapath_find(const char *name, const char *extension, const char *what, GError **error)
{
    if (strchr(name, '/') || has_extension(name, extension))
        return g_strdup(name);
    g_autofree char *file = g_strconcat(name, extension, NULL);
    char *found = *file == '.' ? NULL : first_named(file);
    if (found)
        return found;

    Suggestion suggestion = {.typed = name};
    g_autoptr(GPtrArray) paths = datapath_list(extension);
    FOR_EACH_PTR (char, path, paths) {
        const char *base = strrchr(path, '/') + 1;
        g_autofree char *stem = g_strndup(base, strlen(base) - strlen(extension));
        suggestion_offer(&suggestion, stem);
    }
    if (g_str_equal(extension, ".events"))
        fail(error, ERROR_INPUT, "there is no %s named '%s'%s", what, name,
             suggestion_text(&suggestion));
    else
        fail(error, ERROR_INPUT, "there is no %s named '%s'%s (see 'perfset list %ss')", what, name,
             suggestion_text(&suggestion), extension + 1);
    return NULL;
}
