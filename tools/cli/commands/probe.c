#include "events/base/each.h"
#include "events/base/idlist.h"
#include "events/base/suggest.h"
#include "events/kernel/emulation.h"
#include "events/kernel/host.h"
#include "events/kernel/kept.h"
#include "tools/analyse/ceilings/ceilings.h"
#include "tools/cli/inputs.h"
#include "tools/cli/outputs.h"
#include "tools/cli/probing.h"

static const char *only, *max_memory;
static bool real_nodes, shows_kept;

static const Option options[] = {
    {"only", 0, "KIND,...", "latency, tlb, bandwidth, flops, nodes or core-to-core",
     .value = &only},
    {"max-memory", 0, "SIZE", "use at most, say, 500M (default: half of what is free)",
     .value = &max_memory},
    {"real-nodes", 0, NULL, "this virtual machine's nodes are bound to the host's",
     .flag = &real_nodes},
    {"kept", 0, NULL, "show what is kept for this host, and measure nothing", .flag = &shows_kept},
    {0}};

#define ProbedRow_COLUMNS(X)                                                   \
    X(host, TEXT, 0, "The host's name.")                                       \
    X(cpu, TEXT, 0, "The CPU's name.")                                         \
    X(cpus, TEXT, 0, "The CPUs that perfset may use.")                         \
    X(clock_ghz, NUMBER, 0, "A core's clock, timed on a chain of additions.")  \
    X(busy, TRUTH, 0, "Whether other work disturbed any of the measurements.") \
    X(kept_in, TEXT, COLUMN_DETAIL, "The file that keeps them; null if it was not written.")
DECLARE_ROW(ProbedRow);
DEFINE_TABLE_AS(probed_machine_table, machine, ProbedRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
                .title = "Machine", .row = "machine", .shape = SHAPE_RECORD);

static const FindingRule busy = {
    .kind = "busy-machine",
    .when = "Other work ran during the probe, or its threads did not have their CPUs. What it "
            "measured then is `estimated`, and is held against no program.",
    .advice = "Run 'perfset probe' again while the machine is idle.",
    .table = &ceilings_table};

static const FindingRule emulated = {
    .kind = "emulated-nodes",
    .when = "The nodes come from QEMU or `numa=fake`, so times are not NUMA effects. `topo` and "
            "`numa` do not show them.",
    .advice = "If they are bound to the host's nodes, say so with --real-nodes.",
    .table = &ceilings_table,
    .is_note = true};

static const Analysis probe_analysis = {
    .tables = TABLES(&probed_machine_table, &ceilings_table, &latency_curve_table),
    .rules = RULES(&busy, &emulated)};

static bool parse_stages(unsigned *stages, GError **error)
{
    *stages = only ? 0 : (1 << STAGE_COUNT) - 1;
    g_auto(GStrv) names = g_strsplit(!only ? "" : *only ? only : " ", ",", -1);
    for (char **name = names; *name; name++) {
        ProbeStage stage = 0;
        while (stage < STAGE_COUNT &&
               g_ascii_strcasecmp(g_strstrip(*name), probe_stage_names[stage]) != 0)
            stage++;
        if (stage == STAGE_COUNT)
            return fail(error, ERROR_INPUT,
                        "--only takes latency, tlb, bandwidth, flops, nodes or core-to-core, not "
                        "'%s'%s",
                        *name, suggest_among(*name, probe_stage_names));
        *stages |= 1 << stage;
    }
    return true;
}

static bool read_options(ProbeOptions *chosen, GError **error)
{
    enum { LEAST_BYTES = 1 << 20 };
    *chosen = (ProbeOptions){.real_nodes = real_nodes};
    if (shows_kept && (only || max_memory || real_nodes))
        return fail(error, ERROR_INPUT,
                    "--kept measures nothing, so --only, --max-memory and --real-nodes do not go "
                    "with it");
    return parse_stages(&chosen->stages, error) &&
           option_size("--max-memory", max_memory, &chosen->most_bytes, error) &&
           (!max_memory || chosen->most_bytes >= LEAST_BYTES ||
            fail(error, ERROR_INPUT, "--max-memory must be at least 1M"));
}

