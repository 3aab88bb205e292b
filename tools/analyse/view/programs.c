#include "tools/analyse/view/programs.h"

#include "events/base/each.h"
#include "events/model/imported.h"
#include "events/model/program.h"

#include <stdlib.h>

typedef struct {
    const Thread *namer;
    uint64_t start_ns, end_ns;
} Lineage;

static void free_program(gpointer data)
{
    Program *program = data;
    view_free(program->view);
    g_free(program->only);
    g_free(program);
}

void programs_free(Programs *programs)
{
    if (!programs)
        return;
    g_ptr_array_unref(programs->list);
    g_free(programs->of_thread);
    g_free(programs);
}

/* From each program's id to its Lineage. */
static GHashTable *find_lineages(const Recording *recording)
{
    GHashTable *lineages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH (Thread, thread, recording->threads) {
        Lineage *lineage = g_hash_table_lookup(lineages, GINT_TO_POINTER(thread->program));
        if (!lineage) {
            lineage = g_memdup2(&(Lineage){thread, thread->start_ns, 0}, sizeof *lineage);
            g_hash_table_insert(lineages, GINT_TO_POINTER(thread->program), lineage);
        }
        if (thread->tid == thread->program)
            lineage->namer = thread;
        lineage->start_ns = MIN(lineage->start_ns, thread->start_ns);
        lineage->end_ns = MAX(lineage->end_ns, thread->ended ? thread->end_ns : G_MAXUINT64);
    }
    return lineages;
}

static const char *name_of(const Lineage *lineage)
{
    int id = lineage->namer->program;
    return id == PROGRAM_KERNEL     ? "[kernel]"
           : id == PROGRAM_RECORDER ? "[perfset]"
                                    : lineage->namer->name;
}

static void group_threads(const View *view, Programs *programs)
{
    enum { BRIEF_PART = 4 };
    const Recording *recording = view->recording;
    g_autoptr(GHashTable) lineages = find_lineages(recording);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL); /* the ids that have been met */
    uint64_t elapsed_ns = AT(Run, recording->runs, 0)->elapsed_ns;
    for (unsigned i = 0; i < recording->threads->len; i++) {
        const Thread *thread = AT(Thread, recording->threads, i);
        if (!(view->threads[i].life_s > 0))
            continue;
        const Lineage *lineage = g_hash_table_lookup(lineages, GINT_TO_POINTER(thread->program));
        bool is_brief =
            thread->program > 0 && lineage->end_ns - lineage->start_ns < elapsed_ns / BRIEF_PART;
        char *key = is_brief ? g_strconcat(name_of(lineage), "\n", lineage->namer->cgroup, NULL)
                             : g_strdup_printf("%d", thread->program);
        Program *program = g_hash_table_lookup(known, key);
        if (!program) {
            program = g_memdup2(
                &(Program){thread->program, name_of(lineage), .cgroup = lineage->namer->cgroup},
                sizeof *program);
            g_ptr_array_add(programs->list, program);
        }
        g_hash_table_insert(known, key, program);
        if (g_hash_table_add(runs, GINT_TO_POINTER(thread->program)) && program->threads)
            program->id = 0;
        programs->of_thread[i] = program;
        program->threads++;
        program->processes += thread->tid == thread->pid;
    }
}

static void add_times(const View *view, const Programs *programs)
{
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        Program *program = programs->of_thread[i];
        const double *state_s = view->threads[i].state_s;
        if (!program)
            continue;
        program->cpu_s += thread_running_s(&view->threads[i]);
        program->runqueue_s += state_s[STATE_LAT];
    }
    FOR_EACH (Span, span, view->spans) {
        ResourceKind kind = span_is_wait(span) ? view_resource_of(view, span->wait)->kind : 0;
        if (programs->of_thread[span->thread] &&
            (kind == RESOURCE_LOCK || (kind >= RESOURCE_FILE && kind <= RESOURCE_FAULT)))
            programs->of_thread[span->thread]->held_s += (double)span->length_ns / 1e9;
    }
}

static double busy_s(const Program *program)
{
    return program->cpu_s + program->runqueue_s + program->held_s;
}

static int compare_busyness(gconstpointer left, gconstpointer right)
{
    double a = busy_s(*(Program *const *)left), b = busy_s(*(Program *const *)right);
    return (a < b) - (a > b);
}

