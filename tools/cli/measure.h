/* What the commands that measure share: from their options to a plan and a target. */
#pragma once

#include "sets/compiler/compiler.h"
#include "tools/cli/outputs.h"
#include "tools/cli/placing.h"
#include "tools/cli/rooflining.h"
#include "tools/cli/simulating.h"
#include "tools/run/session.h"

/* -s, -e and --strict. */
extern const Option set_options[];
extern const Option measure_options[];
/* -r and --exact, which only counting has. */
extern const Option counting_options[];

/* NULL-terminated. */
extern const Collector *const stat_collectors[], *const record_collectors[];

typedef struct {
    uint64_t quiet_interval_ms; /* set beforehand, for intervals without -I; none is printed */
    FILE *usual; /* set by the caller: where the report goes without -o; NULL is stderr */
    Target target;
    Compiler *compiler;
    Recording *recording;
    Outputs *outputs;
    bool named_events; /* with -s or -e */
    RooflineSource roofline;
    RunOptions run; /* without collectors */
} Measurement;

/* `recording` is as for outputs_open. */
bool measurement_prepare(Measurement *measurement, char **command, const char *recording,
                         GError **error);
/* As session_run_all; a roofline may need one more run. */
bool measurement_run(Measurement *measurement, GError **error);
void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

bool measurement_is_strict(void);
/* The exit status for a session that failed. */
int measurement_start_failure(const Measurement *measurement);
/* Writes the report, and returns the exit status. */
int measurement_conclude(const Measurement *measurement, const Report *report, GError **error);
