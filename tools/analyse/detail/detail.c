#include "tools/analyse/detail/detail.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/report/quantity_text.h"

#define HeadingRow_COLUMNS(X)                                         \
    X(title, TEXT, 0, "The command, or else what was measured.")      \
    X(invocation, TEXT, 0, "perfset's own options.")                  \
    X(is_experiment, TRUTH, 0, "Whether it is a comparison.")         \
    X(line_bytes, BYTES, COLUMN_IN_FULL, "The size of a cache line.") \
    X(narrowing, TEXT, 0, "The options that narrowed the report.")    \
    X(from_s, SECONDS, 0, "Where the time axis starts.")              \
    X(to_s, SECONDS, 0, "Where it ends.")
DECLARE_ROW(HeadingRow);
DEFINE_TABLE(run, HeadingRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED, .title = "Run", .row = "page");

#define ExplanationRow_COLUMNS(X)              \
    X(set, TEXT, 0, "The metric's set.")       \
    X(metric, TEXT, 0, "Its name.")            \
    X(title, TEXT, 0, "Its label.")            \
    X(unit, TEXT, 0, "Its unit.")              \
    X(better, TEXT, 0, "Which way is better.") \
    X(description, TEXT, 0, "What it means.")
DECLARE_ROW(ExplanationRow);
DEFINE_TABLE(explanations, ExplanationRow, BASIS_MACHINE, ON_LOSS_UNAFFECTED,
             .title = "Explanations", .row = "metric");

enum { MAX_FUNCTIONS = 500, MAX_FUNCTIONS_OF_SELECTION = 10 };

/* What the report was narrowed to, as the options that did it; else NULL. */
static const char *narrowing_of(Report *tables, const View *view)
{
    const ViewOptions *options = &view->options;
    g_autoptr(GString) text = g_string_new("");
    if (options->thread)
        g_string_append_printf(text, " --thread %s", options->thread);
    if (options->process)
        g_string_append_printf(text, " --process %s", options->process);
    if (options->region)
        g_string_append_printf(text, " --region %s", options->region);
    if (options->from_ns)
        g_string_append_printf(text, " --from %.15g", options->from_ns / 1e9);
    if (options->to_ns && options->to_ns < AT(Run, view->recording->runs, 0)->elapsed_ns)
        g_string_append_printf(text, " --to %.15g", options->to_ns / 1e9);
    return text->len ? report_printf(tables, "%s", text->str + 1) : NULL;
}

static void add_run(Report *tables, const View *view)
{

    const Recording *recording = tables->recording;
    bool is_experiment = experiment_terms(&recording->experiment) != NULL;
    bool is_command = recording->target_kind == TARGET_COMMAND && !is_experiment;
    g_autofree char *command = command_text(recording->command);
    g_autofree char *invocation = command_text(recording->invocation);
    ADD_ROW(HeadingRow, report_add(tables, &run_table),
            .title = is_command ? command : recording->target, .invocation = invocation,
            .is_experiment = is_experiment, .line_bytes = machine_line_bytes(recording->machine),
            .narrowing = view ? narrowing_of(tables, view) : NULL,
            .from_s = view ? view->options.from_ns / 1e9 : NAN,
            .to_s = view ? view->options.to_ns / 1e9 : NAN);
}

static void add_explanations(Report *tables)
{

    Table *table = report_add(tables, &explanations_table);
    FOR_EACH (PlannedMetric, metric, tables->recording->plan->metrics)
        ADD_ROW(ExplanationRow, table, .set = metric->set, .metric = metric->name,
                .title = metric->title, .unit = metric->unit, .better = metric->better,
                .description = metric->description);
    FOR_EACH (Gauge, gauge, tables->recording->experiment.gauges)
        ADD_ROW(ExplanationRow, table, .set = "metric", .metric = gauge->name,
                .title = gauge->title, .unit = gauge->unit, .better = gauge->better);
}

/* One level of --by has every CPU read, and those readings add up to all the other levels. */
static void add_metrics_by_place(Report *tables)
{
    const Recording *recording = tables->recording;
    Recording by_place = *recording;
    by_place.levels = 1 << LEVEL_TOTAL | CPU_LEVELS;
    tables->recording = &by_place;
    analyse_metrics(tables);
    tables->recording = recording;
    g_ptr_array_remove(tables->tables, report_find(tables, &counts_table));
    g_ptr_array_remove(tables->tables, report_find(tables, &plan_table));
}

ReportDetail detail_new(const Report *report, bool of_profile)
{
    Report *tables = report_new(report->recording);
    const View *view = tables->view = of_profile ? report->view : NULL;
    if (report->recording) {
        add_run(tables, report->view);
        add_explanations(tables);
        if (report->recording->levels & CPU_LEVELS && report_find(report, &metrics_table))
            add_metrics_by_place(tables);
    }
    if (!view)
        return (ReportDetail){tables, ARRAY_OF(Annotation), NULL};
    detail_flames(tables);
    if (view->spans->len) {
        detail_lanes(tables);
        detail_links(tables);
        detail_file_lanes(tables);
        detail_region_lanes(tables);
    }
    g_auto(Annotator) annotator = annotator_new(view);
    annotator.is_brief = true;
    GArray *annotations = detail_annotations(report, &annotator, MAX_FUNCTIONS);
    return (ReportDetail){tables, annotations, detail_selections(tables, &annotator)};
}

ReportDetail detail_of_selection(const Report *report, Annotator *annotator)
{
    Report *tables = report_new(report->recording);
    tables->view = report->view;
    detail_flames(tables);
    if (report->view->spans->len)
        detail_file_lanes(tables);
    return (ReportDetail){tables, detail_annotations(report, annotator, MAX_FUNCTIONS_OF_SELECTION),
                          NULL};
}

void detail_clear(ReportDetail *detail)
{
    FOR_EACH (Annotation, annotation, detail->annotations)
        report_free(annotation->tables);
    g_array_unref(detail->annotations);
    g_clear_pointer(&detail->selections, g_array_unref);
    report_free(detail->tables);
}
