#include "tools/experiment/portions.h"

#include "tools/analyse/analyses.h"

#include <string.h>

/* The name without what changes from one build to the next: clones' suffixes, hashes, addresses. */
static const char *stable_name(const char *function, const char *module)
{
    static GRegex *volatile_part;
    volatile_part =
        volatile_part
            ?: g_regex_new("( \\[clone [^]]*\\]|\\.(constprop|isra|part|cold|lto_priv|llvm|"
                           "__uniq|localalias)(\\.\\w+)?(?=\\.|$)|::h[0-9a-f]{16}$)",
                           G_REGEX_RAW, 0, NULL);
    if (module && g_str_has_prefix(function, module) &&
        g_str_has_prefix(function + strlen(module), "+0x")) {
        g_autofree char *name = g_strdup_printf(
            "[unnamed code in %.*s]",
            strstr(module, ".so") ? (int)(strstr(module, ".so") - module) : G_MAXINT,
            strstr(module, ".so") ? module : "the program");
        return g_intern_string(name);
    }
    g_autofree char *name = g_regex_replace_literal(volatile_part, function, -1, 0, "", 0, NULL);
    return g_intern_string(name);
}

static void add_portion(Experiment *experiment, unsigned trial, PortionKind kind, const char *name,
                        const char *module, double seconds)
{
    Portion portion = {trial, kind, g_intern_string(name), g_intern_string(module), seconds};
    if (seconds > 0)
        g_array_append_val(experiment->portions, portion);
}

static void adopt_samples(Experiment *experiment, unsigned trial, Report *report)
{
    analyse_procedures(report);
    const Table *table = report_table(report, "procedures");
    for (unsigned row = 0; row < table_rows(table); row++) {
        const char *module = table_text(table, row, "module");
        add_portion(experiment, trial, PORTION_FUNCTION,
                    stable_name(table_text(table, row, "function"), module), module,
                    table_number(table, row, "self_s"));
    }
    analyse_waits(report);
    table = report_table(report, "wait_sites");
    /* Not by line or resource: an edit moves the one, and the other often has a passing name. */
    for (unsigned row = 0; row < table_rows(table); row++) {
        const char *module = table_text(table, row, "module");
        const char *function = table_text(table, row, "function");
        g_autofree char *site =
            g_strconcat(table_text(table, row, "service"), function ? " in " : "",
                        function ? stable_name(function, module) : "", NULL);
        add_portion(experiment, trial, PORTION_WAIT, site, module,
                    table_number(table, row, "wait_s"));
    }
}

void experiment_adopt_profile(Experiment *experiment, unsigned trial, const Recording *recording)
{
    g_autoptr(View) view =
        recording->profile
            ? view_new(recording, &(ViewOptions){.block_bytes = DEFAULT_BLOCK_BYTES}, NULL)
            : NULL;
    g_autoptr(Report) report = report_new(recording);
    report->view = view;
    if (view && view->loss != LOSS_GRAVE)
        adopt_samples(experiment, trial, report);
    analyse_regions(report);
    const Table *table = report_table(report, "regions");
    for (unsigned row = 0; table && row < table_rows(table); row++)
        if (g_str_equal(table_text(table, row, "scope"), "total") &&
            g_str_equal(table_text(table, row, "kind"), "region"))
            add_portion(experiment, trial, PORTION_REGION, table_text(table, row, "path"), NULL,
                        table_number(table, row, "self_s"));
}
