#include "tools/analyse/ceilings/work.h"

#include "events/base/each.h"
#include "events/model/naming.h"
#include "tools/analyse/ceilings/hot.h"
#include "tools/analyse/counts/rollup.h"
#include "tools/analyse/profile/attribution.h"
#include "tools/analyse/regions/values.h"
#include "tools/analyse/view/costs.h"

#include <string.h>

/* Where two give one amount, the later is the better. A PMU's write-backs from the caches are left
 * out, as many count clean lines among them. */
#define WORK_SOURCES(X)                                \
    X("flops", WORK_FLOPS, false)                      \
    X("double_flops", WORK_DOUBLE_FLOPS, false)        \
    X("scalar_flops", WORK_SCALAR_FLOPS, false)        \
    X("instructions", WORK_INSTRUCTIONS, false)        \
    X("l1d_fills", WORK_READ_BYTES, true)              \
    X("l2_fills", WORK_READ_BYTES + 1, true)           \
    X("dram_fills", WORK_READ_BYTES + 2, true)         \
    X("dram_read_bytes", WORK_READ_BYTES + 2, false)   \
    X("dram_write_bytes", WORK_WRITE_BYTES + 2, false) \
    X("l1d_load_misses", WORK_LOAD_MISSES, false)      \
    X("l2_load_misses", WORK_LOAD_MISSES + 1, false)   \
    X("l3_load_misses", WORK_LOAD_MISSES + 2, false)   \
    X("l1d_writebacks", WORK_WRITE_BYTES, true)        \
    X("l2_writebacks", WORK_WRITE_BYTES + 1, true)

#define AS_NAME(event, amount, in_lines) event,
#define AS_SOURCE(event, amount, in_lines) {amount, in_lines},
const char *const work_events[] = {WORK_SOURCES(AS_NAME) NULL};
static const struct {
    WorkAmount amount;
    bool in_lines;
} sources[] = {WORK_SOURCES(AS_SOURCE)};

static int metric_named(const Plan *plan, const char *event)
{
    for (unsigned i = 0; i < plan->metrics->len; i++) {
        const PlannedMetric *metric = AT(PlannedMetric, plan->metrics, i);
        if (g_str_equal(metric->set, "events") && g_str_equal(metric->name, event))
            return (int)i;
    }
    return -1;
}

bool work_is_counted(const Plan *plan)
{
    return metric_named(plan, "flops") >= 0 &&
           (metric_named(plan, "dram_fills") >= 0 || metric_named(plan, "dram_read_bytes") >= 0);
}

/* One of those that is counted. */
typedef struct {
    unsigned source, metric;
    const Node *formula;
    Value value; /* in the scope at hand */
} Counted;

typedef struct {
    const Recording *recording;
    GArray *counted;
    GArray *work;
} Gatherer;

/* With the gatherer's current values. */
static void add_work(const Gatherer *gatherer, Work work)
{
    Value amounts[WORK_AMOUNTS] = {0};
    bool is_set[WORK_AMOUNTS] = {0};
    FOR_EACH (Counted, each, gatherer->counted) {
        Value value = each->value;
        WorkAmount amount = sources[each->source].amount;
        if (sources[each->source].in_lines)
            value.number *= machine_line_bytes(gatherer->recording->machine);
        if (!is_set[amount] || value_available(value))
            amounts[amount] = value;
        is_set[amount] = true;
    }
    for (WorkAmount amount = 0; amount < WORK_AMOUNTS; amount++)
        work.amounts[amount] =
            is_set[amount] && value_available(amounts[amount]) ? amounts[amount].number : -1;
    work.trust =
        value_depend(value_depend(work.trust, amounts[WORK_FLOPS]), amounts[WORK_READ_BYTES + 2]);
    g_array_append_val(gatherer->work, work);
}

static void add_run(Gatherer *gatherer)
{
    g_autoptr(Rollup) rollup = rollup_new(gatherer->recording, WHOLE_RUNS);
    FOR_EACH (Counted, each, gatherer->counted)
        each->value = rollup_evaluate(rollup, rollup->scopes->pdata[0], each->formula, false).value;
    add_work(gatherer, (Work){WORK_OF_RUN, .name = ""});
}

static void add_regions(Gatherer *gatherer, Report *report)
{
    g_autoptr(GPtrArray) nodes = region_tree_new(report);
    g_autoptr(GArray) values = region_values_new(gatherer->recording, nodes);
    for (unsigned i = 0; values && i < nodes->len; i++) {
        const RegionNode *node = nodes->pdata[i];
        if (node->sum.level != LEVEL_TOTAL)
            continue;
        FOR_EACH (Counted, each, gatherer->counted)
            each->value =
                AT(RegionValue, values, i * gatherer->recording->plan->metrics->len + each->metric)
                    ->value;
        add_work(gatherer, (Work){WORK_OF_REGION, g_intern_string(node->path),
                                  .calls = (uint64_t)round((double)node->sum.calls / node->runs)});
    }
}

static Work work_named_as(const Profile *profile, unsigned index)
{
    const Function *function = AT(Function, profile->functions, index);
    const CodeModule *module = AT(CodeModule, profile->modules, function->module);
    return (Work){WORK_OF_FUNCTION, function->symbol,     module->path ?: module->name,
                  function->file,   function->parameters, .line = function->line};
}

static void add_sampled_functions(Gatherer *gatherer, const View *view)
{
    g_autofree double *seconds = called_seconds(view);
    g_autoptr(Attribution) attribution = attribution_new(view, called_function, seconds);
    for (unsigned i = 0; attribution && i < view->profile->functions->len; i++) {
        if (!(percent(seconds[i], view->cpu_s) >= HOT_LEAST_PCT))
            continue;
        FOR_EACH (Counted, each, gatherer->counted)
            each->value = attribution_evaluate(attribution, i, each->formula);
        Work work = work_named_as(view->profile, i);
        work.trust = value_degrade(work.trust, QUALITY_ESTIMATED,
                                   reason_new(NULL, "a function's counts come from samples"));
        add_work(gatherer, work);
    }
}

