#include "tools/cli/outputs.h"

#include "events/base/each.h"
#include "events/base/suggest.h"
#include "events/model/imported.h"
#include "tools/analyse/counts/metrics.h"
#include "tools/cli/inputs.h"
#include "tools/cli/outfile.h"
#include "tools/cli/outname.h"
#include "tools/render/export/export.h"
#include "tools/store/imported.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static GPtrArray *names, *view_lists;
static const char *format_name;

const Option output_options[] = {
    {"output", 'o', "FILE", "write FILE, in the format of its extension; - is stdout",
     .values = &names},
    {"format", 0, "FORMAT", "for the terminal and -o -: text, json, csv, md or html",
     .value = &format_name},
    {"view", 0, "TABLE,...", "only these tables, in full; or all", .values = &view_lists},
    {0}};

typedef struct {
    OutFile *file; /* NULL for a standard stream */
    const Format *format;
    Canvas canvas;
    bool has_failed; /* at the last interval */
} Output;

struct Outputs {
    GArray *list;
    GPtrArray *files; /* those of the list, and the log */
    OutFile *log;
    char **views;
    StoreSlot *slot;
    bool slot_lent;
};

static const Outputs *open_outputs;

static Canvas stream_canvas(FILE *stream)
{
    struct winsize size = {0};
    bool terminal = isatty(fileno(stream));
    if (terminal)
        ioctl(fileno(stream), TIOCGWINSZ, &size);
    int columns = atoi(g_getenv("COLUMNS") ?: "0");
    return (Canvas){.file = stream,
                    .width = columns > 0                ? columns
                             : terminal && !size.ws_col ? 80
                                                        : size.ws_col,
                    .colour = terminal && !*(g_getenv("NO_COLOR") ?: "") &&
                              g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_file(&status, file);
}

static bool refuse_clash(const char *first, const char *second, GError **error)
{
    return fail(error, ERROR_INPUT, "%s and %s are one file; give each output its own", first,
                second);
}

static bool spares_others(const Outputs *outputs, const char *path, GError **error)
{
    FOR_EACH_PTR (OutFile, other, outputs->files)
        if (outfile_is_replaced(other) && leads_to(path, outfile_status(other)))
            return refuse_clash(outfile_path(other), path, error);
    return true;
}

static bool spares_reports(const Outputs *outputs, const char *recording, GError **error)
{
    static const char *const endings[] = {"", ".old", "-journal", ".old-journal"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(recording, endings[i], NULL);
        if (!spares_others(outputs, path, error))
            return false;
    }
    return true;
}

static bool spares_input(const char *name, const struct stat *output, GError **error)
{
    const char *input = inputs_find(output);
    struct stat status;
    if (!input && S_ISREG(output->st_mode) && fstat(STDIN_FILENO, &status) == 0 &&
        is_same_file(&status, output) && status.st_size)
        input = "stdin";
    if (input && g_str_equal(input, name))
        return fail(error, ERROR_INPUT,
                    "%s is an input of this run, and would be destroyed; give the output "
                    "another name",
                    name);
    return !input || fail(error, ERROR_INPUT,
                          "%s is the same file as %s, an input of this run, which would be "
                          "destroyed; give the output another name",
                          name, input);
}

static bool spares_inputs(const OutFile *file, GError **error)
{
    return !file || !outfile_is_replaced(file) ||
           spares_input(outfile_path(file), outfile_status(file), error);
}

bool outputs_spare_inputs(const Outputs *outputs, GError **error)
{
    FOR_EACH_PTR (OutFile, file, outputs->files)
        if (!spares_inputs(file, error))
            return false;
    StoreSlot *slot = outputs->slot;
    if (slot && inputs_perfset_reads(slot->old)) {
        g_autofree char *input = slot->old;
        slot->old = outname_with_pid(input);
        g_autofree char *message = g_strdup_printf(
            "%s is an input, so if %s is replaced, it becomes %s", input, slot->path, slot->old);
        complain("perfset: ", message);
    }
    return !slot || spares_reports(outputs, slot->path, error);
}

static StoreSlot *claim_recording(const char *path, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    StoreSlot *slot = slot_claim(path, &refusal);
    if (slot || refusal->code != ERROR_UNAVAILABLE) {
        if (refusal)
            g_propagate_error(error, g_steal_pointer(&refusal));
        return slot;
    }
    g_autofree char *own = outname_with_pid(path);
    g_autofree char *message = g_strdup_printf("%s; writing %s", refusal->message, own);
    complain("perfset: ", message);
    return slot_claim(own, error);
}

static bool add_recording(Outputs *outputs, const char *pattern, GError **error)
{
    g_autofree char *path = outname_expand(pattern, error);
    if (!path)
        return false;
    if (outputs->slot)
        return fail(error, ERROR_INPUT, "-o may name one .pset file");
    return spares_reports(outputs, path, error) && (outputs->slot = claim_recording(path, error)) &&
           outputs_spare_inputs(outputs, error);
}

static OutFile *open_file(Outputs *outputs, const char *path, GError **error)
{
    OutFile *file = spares_others(outputs, path, error) ? outfile_open(path, error) : NULL;
    if (file)
        g_ptr_array_add(outputs->files, file);
    return file && outputs_spare_inputs(outputs, error) ? file : NULL;
}

static bool is_written_already(const Outputs *outputs, const char *path, const Format *format)
{
    FOR_EACH (Output, output, outputs->list)
        if (output->file && output->format == format &&
            g_str_equal(outfile_path(output->file), path))
            return true;
    return false;
}

static bool add_file(Outputs *outputs, const char *pattern, const Format *chosen, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(pattern, -1);
    if (g_str_has_suffix(lower, ".pset"))
        return add_recording(outputs, pattern, error);
    g_autofree char *path = outname_expand(pattern, error);
    if (!path)
        return false;
    Output output = {.format = format_by_extension(path) ?: chosen};
    if (chosen && chosen->is_json && output.format == &json_format)
        output.format = chosen;
    if (!output.format && g_str_has_prefix(path, "/dev/"))
        output.format = &text_format;
    if (!output.format)
        return fail(error, ERROR_INPUT,
                    "'%s' has no known extension, such as .json, .csv, .html, .md or "
                    ".txt; give it one, or use --format",
                    path);
    if (is_written_already(outputs, path, output.format))
        return true;
    if (!(output.file = open_file(outputs, path, error)))
        return false;
    output.canvas.rewindable = outfile_is_replaced(output.file);
    g_array_append_val(outputs->list, output);
    return true;
}

static char **split_views(void)
{
    if (!view_lists)
        return NULL;
    g_autoptr(GStrvBuilder) views = g_strv_builder_new();
    FOR_EACH_PTR (char, list, view_lists) {
        g_autofree char *lower = g_ascii_strdown(*list ? list : " ", -1);
        g_auto(GStrv) parts = g_strsplit(lower, ",", -1);
        for (char **part = parts; *part; part++)
            g_strv_builder_add(views, g_strstrip(*part));
    }
    return g_strv_builder_end(views);
}

static void add_stream(Outputs *outputs, FILE *stream, const Format *chosen)
{
    Output output = {.format = chosen ?: &text_format, .canvas = stream_canvas(stream)};
    /* Unbuffered, stderr would take a system call for every few bytes. */
    setvbuf(stream, NULL, _IOFBF, 0);
    g_array_append_val(outputs->list, output);
}

Outputs *outputs_open(FILE *usual, const char *recording, GError **error)
{
    g_autoptr(Outputs) outputs = g_new0(Outputs, 1);
    outputs->list = ARRAY_OF(Output);
    outputs->files = g_ptr_array_new_with_free_func((GDestroyNotify)outfile_free);
    outputs->views = split_views();
    open_outputs = outputs;
    const Format *chosen = format_name ? format_by_name(format_name, error) : NULL;
    if (format_name && !chosen)
        return NULL;
    for (unsigned i = 0; names && i < names->len; i++) {
        if (g_str_equal(names->pdata[i], "-"))
            add_stream(outputs, stdout, chosen);
        else if (!add_file(outputs, names->pdata[i], chosen, error))
            return NULL;
    }
    if (recording && !outputs->slot && !add_recording(outputs, recording, error))
        return NULL;
    if (!names || (recording && outputs->list->len == 0))
        add_stream(outputs, usual, chosen);
    FOR_EACH (Output, output, outputs->list)
        output->canvas.views = outputs->views;
    return g_steal_pointer(&outputs);
}

bool outputs_add(Outputs *outputs, const char *name, const Format *format, GError **error)
{
    unsigned index = outputs->list->len;
    format = format ?: format_by_name(format_name ?: "text", NULL);
    if (g_str_equal(name, "-") && !names)
        index = 0; /* in place of the usual report, which would spoil it */
    else if (g_str_equal(name, "-"))
        add_stream(outputs, stdout, format);
    else if (!add_file(outputs, name, format, error))
        return false;
    if (index < outputs->list->len) {
        AT(Output, outputs->list, index)->format = format;
        AT(Output, outputs->list, index)->canvas.views = outputs->views;
    }
    return true;
}

FILE *outputs_add_log(Outputs *outputs, const char *name, GError **error)
{
    g_autofree char *path =
        g_str_equal(name, "-") ? g_strdup("/dev/stdout") : outname_expand(name, error);
    outputs->log = path ? open_file(outputs, path, error) : NULL;
    return outputs->log ? outfile_log(outputs->log) : NULL;
}

bool outputs_have_report(const Outputs *outputs)
{
    return outputs->list->len > 0;
}

void outputs_free(Outputs *outputs)
{
    if (!outputs)
        return;
    open_outputs = NULL;
    g_ptr_array_unref(outputs->files);
    slot_release(outputs->slot);
    FOR_EACH (Output, output, outputs->list)
        g_clear_pointer(&output->canvas.sums, g_tree_unref);
    g_array_unref(outputs->list);
    g_strfreev(outputs->views);
    g_free(outputs);
}

void outputs_abandon(void)
{
    if (!open_outputs)
        return;
    FOR_EACH_PTR (OutFile, file, open_outputs->files)
        outfile_abandon(file);
    if (open_outputs->slot)
        slot_abandon(open_outputs->slot);
}

StoreSlot *outputs_slot(Outputs *outputs)
{
    outputs->slot_lent = true;
    return outputs->slot;
}

const char *outputs_recording_path(const Outputs *outputs)
{
    return outputs->slot ? outputs->slot->path : NULL;
}

bool outputs_ask_for(const Outputs *outputs, const char *table)
{
    return outputs->views && g_strv_contains((const char *const *)outputs->views, table);
}

static const char *hint_for(const char *view, const char *const *tables)
{
    if (g_strv_contains(tables, "nodes"))
        return "\n    'perfset report --node RANK' has all those of one rank.";
    if (g_strv_contains((const char *const[]){"sharing", "cachelines", "accesses", NULL}, view))
        return "\n    It takes 'perfset record --sharing'.";
    return g_str_equal(view, "first_touch") ? "\n    It takes 'perfset record --numa'." : "";
}

static bool check_views(const Outputs *outputs, const char *const *tables, GError **error)
{
    for (char **view = outputs->views; view && *view; view++) {
        if (g_strv_contains(tables, *view) || g_str_equal(*view, "findings") ||
            g_str_equal(*view, "all"))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)tables);
        return fail(error, ERROR_INPUT, "there is no table '%s'%s\n    tables: %s%s", *view,
                    suggest_among(*view, tables), known, hint_for(*view, tables));
    }
    return true;
}

