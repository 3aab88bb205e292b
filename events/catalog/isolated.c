#include "events/catalog/isolated.h"

#include <dlfcn.h>
#include <glib.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>

static Lmid_t space = LM_ID_NEWLM;
static struct {
    char ***environment;
    __typeof__(uselocale) *uselocale;
    __typeof__(free) *free;
} libc;

void *isolated_open(const char *soname)
{
    void *library = dlmopen(space, soname, RTLD_LAZY);
    if (!library || space != LM_ID_NEWLM)
        return library;
    libc.environment = dlsym(library, "environ");
    libc.uselocale = dlsym(library, "uselocale");
    libc.free = dlsym(library, "free");
    bool whole = libc.environment && libc.uselocale && libc.free;
    return whole && dlinfo(library, RTLD_DI_LMID, &space) == 0 ? library : NULL;
}

void isolated_set_environment(char **environment)
{
    /* The libraries keep pointers into each, and a leak checker does not look into their data. */
    static GSList *kept;
    kept = g_slist_prepend(kept, environment);
    *libc.environment = environment;
}

void isolated_enter(void)
{
    libc.uselocale(LC_GLOBAL_LOCALE);
}

void isolated_free(void *memory)
{
    libc.free(memory);
}
