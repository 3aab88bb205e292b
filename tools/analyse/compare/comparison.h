/* From an experiment to its tables and findings. */
#pragma once

#include "tools/analyse/compare/tables.h"
#include "tools/analyse/compare/verdict.h"

/* Their tables and rules: of each experiment, of a comparison, of placements, and of simulated
 * counts; then of regions and figures, and of the ranking. */
extern const Analysis experiment_analysis, verdict_analysis, placements_analysis,
    simulated_comparison_analysis, parts_analysis, ranking_analysis;
/* All of those. NULL-terminated. */
extern const Analysis *const experiment_analyses[];

/* Of a recording that holds an experiment. */
Report *analyse_experiment(const Recording *recording);
/* Adds the warnings about drift and outliers. */
void warn_of_unsteady_runs(Recording *recording);

/* One file each. */
void analyse_differences(Report *report);
void analyse_placements(Report *report, const Evidence *evidence); /* and scaling */
void analyse_ranking(Report *report, const Evidence *evidence);
void analyse_parameters(Report *report);
/* Names the best, if there is a ranking. */
void explain_ranking(Report *report);
/* Findings on the candidate's regions and figures. After the tables. Returns whether it named a
 * region. */
bool explain_parts(Report *report, const Evidence *evidence, unsigned candidate);
/* A finding for each candidate: its verdict, and what moved with it. After the tables. */
void explain_comparison(Report *report, const Evidence *evidence);
/* In its place for simulated counts, with notes on those that vary and `count_differences`. */
void explain_simulation(Report *report, const Evidence *evidence);
/* As change_text and interval_text, with the digits that a limit of 0.1% needs. */
char *fine_change_text(double change_pct);
char *fine_interval_text(double low_pct, double high_pct);

/* "; page faults fell 99%": the metrics that moved with elapsed time, or "". */
const char *explain_move(Report *report, const Evidence *evidence, unsigned candidate);
/* A column for each gauge after elapsed time, and those that put_gauge_caveats() fills. */
void add_gauge_columns(const Report *report, Table *table);
void put_gauge_caveats(Report *report, Cell *more, const Evidence *evidence, unsigned candidate);
/* Whether the gauge counts events, so that its medians are whole numbers or halves. */
bool is_count(const Gauge *gauge, const Judgement *judged);
const char *candidate_name(const Experiment *experiment, unsigned candidate);
const char *baseline_name(const Experiment *experiment, unsigned candidate);
