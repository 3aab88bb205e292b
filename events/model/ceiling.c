#include "events/model/ceiling.h"

#include "events/base/each.h"
#include "events/base/idlist.h"

#include <math.h>

const char *const ceiling_kind_names[] = {"latency", "bandwidth", "flops", "tlb", "core-to-core",
                                          "size",    "clock",     "curve", NULL};
const char *const ceiling_units[] = {"s", "B/s", "flop/s", "B", "s", "B", "Hz", "s"};
const char *const tier_names[] = {"none", "L1", "L2", "L3", "memory", NULL};

const char *probe_remedy(void)
{
    return g_intern_static_string("Run 'perfset probe' while the machine is idle.");
}

static Value not_probed(void)
{
    return value_unavailable(
        reason_new(probe_remedy(), "this ceiling of the machine has not been measured"));
}

Ceiling ceiling_new(CeilingKind kind, Tier tier, const char *kernel)
{
    return (Ceiling){kind, tier, g_intern_string(kernel), 1,         -1, -1,
                     -1,   -1,   .value = not_probed(),   .cpus = ""};
}

bool ceiling_is_sound(const Ceiling *ceiling)
{
    return ceiling->value.quality == QUALITY_EXACT && ceiling->value.number > 0 &&
           isfinite(ceiling->value.number) && ceiling->threads > 0;
}

bool ceiling_is_of_nodes(const Ceiling *ceiling)
{
    return ceiling->cpu_node >= 0 && ceiling->memory_node >= 0;
}

bool ceilings_are_alike(const Ceiling *a, const Ceiling *b)
{
    return a->kind == b->kind && a->tier == b->tier && a->kernel == b->kernel &&
           (a->threads == b->threads || ceiling_is_of_nodes(a)) && a->cpu_node == b->cpu_node &&
           a->memory_node == b->memory_node && a->cpu == b->cpu && a->other_cpu == b->other_cpu &&
           (a->kind != CEILING_CURVE || a->bytes == b->bytes);
}

const Ceiling *ceiling_between(const GArray *ceilings, CeilingKind kind, int cpu_node,
                               int memory_node)
{
    FOR_EACH (Ceiling, ceiling, ceilings)
        if (ceiling->kind == kind && ceiling_is_of_nodes(ceiling) &&
            ceiling->cpu_node == cpu_node && ceiling->memory_node == memory_node)
            return ceiling;
    return NULL;
}

double ceiling_number(const Ceiling *ceiling)
{
    return ceiling && ceiling_is_sound(ceiling) ? ceiling->value.number : NAN;
}

/* Other CPUs may be faster, or have caches and memory controllers of their own. */
static const Reason *objection_to(const Ceiling *ceiling, const GArray *cpus)
{
    if (!ceiling_is_sound(ceiling))
        return ceiling->value.reason
                   ? reason_new(ceiling->value.reason->remedy, "there is no sound ceiling: %s",
                                ceiling->value.reason->cause)
                   : not_probed().reason;
    g_autoptr(GArray) probed = cpus ? idlist_parse(ceiling->cpus, NULL) : NULL;
    g_autoptr(GArray) others = probed ? idlist_subtract(cpus, probed) : NULL;
    if (!cpus || (others && others->len == 0))
        return NULL;
    return reason_new(probe_remedy(), "the ceilings were measured on only some of these CPUs");
}

/* With more threads a rate grows at most in proportion, and not beyond that of the next count. */
static Value look_up(Roofs roofs, const Ceiling *wanted, double threads, bool of_traffic)
{
    unsigned fewer = 0, more = G_MAXUINT;
    double below = 0, above = 0;
    const Reason *objection = NULL;
    FOR_EACH (Ceiling, ceiling, roofs.ceilings) {
        if (ceiling->kind != wanted->kind || ceiling->tier != wanted->tier ||
            ceiling_is_of_nodes(ceiling) || (wanted->kernel && ceiling->kernel != wanted->kernel))
            continue;
        const Reason *own = objection_to(ceiling, roofs.cpus);
        double number = of_traffic ? ceiling->traffic : ceiling->value.number;
        objection = own ?: objection;
        if (own && !wanted->kernel && ceiling->threads == threads)
            return value_unavailable(own); /* it may be the best */
        if (own || !(number > 0 && isfinite(number)))
            continue;
        if (ceiling->threads <= threads && ceiling->threads >= fewer) {
            below = ceiling->threads == fewer ? fmax(below, number) : number;
            fewer = ceiling->threads;
        }
        if (ceiling->threads >= threads && ceiling->threads <= more) {
            above = ceiling->threads == more ? fmax(above, number) : number;
            more = ceiling->threads;
        }
    }
    /* The probe doubles the count, so a wider gap is one that it could not fill. */
    if (!fewer || more > 2 * (uint64_t)fewer)
        return objection ? value_unavailable(objection) : not_probed();
    return value_exact(fmin(below * threads / fewer, fmax(below, above)));
}

/* The probe's threads were as far apart as they could be. This gives the cores or nodes of CPUs
 * that were chosen more narrowly, or NULL. */
static GArray *narrowed_to(Roofs roofs, Level level)
{
    if (!roofs.machine || !roofs.cpus || !roofs.machine->places->len)
        return NULL;
    g_autoptr(GArray) all = machine_ids_among(roofs.machine, level, roofs.machine->online);
    g_autoptr(GArray) own = machine_ids_among(roofs.machine, level, roofs.cpus);
    return own->len && own->len < all->len ? g_steal_pointer(&own) : NULL;
}

static Value look_up_narrowed(Roofs roofs, Ceiling wanted, double threads, bool of_traffic)
{
    wanted.kernel = g_intern_string(wanted.kernel);
    bool in_memory = wanted.tier == TIER_MEMORY;
    g_autoptr(GArray) own = narrowed_to(roofs, in_memory ? LEVEL_NUMA : LEVEL_CORE);
    Value roof =
        look_up(roofs, &wanted, own && !in_memory ? fmin(threads, own->len) : threads, of_traffic);
    if (!own || !in_memory || wanted.kind != CEILING_BANDWIDTH)
        return roof;
    double local = 0;
    FOR_EACH (int, node, own)
        local += ceiling_number(ceiling_between(roofs.ceilings, CEILING_BANDWIDTH, *node, *node));
    wanted.kernel = g_intern_string("load");
    roof.number *= fmin(local / look_up(roofs, &wanted, threads, false).number, 1);
    return roof;
}

Value roof_value(Roofs roofs, CeilingKind kind, Tier tier, const char *kernel, double threads)
{
    return look_up_narrowed(roofs, (Ceiling){kind, tier, .kernel = kernel}, threads, false);
}

Value roof_traffic(Roofs roofs, Tier tier, const char *kernel, double threads)
{
    return look_up_narrowed(roofs, (Ceiling){CEILING_BANDWIDTH, tier, .kernel = kernel}, threads,
                            true);
}
