#include "events/catalog/papi_formula.h"

#include <string.h>

static char *chain(const char *sign, unsigned count)
{
    GString *formula = g_string_new("n0");
    for (unsigned i = 1; i < count; i++)
        g_string_append_printf(formula, " %s n%u", sign, i);
    return g_string_free(formula, FALSE);
}

static bool apply_token(GPtrArray *stack, const char *token, unsigned count)
{
    guint64 number;
    if (token[0] == 'N' && g_ascii_string_to_unsigned(token + 1, 10, 0, count - 1, &number, NULL)) {
        g_ptr_array_add(stack, g_strdup_printf("n%u", (unsigned)number));
    } else if (g_ascii_string_to_unsigned(token, 10, 0, G_MAXUINT64, &number, NULL)) {
        g_ptr_array_add(stack, g_strdup(token));
    } else if (strlen(token) == 1 && strchr("+-*/", token[0]) && stack->len >= 2) {
        g_autofree char *right = g_ptr_array_steal_index(stack, stack->len - 1);
        g_autofree char *left = g_ptr_array_steal_index(stack, stack->len - 1);
        g_ptr_array_add(stack, g_strdup_printf("(%s %s %s)", left, token, right));
    } else {
        return false;
    }
    return true;
}

/* "N0|N1|2|*|+|" is (n0 + (n1 * 2)). NULL if malformed. */
static char *from_postfix(const char *postfix, unsigned count)
{
    g_auto(GStrv) tokens = g_strsplit(postfix, "|", -1);
    g_autoptr(GPtrArray) stack = g_ptr_array_new_with_free_func(g_free);
    for (char **token = tokens; *token; token++)
        if (*g_strstrip(*token) && !apply_token(stack, *token, count))
            return NULL;
    return stack->len == 1 ? g_ptr_array_steal_index(stack, 0) : NULL;
}

char *papi_formula(const char *derived, const char *postfix, unsigned count, GError **error)
{
    /* In a postfix formula, # is the clock rate. */
    if (g_str_has_suffix(derived, "_PS") || strchr(postfix, '#')) {
        fail(error, ERROR_UNAVAILABLE,
             "it is a rate at the nominal clock, not a count; divide a count by elapsed instead");
        return NULL;
    }

    char *formula = NULL;
    if (g_str_equal(derived, "NOT_DERIVED") || g_str_equal(derived, "DERIVED_CMPD"))
        formula = g_strdup("n0"); /* PAPI reads only the first event of a compound */
    else if (g_str_equal(derived, "DERIVED_ADD"))
        formula = chain("+", count);
    else if (g_str_equal(derived, "DERIVED_SUB"))
        formula = chain("-", count);
    else if (g_str_equal(derived, "DERIVED_POSTFIX") || g_str_equal(derived, "DERIVED_INFIX"))
        formula = from_postfix(postfix, count); /* PAPI converts infix as it reads its table */
    if (!formula)
        fail(error, ERROR_UNAVAILABLE, "its definition is not understood: %s %s", derived, postfix);
    return formula;
}
