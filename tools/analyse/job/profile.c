/* The stacks of all ranks as one profile, so that its tables and exports need no second kind. */
#include "tools/analyse/job/job-private.h"

#include "events/base/each.h"
#include "events/base/pairkey.h"
#include "events/model/naming.h"

#include <inttypes.h>
#include <string.h>

/* Beyond this many, a new stack keeps only its innermost frame, so that memory stays bounded. */
enum { MAX_STACKS = 1 << 20 };

struct JobProfile {
    Recording *recording;
    Grouping functions, locations, resources, waits,
        fingerprints;   /* their rows are the profile's */
    GHashTable *stacks; /* by caller and location */
    GArray *stack_s, *wait_times, *gaps;
    View totals;
};

/* A rank's view, and its rows' indexes in the merged profile plus one, as far as they are known. */
typedef struct {
    JobProfile *merged;
    const View *view;
    unsigned *functions, *locations, *stacks;
} Mapping;

/* Hosts may keep one binary at different paths, or their own builds at one path. */
static bool are_one_module(const CodeModule *a, const CodeModule *b)
{
    return a->base_name == b->base_name &&
           (a->path == b->path || (a->kind != CODE_SCRIPT && a->build_id == b->build_id) ||
            module_is_system(a));
}

unsigned job_profile_module(JobProfile *merged, const CodeModule *module)
{
    GArray *modules = merged->recording->profile->modules;
    for (unsigned i = 0; i < modules->len; i++)
        if (are_one_module(AT(CodeModule, modules, i), module))
            return i;
    CodeModule row = *module;
    row.name = row.base_name;
    return g_array_append_val(modules, row)->len - 1;
}

unsigned job_profile_function(JobProfile *merged, const View *view, const Function *own)
{
    Function function = *own;
    function.module =
        job_profile_module(merged, AT(CodeModule, view->profile->modules, own->module));
    /* Hosts may have debug files for their system, or none. */
    if (module_is_system(AT(CodeModule, view->profile->modules, own->module)) &&
        own->name == own->symbol)
        function.file = NULL;
    unsigned found =
        grouping_find(&merged->functions, "%u %p %p %u %p", function.module,
                      (const void *)function.symbol, (const void *)function.file, function.line,
                      function.line ? NULL : (const void *)function.parameters);
    Function *row = AT(Function, merged->functions.rows, found);
    function.parameters = function.parameters ?: row->parameters;
    *row = function;
    return found;
}

static unsigned map_function(Mapping *mapping, unsigned index)
{
    const Function *own = AT(Function, mapping->view->profile->functions, index);
    if (!mapping->functions[index])
        mapping->functions[index] = job_profile_function(mapping->merged, mapping->view, own) + 1;
    return mapping->functions[index] - 1;
}

/* No table here tells addresses apart within a line or a block, and they would multiply stacks. */
static unsigned map_location(Mapping *mapping, unsigned index)
{
    if (mapping->locations[index])
        return mapping->locations[index] - 1;
    Location location = *AT(Location, mapping->view->profile->locations, index);
    location.function = map_function(mapping, location.function);
    const JobProfile *merged = mapping->merged;
    unsigned module = AT(Function, merged->functions.rows, location.function)->module;
    /* The kernel and generated code lie somewhere else for each rank. */
    if (AT(CodeModule, merged->recording->profile->modules, module)->kind > CODE_VDSO)
        location.address = 0;
    uint64_t place =
        location.file ? location.line : location.address / mapping->view->options.block_bytes;
    Grouping *locations = &mapping->merged->locations;
    unsigned found = grouping_find(locations, "%u %p %" PRIu64, location.function,
                                   (const void *)location.file, place);
    *AT(Location, locations->rows, found) = location;
    mapping->locations[index] = found + 1;
    return found;
}

static unsigned known_stack(const JobProfile *merged, unsigned caller, unsigned location)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(merged->stacks, pair_key(caller, location)));
}

static unsigned stack_for(JobProfile *merged, unsigned caller, unsigned location)
{
    unsigned stack = known_stack(merged, caller, location);
    if (stack)
        return stack;
    GArray *stacks = merged->recording->profile->stacks;
    Stack row = {caller, location};
    stack = g_array_append_val(stacks, row)->len - 1;
    g_hash_table_insert(merged->stacks, pair_key(caller, location), GUINT_TO_POINTER(stack));
    return stack;
}

static void map_stacks(Mapping *mapping)
{
    JobProfile *merged = mapping->merged;
    const GArray *stacks = mapping->view->profile->stacks;
    for (unsigned i = 1; i < stacks->len; i++) {
        unsigned caller = mapping->stacks[AT(Stack, stacks, i)->caller],
                 location = map_location(mapping, AT(Stack, stacks, i)->location);
        if (merged->recording->profile->stacks->len >= MAX_STACKS &&
            !known_stack(merged, caller, location)) {
            caller = stack_for(merged, 0, LOCATION_INCOMPLETE);
            recording_warn(merged->recording,
                           "the ranks have over %d different stacks; the rest lost their callers",
                           MAX_STACKS);
        }
        mapping->stacks[i] = stack_for(merged, caller, location);
    }
}

