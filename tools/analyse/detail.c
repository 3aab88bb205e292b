#include "tools/analyse/detail.h"

#include "events/model/each.h"
#include "tools/analyse/metrics.h"
#include "tools/analyse/quantity_text.h"

static void add_run(Report *tables)
{
    const Recording *recording = tables->recording;
    const ViewOptions *options = tables->view ? &tables->view->options : &(ViewOptions){0};
    Table *table = report_add_table(tables, "run", "Run",
                                    (const Column[]){{"title", 0},
                                                     {"invocation", 0},
                                                     {"line_bytes", 0},
                                                     {"from_s", 0},
                                                     {"to_s", 0},
                                                     {NULL, 0}});
    g_autofree char *command = command_text(recording->command);
    g_autofree char *invocation = command_text(recording->invocation);
    TABLE_APPEND(table,
                 cell_text(recording->target_kind == TARGET_COMMAND ? command : recording->target),
                 cell_text(invocation), cell_integer(machine_line_bytes(recording->machine)),
                 cell_number(options->from_ns / 1e9), cell_number(options->to_ns / 1e9));
}

static void add_explanations(Report *tables)
{
    static const Column columns[] = {{"set", 0},    {"metric", 0}, {"description", 0},
                                     {"better", 0}, {"advice", 0}, {NULL, 0}};
    Table *table = report_add_table(tables, "explanations", "Explanations", columns);
    FOR_EACH (PlannedMetric, metric, tables->recording->plan->metrics)
        TABLE_APPEND(table, cell_text(metric->set), cell_text(metric->name),
                     cell_text(metric->description), cell_text(metric->better),
                     cell_text(metric->advice));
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
    g_ptr_array_remove(tables->tables, report_table(tables, "counts"));
    g_ptr_array_remove(tables->tables, report_table(tables, "plan"));
}

Detail detail_new(const Report *report, bool of_profile)
{
    Report *tables = report_new(report->recording);
    const View *view = tables->view = of_profile ? report->view : NULL;
    if (report->recording) {
        add_run(tables);
        add_explanations(tables);
        if (report->recording->levels & CPU_LEVELS && report_table(report, "metrics"))
            add_metrics_by_place(tables);
    }
    if (view)
        detail_flames(tables);
    if (view && view->spans->len) {
        detail_lanes(tables);
        detail_file_lanes(tables);
    }
    return (Detail){tables, view ? detail_annotations(report) : ARRAY_OF(Annotation)};
}

void detail_clear(Detail *detail)
{
    FOR_EACH (Annotation, annotation, detail->annotations)
        report_free(annotation->tables);
    g_array_unref(detail->annotations);
    report_free(detail->tables);
}