bool outputs_check_views(const Outputs *outputs, const Command *command, GError **error)
{
    g_autofree const char **tables = command_tables(command);
    FOR_EACH (Output, output, outputs->list)
        if (output->format->table && !g_strv_contains(tables, output->format->table))
            return fail(error, ERROR_INPUT, "%s is for the runs of 'perfset compare'",
                        output->format->name);
    return check_views(outputs, tables, error);
}

bool outputs_check_formats(const Outputs *outputs, bool has_samples, GError **error)
{
    FOR_EACH (Output, output, outputs->list) {
        const Format *format = output->format;
        if (format == &dot_format || format == &svg_format)
            return fail(error, ERROR_INPUT,
                        "%s is for a flow graph, which only 'perfset annotate' draws",
                        format->name);
        if (!has_samples &&
            (format == &folded_format || format == &pprof_format || format == &trace_format))
            return fail(error, ERROR_INPUT, "%s needs samples, which 'perfset record' takes",
                        format->name);
    }
    return true;
}

static bool begin(Output *output, bool followed, GError **error)
{
    if (output->file)
        output->canvas.file = outfile_begin(output->file, followed, error);
    return output->canvas.file != NULL;
}

bool outputs_run_for_ever(const Outputs *outputs)
{
    bool any = false, all = !outputs->slot;
    FOR_EACH (Output, output, outputs->list) {
        any |= output->format->holds_latest;
        all &= output->format->write_interval != NULL;
    }
    return any && all;
}

