#include "tools/analyse/job/job-private.h"

#include "events/base/each.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/analyse/profile/lines.h"
#include "tools/analyse/profile/modules.h"
#include "tools/analyse/profile/procedures.h"
#include "tools/analyse/view/mpi.h"

#include <math.h>

Job *job_new(const ViewOptions *options)
{
    Job *job = g_new0(Job, 1);
    job->system_modules = g_ptr_array_new();
    g_ptr_array_add(job->system_modules, (gpointer)MPI_MODULES);
    if (options->system)
        g_ptr_array_extend(job->system_modules, (GPtrArray *)options->system, NULL, NULL);
    job->options = *options;
    job->options.system = job->system_modules;
    job->recording = recording_new(machine_new(), plan_new());
    job->report = report_new(job->recording);
    job->ranks = ARRAY_OF(Rank);
    job->omissions = ARRAY_OF(Omission);
    job->sums = table_sums_new();
    job_balance_begin(job);
    job_gaps_begin(job);
    job_diagnosis_begin(job);
    return job;
}

void job_free(Job *job)
{
    if (!job)
        return;
    Grouping *groupings[] = {&job->metrics,   &job->regions,  &job->region_metrics,
                             &job->functions, &job->findings, &job->warnings};
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++)
        grouping_clear(groupings[i]);
    table_sums_free(job->sums);
    job_profile_free(job->profile);
    report_free(job->report);
    view_free(job->view);
    recording_free(job->recording);
    g_array_unref(job->ranks);
    g_array_unref(job->omissions);
    g_ptr_array_unref(job->system_modules);
    g_free(job);
}

const char *job_rank_name(Job *job, const Rank *rank)
{
    const Part *part = &rank->part;
    return part->rank >= 0 ? report_printf(job->report, "rank %d on %s", part->rank, part->host)
                           : report_printf(job->report, "%s on %s", part->file, part->host);
}

const char *job_ranks_name(Job *job, const GArray *indexes)
{
    enum { MOST_NAMED = 10 };
    g_autoptr(GString) text = g_string_new("");
    unsigned at = 0;
    for (unsigned named = 0; at < indexes->len && named < MOST_NAMED; named++) {
        const Part *first = &AT(Rank, job->ranks, *AT(unsigned, indexes, at++))->part;
        if (first->rank < 0) {
            g_string_append_printf(text, "%s%s", named ? ", " : "", first->file);
            continue;
        }
        int64_t last = first->rank;
        for (; at < indexes->len &&
               AT(Rank, job->ranks, *AT(unsigned, indexes, at))->part.rank == last + 1;
             at++)
            last++;
        g_string_append(text, named ? "," : indexes->len > 1 ? "ranks " : "rank ");
        g_string_append_printf(text, "%d", first->rank);
        if (last > first->rank)
            g_string_append_printf(text, "-%d", (int)last);
    }
    if (at < indexes->len)
        g_string_append_printf(text, " and %u more", indexes->len - at);
    return report_printf(job->report, "%s", text->str);
}

unsigned job_file_flags(const Job *job)
{
    return AT(Rank, job->ranks, job->ranks->len - 1)->part.rank < 0 ? COLUMN_NAME : COLUMN_DETAIL;
}

static void append_ids(GArray *list, const GArray *more)
{
    g_array_append_vals(list, more->data, more->len);
}

/* The report's heading is that of the first rank, but for what add_heading says of all. */
static void take_heading(Recording *all, const Recording *first)
{
    all->command = g_strdupv(first->command);
    all->invocation = g_strdupv(first->invocation);
    all->target = g_strdup(first->target);
    all->target_kind = first->target_kind;
    all->started_at = first->started_at;
    all->plan->cpu_model = first->plan->cpu_model;
    all->plan->simulated = first->plan->simulated;
    all->machine->host = first->machine->host;
    all->machine->kernel = first->machine->kernel;
    all->machine->cpu_name = first->machine->cpu_name;
    append_ids(all->cpus, first->cpus);
    append_ids(all->machine->online, first->machine->online);
    append_ids(all->machine->allowed, first->machine->allowed);
    g_array_set_size(all->runs, 1);
}

