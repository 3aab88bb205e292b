#include "events/base/quoting.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

char *command_text(char *const *words)
{
    GString *text = g_string_new("");
    for (char *const *word = words; word && *word; word++) {
        bool plain =
            **word && !(*word)[strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,/:@%")];
        g_autofree char *quoted = plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(text, FALSE);
}
