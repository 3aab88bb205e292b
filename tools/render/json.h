/* The parts of the JSON format that the HTML page holds too. Each returns a new reference. */
#pragma once

#include "tools/analyse/report.h"

#include <jansson.h>

/* null for NULL; bytes that are not UTF-8 are replaced. */
json_t *text_json(const char *bytes);
json_t *task_json(const Recording *recording);
json_t *finding_json(const Finding *finding);
