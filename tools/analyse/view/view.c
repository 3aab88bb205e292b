#include "tools/analyse/view/view.h"

#include "events/base/each.h"
#include "events/base/wildcard.h"
#include "tools/analyse/view/imported.h"

#include <math.h>
#include <stdlib.h>

double percent(double part, double whole)
{
    return whole > 0 && !isnan(part) ? MIN(100 * part / whole, 100) : NAN;
}

static bool is_listed(char **list, int id, const char *name)
{
    for (char **item = list; *item; item++)
        if (g_str_equal(*item, name) ||
            (g_ascii_string_to_unsigned(*item, 10, 0, G_MAXINT, NULL, NULL) && atoi(*item) == id))
            return true;
    return false;
}

GPtrArray *view_unmatched(const View *view)
{
    GPtrArray *unmatched = g_ptr_array_new_with_free_func(g_free);
    for (int of_processes = 0; of_processes < 2; of_processes++) {
        const char *list = of_processes ? view->options.process : view->options.thread;
        g_auto(GStrv) items = g_strsplit(list ?: "", ",", -1);
        for (char **item = items; *item; item++) {
            bool found = !**item;
            FOR_EACH (Thread, thread, view->recording->threads)
                found = found || ((!of_processes || thread->tid == thread->pid) &&
                                  is_listed((char *[]){*item, NULL}, thread->tid, thread->name));
            if (!found)
                g_ptr_array_add(unmatched, g_strdup(*item));
        }
    }
    return unmatched;
}

static bool choose_threads(View *view, GError **error)
{
    const ViewOptions *options = &view->options;
    const GArray *threads = view->recording->threads;
    g_auto(GStrv) tids = g_strsplit(options->thread ?: "", ",", -1);
    g_auto(GStrv) pids = g_strsplit(options->process ?: "", ",", -1);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    FOR_EACH (Thread, thread, threads)
        if (thread->tid == thread->pid && is_listed(pids, thread->pid, thread->name))
            g_hash_table_add(processes, GINT_TO_POINTER(thread->pid));
    bool any = !options->thread && !options->process;
    for (unsigned i = 0; i < threads->len; i++) {
        const Thread *thread = AT(Thread, threads, i);
        any |= view->threads[i].shown =
            (!options->only || options->only[i]) &&
            (!options->thread || is_listed(tids, thread->tid, thread->name)) &&
            (!options->process || g_hash_table_contains(processes, GINT_TO_POINTER(thread->pid)));
    }
    return any || fail(error, ERROR_INPUT, "the recording has no %s '%s' (see --view threads)",
                       options->thread ? "thread" : "process", options->thread ?: options->process);
}

