#include "events/base/each.h"
#include "events/insn/insn.h"
#include "events/kernel/pmu.h"
#include "events/kernel/sysfile.h"
#include "events/symbol/runtime/kallsyms.h"
#include "events/topology/location.h"
#include "tools/analyse/analyses.h"
#include "tools/analyse/ceilings/roofline.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/numa/locality.h"
#include "tools/analyse/profile/procedures.h"
#include "tools/analyse/profile/sharing.h"
#include "tools/analyse/profile/summary.h"
#include "tools/analyse/profile/waits.h"
#include "tools/analyse/regions/regions.h"
#include "tools/analyse/simulated/tables.h"
#include "tools/cli/measure.h"
#include "tools/cli/terminal/live.h"
#include "tools/cli/terminal/progress.h"
#include "tools/report/quantity_text.h"
#include "tools/run/sample/peers.h"
#include "tools/run/sample/processes.h"
#include "tools/run/sample/profiler.h"
#include "tools/run/sample/rate.h"
#include "tools/run/sample/vms.h"
#include "tools/run/service/forget.h"
#include "tools/run/service/memorywatch.h"
#include "tools/source/simulated.h"

#include <malloc.h>
#include <string.h>

static const char *frequency, *max_size, *keep;
static bool every_switch, no_runtimes, trace_io, sharing, live;

static const Option options[] = {
    {"every-switch", 0, NULL, "record every switch and fault, however fast they come; costs more",
     .flag = &every_switch},
    {"freq", 'F', "HZ", "samples per second of CPU time (default: 999; Python: 249)",
     .value = &frequency},
    {"keep", 0, "SECONDS", "keep only the latest stretch; SIGUSR2 saves a copy", .value = &keep},
    {"live", 0, NULL, "show thread states and metrics while it runs", .flag = &live},
    {"max-size", 0, "SIZE", "stop collecting when the file reaches, say, 200M", .value = &max_size},
    {"no-runtimes", 0, NULL, "do not read Python, Java, Node or Go from their memory",
     .flag = &no_runtimes},
    {"sharing", 0, NULL, "also look for false sharing (default -F: 1999)", .flag = &sharing},
    {"trace-io", 0, NULL, "count each file's requests exactly; needs root, and is slow",
     .flag = &trace_io},
    {0}};

static void show_progress(double seconds, DigestStatus status)
{
    g_autofree char *size = quantity_with_unit((double)status.file_bytes, "B");
    g_autofree char *text = g_strdup_printf("perfset: %.1f s, %" G_GUINT64_FORMAT " samples, %s",
                                            seconds, status.samples, size);
    progress_show(text);
}

static void tell_of_copy(const char *path, const GError *error)
{
    complain(error ? "perfset: warning: no copy was saved: " : "perfset: saved ",
             error ? error->message : path);
}

/* What is kept is a whole number of intervals, so that the counts are of the same time. */
static bool read_keep(Measurement *measurement, WindowOptions *window, GError **error)
{
    enum { INTERVALS = 10, SHORTEST_MS = 100, LONGEST_MS = 1000 };
    if (!keep)
        return true;
    if (!option_seconds("--keep", keep, &window->keep_ns, error))
        return false;
    if (window->keep_ns < SHORTEST_MS * (uint64_t)1000000)
        return fail(error, ERROR_INPUT, "--keep must be at least 0.1");
    if (max_size || live || sharing || simulation_is_wanted())
        return fail(error, ERROR_INPUT,
                    "--keep does not go with --max-size, --live, --sharing or --simulate");
    window->on_copy = tell_of_copy;
    measurement->quiet_interval_ms =
        CLAMP(window->keep_ns / 1000000 / INTERVALS, SHORTEST_MS, LONGEST_MS);
    return true;
}

