#include "tools/analyse/findings/hot_code.h"

#include "tools/analyse/profile/procedures.h"
#include "tools/report/grouping.h"

#include <string.h>

static const double OWN_CODE_PCT = 60, OWN_CODE_RUN_PCT = 50, UNNAMED_PCT = 30;

static void check_own_code(Report *report);
static void check_unnamed(Report *report);

static const FindingRule own_code = {
    .kind = "own-code",
    .when = "One function of yours, with the library code compiled into it, has {}% of CPU time "
            "and {}% of the run.",
    .thresholds = {OWN_CODE_PCT, OWN_CODE_RUN_PCT},
    .advice =
        "Look for a better algorithm there; 'perfset annotate' shows its hot lines and loops.",
    .table = &lines_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_own_code};

static const FindingRule unnamed_code = {
    .kind = "unnamed-code",
    .when = "Code without names, outside the system, has {}% of CPU time, and most of that is in "
            "files.",
    .thresholds = {UNNAMED_PCT},
    .advice = "Build it with -g and do not strip it, or install its debug symbols "
              "(PERFSET_DEBUGINFOD=1 fetches them); then record again.",
    .table = &procedures_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_unnamed};

static const FindingRule unnamed_jit_code = {
    .kind = "unnamed-code",
    .when = "Likewise, where most of it was generated at run time.",
    .advice =
        "Have the runtime write /tmp/perf-PID.map, and record again: node --perf-basic-prof, "
        "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or DOTNET_PerfMapEnabled=1.",
    .table = &procedures_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

HotCode hottest_own_code(const Diagnosis *diagnosis)
{
    HotCode hottest = {0};
    if (view_is_blind(diagnosis->view))
        return hottest;
    g_auto(Grouping) functions = grouping_new(sizeof(HotCode));
    FOR_EACH_ROW (LineRow, line, report_find(diagnosis->report, &lines_table)) {
        if (line->system || *line->function == '[')
            continue;
        HotCode *code = GROUPING_ROW(HotCode, &functions, "%s\n%s", line->function, line->module);
        *code = (HotCode){code->line ?: line, code->function_pct + line->cpu_pct};
        if (code->function_pct > hottest.function_pct)
            hottest = *code;
    }
    return hottest;
}

/* Not a fault: only where to look, and only if there is one clear place. */
static void check_own_code(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    HotCode hot = hottest_own_code(&diagnosis);
    double stake = diagnosis.active_s * hot.function_pct / 100;
    if (!hot.line || hot.function_pct < OWN_CODE_PCT ||
        stake < report->view->run_s * OWN_CODE_RUN_PCT / 100)
        return;
    Citation line = cite_part(CITE(hot.line), hot.line->cpu_pct, hot.function_pct);
    const char *part =
        line.file && line.is_partial
            ? report_printf(report, ", and %.0f%% on its hottest line", hot.line->cpu_pct)
            : "";
    line.function = hot.line->function;
    line.is_partial = false;
    Summands *lines = NEW_SUMMANDS(report, LineRow, cpu_pct);
    FOR_EACH_ROW (LineRow, row, report_find(report, &lines_table))
        if (!row->system && g_str_equal(row->function, hot.line->function) &&
            g_str_equal(row->module, hot.line->module))
            g_ptr_array_add(lines->rows, row);
    bool has_pmu = g_str_equal(report->view->profile->sampling.event, "cycles");
    DIAGNOSE(&diagnosis, &own_code, stake, line, .summands = lines,
             .text = report_printf(
                 report, "%.0f%% of CPU time is spent in one function of the program's own code%s",
                 hot.function_pct, part),
             .advice = has_pmu ? "Look for a better algorithm there; 'perfset stat -s topdown' "
                                 "says what holds the CPU up."
                               : NULL);
}

static bool is_generated(const View *view, const char *module_name)
{
    FOR_EACH (CodeModule, module, view->profile->modules)
        if (g_str_equal(module->name, module_name))
            return module->kind == CODE_JIT;
    return false;
}

/* Names save no time, so nothing is at stake. */
static void check_unnamed(Report *report)
{
    typedef struct {
        const ProcedureRow *hottest;
        double pct;
    } Unnamed;
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis) || view_is_blind(report->view))
        return;
    g_auto(Grouping) modules = grouping_new(sizeof(Unnamed));
    Unnamed most = {0};
    double all_pct = 0;
    Summands *rows = NEW_SUMMANDS(report, ProcedureRow, self_pct);
    FOR_EACH_ROW (ProcedureRow, row, report_find(report, &procedures_table)) {
        if (row->system || !(row->self_pct > 0) ||
            !(g_str_equal(row->function, "[unknown]") || strstr(row->function, "+0x")))
            continue;
        Unnamed *module = GROUPING_ROW(Unnamed, &modules, "%s", row->module);
        *module = (Unnamed){module->hottest ?: row, module->pct + row->self_pct};
        most = module->pct > most.pct ? *module : most;
        all_pct += row->self_pct;
        g_ptr_array_add(rows->rows, row);
    }
    if (!most.hottest || all_pct < UNNAMED_PCT ||
        !is_significant(&diagnosis, diagnosis.active_s * all_pct / 100))
        return;
    bool generated = is_generated(report->view, most.hottest->module);
    ADD_FINDING(report, generated ? &unnamed_jit_code : &unnamed_code, .evidence = {most.hottest},
                .summands = rows,
                .text = report_printf(
                    report, "%.0f%% of CPU time is in code without names, %.0f%% in %s.", all_pct,
                    most.pct,
                    generated ? "code that was generated at run time" : most.hottest->module));
}

const Analysis code_rules_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                      .rules = RULES(&own_code, &unnamed_code, &unnamed_jit_code)};
