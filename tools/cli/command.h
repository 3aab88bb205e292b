/* A subcommand and its options. Only this folder prints errors or exits. */
#pragma once

#include "events/base/error.h"
#include "tools/cli/terminal/message.h"
#include "tools/report/analysis.h"

#include <stdint.h>

enum { EXIT_CHECK_FAILED = 1, EXIT_PERFSET = 125 };

/* Completion goes by the names in `argument` and `usage`: see complete.c. */

/* Exactly one of the last three is set. A table of options ends with a NULL name. */
typedef struct {
    const char *name;
    char letter;
    const char *argument; /* with `values`, each word of it is one to be typed */
    const char *help;
    bool *flag;
    const char **value; /* a second one is refused, unless `argument` is a list: "PID,..." */
    GPtrArray **values; /* may be repeated; NULL until it is given */
} Option;

typedef struct {
    const char *name, *usage, *summary, *examples;
    const Option *options[8];
    /* --view may name the tables of `own`, and those of `analyses` that `has_table` lets through.
     * Each may be NULL. */
    const Analysis *own;
    const Analysis *const *analyses;
    bool (*has_table)(const Analysis *analysis, const TableType *type);
    bool runs_command; /* its options end at the first other word */
    /* Returns the exit status; with an error set, 0 stands for EXIT_PERFSET. */
    int (*run)(char **arguments, GError **error);
} Command;

extern const Command stat_command, record_command, report_command, annotate_command, merge_command,
    compare_command, numa_command, mark_command, list_command, show_command, check_command,
    topo_command, doctor_command, verify_command, probe_command, import_command;

/* What follows "perfset" on the command line. */
extern char **invocation;

/* Those of all its tables of options. */
GPtrArray *command_options(const Command *command);
/* `analyses`, and then `own`. */
GPtrArray *command_analyses(const Command *command);
/* The tables that --view may name; and their names, as a NULL-terminated array to g_free. */
GPtrArray *command_table_types(const Command *command);
const char **command_tables(const Command *command);
/* Stores the options, and returns the other words. Prints the help and exits if asked to. */
char **command_parse(const Command *command, char **argv, GError **error);

/* A NULL text leaves the result alone. */
bool option_integer(const char *option, const char *text, uint64_t least, uint64_t most,
                    uint64_t *result, GError **error);
/* "1.5", or with a unit "200ms", "2m". */
bool option_seconds(const char *option, const char *text, uint64_t *ns, GError **error);
/* "500K", "200M", "1G". */
bool option_size(const char *option, const char *text, uint64_t *bytes, GError **error);
bool expect_arguments(char **arguments, unsigned least, unsigned most, const char *what,
                      GError **error);
