#include "tools/analyse/profile/annotate.h"
#include "tools/cli/nodes.h"
#include "tools/cli/opening.h"
#include "tools/cli/outputs.h"
#include "tools/source/perfdata/import.h"

static bool sharing;

static const Option options[] = {{"sharing", 0, NULL,
                                  "count accesses to contended cache lines, not CPU samples",
                                  .flag = &sharing},
                                 {0}};

static int run_annotate(char **arguments, GError **error)
{
    if (!expect_arguments(arguments, 1, 2, "a function; 'perfset report' lists them", error))
        return EXIT_PERFSET;
    if (!arguments[1] && (g_str_has_suffix(arguments[0], ".pset") || perfdata_is_at(arguments[0])))
        return fail(error, ERROR_INPUT, "name a function after %s; 'perfset report' lists them",
                    arguments[0]);
    const char *path = arguments[1] ? arguments[0] : "perfset.pset";
    g_autoptr(Recording) recording = NULL;
    if (!open_recording(path, (Interval){0}, &recording, NULL, error))
        return EXIT_PERFSET;
    if (!recording->profile || (sharing && !recording->profile->sampling.sharing))
        return fail(error, ERROR_INPUT, "%s was not made by 'perfset record%s'", path,
                    sharing ? " --sharing" : "");
    g_autoptr(View) view = view_new(
        recording, &(ViewOptions){.block_bytes = DEFAULT_BLOCK_BYTES, .count = chosen_event()},
        error);
    g_autoptr(Report) report = report_new(recording);
    report->view = view;
    return view && analyse_function(report, arguments[1] ?: arguments[0], sharing, error) &&
                   print_report(report, error)
               ? 0
               : EXIT_PERFSET;
}

const Command annotate_command = {
    .name = "annotate",
    .usage = "[OPTION...] [FILE.pset|FILE.data] FUNCTION",
    .summary = "Show a function's source, assembly and flow graph, with the samples on each.\n"
               "The graph is written by -o FILE.dot, or with Graphviz installed by -o FILE.svg.",
    .examples = "  perfset annotate perfset.pset main\n"
                "  perfset annotate --sharing perfset.pset worker\n"
                "  perfset annotate perfset.pset main -o main.svg\n",
    .options = {options, event_options, node_options, output_options},
    .own = &annotate_analysis,
    .run = run_annotate};