static void add_waits(const Mapping *mapping)
{
    JobProfile *merged = mapping->merged;
    const View *view = mapping->view;
    for (unsigned i = 0; i < view->profile->waits->len; i++) {
        if (i > 0 && view->waits[i].wait_s == 0) /* row 0 keeps its place */
            continue;
        Wait wait = *AT(Wait, view->profile->waits, i);
        const Resource *resource = view_resource_of(view, i);
        wait.resource = grouping_find(&merged->resources, "%d %s", resource->kind, resource->name);
        *AT(Resource, merged->resources.rows, wait.resource) = *resource;
        wait.stack = mapping->stacks[wait.stack];
        unsigned found = grouping_find(&merged->waits, "%u %u", wait.resource, wait.stack);
        *AT(Wait, merged->waits.rows, found) = wait;
        g_array_set_size(merged->wait_times, merged->waits.rows->len);
        AT(WaitTimes, merged->wait_times, found)->wait_s += view->waits[i].wait_s;
        AT(WaitTimes, merged->wait_times, found)->stake_s += view->waits[i].stake_s;
    }
}

/* A file that differs between ranks gets a checksum that none has, so that it is not shown. */
static void add_fingerprint(Grouping *fingerprints, const Fingerprint *more)
{
    Fingerprint *known = GROUPING_ROW(Fingerprint, fingerprints, "%s", more->path);
    if (!known->path)
        *known = *more;
    else if (known->checksum != more->checksum)
        known->checksum = "";
}

static void add_gap(GArray *gaps, const Gap *more)
{
    FOR_EACH (Gap, gap, gaps) {
        if (g_str_equal(gap->name, more->name)) {
            gap->seconds += more->seconds;
            return;
        }
    }
    g_array_append_val(gaps, *more);
}

static void add_totals(View *sum, const View *view)
{
    sum->loss = MAX(sum->loss, view->loss);
    sum->cpu_s += view->cpu_s;
    sum->sampled_s += view->sampled_s;
    sum->unsampled_s += view->unsampled_s;
    sum->brief_s += view->brief_s;
    sum->switch_s += view->switch_s;
    sum->exit_s += view->exit_s;
    sum->runqueue_s += view->runqueue_s;
    sum->cpu_trust = value_depend(sum->cpu_trust, view->cpu_trust);
    sum->wait_trust = value_depend(sum->wait_trust, view->wait_trust);
    sum->samples += view->samples;
    sum->wasted_samples += view->wasted_samples;
    sum->complete_samples += view->complete_samples;
}

JobProfile *job_profile_new(Recording *recording, const View *first)
{
    Profile *profile = recording->profile = profile_new();
    const Sampling *sampling = &first->profile->sampling;
    profile->sampling = (Sampling){.event = sampling->event,
                                   .frequency = sampling->frequency,
                                   .sees_kernel = sampling->sees_kernel};
    g_array_set_size(profile->stacks, 1);
    JobProfile merged = {.recording = recording,
                         .functions = grouping_over(profile->functions),
                         .locations = grouping_over(profile->locations),
                         .resources = grouping_over(profile->resources),
                         .waits = grouping_over(profile->waits),
                         .fingerprints = grouping_over(profile->fingerprints),
                         .stacks = pair_table_new(NULL),
                         .stack_s = ARRAY_OF(double),
                         .wait_times = ARRAY_OF(WaitTimes),
                         .gaps = ARRAY_OF(Gap)};
    return g_memdup2(&merged, sizeof merged);
}

void job_profile_add(JobProfile *merged, const View *view)
{
    const Profile *profile = view->profile;
    g_autofree unsigned *functions = g_new0(unsigned, profile->functions->len);
    g_autofree unsigned *locations = g_new0(unsigned, profile->locations->len);
    g_autofree unsigned *stacks = g_new0(unsigned, profile->stacks->len);
    Mapping mapping = {merged, view, functions, locations, stacks};
    map_location(&mapping, LOCATION_INCOMPLETE); /* first, so that it keeps its index */
    map_stacks(&mapping);
    g_array_set_size(merged->stack_s, merged->recording->profile->stacks->len);
    for (unsigned i = 1; i < profile->stacks->len; i++)
        *AT(double, merged->stack_s, stacks[i]) += view->stack_s[i];
    add_waits(&mapping);
    FOR_EACH (Fingerprint, fingerprint, profile->fingerprints)
        add_fingerprint(&merged->fingerprints, fingerprint);
    FOR_EACH (Gap, gap, view->gaps)
        add_gap(merged->gaps, gap);
    add_totals(&merged->totals, view);
}

View *job_profile_view(const JobProfile *merged, const ViewOptions *options)
{
    profile_name_apart(merged->recording->profile);
    View *view = view_new(merged->recording, options, NULL);
    memcpy(view->stack_s, merged->stack_s->data, merged->stack_s->len * sizeof(double));
    memcpy(view->waits, merged->wait_times->data, merged->wait_times->len * sizeof(WaitTimes));
    g_array_append_vals(view->gaps, merged->gaps->data, merged->gaps->len);
    add_totals(view, &merged->totals);
    return view;
}

void job_profile_free(JobProfile *merged)
{
    if (!merged)
        return;
    Grouping *groupings[] = {&merged->functions, &merged->locations, &merged->resources,
                             &merged->waits, &merged->fingerprints};
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++)
        grouping_clear(groupings[i]);
    g_hash_table_unref(merged->stacks);
    g_array_unref(merged->stack_s);
    g_array_unref(merged->wait_times);
    g_array_unref(merged->gaps);
    g_free(merged);
}
