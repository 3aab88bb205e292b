#include "tools/analyse/profile/annotate.h"

#include "events/base/each.h"
#include "events/base/suggest.h"
#include "events/kernel/fingerprint.h"
#include "events/model/naming.h"
#include "tools/analyse/view/contention.h"
#include "tools/analyse/view/scripts.h"
#include "tools/report/quantity_text.h"

DEFINE_TABLE(
    source, SourceRow, BASIS_SAMPLES, ON_LOSS_THINNER, .title = "Source",
    .row = "line of the function, from the first to the last that has a count or an instruction");
DEFINE_TABLE(assembly, InstructionRow, BASIS_SAMPLES, ON_LOSS_THINNER, .title = "Assembly",
             .row = "instruction");
DEFINE_TABLE(blocks, BlockRow, BASIS_SAMPLES, ON_LOSS_THINNER, .title = "Basic blocks",
             .row = "basic block");

const Analysis annotate_analysis = {
    .needs = NEEDS_PROFILE, .tables = TABLES(&source_table, &assembly_table, &blocks_table)};

const char *const basis_names[HIT_KINDS] = {"self", "total", "wait", "sharing"};

Annotator annotator_new(const View *view)
{
    return (Annotator){
        .view = view, .spaces = spaces_new(), .faults = g_hash_table_new(g_str_hash, g_str_equal)};
}

void annotator_clear(Annotator *annotator)
{
    spaces_free(annotator->spaces);
    g_hash_table_unref(annotator->faults);
}

/* A recording can name any file, so one is shown only if the recording knows its content. */
static const char *check_file(const View *view, const char *path)
{
    g_autofree char *now = file_fingerprint(path);
    if (!now)
        return "cannot be read";
    FOR_EACH (Fingerprint, then, view->profile->fingerprints)
        if (g_str_equal(then->path, path))
            return g_str_equal(then->checksum, now) ? NULL : "has changed since the recording";
    return "could not be read during the recording, so it may have changed";
}

const char *file_fault(Annotator *annotator, const char *path)
{
    if (!g_hash_table_contains(annotator->faults, path))
        g_hash_table_insert(annotator->faults, (gpointer)path,
                            (gpointer)check_file(annotator->view, path));
    return g_hash_table_lookup(annotator->faults, path);
}

/* On arm64, compilers make each atomic a call to a helper of theirs, which has no source lines. */
static unsigned without_atomic_helper(const View *view, unsigned stack)
{
    const char *name = view_function(view, view_location(view, stack))->name;
    return g_str_has_prefix(name, "__aarch64_") ? view_caller(view, stack) ?: stack : stack;
}

double *counts_by_stack(const View *view, HitKind basis)
{
    const Profile *profile = view->profile;
    double *counts = g_new0(double, profile->stacks->len);
    if (basis == HITS_SHARING) {
        g_auto(Contention) contention = contention_find(view);
        FOR_EACH (ContendedLine, line, contention.lines)
            for (unsigned i = 0; i < line->count; i++)
                counts[without_atomic_helper(view, line->accesses[i]->stack)]++;
    } else if (basis == HITS_WAIT) {
        for (unsigned i = 0; i < profile->waits->len; i++)
            counts[AT(Wait, profile->waits, i)->stack] += view->waits[i].wait_s * 1e6;
    } else if (!view_is_merged(view) && !view->count) {
        FOR_EACH (Sample, sample, profile->samples)
            counts[sample->stack] +=
                sample->stream == STREAM_CPU && view_shows(view, sample->thread, sample->time_ns);
    } else {
        for (unsigned stack = 1; stack < profile->stacks->len; stack++)
            counts[stack] = view->stack_s[stack] * profile->sampling.frequency;
    }
    return counts;
}

