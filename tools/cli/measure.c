#include "tools/cli/measure.h"

#include "events/base/each.h"
#include "events/kernel/host.h"
#include "events/kernel/kept.h"
#include "events/kernel/numa.h"
#include "events/topology/location.h"
#include "events/topology/topology.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/cli/inputs.h"
#include "tools/cli/launch.h"
#include "tools/cli/target.h"
#include "tools/cli/terminal/progress.h"

static struct {
    GPtrArray *sets, *groups, *events, *levels;
    const char *pids, *cpus, *cgroup, *interval, *repeats, *duration, *region_log;
    bool all_cpus, exact, strict, numa, roofline, no_children;
} given;

const Option set_options[] = {
    {"sets", 's', "SET,...", "sets, by name or path (default: overview)", .values = &given.sets},
    {"event", 'e', "EVENT,...", "events to count as they are", .values = &given.events},
    {"strict", 0, NULL, "exit with 125 if a metric is unavailable", .flag = &given.strict},
    {0}};

const Option measure_options[] = {
    /* Not among the set options, as compare and numa have hyperfine's -M. */
    {"metrics", 'M', "SET,...", "groups or metrics, by perf's or LIKWID's names",
     .values = &given.groups},
    {"pid", 'p', "PID,...", "measure running processes, with their descendants",
     .value = &given.pids},
    {"no-children", 0, NULL, "with -p, leave out the descendants that already run",
     .flag = &given.no_children},
    {"all-cpus", 'a', NULL, "measure everything on every CPU", .flag = &given.all_cpus},
    {"cpu", 'C', "CPUS", "measure everything on these CPUs", .value = &given.cpus},
    {"cgroup", 'G', "CGROUP", "measure the tasks of a cgroup", .value = &given.cgroup},
    {"by", 0, "LEVEL,...", "rows by thread, process, cpu, core, l3, numa or package",
     .values = &given.levels},
    {"interval", 'I', "MS", "also report every MS milliseconds", .value = &given.interval},
    {"duration", 0, "SECONDS", "stop after this long, ending the command",
     .value = &given.duration},
    {"numa", 0, NULL, "show pages and each thread's time by NUMA node", .flag = &given.numa},
    {"roofline", 0, NULL, "say which ceiling binds; may run the command twice",
     .flag = &given.roofline},
    {"region-log", 0, "FILE", "write a line for each call of an outermost region",
     .value = &given.region_log},
    {0}};

const Option counting_options[] = {
    {"repeat", 'r', "N", "run N times; report the mean and spread", .value = &given.repeats},
    {"exact", 0, NULL, "rerun the command for each counter group; no scaling",
     .flag = &given.exact},
    {0}};

static bool parse_levels(unsigned *levels, GError **error)
{
    for (unsigned i = 0; given.levels && i < given.levels->len; i++) {
        g_autofree char *lower = g_ascii_strdown(given.levels->pdata[i], -1);
        g_auto(GStrv) names = g_strsplit(lower, ",", -1);
        for (char **name = names; *name; name++) {
            Level level = LEVEL_TOTAL;
            while (level < LEVEL_COUNT && !g_str_equal(g_strstrip(*name), level_names[level]))
                level++;
            if (level == LEVEL_COUNT)
                return fail(
                    error, ERROR_INPUT,
                    "--by takes thread, process, cpu, core, l3, numa or package, not '%s'%s", *name,
                    suggest_among(*name, level_names));
            *levels |= 1 << level;
        }
    }
    return true;
}

