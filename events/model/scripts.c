#include "events/model/scripts.h"

#include <string.h>

bool module_is_interpreter(const CodeModule *module)
{
    const char *name = module->base_name ?: module->name;
    if (module->kind != CODE_FILE)
        return module->kind == CODE_SCRIPT && g_str_equal(name, COLLECTOR_MODULE);
    return file_is_interpreter(name, module->path);
}

bool script_is_standard(const char *path)
{
    const char *folder = strstr(path, "/lib/python3.") ?: strstr(path, "/lib64/python3.");
    return g_str_has_prefix(path, "<frozen ") || (folder && !strstr(folder, "-packages/"));
}

Resource interpreter_lock(void)
{
    return (Resource){.kind = RESOURCE_LOCK, .name = g_intern_static_string(INTERPRETER_LOCK_NAME)};
}
