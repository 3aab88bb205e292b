#include "sets/compiler/expander.h"

#include "events/base/each.h"
#include "events/base/idlist.h"
#include "sets/compiler/fold.h"

typedef struct {
    Event asked;
    const Node *answer;
} Verdict;

const char *const constant_names[] = {"elapsed", "cpus", "cache_line", "threads_per_core", NULL};

Expander *expander_new(Catalog *catalog, const Machine *machine, const Target *target,
                       Prober *prober)
{
    Expander expander = {.catalog = catalog,
                         .machine = machine,
                         .target = target,
                         .prober = prober,
                         .arena = arena_new(),
                         .events = arena_new(),
                         .verdicts = ARRAY_OF(Verdict)};
    return g_memdup2(&expander, sizeof expander);
}

void expander_free(Expander *expander)
{
    if (!expander)
        return;
    g_ptr_array_unref(expander->arena);
    g_ptr_array_unref(expander->events);
    g_array_unref(expander->verdicts);
    verified_free(expander->verified);
    g_free(expander);
}

const Node *expand_constant(Expander *expander, const char *name)
{
    if (g_ascii_strcasecmp(name, "elapsed") == 0)
        return expander->simulation ? node_unavailable(expander->arena, simulated_run_reason())
                                    : node_new(expander->arena, (Node){.kind = NODE_ELAPSED});
    if (g_ascii_strcasecmp(name, "cache_line") == 0 && expander->simulation)
        return node_number(expander->arena, expander->simulation->geometry.line_bytes);
    if (g_ascii_strcasecmp(name, "cpus") == 0)
        return node_new(expander->arena, (Node){.kind = NODE_CPUS});
    if (g_ascii_strcasecmp(name, "cache_line") == 0)
        return node_number(expander->arena, expander->catalog->live
                                                ? expander->machine->cache_line
                                                : cpumodel_line_bytes(expander->catalog->model));
    if (g_ascii_strcasecmp(name, "threads_per_core") == 0)
        return node_number(expander->arena, expander->catalog->smt ? 2 : 1);
    return NULL;
}

static bool same_event(const Event *a, const Event *b)
{
    return a->kind == b->kind && a->pmu == b->pmu && a->type == b->type && a->config == b->config &&
           a->config1 == b->config1 && a->config2 == b->config2 && a->scale == b->scale &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->user_only == b->user_only && a->precise == b->precise &&
           (a->type != (uint32_t)TYPE_UNKNOWN || a->kind == EVENT_CORE || a->name == b->name);
}

/* Why the count is not quite the target's, or NULL. */
static const Reason *scope_caveat(const Expander *expander, const Event *event)
{
    const Target *target = expander->target;
    bool everything =
        target->kind == TARGET_CPUS && target->cpus->len == expander->machine->online->len;
    if (event->kind == EVENT_UNCORE && !everything)
        return reason_new("Keep the machine otherwise idle.",
                          "counted for whole packages, with whatever else ran on them");
    return NULL;
}

static const Node *admit(Expander *expander, Event event)
{
    const Reason *refusal = catalog_objection(expander->catalog, &event);
    if (!refusal && expander->refuses)
        refusal = expander->refuses(&event);
    if (!refusal && expander->prober)
        refusal = probe_event(expander->prober, &event);
    if (refusal)
        return node_unavailable(expander->arena, refusal);
    if (event.leader) {
        Modifiers same = {.exclude_user = event.exclude_user,
                          .exclude_kernel = event.exclude_kernel && !event.user_only};
        const Node *leader = expand_admit(expander, *event.leader, same);
        if (leader->kind != NODE_EVENT)
            return leader;
        event.leader = leader->event;
    }
    Event *kept = g_memdup2(&event, sizeof event);
    g_ptr_array_add(expander->events, kept);
    const Node *node = node_new(expander->arena, (Node){.kind = NODE_EVENT, .event = kept});
    const Reason *caveat = scope_caveat(expander, kept);
    return caveat ? node_new(expander->arena,
                             (Node){.kind = NODE_NEAR, .args = {node}, .reason = caveat})
                  : node;
}

static const Node *admit_once(Expander *expander, Event event)
{
    FOR_EACH (Verdict, verdict, expander->verdicts)
        if (same_event(&verdict->asked, &event))
            return verdict->answer;
    Verdict verdict = {event, admit(expander, event)};
    g_array_append_val(expander->verdicts, verdict);
    return verdict.answer;
}

const Node *expand_admit(Expander *expander, Event event, Modifiers modifiers)
{
    event.exclude_user |= modifiers.exclude_user;
    event.exclude_kernel |= modifiers.exclude_kernel;
    uint8_t least = event.precise;
    if (event.kind == EVENT_CORE && !event.leader)
        event.precise = MAX(least, modifiers.precise);
    const Node *node = admit_once(expander, event);
    while (node->kind == NODE_UNAVAILABLE && modifiers.less_will_do && event.precise-- > least)
        node = admit_once(expander, event);
    return node;
}

