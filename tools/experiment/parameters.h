/* The {name}s of -L and -P, which make several commands of one. */
#pragma once

#include "events/base/error.h"

typedef struct {
    char *name;
    char **values;
} Parameter;

/* An array of Parameter that frees its elements. */
GArray *parameters_new(void);
/* "a,b,c"; a backslash keeps a comma in a value. */
bool parameters_add_list(GArray *parameters, const char *name, const char *list, GError **error);
/* `step` may be NULL. Values have as many decimals as the most exact of the three. */
bool parameters_add_range(GArray *parameters, const char *name, const char *from, const char *to,
                          const char *step, GError **error);
/* How many combinations of values there are; at most MOST_CANDIDATES + 1. */
unsigned parameters_combinations(const GArray *parameters);
const char *parameters_value(const GArray *parameters, const Parameter *parameter,
                             unsigned combination);
/* The text with each {name} replaced. The first parameter varies fastest. */
char *parameters_fill(const GArray *parameters, unsigned combination, const char *text);
