/* Linked into instrumented programs. GLib leaks its table of interned strings each time it grows. */
#include <glib.h>
#include <sanitizer/lsan_interface.h>

const char *g_intern_string(const char *string)
{
    __lsan_disable();
    const char *interned = g_quark_to_string(g_quark_from_string(string));
    __lsan_enable();
    return interned;
}
