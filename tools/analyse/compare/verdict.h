/* What an experiment's runs show, and whether that is enough to stop. */
#pragma once

#include "events/model/experiment.h"
#include "tools/analyse/compare/statistics.h"

typedef enum { MOVE_UNKNOWN, MOVE_NONE, MOVE_DOWN, MOVE_UP } Move;

/* One gauge of one candidate, against its baseline. */
typedef struct {
    Value baseline, value; /* medians */
    Estimate percent;      /* the change is that of the medians */
    Move move;
    const char *better;   /* the gauge's, unless it is a ratio that its cost did not move */
    Quality quality;      /* unavailable also if the two values do not count the same thing */
    const Reason *reason; /* why there is no interval, or else why the values are not exact */
} Judgement;

/* An experiment's outcomes, sorted for look-up. */
typedef struct {
    const Experiment *experiment;
    StopCause stop;
    Series *series;   /* by candidate, then gauge; indexed by round */
    Series *divisors; /* likewise, of ratios */
    Value *trust;     /* likewise: the worst quality among the numbers, or why there is none */
    bool *repeats;    /* by candidate: it was simulated, and every run gives the same counts */
    unsigned comparisons;
    unsigned asked_for,
        others; /* the tests beside the headline's: of gates and figures, and the rest */
} Evidence;

/* As if the experiment had stopped for that cause. */
Evidence *evidence_new(const Experiment *experiment, StopCause stop);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

Series evidence_series(const Evidence *evidence, unsigned candidate, unsigned gauge);
Value evidence_trust(const Evidence *evidence, unsigned candidate, unsigned gauge);
Value evidence_median(const Evidence *evidence, unsigned candidate, unsigned gauge);
/* What a simulated candidate does that can make its counts vary, as "it has threads"; or NULL. */
const char *evidence_variation(const Evidence *evidence, unsigned candidate);
Judgement evidence_judge(const Evidence *evidence, unsigned candidate, unsigned gauge);
/* The candidates, the best by the ranked gauge first and those without a value last. */
GArray *evidence_order(const Evidence *evidence);
/* That gauge, with an interval that allows for the leader's having been picked by these runs. */
Judgement evidence_judge_rival(const Evidence *evidence, unsigned candidate, unsigned leader);
/* Whether more rounds would add little: the headline, figures, gates and a sweep's best are
 * decided. */
bool evidence_suffices(const Evidence *evidence);

Move move_of(Estimate estimate, double threshold);
/* `better` is a gauge's. */
const char *verdict_name(Move move, const char *better);

typedef enum { GATE_PASSED, GATE_TRIPPED, GATE_UNDECIDED, GATE_UNAVAILABLE } GateOutcome;

GateOutcome gate_outcome(const Gate *gate, const Judgement *judgement);

/* Loops over the indexes of the candidates that have a baseline. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a declarator. */
#define FOR_EACH_COMPARED(index, experiment)                                 \
    for (unsigned index = 0; index < (experiment)->candidates->len; index++) \
        if (g_array_index((experiment)->candidates, Candidate, index).against != index)
/* NOLINTEND(bugprone-macro-parentheses) */
