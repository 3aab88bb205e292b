/* What recording cost, and what it left out so as to cost less. */
#pragma once

#include "tools/report/analysis.h"

/* Says that in a few words, under the summary. */
void note_overhead(Report *report, Table *summary);