static bool choose_target(Measurement *measurement, Machine *machine, GError **error)
{
    Target *target = &measurement->target;
    RunOptions *run = &measurement->run;
    bool on_cpus = given.all_cpus || given.cpus || given.cgroup;
    if (given.pids && on_cpus)
        return fail(error, ERROR_INPUT, "-p does not go with -a, -C or -G");
    if (given.no_children && !given.pids)
        return fail(error, ERROR_INPUT, "--no-children needs -p");
    target->without_children = given.no_children;
    if (!run->command && !given.pids && !on_cpus)
        return fail(error, ERROR_INPUT,
                    "nothing to measure: give a command after --, or a target such as -p PID");
    bool placed = placement_is_requested(&placement_request);
    if (!run->command && (placed || given.repeats || given.exact))
        return fail(error, ERROR_INPUT,
                    "--spread, --membind, --interleave, --pin, -r and --exact need a command");
    if (given.numa && on_cpus)
        return fail(error, ERROR_INPUT, "--numa does not go with -a, -C or -G; --by numa does");
    if (placed && !(run->placement = placement_new(machine, &placement_request, error)))
        return false;

    if (given.pids)
        return target_parse_pids(target, given.pids, error);
    if (on_cpus)
        return target_parse_cpus(target, machine, given.cpus, given.cgroup, error);
    target->cpus = g_array_ref((placed ? run->placement->cpus : NULL) ?: machine->allowed);
    return true;
}

static bool read_timing(RunOptions *run, uint64_t interval_ms, GError **error)
{
    uint64_t repeats = 1;
    if (!option_integer("-r", given.repeats, 1, 100000, &repeats, error) ||
        !option_integer("-I", given.interval, 1, G_MAXINT, &interval_ms, error) ||
        !option_seconds("--duration", given.duration, &run->duration_ns, error))
        return false;
    run->repeats = repeats;
    run->interval_ns = interval_ms * 1000000;
    if (given.duration && !run->duration_ns)
        return fail(error, ERROR_INPUT, "--duration must be more than 0");
    return !interval_ms || (repeats == 1 && !given.exact) ||
           fail(error, ERROR_INPUT, "-I does not go with -r or --exact");
}

/* The simulator has to start the command, and knows neither times nor the real CPUs. */
static bool check_simulation(const RunOptions *run, unsigned levels, GError **error)
{
    if (run->target->kind == TARGET_PIDS)
        return fail(error, ERROR_INPUT,
                    "--simulate cannot join a process that runs already; start it with 'perfset "
                    "stat --simulate -- COMMAND' in place of -p");
    if (run->target->kind != TARGET_COMMAND)
        return fail(error, ERROR_INPUT,
                    "--simulate follows one command with its threads and children, not whole CPUs "
                    "or a cgroup; leave out -a, -C and -G");
    if (run->interval_ns)
        return fail(error, ERROR_INPUT,
                    "a simulated run has no real times, so -I does not go with --simulate");
    if (levels & CPU_LEVELS || given.numa || placement_is_requested(&placement_request))
        return fail(
            error, ERROR_INPUT,
            "each simulated thread has a core of its own, and there are no nodes; with --simulate, "
            "--by takes thread or process, and --numa and placements do not apply");
    return true;
}

static bool names_counts(void)
{
    return given.sets || given.groups || given.events;
}

static bool compile(Compiler *compiler, GError **error)
{
    if (!names_counts())
        return compiler_add_sets(compiler, simulation_is_wanted() ? SIMULATED_SETS : "overview",
                                 error);
    for (unsigned i = 0; given.sets && i < given.sets->len; i++)
        if (!compiler_add_sets(compiler, given.sets->pdata[i], error))
            return false;
    for (unsigned i = 0; given.groups && i < given.groups->len; i++)
        if (!compiler_add_groups(compiler, given.groups->pdata[i], error))
            return false;
    for (unsigned i = 0; given.events && i < given.events->len; i++)
        if (!compiler_add_events(compiler, given.events->pdata[i], error))
            return false;
    return true;
}

