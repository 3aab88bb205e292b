/* Chrome's trace event JSON, which Perfetto opens: a slice for each span of each thread, and on a
 * track beside them one for each call of a region. */
#include "tools/render/export/export.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/model/imported.h"
#include "tools/render/json.h"

static void put(FILE *file, json_t *event, bool *first)
{
    put_json(file, *first ? "\n" : ",\n", event, JSON_COMPACT);
    *first = false;
}

static json_t *event_of(const Thread *thread, const char *phase, const char *name, json_t *args)
{
    return json_pack("{ss so si si so}", "ph", phase, "name", text_json(name), "pid", thread->pid,
                     "tid", thread->tid, "args", args);
}

/* `kind` is "thread_name" or "process_name". */
static json_t *name_event(const Thread *thread, const char *kind, const char *name)
{
    return event_of(thread, "M", kind, json_pack("{so}", "name", text_json(name)));
}

static json_t *slice(json_t *event, const char *category, uint64_t start_ns, uint64_t length_ns)
{
    json_object_set_new(event, "cat", json_string(category));
    json_object_set_new(event, "ts", json_real(start_ns / 1e3));
    json_object_set_new(event, "dur", json_real(length_ns / 1e3));
    return event;
}

static json_t *span_event(const View *view, const Span *span)
{
    json_t *args = json_object();
    if (span_is_wait(span)) {
        json_t *frames = json_array();
        for (unsigned stack = AT(Wait, view->profile->waits, span->wait)->stack; stack;
             stack = view_caller(view, stack))
            json_array_append_new(frames,
                                  text_json(view_function(view, view_location(view, stack))->name));
        json_object_set_new(args, "resource", text_json(view_resource_of(view, span->wait)->name));
        json_object_set_new(args, "stack", frames);
    }
    if (span->trap_ns)
        json_object_set_new(args, "trap_us", json_real(span->trap_ns / 1e3));
    if (span->merged)
        json_object_set_new(args, "sum_of_short_spans", json_true());
    json_t *event =
        event_of(AT(Thread, view->recording->threads, span->thread), "X",
                 state_is_running(span->state) ? "running" : state_names[span->state], args);
    return slice(event, "state", span->start_ns, span->length_ns);
}

/* Regions overlap a thread's states without nesting in them, so they need a track of their own. */
static Thread region_track(const Thread *thread, unsigned number)
{
    enum { ABOVE_ALL_TIDS = 1 << 22 };
    return (Thread){.pid = thread->pid, .tid = thread->tid + (int)(number + 1) * ABOVE_ALL_TIDS};
}

static json_t *region_event(const View *view, const RegionSpan *span, const Thread *track)
{
    const GArray *regions = view->recording->regions;
    const Thread *thread = AT(Thread, view->recording->threads, span->thread);
    g_autofree char *path = region_path(regions, span->region);
    json_t *args = json_pack("{so si}", "path", text_json(path), "tid", thread->tid);
    if (span->unfinished)
        json_object_set_new(args, "unfinished", json_true());
    return slice(event_of(track, "X", AT(Region, regions, span->region)->name, args), "region",
                 span->start_ns, span->length_ns);
}

/* Viewers drop a slice that does not nest. `ends` has those of the track's open slices. */
static bool place_on_track(GArray *ends, const RegionSpan *span)
{
    uint64_t end = span->start_ns + span->length_ns;
    while (ends->len && *AT(uint64_t, ends, ends->len - 1) <= span->start_ns)
        g_array_set_size(ends, ends->len - 1);
    if (ends->len && *AT(uint64_t, ends, ends->len - 1) < end)
        return false;
    g_array_append_val(ends, end);
    return true;
}

static void put_regions(FILE *file, const View *view, bool *first)
{
    enum { LAST_TRACK = 64 };
    g_autoptr(GHashTable) tracks = pair_table_new((GDestroyNotify)g_array_unref);
    FOR_EACH (RegionSpan, span, view->region_spans) {
        const Thread *thread = AT(Thread, view->recording->threads, span->thread);
        for (unsigned number = 0;; number++) {
            Thread track = region_track(thread, number);
            GArray *ends = g_hash_table_lookup(tracks, pair_key(span->thread, number));
            if (!ends) {
                g_hash_table_insert(tracks, pair_key(span->thread, number),
                                    ends = ARRAY_OF(uint64_t));
                g_autofree char *name = g_strdup_printf("%s %d: %sregions", thread->name,
                                                        thread->tid, number ? "overlapping " : "");
                put(file, name_event(&track, "thread_name", name), first);
            }
            if (place_on_track(ends, span) || number == LAST_TRACK) {
                put(file, region_event(view, span, &track), first);
                break;
            }
        }
    }
}

static bool write_trace(Canvas *canvas, const Report *report, GError **error)
{
    const View *view = report->view;
    if (!export_has_samples(report, error))
        return false;
    if (view->recording->threads->len == 0 && view->samples)
        return fail(error, ERROR_INPUT, "a trace is of one rank; choose it with --node");
    if (view->count)
        return fail(error, ERROR_INPUT, "a simulated run has no times, so it has no trace");
    if (profile_is_imported(view->profile) && view->profile->spans->len == 0)
        return fail(
            error, ERROR_INPUT,
            "a trace needs all context switches, which 'perf record --switch-events' records");
    bool first = true;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", canvas->file);
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        const Thread *thread = AT(Thread, view->recording->threads, i);
        if (view->threads[i].shown)
            put(canvas->file, name_event(thread, "thread_name", thread->name), &first);
        if (view->threads[i].shown && thread->tid == thread->pid)
            put(canvas->file, name_event(thread, "process_name", thread->name), &first);
    }
    FOR_EACH (Span, span, view->spans)
        put(canvas->file, span_event(view, span), &first);
    put_regions(canvas->file, view, &first);
    fputs("\n]}\n", canvas->file);
    return true;
}

const Format trace_format = {
    .name = "trace", .extension = "trace", .write = write_trace, .is_json = true};