static Outputs *open_outputs(GError **error)
{
    g_autoptr(Outputs) outputs = outputs_open(stdout, NULL, error);
    bool usable = outputs && outputs_check_views(outputs, &probe_command, error) &&
                  outputs_check_formats(outputs, false, error) &&
                  (!outputs_recording_path(outputs) ||
                   fail(error, ERROR_INPUT, "probe writes no .pset file; try -o ceilings.html"));
    return usable ? g_steal_pointer(&outputs) : NULL;
}

static GArray *read_kept(const Machine *machine, GError **error)
{
    g_autoptr(GArray) ceilings = ARRAY_OF(Ceiling);
    kept_ceilings_copy(machine, ceilings);
    if (ceilings->len)
        return g_steal_pointer(&ceilings);
    g_autofree char *path = kept_ceilings_path(machine);
    fail(error, ERROR_UNAVAILABLE,
         "no ceilings can be read for this host and kernel from %s; run 'perfset probe'", path);
    return NULL;
}

static void add_findings(Report *report, const Table *table)
{
    const CeilingRow *disturbed = NULL, *made_up = NULL;
    FOR_EACH_ROW (CeilingRow, row, table) {
        if (row->emulated)
            made_up = made_up ?: row;
        else if (g_str_has_prefix(row->reason ?: "", BUSY_MACHINE))
            disturbed = disturbed ?: row;
    }
    if (disturbed)
        ADD_FINDING(report, &busy, .evidence = {disturbed}, .advice = disturbed->remedy,
                    .text = report_printf(report,
                                          "Some figures may be worse than this machine can do, and "
                                          "no program is held against them, as %s.",
                                          disturbed->reason));
    if (made_up)
        ADD_FINDING(report, &emulated, .evidence = {made_up},
                    .text = "These nodes are emulated: differences between them are not NUMA "
                            "effects.");
}

static Report *report_on(const Machine *machine, const GArray *ceilings, const char *kept_in)
{
    Report *report = report_new(NULL);
    report->main_table = ceilings_table.name;
    Table *about = report_add(report, &probed_machine_table);
    add_ceiling_grids(report, ceilings);
    add_findings(report, add_ceilings(report, ceilings));
    ADD_ROW(ProbedRow, about, .host = machine->host, .cpu = machine->cpu_name,
            .cpus = idlist_text(machine->allowed), .clock_ghz = ceilings_clock_hz(ceilings) / 1e9,
            .busy = report_has_finding(report, &busy), .kept_in = kept_in);
    table_note(about, "+- is half the range of the middle half of a figure's timings.");
    if (kept_in)
        table_note(about, "The ceilings are kept in %s.", kept_in);
    if (host_nodes_kind() != NODES_REAL)
        table_note(about,
                   "This is a virtual machine: other guests may share its caches and memory, "
                   "and its nodes need not match the host's.");
    return report;
}

static int run_probe(char **arguments, GError **error)
{
    ProbeOptions chosen;
    if (!expect_arguments(arguments, 0, 0, "", error) || !read_options(&chosen, error))
        return EXIT_PERFSET;
    g_autoptr(Machine) machine = host_describe();
    g_autofree char *path = kept_ceilings_path(machine);
    inputs_add(path);
    g_autoptr(Outputs) outputs = open_outputs(error);
    g_autoptr(GArray) ceilings = !outputs     ? NULL
                                 : shows_kept ? read_kept(machine, error)
                                              : probe_with_progress(machine, chosen, error);
    if (!ceilings)
        return EXIT_PERFSET;
    g_autoptr(GError) unkept = NULL;
    bool kept = shows_kept || kept_ceilings_add(machine, ceilings, &unkept);
    g_autoptr(Report) report = report_on(machine, ceilings, kept ? path : NULL);
    if (!outputs_write(outputs, report, error))
        return EXIT_PERFSET;
    if (unkept)
        g_propagate_error(error, g_steal_pointer(&unkept));
    return kept ? 0 : EXIT_PERFSET;
}

const Command probe_command = {
    .name = "probe",
    .usage = "[OPTION...]",
    .summary = "Measure this machine's latencies, bandwidths and peak flops.\n"
               "They are kept for the host, and later runs are held against them.",
    .examples = "  perfset probe\n"
                "  perfset probe --only nodes,core-to-core\n"
                "  perfset probe --kept -o ceilings.html\n",
    .options = {options, output_options},
    .own = &probe_analysis,
    .run = run_probe};
