/* An experiment of placements: the matrix, the scaling table, and which placement to use. */
#include "tools/analyse/compare/comparison.h"

#include "events/base/each.h"
#include "tools/analyse/ceilings/ceilings.h"

#include <math.h>

static const FindingRule not_applied = {
    .kind = "placement-not-applied",
    .when = "Some placements did not apply as asked. Those are not recommended.",
    .advice = "The warnings say what differed; the command may place itself.",
    .table = &placements_table};

static const FindingRule one_node = {
    .kind = "one-node",
    .when = "There is nothing to place. The default is timed, and `--threads` still works.",
    .advice = "",
    .table = &placements_table,
    .is_note = true};

static const FindingRule emulated_nodes = {
    .kind = "emulated-nodes",
    .when = "The nodes come from QEMU or `numa=fake`, so times are not NUMA effects. Nothing is "
            "shaded or recommended.",
    .advice = "If they are bound to the host's nodes, say so with --real-nodes.",
    .table = &placements_table,
    .is_note = true};

static const FindingRule virtual_nodes = {
    .kind = "virtual-nodes",
    .when = "This is a virtual machine, whose nodes need not match the host's.",
    .advice = "",
    .table = &placements_table,
    .is_note = true};

static const FindingRule worst_placement = {
    .kind = "worst-placement",
    .when = "It names the slowest of those shown to lose to the default.",
    .advice = "",
    .table = &placements_table,
    .is_note = true};

static const FindingRule best_placement = {
    .kind = "best-placement",
    .when = "It names the fastest of those shown to beat the default. Its advice is the `numactl` "
            "line, the last line of the report.",
    .advice = "",
    .table = &placements_table,
    .is_note = true};

static const FindingRule no_placement = {
    .kind = "no-placement",
    .when = "None differs, none was shown to be faster, or there were fewer than {} rounds.",
    .thresholds = {LEAST_RUNS},
    .advice = "",
    .table = &placements_table,
    .is_note = true};

const Analysis placements_analysis = {
    .tables = TABLES(&placements_table, &scaling_table, &ceilings_table, &latency_curve_table),
    .rules = RULES(&not_applied, &one_node, &emulated_nodes, &virtual_nodes, &worst_placement,
                   &best_placement, &no_placement)};

/* The baseline has nothing to be judged against. */
static Judgement judge_time(const Evidence *evidence, unsigned index)
{
    bool compared = AT(Candidate, evidence->experiment->candidates, index)->against != index;
    return compared ? evidence_judge(evidence, index, GAUGE_ELAPSED)
                    : (Judgement){.percent = {NAN, NAN, NAN, 0}};
}

#define VERDICT_COLUMNS(judged, compared)                                      \
    .change_pct = (judged).percent.change, .ci_low_pct = (judged).percent.low, \
    .ci_high_pct = (judged).percent.high,                                      \
    .verdict = (compared) ? verdict_name((judged).move, "lower") : NULL

static void put_medians(Report *report, Cell *more, const Evidence *evidence, unsigned candidate)
{
    for (unsigned gauge = GAUGE_ELAPSED + 1; gauge < evidence->experiment->gauges->len; gauge++)
        more[gauge - (GAUGE_ELAPSED + 1)] =
            cell_number(evidence_median(evidence, candidate, gauge).number);
    put_gauge_caveats(report, more, evidence, candidate);
}

typedef struct {
    unsigned cells, same, unverified, unjudged;
    unsigned best, worst, an_unverified; /* 0, the default: none */
    double best_pct, worst_pct;
} Standings;

static void rank(Standings *standings, const Candidate *candidate, unsigned index, Judgement judged)
{
    standings->cells += candidate->against != index;
    standings->unverified += !candidate->verified && candidate->placement;
    if (!candidate->verified && candidate->placement)
        standings->an_unverified = index;
    standings->unjudged += candidate->against != index && isnan(judged.percent.low);
    if (!candidate->verified)
        return;
    standings->same += judged.move == MOVE_NONE;
    if (judged.move == MOVE_DOWN && judged.percent.change < standings->best_pct) {
        standings->best = index;
        standings->best_pct = judged.percent.change;
    }
    if (judged.move == MOVE_UP && judged.percent.change > standings->worst_pct) {
        standings->worst = index;
        standings->worst_pct = judged.percent.change;
    }
}

static Standings add_matrix(Report *report, const Evidence *evidence)
{

    const Experiment *experiment = evidence->experiment;
    Table *table = report_add(report, &placements_table);
    add_gauge_columns(report, table);
    Standings standings = {0};
    for (unsigned i = 0; i < experiment->candidates->len; i++) {
        const Candidate *candidate = AT(Candidate, experiment->candidates, i);
        if (candidate->threads)
            continue;
        Judgement judged = judge_time(evidence, i);
        rank(&standings, candidate, i, judged);
        PlacementRow *row = ADD_ROW(
            PlacementRow, table, .candidate = candidate->name, .cpus = candidate->cpus,
            .memory = candidate->memory,
            .elapsed = evidence_median(evidence, i, GAUGE_ELAPSED).number,
            VERDICT_COLUMNS(judged, candidate->against != i), .verified = candidate->verified,
            .applied = candidate->placement, .numactl = candidate->numactl,
            .emulated = experiment_terms(experiment)->nodes == NODES_EMULATED);
        put_medians(report, row->more, evidence, i);
    }
    if (standings.cells)
        table_note(table, "Elapsed time is the median, and changes are against the default. With "
                          "95%% confidence, every interval holds at once.");
    return standings;
}

