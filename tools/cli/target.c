#include "tools/cli/target.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/family.h"
#include "events/kernel/host.h"
#include "events/kernel/life.h"
#include "events/kernel/task.h"
#include "events/topology/location.h"
#include "tools/cli/command.h"

static bool name_process(Target *target, const char *word, GError **error)
{
    uint64_t number = 0;
    if (!option_integer("-p", word, 1, G_MAXINT, &number, error))
        return false;
    int pid = (int)number, process = task_process_of(pid);
    if (process > 0 && process != pid)
        return fail(error, ERROR_INPUT, "%d is a thread; use -p %d --by thread", pid, process);
    if (process <= 0 && !process_has_ended(pid))
        return fail(error, ERROR_INPUT,
                    "/proc does not show process %d; run as its owner, or mount a /proc for this "
                    "PID namespace",
                    pid);
    idlist_add(target->named, pid);
    return true;
}

bool target_parse_pids(Target *target, const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);
    target->kind = TARGET_PIDS;
    target->named = idlist_new();
    target->pids = idlist_new();
    target->cpus = idlist_new();
    for (char **word = words; *word; word++)
        if (!name_process(target, g_strstrip(*word), error))
            return false;
    family_find(target);
    FOR_EACH (int, pid, target->pids) {
        g_autoptr(GArray) allowed = host_affinity(*pid) ?: idlist_new();
        FOR_EACH (int, cpu, allowed)
            idlist_add(target->cpus, *cpu);
    }
    if (target->cpus->len)
        return true;
    int first = *AT(int, target->named, 0);
    if (task_process_of(first) > 0)
        return fail(error, ERROR_INPUT, "process %d exited before it could be measured", first);
    g_autofree char *ids = idlist_format(target->named);
    return fail(error, ERROR_INPUT, "there is no process %s", ids);
}

bool target_parse_cpus(Target *target, Machine *machine, const char *cpus, const char *cgroup,
                       GError **error)
{
    target->kind = cgroup ? TARGET_CGROUP : TARGET_CPUS;
    if (cgroup && !(target->cgroup = host_find_cgroup(cgroup, error)))
        return false;
    target->cpus = location_parse(machine, cpus ?: "all", error);
    return target->cpus != NULL;
}

void target_clear(Target *target)
{
    g_clear_pointer(&target->named, g_array_unref);
    g_clear_pointer(&target->pids, g_array_unref);
    g_clear_pointer(&target->cpus, g_array_unref);
    g_free(target->cgroup);
}

char **target_command(const Target *target)
{
    g_autoptr(GArray) running = idlist_intersect(target->named, target->pids);
    char **words = running->len ? task_command(process_living_thread(*AT(int, running, 0))) : NULL;
    /* A title that overwrote the arguments leaves empty ones behind. */
    for (unsigned count = words ? g_strv_length(words) : 0; count > 1 && !*words[count - 1];
         count--)
        g_clear_pointer(&words[count - 1], g_free);
    return words;
}

static char *describe_processes(const Target *target)
{
    g_autoptr(GArray) running = idlist_intersect(target->named, target->pids);
    g_autofree char *ids = idlist_format(running);
    unsigned others = target->pids->len - running->len;
    return others ? g_strdup_printf("process %s and %u descendant%s", ids, others,
                                    others > 1 ? "s" : "")
                  : g_strdup_printf("process %s", ids);
}

char *target_describe(const Target *target)
{
    if (target->kind == TARGET_COMMAND)
        return g_strdup("the command");
    if (target->kind == TARGET_CGROUP)
        return g_strdup_printf("cgroup %s", target->cgroup);
    if (target->kind == TARGET_PIDS)
        return describe_processes(target);
    g_autofree char *ids = idlist_format(target->cpus);
    return g_strdup_printf("CPU %s", ids);
}
