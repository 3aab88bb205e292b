#include "tools/meter/metering.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/catalog/builtin.h"
#include "events/catalog/datapath.h"
#include "events/kernel/family.h"
#include "events/kernel/host.h"
#include "events/kernel/life.h"
#include "events/kernel/sysfile.h"
#include "events/kernel/task.h"
#include "sets/evaluate/evaluate.h"

#include <string.h>
#include <unistd.h>

static bool check_options(const perfset_meter_options *options, GError **error)
{
    if ((unsigned)options->target > PERFSET_CPUS)
        return fail(error, ERROR_INPUT, "there is no target %d", (int)options->target);
    if (options->by & ~(unsigned)(PERFSET_BY_THREAD | PERFSET_BY_CPU))
        return fail(error, ERROR_INPUT, "rows are by thread or by CPU");
    if (options->target == PERFSET_OTHER_PROCESS ? options->pid <= 0 : options->pid != 0)
        return fail(error, ERROR_INPUT, "a pid above 0 goes with the target of another process");
    if (options->cpus && options->target != PERFSET_CPUS)
        return fail(error, ERROR_INPUT, "a list of CPUs goes with the target of CPUs");
    return options->target != PERFSET_CPUS || !(options->by & PERFSET_BY_THREAD) ||
           fail(error, ERROR_INPUT, "rows by thread need a thread or a process as the target");
}

static bool choose_cpus(Metering *metering, const char *list, GError **error)
{
    const GArray *online = metering->machine->online;
    GArray *cpus = metering->target.cpus = idlist_parse(list ?: idlist_text(online), error);
    metering->target.kind = TARGET_CPUS;
    if (!cpus)
        return false;
    g_autoptr(GArray) absent = idlist_subtract(cpus, online);
    return (cpus->len && !absent->len) ||
           fail(error, ERROR_INPUT, "'%s' is not among the CPUs that are online, %s", list,
                idlist_text(online));
}

static bool choose_process(Metering *metering, int pid, GError **error)
{
    Target *target = &metering->target;
    metering->is_own = pid == getpid();
    *target = (Target){.kind = TARGET_PIDS,
                       .pids = idlist_new(),
                       .named = idlist_new(),
                       .without_children = metering->is_own,
                       .cpus = host_affinity(metering->is_own ? 0 : pid)};
    idlist_add(target->named, pid);
    idlist_add(target->pids, pid);
    if (metering->is_own)
        return true;
    int process = task_process_of(pid);
    if (process > 0 && process != pid)
        return fail(error, ERROR_INPUT, "%d is a thread of process %d", pid, process);
    return (target->cpus && process > 0 && !process_has_ended(pid)) ||
           fail(error, ERROR_INPUT, "there is no process %d, or /proc does not show it", pid);
}

/* Enough of the topology to tell that a package's count is not that of one CPU. */
static void place_cpus(Machine *machine)
{
    FOR_EACH (int, cpu, machine->online) {
        g_autofree char *path =
            g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/physical_package_id", *cpu);
        CpuPlace place;
        memset(&place, -1, sizeof place);
        place.id[LEVEL_CPU] = *cpu;
        place.id[LEVEL_PACKAGE] = (int)sysfile_number(0, path);
        g_array_append_val(machine->places, place);
    }
}

