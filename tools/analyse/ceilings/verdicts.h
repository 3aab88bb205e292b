/* The findings of a roofline. */
#pragma once

#include "tools/analyse/ceilings/bound.h"
#include "tools/report/report.h"

/* What lies behind a row. */
typedef struct {
    Standing standing;
    Work work;
    bool is_innermost; /* no other row has a large part of its time */
} RoofVerdict;

extern const FindingRule roofline_rule;

/* There is a verdict for each row. */
void conclude_roofline(Report *report, const Table *table, const GArray *verdicts);
