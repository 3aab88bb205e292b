/* perfset numa */
#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/kernel/emulation.h"
#include "events/kernel/kept.h"
#include "events/topology/location.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/cli/trials.h"
#include "tools/experiment/parameters.h"
#include "tools/report/quantity_text.h"

#include <string.h>

static const char *thread_list;
static bool real_nodes;

static const Option options[] = {
    {"threads", 0, "N,...", "also compare compact and scatter with so many threads",
     .value = &thread_list},
    {"real-nodes", 0, NULL, "this virtual machine's nodes are bound to the host's",
     .flag = &real_nodes},
    {0}};

typedef struct {
    Trials *trials;
    char **command;
    unsigned usual_threads; /* for {threads} outside the scaling table */
} Matrix;

G_GNUC_PRINTF(1, 2) static const char *interned(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_intern_string(text);
}

/* The only command, with that many {threads}. */
static Position position_with(GArray *parameters, unsigned threads)
{
    parameters_add_list(parameters, "threads", interned("%u", threads), NULL);
    return (Position){.commands = 1, .lines = 1, .parameters = parameters};
}

static bool add_candidate(Matrix *matrix, Candidate candidate, PlacementRequest request,
                          GError **error)
{
    Recording *recording = matrix->trials->measurement.recording;
    GArray *lineup = matrix->trials->lineup;
    if (lineup->len == MOST_CANDIDATES)
        return fail(error, ERROR_INPUT,
                    "there are more than %d placements; narrow the nodes down "
                    "with a cpuset",
                    MOST_CANDIDATES);
    g_array_set_size(lineup, lineup->len + 1);
    Entrant *entrant = AT(Entrant, lineup, lineup->len - 1);
    g_autoptr(GArray) parameters = parameters_new();
    Position position = position_with(parameters, candidate.threads ?: matrix->usual_threads);
    entrant->candidate = lineup->len - 1;
    entrant->threads = candidate.threads;
    entrant->command = g_new0(char *, g_strv_length(matrix->command) + 1);
    for (unsigned i = 0; matrix->command[i]; i++)
        entrant->command[i] = parameters_fill(parameters, 0, matrix->command[i]);
    if (!entrant_equip(entrant, position, error) ||
        !(entrant->placement = placement_new(recording->machine, &request, error)))
        return false;
    g_autofree char *command = command_text(entrant->command);
    candidate.command = g_intern_string(command);
    candidate.cpus = candidate.cpus ?: idlist_text(entrant->placement->cpus);
    if (candidate.numactl)
        candidate.numactl = interned("numactl %s -- %s", candidate.numactl, command);
    g_array_append_val(recording->experiment.candidates, candidate);
    return true;
}

static bool add_cell(Matrix *matrix, int cpu_node, int memory_node, GError **error)
{
    const Machine *machine = matrix->trials->measurement.recording->machine;
    g_autoptr(GArray) of_node = machine_cpus_of(machine, LEVEL_NUMA, cpu_node);
    g_autoptr(GArray) cpus = idlist_intersect(of_node, machine->allowed);
    Candidate candidate = {
        .name = interned("CPUs of node %d with memory of node %d", cpu_node, memory_node),
        .cpus = interned("numa:%d", cpu_node),
        .memory = interned("numa:%d", memory_node),
        .numactl = interned("--cpunodebind=%d --membind=%d", cpu_node, memory_node)};
    return add_candidate(
        matrix, candidate,
        (PlacementRequest){.pin = idlist_text(cpus), .membind = interned("%d", memory_node)},
        error);
}

static bool add_cells(Matrix *matrix, GError **error)
{
    Machine *machine = matrix->trials->measurement.recording->machine;
    g_autoptr(GArray) memories =
        machine_need_places(machine, error) ? placement_memory_nodes(error) : NULL;
    if (!memories ||
        !add_candidate(matrix, (Candidate){.name = "default", .cpus = "all", .memory = "default"},
                       (PlacementRequest){0}, error))
        return false;
    g_autoptr(GArray) runners = placement_cpu_nodes(machine);
    if (runners->len * memories->len < 2)
        return true;
    FOR_EACH (int, runner, runners)
        FOR_EACH (int, memory, memories)
            if (!add_cell(matrix, *runner, *memory, error))
                return false;
    Candidate interleaved = {.name = "interleaved memory",
                             .cpus = "all",
                             .memory = "interleaved",
                             .numactl = "--interleave=all"};
    return memories->len < 2 ||
           add_candidate(matrix, interleaved, (PlacementRequest){.interleave = "all"}, error);
}

static bool last_two_are_alike(const GArray *lineup)
{
    const GArray *first = AT(Entrant, lineup, lineup->len - 2)->placement->seats;
    const GArray *second = AT(Entrant, lineup, lineup->len - 1)->placement->seats;
    return memcmp(first->data, second->data, first->len * sizeof(int)) == 0;
}

