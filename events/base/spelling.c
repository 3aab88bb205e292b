#include "events/base/spelling.h"

#include <glib.h>
#include <string.h>

static const char LOWER_NAME[] = G_CSET_a_2_z G_CSET_DIGITS "_";

const char *outlined_suffix(const char *name)
{
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry",
                                        "..omp_par"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strstr(name, marks[i]))
            return strstr(name, marks[i]);
    return NULL;
}

/* Both compilers put the user's names in lower case. */
const char *without_fortran_module(const char *name)
{
    const char *rest = NULL;
    if (g_str_has_prefix(name, "__") && g_ascii_islower(name[2])) {
        const char *mark = name + strspn(name, LOWER_NAME) - 1;
        rest = g_str_has_prefix(mark, "_MOD_") ? mark + strlen("_MOD_") : NULL;
    } else if (g_str_has_prefix(name, "_QM")) {
        const char *mark = name + 3 + strspn(name + 3, LOWER_NAME);
        rest = *mark == 'P' || *mark == 'E' ? mark + 1 : NULL;
    }
    return rest && g_ascii_islower(*rest) ? rest : name;
}

bool is_fortran_spelling(const char *symbol, const char *name)
{
    if (g_str_equal(symbol, "MAIN__") || g_str_equal(symbol, "_QQmain"))
        return true;
    const char *rest = g_str_has_prefix(symbol, name) ? symbol + strlen(name) : "";
    return g_str_equal(rest, "_") ||
           (*rest == '.' && rest[1] && !rest[1 + strspn(rest + 1, G_CSET_DIGITS)]);
}

bool is_part_of_function(const char *symbol, const char *name)
{
    const char *suffix = outlined_suffix(symbol);
    if (!suffix)
        return g_str_equal(symbol, name);
    /* Clang before 17 leaves the function's name out. */
    g_autofree char *stem = g_strndup(symbol, suffix - symbol);
    return !*stem || g_str_equal(stem, name) || is_fortran_spelling(stem, name);
}