static GArray *all_hits(const View *view, HitKind basis)
{
    g_autofree double *counts = counts_by_stack(view, basis);
    GArray *hits = ARRAY_OF(Hit);
    for (unsigned stack = 1; stack < view->profile->stacks->len; stack++)
        if (counts[stack] > 0)
            g_array_append_val(hits, ((Hit){stack, counts[stack]}));
    return hits;
}

/* The function's frame among those at the stack's innermost address, or NULL. */
static const Location *own_frame(const View *view, unsigned stack, unsigned function)
{
    for (; stack; stack = view_caller(view, stack)) {
        const Location *location = view_location(view, stack);
        if (location->function == function)
            return location;
        if (!location->inlined)
            break;
    }
    return NULL;
}

/* The stack up to the function's innermost frame, or 0. */
static unsigned stack_up_to(const View *view, unsigned stack, unsigned function)
{
    while (stack && view_location(view, stack)->function != function)
        stack = view_caller(view, stack);
    return stack;
}

/* A script's line does its work in what it calls, so that counts too. */
static double hits_in(const View *view, const GArray *hits, unsigned function, GArray *own)
{
    double total = 0;
    bool is_script = view_is_script(view, function);
    FOR_EACH (Hit, hit, hits) {
        unsigned stack = is_script ? stack_up_to(view, hit->stack, function) : hit->stack;
        if (!own_frame(view, stack, function))
            continue;
        total += hit->count;
        if (own)
            g_array_append_val(own, ((Hit){stack, hit->count}));
    }
    return total;
}

/* Of several with that name, the one with the most hits. */
static bool choose_function(const View *view, const GArray *hits, const char *name, bool sharing,
                            unsigned *chosen, GError **error)
{
    Suggestion suggestion = {.typed = name};
    g_autofree bool *called = profile_functions_called(view->profile, name);
    double most = -1;
    for (unsigned i = 0; i < view->profile->functions->len; i++) {
        const char *own = AT(Function, view->profile->functions, i)->name;
        suggestion_offer(&suggestion, own);
        double total = called[i] ? hits_in(view, hits, i, NULL) : -1;
        if (total > most) {
            most = total;
            *chosen = i;
        }
    }
    if (most < 0)
        return fail(error, ERROR_INPUT,
                    "the recording has no function '%s'%s (see 'perfset report --view procedures')",
                    name, suggestion_text(&suggestion));
    return most > 0 || fail(error, ERROR_INPUT, "'%s' itself has no %s", name,
                            sharing       ? "access to a contended cache line"
                            : view->count ? view->count->name
                                          : "sample (see 'perfset report --view callees')");
}