static void describe(Measurement *measurement, unsigned levels)
{
    Recording *recording = measurement->recording;
    const Target *target = &measurement->target;
    recording->command = g_strdupv(measurement->run.command);
    if (!recording->command && target->kind == TARGET_PIDS)
        recording->command = target_command(target);
    recording->invocation = g_strdupv(invocation);
    recording_mask_secrets(recording);
    recording->target = target_describe(target);
    recording->target_kind = target->kind;
    g_array_append_vals(recording->cpus, target->cpus->data, target->cpus->len);
    recording->levels = levels;
    Launch launch = launch_of_this_process();
    recording->rank = launch.rank;
    recording->job_size = launch.job_size;
    const Placement *placement = measurement->run.placement;
    if (placement && placement->spread && launch_shares_host() &&
        placement->cpus->len == recording->machine->online->len)
        recording_warn(recording, "--spread gives every rank on this host the same CPUs; have the "
                                  "launcher bind the ranks, as with 'mpirun --bind-to core'");
    FOR_EACH_PTR (Set, set, measurement->compiler->sets) {
        SetSource source = {set->name, g_intern_string(set->file->text)};
        g_array_append_val(recording->sets, source);
    }
}

static bool has_set(const Compiler *compiler, const char *name)
{
    FOR_EACH_PTR (Set, set, compiler->sets)
        if (g_str_equal(set->name, name))
            return true;
    return false;
}

/* Unasked, only `record` studies NUMA, and only where there are nodes to choose from. */
static bool plan_study(Measurement *measurement, bool records, GError **error)
{
    RunOptions *run = &measurement->run;
    Recording *recording = measurement->recording;
    Compiler *compiler = measurement->compiler;
    /* A set must not change how the command runs, as tracing it would. */
    bool quiet = has_set(compiler, "numa") || (records && numa_has_several_nodes());
    run->study = given.numa ? STUDY_FULL : quiet ? STUDY_QUIET : STUDY_NONE;
    if (!recording->levels && (has_set(compiler, "numa") || has_set(compiler, "memory")) &&
        numa_has_several_nodes())
        recording->levels = 1 << LEVEL_NUMA;
    if (!study_of(run) && !(recording->levels & CPU_LEVELS))
        return true;
    if (!machine_need_places(recording->machine, error))
        return false;
    g_array_unref(recording->locality.nodes);
    recording->locality.nodes = topology_nodes(topology_of_host(NULL));
    const Node *switches =
        study_of(run) ? expand_event(compiler->expander, "switch/off/", NULL) : NULL;
    run->times_nodes = switches && switches->kind != NODE_UNAVAILABLE;
    return true;
}

static bool open_region_log(RunOptions *run, Outputs *outputs, GError **error)
{
    if (!given.region_log)
        return true;
    if (!run->command || run->target->kind == TARGET_PIDS)
        return fail(error, ERROR_INPUT,
                    "--region-log needs a command: only a program that perfset starts has regions");
    return (run->region_log = outputs_add_log(outputs, given.region_log, error)) != NULL;
}

static Outputs *open_outputs(const Measurement *measurement, const char *recording, GError **error)
{
    FOR_EACH_PTR (Set, set, measurement->compiler->sets)
        inputs_add(set->file->path);
    return outputs_open(measurement->usual ?: stderr, recording, error);
}

static void write_interval(const Recording *recording, void *outputs)
{
    g_autoptr(Report) report = report_new(recording);
    analyse_intervals(report, recording->intervals->len - 1);
    outputs_write_interval(outputs, report);
}

