/* Runs of several candidates, taken to be compared: what `compare` and `numa` collect. */
#pragma once

#include "events/model/value.h"

#include <stdint.h>

typedef enum {
    EXPERIMENT_COMPARISON,
    EXPERIMENT_PLACEMENTS,
    EXPERIMENT_SIMULATION, /* a comparison of simulated counts */
    EXPERIMENT_KIND_COUNT
} ExperimentKind;

/* Why no more rounds were run. It decides how wide the intervals must be. */
typedef enum {
    STOP_COUNT,   /* the number was fixed beforehand */
    STOP_DECIDED, /* at one of the looks along the way */
    STOP_TIME,
    STOP_MOST_RUNS,
    STOP_INTERRUPTED,
    STOP_CAUSE_COUNT
} StopCause;

typedef enum { NODES_REAL, NODES_VIRTUAL, NODES_EMULATED, NODES_KIND_COUNT } NodesKind;

typedef struct {
    ExperimentKind kind;
    StopCause stop;
    double threshold_pct; /* changes within it count as none */
    NodesKind nodes;
    int ranked_by; /* the gauge of --rank-by, or -1 */
} ExperimentTerms;

/* Strings are interned, here and below. */
typedef struct {
    const char *name, *command;
    const char *source;    /* the file that its runs came from; NULL: they were interleaved here */
    unsigned against;      /* the candidate that it is compared with; itself for none */
    const char *placement; /* what really applied, in words; or NULL */
    bool verified;         /* in every run, that was what had been asked for */
    /* These are for an experiment of placements. */
    const char *cpus, *memory, *spread, *numactl;
    unsigned threads; /* 0 outside the scaling table */
} Candidate;

/* The value that one of -L or -P had for a candidate. */
typedef struct {
    unsigned candidate;
    unsigned argument; /* the command line that it was put into */
    const char *parameter, *value;
} ParameterValue;

typedef enum {
    GAUGE_COMMAND, /* a metric of the whole command */
    GAUGE_FIGURE,  /* a number that it prints */
    GAUGE_REGION,  /* the time in a region; in a simulation, the instructions */
    GAUGE_REGION_METRIC,
    GAUGE_KIND_COUNT
} GaugeKind;

extern const char *const gauge_kind_names[];
/* Begins "region:PATH" and "region:PATH:METRIC". */
#define REGION_GAUGE_PREFIX "region:"

/* Something that each run yields a number for. */
typedef struct {
    const char *name, *title, *unit;
    const char *better; /* "lower", "higher" or NULL */
    GaugeKind kind;
} Gauge;

/* A value whose gauge only the run itself could tell. */
typedef struct {
    Gauge gauge;
    Value value;
    double divisor; /* as in an Outcome */
} Measure;

/* Only a simulation has the last, and it has no values for the others. */
enum { GAUGE_ELAPSED, GAUGE_CPU_TIME, GAUGE_PEAK_MEMORY, GAUGE_INSTRUCTIONS };

/* One run. A profiled one has portions, and any other has outcomes. */
typedef struct {
    unsigned candidate, round;
    uint64_t start_ns; /* into its experiment */
    int exit_status;
    bool profiled;
} Trial;

typedef struct {
    unsigned trial, gauge;
    Value value;
    double divisor; /* of a ratio: what it was divided by in this run; else 0 */
} Outcome;

typedef enum { PORTION_FUNCTION, PORTION_WAIT, PORTION_REGION, PORTION_KIND_COUNT } PortionKind;

/* The time that a run spent in one function, wait site or region. */
typedef struct {
    unsigned trial;
    PortionKind kind;
    const char *name, *module;
    double seconds;
    const char *file, *parameters; /* which tell its function from others of that name; or NULL */
    const char *count; /* a simulated run has an amount of this in place of the time; else NULL */
    double amount;
} Portion;

/* What the samples of one event in a perf.data file add up to in one function. */
typedef struct {
    unsigned trial;
    const char *event, *name, *module;
    bool is_system;
    double samples, count;
} EventPortion;

/* A rule of --fail-if. */
typedef struct {
    const char *rule;
    unsigned gauge;
    bool above;
    double limit_pct;
} Gate;

/* A recording that holds no experiment has these arrays empty. */
typedef struct {
    GArray *terms; /* one row */
    GArray *candidates, *gauges, *trials, *outcomes, *portions, *gates, *event_portions;
    GArray *settings;
} Experiment;

enum { MOST_ROUNDS = 100000, MOST_CANDIDATES = 1000 };

void experiment_init(Experiment *experiment);
void experiment_clear(Experiment *experiment);
/* Gives it its terms, and the three gauges that every experiment has. */
void experiment_begin(Experiment *experiment, ExperimentKind kind, double threshold_pct);
/* Makes a comparison that has just begun one of simulated counts. */
void experiment_simulate(Experiment *experiment);
bool experiment_is_simulated(const Experiment *experiment);
/* The gauge that decides it. Those before it are not reported. */
unsigned experiment_headline(const Experiment *experiment);
/* That of --rank-by, or else the first figure with a better direction, or else the headline. */
unsigned experiment_ranked_gauge(const Experiment *experiment);
/* Whether it is a sweep, or --rank-by asked for the best. */
bool experiment_seeks_best(const Experiment *experiment);
bool experiment_has_gate(const Experiment *experiment, unsigned gauge);
/* NULL if there is no experiment. */
ExperimentTerms *experiment_terms(const Experiment *experiment);
/* Whether what was read from a file is safe to analyse. */
bool experiment_is_consistent(const Experiment *experiment);

/* The gauge's index, or -1. */
int experiment_find_gauge(const Experiment *experiment, const char *name);
/* The index of the gauge of that name, which is added if it is new. */
unsigned experiment_need_gauge(Experiment *experiment, Gauge gauge);
unsigned experiment_add_trial(Experiment *experiment, Trial trial);
/* It moves when another is added. */
Outcome *experiment_add_outcome(Experiment *experiment, unsigned trial, unsigned gauge,
                                Value value);
/* The first value of a gauge settles its unit. One in another unit is unavailable. */
void experiment_add_measure(Experiment *experiment, unsigned trial, Measure measure);
/* One more than the candidate's last round of that sort. */
unsigned experiment_rounds(const Experiment *experiment, unsigned candidate, bool profiled);
/* Whether the two took turns, so that the runs of a round are a pair. */
bool experiment_is_paired(const Experiment *experiment, unsigned first, unsigned second);
