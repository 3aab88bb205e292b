#pragma once

#include "tools/analyse/report.h"
#include "tools/cli/survey.h"

/* Adds `events` and `encodings`, with only the names that contain `filter`. */
bool list_events(Report *report, Survey *survey, const char *filter, GError **error);
