#include "tools/analyse/profile/files.h"

#include "events/base/each.h"
#include "tools/analyse/view/file_use.h"

#include <math.h>

DEFINE_TABLE(files, FileRow, BASIS_SWITCHES, ON_LOSS_MARKED, .title = "Files",
             .row = "file, pipe or socket",
             .order = {COLUMN(FileRow, wait_s), COLUMN(FileRow, requests)}, .top = 6);

static double if_known(bool known, uint64_t amount)
{
    return known ? (double)amount : NAN;
}

static const char *why_not_given(const FileUse *use, bool counted)
{
    if (use->is_guess)
        return "its bytes cannot be told from those of other files, so they are in [other]";
    if (!counted)
        return "no read or write of it was seen";
    if (use->may_lack)
        return "some of the bytes in [other] may be its own";
    return file_use_is_mixed(use) ? "its requests cannot be told from those of other files" : NULL;
}

static void add_amounts(FileRow *row, const FileUse *use, bool is_file)
{
    const Transfer *sum = &use->sum;
    bool reads = is_within_a_fifth(sum->read_bytes, sum->read_doubt);
    bool writes = is_within_a_fifth(sum->write_bytes, sum->write_doubt);
    row->bytes = (double)(sum->read_bytes + sum->write_bytes);
    row->read_bytes = if_known(reads, sum->read_bytes);
    row->write_bytes = if_known(writes, sum->write_bytes);
    if (!file_use_is_mixed(use)) {
        row->requests = (double)(sum->reads + sum->writes);
        row->reads = if_known(reads, sum->reads);
        row->writes = if_known(writes, sum->writes);
        row->mean_request_bytes = row->requests ? row->bytes / row->requests : NAN;
    }
    if (is_file && reads) {
        row->device_read_bytes = (double)sum->device_read_bytes;
        row->cache_read_bytes = MAX(row->read_bytes - row->device_read_bytes, 0);
        row->cached_pct = percent(row->cache_read_bytes, row->read_bytes);
    }
}

static void add_file(Table *table, const View *view, const FileUse *uses, unsigned index)
{
    const Resource *resource = AT(Resource, view->profile->resources, index);
    const FileUse *use = &uses[index];
    const Transfer *sum = &use->sum;
    bool is_file = resource->kind == RESOURCE_FILE, known = resource->kind != RESOURCE_UNKNOWN;
    bool counted = sum->reads + sum->writes + sum->read_bytes + sum->write_bytes;
    bool waited_for = is_file && resource->mode && use->times.wait_s > 0;
    if (!counted && !use->is_guess && !waited_for)
        return;
    bool exact =
        view_has_exact_transfers(view) && !sum->read_doubt && !sum->write_doubt && !use->may_lack;
    counted |= exact;
    bool is_timed = known && is_wait_known(view, uses, use->times.wait_s);
    FileRow row = NEW_ROW(
        FileRow, .path = known ? resource->name : "[other]", .mode = resource->mode,
        .access = !is_file || sum->sequential + sum->random == 0 ? NULL
                  : sum->random * 4 > sum->sequential            ? "random"
                                                                 : "sequential",
        .wait_s = is_timed ? use->times.wait_s : NAN, .kind = resource_kind_names[resource->kind],
        .size = if_known(is_file, resource->size), .file_system = resource->file_system,
        .device = resource->device, .at_stake_s = is_timed ? use->times.stake_s : NAN,
        .quality = exact     ? "exact"
                   : counted ? "estimated"
                             : "unavailable",
        .reason = why_not_given(use, counted));
    if (counted)
        add_amounts(&row, use, is_file);
    PUT_ROW(FileRow, table, &row);
    if (is_file && resource->file_system && table_rows(table) <= 3)
        table_note(table, "%s is on %s%s%s.", resource->name, resource->file_system,
                   resource->device ? ", " : "", resource->device ?: "");
}

/* Together, the requests that cannot be told apart are known. Their bytes have rows already. */
static void add_mixed(Table *table, const View *view, const FileUse *uses)
{
    Transfer sum = {0};
    for (const FileUse *use = uses; use < uses + view->profile->resources->len; use++) {
        if (!file_use_is_mixed(use))
            continue;
        sum.reads += use->sum.reads;
        sum.writes += use->sum.writes;
        sum.read_bytes += use->sum.read_bytes;
        sum.write_bytes += use->sum.write_bytes;
    }
    uint64_t requests = sum.reads + sum.writes;
    if (!requests)
        return;
    ADD_ROW(FileRow, table, .path = MIXED_FILES, .kind = resource_kind_names[RESOURCE_UNKNOWN],
            .requests = requests, .reads = sum.reads, .writes = sum.writes,
            .mean_request_bytes = (double)(sum.read_bytes + sum.write_bytes) / (double)requests,
            .quality = "estimated");
    table_note(table, MIXED_FILES
               " has the requests of the files that show none: they were in use together.");
}

static void fill(Report *report)
{
    const View *view = report->view;
    g_autofree FileUse *uses = file_uses(view);
    Table *table = report_add(report, &files_table);
    bool any_guess = false, all_exact = true;
    for (unsigned i = 0; i < view->profile->resources->len; i++) {
        add_file(table, view, uses, i);
        any_guess |= uses[i].is_guess;
        all_exact &= !uses[i].may_lack && !uses[i].sum.read_doubt && !uses[i].sum.write_doubt;
    }
    table_finish(table);
    add_mixed(table, view, uses);
    /* The loader's few reads alone are not worth a table. */
    const FileRow *first = ROW(FileRow, table, 0);
    table->in_summary =
        table_rows(table) > (first && g_str_equal(first->path, "[other]") && first->requests < 100);
    if (table_rows(table))
        table_note(table, "%s [other] is what could not be tied to a file%s.",
                   view_has_exact_transfers(view) && all_exact
                       ? "Requests and bytes are exact; the cached share is estimated."
                   : view_has_exact_transfers(view)
                       ? "Requests are traced, but a file may lack some that are in [other]."
                   : view->profile->sampling.traces_io
                       ? "Estimated."
                       : "Estimated; as root, --trace-io counts exactly.",
                   any_guess ? ", such as the bytes of those that show none" : "");
    else if (!view->profile->sampling.traces_io)
        table_note(
            table,
            "No use was seen, which does not rule it out; as root, --trace-io counts exactly.");
    if (table->in_summary && !is_wait_known(view, uses, 0))
        table_note(table, UNSEEN_WAITS_NOTE);
    if (view_cuts_transfers(view))
        table_note(table, "Requests are dated late, mostly by up to 20 ms, and those of a process "
                          "may go to another of its threads.");
}

const Analysis files_analysis = {
    .needs = NEEDS_PROFILE, .fill = fill, .tables = TABLES(&files_table)};