static bool matches_any(const GPtrArray *lists, const CodeModule *module)
{
    for (unsigned i = 0; lists && i < lists->len; i++) {
        g_auto(GStrv) patterns = g_strsplit(lists->pdata[i], ",", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (wildcard_matches(*pattern, module->name) ||
                wildcard_matches(*pattern, module->base_name ?: "") ||
                wildcard_matches(*pattern, module->path ?: ""))
                return true;
    }
    return false;
}

bool view_cuts_time(const View *view)
{
    return view->options.from_ns ||
           view->options.to_ns != AT(Run, view->recording->runs, 0)->elapsed_ns;
}

bool view_chooses_processes(const View *view)
{
    return view->options.process || view->options.cgroup || view->options.program ||
           view->options.only;
}

bool view_is_partial(const View *view)
{
    return view->options.thread || view_chooses_processes(view) || view_cuts_time(view);
}

bool view_shows(const View *view, unsigned thread, uint64_t time_ns)
{
    const ThreadTimes *times = &view->threads[thread];
    if (times->windows) {
        const Interval *window = view_window_after(times, time_ns);
        return window && window->start_ns <= time_ns;
    }
    return times->shown && time_ns >= view->options.from_ns && time_ns <= view->options.to_ns;
}

View *view_new(const Recording *recording, const ViewOptions *options, GError **error)
{
    const Profile *profile = recording->profile;
    g_autoptr(View) view = g_new0(View, 1);
    *view = (View){.recording = recording,
                   .profile = profile,
                   .options = *options,
                   .loss = loss_of(recording),
                   .spans = ARRAY_OF(Span),
                   .region_spans = ARRAY_OF(RegionSpan),
                   .gaps = ARRAY_OF(Gap),
                   .threads = g_new0(ThreadTimes, recording->threads->len),
                   .stack_s = g_new0(double, profile->stacks->len),
                   .waits = g_new0(WaitTimes, profile->waits->len),
                   .is_system = g_new(bool, profile->modules->len)};
    for (unsigned i = 0; i < recording->threads->len; i++)
        view->threads[i].critical_s = NAN;
    bool is_simulated = recording->plan->simulated;
    if (is_simulated &&
        (options->from_ns || options->to_ns || options->has_moment || options->region)) {
        fail(error, ERROR_INPUT,
             "a simulated run has no times, so --from, --to, --at and --region do not apply");
        return NULL;
    }
    uint64_t elapsed = MIN(AT(Run, recording->runs, 0)->elapsed_ns, G_MAXINT64 / 2);
    view->options.to_ns = options->to_ns ? MIN(options->to_ns, elapsed) : elapsed;
    if ((options->from_ns && options->from_ns >= view->options.to_ns) ||
        (options->has_moment && options->moment_ns > elapsed)) {
        fail(error, ERROR_INPUT, "no such time: the recording runs from 0 to %.3f s",
             elapsed / 1e9);
        return NULL;
    }
    view->run_s = (view->options.to_ns - options->from_ns) / 1e9;
    if (!choose_threads(view, error) || !view_choose_programs(view, error) ||
        !view_take_regions(view, error))
        return NULL;
    for (unsigned i = 0; i < profile->modules->len; i++) {
        const CodeModule *module = AT(CodeModule, profile->modules, i);
        view->is_system[i] = !matches_any(options->user, module) &&
                             (module_is_system(module) || matches_any(options->system, module));
    }
    if (is_simulated)
        return view_take_costs(view, error) ? g_steal_pointer(&view) : NULL;
    if (view->loss != LOSS_GRAVE)
        view_add_times(view);
    (profile_is_imported(profile) ? view_add_imported : view_add_shares)(view);
    view_assign_blame(view);
    view_split_programs(view);
    view->is_idle = view_idle_threads(view);
    return g_steal_pointer(&view);
}

void view_free(View *view)
{
    if (!view)
        return;
    view_clear_blame(view);
    g_array_unref(view->spans);
    g_array_unref(view->gaps);
    g_array_unref(view->region_spans);
    for (unsigned i = 0; view->chosen_regions && i < view->recording->threads->len; i++)
        g_clear_pointer(&view->threads[i].windows, g_array_unref);
    g_free(view->chosen_regions);
    g_free(view->threads);
    g_free(view->stack_s);
    g_free(view->waits);
    g_free(view->is_system);
    programs_free(view->programs);
    g_free(view->is_idle);
    g_free(view);
}

const Resource *view_resource_of(const View *view, unsigned wait)
{
    return AT(Resource, view->profile->resources, AT(Wait, view->profile->waits, wait)->resource);
}

double *view_coverage(const View *view, unsigned keys,
                      int (*key_of)(const View *, const Span *, const void *), const void *data)
{
    double *seconds = g_new0(double, keys);
    g_autofree uint64_t *covered_until = g_new0(uint64_t, keys);
    FOR_EACH (Span, span, view->spans) {
        int key = key_of(view, span, data);
        uint64_t end = span->start_ns + span->length_ns;
        if (key < 0 || end <= covered_until[key])
            continue;
        seconds[key] += (end - MAX(span->start_ns, covered_until[key])) / 1e9;
        covered_until[key] = end;
    }
    return seconds;
}