/* A reader gets the old content or the new. A full disk now need not spoil the next interval. */
static void replace_content(Output *output, const Report *report)
{
    g_autoptr(GError) error = NULL;
    if (begin(output, false, &error)) {
        output->format->write_interval(&output->canvas, report);
        output->canvas.intervals++;
        outfile_finish(output->file, &error);
    }
    outfile_renew(output->file);
    if (error && !output->has_failed)
        complain("perfset: warning: ", error->message);
    output->has_failed = error != NULL;
}

void outputs_write_interval(Outputs *outputs, const Report *report)
{
    FOR_EACH (Output, output, outputs->list) {
        if (output->format->holds_latest && output->canvas.rewindable) {
            replace_content(output, report);
            continue;
        }
        Canvas fresh = {.views = outputs->views};
        if (!output->format->write_interval ||
            !canvas_wants(&fresh, report_find(report, &intervals_table), true) ||
            !begin(output, true, NULL))
            continue;
        output->format->write_interval(&output->canvas, report);
        output->canvas.intervals++;
        if (output->file)
            outfile_flush(output->file);
        else
            fflush(output->canvas.file);
    }
}

static bool store_recording(StoreSlot *slot, const Recording *recording, GError **error)
{
    if (profile_is_imported(recording->profile))
        return store_imported(slot, recording, error);
    return slot_store(slot, recording, NULL, error);
}

