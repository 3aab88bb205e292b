/* Pages by node, and each thread's time by node. */
#include "tools/analyse/numa/locality.h"

#include "events/base/each.h"
#include "events/base/idlist.h"

#include <inttypes.h>
#include <math.h>

unsigned locality_run(const Recording *recording)
{
    return recording->runs->len - 1;
}

uint64_t locality_node_size(const Recording *recording, int node)
{
    FOR_EACH (MemoryNode, known, recording->locality.nodes)
        if (known->node == node)
            return known->bytes;
    return 0;
}

static const Thread *thread_of(const Recording *recording, const Stay *stay)
{
    return AT(Thread, recording->threads, stay->thread);
}

Stay locality_time_on(const Recording *recording, int node)
{
    Stay sum = {.node = node};
    FOR_EACH (Stay, stay, recording->locality.stays) {
        if (thread_of(recording, stay)->run != locality_run(recording) ||
            (node >= 0 && stay->node != node))
            continue;
        sum.running_ns += stay->running_ns;
        sum.queued_ns += stay->queued_ns;
        sum.arrivals += stay->arrivals;
        sum.has_gaps |= stay->has_gaps;
    }
    return sum;
}

double *user_sample_rates(const Recording *recording)
{
    double *rates = g_new0(double, recording->threads->len);
    if (!recording->profile)
        return rates;
    g_autofree double *running_s = g_new0(double, recording->threads->len);
    FOR_EACH (Stay, stay, recording->locality.stays)
        running_s[stay->thread] += (double)stay->running_ns / 1e9;
    FOR_EACH (Sample, sample, recording->profile->samples)
        if (sample->stream == STREAM_CPU && !sample->in_kernel && running_s[sample->thread] > 0)
            rates[sample->thread] += 1 / running_s[sample->thread];
    return rates;
}

bool accesses_can_tell(const Recording *recording, double user_samples)
{

    const Profile *profile = recording->profile;
    return profile && profile->sampling.sharing_samples && user_samples >= ENOUGH_SAMPLES;
}

AreaIndex *area_index_new(const Recording *recording)
{
    AreaIndex *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (Pages, pages, recording->locality.pages) {
        GPtrArray *areas = g_hash_table_lookup(index, GINT_TO_POINTER(pages->pid));
        if (!areas)
            g_hash_table_insert(index, GINT_TO_POINTER(pages->pid), areas = g_ptr_array_new());
        /* They are stored by address. */
        if (pages->start &&
            (!areas->len || pages->start > ((Pages *)areas->pdata[areas->len - 1])->start))
            g_ptr_array_add(areas, pages);
    }
    return index;
}

static int compare_address(const void *address, const void *element)
{
    const Pages *area = *(Pages *const *)element;
    return (*(const uint64_t *)address >= area->end) - (*(const uint64_t *)address < area->start);
}

const Pages *area_index_find(AreaIndex *index, int pid, uint64_t address)
{
    const GPtrArray *areas = g_hash_table_lookup(index, GINT_TO_POINTER(pid));
    Pages **found = areas && areas->len ? bsearch(&address, areas->pdata, areas->len,
                                                  sizeof *areas->pdata, compare_address)
                                        : NULL;
    return found ? *found : NULL;
}

static bool has_several_processes(const Recording *recording)
{
    int pid = 0;
    FOR_EACH (Pages, pages, recording->locality.pages) {
        if (pages->run != locality_run(recording))
            continue;
        if (pid && pid != pages->pid)
            return true;
        pid = pages->pid;
    }
    return false;
}

static void add_nodes(Report *report)
{

    const Recording *recording = report->recording;
    const Locality *locality = &recording->locality;
    unsigned run = locality_run(recording);
    uint64_t all_bytes = locality_bytes(locality, run, -1);
    Stay all = locality_time_on(recording, -1);
    Table *table = report_add(report, &numa_nodes_table);
    FOR_EACH (MemoryNode, node, locality->nodes) {
        g_autoptr(GArray) cpus = machine_cpus_of(recording->machine, LEVEL_NUMA, node->node);
        uint64_t bytes = locality_bytes(locality, run, node->node);
        Stay time = locality_time_on(recording, node->node);
        double seconds_per_ns = all.running_ns ? 1e-9 : NAN;
        ADD_ROW(NumaNodeRow, table, .node = node->node, .cpus = idlist_text(cpus),
                .size = node->bytes, .resident_bytes = all_bytes ? (double)bytes : NAN,
                .resident_pct = percent((double)bytes, (double)all_bytes),
                .cpu_s = (double)time.running_ns * seconds_per_ns,
                .cpu_pct = percent((double)time.running_ns, (double)all.running_ns),
                .queued_s = (double)time.queued_ns * seconds_per_ns,
                .moves_in = all.running_ns ? (double)time.arrivals : NAN);
    }
    if (!all_bytes)
        table_note(table,
                   "No pages were seen. With --numa they are counted as each process exits.");
    if (has_several_processes(recording))
        table_note(table, "Resident is a sum over the processes, each at its largest. If they "
                          "share pages or ran in turn, a node held less.");
    if (!all.running_ns)
        table_note(table,
                   "No context switch was seen, so time by node is unknown: see perfset doctor.");
    if (all.has_gaps)
        table_note(table, "Records were lost, so times and moves by node are estimates.");
    if (recording->runs->len > 1)
        table_note(table, "Pages and threads are those of the last run.");
    if (locality->nodes->len == 1)
        table_note(table, "This machine has one node, so all memory is local.");
}