static bool is_set_file(const char *name)
{
    g_autofree char *path = datapath_find(name, ".set", "set", NULL);
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* A comma between an event's slashes does not end it, but a path may have any number of those. */
static char *first_name(const char *names)
{
    g_autofree char *path = g_strndup(names, strcspn(names, ","));
    g_autofree char *bare = g_strstrip(g_strdup(path));
    if (!*path || g_str_has_suffix(bare, ".set") || g_file_test(bare, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    g_auto(GStrv) list = eventname_split_list(names);
    return g_strdup(list[0]);
}

/* The search for a set that is not there would take most of an opening's time. */
static bool is_spelt_as_event(const char *name)
{
    return (strpbrk(name, ":./") || g_str_has_prefix(name, "PAPI_")) &&
           !g_str_has_suffix(name, ".set") && !g_file_test(name, G_FILE_TEST_IS_REGULAR);
}

static bool add_name(Compiler *compiler, const char *name, GError **error)
{
    if (!*name)
        return fail(error, ERROR_INPUT, "the name of a set or an event is missing");
    if (builtin_find(name))
        return compiler_add_events(compiler, name, error);
    if (is_spelt_as_event(name) && compiler_add_events(compiler, name, NULL))
        return true;
    g_autoptr(GError) as_set = NULL, as_event = NULL;
    if (compiler_add_set(compiler, name, &as_set))
        return true;
    if (is_set_file(name))
        return fail(error, as_set->code, "%s", as_set->message);
    if (g_str_has_suffix(name, ".set"))
        return fail(error, ERROR_INPUT, "%s", as_set->message);
    return compiler_add_events(compiler, name, &as_event) ||
           fail(error, as_event->code, "as an event: %s; as a set: %s", as_event->message,
                as_set->message);
}

static Compiler *compile(Metering *metering, const char *names, GError **error)
{
    /* A command's events are tried on the calling thread, and it has all of rusage's figures. */
    static const Target as_command = {.kind = TARGET_COMMAND};
    g_autoptr(Compiler) compiler =
        compiler_new(catalog_for_host(metering->machine->threads_per_core > 1), metering->machine,
                     metering->is_own ? &as_command : &metering->target);
    compiler->expander->prefers_accounting = metering_is_direct(metering);
    compiler->expander->refuses = metering->driver->refuses;
    do {
        g_autofree char *name = first_name(names);
        names += strlen(name);
        if (!add_name(compiler, g_strstrip(name), error))
            return NULL;
    } while (*names++);
    Plan *plan = metering->plan = plan_compile(compiler->binding, compiler->expander, false);
    metering->formulas = recorded_formulas(metering->arena, plan, plan->metrics);
    g_ptr_array_extend_and_steal(metering->formulas,
                                 recorded_formulas(metering->arena, plan, plan->counts));
    g_ptr_array_add(metering->formulas,
                    (gpointer)recorded_formula(metering->arena, plan, "elapsed"));
    return g_steal_pointer(&compiler);
}

Compiler *metering_prepare(Metering *metering, const MeterDriver *driver, const char *names,
                           const perfset_meter_options *options, GError **error)
{
    *metering = (Metering){.driver = driver,
                           .machine = host_describe(),
                           .tid = options->target == PERFSET_THIS_THREAD ? gettid() : 0,
                           .levels = (options->by & PERFSET_BY_THREAD ? 1 << LEVEL_THREAD : 0) |
                                     (options->by & PERFSET_BY_CPU ? 1 << LEVEL_CPU : 0),
                           .arena = arena_new(),
                           .readings = ARRAY_OF(Reading),
                           .threads = ARRAY_OF(Thread),
                           .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (!check_options(options, error) ||
        !(options->target == PERFSET_CPUS
              ? choose_cpus(metering, options->cpus, error)
              : choose_process(metering, options->pid ?: getpid(), error)))
        return NULL;
    if (options->by & PERFSET_BY_CPU)
        place_cpus(metering->machine);
    return compile(metering, names, error);
}

void metering_clear(Metering *metering)
{
    machine_free(metering->machine);
    plan_free(metering->plan);
    g_clear_pointer(&metering->target.named, g_array_unref);
    g_clear_pointer(&metering->target.pids, g_array_unref);
    g_clear_pointer(&metering->target.cpus, g_array_unref);
    g_clear_pointer(&metering->formulas, g_ptr_array_unref);
    g_ptr_array_unref(metering->arena);
    g_array_unref(metering->readings);
    g_array_unref(metering->threads);
    g_ptr_array_unref(metering->warnings);
}

Attachment *metering_attach(const Metering *metering, int left_out)
{
    Attachment *attachment = metering->tid
                                 ? attachment_for_thread(metering->tid, false)
                                 : attachment_new(&metering->target, metering->machine->online);
    if (metering->tid)
        attachment->cpus = metering->machine->online;
    attachment->threads_only = metering->is_own && attachment->inherit;
    for (unsigned i = attachment->tasks->len; i-- > 0;)
        if (*AT(int, attachment->tasks, i) == left_out)
            g_array_remove_index(attachment->tasks, i);
    return attachment;
}

bool metering_missed_threads(const Metering *metering, const Attachment *attachment, int left_out)
{
    if (metering->tid || metering->target.kind != TARGET_PIDS)
        return false;
    family_find(&metering->target);
    g_autoptr(Attachment) present = metering_attach(metering, left_out);
    return !attachment_has_all(attachment, present);
}

void metering_warn(void *metering, const char *text)
{
    GPtrArray *warnings = ((Metering *)metering)->warnings;
    if (!g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        g_ptr_array_add(warnings, g_strdup(text));
}

perfset_status status_of_error(const GError *error)
{
    if (error->domain != PERFSET_ERROR || error->code == ERROR_SYSTEM)
        return PERFSET_FAILED;
    return error->code == ERROR_INPUT ? PERFSET_INVALID : PERFSET_REFUSED;
}
