#include "tools/cli/command.h"

#include "events/base/each.h"
#include "events/base/suggest.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG = 256 };

char **invocation;

GPtrArray *command_options(const Command *command)
{
    GPtrArray *options = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(command->options) && command->options[i]; i++)
        for (const Option *option = command->options[i]; option->name; option++)
            g_ptr_array_add(options, (gpointer)option);
    return options;
}

GPtrArray *command_analyses(const Command *command)
{
    GPtrArray *analyses = g_ptr_array_new();
    FOR_EACH_LISTED (Analysis, analysis, command->analyses)
        g_ptr_array_add(analyses, (gpointer)analysis);
    if (command->own)
        g_ptr_array_add(analyses, (gpointer)command->own);
    return analyses;
}

GPtrArray *command_table_types(const Command *command)
{
    g_autoptr(GPtrArray) analyses = command_analyses(command);
    GPtrArray *types = g_ptr_array_new();
    FOR_EACH_PTR (const Analysis, analysis, analyses) {
        FOR_EACH_LISTED (TableType, type, analysis->tables) {
            bool is_mere_layout = type->for_people && !type->on_request;
            if (!is_mere_layout && (analysis == command->own || !command->has_table ||
                                    command->has_table(analysis, type)))
                g_ptr_array_add(types, (gpointer)type);
        }
    }
    return types;
}

const char **command_tables(const Command *command)
{
    g_autoptr(GPtrArray) types = command_table_types(command);
    const char **names = g_new0(const char *, types->len + 1);
    for (unsigned i = 0; i < types->len; i++)
        names[i] = ((const TableType *)types->pdata[i])->name;
    return names;
}

G_GNUC_NORETURN static void print_help(const Command *command, const GPtrArray *options)
{
    printf("Usage: perfset %s %s\n\n%s\n\nOptions:\n", command->name, command->usage,
           command->summary);
    int width = 0;
    FOR_EACH_PTR (Option, option, options)
        width = MAX(width, (int)(strlen(option->name) + 1 + strlen(option->argument ?: "")));
    FOR_EACH_PTR (Option, option, options) {
        g_autofree char *name = g_strjoin(" ", option->name, option->argument, NULL);
        if (option->letter)
            printf("  -%c, --%-*s  %s\n", option->letter, width, name, option->help);
        else
            printf("      --%-*s  %s\n", width, name, option->help);
    }
    printf("  -h, --%-*s  %s\n\nExamples:\n%s", width, "help", "print this help",
           command->examples);
    exit(0);
}

/* A second list adds to the first. Any other second value would leave one of them unused. */
static bool store_value(const Option *option, GError **error)
{
    const char *first = *option->value;
    if (!first || g_str_equal(first, optarg)) {
        *option->value = optarg;
        return true;
    }
    if (!g_str_has_suffix(option->argument, ",..."))
        return fail(error, ERROR_INPUT, "--%s takes one value, and was given both '%s' and '%s'",
                    option->name, first, optarg);
    g_autofree char *both = g_strjoin(",", first, optarg, NULL);
    *option->value = g_intern_string(both);
    return true;
}

static bool store(const Option *option, GError **error)
{
    if (option->value)
        return store_value(option, error);
    if (option->flag)
        *option->flag = true;
    else
        g_ptr_array_add(*option->values ?: (*option->values = g_ptr_array_new()), optarg);
    return true;
}

/* The words after an option's first, as in "-L VAR LIST". */
static bool store_further(const Option *option, char **argv, GError **error)
{
    if (!option->values || !option->argument)
        return true;
    for (const char *gap = option->argument; (gap = strchr(gap, ' ')); gap++) {
        if (!argv[optind])
            return fail(error, ERROR_INPUT, "--%s takes %s", option->name, option->argument);
        g_ptr_array_add(*option->values, argv[optind++]);
    }
    return true;
}