static void add_heading(Recording *all, const Rank *rank)
{
    Run *run = AT(Run, all->runs, 0);
    run->elapsed_ns = MAX(run->elapsed_ns, (uint64_t)MIN(round(rank->run_s * 1e9), 0x1p62));
    all->started_at = MIN(all->started_at, rank->started_at);
    all->exit_status = MAX(all->exit_status, rank->exit_status);
    all->end_cause = MAX(all->end_cause, rank->end_cause);
    all->job_size = MAX(all->job_size, rank->part.job_size);
}

/* Without its folder, which may differ by host. Of "sh -c SCRIPT", the script is the program. */
static const char *program_of(char **command)
{
    if (!command || !*command)
        return NULL;
    g_autofree char *name = g_path_get_basename(*command);
    bool scripted = g_str_has_suffix(name, "sh") && g_strcmp0(command[1], "-c") == 0 && command[2];
    return g_intern_string(scripted ? command[2] : name);
}

static Rank describe(const Part *part, const Report *own, const unsigned *entries)
{
    const Recording *recording = own->recording;
    const SummaryRow *summary = summary_of(own);
    bool is_timed = own->view && own->view->spans->len;
    Rank rank = {.part = *part,
                 .program = program_of(recording->command),
                 .started_at = recording->started_at,
                 .exit_status = recording->exit_status,
                 .end_cause = recording->end_cause,
                 .cpu_s = summary ? summary->cpu_s : counted_cpu_s(own),
                 .queue_s = is_timed ? own->view->runqueue_stake_s : NAN,
                 .samples = summary ? summary->samples : NAN,
                 .lost = summary ? summary->lost : NAN,
                 .mpi_s = is_timed ? mpi_seconds(own->view, entries) : NAN};
    FOR_EACH (Run, run, recording->runs)
        rank.run_s += (double)run->elapsed_ns / 1e9 / recording->runs->len;
    if (own->view && own->view->options.region)
        rank.run_s = own->view->run_s;
    return rank;
}

static void add_to_totals(SummaryTotals *totals, const SummaryRow *summary)
{
    totals->cpu_s += summary->cpu_s;
    totals->wait_s += summary->wait_s;
    totals->lost += summary->lost;
    totals->periods += summary->run_s * summary->frequency;
}

bool job_add(Job *job, const Part *part, const Recording *recording, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(View) view = recording->profile && !recording->plan->simulated
                               ? view_new(recording, &job->options, &refusal)
                               : NULL;
    if (refusal || (!view && job->options.region))
        return fail(error, ERROR_INPUT, "%s: %s\n--node chooses other ranks.",
                    job_rank_name(job, &(Rank){.part = *part}),
                    refusal ? refusal->message : "it has only counts, which cannot be narrowed");
    g_autoptr(Report) own = analyse_recording(recording, view);
    g_autofree unsigned *entries = view ? mpi_entries(view) : NULL;
    Rank rank = describe(part, own, entries);
    if (job->ranks->len == 0) {
        take_heading(job->recording, recording);
        /* For their titles and descriptions. */
        g_array_append_vals(job->recording->plan->metrics, recording->plan->metrics->data,
                            recording->plan->metrics->len);
    }
    add_heading(job->recording, &rank);
    g_array_append_val(job->ranks, rank);
    job->uses_mpi |= rank.mpi_s > 0;
    if (view) {
        job->profile = job->profile ?: job_profile_new(job->recording, view);
        job->profiled++;
        add_to_totals(&job->totals, summary_of(own));
        job_profile_add(job->profile, view);
        table_sums_add(job->sums, job->profile, own);
    }
    job_balance_add(job, own, entries);
    job_gaps_add(job, own);
    job_diagnosis_add(job, own);
    return true;
}

void job_omit(Job *job, const Omission *omission)
{
    g_array_append_val(job->omissions, *omission);
}

