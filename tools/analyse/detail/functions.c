/* Annotations of the functions that a reader is likeliest to open, as many as a page can hold. */
#include "tools/analyse/detail/detail.h"

#include "events/base/each.h"

enum { MAX_ROWS = 120000 };

typedef struct {
    unsigned function;
    double interest;
    GArray *hits[HIT_KINDS]; /* NULL without any */
    double totals[HIT_KINDS];
} Subject;

static void add_hit(Subject *subject, HitKind basis, Hit hit)
{
    subject->hits[basis] = subject->hits[basis] ?: ARRAY_OF(Hit);
    g_array_append_val(subject->hits[basis], hit);
    subject->totals[basis] += hit.count;
}

/* An address counts for its function, and for each that this was inlined into. */
static void share_out(const View *view, Subject *subjects, HitKind basis, const double *counts)
{
    g_autofree unsigned *counted_for = g_new0(unsigned, view->profile->functions->len);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++) {
        for (unsigned frame = counts[stack] > 0 ? stack : 0; frame;
             frame = view_caller(view, frame)) {
            const Location *location = view_location(view, frame);
            if (counted_for[location->function] != stack)
                add_hit(&subjects[location->function], basis, (Hit){stack, counts[stack]});
            counted_for[location->function] = stack;
            if (!location->inlined)
                break;
        }
    }
}

/* A stack counts once for each function on it, at that function's innermost frame. */
static void share_upwards(const View *view, Subject *subjects, HitKind basis, const double *counts)
{
    unsigned stacks = view->profile->stacks->len;
    g_autofree unsigned *counted_for = g_new0(unsigned, view->profile->functions->len);
    g_autofree double *through = g_new0(double, stacks);
    for (unsigned stack = 1; stack < stacks; stack++) {
        for (unsigned frame = counts[stack] > 0 ? stack : 0; frame;
             frame = view_caller(view, frame)) {
            unsigned function = view_location(view, frame)->function;
            through[frame] += counted_for[function] != stack ? counts[stack] : 0;
            counted_for[function] = stack;
        }
    }
    for (unsigned frame = 1; frame < stacks; frame++)
        if (through[frame] > 0)
            add_hit(&subjects[view_location(view, frame)->function], basis,
                    (Hit){frame, through[frame]});
}

static void gather(const View *view, Subject *subjects)
{
    for (HitKind basis = 0; basis < HIT_KINDS; basis++) {
        g_autofree double *counts = counts_by_stack(view, basis);
        (basis == HITS_TOTAL || basis == HITS_WAIT ? share_upwards : share_out)(view, subjects,
                                                                                basis, counts);
        double all = 0;
        for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
            all += counts[stack];
        /* Callers and callees of a hot function all have its total, which so says less. */
        double weight = basis == HITS_TOTAL ? 0.1 : 1;
        for (unsigned i = 0; all > 0 && i < view->profile->functions->len; i++)
            subjects[i].interest += weight * subjects[i].totals[basis] / all;
    }
}

static int compare_interest(gconstpointer left, gconstpointer right)
{
    const Subject *a = *(Subject *const *)left, *b = *(Subject *const *)right;
    return (a->interest < b->interest) - (a->interest > b->interest);
}

static GPtrArray *rank(const Report *report, Subject *subjects, unsigned most)
{
    const Profile *profile = report->view->profile;
    GPtrArray *ranked = g_ptr_array_new();
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const Function *function = AT(Function, profile->functions, i);
        subjects[i].function = i;
        CodeKind kind = AT(CodeModule, profile->modules, function->module)->kind;
        if (subjects[i].interest == 0 || kind == CODE_KERNEL || kind == CODE_UNKNOWN ||
            (kind == CODE_SCRIPT && *function->symbol == '['))
            continue;
        FOR_EACH (Finding, finding, report->findings)
            subjects[i].interest += g_strcmp0(finding->function, function->name) == 0;
        g_ptr_array_add(ranked, &subjects[i]);
    }
    g_ptr_array_sort(ranked, compare_interest);
    g_ptr_array_set_size(ranked, (int)MIN(ranked->len, most));
    return ranked;
}

/* Returns how many rows it took. */
static unsigned annotate(Annotator *annotator, const Subject *subject, GArray *annotations)
{
    const View *view = annotator->view;
    const Function *function = AT(Function, view->profile->functions, subject->function);
    unsigned rows = 0;
    for (HitKind basis = 0; basis < HIT_KINDS; basis++) {
        if (!subject->hits[basis] ||
            (basis == HITS_TOTAL && subject->totals[basis] == subject->totals[HITS_SELF]))
            continue;
        Annotation annotation = {function->name,
                                 AT(CodeModule, view->profile->modules, function->module)->name,
                                 basis_names[basis], report_new(view->recording)};
        annotation.tables->view = view;
        annotate_function(annotator, annotation.tables, subject->function, basis,
                          subject->hits[basis]);
        FOR_EACH_PTR (Table, table, annotation.tables->tables)
            rows += table_rows(table);
        g_array_append_val(annotations, annotation);
    }
    return rows;
}

GArray *detail_annotations(const Report *report, Annotator *annotator, unsigned most_functions)
{
    const View *view = report->view;
    unsigned functions = view->profile->functions->len, rows = 0;
    g_autofree Subject *subjects = g_new0(Subject, functions);
    gather(view, subjects);
    g_autoptr(GPtrArray) ranked = rank(report, subjects, most_functions);
    annotator->view = view;
    GArray *annotations = ARRAY_OF(Annotation);
    for (unsigned i = 0; i < ranked->len && rows < MAX_ROWS; i++)
        rows += annotate(annotator, ranked->pdata[i], annotations);
    for (unsigned i = 0; i < functions; i++)
        for (HitKind basis = 0; basis < HIT_KINDS; basis++)
            g_clear_pointer(&subjects[i].hits[basis], g_array_unref);
    return annotations;
}
