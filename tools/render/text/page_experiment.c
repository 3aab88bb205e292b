/* The tables of an experiment, laid out for people. */
#include "tools/render/text/page.h"

#include "events/base/each.h"
#include "tools/analyse/compare/comparison.h"
#include "tools/report/quantity_text.h"

#include <math.h>

/* A heading that starts with > is of a column of numbers, and one with * of names. */
static Block *add_grid(GPtrArray *page, const char *const *headings)
{
    Block *grid = page_add_grid(page);
    for (; *headings; headings++) {
        char mark = **headings;
        grid_add_column(grid, *headings + (mark == '>' || mark == '*'), mark == '>',
                        mark == '*' ? COLUMN_NAME : 0);
    }
    return grid;
}

#define ADD_GRID(page, ...) add_grid(page, (const char *const[]){__VA_ARGS__, NULL})

static void add_amount(Block *grid, double number, const char *unit)
{
    grid_take(grid, isnan(number) ? g_strdup("-") : quantity_with_unit(number, unit));
}

static void add_verdict(Block *grid, double change_pct, double low_pct, double high_pct,
                        const char *verdict)
{
    grid_take(grid, isnan(change_pct) ? NULL : change_text(change_pct));
    grid_take(grid, interval_text(low_pct, high_pct));
    grid_add(grid, verdict);
}

#define ADD_VERDICT(grid, row) \
    add_verdict(grid, (row)->change_pct, (row)->ci_low_pct, (row)->ci_high_pct, (row)->verdict)

static void add_candidates(GPtrArray *page, const Table *table)
{
    page_say(page, BLOCK_HEADING, "%s", table->title);
    bool timed = false;
    FOR_EACH_ROW (CandidateRow, row, table)
        timed |= !isnan(row->median_s);
    Block *grid = timed ? ADD_GRID(page, "*name", "*command", ">runs", ">median", ">least", ">most")
                        : ADD_GRID(page, "*name", "*command", ">runs");
    FOR_EACH_ROW (CandidateRow, row, table) {
        const char *name = row->candidate;
        grid_add(grid, name);
        grid_add(grid, row->command);
        add_amount(grid, row->runs, "");
        if (timed) {
            add_amount(grid, row->median_s, "s");
            add_amount(grid, row->min_s, "s");
            add_amount(grid, row->max_s, "s");
        }
        if (row->source && !g_str_equal(row->source, name))
            page_say(page, BLOCK_NOTE, "%s is from %s.", name, row->source);
        if (row->placement)
            page_say(page, BLOCK_NOTE, "%s ran with %s.", name, row->placement);
    }
}

/* A region has many metrics, and most of those that change only repeat its time. */
static bool is_worth_showing(const ComparisonRow *row)
{
    bool has_moved =
        !g_str_equal(row->verdict, "same") && !g_str_equal(row->verdict, "inconclusive");
    return row->gated || !g_str_equal(row->kind, gauge_kind_names[GAUGE_REGION_METRIC]) ||
           (has_moved && !g_str_equal(row->unit, "s"));
}

/* One note for each reason why metrics are missing, or have no exact values. */
static void add_reasons(GPtrArray *page, const Table *table, const char *quality, const char *label)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL); /* equal texts are one pointer */
    FOR_EACH_ROW (ComparisonRow, row, table) {
        if (!g_str_equal(row->quality, quality) || !is_worth_showing(row) ||
            !g_hash_table_add(told, (gpointer)row->reason))
            continue;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        FOR_EACH_ROW (ComparisonRow, other, table)
            if (other->reason == row->reason && other->quality == row->quality &&
                is_worth_showing(other) && !g_ptr_array_find(names, other->metric, NULL))
                g_ptr_array_add(names, (gpointer)other->metric);
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        page_say(page, BLOCK_NOTE, "%s: %s (%s).%s%s", label, list, row->reason ?: "multiplexed",
                 row->remedy ? " " : "", row->remedy ?: "");
    }
}

/* Counts that repeat need no interval. */
static void add_fine_verdict(Block *grid, const ComparisonRow *row, bool has_intervals)
{
    grid_take(grid, isnan(row->change_pct) ? NULL : fine_change_text(row->change_pct));
    if (has_intervals)
        grid_take(grid, fine_interval_text(row->ci_low_pct, row->ci_high_pct));
    grid_add(grid, row->verdict);
}

