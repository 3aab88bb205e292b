#include "events/base/names.h"

#include <glib.h>

/* For the names in records that are still on their way. */
enum { GRACE_AGES = 3 };

G_LOCK_DEFINE_STATIC(names);
static GHashTable *names; /* text -> its latest age */
static unsigned present_age;

const char *name_intern(const char *text)
{
    if (!text)
        return NULL;
    G_LOCK(names);
    names = names ?: g_hash_table_new(g_str_hash, g_str_equal);
    gpointer name;
    if (!g_hash_table_lookup_extended(names, text, &name, NULL))
        name = g_strdup(text);
    g_hash_table_insert(names, name, GUINT_TO_POINTER(present_age));
    G_UNLOCK(names);
    return name;
}

void name_renew(const char *name)
{
    name_intern(name);
}

unsigned names_next_age(void)
{
    G_LOCK(names);
    unsigned age = ++present_age;
    G_UNLOCK(names);
    return age;
}

static gboolean free_if_old(gpointer name, gpointer last_age, gpointer age)
{
    if (GPOINTER_TO_UINT(last_age) + GRACE_AGES >= GPOINTER_TO_UINT(age))
        return FALSE;
    g_free(name);
    return TRUE;
}

void names_forget(unsigned age)
{
    G_LOCK(names);
    if (names)
        g_hash_table_foreach_remove(names, free_if_old, GUINT_TO_POINTER(age));
    G_UNLOCK(names);
}
