/* A worker's stack begins in the runtime. The thread that starts a loop also runs its body, and so
 * shows from where it was started. */
#include "events/model/openmp-private.h"

#include "events/base/pairkey.h"
#include "events/base/spelling.h"

/* A stretch in which all that a process showed of a body had one origin. */
typedef struct {
    uint64_t first_ns, last_ns;
    unsigned origin; /* the stack that called it: the user's frames, and one of the runtime's */
} Sighting;

typedef struct {
    Profile *profile;
    const GArray *threads;
    OmpFrame *frames;
    unsigned count;         /* of stacks, before any was added */
    GHashTable *sightings;  /* pid and body function -> array of Sighting */
    unsigned *usual_origin; /* by body function, or 0 */
    GHashTable *added;      /* caller and location -> stack */
    GHashTable *joined;     /* origin and stack -> stack */
    GHashTable *loops;      /* a location that starts one -> its index + 1 */
    unsigned wait_location[OMP_ACTIVITY_COUNT];
} Joiner;

static int pid_of(const Joiner *joiner, const Sample *sample)
{
    return AT(Thread, joiner->threads, sample->thread)->pid;
}

static void add_sighting(Joiner *joiner, const Sample *sample, unsigned function, unsigned origin)
{
    gpointer key = pair_key(pid_of(joiner, sample), function);
    GArray *sightings = g_hash_table_lookup(joiner->sightings, key);
    if (!sightings)
        g_hash_table_insert(joiner->sightings, key, sightings = ARRAY_OF(Sighting));
    Sighting *last = sightings->len ? AT(Sighting, sightings, sightings->len - 1) : NULL;
    if (last && last->origin == origin)
        last->last_ns = sample->time_ns;
    else
        g_array_append_val(sightings, ((Sighting){sample->time_ns, sample->time_ns, origin}));
}

static void find_origins(Joiner *joiner)
{
    const Profile *profile = joiner->profile;
    g_autofree unsigned *seen = g_new0(unsigned, joiner->count);
    FOR_EACH (Sample, sample, profile->samples) {
        const OmpFrame *frame = &joiner->frames[sample->stack];
        for (; frame->site && frame->last_body;
             frame = &joiner->frames[stack_at(profile, frame->last_body)->caller]) {
            unsigned origin = stack_at(profile, frame->last_body)->caller;
            add_sighting(joiner, sample, frame->body_function, origin);
            seen[origin]++;
        }
    }
    for (unsigned stack = 1; stack < joiner->count; stack++) {
        const OmpFrame *frame = &joiner->frames[stack];
        unsigned *usual = &joiner->usual_origin[frame->body_function];
        unsigned origin = stack_at(profile, stack)->caller;
        if (frame->site && frame->last_body == stack && (!*usual || seen[origin] > seen[*usual]))
            *usual = origin;
    }
}

static const Function *first_body_of(const Joiner *joiner, unsigned stack)
{
    return AT(Function, joiner->profile->functions,
              joiner->frames[joiner->frames[stack].first_body].body_function);
}

/* A thread with no share of the work is only seen waiting for the loop's end. */
static void find_origins_of_waits(Joiner *joiner)
{
    const Profile *profile = joiner->profile;
    g_autofree bool *has_body = g_new0(bool, profile->locations->len);
    g_autoptr(GHashTable) lacking = g_hash_table_new(NULL, NULL);
    for (unsigned stack = 1; stack < joiner->count; stack++) {
        const OmpFrame *frame = &joiner->frames[stack];
        has_body[stack_at(profile, frame->site)->location] |= frame->first_body != 0;
        if (frame->first_body == stack && !joiner->usual_origin[frame->body_function])
            g_hash_table_add(lacking, GUINT_TO_POINTER(frame->body_function));
    }
    g_autoptr(GList) bodies = g_hash_table_get_keys(lacking);
    for (unsigned stack = 1; bodies && stack < joiner->count; stack++) {
        const OmpFrame *frame = &joiner->frames[stack];
        if (!frame->site || frame->activity != OMP_BARRIER ||
            has_body[stack_at(profile, frame->site)->location])
            continue;
        const Location *site = location_of(profile, frame->site);
        for (const GList *item = bodies; item; item = item->next) {
            unsigned *usual = &joiner->usual_origin[GPOINTER_TO_UINT(item->data)];
            const Function *body = AT(Function, profile->functions, GPOINTER_TO_UINT(item->data));
            if (openmp_starts_body(profile, site, body) && (!*usual || site->line == body->line))
                *usual = frame->entry;
        }
    }
}

