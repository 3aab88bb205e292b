#include "tools/analyse/analyses.h"
#include "tools/analyse/ceilings/roofline.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/numa/locality.h"
#include "tools/analyse/regions/regions.h"
#include "tools/cli/measure.h"
#include "tools/run/service/forget.h"

const Collector *const stat_collectors[] = {&forget_collector, &region_collector, &poll_collector,
                                            &locality_collector, NULL};

static bool needs_no_samples(const Analysis *analysis, const TableType *type)
{
    return !(analysis->needs & NEEDS_PROFILE) && type->basis != BASIS_SAMPLES;
}

static int run_stat(char **command, GError **error)
{
    g_auto(Measurement) measurement = {0};
    if (!measurement_prepare(&measurement, command, NULL, error) ||
        !outputs_check_views(measurement.outputs, &stat_command, error))
        return EXIT_PERFSET;
    measurement.run.collectors = stat_collectors;
    measurement.run.sums_intervals =
        outputs_run_for_ever(measurement.outputs) && !(measurement.recording->levels & TASK_LEVELS);
    if (!measurement_run(&measurement, error))
        return measurement_start_failure(&measurement);

    g_autoptr(Report) report = report_new(measurement.recording);
    analyse_metrics(report);
    analyse_regions(report);
    if (outputs_ask_for(measurement.outputs, "regions"))
        note_no_regions(report);
    analyse_roofline(report);
    analyse_locality(report);
    return measurement_conclude(&measurement, report, error);
}

const Command stat_command = {
    .name = "stat",
    .usage = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
    .summary = "Count events, and print the metrics of named sets.\n"
               "A command is measured with all its threads and children, from its exec on.",
    .examples = "  perfset stat -- ./app\n"
                "  perfset stat -s threadswitch,tlb --by cpu -- make\n"
                "  perfset stat --simulate -s tlb,cache,branch,flops -- ./app\n"
                "  perfset stat -e task-clock,page-faults -r 10 -o runs.json -- ./app\n"
                "  perfset stat -s cpi -p 1234 -I 1000 --duration 10\n"
                "  perfset stat -G system.slice/redis.service -I 5000 -o redis.prom\n",
    .options = {set_options, measure_options, placement_options, counting_options,
                simulation_options, output_options},
    .runs_command = true,
    .analyses = recording_analyses,
    .has_table = needs_no_samples,
    .run = run_stat};
