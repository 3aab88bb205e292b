/* Which rank holds the job up, and why; then what the ranks' own reports found. */
#include "tools/analyse/job/job-private.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

#include <math.h>
#include <string.h>

static const double SLOWER_PCT = 20, SLOW_RUN_PCT = 10, LEAST_S = 0.05, MPI_PCT = 30;

static const FindingRule slow_rank = {
    .kind = "slow-rank",
    .when = "A rank works {}% longer than the median, and the difference is at least {}% of the "
            "run and {} s. It names the rank and host; the function or the wait for a CPU that "
            "makes the difference; and other slow ranks, and whether they are one host's.",
    .thresholds = {SLOWER_PCT, SLOW_RUN_PCT, LEAST_S},
    .advice = "Spread the work more evenly.",
    .table = &nodes_table};

static const FindingRule mpi_time = {
    .kind = "mpi-time",
    .when = "Every rank spends {}% of the run, and {} s, in MPI. It names the call with the "
            "largest minimum over the ranks.",
    .thresholds = {MPI_PCT, LEAST_S},
    .advice = "Exchange fewer and larger messages, or overlap them with work. Ranks that are slow "
              "by turns, or share CPUs, look the same.",
    .table = &function_balance_table};

const Analysis job_analysis = {
    .tables = TABLES(&nodes_table, &left_out_table, &metric_balance_table, &region_balance_table,
                     &region_metric_balance_table, &function_balance_table, &node_metrics_table),
    .rules = RULES(&slow_rank, &mpi_time)};

typedef struct {
    Finding worst;
    unsigned worst_at, ranks, last_at;
} SharedFinding;

void job_diagnosis_begin(Job *job)
{
    job->findings = grouping_new(sizeof(SharedFinding));
}

static const char *keep(Job *job, const char *text)
{
    return text ? report_printf(job->report, "%s", text) : NULL;
}

void job_diagnosis_add(Job *job, const Report *own)
{
    unsigned at = job->ranks->len - 1;
    FOR_EACH (Finding, finding, own->findings) {
        /* Spinning in MPI passes for overhead, but its cause is in another rank. */
        if (g_str_equal(finding->kind, "system-overhead") &&
            AT(Rank, job->ranks, at)->mpi_s > finding->at_stake_s / 2)
            continue;
        SharedFinding *shared = GROUPING_ROW(SharedFinding, &job->findings, "%s %s", finding->kind,
                                             finding->function ?: "");
        if (shared->ranks == 0 || finding->at_stake_s > shared->worst.at_stake_s) {
            Finding *worst = &shared->worst;
            *worst = *finding;
            memset(worst->evidence, 0, sizeof worst->evidence); /* they go with its report */
            worst->summands = NULL;
            const char **texts[] = {&worst->kind,  &worst->text,     &worst->advice,
                                    &worst->table, &worst->function, &worst->file};
            for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
                *texts[i] = keep(job, *texts[i]);
            shared->worst_at = at;
        }
        shared->ranks += shared->ranks == 0 || shared->last_at != at;
        shared->last_at = at;
    }
}

static int compare_work(gconstpointer left, gconstpointer right)
{
    const Rank *a = *(Rank *const *)left, *b = *(Rank *const *)right;
    return (a->work_s > b->work_s) - (a->work_s < b->work_s);
}

/* Fastest first. A rank whose recording ends early would make the others look slow. */
static GPtrArray *comparable_ranks(const Job *job)
{
    GPtrArray *ranks = g_ptr_array_new();
    for (int partial = 0; partial < 2 && ranks->len == 0; partial++)
        FOR_EACH (Rank, rank, job->ranks)
            if (!isnan(rank->work_s) &&
                partial == (rank->end_cause == END_CUT_SHORT || rank->end_cause == END_SIZE_LIMIT))
                g_ptr_array_add(ranks, rank);
    g_ptr_array_sort(ranks, compare_work);
    return ranks;
}

/* In run time, of which a second of CPU time takes `stretch` where ranks share CPUs. */
static double excess_of(const Job *job, const FunctionBalance *function, double stretch)
{
    return (function->seconds.most - function->seconds.sum / job->timed) *
           (function->kind == TIME_CPU ? stretch : 1);
}

static const FunctionBalance *culprit_function(const Job *job, double stretch)
{
    const FunctionBalance *culprit = NULL;
    FOR_EACH (FunctionBalance, function, job->functions.rows)
        if (function->kind != TIME_MPI && AT(Rank, job->ranks, function->seconds.most_at)->slow &&
            (!culprit || excess_of(job, function, stretch) > excess_of(job, culprit, stretch)))
            culprit = function;
    return culprit;
}

/* Whether the slow ranks are all that one host has, among several. */
static bool is_slow_host(const Job *job, const char *host)
{
    FOR_EACH (Rank, rank, job->ranks)
        if (rank->slow != (rank->part.host == host))
            return false;
    return true;
}

