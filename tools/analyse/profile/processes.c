#include "tools/analyse/profile/processes.h"

#include "events/base/each.h"
#include "tools/analyse/profile/command_names.h"
#include "tools/analyse/view/view.h"

DEFINE_TABLE(processes, ProcessRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Processes",
             .row = "process",
             .help = "Children follow their parent, those first that hold the run up longest.",
             .top = 8);

/* A peak that was last read longer than this part of its life before its end says too little. */
static const double UNSEEN_PCT = 25;

typedef struct Member {
    const ProcessInfo *process;
    struct Member *parent;
    GPtrArray *children;
    const char *name;
    uint64_t start_ns, end_ns;
    unsigned threads, depth;
    bool is_shown;
    double cpu_s, tree_cpu_s, critical_s, tree_critical_s;
} Member;

static void add_thread(Member *member, const View *view, unsigned index)
{
    const Thread *thread = AT(Thread, view->recording->threads, index);
    const ThreadTimes *times = &view->threads[index];
    member->start_ns =
        member->threads++ ? MIN(member->start_ns, thread->start_ns) : thread->start_ns;
    member->end_ns =
        MAX(member->end_ns,
            thread->ended ? thread->end_ns : AT(Run, view->recording->runs, 0)->elapsed_ns);
    if (!member->name || thread->tid == thread->pid)
        member->name = thread->name;
    member->is_shown |= times->life_s > 0 || (view->loss == LOSS_GRAVE && times->shown);
    member->critical_s += view->path ? times->critical_s : 0;
    member->cpu_s += thread_running_s(times);
}

/* One that ran before perfset attached has only the id of its parent, whose row may come later. */
static void find_parents(Member *members, unsigned count, const unsigned *of_thread)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    for (Member *member = members + count; member-- > members;)
        g_hash_table_insert(firsts, GINT_TO_POINTER(member->process->pid), member);
    for (Member *member = members; member < members + count; member++) {
        const ProcessInfo *process = member->process;
        Member *parent = process->parent_thread >= 0 ? &members[of_thread[process->parent_thread]]
                         : process->ppid
                             ? g_hash_table_lookup(firsts, GINT_TO_POINTER(process->ppid))
                             : NULL;
        member->parent = parent && parent->is_shown && parent != member ? parent : NULL;
    }
}

/* Parents before their children. Members on a circle, which only a damaged file has, are left out.
 */
static GPtrArray *from_the_top(Member *members, unsigned count, Member *top)
{
    for (Member *member = members; member < members + count; member++)
        if (member->is_shown)
            g_ptr_array_add((member->parent ?: top)->children, member);
    GPtrArray *order = g_ptr_array_copy(top->children, NULL, NULL);
    for (unsigned i = 0; i < order->len; i++)
        g_ptr_array_extend(order, ((Member *)order->pdata[i])->children, NULL, NULL);
    return order;
}

static int compare_weights(gconstpointer left, gconstpointer right)
{
    const Member *a = *(Member *const *)left, *b = *(Member *const *)right;
    double more = a->tree_critical_s != b->tree_critical_s ? a->tree_critical_s - b->tree_critical_s
                                                           : a->tree_cpu_s - b->tree_cpu_s;
    return more ? (more > 0) - (more < 0) : (a < b) - (a > b);
}

static void add_row(Report *report, Table *table, const Member *member)
{
    const ViewOptions *options = &report->view->options;
    const ProcessInfo *process = member->process;
    uint64_t start_ns = MAX(member->start_ns, options->from_ns);
    uint64_t end_ns = MAX(MIN(member->end_ns, options->to_ns), start_ns);
    double unseen_ns = (double)member->end_ns - (double)process->peak_seen_ns;
    bool has_peak = process->peak_bytes &&
                    unseen_ns <= (double)(member->end_ns - member->start_ns) * UNSEEN_PCT / 100;
    g_autofree char *label = command_label(process->command, member->name);
    g_autofree char *source = command_source(process->command);
    ADD_ROW(ProcessRow, table, .name = label, .pid = process->pid,
            .ppid = process->ppid > 0 ? process->ppid : -1, .start_s = start_ns / 1e9,
            .life_s = (end_ns - start_ns) / 1e9, .cpu_s = member->cpu_s,
            .tree_cpu_s = member->tree_cpu_s,
            .peak_memory = has_peak ? (double)process->peak_bytes : NAN,
            .peak_quality = quality_name(!has_peak       ? QUALITY_UNAVAILABLE
                                         : unseen_ns > 0 ? QUALITY_ESTIMATED
                                                         : QUALITY_EXACT),
            .critical_s = report->view->path ? member->critical_s : NAN, .threads = member->threads,
            .command = process->command ?: report_printf(report, "[%s]", member->name),
            .source = source, .depth = member->depth);
}

static void add_rows(Report *report, Table *table, Member *top)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (Member *member = top; member;
         member = pending->len ? g_ptr_array_steal_index(pending, pending->len - 1) : NULL) {
        if (member != top)
            add_row(report, table, member);
        g_ptr_array_sort(member->children, compare_weights);
        FOR_EACH_PTR (Member, child, member->children) {
            child->depth = member == top ? 0 : member->depth + 1;
            g_ptr_array_add(pending, child);
        }
    }
}

static void fill(Report *report)
{
    const View *view = report->view;
    const Recording *recording = view->recording;
    g_autofree unsigned *of_thread = NULL;
    g_autoptr(GArray) processes =
        processes_of_threads(recording->threads, recording->processes, &of_thread);
    unsigned count = processes->len;
    g_autofree Member *members = g_new0(Member, count + 1);
    for (unsigned i = 0; i <= count; i++)
        members[i] = (Member){.process = i < count ? AT(ProcessInfo, processes, i) : NULL,
                              .children = g_ptr_array_new()};
    for (unsigned i = 0; i < recording->threads->len; i++)
        add_thread(&members[of_thread[i]], view, i);
    find_parents(members, count, of_thread);
    g_autoptr(GPtrArray) order = from_the_top(members, count, &members[count]);
    for (unsigned i = order->len; i-- > 0;) {
        Member *member = order->pdata[i];
        member->tree_cpu_s += member->cpu_s;
        member->tree_critical_s += member->critical_s;
        if (member->parent) {
            member->parent->tree_cpu_s += member->tree_cpu_s;
            member->parent->tree_critical_s += member->tree_critical_s;
        }
    }

    Table *table = report_add(report, &processes_table);
    add_rows(report, table, &members[count]);
    table->in_summary = table_rows(table) > 1;
    table_note(table, "Peak memory is read while a process runs, and may miss its last moments.");
    for (unsigned i = 0; i <= count; i++)
        g_ptr_array_unref(members[i].children);
}

const Analysis processes_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&processes_table)};
