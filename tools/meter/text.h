/* A meter's report for people. */
#pragma once

#include "tools/meter/results.h"

char *results_text(const perfset_results *results);
