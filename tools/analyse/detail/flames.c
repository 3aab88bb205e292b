/* CPU time and wait time by call path, each branch followed by its children. */
#include "events/model/openmp.h"
#include "tools/analyse/detail/detail.h"
#include "tools/analyse/view/calltree.h"

#define FlameRow_COLUMNS(X)                                                             \
    X(name, TEXT, 0, "The function, the resource waited for, or a gap in the samples.") \
    X(module, TEXT, 0, "Its module, or the kind of resource.")                          \
    X(kind, TEXT, 0, "`user`, `system`, `kernel`, `resource` or `gap`.")                \
    X(depth, COUNT, 0, "Its level in the tree, from 0.")                                \
    X(total_s, SECONDS, 0, "The time on this path.")                                    \
    X(self_s, SECONDS, 0, "The part of it that ends here.")
DECLARE_ROW(FlameRow);
DEFINE_TABLE(flame_cpu, FlameRow, BASIS_SAMPLES, ON_LOSS_THINNER, .title = "CPU time",
             .row = "path of calls");
DEFINE_TABLE(flame_wait, FlameRow, BASIS_SWITCHES, ON_LOSS_THINNER, .title = "Wait time",
             .row = "path of calls");

enum { MAX_BRANCHES = 25000, MAX_DEPTH = 300 };

typedef struct {
    const View *view;
    CallTree tree;
    unsigned *branch_of; /* by stack */
    double least_s;
    Table *table;
    bool is_pruned;
} Flame;

/* A branch's function past the profile's own is a resource, and past those a gap. */
static unsigned first_resource(const View *view)
{
    return view->profile->functions->len;
}

static unsigned first_gap(const View *view)
{
    return first_resource(view) + view->profile->resources->len;
}

static void grow(Flame *flame, const double *stack_s)
{
    const View *view = flame->view;
    unsigned stacks = view->profile->stacks->len;
    g_autofree double *total_s = g_memdup2(stack_s, stacks * sizeof *stack_s);
    for (unsigned stack = stacks; stack-- > 1;)
        total_s[view_caller(view, stack)] += total_s[stack];
    for (unsigned stack = 1; stack < stacks; stack++)
        if (total_s[stack] > 0)
            flame->branch_of[stack] =
                calltree_descend(&flame->tree, flame->branch_of[view_caller(view, stack)],
                                 view_location(view, stack)->function, total_s[stack]);
}

static void add_leaf(Flame *flame, unsigned parent, unsigned function, double seconds)
{
    unsigned leaf = calltree_descend(&flame->tree, parent, function, seconds);
    AT(Branch, flame->tree.branches, leaf)->self_s += seconds;
}

static void grow_cpu(Flame *flame)
{
    const View *view = flame->view;
    grow(flame, view->stack_s);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        AT(Branch, flame->tree.branches, flame->branch_of[stack])->self_s += view->stack_s[stack];
    for (unsigned i = 0; i < view->gaps->len; i++)
        add_leaf(flame, 0, first_gap(view) + i, AT(Gap, view->gaps, i)->seconds);
}

static double spinning_s(const View *view, unsigned stack)
{
    return openmp_is_waiting(view->profile, stack) ? view->stack_s[stack] : 0;
}

static void grow_waits(Flame *flame)
{
    const View *view = flame->view;
    const GArray *waits = view->profile->waits;
    g_autofree double *stack_s = g_new0(double, view->profile->stacks->len);
    for (unsigned i = 0; i < waits->len; i++)
        stack_s[AT(Wait, waits, i)->stack] += view->waits[i].wait_s;
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        stack_s[stack] += spinning_s(view, stack);
    grow(flame, stack_s);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        AT(Branch, flame->tree.branches, flame->branch_of[stack])->self_s +=
            spinning_s(view, stack);
    for (unsigned i = 0; i < waits->len; i++)
        if (view->waits[i].wait_s > 0)
            add_leaf(flame, flame->branch_of[AT(Wait, waits, i)->stack],
                     first_resource(view) + AT(Wait, waits, i)->resource, view->waits[i].wait_s);
}

static int compare_falling(gconstpointer left, gconstpointer right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* The total that a branch must exceed to be among the largest. */
static double least_total(const GArray *branches)
{
    if (branches->len <= MAX_BRANCHES)
        return 0;
    g_autoptr(GArray) totals = ARRAY_OF(double);
    FOR_EACH (Branch, branch, branches)
        g_array_append_val(totals, branch->total_s);
    g_array_sort(totals, compare_falling);
    return *AT(double, totals, MAX_BRANCHES);
}

static FlameRow named(const View *view, unsigned index)
{
    const Profile *profile = view->profile;
    if (index >= first_gap(view)) {
        const Gap *gap = AT(Gap, view->gaps, index - first_gap(view));
        return NEW_ROW(FlameRow, .name = gap->name, .module = gap->module, .kind = "gap");
    }
    if (index >= first_resource(view)) {
        const Resource *resource = AT(Resource, profile->resources, index - first_resource(view));
        return NEW_ROW(FlameRow, .name = resource->name,
                       .module = resource_kind_names[resource->kind], .kind = "resource");
    }
    const Function *function = AT(Function, profile->functions, index);
    const CodeModule *module = AT(CodeModule, profile->modules, function->module);
    return NEW_ROW(FlameRow, .name = function->name, .module = module->name,
                   .kind = module->kind == CODE_KERNEL         ? "kernel"
                           : view->is_system[function->module] ? "system"
                                                               : "user");
}

static void add_children(Flame *flame, const Branch *parent, int depth)
{
    g_autoptr(GPtrArray) children = calltree_children(&flame->tree, parent);
    FOR_EACH_PTR (Branch, branch, children) {
        if (branch->total_s <= flame->least_s || depth == MAX_DEPTH) {
            flame->is_pruned = true;
            return;
        }
        FlameRow row = named(flame->view, branch->function);
        row.depth = depth;
        row.total_s = branch->total_s;
        row.self_s = branch->self_s;
        PUT_ROW(FlameRow, flame->table, &row);
        add_children(flame, branch, depth + 1);
    }
}

static void add_flame(Report *tables, const TableType *type, void (*fill)(Flame *))
{

    const View *view = tables->view;
    Flame flame = {.view = view,
                   .tree = calltree_new(),
                   .branch_of = g_new0(unsigned, view->profile->stacks->len),
                   .table = report_add(tables, type)};
    fill(&flame);
    flame.least_s = least_total(flame.tree.branches);
    add_children(&flame, AT(Branch, flame.tree.branches, 0), 0);
    if (flame.is_pruned)
        table_note(flame.table, "Only the %u largest frames are drawn, to a depth of %d.",
                   table_rows(flame.table), MAX_DEPTH);
    calltree_clear(&flame.tree);
    g_free(flame.branch_of);
}

void detail_flames(Report *tables)
{
    add_flame(tables, &flame_cpu_table, grow_cpu);
    if (tables->view->count)
        report_find(tables, &flame_cpu_table)->title =
            report_printf(tables, "Simulated %s", tables->view->count->name);
    else
        add_flame(tables, &flame_wait_table, grow_waits);
}