static unsigned loop_at(OpenMP *openmp, ParallelLoop loop)
{
    FOR_EACH (ParallelLoop, known, openmp->loops)
        if (known->function == loop.function && known->file == loop.file &&
            known->line == loop.line)
            return known - AT(ParallelLoop, openmp->loops, 0) + 1;
    return g_array_append_val(openmp->loops, loop)->len;
}

static ParallelLoop loop_of_body(const Profile *profile, const Function *body)
{
    return (ParallelLoop){body - AT(Function, profile->functions, 0),
                          body->line ? body->file : NULL, body->line};
}

/* A loop is known by the line that starts it or, if that left no frame, by its body. */
static void find_loops(Joiner *joiner)
{
    enum { BY_DIRECTIVE, BY_BODY, BY_BARRIER, WAYS };
    Profile *profile = joiner->profile;
    for (int way = 0; way < WAYS; way++) {
        for (unsigned stack = 1; stack < joiner->count; stack++) {
            const OmpFrame *frame = &joiner->frames[stack];
            gpointer key = GUINT_TO_POINTER(stack_at(profile, frame->site)->location);
            if (!frame->site ||
                (way == BY_BARRIER ? frame->activity != OMP_BARRIER : frame->first_body != stack) ||
                g_hash_table_contains(joiner->loops, key))
                continue;
            const Location *site = location_of(profile, frame->site);
            if (way == BY_DIRECTIVE &&
                !openmp_starts_body(profile, site, first_body_of(joiner, stack)))
                continue;
            ParallelLoop loop = way == BY_BODY
                                    ? loop_of_body(profile, first_body_of(joiner, stack))
                                    : (ParallelLoop){site->function, site->file, site->line};
            const Function *body = way == BY_DIRECTIVE ? first_body_of(joiner, stack) : NULL;
            /* GCC gives a call without shared data no line, so that of the function's start. */
            if (body && body->line && body->file == site->file && outlined_suffix(body->symbol) &&
                site->line <= function_of(profile, frame->site)->line + 1)
                loop.line = body->line;
            g_hash_table_insert(joiner->loops, key,
                                GUINT_TO_POINTER(loop_at(profile->openmp, loop)));
        }
    }
}

static void describe_stacks(Joiner *joiner)
{
    Profile *profile = joiner->profile;
    GArray *stacks = g_array_set_size(profile->openmp->stacks, joiner->count);
    for (unsigned stack = 1; stack < joiner->count; stack++) {
        const OmpFrame *frame = &joiner->frames[stack];
        unsigned loop = 0;
        if (frame->site)
            loop = GPOINTER_TO_UINT(g_hash_table_lookup(
                joiner->loops, GUINT_TO_POINTER(stack_at(profile, frame->site)->location)));
        else if (frame->first_body == stack)
            loop = loop_at(profile->openmp, loop_of_body(profile, first_body_of(joiner, stack)));
        else if (frame->first_body)
            loop = AT(OmpStack, stacks, frame->first_body)->loop;
        *AT(OmpStack, stacks, stack) = (OmpStack){frame->activity, loop, frame->of_worker};
    }
}

/* What the same process showed nearest in time. */
static unsigned origin_of(const Joiner *joiner, unsigned stack, const Sample *sample)
{
    const OmpFrame *frame = &joiner->frames[stack];
    if (frame->site || !frame->first_body)
        return 0;
    unsigned function = joiner->frames[frame->first_body].body_function;
    const GArray *sightings =
        sample ? g_hash_table_lookup(joiner->sightings, pair_key(pid_of(joiner, sample), function))
               : NULL;
    if (!sightings)
        return joiner->usual_origin[function];
    unsigned low = 0;
    for (unsigned high = sightings->len - 1; low < high;) {
        const Sighting *middle = AT(Sighting, sightings, (low + high) / 2);
        if (sample->time_ns <= middle->last_ns / 2 + middle[1].first_ns / 2)
            high = (low + high) / 2;
        else
            low = (low + high) / 2 + 1;
    }
    return AT(Sighting, sightings, low)->origin;
}

static unsigned add_stack(Joiner *joiner, Stack row, OmpStack about)
{
    Profile *profile = joiner->profile;
    gpointer key = pair_key(row.caller, row.location << 1 | about.of_worker);
    unsigned stack = GPOINTER_TO_UINT(g_hash_table_lookup(joiner->added, key));
    if (!stack) {
        stack = g_array_append_val(profile->stacks, row)->len - 1;
        g_array_append_val(profile->openmp->stacks, about);
        g_hash_table_insert(joiner->added, key, GUINT_TO_POINTER(stack));
    }
    return stack;
}