static char **source_lines(Annotator *annotator, Table *table, const char *path)
{
    const char *fault = file_fault(annotator, path);
    g_autofree char *text = NULL;
    if (fault)
        table_note(table, "%s %s; its text is left out.", path, fault);
    else
        g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

/* From just before the first line that has a count or an instruction to just after the last. */
static void annotate_source(Annotator *annotator, Table *table, const Table *assembly,
                            unsigned function, const GArray *hits, double total)
{
    enum { CONTEXT = 3 };
    const View *view = annotator->view;
    const char *path = NULL;
    g_autoptr(GArray) counts = ARRAY_OF(double);
    FOR_EACH (Hit, hit, hits) {
        const Location *location = own_frame(view, hit->stack, function);
        path = path ?: location->file;
        if (!path || location->file != path || location->line > 1 << 24)
            continue;
        g_array_set_size(counts, MAX(counts->len, location->line + 1 + CONTEXT));
        *AT(double, counts, location->line) += hit->count;
    }
    if (!path) {
        table_note(table, "The recording has no source lines for it.%s",
                   view_is_script(view, function) ? "" : " Build it with -g.");
        return;
    }
    table_note(table, "%s", path);
    g_auto(GStrv) lines = source_lines(annotator, table, path);
    unsigned known = g_strv_length(lines), first = 1;
    while (first < counts->len && *AT(double, counts, first) == 0)
        first++;
    FOR_EACH_ROW (InstructionRow, instruction, assembly) {
        int64_t line = instruction->line;
        if (line >= 1 && line <= known) {
            first = MIN(first, (unsigned)line);
            g_array_set_size(counts, MAX(counts->len, (unsigned)line + 1 + CONTEXT));
        }
    }
    unsigned defined_at = AT(Function, view->profile->functions, function)->line;
    if (view_is_script(view, function) && defined_at && defined_at <= first)
        first = defined_at + CONTEXT;
    for (unsigned line = MAX(first, 1 + CONTEXT) - CONTEXT; line < counts->len; line++) {
        double count = *AT(double, counts, line);
        if (count == 0 && line > known)
            continue;
        g_autoptr(GString) text = g_string_new(line <= known ? g_strchomp(lines[line - 1]) : "");
        g_string_replace(text, "\t", "    ", 0);
        ADD_ROW(SourceRow, table, .count = (int64_t)count, .share_pct = percent(count, total),
                .line = line, .text = line <= known ? text->str : NULL, .file = path);
    }
}

void annotate_function(Annotator *annotator, Report *report, unsigned function, HitKind basis,
                       const GArray *hits)
{
    static const char *const counted[HIT_KINDS] = {
        "samples, which tend to land just after a slow instruction",
        "samples, with those in what it calls", "of waiting, summed over threads",
        "accesses to contended cache lines"};
    double total = 0;
    FOR_EACH (Hit, hit, hits)
        total += hit->count;
    Table *source = report_add(report, &source_table);
    source->title = report_printf(report, "Source of %s",
                                  AT(Function, report->view->profile->functions, function)->name);
    if (!view_is_script(report->view, function))
        annotate_code(annotator, report, function, hits, total);
    annotate_source(annotator, source, report_find(report, &assembly_table), function, hits, total);
    /* Waits are counted in microseconds. */
    g_autofree char *amount =
        basis == HITS_WAIT ? quantity_with_unit(total / 1e6, "s") : g_strdup_printf("%.0f", total);
    const PlannedMetric *count = report->view->count;
    if (count)
        table_note(source, "Shares are of its %s simulated %s%s.", amount, count->name,
                   basis == HITS_TOTAL ? ", with those in what it calls" : "");
    else
        table_note(source, "Shares are of its %s %s.", amount,
                   basis == HITS_SELF && view_is_script(report->view, function) ? "samples"
                                                                                : counted[basis]);
}

static void note_namesakes(Table *source, const View *view, const GArray *hits, unsigned chosen)
{
    const GArray *functions = view->profile->functions;
    const Function *shown = AT(Function, functions, chosen);
    for (unsigned i = 0; i < functions->len; i++) {
        const Function *other = AT(Function, functions, i);
        if (i == chosen || other->symbol != shown->symbol || hits_in(view, hits, i, NULL) == 0)
            continue;
        if (other->module == shown->module)
            table_note(source, "Another function has this name: '%s'.", other->name);
        else
            table_note(source, "Another function has this name: '%s (%s)'.", other->name,
                       AT(CodeModule, view->profile->modules, other->module)->name);
    }
}

bool analyse_function(Report *report, const char *name, bool sharing, GError **error)
{
    const View *view = report->view;
    HitKind basis = sharing ? HITS_SHARING : HITS_SELF;
    g_autoptr(GArray) hits = all_hits(view, basis);
    g_autoptr(GArray) own = ARRAY_OF(Hit);
    unsigned function = 0;
    if (!choose_function(view, hits, name, sharing, &function, error))
        return false;
    hits_in(view, hits, function, own);
    g_auto(Annotator) annotator = annotator_new(view);
    basis = !sharing && view_is_script(view, function) ? HITS_TOTAL : basis;
    annotate_function(&annotator, report, function, basis, own);
    note_namesakes(report_find(report, &source_table), view, hits, function);
    return true;
}
