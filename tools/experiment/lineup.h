/* What an experiment is to run. */
#pragma once

#include "events/model/error.h"
#include "events/topology/placement.h"

typedef enum { HOOK_SETUP, HOOK_PREPARE, HOOK_CONCLUDE, HOOK_CLEANUP, HOOK_COUNT } Hook;

extern const char *const hook_names[];

/* A candidate that is run here. */
typedef struct {
    char **command;
    char **hooks[HOOK_COUNT]; /* each may be NULL */
    Placement *placement;     /* or NULL */
    unsigned threads;         /* for OMP_NUM_THREADS; 0: left alone */
    unsigned candidate;
} Entrant;

/* An array of Entrant that frees its elements. */
GArray *lineup_new(void);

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
/* The text with each {name} replaced. The first parameter varies fastest. */
char *parameters_fill(const GArray *parameters, unsigned combination, const char *text);

/*
 * The words of a command line. `shell` is a shell to hand it to, "none", or NULL, which is "none"
 * except that a line that plainly needs a shell is refused.
 */
char **command_words(const char *line, const char *shell, GError **error);
