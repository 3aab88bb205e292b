#include "tools/analyse/service/rests.h"

#include "events/kernel/sockets.h"
#include "events/model/fold.h"

#include <string.h>

/* A place is regular if it is met in half of the parts, each with as many of the thread's samples
 * and waits, and is not rare beside the most frequent place of rest. */
enum { PARTS = 16, LEAST_VISITS = 8, RARE_PART = 20 };

typedef enum { CALL_OTHER, CALL_TRANSFERS, CALL_LISTENS } CallKind;

typedef struct {
    unsigned stack;
    CallKind call;
    /* The rest is of the thread at hand. */
    unsigned thread, visits, parts; /* thread + 1; a bit for each part */
    bool can_rest;
    WorkSource source;
} Place;

Habits habits_new(const Paths *paths)
{
    return (Habits){paths, grouping_new(sizeof(Place)),
                    g_new0(unsigned, paths->view->profile->stacks->len),
                    g_new0(bool, paths->count)};
}

void habits_clear(Habits *habits)
{
    grouping_clear(&habits->places);
    g_free(habits->of_stack);
    g_free(habits->leads_to_rest);
}

static CallKind kind_of_call(const char *name)
{
    static const char *const listening[] = {"poll", "select", "accept", NULL};
    static const char *const transferring[] = {"read", "write", "recv", "send", NULL};
    name += g_str_has_prefix(name, "__libc_") ? strlen("__libc_") : strspn(name, "_");
    for (const char *const *word = listening; *word; word++)
        if (strstr(name, *word))
            return CALL_LISTENS;
    for (const char *const *word = transferring; *word; word++)
        if (g_str_has_prefix(name, *word))
            return CALL_TRANSFERS;
    return CALL_OTHER;
}

/* A wait and the samples in its system call have one place: the calling line and its call path. */
static unsigned find_place(Habits *habits, unsigned stack)
{
    const View *view = habits->paths->view;
    Site site = view_site(view, stack);
    bool is_kernel =
        site.service &&
        AT(CodeModule, view->profile->modules, view_function(view, site.service)->module)->kind ==
            CODE_KERNEL;
    const Location *end = site.service && !is_kernel ? site.service : site.user;
    unsigned part = stack_up_to(view, stack, end);
    unsigned index = grouping_find(&habits->places, "%u %u", habits->paths->of_stack[part],
                                   site.user ? site.user->line : 0);
    Place *place = grouping_row(&habits->places, index);
    place->stack = part;
    /* Some runtimes make their system calls themselves. */
    if (end && site.service)
        place->call = MAX(place->call, kind_of_call(view_function(view, end)->name));
    return index;
}

static Place *place_of(Habits *habits, const Life *life, unsigned stack)
{
    if (!habits->of_stack[stack])
        habits->of_stack[stack] = find_place(habits, stack) + 1;
    Place *place = grouping_row(&habits->places, habits->of_stack[stack] - 1);
    if (place->thread != life->thread + 1)
        *place = (Place){place->stack, place->call, .thread = life->thread + 1};
    return place;
}

static unsigned stack_of(const View *view, const Span *span)
{
    return AT(Wait, view->profile->waits, span->wait)->stack;
}

static bool can_be_rest(ResourceKind kind)
{
    return kind == RESOURCE_UNKNOWN || kind == RESOURCE_PIPE || kind == RESOURCE_SOCKET ||
           kind == RESOURCE_DEVICE || kind == RESOURCE_POLL || kind == RESOURCE_TIMER ||
           kind >= RESOURCE_CONDITION;
}

static bool awaits_clients(const View *view, unsigned wait)
{
    return g_strcmp0(view_resource_of(view, wait)->name, CLIENTS_NAME) == 0;
}

static WorkSource source_of(const View *view, unsigned wait)
{
    ResourceKind kind = view_resource_of(view, wait)->kind;
    if (awaits_clients(view, wait))
        return SOURCE_CLIENTS;
    if (kind == RESOURCE_POLL || kind == RESOURCE_SOCKET)
        return SOURCE_DESCRIPTORS;
    /* A batch job's workers wait on conditions too, and no one minds how long one task takes. */
    if (kind == RESOURCE_CONDITION && view->recording->target_kind != TARGET_COMMAND)
        return SOURCE_THREADS;
    return kind == RESOURCE_TIMER ? SOURCE_TIMER : SOURCE_NONE;
}

