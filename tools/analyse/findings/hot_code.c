#include "tools/analyse/findings/hot_code.h"

#include "tools/analyse/view/path.h"
#include "tools/report/grouping.h"

static const double OWN_CODE_PCT = 60, OWN_CODE_RUN_PCT = 50, UNLIKE_PCT = 10;

static void check_own_code(Report *report);

static const FindingRule own_code = {
    .kind = "own-code",
    .when =
        "One function of yours, with the library code compiled into it, has {}% of the CPU time "
        "on the [critical path](waits.md#the-critical-path), and {}% of the run.",
    .thresholds = {OWN_CODE_PCT, OWN_CODE_RUN_PCT},
    .advice =
        "Look for a better algorithm there; 'perfset annotate' shows its hot lines and loops.",
    .table = &lines_table,
    .place = PLACE_BY_STAKE,
    .is_note = true,
    .check = check_own_code};

/* The user's functions, each as a HotCode. */
static Grouping own_functions(const Diagnosis *diagnosis)
{
    Grouping functions = grouping_new(sizeof(HotCode));
    if (view_is_blind(diagnosis->view))
        return functions;
    FOR_EACH_ROW (LineRow, line, report_find(diagnosis->report, &lines_table)) {
        if (line->system || *line->function == '[')
            continue;
        HotCode *code = GROUPING_ROW(HotCode, &functions, "%s\n%s", line->function, line->module);
        *code = (HotCode){code->line ?: line, code->function_pct + line->cpu_pct};
    }
    return functions;
}

HotCode hottest_own_code(const Diagnosis *diagnosis)
{
    HotCode hottest = {0};
    g_auto(Grouping) functions = own_functions(diagnosis);
    FOR_EACH (HotCode, code, functions.rows)
        hottest = code->function_pct > hottest.function_pct ? *code : hottest;
    return hottest;
}

static bool is_in_function(const View *view, unsigned stack, const void *row)
{
    const LineRow *line = row;
    const Location *location = view_own_line(view, stack);
    return g_str_equal(view_function(view, location)->name, line->function) &&
           g_str_equal(view_module_name(view, location), line->module);
}

/* The function that has at least `*run_s` of the critical path, and sets that to what it has. */
static HotCode most_critical_code(const Diagnosis *diagnosis, double *run_s)
{
    const View *view = diagnosis->view;
    HotCode most = {0};
    g_auto(Grouping) functions = own_functions(diagnosis);
    FOR_EACH (HotCode, code, functions.rows) {
        double cpu_s = view->cpu_s * code->function_pct / 100;
        double seconds =
            cpu_s < *run_s / 2 ? 0 : cpu_s * view_stake_rate(view, is_in_function, code->line);
        most = seconds >= *run_s ? *code : most;
        *run_s = MAX(*run_s, seconds);
    }
    return most;
}

/* Not a fault: only where to look, and only if there is one clear place. */
static void check_own_code(Report *report)
{
    Diagnosis diagnosis;
    if (!diagnosis_begin(report, &diagnosis))
        return;
    const View *view = report->view;
    double busy_s =
        view->path && view->path->ranks_stakes ? view->path->busy_s : diagnosis.active_s;
    double run_s = MAX(view->run_s * OWN_CODE_RUN_PCT, busy_s * OWN_CODE_PCT) / 100;
    HotCode hot = most_critical_code(&diagnosis, &run_s);
    if (!hot.line)
        return;
    double stake =
        view_cpu_stake(view, is_in_function, hot.line, view->cpu_s * hot.function_pct / 100);
    double path_pct = percent(run_s, busy_s);
    const char *share =
        path_pct > hot.function_pct + UNLIKE_PCT
            ? report_printf(report, "%.0f%% of CPU time, but %.0f%% of that on the critical path,",
                            hot.function_pct, path_pct)
            : report_printf(report, "%.0f%% of CPU time", hot.function_pct);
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
                 report, "%s is spent in one function of the program's own code%s", share, part),
             .advice = has_pmu ? "Look for a better algorithm there; 'perfset stat -s topdown' "
                                 "says what holds the CPU up."
                               : NULL);
}

const Analysis code_rules_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                      .rules = RULES(&own_code)};