static unsigned graft(Joiner *joiner, unsigned stack, unsigned origin)
{
    const Profile *profile = joiner->profile;
    g_autoptr(GArray) path = ARRAY_OF(unsigned);
    for (unsigned first = joiner->frames[stack].first_body; stack >= first && stack;
         stack = stack_at(profile, stack)->caller)
        g_array_append_val(path, stack);
    unsigned joined = origin;
    for (unsigned i = path->len; i-- > 0;) {
        stack = *AT(unsigned, path, i);
        OmpStack about = openmp_of(profile, stack);
        about.loop = openmp_of(profile, origin).loop;
        joined = add_stack(joiner, (Stack){joined, stack_at(profile, stack)->location}, about);
    }
    return joined;
}

static unsigned wait_location(Joiner *joiner, const OmpFrame *frame)
{
    static const char *const names[OMP_ACTIVITY_COUNT] = {[OMP_LOCK] = "[OpenMP lock]",
                                                          [OMP_BARRIER] = "[OpenMP barrier]",
                                                          [OMP_IDLE] = "[OpenMP idle]"};
    Profile *profile = joiner->profile;
    unsigned *location = &joiner->wait_location[frame->activity];
    if (*location)
        return *location;
    const char *name = g_intern_static_string(names[frame->activity]);
    Function function = {
        .module = function_of(profile, frame->entry)->module, .name = name, .symbol = name};
    Location row = {.function = g_array_append_val(profile->functions, function)->len - 1};
    return *location = g_array_append_val(profile->locations, row)->len - 1;
}

/* `sample` gives the process and the time, or is NULL. */
static void rewrite(Joiner *joiner, unsigned *stack, const Sample *sample)
{
    const OmpFrame *frame = &joiner->frames[*stack];
    unsigned origin = origin_of(joiner, *stack, sample);
    bool waits = frame->activity >= OMP_LOCK;
    if (!origin && !waits)
        return;
    gpointer key = pair_key(origin, *stack);
    unsigned result = GPOINTER_TO_UINT(g_hash_table_lookup(joiner->joined, key));
    if (!result) {
        OmpStack about = openmp_of(joiner->profile, *stack);
        result = waits ? stack_at(joiner->profile, frame->entry)->caller : *stack;
        if (origin) {
            result = graft(joiner, result, origin);
            about.loop = openmp_of(joiner->profile, origin).loop;
        }
        if (waits)
            result = add_stack(joiner, (Stack){result, wait_location(joiner, frame)}, about);
        g_hash_table_insert(joiner->joined, key, GUINT_TO_POINTER(result));
    }
    *stack = result;
}

static void rewrite_all(Joiner *joiner)
{
    Profile *profile = joiner->profile;
    FOR_EACH (Sample, sample, profile->samples)
        rewrite(joiner, &sample->stack, sample);
    FOR_EACH (Wait, wait, profile->waits)
        rewrite(joiner, &wait->stack, NULL);
    FOR_EACH (FirstTouch, touch, profile->touches)
        rewrite(joiner, &touch->stack, NULL);
    FOR_EACH (Cost, cost, profile->costs)
        rewrite(joiner, &cost->stack, NULL);
}

void profile_join_openmp(Recording *recording)
{
    Profile *profile = recording->profile;
    unsigned count = profile->stacks->len;
    g_autofree OmpFrame *frames = openmp_read_frames(profile);
    if (frames) {
        g_autoptr(GHashTable) sightings = pair_table_new((GDestroyNotify)g_array_unref);
        g_autoptr(GHashTable) added = pair_table_new(NULL);
        g_autoptr(GHashTable) joined = pair_table_new(NULL);
        g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
        g_autofree unsigned *usual_origin = g_new0(unsigned, profile->functions->len);
        Joiner joiner = {profile,   recording->threads,
                         frames,    count,
                         sightings, usual_origin,
                         added,     joined,
                         loops,     {0}};
        profile->openmp =
            g_memdup2(&(OpenMP){ARRAY_OF(ParallelLoop), ARRAY_OF(OmpStack)}, sizeof(OpenMP));
        find_origins(&joiner);
        find_origins_of_waits(&joiner);
        find_loops(&joiner);
        describe_stacks(&joiner);
        rewrite_all(&joiner);
    }
    openmp_merge_bodies(profile, frames, count);
}