/* Those with too little of every count to be hot are left out. */
static void add_simulated_functions(Gatherer *gatherer, const Profile *profile)
{
    const double least_share = 1e-4, least_count = 1000;
    const Work run = *AT(Work, gatherer->work, 0);
    g_autofree Costs *costs = g_new0(Costs, profile->functions->len);
    Costs total = {0};
    FOR_EACH (Cost, cost, profile->costs) {
        costs_add(&costs[called_function(&(View){.profile = profile}, cost->stack)], cost);
        costs_add(&total, cost);
    }
    for (unsigned i = 0; i < profile->functions->len; i++) {
        bool is_notable = false;
        for (unsigned counter = 0; counter < SIM_COUNTERS; counter++)
            is_notable |= costs[i].of[counter] > fmax(least_share * total.of[counter], least_count);
        if (!is_notable)
            continue;
        FOR_EACH (Counted, each, gatherer->counted) {
            double number = costs_evaluate(&costs[i], each->formula);
            each->value = value_exact(isnan(number) ? -1 : number);
        }
        Work work = work_named_as(profile, i);
        work.trust = run.trust;
        add_work(gatherer, work);
    }
}

void work_gather(Report *report, GArray *work)
{
    const Recording *recording = report->recording;
    const Plan *plan = recording->plan;
    g_autoptr(GPtrArray) arena = arena_new();
    g_autoptr(GArray) counted = ARRAY_OF(Counted);
    for (unsigned i = 0; i < (plan->simulated ? G_N_ELEMENTS(sources) : WORK_EVENTS_OF_PMU); i++) {
        int metric = metric_named(plan, work_events[i]);
        if (metric < 0)
            continue;
        const char *formula = AT(PlannedMetric, plan->metrics, metric)->formula;
        g_array_append_val(
            counted, ((Counted){i, metric, .formula = recorded_formula(arena, plan, formula)}));
    }
    Gatherer gatherer = {recording, counted, work};
    add_run(&gatherer);
    add_regions(&gatherer, report);
    if (plan->simulated && recording->profile)
        add_simulated_functions(&gatherer, recording->profile);
    else if (report->view)
        add_sampled_functions(&gatherer, report->view);
}

Work work_unavailable(const Reason *reason)
{
    Work work = {WORK_OF_RUN, "", .trust = value_unavailable(reason)};
    for (WorkAmount amount = 0; amount < WORK_AMOUNTS; amount++)
        work.amounts[amount] = -1;
    return work;
}

const Work *work_of_region(const GArray *work, const char *path)
{
    FOR_EACH (Work, each, work)
        if (each->scope == WORK_OF_REGION && g_str_equal(each->name, path))
            return each;
    return NULL;
}

static bool is_of_function(const Work *work, const Profile *profile, unsigned function)
{
    Work wanted = work_named_as(profile, function);
    return work->scope == WORK_OF_FUNCTION && work->name == wanted.name &&
           work->module == wanted.module &&
           functions_are_one(
               AT(Function, profile->functions, function),
               &(Function){.file = work->file, .parameters = work->parameters, .line = work->line});
}

/* The only one that is like the function, and that the real run lacks; or NULL. */
static const Work *stand_in(const GArray *work, const Profile *profile, unsigned function,
                            bool (*is_like)(const Work *work, const Work *wanted))
{
    Work wanted = work_named_as(profile, function);
    const Work *found = NULL;
    FOR_EACH (Work, each, work) {
        bool fits = each->scope == WORK_OF_FUNCTION && each->module == wanted.module &&
                    is_like(each, &wanted);
        for (unsigned real = 0; fits && real < profile->functions->len; real++)
            fits = !is_of_function(each, profile, real);
        if (fits && found)
            return NULL;
        found = fits ? each : found;
    }
    return found;
}

/* A parallel loop's body joins its function, or stands for it where no sample had that function. */
static bool is_same_source(const Work *work, const Work *wanted)
{
    size_t stem = strcspn(wanted->name, ".");
    return (work->file == wanted->file || !work->line || !wanted->line) &&
           strcspn(work->name, ".") == stem && strncmp(work->name, wanted->name, stem) == 0 &&
           (work->parameters == wanted->parameters || !work->parameters || !wanted->parameters);
}

const Work *work_of_function(const GArray *work, const Profile *profile, unsigned function)
{
    FOR_EACH (Work, each, work)
        if (is_of_function(each, profile, function))
            return each;
    return stand_in(work, profile, function, is_same_source);
}

static bool is_variant(const Work *work, const Work *wanted)
{
    const char *last_word = strrchr(wanted->name, '_');
    if (!last_word || last_word < wanted->name + strspn(wanted->name, "_"))
        return false;
    size_t stem = last_word + 1 - wanted->name;
    /* Libraries spell a CPU's name in capitals; solve_x and solve_y are two functions. */
    const char *name_of_cpu = G_CSET_A_2_Z G_CSET_DIGITS;
    return strncmp(work->name, wanted->name, stem) == 0 && strlen(last_word + 1) > 2 &&
           !last_word[1 + strspn(last_word + 1, name_of_cpu)] &&
           !work->name[stem + strspn(work->name + stem, name_of_cpu)];
}

const Work *work_of_variant(const GArray *work, const Profile *profile, unsigned function)
{
    return stand_in(work, profile, function, is_variant);
}
