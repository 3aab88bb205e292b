#include "events/catalog/pfm.h"

#include "events/catalog/isolated.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#define SONAME "libpfm.so.4"

/* The library may be newer than its header, and know more PMUs. */
enum { PMU_LIMIT = PFM_PMU_MAX + 2048 };

static struct {
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

static const char *pretended_pmu;

void libpfm_pretend(const char *pmu)
{
    pretended_pmu = pmu;
}

/* The user's LIBPFM_ variables could make the library print, or encode for the wrong model. */
static int initialize_in_own_environment(void)
{
    /* Lets another model's event be told from a misspelling. */
    char **own = g_environ_setenv(NULL, "LIBPFM_ENCODE_INACTIVE", "1", TRUE);
    if (pretended_pmu)
        own = g_environ_setenv(own, "LIBPFM_FORCE_PMU", pretended_pmu, TRUE);
    isolated_set_environment(own);
    isolated_enter();
    return pfm.initialize();
}

#define BIND(library, function) (pfm.function = dlsym(library, "pfm_" #function))

/* Returns why it failed, or NULL. */
static gpointer load(G_GNUC_UNUSED gpointer unused)
{
    void *library = isolated_open(SONAME);
    if (!library || !BIND(library, initialize) || !BIND(library, strerror) ||
        !BIND(library, find_event) || !BIND(library, get_pmu_info) ||
        !BIND(library, get_event_next) || !BIND(library, get_event_info) ||
        !BIND(library, get_event_attr_info) || !BIND(library, get_os_event_encoding))
        return g_strdup(dlerror());
    int status = initialize_in_own_environment();
    return status == PFM_SUCCESS ? NULL : g_strdup(pfm.strerror(status));
}

bool libpfm_load(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const char *failure = g_once(&once, load, NULL);
    if (failure)
        return fail(error, ERROR_UNAVAILABLE, "libpfm4 cannot be loaded: %s", failure);
    isolated_enter();
    return true;
}

static bool describe_pmu(int id, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
    return pfm.get_pmu_info(id, pmu) == PFM_SUCCESS;
}

static bool describe_event(int index, pfm_event_info_t *event)
{
    *event = (pfm_event_info_t){.size = sizeof *event};
    return pfm.get_event_info(index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

static bool describe_pmu_of(int event_index, pfm_pmu_info_t *pmu)
{
    pfm_event_info_t event;
    return event_index >= 0 && describe_event(event_index, &event) && describe_pmu(event.pmu, pmu);
}

/* A PMU that this machine lacks, and that has the event; or NULL. */
static const char *absent_pmu_with(const char *name)
{
    const char *separator = strstr(name, "::");
    g_autofree char *prefix = separator ? g_strndup(name, separator - name) : NULL;
    for (int id = 0; id < PMU_LIMIT; id++) {
        pfm_pmu_info_t pmu;
        if (!describe_pmu(id, &pmu) || pmu.is_present)
            continue;
        if (prefix && g_ascii_strcasecmp(prefix, pmu.name) != 0)
            continue;
        g_autofree char *qualified =
            prefix ? g_strdup(name) : g_strconcat(pmu.name, "::", name, NULL);
        if (pfm.find_event(qualified) >= 0)
            return pmu.name;
    }
    return NULL;
}

static bool fail_for_absent_pmu(GError **error, const char *name, const char *pmu)
{
    return fail(error, ERROR_UNAVAILABLE, "%s needs a PMU that this machine lacks, such as '%s'",
                name, pmu);
}

static bool explain_failure(const char *name, int status, GError **error)
{
    pfm_pmu_info_t pmu;
    bool is_known_here = describe_pmu_of(pfm.find_event(name), &pmu) && pmu.is_present;
    if (is_known_here && (status == PFM_ERR_NOTSUPP || status == PFM_ERR_NOTFOUND))
        return fail_for_absent_pmu(error, name, pmu.name);
    const char *absent = is_known_here ? NULL : absent_pmu_with(name);
    if (absent)
        return fail_for_absent_pmu(error, name, absent);
    ErrorCode code = status == PFM_ERR_NOTSUPP ? ERROR_UNAVAILABLE : ERROR_INPUT;
    return fail(error, code, "%s: %s", name, pfm.strerror(status));
}

/* libpfm4 4.13 gives these the event code 0, which counts something else, in place of 0xa4. */
static bool correct_topdown(const char *full_name, struct perf_event_attr *attr, GError **error)
{
    static const struct {
        const char *suffix;
        uint64_t code;
    } corrections[] = {
        {":SLOTS_P:", 0x01a4},
        {":BACKEND_BOUND_SLOTS:", 0x02a4},
        {":BAD_SPEC_SLOTS:", 0x04a4},
        {":BR_MISPREDICT_SLOTS:", 0x08a4},
        {":MEMORY_BOUND_SLOTS:", 0x10a4},
    };
    if (!strstr(full_name, "::TOPDOWN:") || (attr->config & 0xff) != 0)
        return true;
    g_autofree char *name = g_strconcat(full_name, ":", NULL);
    unsigned unit_masks = 0;
    for (const char *at = name; (at = strstr(at, "SLOTS")); at++)
        unit_masks++;
    if (unit_masks == 1 && strstr(name, ":SLOTS:"))
        return true;
    for (size_t i = 0; unit_masks == 1 && i < G_N_ELEMENTS(corrections); i++) {
        if (strstr(name, corrections[i].suffix)) {
            attr->config = (attr->config & ~UINT64_C(0xffff)) | corrections[i].code;
            return true;
        }
    }
    return fail(error, ERROR_UNAVAILABLE, "libpfm4 has no reliable encoding of %s", full_name);
}

bool libpfm_encode(const char *name, struct perf_event_attr *attr, char **full_name, GError **error)
{
    /* The library would encode the first of a list, and drop the rest. */
    if (strchr(name, ','))
        return fail(error, ERROR_INPUT, "%s: an event name cannot hold a comma", name);
    if (!libpfm_load(error))
        return false;

    struct perf_event_attr encoded = {.size = sizeof encoded};
    char *given = NULL;
    pfm_perf_encode_arg_t request = {.attr = &encoded, .fstr = &given, .size = sizeof request};
    int status = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
                                           &request);
    g_autofree char *qualified = g_strdup(given);
    isolated_free(given);
    if (status != PFM_SUCCESS)
        return explain_failure(name, status, error);

    pfm_pmu_info_t pmu;
    if (!describe_pmu_of(request.idx, &pmu))
        return fail(error, ERROR_UNAVAILABLE, "libpfm4 cannot tell the PMU of %s", name);
    /* Where sysfs lacks an uncore PMU, the library falls back on the core PMU's type. */
    bool is_uncore = pmu.type == PFM_PMU_TYPE_UNCORE;
    if (!pmu.is_present || (is_uncore && encoded.type < PERF_TYPE_MAX))
        return fail_for_absent_pmu(error, name, pmu.name);
    /* The library accepts these, but its encoding would count the host all the same. */
    if (g_regex_match_simple("[:.](g|mg|mh)([:.=]|$)", name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return fail(error, ERROR_INPUT, "%s: guest and host modifiers are not supported", name);
    if (!correct_topdown(qualified, &encoded, error))
        return false;

    /* The library leaves out guests by default, which other kinds of name do not. */
    encoded.exclude_guest = encoded.exclude_host = 0;
    if (is_uncore)
        encoded.exclude_user = encoded.exclude_kernel = encoded.exclude_hv = 0;
    encoded.size = sizeof encoded;
    *attr = encoded;
    if (full_name)
        *full_name = g_strdup(qualified);
    return true;
}

static void list_event(GPtrArray *list, const char *pmu, const pfm_event_info_t *event)
{
    g_autofree char *name = g_strconcat(pmu, "::", event->name, NULL);
    unsigned before = list->len;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm.get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        g_autofree char *masked = g_strconcat(name, ":", mask.name, NULL);
        named_events_add(list, masked, mask.desc);
    }
    if (list->len == before)
        named_events_add(list, name, event->desc);
}

GPtrArray *libpfm_list(void)
{
    GPtrArray *list = named_events_new();
    if (!libpfm_load(NULL))
        return list;
    for (int id = 0; id < PMU_LIMIT; id++) {
        pfm_pmu_info_t pmu;
        if (!describe_pmu(id, &pmu) || !pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index)) {
            pfm_event_info_t event;
            if (describe_event(index, &event))
                list_event(list, pmu.name, &event);
        }
    }
    return list;
}