static bool add_scaling(Matrix *matrix, const GArray *counts, GError **error)
{
    GArray *lineup = matrix->trials->lineup;
    FOR_EACH (int, count, counts) {
        unsigned compact = lineup->len;
        for (Spreading spread = SPREAD_COMPACT; spread <= SPREAD_SCATTER; spread++) {
            const char *order = spreading_names[spread];
            Candidate candidate = {
                .name = interned("%d thread%s, %s", *count, *count > 1 ? "s" : "", order),
                .against = compact,
                .memory = "default",
                .spread = order,
                .threads = *count};
            if (!add_candidate(matrix, candidate,
                               (PlacementRequest){.spread = order, .most_cpus = *count}, error))
                return false;
        }
        /* Where each thread gets the same CPU either way, any difference would be noise. */
        if (last_two_are_alike(lineup)) {
            g_array_set_size(lineup, compact + 1);
            g_array_set_size(matrix->trials->measurement.recording->experiment.candidates,
                             compact + 1);
        }
    }
    return true;
}

static GArray *read_thread_counts(GError **error)
{
    g_autoptr(GArray) counts = thread_list ? idlist_parse(thread_list, NULL) : idlist_new();
    if (!thread_list || (counts && counts->len && !idlist_has(counts, 0)))
        return g_steal_pointer(&counts);
    fail(error, ERROR_INPUT, "--threads takes counts such as 1,2,4 or 1-8, not '%s'", thread_list);
    return NULL;
}

/* One argument that names no program is a command line, as compare takes it. */
static char **read_command(char **arguments, Position position, GError **error)
{
    bool is_line = !arguments[1] && strpbrk(*arguments, " \t\n|&;<>") &&
                   !g_file_test(*arguments, G_FILE_TEST_EXISTS);
    return is_line ? entrant_words(*arguments, position, error) : g_strdupv(arguments);
}

static bool prepare(Trials *trials, char **arguments, GError **error)
{
    enum { FEW_RUNS = 5 };
    g_autoptr(GArray) counts = NULL;
    g_auto(GStrv) command = NULL;
    g_autoptr(GArray) none = parameters_new();
    Position alone = {.commands = 1, .lines = 1, .parameters = none};
    if (!expect_arguments(arguments, 1, G_MAXUINT, "a command, after --", error) ||
        !(command = read_command(arguments, alone, error)) || !(counts = read_thread_counts(error)))
        return false;
    /* The real entrants need the machine, which comes with the preparation. */
    GArray *lineup = lineup_new();
    g_array_append_vals(lineup, &(Entrant){.command = g_strdupv(command)}, 1);
    trials->lineup = lineup;
    if (!entrant_equip(AT(Entrant, lineup, 0), alone, error) ||
        !trials_prepare(trials, EXPERIMENT_PLACEMENTS, lineup, error))
        return false;
    g_array_set_size(lineup, 0);
    Recording *recording = trials->measurement.recording;
    g_free(recording->target);
    recording->target = command_text(command);
    experiment_terms(&recording->experiment)->nodes = real_nodes ? NODES_REAL : host_nodes_kind();
    kept_ceilings_copy(recording->machine, g_array_set_size(recording->ceilings, 0));
    Matrix matrix = {trials, command,
                     counts->len ? (unsigned)*AT(int, counts, counts->len - 1)
                                 : recording->cpus->len};
    if (!add_cells(&matrix, error) || !add_scaling(&matrix, counts, error))
        return false;
    /* With nothing to decide, a few runs say how long it takes. */
    if (lineup->len == 1 && !trials->regimen.fixed)
        trials->regimen.most = CLAMP(FEW_RUNS, trials->regimen.least, trials->regimen.most);
    return trials_start(trials, false, error);
}

static int run_numa(char **command, GError **error)
{
    g_auto(Trials) trials = {0};
    int status = prepare(&trials, command, error) ? trials_run(&trials, error) : EXIT_PERFSET;
    if (status)
        return status;
    g_autoptr(Report) report = analyse_experiment(trials.measurement.recording);
    return trials_conclude(&trials, report, error);
}

const Command numa_command = {
    .name = "numa",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]",
    .summary = "Time a command on each NUMA node, with its memory on each, and name the best.\n"
               "With --threads, OMP_NUM_THREADS and any {threads} in the command give the count.",
    .examples = "  perfset numa -- ./app\n"
                "  perfset numa -s numa --max-time 2m -o matrix.html -- ./app\n"
                "  perfset numa --threads 1,2,4,8 -- ./app -j {threads}\n",
    .options = {set_options, options, trial_options, entrant_options, output_options},
    .runs_command = true,
    .analyses = experiment_analyses,
    .run = run_numa};
