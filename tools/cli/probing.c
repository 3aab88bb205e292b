#include "tools/cli/probing.h"

#include "tools/cli/terminal/progress.h"

static void show_bar(const char *stage, double done)
{
    static const char bar[] = "##############################";
    int width = sizeof bar - 1;
    g_autofree char *text = g_strdup_printf("probing %s [%-*.*s] %3.0f%%", stage, width,
                                            (int)(done * width), bar, 100 * done);
    progress_show(text);
}

GArray *probe_with_progress(Machine *machine, ProbeOptions options, GError **error)
{
    options.on_progress = progress_open() ? show_bar : NULL;
    GArray *ceilings = probe_run(machine, &options, error);
    progress_close();
    return ceilings;
}