static void take_own_view(View *view, Program *program)
{
    unsigned count = view->recording->threads->len;
    program->only = g_new(bool, count);
    for (unsigned i = 0; i < count; i++)
        program->only[i] = view->programs->of_thread[i] == program;
    ViewOptions options = view->options;
    options.only = program->only;
    options.is_of_one_program = true;
    options.wider = view;
    program->view = view_new(view->recording, &options, NULL);
    for (unsigned i = 0; program->view && i < view->profile->waits->len; i++)
        view->waits[i].stake_s =
            MIN(view->waits[i].stake_s + program->view->waits[i].stake_s, view->run_s);
}

void view_split_programs(View *view)
{
    TargetKind kind = view->recording->target_kind;
    if (view->options.is_of_one_program || kind == TARGET_COMMAND || kind == TARGET_PIDS ||
        profile_is_imported(view->profile))
        return;
    Programs *programs = view->programs = g_new(Programs, 1);
    *programs = (Programs){g_ptr_array_new_with_free_func(free_program),
                           g_new0(Program *, view->recording->threads->len)};
    group_threads(view, programs);
    add_times(view, programs);
    g_ptr_array_sort(programs->list, compare_busyness);
    if (!view_has_several_programs(view))
        return;
    /* That one program runs does not end another's wait, nor does its idling make that cost more.
     */
    for (unsigned i = 0; i < view->profile->waits->len; i++)
        view->waits[i].stake_s = 0;
    unsigned judged = 0;
    FOR_EACH_PTR (Program, program, programs->list) {
        bool is_busy = percent(busy_s(program), view->run_s) >= BUSY_PROGRAM_PCT;
        if (program->id < 0 || judged == MOST_JUDGED_PROGRAMS || (judged && !is_busy))
            continue;
        take_own_view(view, program);
        judged++;
    }
}

/* Its path, its last parts, or the start of its last part, as of a container's id. */
static bool names_cgroup(const char *item, const char *path)
{
    enum { SHORT_ID = 12 };
    g_autofree char *top = g_canonicalize_filename(item, "/");
    if (!*item || !path)
        return false;
    for (const char *part = path; part; part = *item == '/' ? NULL : strchr(part + 1, '/'))
        if (cgroup_is_within(part, top))
            return true;
    return strspn(item, "0123456789abcdef") >= SHORT_ID && strstr(path, item);
}

static bool choose_cgroup(const View *view, const char *item, bool *chosen)
{
    bool any = false;
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        if (names_cgroup(item, AT(Thread, view->recording->threads, i)->cgroup))
            any = chosen[i] = true;
    return any;
}

static bool choose_program(const View *view, const char *item, bool *chosen)
{
    g_autoptr(GHashTable) lineages = find_lineages(view->recording);
    guint64 id = 0;
    g_ascii_string_to_unsigned(item, 10, 1, G_MAXINT, &id, NULL);
    bool any = false;
    for (unsigned i = 0; i < view->recording->threads->len; i++) {
        int program = AT(Thread, view->recording->threads, i)->program;
        const Lineage *lineage = g_hash_table_lookup(lineages, GINT_TO_POINTER(program));
        if (program && (program == (int)id || g_str_equal(name_of(lineage), item)))
            any = chosen[i] = true;
    }
    return any;
}

static bool narrow(View *view, const char *noun, const char *list,
                   bool (*choose)(const View *, const char *, bool *), GError **error)
{
    if (!list)
        return true;
    TargetKind kind = view->recording->target_kind;
    if (kind == TARGET_COMMAND || kind == TARGET_PIDS || profile_is_imported(view->profile))
        return fail(error, ERROR_INPUT,
                    "--%s is for a recording by 'perfset record' with -G, -a or -C; use --process",
                    noun);
    g_autofree bool *chosen = g_new0(bool, view->recording->threads->len + 1);
    g_auto(GStrv) items = g_strsplit(*list ? list : " ", ",", -1);
    for (char **item = items; *item; item++)
        if (!choose(view, g_strstrip(*item), chosen))
            return fail(error, ERROR_INPUT, "the recording has no %s '%s' (see --view %ss)", noun,
                        *item, noun);
    for (unsigned i = 0; i < view->recording->threads->len; i++)
        view->threads[i].shown &= chosen[i];
    return true;
}

bool view_choose_programs(View *view, GError **error)
{
    return narrow(view, "cgroup", view->options.cgroup, choose_cgroup, error) &&
           narrow(view, "program", view->options.program, choose_program, error);
}