static const RankRow *row_of_rank(const Job *job, const Rank *rank)
{
    FOR_EACH_ROW (RankRow, row, report_find(job->report, &nodes_table))
        if (row->rank == rank->part.rank && g_strcmp0(row->file, rank->part.file) == 0)
            return row;
    return NULL;
}

static const TimeBalanceRow *row_of_function(const Job *job, const FunctionBalance *function)
{
    FOR_EACH_ROW (TimeBalanceRow, row, report_find(job->report, &function_balance_table))
        if (g_str_equal(row->function, function->function) &&
            g_str_equal(row->kind, time_kind_names[function->kind]) &&
            row->max_s == function->seconds.most)
            return row;
    return NULL;
}

static void explain(Job *job, Finding *finding, GString *text, const GPtrArray *ranks)
{
    const Rank *slowest = ranks->pdata[ranks->len - 1];
    double queue_s = 0, cpu_s = 0;
    FOR_EACH_PTR (Rank, rank, ranks) {
        queue_s += rank->queue_s / ranks->len;
        cpu_s += rank->cpu_s / ranks->len;
    }
    double stretch = 1 + fmax(queue_s / cpu_s, 0);
    const FunctionBalance *culprit = culprit_function(job, stretch);
    double function_s = culprit ? excess_of(job, culprit, stretch) : 0;
    double unusual_queue_s = slowest->queue_s - (stretch - 1) * slowest->cpu_s;
    /* A rank that has only counts does not know its wait for a CPU. */
    if (!isnan(queue_s) && unusual_queue_s > MAX(function_s, finding->at_stake_s / 2)) {
        g_string_append_printf(text, " It waits %.2f s for a CPU, against a mean of %.2f s.",
                               slowest->queue_s, queue_s);
        finding->advice = "Give it a CPU of its own: check the launcher's binding, and what else "
                          "runs on that host.";
    } else if (culprit && function_s > finding->at_stake_s / 4) {
        finding->function = culprit->function;
        finding->evidence[1] = row_of_function(job, culprit);
        g_string_append_printf(
            text, " The largest difference is %s in %s: %.2f s against a mean of %.2f s.",
            culprit->kind == TIME_CPU ? "CPU time" : "waiting", culprit->function,
            culprit->seconds.most, culprit->seconds.sum / job->timed);
    }
}

static double median_work_s(const GPtrArray *ranks)
{
    return ((const Rank *)ranks->pdata[(ranks->len - 1) / 2])->work_s;
}

static double longest_run_s(const GPtrArray *ranks)
{
    double run_s = 0;
    FOR_EACH_PTR (Rank, rank, ranks)
        run_s = MAX(run_s, rank->run_s);
    return run_s;
}

void job_mark_slow_ranks(Job *job)
{
    g_autoptr(GPtrArray) ranks = comparable_ranks(job);
    if (ranks->len < 2)
        return;
    const Rank *slowest = ranks->pdata[ranks->len - 1];
    double median_s = median_work_s(ranks);
    double least_slow_s = MAX(median_s * (1 + SLOWER_PCT / 100),
                              median_s + MAX(SLOW_RUN_PCT / 100 * longest_run_s(ranks), LEAST_S));
    FOR_EACH_PTR (Rank, rank, ranks)
        rank->slow = rank->work_s >= MAX(least_slow_s, (median_s + slowest->work_s) / 2);
}

static void diagnose_slow_rank(Job *job, const GPtrArray *ranks, double run_s)
{
    const Rank *slowest = ranks->pdata[ranks->len - 1];
    double median_s = median_work_s(ranks), mean_s = 0;
    if (!slowest->slow)
        return;
    FOR_EACH_PTR (Rank, rank, ranks)
        mean_s += rank->work_s / ranks->len;
    g_autoptr(GArray) others = ARRAY_OF(unsigned);
    for (unsigned i = 0; i < job->ranks->len; i++)
        if (AT(Rank, job->ranks, i)->slow && AT(Rank, job->ranks, i) != slowest)
            g_array_append_val(others, i);

    const Part *part = &slowest->part;
    const char *node = part->rank < 0 ? part->file : report_printf(job->report, "%d", part->rank);
    g_autofree char *option = command_text((char *[]){(char *)node, NULL});
    Finding finding = {.rule = &slow_rank,
                       .evidence = {row_of_rank(job, slowest)},
                       .advice = report_printf(job->report,
                                               "%s 'perfset report --node %s' shows that rank.",
                                               slow_rank.advice, option),
                       .at_stake_s = slowest->work_s - mean_s};
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "The slowest is %s: it %s for %.2f s, and the median rank for %.2f s.",
                    job_rank_name(job, slowest), job->uses_mpi ? "works outside MPI" : "runs",
                    slowest->work_s, median_s);
    explain(job, &finding, text, ranks);
    if (others->len)
        g_string_append_printf(text, " Also slow: %s.", job_ranks_name(job, others));
    if (others->len && is_slow_host(job, part->host)) {
        g_string_append_printf(text, " These are all the ranks of %s.", part->host);
        finding.advice = "Check that host: its other load, its clock speed and its memory.";
    }
    finding.text = report_printf(job->report, "%s About %.2f s, %.0f%% of the run, is at stake.",
                                 text->str, finding.at_stake_s, percent(finding.at_stake_s, run_s));
    report_conclude(job->report, finding);
}

