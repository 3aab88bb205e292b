#include "tools/cli/terminal/message.h"

#include "events/base/secrets.h"
#include "tools/render/printable.h"

#include <glib.h>
#include <stdio.h>

void complain(const char *prefix, const char *message)
{
    g_autofree char *masked = secrets_masked(message);
    g_auto(GStrv) lines = g_strsplit(masked, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *shown = printable(*line);
        fprintf(stderr, "%s%s\n", g_str_has_prefix(shown, " ") ? "" : prefix, shown);
    }
    fflush(stderr); /* a report has it buffered, and may be days away */
}