static void refuse(const Command *command, const GPtrArray *options, const char *word, int code,
                   GError **error)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    if (code == '?' && optopt > 0 && optopt < FIRST_LONG && !g_str_has_prefix(word, "--")) {
        g_free(typed);
        typed = g_strdup_printf("-%c", optopt);
    }
    Suggestion suggestion = {.typed = typed};
    unsigned completions = 0;
    FOR_EACH_PTR (Option, option, options) {
        g_autofree char *name = g_strconcat("--", option->name, NULL);
        suggestion_offer(&suggestion, name);
        completions += g_str_has_prefix(name, typed);
    }
    const char *fault = code == ':'        ? "a value is missing after"
                        : completions == 0 ? "unknown option"
                        : optopt           ? "no value goes with"
                                           : "more than one option starts with";
    fail(error, ERROR_INPUT, "%s '%s'%s (see 'perfset %s --help')", fault, typed,
         code == ':' || completions ? "" : suggestion_text(&suggestion), command->name);
}

char **command_parse(const Command *command, char **argv, GError **error)
{
    g_autoptr(GPtrArray) options = command_options(command);
    g_autoptr(GString) letters = g_string_new(command->runs_command ? "+:h" : ":h");
    g_autofree struct option *longs = g_new0(struct option, options->len + 2);
    longs[options->len] = (struct option){"help", no_argument, NULL, 'h'};
    for (unsigned i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        longs[i] = (struct option){option->name, option->argument != NULL, NULL,
                                   option->letter ?: FIRST_LONG + (int)i};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, option->argument ? ":" : "");
    }
    int argc = (int)g_strv_length(argv);
    for (int code; (code = getopt_long(argc, argv, letters->str, longs, NULL)) != -1;) {
        if (code == 'h')
            print_help(command, options);
        if (code == '?' || code == ':') {
            refuse(command, options, argv[optind - 1], code, error);
            return NULL;
        }
        for (unsigned i = 0; i < options->len; i++)
            if (longs[i].val == code &&
                !(store(options->pdata[i], error) && store_further(options->pdata[i], argv, error)))
                return NULL;
    }
    return argv + optind;
}

bool option_integer(const char *option, const char *text, uint64_t least, uint64_t most,
                    uint64_t *result, GError **error)
{
    return !text || g_ascii_string_to_unsigned(text, 10, least, most, result, NULL) ||
           fail(error, ERROR_INPUT,
                "%s takes a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                ", not '%s'",
                option, least, most, text);
}

bool option_seconds(const char *option, const char *text, uint64_t *ns, GError **error)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"h", 3600}};
    if (!text)
        return true;
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (unit != text && g_str_equal(unit, units[i].unit) && number >= 0 && number < 1e6) {
            *ns = (uint64_t)(number * units[i].seconds * 1e9 + 0.5);
            return true;
        }
    }
    return fail(error, ERROR_INPUT, "%s takes seconds, such as 2.5 or 200ms, not '%s'", option,
                text);
}

bool option_size(const char *option, const char *text, uint64_t *bytes, GError **error)
{
    static const char units[] = "KMG";
    if (!text)
        return true;
    char *end;
    double number = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    const char *rest = end + (unit != NULL);
    if (!(number > 0 && number < 1e15) ||
        (*rest && g_ascii_strcasecmp(rest, "B") && g_ascii_strcasecmp(rest, "iB")))
        return fail(error, ERROR_INPUT, "%s takes a size such as 500K, 200M or 1G, not '%s'",
                    option, text);
    double scaled = number * (unit ? 1 << 10 * (unit - units + 1) : 1);
    *bytes = (uint64_t)CLAMP(scaled, 1, 1e18);
    return true;
}

bool expect_arguments(char **arguments, unsigned least, unsigned most, const char *what,
                      GError **error)
{
    unsigned count = g_strv_length(arguments);
    if (count < least)
        return fail(error, ERROR_INPUT, "name %s", what);
    return count <= most || fail(error, ERROR_INPUT, "unexpected argument '%s'", arguments[most]);
}
