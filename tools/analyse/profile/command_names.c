#include "tools/analyse/profile/command_names.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_source(const char *word)
{
    static const char *const endings[] = {
        "c",   "cc",  "cpp", "cxx", "c++", "cppm", "cu", "m",    "mm",    "f",     "for",
        "f90", "f95", "f03", "f08", "s",   "rs",   "go", "java", "kt",    "scala", "swift",
        "zig", "d",   "hs",  "ml",  "adb", "py",   "sh", "pl",   "rb",    "js",    "ts",
        "php", "lua", "r",   "jl",  "tex", "sql",  "y",  "l",    "proto", NULL};
    const char *dot = strrchr(word, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    /* The compiler's driver passes its own temporary files on. */
    return *word != '-' && !strpbrk(word, "=\n") && g_strv_contains(endings, ending) &&
           !g_pattern_match_simple("*/cc??????.s", word);
}

/* Its value may look like a source file, and is not the one that is compiled. */
static bool takes_other_file(const char *option)
{
    static const char *const options[] = {"-o",
                                          "-MF",
                                          "-MT",
                                          "-MQ",
                                          "-MD",
                                          "-MMD",
                                          "-include",
                                          "-imacros",
                                          "-dumpbase",
                                          "-dumpbase-ext",
                                          "-main-file-name",
                                          "-dependency-file",
                                          "-I",
                                          "-isystem",
                                          NULL};
    return g_strv_contains(options, option);
}

char *command_source(const char *command)
{
    g_auto(GStrv) words = NULL;
    if (!command || !g_shell_parse_argv(command, NULL, &words, NULL))
        return NULL;
    const char *source = NULL;
    for (char **word = words + 1; *word; word++) {
        /* A shell's -c is followed by a line, which may end in anything. */
        bool is_line = g_str_equal(word[-1], "-c") && strchr(*word, ' ');
        /* The driver's -MD has no value, and cc1's has. */
        bool is_value = takes_other_file(word[-1]) &&
                        (!g_str_has_suffix(word[-1], "MD") || g_str_has_suffix(*word, ".d"));
        if (!is_line && !is_value && is_source(*word))
            source = source ?: *word;
    }
    return g_strdup(source);
}

char *command_label(const char *command, const char *name)
{
    const char *space = command ? strchr(command, ' ') : NULL;
    if (space && space > command && space[-1] == ':') /* as "postgres: walwriter" */
        return g_strdup(command);
    g_autofree char *source = command_source(command);
    g_autofree char *base = source ? g_path_get_basename(source) : NULL;
    /* A script that is run by its own name has that name already, cut short. */
    if (!base || g_str_has_prefix(base, name))
        return g_strdup(base ?: name);
    return g_strconcat(name, " ", base, NULL);
}
