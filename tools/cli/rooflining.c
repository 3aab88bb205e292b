#include "tools/cli/rooflining.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/host.h"
#include "events/kernel/kept.h"
#include "events/kernel/numa.h"
#include "events/model/openmp.h"
#include "events/topology/location.h"
#include "sets/compiler/fold.h"
#include "tools/analyse/ceilings/bound.h"
#include "tools/analyse/ceilings/work.h"
#include "tools/cli/launch.h"
#include "tools/cli/probing.h"
#include "tools/cli/simulating.h"
#include "tools/cli/terminal/message.h"
#include "tools/cli/terminal/progress.h"
#include "tools/run/input.h"
#include "tools/source/simulated.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* The events behind a quantity; none if it cannot be counted. */
static GPtrArray *events_of(Compiler *compiler, const char *quantity)
{
    const Node *node = expand_event(compiler->expander, quantity, NULL);
    return node ? formula_events(node) : g_ptr_array_new();
}

static bool can_count(Compiler *compiler, const char *quantity)
{
    g_autoptr(GPtrArray) events = events_of(compiler, quantity);
    return events->len > 0;
}

/* Where fills are only taken from the loads' misses, a prefetched stream would seem to be idle. */
static bool counts_all_fills(Compiler *compiler)
{
    g_autoptr(GPtrArray) fills = events_of(compiler, "dram_fills");
    g_autoptr(GPtrArray) misses = events_of(compiler, "l3_load_misses");
    FOR_EACH_PTR (Event, event, fills)
        if (!g_ptr_array_find(misses, event, NULL))
            return true;
    return false;
}

/* Why the command cannot run again on the simulator, or NULL. */
static const char *obstacle_to_simulating(const RunOptions *run)
{
    if (run->target->kind != TARGET_COMMAND)
        return "that needs a command in place of -p, -a, -C or -G";
    if (run->duration_ns)
        return "with --duration the two runs would not do the same work";
    if (launch_of_this_process().rank >= 0)
        return "a rank of a parallel job cannot run twice";
    return simulator_objection() ? "this perfset has no simulator" : NULL;
}

static bool has_roofs(Roofs roofs)
{
    double threads = roofs.cpus->len;
    return value_available(roof_value(roofs, CEILING_FLOPS, TIER_NONE, "double", threads)) &&
           value_available(roof_traffic(roofs, TIER_MEMORY, "triad", threads)) &&
           value_available(roof_value(roofs, CEILING_LATENCY, TIER_MEMORY, NULL, 1));
}

static bool need_roofs(Machine *machine, const GArray *cpus, GError **error)
{
    /* Ranks would all probe at once. */
    if (has_roofs((Roofs){kept_ceilings(machine), cpus, machine}) ||
        launch_of_this_process().rank >= 0)
        return true;
    complain("perfset: ", "measuring this machine's ceilings first, as 'perfset probe' does");
    ProbeOptions options = {.stages = 1 << STAGE_LATENCY | 1 << STAGE_BANDWIDTH | 1 << STAGE_FLOPS |
                                      numa_has_several_nodes() << STAGE_NODES};
    g_autoptr(GArray) fresh = probe_with_progress(machine, options, error);
    g_autoptr(GError) unkept = NULL;
    if (fresh && !kept_ceilings_add(machine, fresh, &unkept))
        complain("perfset: warning: ", unkept->message);
    return fresh != NULL;
}

bool roofline_prepare(Compiler *compiler, Machine *machine, const RunOptions *run,
                      RooflineSource *source, GError **error)
{
    if (run->simulation)
        return fail(error, ERROR_INPUT,
                    "--roofline needs real times, and runs the simulator itself if it must; leave "
                    "out --simulate");
    const char *obstacle = obstacle_to_simulating(run);
    /* The memory controllers know nothing of regions and functions, so they come last. */
    bool is_counted =
        can_count(compiler, "flops") &&
        (counts_all_fills(compiler) || (obstacle && can_count(compiler, "dram_read_bytes")));
    if (!is_counted && obstacle)
        return fail(error, ERROR_UNAVAILABLE,
                    "no PMU counts both flops and bytes here, so --roofline would run the command "
                    "again on the simulator; but %s",
                    obstacle);
    *source = is_counted ? ROOFLINE_COUNTED : ROOFLINE_SIMULATED;
    return (is_counted || input_check_command(run->command, "pipe it into perfset", error)) &&
           machine_need_places(machine, error) && need_roofs(machine, run->target->cpus, error);
}

bool roofline_add_events(Compiler *compiler, GError **error)
{
    bool simulates = compiler->expander->simulation != NULL;
    for (unsigned i = 0; work_events[i] && (simulates || i < WORK_EVENTS_OF_PMU); i++) {
        bool is_usable = !simulates && g_str_equal(work_events[i], "dram_fills")
                             ? counts_all_fills(compiler)
                             : can_count(compiler, work_events[i]);
        if (is_usable && !compiler_add_events(compiler, work_events[i], error))
            return false;
    }
    return true;
}