static bool apply_keep(Measurement *measurement, uint64_t keep_ns, GError **error)
{
    RunOptions *run = &measurement->run;
    if (!keep_ns)
        return true;
    if (study_of(run) == STUDY_FULL || measurement->roofline)
        return fail(error, ERROR_INPUT,
                    "--keep does not go with --roofline, --numa, --spread, --membind or "
                    "--interleave, which "
                    "study a whole run");
    if (measurement->recording->levels & TASK_LEVELS)
        return fail(error, ERROR_INPUT,
                    "--keep does not go with --by thread or process; the report's "
                    "table 'threads' has each one's times");
    run->study = STUDY_NONE;
    run->keep_ns = keep_ns;
    return run->interval_ns <= keep_ns || fail(error, ERROR_INPUT, "-I must not exceed --keep");
}

/* NULL if it can be counted. */
static const Reason *why_not(Compiler *compiler, const char *event)
{
    const Node *node = expand_event(compiler->expander, event, NULL);
    return node && node->kind == NODE_UNAVAILABLE ? node->reason : NULL;
}

static bool prepare(Measurement *measurement, Profiling *profiling, char **command, GError **error)
{
    /* Any faster, the timer skips periods, and their time would pass for the kernel's. */
    enum { FASTEST_HZ = 20000 };
    uint64_t hertz = sharing ? 1999 : USUAL_HZ,
             fastest = sysfile_number(FASTEST_HZ, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (!simulation_is_wanted())
        kallsyms_begin_reading();
    if (!option_integer("-F", frequency, 1, MAX(MIN(fastest, FASTEST_HZ), hertz), &hertz, error) ||
        !option_size("--max-size", max_size, &profiling->max_bytes, error) ||
        !measurement_prepare(measurement, command, "perfset.pset", error) ||
        !apply_keep(measurement, profiling->digest.window.keep_ns, error) ||
        !outputs_check_views(measurement->outputs, &record_command, error))
        return false;
    if (live && measurement->roofline == ROOFLINE_SIMULATED)
        return fail(error, ERROR_INPUT,
                    "--roofline runs the command twice here, so --live does not go with it");
    profiling->slot = outputs_slot(measurement->outputs);
    if (measurement->run.simulation)
        return measurement->recording->plan->counters->len ||
               fail(error, ERROR_INPUT,
                    "the simulator counts none of these; 'perfset list --simulate' shows what it "
                    "does");
    const Reason *denial = why_not(measurement->compiler, "switch/off/");
    if (denial)
        return fail(
            error, ERROR_UNAVAILABLE,
            "cannot sample: %s. %s\n'perfset stat' still gives what the kernel's accounting knows.",
            denial->cause, denial->remedy ?: "");
    if (sharing && (!insn_load(NATIVE_ISA, false, error) ||
                    !machine_need_places(measurement->recording->machine, error)))
        return false;
    profiling->sharing = sharing;
    profiling->frequency = frequency || sharing || no_runtimes
                               ? hertz
                               : default_rate(&measurement->target, measurement->run.command);
    /* While a CPU idles, or runs other cgroups, the kernel shortens the period of its cycles, and
     * the next work floods the ring. */
    profiling->cycles_count = target_is_tasks(&measurement->target) && pmu_core_count() &&
                              !why_not(measurement->compiler, "cycles");
    profiling->no_runtimes = no_runtimes;
    profiling->trace_io = trace_io;
    profiling->every_switch = profiling->digest.keeps_all = every_switch;
    profiling->prices = true;
    /* Later, it would take a CPU from the program. */
    kallsyms_read_ahead();
    profiling->attribute_counters = measurement->named_events;
    if (live)
        live_follow(measurement->recording, profiling);
    else if (progress_open())
        profiling->on_progress = show_progress;
    return true;
}

const Collector *const record_collectors[] = {&member_collector,   &forget_collector,
                                              &region_collector,   &poll_collector,
                                              &io_collector,       &io_trace_collector,
                                              &locality_collector, &process_collector,
                                              &memory_collector,   &peer_collector,
                                              &waking_collector,   &vm_collector,
                                              &profile_collector,  NULL};

/* The rest waits for `perfset report`. */
static bool is_shown_at_once(const TableType *type)
{
    return type == &costly_functions_table || type == &objects_table || type == &summary_table ||
           type == &metrics_table || type == &procedures_table || type == &wait_sites_table ||
           type == &sharing_table || type == &cachelines_table || type == &accesses_table ||
           type == &roofline_table || type == &regions_table || type == &region_sets_table ||
           analysis_has(&locality_analysis, type);
}

static bool sample(Measurement *measurement, Profiling *profiling, GError **error, GError **failure)
{
    measurement->run.collectors = record_collectors;
    measurement->run.profiling = profiling;
    bool ran = measurement_run(measurement, error);
    profiling_finish(profiling, measurement->recording, failure);
    return ran;
}

static bool simulate(Measurement *measurement, StoreSlot *slot, GError **error, GError **failure)
{
    Recording *recording = measurement->recording;
    measurement->run.collectors = stat_collectors;
    simulation_profile_into(measurement->run.simulation, recording);
    if (!session_run_all(&measurement->run, recording, error) ||
        !simulation_verdict(measurement->run.simulation, error))
        return false;
    slot_store(slot, recording, recording->profile, failure);
    g_clear_pointer(&recording->profile, profile_free);
    return true;
}

static int run_record(char **command, GError **error)
{
    g_auto(Measurement) measurement = {.quiet_interval_ms = live ? LIVE_INTERVAL_MS : 0};
    Profiling profiling = {0};
    if (simulation_is_wanted() && (frequency || max_size || live || sharing || trace_io))
        return fail(error, ERROR_INPUT,
                    "--simulate counts every instruction and takes no samples, so -F, --max-size, "
                    "--live, --sharing and --trace-io do not go with it");
    if (!read_keep(&measurement, &profiling.digest.window, error) || (live && !live_open(error)) ||
        !prepare(&measurement, &profiling, command, error)) {
        live_close();
        return EXIT_PERFSET;
    }
    g_autoptr(GError) failure = NULL;
    bool ran = measurement.run.simulation ? simulate(&measurement, profiling.slot, error, &failure)
                                          : sample(&measurement, &profiling, error, &failure);
    live_close();
    progress_close();
    if (!ran)
        return measurement_start_failure(&measurement);

    /* Give back what recording freed. It also raised this threshold, below which arrays that grow
     * leave holes. */
    malloc_trim(0);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    /* The report is of the file, so it is the one that `perfset report` will give. */
    g_autoptr(Recording) stored = profiling.slot->replaced
                                      ? store_load(profiling.slot->path, failure ? NULL : &failure)
                                      : NULL;
    g_autoptr(View) view =
        stored ? view_new(stored, &(ViewOptions){.block_bytes = DEFAULT_BLOCK_BYTES}, NULL) : NULL;
    int status = EXIT_PERFSET;
    if (view) {
        g_autoptr(Report) report = analyse_recording(stored, view);
        if (outputs_ask_for(measurement.outputs, "regions"))
            note_no_regions(report);
        report->path = profiling.slot->path;
        FOR_EACH_PTR (Table, table, report->tables)
            table->in_summary &= is_shown_at_once(table->type);
        status = measurement_conclude(&measurement, report, failure ? NULL : error);
    }
    if (!failure)
        return status;
    g_propagate_error(error, g_steal_pointer(&failure));
    return EXIT_PERFSET;
}

const Command record_command = {
    .name = "record",
    .usage = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
    .summary = "Sample where time is spent and why threads wait, beside the sets' metrics.\n"
               "The recording goes to perfset.pset, or to -o FILE.pset; one that is there becomes "
               "FILE.pset.old.",
    .examples = "  perfset record -- ./app\n"
                "  perfset record -s tlb -o app.pset -- ./app\n"
                "  perfset record --simulate -s cache,tlb -- ./app\n"
                "  perfset record --live -- make\n"
                "  perfset record -p 1234 --duration 10\n"
                "  perfset record -G system.slice/redis.service --keep 60\n",
    .options = {set_options, measure_options, placement_options, options, simulation_options,
                output_options},
    .runs_command = true,
    .analyses = recording_analyses,
    .run = run_record};
