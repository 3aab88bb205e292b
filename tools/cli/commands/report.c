#include "events/model/imported.h"
#include "tools/analyse/analyses.h"
#include "tools/analyse/profile/trees.h"
#include "tools/analyse/view/weights.h"
#include "tools/cli/nodes.h"
#include "tools/cli/opening.h"
#include "tools/cli/outputs.h"

static struct {
    const char *thread, *process, *program, *cgroup, *region, *from, *to, *at, *function, *weight,
        *block;
    GPtrArray *system, *user;
} given;

static const Option options[] = {
    {"thread", 0, "TID,...", "only these threads, by id or name", .value = &given.thread},
    {"process", 0, "PID,...", "only these processes, by id or name", .value = &given.process},
    {"program", 0, "PID,...", "only these programs, each with its workers, by id or name",
     .value = &given.program},
    {"cgroup", 0, "CGROUP,...", "only these cgroups and those below, by path or name",
     .value = &given.cgroup},
    {"region", 0, "PATH", "only while a thread was in this region", .value = &given.region},
    {"from", 0, "SECONDS", "only from this time into the run", .value = &given.from},
    {"to", 0, "SECONDS", "only until this time", .value = &given.to},
    {"at", 0, "SECONDS", "each thread's state and stack at this moment", .value = &given.at},
    {"function", 0, "NAME", "the root of --view callers and callees", .value = &given.function},
    {"weight", 0, "cpu|wait|wall", "what those trees, folded and pprof measure (default: cpu)",
     .value = &given.weight},
    {"system", 0, "MODULE,...", "count these modules as the system; * matches anything",
     .values = &given.system},
    {"user", 0, "MODULE,...", "count these modules as the program's own", .values = &given.user},
    {"block-size", 0, "BYTES", "for code without a line table (default: 64)",
     .value = &given.block},
    {0}};

static bool read_weight(StackWeight *weight, GError **error)
{
    for (*weight = WEIGHT_CPU; *weight < WEIGHT_COUNT; (*weight)++)
        if (!given.weight || g_ascii_strcasecmp(given.weight, weight_names[*weight]) == 0)
            return true;
    return fail(error, ERROR_INPUT, "--weight takes cpu, wait or wall, not '%s'", given.weight);
}

/* What was not measured must not pass for no waiting. */
static bool can_weigh(const View *view, const ViewOptions *chosen, GError **error)
{
    if (chosen->weight == WEIGHT_CPU)
        return true;
    if (!view || view->count || profile_is_imported(view->profile))
        return fail(error, ERROR_INPUT,
                    "--weight %s needs the stacks of waits, which 'perfset record' takes",
                    weight_names[chosen->weight]);
    return view->loss != LOSS_GRAVE ||
           fail(error, ERROR_INPUT, "too many records were lost for waits to have times");
}

static bool read_options(ViewOptions *view, GError **error)
{
    uint64_t block = DEFAULT_BLOCK_BYTES;
    *view = (ViewOptions){.thread = given.thread,
                          .process = given.process,
                          .program = given.program,
                          .cgroup = given.cgroup,
                          .region = given.region,
                          .system = given.system,
                          .user = given.user,
                          .function = given.function,
                          .count = chosen_event(),
                          .has_moment = given.at != NULL};
    if (!read_weight(&view->weight, error) ||
        !option_seconds("--from", given.from, &view->from_ns, error) ||
        !option_seconds("--to", given.to, &view->to_ns, error) ||
        !option_seconds("--at", given.at, &view->moment_ns, error) ||
        !option_integer("--block-size", given.block, 1, 1 << 30, &block, error))
        return false;
    view->block_bytes = block;
    return !given.to || view->to_ns > view->from_ns ||
           fail(error, ERROR_INPUT, "--to must be later than --from");
}

static bool names_threads_or_times(void)
{
    return given.thread || given.process || given.program || given.cgroup || given.from ||
           given.to || given.at;
}

static bool print_with_trees(Report *report, GError **error)
{
    if (report->view && (given.function || given.weight))
        report_find(report, &callers_table)->in_summary =
            report_find(report, &callees_table)->in_summary = true;
    return print_report(report, error);
}

static bool report_one(const Recording *recording, const char *path, const ViewOptions *chosen,
                       GError **error)
{
    if (!recording->profile && (names_threads_or_times() || given.region))
        return fail(error, ERROR_INPUT,
                    "%s has only counts, which cannot be narrowed; 'perfset record' takes samples",
                    path);
    g_autoptr(View) view = NULL;
    if (recording->profile && !(view = view_new(recording, chosen, error)))
        return false;
    g_autoptr(Report) report = analyse_recording(recording, view);
    return can_weigh(view, chosen, error) && print_with_trees(report, error);
}

static bool report_many(const Bundle *bundle, const ViewOptions *chosen, GError **error)
{
    if (names_threads_or_times())
        return fail(error, ERROR_INPUT,
                    "each rank has its own threads and clock; choose one with --node to narrow it");
    Report *report = NULL;
    g_autoptr(Job) job = nodes_analyse(bundle, chosen, &report, error);
    return job && can_weigh(report->view, chosen, error) && print_with_trees(report, error);
}

/* The time that the report is about, if it is not all. */
static Interval focus_of(const ViewOptions *chosen)
{
    if (chosen->has_moment)
        return (Interval){chosen->moment_ns, chosen->moment_ns + 1};
    return (Interval){chosen->from_ns, chosen->to_ns ?: chosen->from_ns ? G_MAXINT64 : 0};
}

static int run_report(char **arguments, GError **error)
{
    ViewOptions chosen;
    g_autoptr(Bundle) bundle = NULL;
    g_autoptr(Recording) recording = NULL;
    const char *path = *arguments ?: "perfset.pset";
    if (!expect_arguments(arguments, 0, 1, "", error) || !read_options(&chosen, error) ||
        !open_recording(path, focus_of(&chosen), &recording, &bundle, error))
        return EXIT_PERFSET;
    return (bundle ? report_many(bundle, &chosen, error)
                   : report_one(recording, path, &chosen, error))
               ? 0
               : EXIT_PERFSET;
}

const Command report_command = {
    .name = "report",
    .usage = "[OPTION...] [FILE.pset|FILE.data|-]",
    .summary = "Print the tables and findings of a recording.\n"
               "The default is perfset.pset. --format also takes folded, pprof and trace.",
    .examples = "  perfset report\n"
                "  perfset report app.pset --view wait_sites,files\n"
                "  perfset report --view callers --function malloc\n"
                "  perfset report --view callees --weight wait\n"
                "  perfset report --region flush/write\n"
                "  perfset report --thread worker --at 1.5\n"
                "  perfset report all.pset --node 3\n"
                "  perfset report perf.data --event cache-misses\n"
                "  perfset report --format trace -o run.trace.json\n",
    .options = {options, event_options, node_options, output_options},
    .own = &job_analysis,
    .analyses = report_analyses,
    .run = run_report};