static void add_nodes(Job *job)
{
    Table *table = report_add(job->report, &nodes_table);
    table_set_flags(table, COLUMN(RankRow, file), job_file_flags(job));
    table_show(table, COLUMN(RankRow, mpi_s), job->uses_mpi);
    table_show(table, COLUMN(RankRow, work_s), job->uses_mpi);
    double longest_s = (double)AT(Run, job->recording->runs, 0)->elapsed_ns / 1e9;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    FOR_EACH (Rank, rank, job->ranks) {
        g_hash_table_add(hosts, (gpointer)rank->part.host);
        ADD_ROW(RankRow, table, .rank = rank->part.rank, .host = rank->part.host,
                .file = rank->part.file, .run_s = rank->run_s, .cpu_s = rank->cpu_s,
                .mpi_s = job->uses_mpi ? rank->mpi_s : NAN, .work_s = rank->work_s,
                .work_pct = isnan(rank->work_s) ? NAN : percent(rank->work_s, longest_s),
                .exit_status = rank->exit_status, .slow = rank->slow,
                .end_cause = end_cause_names[rank->end_cause], .samples = rank->samples,
                .lost = rank->lost);
    }
    table_finish(table);
    unsigned ranks = job->ranks->len, host_count = g_hash_table_size(hosts);
    table_note(table, "%u rank%s on %u host%s; 'perfset report --node RANK' shows one. %s", ranks,
               ranks == 1 ? "" : "s", host_count, host_count == 1 ? "" : "s",
               job->uses_mpi ? "Work is run time outside MPI, estimated from stacks; its share is "
                               "of the longest run."
                             : "Work is the share of the longest run.");
    if (job->options.region)
        table_note(table, "All times here and below are those in the region '%s'.",
                   job->options.region);
    if (job->profiled < ranks)
        table_note(table, "MPI ranks spin while they wait, so counts alone may not show the slow "
                          "one; 'perfset record' does.");
}

/* The merged profile has address 0 for code that has no one address. */
static void drop_null_blocks(Table *lines)
{
    FOR_EACH_ROW (LineRow, line, lines)
        if (g_strcmp0(line->block, "0x0") == 0)
            line->block = NULL;
}

static void add_profile_tables(Job *job)
{
    const ViewOptions *given = &job->options;
    ViewOptions options = {.system = given->system,
                           .user = given->user,
                           .block_bytes = given->block_bytes,
                           .weight = given->weight,
                           .function = given->function};
    Report *report = job->report;
    report->view = job->view = job_profile_view(job->profile, &options);
    FOR_EACH_LISTED (Analysis, analysis, recording_analyses)
        if (analysis->tables && analysis->tables[0]->merge == MERGE_STACKS)
            analysis->fill(report);
    table_sums_finish(job->sums, report);
    drop_null_blocks(report_find(report, &lines_table));
    report_find(report, &lines_table)->in_summary = false;
    report_find(report, &modules_table)->in_summary = false;
    table_note(report_find(report, &procedures_table), "Shares are of the CPU time of %u rank%s.",
               job->profiled, job->profiled == 1 ? "" : "s");
    mark_losses(report, job->view->loss);
}

static void add_validity(Job *job)
{
    Table *table = add_summary(job->report, job->totals);
    table->in_summary = false;
    table_note(table,
               "Run time is the longest rank's, and the sampling rate the first's. The rest is "
               "summed over %u sampled rank%s; one alone, with --node RANK, is rougher.",
               job->profiled, job->profiled == 1 ? "" : "s");
}

Report *job_finish(Job *job, bool whole)
{
    FOR_EACH (Rank, rank, job->ranks)
        rank->work_s = rank->run_s - (job->uses_mpi ? rank->mpi_s : 0);
    /* That one was filled as the ranks came, but belongs at the end. */
    Table *node_metrics = g_ptr_array_steal_index(job->report->tables, 0);
    job_mark_slow_ranks(job);
    add_nodes(job);
    job_gaps_finish(job, whole);
    job_balance_finish(job);
    if (job->profile)
        add_profile_tables(job);
    g_ptr_array_add(job->report->tables, node_metrics);
    job_diagnose(job);

    /* After the diagnosis, as it is no evidence for a single rank's findings. */
    if (job->profile)
        add_validity(job);
    return job->report;
}
