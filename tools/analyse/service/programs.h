/* The programs and cgroups of a recording by -G, -a or -C. */
#pragma once

#include "tools/report/analysis.h"

extern const TableType programs_table, cgroups_table;

typedef Report *Analyser(const Recording *recording, const struct View *view);
/* Where the report is of several programs, puts each one's own findings about time in place of
 * those that would take them all for one. */
void judge_programs(Report *report, Analyser *analyse);
