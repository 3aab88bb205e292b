#include "events/model/interpreter.h"

#include <glib.h>
#include <string.h>

bool file_is_interpreter(const char *name, const char *path)
{
    static const char *const programs[] = {"python", "libpython", "platform-python"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        if (!g_str_has_prefix(name, programs[i]))
            continue;
        const char *rest = name + strlen(programs[i]);
        if (!*rest || g_ascii_isdigit(*rest))
            return true;
    }
    return path && strstr(path, "/lib-dynload/");
}