static bool write_one(Output *output, const Report *report, GError **error)
{
    if (!begin(output, false, error) || !output->format->write(&output->canvas, report, error))
        return false;
    if (output->file)
        return outfile_finish(output->file, error);
    return (fflush(output->canvas.file) == 0 && !ferror(output->canvas.file)) ||
           fail_errno(error, "cannot write the report");
}

/* A page and `annotate` read them, and a recording is of little use without them. */
static void add_profiled_files(const Profile *profile)
{
    FOR_EACH (CodeModule, module, profile->modules)
        inputs_add(module->path);
    FOR_EACH (Fingerprint, source, profile->fingerprints)
        inputs_add(source->path);
}

bool outputs_write(Outputs *outputs, const Report *report, GError **error)
{
    signal(SIGXFSZ, SIG_IGN);
    if (outputs->files->len && report->recording && report->recording->profile)
        add_profiled_files(report->recording->profile);
    bool ok = !outputs->slot || outputs->slot_lent ||
              store_recording(outputs->slot, report->recording, error);
    /* First, since it may share a stream with a report. */
    ok &= !outputs->log || outfile_finish(outputs->log, ok ? error : NULL);
    FOR_EACH (Output, output, outputs->list)
        ok &= spares_inputs(output->file, ok ? error : NULL) &&
              write_one(output, report, ok ? error : NULL);
    return ok;
}

/* CSV and the exports have no place for them. */
static void tell_unshown_warnings(const Outputs *outputs, const Recording *recording)
{
    FOR_EACH (Output, output, outputs->list)
        if (output->format->shows_warnings)
            return;
    FOR_EACH_PTR (char, warning, recording->warnings)
        complain("perfset: warning: ", warning);
}

bool print_report(const Report *report, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    FOR_EACH_PTR (Table, table, report->tables)
        g_ptr_array_add(tables, (gpointer)table->name);
    g_ptr_array_add(tables, NULL);
    g_autoptr(Outputs) outputs = outputs_open(stdout, NULL, error);
    if (outputs && outputs->slot &&
        !(report->recording && profile_is_imported(report->recording->profile)))
        return fail(
            error, ERROR_INPUT,
            "only stat, record and merge write a .pset file, and report from a perf.data file");
    if (!outputs || !check_views(outputs, (const char *const *)tables->pdata, error))
        return false;
    if (report->recording)
        tell_unshown_warnings(outputs, report->recording);
    return outputs_write(outputs, report, error);
}