static void add_comparison(GPtrArray *page, const Table *table, bool in_full)
{
    bool simulated = false, has_intervals = false;
    FOR_EACH_ROW (ComparisonRow, row, table) {
        simulated |= g_str_equal(row->quality, "simulated");
        has_intervals |= row->ci_low_pct < row->ci_high_pct;
    }
    Block *grid = NULL;
    FOR_EACH_ROW (ComparisonRow, row, table) {
        if (!grid || row->candidate != row[-1].candidate) {
            page_say(page, BLOCK_HEADING, "%s against %s", row->candidate, row->against);
            grid = simulated && !has_intervals
                       ? ADD_GRID(page, "*metric", ">baseline", ">value", ">change", "verdict")
                       : ADD_GRID(page, "*metric", ">baseline", ">value", ">change", ">interval",
                                  "verdict");
        }
        double baseline = row->baseline;
        double value = row->value;
        if ((isnan(baseline) && isnan(value)) || (!in_full && !is_worth_showing(row)))
            continue;
        grid_add(grid, row->metric);
        add_amount(grid, baseline, row->unit);
        add_amount(grid, value, row->unit);
        if (simulated)
            add_fine_verdict(grid, row, has_intervals);
        else
            ADD_VERDICT(grid, row);
    }
    add_reasons(page, table, "scaled", "Scaled");
    add_reasons(page, table, "estimated", "Estimated");
    add_reasons(page, table, "unavailable", "Unavailable");
}

static void add_ranking(GPtrArray *page, const Table *table)
{
    page_say(page, BLOCK_HEADING, "%s by %s", table->title, ROW(StandingRow, table, 0)->metric);
    Block *grid = ADD_GRID(page, ">rank", "*name", ">median", ">change", ">interval", "standing");
    FOR_EACH_ROW (StandingRow, row, table) {
        add_amount(grid, row->rank, "");
        grid_add(grid, row->candidate);
        add_amount(grid, row->value, row->unit);
        add_verdict(grid, row->change_pct, row->ci_low_pct, row->ci_high_pct, row->standing);
    }
}

static void add_differences(GPtrArray *page, const Table *table, unsigned rows)
{
    if (rows || table->notes->len)
        page_say(page, BLOCK_HEADING, "%s", table->title);
    Block *grid =
        rows ? ADD_GRID(page, "*in", "kind", "*name", ">baseline", ">value", ">change", "verdict")
             : NULL;
    for (unsigned i = 0; i < rows; i++) {
        const DifferenceRow *row = ROW(DifferenceRow, table, i);
        double change = row->change_s;
        g_autofree char *size = quantity_with_unit(fabs(change), "s");
        grid_add(grid, row->candidate);
        grid_add(grid, row->kind);
        grid_add(grid, row->name);
        add_amount(grid, row->baseline_s, "s");
        add_amount(grid, row->value_s, "s");
        grid_take(grid, g_strconcat(change < 0 ? "-" : "+", size, NULL));
        grid_add(grid, row->verdict);
    }
    if (rows < table_rows(table))
        page_say(page, BLOCK_NOTE, "%u more: --view %s", table_rows(table) - rows, table->name);
}

/* Only a difference that was shown is shaded, so that noise draws no picture. */
static const char *shade(const PlacementRow *row)
{
    const char *verdict = row->verdict ?: "";
    double size = fabs(row->change_pct);
    int skipped = (size < 25) + (size < 10);
    if (g_str_equal(verdict, "worse") || g_str_equal(verdict, "better"))
        return (*verdict == 'w' ? "###" : "+++") + skipped;
    return *verdict == 's' ? "=" : ".";
}

/* The cells lie row by row, after the default. */
static void add_heat_map(GPtrArray *page, const Table *table)
{
    const PlacementRow *first = ROW(PlacementRow, table, 1);
    unsigned width = 0, cells = 0;
    for (; cells + 1 < table_rows(table) && g_str_has_prefix(first[cells].memory, "numa:"); cells++)
        width += first[cells].cpus == first->cpus;
    if (cells < 2 || !width || cells % width)
        return;
    bool emulated = ROW(PlacementRow, table, 0)->emulated;
    page_say(page, BLOCK_HEADING, "CPUs down, memory across");
    Block *grid = ADD_GRID(page, "");
    for (unsigned i = 0; i < width; i++)
        grid_add_column(grid, first[i].memory, false, 0);
    for (const PlacementRow *row = first; row < first + cells; row++) {
        if ((row - first) % width == 0)
            grid_add(grid, row->cpus);
        g_autofree char *change = change_text(row->change_pct);
        grid_take(grid, g_strdup_printf("%-3s %6s", emulated ? "." : shade(row), change));
    }
    page_say(page, BLOCK_NOTE, "%s",
             emulated ? "Nothing is shaded, as the nodes are emulated."
                      : "Against the default: # slower, + faster (doubled from 10%, tripled from "
                        "25%), = the same, . inconclusive.");
}

