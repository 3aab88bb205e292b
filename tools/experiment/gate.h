/* The metrics that options name: in the rules of --fail-if, and in --rank-by. */
#pragma once

#include "events/base/error.h"
#include "events/model/experiment.h"

/* The metric of a rule, newly allocated. */
char *gate_metric(const char *rule);
/* "elapsed > 5%", or "ipc < -2%". The experiment must have its gauges, but for those of regions. */
bool experiment_add_gate(Experiment *experiment, const char *rule, GError **error);
/* For NULL, by the first figure that has a better direction, if there is one. */
bool experiment_rank_by(Experiment *experiment, const char *metric, GError **error);
/* Once each candidate has run: fails if none gave a figure, or a region that an option names. */
bool experiment_check_named(const Experiment *experiment, GError **error);