static void note_wait(const View *view, Place *place, unsigned wait)
{
    place->can_rest |= can_be_rest(view_resource_of(view, wait)->kind);
    place->source = MAX(place->source, source_of(view, wait));
}

static void count_visits(Habits *habits, const Life *life)
{
    const View *view = habits->paths->view;
    uint64_t all = life->spans->len + life->samples->len;
    for (unsigned spans = 0, samples = 0; spans + samples < all;) {
        unsigned part = 1U << (uint64_t)(spans + samples) * PARTS / all;
        const Span *span = spans < life->spans->len ? life->spans->pdata[spans] : NULL;
        const Sample *sample = samples < life->samples->len ? life->samples->pdata[samples] : NULL;
        bool is_span = span && (!sample || span->start_ns <= sample->time_ns);
        *(is_span ? &spans : &samples) += 1;
        if (is_span ? !span_is_wait(span)
                    : !sample || !view_shows(view, life->thread, sample->time_ns))
            continue;
        Place *place = place_of(habits, life, is_span ? stack_of(view, span) : sample->stack);
        place->visits++;
        place->parts |= part;
        if (is_span)
            note_wait(view, place, span->wait);
    }
}

/* Of all the places at which a thread can rest. */
typedef struct {
    unsigned most_visits, parts;
    unsigned depth; /* of the most frequent */
} Visits;

static bool may_rest(const Place *place, const Life *life)
{
    return place->thread == life->thread + 1 && (place->can_rest || place->call == CALL_LISTENS);
}

static bool is_regular(Visits all, const Place *place)
{
    return place->visits >= MAX(LEAST_VISITS, all.most_visits / RARE_PART) &&
           2 * __builtin_popcount(place->parts) >= __builtin_popcount(all.parts);
}

static unsigned depth_of(const View *view, unsigned stack)
{
    unsigned depth = 0;
    for (; stack; stack = view_caller(view, stack))
        depth++;
    return depth;
}

static Visits find_source(const Habits *habits, const Life *life, Routine *routine)
{
    Visits all = {0};
    unsigned most_with_stack = 0, stack = 0;
    FOR_EACH (Place, place, habits->places.rows) {
        if (!may_rest(place, life))
            continue;
        all.most_visits = MAX(all.most_visits, place->visits);
        all.parts |= place->parts;
        routine->meets_clients |= place->source == SOURCE_CLIENTS;
        if (place->stack && place->visits > most_with_stack) {
            most_with_stack = place->visits;
            stack = place->stack;
        }
    }
    all.depth = depth_of(habits->paths->view, stack);
    routine->path = habits->paths->of_stack[stack];
    routine->runtime = stack_runtime(habits->paths->view, stack);
    if (__builtin_popcount(all.parts) < PARTS / 4)
        return all;
    FOR_EACH (Place, place, habits->places.rows) {
        WorkSource by_call = place->call == CALL_LISTENS ? SOURCE_DESCRIPTORS : SOURCE_NONE;
        if (may_rest(place, life) && is_regular(all, place))
            routine->source = MAX(routine->source, place->source ?: by_call);
    }
    return all;
}

/* A wait whose place is not known is never blamed, nor is a goroutine's, which leaves its thread
 * free. Beside clients, another socket is a backend. */
static bool is_rest(Habits *habits, const Life *life, const Routine *routine, Visits all,
                    const Span *span)
{
    const View *view = habits->paths->view;
    if (!span_is_wait(span) || !can_be_rest(view_resource_of(view, span->wait)->kind))
        return false;
    const Place *place = place_of(habits, life, stack_of(view, span));
    /* A thread whose client has gone waits for the next further out, and a request further in. */
    if (view_resource_of(view, span->wait)->kind == RESOURCE_CONDITION &&
        depth_of(view, place->stack) < all.depth)
        return true;
    return !place->stack || place->source == SOURCE_CLIENTS ||
           g_strcmp0(routine->runtime, "go") == 0 ||
           (routine->source != SOURCE_CLIENTS && is_regular(all, place));
}