bool measurement_prepare(Measurement *measurement, char **command, const char *recording,
                         GError **error)
{
    g_autoptr(Machine) machine = host_describe();
    RunOptions *run = &measurement->run;
    *run = (RunOptions){.target = &measurement->target, .command = *command ? command : NULL};
    unsigned levels = 0;
    if (!parse_levels(&levels, error) || !read_timing(run, measurement->quiet_interval_ms, error) ||
        !choose_target(measurement, machine, error))
        return false;
    if ((simulation_is_wanted() && !check_simulation(run, levels, error)) ||
        !simulation_prepare(&run->simulation, error))
        return false;
    if (levels & TASK_LEVELS && !target_is_tasks(&measurement->target))
        return fail(error, ERROR_INPUT,
                    "--by thread and --by process need a command or -p as the target");
    if (levels & CPU_LEVELS && !machine_need_places(machine, error))
        return false;

    Compiler *compiler = measurement->compiler = compiler_new(
        catalog_for_host(machine->threads_per_core > 1), machine, &measurement->target);
    if (run->simulation)
        compiler_simulate(compiler, run->simulation);
    /* Beside a profile, the default set's totals can come from the kernel's accounting. */
    compiler->expander->prefers_fallbacks = recording && !names_counts() && !levels &&
                                            !run->interval_ns &&
                                            target_is_tasks(&measurement->target);
    if (given.roofline && !roofline_prepare(compiler, machine, run, &measurement->roofline, error))
        return false;
    bool counts_work = measurement->roofline == ROOFLINE_COUNTED;
    if (!compile(compiler, error) || (counts_work && !roofline_add_events(compiler, error)) ||
        !(measurement->outputs = open_outputs(measurement, recording, error)) ||
        !outputs_check_formats(measurement->outputs, recording != NULL, error))
        return false;
    if (recording)
        compiler_expect_sampler(compiler);
    Plan *plan = plan_compile(compiler->binding, compiler->expander, given.exact);
    measurement->recording = recording_new(g_steal_pointer(&machine), plan);
    measurement->named_events = names_counts() || counts_work;
    if (given.roofline || outputs_recording_path(measurement->outputs))
        kept_ceilings_copy(measurement->recording->machine, measurement->recording->ceilings);
    describe(measurement, levels);
    run->on_interval = given.interval ? write_interval : NULL;
    run->data = measurement->outputs;
    run->counts_regions = measurement->named_events;
    simulation_show_progress(run->simulation);
    return (run->simulation || plan_study(measurement, recording != NULL, error)) &&
           open_region_log(run, measurement->outputs, error);
}

bool measurement_run(Measurement *measurement, GError **error)
{
    if (measurement->roofline == ROOFLINE_SIMULATED)
        return roofline_run_twice(&measurement->run, measurement->recording, error);
    measurement->run.is_only_session = true;
    return session_run_all(&measurement->run, measurement->recording, error);
}

void measurement_clear(Measurement *measurement)
{
    outputs_free(measurement->outputs);
    compiler_free(measurement->compiler);
    recording_free(measurement->recording);
    g_clear_pointer(&measurement->run.placement, placement_free);
    g_free(measurement->run.simulation);
    target_clear(&measurement->target);
}

/* A share of a peak that was never probed for is no failure to measure. */
static bool check_strict(const Table *metrics, GError **error)
{
    FOR_EACH_ROW (MetricRow, row, metrics)
        if (g_str_equal(row->scope, "total") && g_str_equal(row->quality, "unavailable") &&
            g_strcmp0(row->remedy, probe_remedy()) != 0)
            return fail(error, ERROR_UNAVAILABLE, "--strict: %s is unavailable: %s", row->metric,
                        row->reason);
    return true;
}

bool measurement_is_strict(void)
{
    return given.strict;
}

int measurement_start_failure(const Measurement *measurement)
{
    int status = measurement->recording->exit_status;
    return status == 126 || status == 127 ? status : EXIT_PERFSET;
}

int measurement_conclude(const Measurement *measurement, const Report *report, GError **error)
{
    const Simulation *simulation = measurement->run.simulation;
    if (simulation && simulation->on_progress)
        progress_close();
    if (!outputs_write(measurement->outputs, report, error) ||
        !simulation_verdict(simulation, error) ||
        (given.strict && !check_strict(report_find(report, &metrics_table), error)))
        return EXIT_PERFSET;
    return MAX(measurement->recording->exit_status, 0);
}
