#include "tools/analyse/findings/runtimes.h"

#include "events/model/runtimes.h"
#include "events/model/scripts.h"
#include "tools/analyse/findings/diagnosis.h"
#include "tools/report/grouping.h"

DEFINE_TABLE(runtimes, RuntimeRow, BASIS_SAMPLES, ON_LOSS_MARKED, .title = "Language runtimes",
             .row = "language runtime that ran", .order = {COLUMN(RuntimeRow, cpu_pct)});

static const double COLLECTOR_PCT = 20, COMPILER_PCT = 30, LEAST_S = 0.2;

static void check_overhead(Report *report);

static const FindingRule collecting = {
    .kind = "runtime-overhead",
    .when = "The garbage collector of the JVM, Node, Go or Python has {}% of CPU time, and {} s.",
    .thresholds = {COLLECTOR_PCT, LEAST_S},
    .advice = "Allocate less, or give the heap more room.",
    .table = &runtimes_table,
    .place = PLACE_BY_STAKE,
    .check = check_overhead};

static const FindingRule compiling = {
    .kind = "runtime-overhead",
    .when = "The compilers of the JVM or Node have {}% of CPU time, and {} s.",
    .thresholds = {COMPILER_PCT, LEAST_S},
    .advice = "The program is still warming up. To see its steady state, record a longer run and "
              "report with --from.",
    .table = &runtimes_table,
    .place = PLACE_BY_STAKE,
    .is_note = true};

static const struct {
    const char *id, *name, *collector_advice, *compiler_advice;
    bool compiles;
} kinds[] = {
    {"jvm", "the JVM",
     "Allocate less, or give the heap more room: raise -Xmx, and set -Xms to the same. -Xlog:gc "
     "shows each collection.",
     "The program is still warming up. If it is always this short, try -XX:TieredStopAtLevel=1; to "
     "see its steady state, record a longer run and report with --from.",
     true},
    {"node", "Node",
     "Allocate less, or give the heap more room, as with node --max-semi-space-size=64. --trace-gc "
     "shows each collection.",
     NULL, true},
    {"go", "Go",
     "Allocate less, or give the heap more room: raise GOGC above its 100, with GOMEMLIMIT as a "
     "bound. GODEBUG=gctrace=1 shows each collection.",
     NULL, false},
    {"python", "Python",
     "Keep fewer small containers alive, or collect less often: call gc.freeze() once the lasting "
     "data is built, or raise gc.set_threshold().",
     NULL, false}};

static int kind_of(const char *runtime)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].id, runtime))
            return (int)i;
    return -1;
}

static bool is_pythons_collector(const CodeModule *module)
{
    return module->kind == CODE_SCRIPT && module_is_interpreter(module);
}

/* That of a free-threaded Python cannot be seen, so no samples are no proof of 0. */
static bool sees_collector(const View *view, const char *runtime)
{
    FOR_EACH (CodeModule, module, view->profile->modules)
        if (is_pythons_collector(module))
            return true;
    return !g_str_equal(runtime, "python");
}

typedef struct {
    const char *runtime; /* the innermost */
    Chore chore;
} Work;

static Work *work_by_stack(const View *view)
{
    const Profile *profile = view->profile;
    Work *works = g_new0(Work, profile->stacks->len);
    for (unsigned stack = 1; stack < profile->stacks->len; stack++) {
        const Function *function = view_function(view, view_location(view, stack));
        const CodeModule *module = AT(CodeModule, profile->modules, function->module);
        const Work *caller = &works[view_caller(view, stack)];
        works[stack] =
            (Work){module->runtime ?: caller->runtime,
                   caller->chore
                       ?: is_pythons_collector(module) ? CHORE_COLLECTING
                                                       : chore_of_function(module, function)};
    }
    return works;
}

typedef struct {
    const char *runtime, *named_by;
    double cpu_s, chore_s[CHORE_COUNT];
} Total;

static void add_up(Grouping *totals, const View *view)
{
    g_autofree Work *works = work_by_stack(view);
    Total *total = NULL;
    FOR_EACH (Sample, sample, view->profile->samples) {
        const Work *work = &works[sample->stack];
        if (sample->stream != STREAM_CPU || !work->runtime ||
            !view_shows(view, sample->thread, sample->time_ns))
            continue;
        if (!total || total->runtime != work->runtime)
            total = GROUPING_ROW(Total, totals, "%s", work->runtime);
        Chore chore = work->chore;
        if (!chore && g_str_equal(work->runtime, "jvm"))
            chore = chore_of_thread(AT(Thread, view->recording->threads, sample->thread)->name);
        total->runtime = work->runtime;
        total->cpu_s += view_sample_s(view, sample);
        total->chore_s[chore] += view_sample_s(view, sample);
    }
}

static void fill(Report *report)
{
    const View *view = report->view;
    g_auto(Grouping) totals = grouping_new(sizeof(Total));
    FOR_EACH (CodeModule, module, view->profile->modules)
        if (module->runtime) {
            Total *total = GROUPING_ROW(Total, &totals, "%s", module->runtime);
            total->named_by = total->named_by ?: module->named_by;
        }
    if (!totals.rows->len)
        return;
    add_up(&totals, view);
    Table *table = report_add(report, &runtimes_table);
    FOR_EACH (Total, total, totals.rows) {
        int kind = total->runtime ? kind_of(total->runtime) : -1;
        const double *chore_s = total->chore_s;
        if (total->runtime)
            ADD_ROW(RuntimeRow, table, .runtime = total->runtime,
                    .cpu_pct = percent(total->cpu_s, view->cpu_s),
                    .collector_pct = kind < 0 || !sees_collector(view, total->runtime)
                                         ? NAN
                                         : percent(chore_s[CHORE_COLLECTING], view->cpu_s),
                    .compiler_pct = kind < 0 || !kinds[kind].compiles
                                        ? NAN
                                        : percent(chore_s[CHORE_COMPILING], view->cpu_s),
                    .named_by = total->named_by);
    }
    table_finish(table);
}

/* These threads mostly run beside the program's, so how much of the run they cost is not known. */
static void check_overhead(Report *report)
{
    const Table *table = report_find(report, &runtimes_table);
    const View *view = report->view;
    Diagnosis diagnosis;
    if (!table || !diagnosis_begin(report, &diagnosis) || view_is_blind(view))
        return;
    double least_pct = 100 * LEAST_S / view->cpu_s;
    FOR_EACH_ROW (RuntimeRow, row, table) {
        int kind = kind_of(row->runtime);
        if (kind >= 0 && row->collector_pct >= MAX(COLLECTOR_PCT, least_pct))
            ADD_FINDING(report, &collecting, .evidence = {row},
                        .text = report_printf(report,
                                              "%.0f%% of CPU time goes to %s's garbage collector.",
                                              row->collector_pct, kinds[kind].name),
                        .advice = kinds[kind].collector_advice);
        if (kind >= 0 && row->compiler_pct >= MAX(COMPILER_PCT, least_pct))
            ADD_FINDING(report, &compiling, .evidence = {row},
                        .text = report_printf(report, "%.0f%% of CPU time goes to %s's compilers.",
                                              row->compiler_pct, kinds[kind].name),
                        .advice = kinds[kind].compiler_advice);
    }
}

const Analysis runtimes_analysis = {.needs = NEEDS_PROFILE | NEEDS_NO_MOMENT,
                                    .fill = fill,
                                    .tables = TABLES(&runtimes_table),
                                    .rules = RULES(&collecting, &compiling)};
