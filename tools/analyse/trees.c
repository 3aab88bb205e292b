/* `callees` runs from each thread's entry down; `callers` from where the time was spent up. */
#include "tools/analyse/analyses.h"

#include "events/model/each.h"
#include "events/model/pairkey.h"

enum { MAX_DEPTH = 200 };
static const double LEAST_PCT = 0.5;

typedef struct {
    unsigned function;
    unsigned first_child, sibling; /* 0: none */
    double total_s, self_s;
} Branch;

typedef struct {
    GArray *branches; /* 0 is the root */
    GHashTable *children;
} Tree;

static unsigned descend(Tree *tree, unsigned parent, unsigned function, double seconds)
{
    unsigned child =
        GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, pair_key(parent, function)));
    if (!child) {
        Branch branch = {.function = function,
                         .sibling = AT(Branch, tree->branches, parent)->first_child};
        child = g_array_append_val(tree->branches, branch)->len - 1;
        AT(Branch, tree->branches, parent)->first_child = child;
        g_hash_table_insert(tree->children, pair_key(parent, function), GUINT_TO_POINTER(child));
    }
    AT(Branch, tree->branches, child)->total_s += seconds;
    return child;
}

static void add_stack(Tree *tree, const View *view, unsigned stack, bool downwards, GArray *path)
{
    g_array_set_size(path, 0);
    for (unsigned frame = stack; frame; frame = view_caller(view, frame))
        g_array_append_val(path, view_location(view, frame)->function);
    unsigned branch = 0, depth = 0;
    for (unsigned i = 0; i < path->len && depth < MAX_DEPTH; i++) {
        unsigned position = downwards ? path->len - 1 - i : i,
                 function = *AT(unsigned, path, position);
        const char *root = view->options.function;
        if (!branch && root &&
            !g_str_equal(AT(Function, view->profile->functions, function)->name, root))
            continue;
        branch = descend(tree, branch, function, view->stack_s[stack]);
        depth++;
        if (position == 0)
            AT(Branch, tree->branches, branch)->self_s += view->stack_s[stack];
    }
}

static int compare_totals(gconstpointer left, gconstpointer right)
{
    const Branch *a = *(Branch *const *)left, *b = *(Branch *const *)right;
    return (a->total_s < b->total_s) - (a->total_s > b->total_s);
}

static void add_children(Table *table, const View *view, const Tree *tree, const Branch *parent,
                         int depth)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (unsigned i = parent->first_child; i; i = AT(Branch, tree->branches, i)->sibling)
        if (percent(AT(Branch, tree->branches, i)->total_s, view->cpu_s) >= LEAST_PCT ||
            (view->options.function && depth < 2))
            g_ptr_array_add(children, AT(Branch, tree->branches, i));
    g_ptr_array_sort(children, compare_totals);
    FOR_EACH_PTR (Branch, branch, children) {
        const Function *function = AT(Function, view->profile->functions, branch->function);
        TABLE_APPEND(table, cell_number(percent(branch->total_s, view->cpu_s)),
                     cell_number(percent(branch->self_s, view->cpu_s)), cell_text(function->name),
                     cell_text(AT(CodeModule, view->profile->modules, function->module)->name),
                     cell_integer(depth));
        add_children(table, view, tree, branch, depth + 1);
    }
}

static void add_tree(Report *report, const char *name, const char *title, bool downwards)
{
    static const Column columns[] = {
        {"total_pct", 0},        {"self_pct", 0},          {"function", COLUMN_TREE | COLUMN_NAME},
        {"module", COLUMN_NAME}, {"depth", COLUMN_DETAIL}, {NULL, 0}};
    const View *view = report->view;
    g_autoptr(GArray) branches = g_array_set_size(ARRAY_OF(Branch), 1);
    g_autoptr(GHashTable) children = pair_table_new(NULL);
    g_autoptr(GArray) path = ARRAY_OF(unsigned);
    Tree tree = {branches, children};
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        if (view->stack_s[stack] > 0)
            add_stack(&tree, view, stack, downwards, path);
    Table *table = report_add_table(report, name, title, columns);
    table->in_summary = false;
    add_children(table, view, &tree, AT(Branch, branches, 0), 0);
    if (view->options.function && branches->len == 1)
        table_note(table, "No sample has a function named '%s'.", view->options.function);
    else
        table_note(table, "Branches under %.1f%% are left out.", LEAST_PCT);
}

void analyse_trees(Report *report)
{
    add_tree(report, "callees", "Callees", true);
    add_tree(report, "callers", "Callers", false);
}
