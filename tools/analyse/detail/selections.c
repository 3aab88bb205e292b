/* What a reader can select, each process and each thread, and reports on the busiest of those. */
#include "tools/analyse/detail/detail.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "tools/analyse/analyses.h"
#include "tools/analyse/profile/command_names.h"

#define SelectionRow_COLUMNS(X)                                             \
    X(threads, TEXT, 0, "The indices of its threads, as a list of ranges.") \
    X(pid, ID, 0, "The process.")                                           \
    X(tid, ID, 0, "The thread; null for a whole process.")                  \
    X(name, TEXT, 0, "A short name.")                                       \
    X(command, TEXT, 0, "The process's command line.")                      \
    X(ppid, ID, 0, "Its parent.")                                           \
    X(cpu_s, SECONDS, 0, "The CPU time of what is selected.")
DECLARE_ROW(SelectionRow);
DEFINE_TABLE(selections, SelectionRow, BASIS_SWITCHES, ON_LOSS_THINNER, .title = "Selections",
             .row = "process, and thread of a process that has several",
             .order = {COLUMN(SelectionRow, cpu_s)});

/* Each report goes through the whole profile again, so large ones get fewer. */
enum { MAX_REPORTS = 100, LEAST_REPORTS = 4, MAX_RECORDS = 6000000, MAX_ROWS = 150000 };

static double cpu_of(const View *view, const GArray *threads)
{
    double seconds = 0;
    FOR_EACH (int, thread, threads)
        seconds += thread_running_s(&view->threads[*thread]);
    return seconds;
}

static void add_selection(Table *table, const View *view, const ProcessInfo *process,
                          const GArray *threads, bool is_process)
{
    const Thread *first = AT(Thread, view->recording->threads, *AT(int, threads, 0));
    g_autofree char *list = idlist_format(threads);
    g_autofree char *label = command_label(process->command, first->name);
    ADD_ROW(SelectionRow, table, .threads = list, .pid = process->pid,
            .tid = is_process ? -1 : first->tid, .name = is_process ? label : first->name,
            .command = process->command, .ppid = process->ppid > 0 ? process->ppid : -1,
            .cpu_s = cpu_of(view, threads));
}

static void list_selections(Table *table, const View *view)
{
    const Recording *recording = view->recording;
    g_autofree unsigned *of_thread = NULL;
    g_autoptr(GArray) processes =
        processes_of_threads(recording->threads, recording->processes, &of_thread);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (members->len < processes->len)
        g_ptr_array_add(members, idlist_new());
    for (int thread = 0; thread < (int)MIN(recording->threads->len, IDLIST_MAX_ID); thread++)
        if (view->threads[thread].shown &&
            (view->threads[thread].life_s > 0 || view->spans->len == 0))
            g_array_append_val(members->pdata[of_thread[thread]], thread);
    g_autoptr(GArray) one = idlist_new();
    for (unsigned i = 0; i < processes->len; i++) {
        const GArray *threads = members->pdata[i];
        if (threads->len)
            add_selection(table, view, AT(ProcessInfo, processes, i), threads, true);
        for (unsigned k = 0; threads->len > 1 && k < threads->len; k++)
            add_selection(table, view, AT(ProcessInfo, processes, i),
                          g_array_append_vals(g_array_set_size(one, 0), AT(int, threads, k), 1),
                          false);
    }
    table_finish(table);
}

static unsigned rows_in(const Report *report)
{
    unsigned rows = 0;
    FOR_EACH_PTR (Table, table, report->tables)
        rows += table_rows(table);
    return rows;
}

static void clear_selection(gpointer data)
{
    Selection *selection = data;
    detail_clear(&selection->detail);
    report_free(selection->report);
    g_free((bool *)selection->view->options.only);
    view_free(selection->view);
}

/* NULL if these threads are all that the view has. */
static View *narrowed(const View *view, const char *list)
{
    g_autoptr(GArray) threads = idlist_parse(list, NULL);
    g_autofree bool *only = g_new0(bool, view->recording->threads->len);
    FOR_EACH (int, thread, threads)
        only[*thread] = true;
    bool leaves_any = false;
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        leaves_any |= view->threads[i].shown && !only[i];
    ViewOptions options = view->options;
    options.only = only;
    options.wider = view;
    View *part = leaves_any ? view_new(view->recording, &options, NULL) : NULL;
    if (part)
        only = NULL;
    return part;
}

GArray *detail_selections(Report *tables, Annotator *annotator)
{
    const View *view = tables->view;
    const Profile *profile = view->profile;
    GArray *selections = ARRAY_OF(Selection);
    g_array_set_clear_func(selections, clear_selection);
    if (view_is_merged(view))
        return selections;
    Table *table = report_add(tables, &selections_table);
    list_selections(table, view);
    size_t records = 1 + (size_t)profile->spans->len + profile->samples->len +
                     profile->stacks->len + view->recording->threads->len;
    unsigned most = CLAMP(MAX_RECORDS / records, LEAST_REPORTS, MAX_REPORTS), rows = 0;
    FOR_EACH_ROW (SelectionRow, row, table) {
        if (selections->len == most || rows > MAX_ROWS)
            break;
        Selection selection = {.threads = row->threads, .view = narrowed(view, row->threads)};
        if (!selection.view)
            continue;
        selection.report = analyse_recording(view->recording, selection.view);
        selection.detail = detail_of_selection(selection.report, annotator);
        rows += rows_in(selection.report) + rows_in(selection.detail.tables);
        FOR_EACH (Annotation, annotation, selection.detail.annotations)
            rows += rows_in(annotation->tables);
        g_array_append_val(selections, selection);
    }
    return selections;
}
