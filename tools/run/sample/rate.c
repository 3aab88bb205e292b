#include "tools/run/sample/rate.h"

#include "events/base/each.h"
#include "events/kernel/procfs.h"
#include "events/kernel/sysfile.h"
#include "events/model/interpreter.h"

#include <fcntl.h>

static bool names_interpreter(const char *path)
{
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    return name && file_is_interpreter(name, NULL);
}

static bool starts_interpreter(const char *program)
{
    char start[256];
    g_autofree char *path = g_find_program_in_path(program);
    if (names_interpreter(program))
        return true;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !read_start(AT_FDCWD, path, start, sizeof start) || !g_str_has_prefix(start, "#!"))
        return false;
    start[strcspn(start, "\n")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(start + strlen("#!"), " \t\r", -1);
    for (char **word = words; *word; word++)
        if (names_interpreter(*word))
            return true;
    return false;
}

/* A program whose arguments have another command, as in `timeout 9 python3 app.py`. */
static bool is_launcher(const char *program)
{
    static const char *const launchers[] = {
        "chrt",   "env",  "ionice", "mpiexec", "mpirun", "nice",    "nohup", "numactl", "pixi",
        "setsid", "srun", "stdbuf", "taskset", "time",   "timeout", "uv",    NULL};
    g_autofree char *name = g_path_get_basename(program);
    return g_strv_contains(launchers, name);
}

static bool runs_interpreter(char **command)
{
    if (!is_launcher(*command))
        return starts_interpreter(*command);
    while (*++command)
        if (starts_interpreter(*command) || g_str_has_suffix(*command, ".py"))
            return true;
    return false;
}

static bool are_interpreters(const GArray *pids)
{
    FOR_EACH (int, pid, pids) {
        g_autofree char *link = g_strdup_printf("/proc/%d/exe", proc_id(*pid));
        g_autofree char *program = g_file_read_link(link, NULL);
        if (!names_interpreter(program))
            return false;
    }
    return true;
}

unsigned default_rate(const Target *target, char **command)
{
    bool is_script = target->kind == TARGET_COMMAND
                         ? runs_interpreter(command)
                         : target->kind == TARGET_PIDS && are_interpreters(target->named);
    return is_script ? SCRIPT_HZ : USUAL_HZ;
}