static void add_placements(GPtrArray *page, const Table *table)
{
    page_say(page, BLOCK_HEADING, "%s%s", table->title,
             ROW(PlacementRow, table, 0)->emulated ? " on emulated nodes" : "");
    bool compared = table_rows(table) > 1;
    Block *grid = compared ? ADD_GRID(page, "cpus", "memory", ">elapsed", ">change", ">interval",
                                      "verdict", "verified")
                           : ADD_GRID(page, "cpus", "memory", ">elapsed");
    FOR_EACH_ROW (PlacementRow, row, table) {
        grid_add(grid, row->cpus);
        grid_add(grid, row->memory);
        add_amount(grid, row->elapsed, "s");
        if (!compared)
            continue;
        ADD_VERDICT(grid, row);
        grid_add(grid, row->verified ? "yes" : "no");
    }
}

static void add_scaling(GPtrArray *page, const Table *table)
{
    page_say(page, BLOCK_HEADING, "%s", table->title);
    bool compared = false, verified = true;
    FOR_EACH_ROW (ScalingRow, row, table) {
        compared |= row->verdict != NULL;
        verified &= row->verified;
    }
    Block *grid = compared ? ADD_GRID(page, ">threads", "spread", ">elapsed", ">speed-up",
                                      ">change", ">interval", "verdict")
                           : ADD_GRID(page, ">threads", "spread", ">elapsed", ">speed-up");
    if (!verified)
        grid_add_column(grid, "verified", false, 0);
    FOR_EACH_ROW (ScalingRow, row, table) {
        add_amount(grid, row->threads, "");
        grid_add(grid, row->spread);
        add_amount(grid, row->elapsed, "s");
        double speedup = row->speedup;
        grid_take(grid, isnan(speedup) ? NULL : g_strdup_printf("%.2f", speedup));
        if (compared)
            ADD_VERDICT(grid, row);
        if (!verified)
            grid_add(grid, row->verified ? "yes" : "no");
    }
}

void page_add_experiment_table(GPtrArray *page, const Canvas *canvas, const Table *table)
{
    unsigned rows = table_rows(table);
    bool is_matrix = rows && table->type == &placements_table;
    if (table->type == &candidates_table)
        add_candidates(page, table);
    else if (table->type == &comparison_table)
        add_comparison(page, table, canvas->views);
    else if (table->type == &ranking_table)
        add_ranking(page, table);
    else if (table->type == &differences_table)
        add_differences(page, table, canvas->views ? rows : MIN(rows, table->top));
    else if (table->type == &scaling_table)
        add_scaling(page, table);
    else if (is_matrix)
        add_placements(page, table);
    FOR_EACH_PTR (char, note, table->notes)
        page_say(page, BLOCK_NOTE, "%s", note);
    if (is_matrix)
        add_heat_map(page, table);
}

static const char *ending_of(const Experiment *experiment)
{
    static const char *const endings[] = {", as asked", ", until elapsed time was decided",
                                          ", until --max-time was spent",
                                          ", until --max-runs was reached", ", until interrupted"};
    const ExperimentTerms *terms = experiment_terms(experiment);
    if (experiment_is_simulated(experiment) && terms->stop == STOP_DECIDED)
        return "";
    /* A lone placement gets a few runs that nobody asked for. */
    if (terms->kind == EXPERIMENT_PLACEMENTS && terms->stop == STOP_MOST_RUNS &&
        experiment->candidates->len == 1)
        return "";
    for (unsigned i = 0; terms->stop == STOP_DECIDED && i < experiment->candidates->len; i++)
        if (experiment_rounds(experiment, i, false) < LEAST_RUNS)
            return ", as a stored side has too few runs for more to help";
    FOR_EACH (Outcome, outcome, experiment->outcomes)
        if (terms->stop == STOP_DECIDED && outcome->gauge == GAUGE_ELAPSED &&
            outcome->value.quality == QUALITY_ESTIMATED)
            return ", as a stored side has runs that did not finish";
    return endings[terms->stop];
}

void page_add_experiment(GPtrArray *page, const Recording *recording)
{
    const Experiment *experiment = &recording->experiment;
    unsigned rounds = 0;
    for (unsigned i = 0; i < experiment->candidates->len; i++)
        if (!AT(Candidate, experiment->candidates, i)->source && !rounds)
            rounds = experiment_rounds(experiment, i, false);
    page_say(page, BLOCK_HEADING, "%s", recording->target);
    g_autofree char *took =
        quantity_with_unit((double)AT(Run, recording->runs, 0)->elapsed_ns, "ns");
    if (experiment_is_simulated(experiment)) {
        page_say(page, BLOCK_LINE, "simulated%s", rounds ? ending_of(experiment) : "");
        page_say(page, BLOCK_NOTE, "simulated CPU (%s): %s",
                 recording->plan->cpu_model ?: "the baseline's",
                 recording->plan->simulated ?: "unknown");
    } else if (rounds) {
        page_say(page, BLOCK_LINE, "%u round%s in %s%s", rounds, rounds == 1 ? "" : "s", took,
                 ending_of(experiment));
        page_add_machine(page, recording->machine);
    }
}
