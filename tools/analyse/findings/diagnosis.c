/* Is the profile valid? Is it wait or CPU? For what, and called from where? */
#include "tools/analyse/findings/diagnosis.h"

#include "events/base/each.h"
#include "tools/analyse/findings/nameless.h"
#include "tools/analyse/profile/summary.h"
#include "tools/analyse/view/path.h"
#include "tools/report/grouping.h"

#include <math.h>
#include <string.h>

bool is_significant(const Diagnosis *diagnosis, double seconds)
{
    return seconds >= LEAST_STAKE_PCT / 100 * diagnosis->view->run_s && seconds >= LEAST_STAKE_S;
}

/* A stake may claim CPU time beside its waits. */
static void explain_rest(Report *report, Summands *waits, double stake_s)
{
    FOR_EACH_PTR (WaitSiteRow, site, waits->rows)
        stake_s -= site->at_stake_s;
    if (stake_s >= 0.005)
        waits->rest = report_printf(report,
                                    "The other %.2f s is the system's CPU time for these calls, "
                                    "and any wait for a CPU after them.",
                                    stake_s);
}

void add_diagnosis(Diagnosis *diagnosis, Finding finding, Citation cited)
{
    g_autoptr(GString) text = g_string_new(finding.text);
    double stake_s = finding.at_stake_s = MIN(finding.at_stake_s, diagnosis->view->run_s);
    size_t rows = G_N_ELEMENTS(finding.evidence);
    if (cited.row) {
        memmove(finding.evidence + 1, finding.evidence, (rows - 1) * sizeof *finding.evidence);
        finding.evidence[0] = cited.row;
    }
    finding.summands = finding.summands ?: cited.summands;
    if (finding.summands && g_str_equal(finding.summands->column, "at_stake_s"))
        explain_rest(diagnosis->report, finding.summands, stake_s);
    size_t own_length = text->len;
    /* A name in brackets stands for any amount of code. */
    if (cited.function && *cited.function != '[') {
        finding.function = cited.function;
        g_string_append_printf(text, ", in %s", finding.function);
        const char *caller =
            is_nameless(cited.function) ? named_caller(diagnosis->view, cited.function) : NULL;
        if (caller)
            g_string_append_printf(text, " under %s", caller);
        finding.file = cited.file;
    }
    if (finding.file) {
        g_autofree char *base = g_path_get_basename(finding.file);
        finding.line = cited.line > 0 && cited.line < G_MAXINT ? (int)cited.line : 0;
        if (finding.line)
            g_string_append_printf(text, " (%s:%d)", base, finding.line);
    }
    if (finding.function && cited.is_partial)
        g_string_append(text, " and elsewhere");
    if (cited.is_told)
        g_string_truncate(text, own_length);
    finding.text =
        report_printf(diagnosis->report, "%s. About %.2f s, %.0f%% of the run, is at stake.",
                      text->str, stake_s, percent(stake_s, diagnosis->view->run_s));
    report_conclude(diagnosis->report, finding);
}

Citation cite_part(Citation cited, double part, double whole)
{
    cited.is_partial = part < 0.9 * whole;
    return part < whole / 4 ? (Citation){.row = cited.row, .summands = cited.summands} : cited;
}

double waits_where(const Diagnosis *diagnosis, WaitFilter *passes, const void *data,
                   Citation *largest)
{
    typedef struct {
        const WaitSiteRow *most;
        double stake_s;
    } Line;
    g_auto(Grouping) lines = grouping_new(sizeof(Line));
    double sum = 0;
    Summands *summands = NEW_SUMMANDS(diagnosis->report, WaitSiteRow, at_stake_s);
    FOR_EACH_ROW (WaitSiteRow, site, diagnosis->wait_sites) {
        if (!passes(site, data))
            continue;
        Line *line = GROUPING_ROW(Line, &lines, "%s\n%s\n%d", site->function ?: "",
                                  site->file ?: "", (int)site->line);
        if (!line->most || site->at_stake_s > line->most->at_stake_s)
            line->most = site;
        line->stake_s += site->at_stake_s;
        sum += site->at_stake_s;
        if (site->at_stake_s > 0)
            g_ptr_array_add(summands->rows, site);
    }
    Line best = {0}, unseen = {0};
    FOR_EACH (Line, line, lines.rows)
        if (!line->most->function)
            unseen = *line;
        else if (!best.most || line->stake_s > best.stake_s)
            best = *line;
    /* A brief wait is often over before its stack is copied. Those that were seen stand for the
     * others, if they are a good part. */
    if (unseen.most && best.stake_s <= unseen.stake_s / 10) {
        *largest = CITE(unseen.most);
    } else {
        *largest = cite_part(CITE(best.most), best.stake_s, sum - unseen.stake_s);
        largest->is_partial = best.stake_s < 0.9 * sum;
    }
    largest->summands = summands;
    return sum;
}

static bool is_in_system(const View *view, unsigned stack, G_GNUC_UNUSED const void *data)
{
    return view_site(view, stack).service;
}

double system_worth(const Diagnosis *diagnosis)
{
    const View *view = diagnosis->view;
    double active_s = diagnosis->active_s;
    if (!view->path || view->recording->threads->len < 2 || !(active_s > 0))
        return 1;
    double rate = view->unsampled_s > view->cpu_s / 20 && view->path->ranks_stakes
                      ? view->path->unsampled_rate
                      : view_stake_rate(view, is_in_system, NULL);
    return MIN(rate * view->cpu_s / active_s, 1);
}

double claim_system_time(Diagnosis *diagnosis, double at_most_s)
{
    double cpu_s = MIN(diagnosis->system_s, at_most_s);
    diagnosis->system_s -= cpu_s;
    diagnosis->report->explained_system_s += cpu_s;
    return cpu_s * system_worth(diagnosis);
}

double total_in(const View *view, State state)
{
    double seconds = 0;
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        seconds += view->threads[i].state_s[state];
    return seconds;
}

const ThreadRow *longest_in(const Report *report, State state)
{
    const ThreadRow *longest = NULL;
    FOR_EACH_ROW (ThreadRow, thread, report_find(report, &threads_table))
        if (!longest || thread->more[state].number > longest->more[state].number)
            longest = thread;
    return longest;
}

/* Run time in the system's code. */
static double system_time(const View *view, const Table *cpu_sites, double active_s)
{
    double seconds = view->unsampled_s;
    FOR_EACH_ROW (CpuSiteRow, site, cpu_sites)
        seconds += site->cpu_s;
    return view->samples && view->cpu_s > 0 ? active_s * seconds / view->cpu_s : 0;
}

bool diagnosis_begin(Report *report, Diagnosis *diagnosis)
{
    const View *view = report->view;
    const SummaryRow *summary = summary_of(report);
    *diagnosis = (Diagnosis){.report = report,
                             .view = view,
                             .wait_sites = report_find(report, &wait_sites_table),
                             .cpu_sites = report_find(report, &cpu_sites_table),
                             .active_s = view->run_s - summary->wait_s};
    diagnosis->system_s =
        system_time(view, diagnosis->cpu_sites, diagnosis->active_s) - report->explained_system_s;
    return !(view->loss && isnan(summary->cpu_s));
}
