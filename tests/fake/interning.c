/* Linked into instrumented programs, in place of GLib's, which leaks its table as that grows. */
#include <glib.h>

const char *g_intern_string(const char *string)
{
    static GMutex lock;
    static GHashTable *known;
    if (!string)
        return NULL;
    g_mutex_lock(&lock);
    known = known ?: g_hash_table_new(g_str_hash, g_str_equal);
    char *interned = g_hash_table_lookup(known, string);
    if (!interned)
        g_hash_table_add(known, interned = g_strdup(string));
    g_mutex_unlock(&lock);
    return interned;
}