static bool same_area(const Pages *a, const Pages *b)
{
    return a->run == b->run && a->pid == b->pid && a->start == b->start && a->kind == b->kind &&
           a->policy == b->policy;
}

static void add_area(Report *report, Table *table, const Pages *first, const Pages *end)
{
    uint64_t total = 0;
    for (const Pages *pages = first; pages < end; pages++)
        total += pages->bytes;
    const char *name = *first->name                                 ? first->name
                       : first->start || first->kind == AREA_STACKS ? NULL
                                                                    : "(small mappings)";
    for (const Pages *pages = first; pages < end; pages++)
        ADD_ROW(MemoryAreaRow, table, .pid = pages->pid, .process = pages->process,
                .kind = area_kind_names[pages->kind], .name = name,
                .address = pages->start ? report_printf(report, "0x%" PRIx64, pages->start) : NULL,
                .size = pages->start ? (double)(pages->end - pages->start) : NAN,
                .policy = policy_names[pages->policy], .node = pages->node,
                .resident_bytes = pages->bytes,
                .share_pct = percent((double)pages->bytes, (double)total), .area_bytes = total,
                .seen_s = (double)pages->seen_ns / 1e9, .at_exit = pages->at_exit);
}

static void add_areas(Report *report)
{

    const GArray *rows = report->recording->locality.pages;
    Table *table = report_add(report, &memory_areas_table);
    /* With one node, it only tells how large the areas are. */
    table->in_summary = report->recording->locality.nodes->len > 1;
    table_show(table, COLUMN(MemoryAreaRow, node), table->in_summary);
    table_show(table, COLUMN(MemoryAreaRow, share_pct), table->in_summary);
    for (unsigned first = 0, end; first < rows->len; first = end) {
        const Pages *pages = AT(Pages, rows, first);
        for (end = first + 1; end < rows->len && same_area(pages, AT(Pages, rows, end));)
            end++;
        if (pages->run != locality_run(report->recording))
            continue;
        add_area(report, table, pages, pages + (end - first));
        if (!pages->at_exit)
            table_note(table, "Each process is shown as it was when it was seen with most memory.");
    }
    if (has_several_processes(report->recording))
        table_note(table, "Pages that processes share count in each.");
    table_finish(table);
}

static void add_threads(Report *report)
{

    const Recording *recording = report->recording;
    g_autofree Stay *sums = g_new0(Stay, recording->threads->len);
    FOR_EACH (Stay, stay, recording->locality.stays) {
        sums[stay->thread].running_ns += stay->running_ns;
        sums[stay->thread].arrivals += stay->arrivals;
    }
    Table *table = report_add(report, &thread_nodes_table);
    table->in_summary = recording->locality.nodes->len > 1;
    FOR_EACH (Stay, stay, recording->locality.stays) {
        const Thread *thread = thread_of(recording, stay);
        const Stay *sum = &sums[stay->thread];
        if (thread->run == locality_run(recording))
            ADD_ROW(ThreadNodeRow, table, .pid = thread->pid, .tid = thread->tid,
                    .name = thread->name, .node = stay->node,
                    .cpu_s = (double)stay->running_ns / 1e9,
                    .share_pct = percent((double)stay->running_ns, (double)sum->running_ns),
                    .queued_s = (double)stay->queued_ns / 1e9, .moves_in = stay->arrivals,
                    .thread_cpu_s = (double)sum->running_ns / 1e9, .thread_moves = sum->arrivals,
                    .quality = quality_name(stay->has_gaps ? QUALITY_ESTIMATED : QUALITY_EXACT));
    }
    table_finish(table);
}

void analyse_locality(Report *report)
{
    const Locality *locality = &report->recording->locality;
    analyse_bindings(report);
    analyse_topology(report);
    if (!locality->pages->len && !locality->stays->len)
        return;
    add_nodes(report);
    add_areas(report);
    add_threads(report);
    if (report->view)
        analyse_first_touch(report);
    diagnose_numa(report);
}

const Analysis locality_analysis = {
    .needs = NEEDS_WHOLE_RUN | NEEDS_NO_REGION | NEEDS_NO_MOMENT,
    .fill = analyse_locality,
    .tables = TABLES(&placement_table, &bindings_table, &topology_table, &numa_nodes_table,
                     &memory_areas_table, &thread_nodes_table, &first_touch_table),
    .rules = RULES(&first_touch_rule, &remote_memory_rule, &serving_node_rule, &crowded_node_rule,
                   &migration_rule)};