static void add_scaling(Report *report, const Evidence *evidence)
{

    const Experiment *experiment = evidence->experiment;
    Table *table = NULL;
    double first_s = NAN, first_threads = NAN;
    for (unsigned i = 0; i < experiment->candidates->len; i++) {
        const Candidate *candidate = AT(Candidate, experiment->candidates, i);
        double elapsed = evidence_median(evidence, i, GAUGE_ELAPSED).number;
        if (!candidate->threads)
            continue;
        if (!table) {
            table = report_add(report, &scaling_table);
            add_gauge_columns(report, table);
            table_note(table, "Speed-up is over the first row. A change is that of scatter "
                              "against compact, with as many threads. Scatter is not run where it "
                              "would place them alike.");
            first_s = elapsed;
            first_threads = candidate->threads;
        }
        Judgement judged = judge_time(evidence, i);
        ScalingRow *row = ADD_ROW(
            ScalingRow, table, .candidate = candidate->name, .threads = candidate->threads,
            .spread = candidate->spread, .cpus = candidate->cpus, .elapsed = elapsed,
            .speedup = first_s / elapsed,
            .efficiency_pct = 100 * first_s / elapsed * first_threads / candidate->threads,
            .against = candidate->against == i ? NULL : baseline_name(experiment, i),
            VERDICT_COLUMNS(judged, candidate->against != i), .verified = candidate->verified);
        put_medians(report, row->more, evidence, i);
    }
}

/* Its evidence is the row of that candidate; 0 is the default. */
static void conclude(Report *report, const FindingRule *rule, unsigned candidate, const char *text,
                     const char *advice)
{
    const char *name = candidate_name(&report->recording->experiment, candidate);
    const PlacementRow *evidence = NULL;
    FOR_EACH_ROW (PlacementRow, row, report_find(report, &placements_table))
        evidence = g_str_equal(row->candidate, name) ? row : evidence;
    ADD_FINDING(report, rule, .evidence = {evidence}, .text = text, .advice = advice);
}

static void recommend(Report *report, const Evidence *evidence, const Standings *standings)
{
    const Experiment *experiment = evidence->experiment;
    if (standings->worst)
        conclude(report, &worst_placement, standings->worst,
                 report_printf(report,
                               "The worst placement, %s, is %.1f%% slower than the default%s.",
                               candidate_name(experiment, standings->worst), standings->worst_pct,
                               explain_move(report, evidence, standings->worst)),
                 "");
    if (standings->best) {
        const Candidate *best = AT(Candidate, experiment->candidates, standings->best);
        conclude(report, &best_placement, standings->best,
                 report_printf(report,
                               "The best placement, %s, is %.1f%% faster than the default%s.",
                               best->name, -standings->best_pct,
                               explain_move(report, evidence, standings->best)),
                 best->numactl ?: "");
    } else if (standings->same == standings->cells) {
        conclude(report, &no_placement, 0,
                 report_printf(report,
                               "None differs: every placement is within %g%% of the default.",
                               experiment_terms(experiment)->threshold_pct),
                 "");
    } else if (standings->unjudged) {
        conclude(report, &no_placement, 0,
                 report_printf(report, "There is no verdict: it takes %d runs of each placement.",
                               LEAST_RUNS),
                 "Allow more runs, or more --max-time.");
    } else if (standings->unverified) {
        conclude(report, &no_placement, 0,
                 "No placement that applied was shown to be faster than the default.", "");
    } else {
        conclude(report, &no_placement, 0,
                 standings->worst ? "No placement was shown to be faster than the default."
                                  : "None differs from the default, as far as these runs show.",
                 "More runs, or more --max-time, would show smaller differences.");
    }
}

/* With counts that this machine accepts. */
static const char *advise_scaling(Report *report)
{
    unsigned cpus = report->recording->cpus->len;
    if (cpus < 2 || report_find(report, &scaling_table))
        return "";
    g_autoptr(GString) counts = g_string_new("");
    for (unsigned count = 1; count < cpus; count *= 2)
        g_string_append_printf(counts, "%u,", count);
    return report_printf(report, "--threads %s%u shows how the command scales with threads.",
                         counts->str, cpus);
}

void analyse_placements(Report *report, const Evidence *evidence)
{
    NodesKind nodes = experiment_terms(evidence->experiment)->nodes;
    Standings standings = add_matrix(report, evidence);
    add_scaling(report, evidence);
    add_distance_grids(report, report->recording->ceilings);
    if (report->recording->ceilings->len)
        add_ceilings(report, report->recording->ceilings);
    if (standings.unverified)
        conclude(report, &not_applied, standings.an_unverified,
                 "Some placements did not apply as asked, and are not recommended.", NULL);
    if (!standings.cells) {
        conclude(report, &one_node, 0,
                 "There is one usable NUMA node here, so no placement of memory differs.",
                 advise_scaling(report));
    } else if (nodes == NODES_EMULATED) {
        conclude(report, &emulated_nodes, 0,
                 "These nodes are emulated: differences in time are not NUMA effects, and no "
                 "placement is recommended.",
                 NULL);
    } else {
        if (nodes == NODES_VIRTUAL)
            conclude(report, &virtual_nodes, 0,
                     "This is a virtual machine, whose nodes need not match the host's.", "");
        recommend(report, evidence, &standings);
    }
}