/* A guest may get only a part of the L3 cache that it is told of. */
static void take_real_l3(Geometry *geometry, const GArray *ceilings)
{
    CacheShape *l3 = &geometry->parts[PART_L3];
    double lines =
        roof_value((Roofs){.ceilings = ceilings}, CEILING_SIZE, TIER_L3, NULL, 1).number /
        geometry->line_bytes;
    while (l3->entries > 1.5 * lines && l3->entries % (2 * l3->ways) == 0)
        l3->entries /= 2;
}

/* The simulator is several times slower, unless the command stops by the clock. */
static bool was_hurried(const Run *real, const Run *simulated)
{
    const double least_ns = 2e8, start_ns = 5e8;
    double busy_ns = fmin(real->cpu_ns.number, (double)real->elapsed_ns);
    return busy_ns > least_ns &&
           (double)simulated->elapsed_ns < (double)real->elapsed_ns + busy_ns / 2 + start_ns;
}

static Recording *recording_to_simulate(const RunOptions *run, GError **error)
{
    g_autoptr(Machine) machine = host_describe();
    g_autoptr(Compiler) compiler =
        compiler_new(catalog_for_host(machine->threads_per_core > 1), machine, run->target);
    compiler_simulate(compiler, run->simulation);
    if (!roofline_add_events(compiler, error))
        return NULL;
    Plan *plan = plan_compile(compiler->binding, compiler->expander, false);
    Recording *recording = recording_new(g_steal_pointer(&machine), plan);
    g_array_append_vals(recording->cpus, run->target->cpus->data, run->target->cpus->len);
    return recording;
}

/* Its output was seen once already. `run` is the real run's, with its input. */
static bool simulate(const RunOptions *run, Recording *real, int nowhere, GError **error)
{
    static const Collector *const collectors[] = {&region_collector, NULL};
    g_autofree Simulation *simulation = simulation_new(NULL, error);
    if (!simulation)
        return false;
    take_real_l3(&simulation->geometry, real->ceilings);
    /* Threads take turns there, so one that spins only holds the others up. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(run->child.environment), "OMP_WAIT_POLICY", "passive", true);
    /* A program may start a thread for each CPU that it has. */
    Placement placement = {.cpus = run->target->cpus};
    RunOptions again = {.target = run->target,
                        .command = run->command,
                        .child = {environment, {run->child.streams[0], nowhere, nowhere}},
                        .placement = run->placement ? &placement : NULL,
                        .counts_regions = true,
                        .simulation = simulation,
                        .repeats = 1,
                        .collectors = collectors};
    g_autoptr(Recording) second = recording_to_simulate(&again, error);
    if (!second)
        return false;
    if (run->profiling)
        simulation_profile_into(simulation, second);
    complain("perfset: ", "running the command again on the simulator, to count its flops and "
                          "bytes; Ctrl-C ends only that");
    simulation_show_progress(simulation);
    bool ran = session_run_all(&again, second, error);
    progress_close();
    if (!ran || !simulation_verdict(simulation, error))
        return false;
    if (second->exit_status != real->exit_status)
        return fail(error, ERROR_UNAVAILABLE,
                    "the simulated run ended with status %d, and the real one with %d",
                    second->exit_status, real->exit_status);
    if (second->end_cause != END_EXITED)
        return fail(error, ERROR_UNAVAILABLE, "the simulated run was interrupted");
    if (second->profile)
        profile_join_openmp(second);
    g_autoptr(Report) report = report_new(second);
    work_gather(report, real->work);
    FOR_EACH (Work, work, real->work)
        if (work->trust.quality == QUALITY_SIMULATED &&
            was_hurried(AT(Run, real->runs, 0), AT(Run, second->runs, 0)))
            work->trust.reason = work_hurried_reason();
    return true;
}

static bool run_again(RunOptions run, Recording *recording, Input *input, GError **error)
{
    if (recording->end_cause != END_EXITED)
        return fail(error, ERROR_UNAVAILABLE, "the run was cut short, so it was not simulated");
    if (!input_close_run(input, error) || (run.child.streams[0] = input_open_run(input, error)) < 0)
        return false;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return fail_errno(error, "cannot write /dev/null");
    bool ok = simulate(&run, recording, nowhere, error);
    close(nowhere);
    return ok;
}

bool roofline_run_twice(const RunOptions *run, Recording *recording, GError **error)
{
    RunOptions own = *run;
    g_autoptr(Input) input = input_new(run->child.streams[0]);
    if ((own.child.streams[0] = input_open_run(input, error)) < 0 ||
        !session_run_all(&own, recording, error))
        return false;
    progress_close();
    /* The real run's report is worth having without a roofline. */
    g_autoptr(GError) failure = NULL;
    if (!run_again(own, recording, input, &failure)) {
        int length = (int)strlen(failure->message) - g_str_has_suffix(failure->message, ".");
        Work none = work_unavailable(reason_new(NULL, "%.*s", length, failure->message));
        g_array_append_val(recording->work, none);
    }
    return true;
}
