#include "config.h"

#include "events/base/suggest.h"
#include "events/kernel/rlimits.h"
#include "tools/cli/complete.h"
#include "tools/cli/inputs.h"
#include "tools/cli/memory.h"
#include "tools/cli/outputs.h"
#include "tools/verify/on_simulator.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static const Command *const commands[] = {
    &stat_command,    &record_command, &report_command, &annotate_command,
    &compare_command, &numa_command,   &merge_command,  &mark_command,
    &list_command,    &show_command,   &check_command,  &topo_command,
    &probe_command,   &doctor_command, &verify_command, &import_command};

static void print_overview(FILE *file)
{
    fputs("Usage: perfset COMMAND [OPTION...]\n\n"
          "Measures programs with named sets of performance counters.\n\nCommands:\n",
          file);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(file, "  %-8s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
                commands[i]->summary);
    fputs("\nExamples:\n"
          "  perfset stat -s threadswitch,tlb --by cpu -- make\n"
          "  perfset record -- ./app && perfset report\n"
          "  perfset list\n"
          "  perfset stat --help\n",
          file);
}

static int run(const Command *command, char **argv, GError **error)
{
    char **arguments = command_parse(command, argv, error);
    if (!arguments)
        return 0;
    if (command->runs_command)
        inputs_add_command(arguments);
    for (char **argument = arguments; *argument && !command->runs_command; argument++)
        inputs_add(*argument);
    return command->run(arguments, error);
}

static int dispatch(char **argv, GError **error)
{
    Suggestion suggestion = {.typed = argv[0]};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[0], commands[i]->name))
            return run(commands[i], argv, error);
        suggestion_offer(&suggestion, commands[i]->name);
    }
    return fail(error, ERROR_INPUT, "unknown command '%s'%s (see 'perfset --help')", argv[0],
                suggestion_text(&suggestion));
}

/* Or a recording could get a closed stream's number, and the messages meant for that stream. */
static void reserve_closed_streams(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    memory_exit_when_exhausted(outputs_abandon);
    reserve_closed_streams();
    limits_raise();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_PERFSET;
    }
    if (g_str_equal(argv[1], "--version") || g_str_equal(argv[1], "version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (g_str_equal(argv[1], "--complete")) {
        print_completions(commands, G_N_ELEMENTS(commands), argv + 2);
        return 0;
    }
    if (g_str_equal(argv[1], SIMULATED_KERNELS_OPTION))
        return run_simulated_kernels(argv + 2) ? 0 : EXIT_PERFSET;
    bool help = g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1]);
    if (help && argc == 2) {
        print_overview(stdout);
        return 0;
    }
    invocation = g_strdupv(argv + 1);
    char help_option[] = "--help";
    g_autoptr(GError) error = NULL;
    int status = dispatch(help ? (char *[]){argv[2], help_option, NULL} : argv + 1, &error);
    if (error)
        complain("perfset: ", error->message);
    return error && status == 0 ? EXIT_PERFSET : status;
}
