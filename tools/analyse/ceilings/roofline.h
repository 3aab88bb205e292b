/* The run, its regions and its hot functions, held against the machine's ceilings. */
#pragma once

#include "tools/analyse/ceilings/row.h"
#include "tools/report/analysis.h"

/* Adds the ceilings that the recording has; and the roofline with its findings, if it has work. */
void analyse_roofline(Report *report);
