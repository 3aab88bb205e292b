/* The numbers that a command prints, as --figure finds them. */
#pragma once

#include "events/base/error.h"
#include "events/model/experiment.h"

/* How much of the end of each stream is searched. */
enum { FIGURE_SEARCH_BYTES = 4 << 20 };

typedef struct {
    Gauge gauge;
    GRegex *pattern;
} Figure;

/* An array of Figure that frees its elements. `arguments` may be NULL; each is NAME=REGEX, with
 * :higher or :lower after the name for the better direction. */
GArray *figures_new(const GPtrArray *arguments, GError **error);
/* Gives the experiment a gauge for each. Fails if a metric has the name of one. */
bool figures_declare(const GArray *figures, Experiment *experiment, GError **error);
/* Puts the last match of each figure into `measures`, in the place of any earlier one. */
void figures_find(const GArray *figures, const char *output, size_t length, GArray *measures);
/* Likewise, in a regular file. */
void figures_find_in_file(const GArray *figures, int fd, GArray *measures);
/* Adds those that were not found, as unavailable. */
void figures_complete(const GArray *figures, GArray *measures);