const Node *expand_zero_unless_used(Expander *expander, const CorePmu *pmu, const Reason *lack)
{
    g_autofree char *cpus = pmu->cpus ? idlist_format(pmu->cpus) : NULL;
    g_autofree char *remedy =
        g_strdup_printf("Keep the work off the CPUs of %s (%s) with --pin or -C.", pmu->name,
                        cpus ?: "see 'perfset topo'");
    g_autofree char *name = g_strconcat(pmu->name, "-clock", NULL);
    Event clock = {.kind = EVENT_SOFTWARE,
                   .name = g_intern_string(name),
                   .pmu = g_intern_string(name),
                   .type = PERF_TYPE_SOFTWARE,
                   .config = PERF_COUNT_SW_TASK_CLOCK,
                   .scale = 1,
                   .unit = "ns",
                   .cpus = pmu->cpus};
    const Reason *reason = reason_new(remedy, "%s, so it is only known while nothing runs on %s",
                                      lack->cause, pmu->name);
    return node_fold(expander->arena, (Node){.kind = NODE_IF,
                                             .args = {expand_admit(expander, clock, (Modifiers){0}),
                                                      node_unavailable(expander->arena, reason),
                                                      node_number(expander->arena, 0)}});
}

/* `sum` is over the PMUs that have the event. */
static const Node *add_other_cores(Expander *expander, const Resolution *resolution,
                                   const Node *sum)
{
    FOR_EACH (CorePmu, pmu, expander->catalog->cores) {
        bool has_it = false;
        FOR_EACH (Event, event, resolution->events)
            has_it |= event->pmu == pmu->name;
        if (has_it)
            continue;
        const Node *rest = expand_zero_unless_used(expander, pmu, resolution->partial);
        sum = node_fold(expander->arena, (Node){.kind = NODE_ADD, .args = {sum, rest}});
    }
    return sum;
}

static bool prefers_fallback(const Expander *expander, const Resolution *resolution,
                             Modifiers modifiers)
{
    if (!resolution->fallback)
        return false;
    const Event *event = AT(Event, resolution->events, 0);
    bool is_accounted =
        event_account(event) >= 0 || g_str_has_prefix(resolution->fallback, "proc/");
    /* The accounting of a process that runs on is too coarse for an exact CPU time. */
    bool needs_clock = event_is_clock(event) && expander->target->kind != TARGET_COMMAND;
    return (expander->prefers_fallbacks && event->kind == EVENT_SOFTWARE && !needs_clock) ||
           (expander->prefers_accounting && is_accounted && !modifiers.exclude_user &&
            !modifiers.exclude_kernel);
}

const Node *expand_plain(Expander *expander, const char *name, Modifiers modifiers,
                         const CorePmu *only, GError **error)
{
    /* A CPU's task-clock runs while it idles. */
    if (expander->target->kind == TARGET_CPUS && g_ascii_strcasecmp(name, "busy-clock") == 0)
        name = "proc/cpu_ns/";
    g_auto(Resolution) resolution = {0};
    if (!eventname_resolve(expander->catalog, name, &resolution, error))
        return NULL;
    if (resolution.unavailable)
        return node_unavailable(expander->arena, resolution.unavailable);

    if (prefers_fallback(expander, &resolution, modifiers))
        return expand_plain(expander, resolution.fallback, modifiers, only, error);

    const Node *sum = NULL;
    FOR_EACH (Event, event, resolution.events) {
        if (only && event->kind == EVENT_CORE && event->pmu != only->name)
            continue;
        const Node *node = expand_admit(expander, *event, modifiers);
        /* What is on no core PMU goes with the first, so that a hybrid counts it once. */
        if (only && event->kind != EVENT_CORE && node->kind != NODE_UNAVAILABLE &&
            only != AT(CorePmu, expander->catalog->cores, 0))
            continue;
        sum =
            sum ? node_fold(expander->arena, (Node){.kind = NODE_ADD, .args = {sum, node}}) : node;
    }
    if (!sum)
        return resolution.partial ? node_unavailable(expander->arena, resolution.partial)
                                  : node_number(expander->arena, 0);
    if (resolution.partial && !only)
        return add_other_cores(expander, &resolution, sum);
    bool on_whole_cpus = !target_is_tasks(expander->target);
    if (sum->kind != NODE_UNAVAILABLE || !resolution.fallback || on_whole_cpus)
        return sum;
    const Node *fallback = expand_plain(expander, resolution.fallback, modifiers, only, error);
    if (!fallback || fallback->kind == NODE_UNAVAILABLE)
        return fallback ? sum : NULL;
    if (!g_str_equal(resolution.fallback, "switch/migrations/"))
        return fallback;
    const Reason *reason = reason_new(
        "Run as root, or count switch/migrations/.",
        "only resumptions on another CPU are seen, not the moves of a thread that has yet to run");
    return node_new(expander->arena,
                    (Node){.kind = NODE_NEAR, .args = {fallback}, .reason = reason});
}