/* Merged spans are sums in no order, so a rest among them may be anywhere in their window. */
static unsigned window_end(const Life *life, unsigned first)
{
    enum { MOST_SUMS = 64 };
    const Span *const *spans = (const Span *const *)life->spans->pdata;
    unsigned end = first + 1;
    /* An older recording does not say, but no window has one sum twice. */
    if (spans[first]->parts) {
        while (end < life->spans->len && spans[end]->continues)
            end++;
        return end;
    }
    for (; spans[first]->merged && end < MIN(life->spans->len, first + MOST_SUMS) &&
           spans[end]->merged;
         end++)
        for (unsigned i = first; i < end; i++)
            if (spans[i]->state == spans[end]->state && spans[i]->wait == spans[end]->wait)
                return end;
    return end;
}

static void mark_path(Habits *habits, unsigned stack)
{
    for (; stack && !habits->leads_to_rest[habits->paths->of_stack[stack]];
         stack = view_caller(habits->paths->view, stack))
        habits->leads_to_rest[habits->paths->of_stack[stack]] = true;
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Rest *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Until it first comes to a place of its routine, a thread is starting up, or is another program.
 */
static void drop_start(GArray *rests, uint64_t routine_ns)
{
    unsigned early = 0;
    while (early < rests->len && AT(Rest, rests, early)->start_ns < routine_ns)
        early++;
    g_array_remove_range(rests, 0, early);
}

/* Of the spans from `first` to before `end`, if any of them is one. Returns when the routine is
 * sure to have begun, if they tell. */
static uint64_t add_rest(Habits *habits, const Life *life, Routine *routine, Visits all,
                         unsigned first, unsigned end)
{
    const View *view = habits->paths->view;
    const Span *start = life->spans->pdata[first], *last = life->spans->pdata[end - 1];
    Rest rest = {.start_ns = start->start_ns, .end_ns = last->start_ns + last->length_ns};
    bool rests = false, is_routine = false;
    double own_s = 0;
    for (unsigned i = first; i < end; i++) {
        const Span *span = life->spans->pdata[i];
        if (is_rest(habits, life, routine, all, span)) {
            rests = true;
            is_routine |= stack_of(view, span) || awaits_clients(view, span->wait);
            mark_path(habits, stack_of(view, span));
        } else if (span->state != STATE_LAT) {
            own_s += (double)span->length_ns / 1e9;
        }
        if (state_is_running(span->state))
            rest.turns =
                MAX(rest.turns, (double)span->length_ns / (double)MAX(span_part_ns(span), 1));
    }
    rest.turn_s = own_s / MAX(rest.turns, 1);
    if (rests)
        g_array_append_val(routine->rests, rest);
    return is_routine ? rest.start_ns : G_MAXUINT64;
}

Routine routine_of(Habits *habits, const Life *life)
{
    const View *view = habits->paths->view;
    Routine routine = {.rests = ARRAY_OF(Rest)};
    count_visits(habits, life);
    Visits all = find_source(habits, life, &routine);
    if (!routine.source)
        return routine;
    uint64_t routine_ns = G_MAXUINT64;
    for (unsigned first = 0, end; first < life->spans->len; first = end) {
        end = window_end(life, first);
        uint64_t sure_ns = add_rest(habits, life, &routine, all, first, end);
        routine_ns = MIN(routine_ns, sure_ns);
    }
    FOR_EACH_PTR (Sample, sample, life->samples) {
        const Place *place = place_of(habits, life, sample->stack);
        if (place->call && is_regular(all, place) &&
            view_shows(view, life->thread, sample->time_ns)) {
            g_array_append_val(routine.rests,
                               ((Rest){sample->time_ns, sample->time_ns, .is_sampled = true}));
            routine_ns = MIN(routine_ns, sample->time_ns);
            mark_path(habits, place->stack);
        }
    }
    g_array_sort(routine.rests, compare_starts);
    drop_start(routine.rests, routine_ns);
    FOR_EACH (Rest, rest, routine.rests)
        routine.turns += MAX(rest->turns, 1);
    return routine;
}

bool rests_lie_under(const Habits *habits, unsigned stack)
{
    return habits->leads_to_rest[habits->paths->of_stack[stack]];
}
