#include "tools/analyse/findings/unnamed.h"

#include "events/model/runtimes.h"
#include "tools/analyse/findings/diagnosis.h"
#include "tools/report/grouping.h"

#include <string.h>

DEFINE_TABLE(unnamed, UnnamedRow, BASIS_SAMPLES, ON_LOSS_MARKED,
             .title = "Code without names or lines",
             .row = "module outside the system that has samples in such code",
             .order = {COLUMN(UnnamedRow, nameless_pct), COLUMN(UnnamedRow, lineless_pct)},
             .on_request = true);

static const double MISSING_PCT = 5, LEAST_SAMPLES = 20;

static void check_unnamed(Report *report);

static const FindingRule nameless = {
    .kind = "unnamed-code",
    .when =
        "Code without names, outside the system, has {}% of CPU time and {} samples. The advice "
        "is for the module that has most of it.",
    .thresholds = {MISSING_PCT, LEAST_SAMPLES},
    .advice = "Build it with -g and do not strip it, or install its debug symbols "
              "(PERFSET_DEBUGINFOD=1 fetches them); then record again.",
    .table = &unnamed_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_unnamed};

static const FindingRule lineless = {.kind = "unnamed-code",
                                     .when = "Failing that, code without source lines has as much.",
                                     .advice = "Compile all of it with -g, and record again.",
                                     .table = &unnamed_table,
                                     .place = PLACE_BY_STAKE,
                                     .is_note = true};

typedef struct {
    const CodeModule *module;
    double nameless_s, lineless_s;
} Missing;

static const char *remedy_for(const CodeModule *module, bool has_names)
{
    if (module->remedy)
        return module->remedy;
    if (module->kind == CODE_JIT)
        return "Have the runtime write /tmp/perf-PID.map or a jitdump, and record again.";
    return has_names ? lineless.advice : nameless.advice;
}

static void fill(Report *report)
{
    const View *view = report->view;
    const Profile *profile = view->profile;
    g_auto(Grouping) modules = grouping_new(sizeof(Missing));
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        const Location *location = view_location(view, stack);
        const Function *function = view_function(view, location);
        const CodeModule *module = AT(CodeModule, profile->modules, function->module);
        if (!(view->stack_s[stack] > 0) || location->file || view->is_system[function->module] ||
            g_str_has_suffix(function->symbol, "@plt") || function_is_runtimes(module, function))
            continue;
        /* Each process has its own generated code. */
        Missing *missing =
            GROUPING_ROW(Missing, &modules, "%s\n%s", module->name, module->lack ?: "");
        bool has_name =
            !g_str_equal(function->symbol, "[unknown]") && !strstr(function->symbol, "+0x");
        missing->module = module;
        *(has_name ? &missing->lineless_s : &missing->nameless_s) += view->stack_s[stack];
    }
    Table *table = report_add(report, &unnamed_table);
    FOR_EACH (Missing, missing, modules.rows)
        ADD_ROW(UnnamedRow, table, .module = missing->module->name,
                .nameless_pct = percent(missing->nameless_s, view->cpu_s),
                .lineless_pct = percent(missing->lineless_s, view->cpu_s),
                .reason = missing->module->lack,
                .remedy = remedy_for(missing->module, missing->nameless_s == 0),
                .path = missing->module->path);
    table_finish(table);
}

static double share_of(const UnnamedRow *row, const FindingRule *rule)
{
    return rule == &nameless ? row->nameless_pct : row->lineless_pct;
}

/* Names save no time, so nothing is at stake. */
static bool check_missing(Report *report, const FindingRule *rule)
{
    const UnnamedRow *most = NULL;
    double all_pct = 0;
    FOR_EACH_ROW (UnnamedRow, row, report_find(report, &unnamed_table)) {
        all_pct += share_of(row, rule);
        most = !most || share_of(row, rule) > share_of(most, rule) ? row : most;
    }
    if (!most || all_pct < MISSING_PCT ||
        all_pct / 100 * (double)report->view->samples < LEAST_SAMPLES)
        return false;
    const char *place =
        g_str_equal(most->module, "[jit]") ? "code that was generated at run time" : most->module;
    const char *part = all_pct - share_of(most, rule) < 0.5
                           ? "all"
                           : report_printf(report, "%.0f%%", share_of(most, rule));
    ADD_FINDING(report, rule, .evidence = {most}, .advice = most->remedy,
                .text =
                    report_printf(report, "%.0f%% of CPU time is in code without %s, %s in %s%s%s.",
                                  all_pct, rule == &nameless ? "names" : "source lines", part,
                                  place, most->reason ? ": " : "", most->reason ?: ""));
    return true;
}

static void check_unnamed(Report *report)
{
    Diagnosis diagnosis;
    if (diagnosis_begin(report, &diagnosis) && !view_is_blind(report->view) &&
        !check_missing(report, &nameless))
        check_missing(report, &lineless);
}

const Analysis unnamed_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                   .fill = fill,
                                   .tables = TABLES(&unnamed_table),
                                   .rules = RULES(&nameless, &lineless)};
