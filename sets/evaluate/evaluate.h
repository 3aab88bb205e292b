/* From a plan's formulas and its readings to values. */
#pragma once

#include "sets/compiler/formula.h"
#include "sets/evaluate/rollup.h"

/* A formula's value, as the mean over the repeats in which it has one. */
typedef struct {
    Value value;
    unsigned runs;
    double least, most;
    double stddev_pct;  /* of single runs; NaN for fewer than two */
    double running_pct; /* of its least-run counter; NaN if none is a perf counter */
} Spread;

Spread rollup_evaluate(const Rollup *rollup, const Scope *scope, const Node *formula,
                       bool can_be_negative);
/* Its value in total, in one repeat. */
Value rollup_evaluate_repeat(const Rollup *rollup, const Node *formula, bool can_be_negative,
                             unsigned repeat);
/* The measured terms that the formula divides by, in that repeat; 0 if it is no ratio of such. */
double rollup_divisor(const Rollup *rollup, const Node *formula, unsigned repeat);
/* Parses a formula of the plan. One that is damaged is unavailable. */
const Node *recorded_formula(GPtrArray *arena, const Plan *plan, const char *text);
/* The same for each PlannedMetric, in a new array. */
GPtrArray *recorded_formulas(GPtrArray *arena, const Plan *plan, const GArray *metrics);
