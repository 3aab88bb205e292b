#include "tools/report/report.h"

#include "events/base/each.h"
#include "tools/report/quantity_text.h"

static void free_summands(gpointer summands)
{
    g_ptr_array_unref(((Summands *)summands)->rows);
    g_free(summands);
}

Report *report_new(const Recording *recording)
{
    Report report = {.recording = recording,
                     .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free),
                     .findings = ARRAY_OF(Finding),
                     .summands = g_ptr_array_new_with_free_func(free_summands),
                     .strings = g_string_chunk_new(4096)};
    return g_memdup2(&report, sizeof report);
}

void report_free(Report *report)
{
    if (!report)
        return;
    g_ptr_array_unref(report->tables);
    g_array_unref(report->findings);
    g_ptr_array_unref(report->summands);
    g_string_chunk_free(report->strings);
    g_free(report);
}

Table *report_add(Report *report, const TableType *type)
{
    Table *table = table_new(type, report->strings);
    g_ptr_array_add(report->tables, table);
    return table;
}

Table *report_find(const Report *report, const TableType *type)
{
    FOR_EACH_PTR (Table, table, report->tables)
        if (table->type == type)
            return table;
    return NULL;
}

Table *report_table(const Report *report, const char *name)
{
    FOR_EACH_PTR (Table, table, report->tables)
        if (g_ascii_strcasecmp(table->name, name) == 0)
            return table;
    return NULL;
}

Table *report_table_of(const Report *report, const void *row)
{
    FOR_EACH_PTR (Table, table, report->tables)
        if (table_index_of(table, row) >= 0)
            return table;
    return NULL;
}

const char *report_printf(Report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return g_string_chunk_insert_const(report->strings, text);
}

const char *report_quantity(Report *report, double number, const char *unit)
{
    g_autofree char *text = quantity_with_unit(number, unit);
    return g_string_chunk_insert_const(report->strings, text);
}

Summands *report_summands(Report *report, const char *column)
{
    Summands *summands = g_memdup2(&(Summands){column, g_ptr_array_new(), NULL}, sizeof *summands);
    g_ptr_array_add(report->summands, summands);
    return summands;
}

static bool goes_before(const Finding *new, const Finding *old)
{
    FindingPlace place = new->rule->place, other = old->rule->place;
    if (place != other || place != PLACE_BY_STAKE)
        return place < other;
    if (new->is_note != old->is_note)
        return old->is_note;
    return isnan(old->at_stake_s) ? !isnan(new->at_stake_s) : new->at_stake_s > old->at_stake_s;
}

void report_conclude(Report *report, Finding finding)
{
    const FindingRule *rule = finding.rule;
    for (size_t i = 0; i < G_N_ELEMENTS(finding.evidence); i++) {
        if (!finding.evidence[i])
            continue;
        Table *table = report_table_of(report, finding.evidence[i]);
        g_assert(table);
        table->is_cited = true;
        finding.table = finding.table ?: table->name;
    }
    finding.table = finding.table ?: rule->table->name;
    finding.kind = finding.kind ?: rule->kind;
    finding.advice = finding.advice ?: rule->advice;
    finding.is_note |= rule->is_note;
    unsigned at = 0;
    while (at < report->findings->len && !goes_before(&finding, AT(Finding, report->findings, at)))
        at++;
    g_array_insert_val(report->findings, at, finding);
}

bool report_has_finding(const Report *report, const FindingRule *rule)
{
    FOR_EACH (Finding, finding, report->findings)
        if (g_str_equal(finding->kind, rule->kind))
            return true;
    return false;
}