/* What even the rank with the least of it spends in MPI, no one slow rank explains. */
static void diagnose_communication(Job *job, const GPtrArray *ranks, double run_s)
{
    const Rank *least = ranks->pdata[0];
    FOR_EACH_PTR (Rank, rank, ranks)
        least = rank->mpi_s < least->mpi_s ? rank : least;
    double least_s = least->mpi_s;
    const FunctionBalance *call = NULL;
    FOR_EACH (FunctionBalance, function, job->functions.rows)
        if (function->kind == TIME_MPI && function->seconds.count == job->timed &&
            (!call || function->seconds.least > call->seconds.least))
            call = function;
    if (!call || !(least_s >= MAX(MPI_PCT / 100 * run_s, LEAST_S)))
        return;
    Summands *figure = NEW_SUMMANDS(job->report, RankRow, mpi_s);
    g_ptr_array_add(figure->rows, (gpointer)row_of_rank(job, least));
    ADD_FINDING(
        job->report, &mpi_time, .evidence = {row_of_function(job, call)}, .summands = figure,
        .text =
            report_printf(job->report,
                          "Every rank here spends at least %.2f s, %.0f%% of the run, in MPI; "
                          "the most that all share is in %s, with %.2f s.",
                          least_s, percent(least_s, run_s), call->function, call->seconds.least),
        .advice = g_str_has_prefix(call->function, "MPI_Init")
                      ? "Starting MPI outweighs the work: give each job more to do."
                      : NULL,
        .function = call->function, .at_stake_s = least_s);
}

static int compare_shared(gconstpointer left, gconstpointer right)
{
    const SharedFinding *a = left, *b = right;
    double first = fmax(a->worst.at_stake_s, 0), second = fmax(b->worst.at_stake_s, 0);
    return a->worst.is_note != b->worst.is_note ? a->worst.is_note - b->worst.is_note
                                                : (first < second) - (first > second);
}

static bool has_text(const Table *table, unsigned row, const char *name, const char *text)
{
    int column = table_column(table, name);
    Cell cell = column < 0 ? (Cell){.kind = CELL_NULL} : table_cell(table, row, column);
    return text && cell.kind == CELL_TEXT && g_str_equal(cell.text, text);
}

/* The job's own row for the function or metric that a rank's finding is about, or NULL. */
static const void *row_of_subject(const Job *job, const Finding *finding)
{
    const Table *table = report_table(job->report, finding->table);
    g_auto(GStrv) metric = g_strsplit(finding->kind, ".", 2);
    for (unsigned row = 0; row < table_rows(table); row++)
        if (has_text(table, row, "function", finding->function) ||
            (has_text(table, row, "set", metric[0]) && has_text(table, row, "metric", metric[1])))
            return table_row(table, table->type->row_type()->name, row);
    return NULL;
}

static void add_shared_findings(Job *job)
{
    g_array_sort(job->findings.rows, compare_shared);
    FOR_EACH (SharedFinding, shared, job->findings.rows) {
        Finding finding = shared->worst;
        const char *name = job_rank_name(job, AT(Rank, job->ranks, shared->worst_at));
        finding.text = shared->ranks == 1
                           ? report_printf(job->report, "In %s: %s", name, finding.text)
                           : report_printf(job->report, "In %u of %u ranks, as in %s: %s",
                                           shared->ranks, job->ranks->len, name, finding.text);
        if (!finding.table || !report_table(job->report, finding.table))
            finding.table = g_strcmp0(finding.table, "metrics") ? "nodes" : "metric_balance";
        finding.evidence[0] = row_of_rank(job, AT(Rank, job->ranks, shared->worst_at));
        finding.evidence[1] = row_of_subject(job, &finding);
        /* After the job's own, wherever its rule would place it in a rank's report. */
        g_array_append_val(job->report->findings, finding);
    }
}

void job_diagnose(Job *job)
{
    g_autoptr(GPtrArray) ranks = comparable_ranks(job);
    double run_s = longest_run_s(ranks);
    if (ranks->len > 1)
        diagnose_slow_rank(job, ranks, run_s);
    if (ranks->len > 1 && job->uses_mpi)
        diagnose_communication(job, ranks, run_s);
    add_shared_findings(job);
}
