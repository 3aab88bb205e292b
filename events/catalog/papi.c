#include "events/catalog/papi.h"

#include "events/catalog/isolated.h"
#include "events/catalog/papi_formula.h"
#include "events/catalog/pfm.h"

#include <dlfcn.h>
#include <papi.h>
#include <string.h>

#define PRESET_PREFIX "PAPI_"

static struct {
    __typeof__(PAPI_library_init) *library_init;
    __typeof__(PAPI_get_event_info) *get_event_info;
    __typeof__(PAPI_get_component_info) *get_component_info;
} papi;

#define BIND(library, function) (papi.function = dlsym(library, "PAPI_" #function))

/* Returns why it failed, or NULL. */
static gpointer load(G_GNUC_UNUSED gpointer unused)
{
    /* Structures change between minor versions, so only the header's own will do. */
    g_autofree char *soname = g_strdup_printf("libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
                                              PAPI_VERSION_MINOR(PAPI_VERSION));
    void *library = isolated_open(soname);
    if (!library || !BIND(library, library_init) || !BIND(library, get_event_info) ||
        !BIND(library, get_component_info))
        return g_strdup(dlerror());
    isolated_set_environment(g_environ_unsetenv(g_get_environ(), "PAPI_VERBOSE"));
    int version = papi.library_init(PAPI_VER_CURRENT);
    return version == PAPI_VER_CURRENT ? NULL
                                       : g_strdup_printf("its start failed with %d", version);
}

static bool papi_load(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    /* Whoever starts libpfm4 first decides its settings. */
    if (!libpfm_load(error))
        return false;
    const char *failure = g_once(&once, load, NULL);
    return !failure || fail(error, ERROR_UNAVAILABLE, "PAPI cannot be loaded: %s", failure);
}

static bool describe_preset(int index, PAPI_event_info_t *preset)
{
    memset(preset, 0, sizeof *preset);
    return papi.get_event_info(PAPI_PRESET_MASK | index, preset) == PAPI_OK && preset->symbol[0];
}

static bool find_preset(const char *name, PAPI_event_info_t *preset)
{
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++)
        if (describe_preset(index, preset) && g_ascii_strcasecmp(preset->symbol, name) == 0)
            return true;
    return false;
}

bool papi_is_preset(const char *name)
{
    PAPI_event_info_t preset;
    return g_ascii_strncasecmp(name, PRESET_PREFIX, strlen(PRESET_PREFIX)) == 0 &&
           (!papi_load(NULL) || find_preset(name, &preset));
}

static bool fail_undefined(GError **error, const char *preset)
{
    const PAPI_component_info_t *cpu = papi.get_component_info(0);
    if (cpu && cpu->disabled && cpu->disabled_reason[0])
        return fail(error, ERROR_UNAVAILABLE, "PAPI has no definition of %s here: %s", preset,
                    cpu->disabled_reason);
    return fail(error, ERROR_UNAVAILABLE, "PAPI has no definition of %s for this CPU", preset);
}

bool papi_expand(const char *name, GPtrArray **native_events, char **formula, GError **error)
{
    PAPI_event_info_t preset;
    if (!papi_load(error))
        return false;
    if (!find_preset(name, &preset))
        return fail(error, ERROR_INPUT, "%s is not a PAPI preset", name);
    if (preset.count == 0 || preset.count > PAPI_MAX_INFO_TERMS)
        return fail_undefined(error, preset.symbol);

    *formula = papi_formula(preset.derived, preset.postfix, preset.count, error);
    if (!*formula) {
        g_prefix_error(error, "%s: ", preset.symbol);
        return false;
    }
    *native_events = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < preset.count; i++)
        g_ptr_array_add(*native_events, g_strdup(preset.name[i]));
    return true;
}

GPtrArray *papi_list(void)
{
    GPtrArray *list = named_events_new();
    if (!papi_load(NULL))
        return list;
    for (int index = 0; index < PAPI_MAX_PRESET_EVENTS; index++) {
        PAPI_event_info_t preset;
        if (describe_preset(index, &preset))
            named_events_add(list, preset.symbol, preset.long_descr);
    }
    return list;
}
